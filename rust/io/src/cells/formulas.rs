//! Escaping of cells that a spreadsheet application would evaluate as formulas.

use std::borrow::Cow;

use wm_core::bins::parse_number;

const ESCAPE_PREFIX: char = '\'';

/// Returns whether a spreadsheet would evaluate `text`. A signed finite number is not a formula.
pub fn is_formula(text: &str) -> bool {
    text.len() > 1
        && text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !parse_number(text).is_some_and(f64::is_finite)
}

/// Prepends an apostrophe to `text` if `text` is a formula or already starts with an apostrophe. The second
/// case makes the escaping reversible.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if is_formula(text) || text.starts_with(ESCAPE_PREFIX) {
        format!("{ESCAPE_PREFIX}{text}").into()
    } else {
        text.into()
    }
}

pub fn unescape_formula(text: &str) -> &str {
    text.strip_prefix(ESCAPE_PREFIX).unwrap_or(text)
}
