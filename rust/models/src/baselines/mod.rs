//! Two predictors from the paper's Related Work section, which serve as baselines for the other models.

pub mod ipam;
pub mod longest_match;
