//! Interpretation of the text of individual cells.

pub mod decimal_commas;
pub mod flags;
pub mod formulas;
pub mod lists;
pub mod notation;
pub mod sort_keys;
pub mod tuples;
