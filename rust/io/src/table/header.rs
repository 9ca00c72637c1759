//! The column names and other properties of a table that are known before its rows are decoded.

use wm_core::error::Diagnostic;
use wm_core::labels::normalize_label;

/// The number of leading rows (the *head*) that inference examines. It is fixed, so that reading a table in
/// batches and in full gives the same roles.
pub const HEAD_ROWS: usize = 5_000;

#[derive(Clone, Default)]
pub struct TableHeader {
    pub names: Vec<String>,
    /// Whether `names` come from a row of delimited text, which may in fact be a data row.
    pub is_delimited: bool,
    /// Whether a column that is absent from `names` counts as empty, like a key that no JSON object has.
    pub is_sparse: bool,
    pub warnings: Vec<Diagnostic>,
}

/// Returns the index of `name` in `names`. An exact match takes precedence over a case-insensitive one.
pub fn find_column(names: &[String], name: &str) -> Option<usize> {
    let name = normalize_label(name);
    names.iter().position(|candidate| normalize_label(candidate) == name).or_else(|| {
        let lowercase_name = name.to_lowercase();
        names.iter().position(|candidate| normalize_label(candidate).to_lowercase() == lowercase_name)
    })
}
