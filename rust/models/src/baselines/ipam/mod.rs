//! Davison and Hirsh's Incremental Probabilistic Action Modeling (IPAM).
//!
//! Each player has a row of action weights for each previous action, and a default row that every step
//! updates. An update multiplies a row's weights by `decay`, and adds `1 - decay` to the weight of the
//! observed action.

mod model;
mod saved;
#[cfg(test)]
mod tests;
mod weight_row;

pub use model::{Cursor, Ipam};
