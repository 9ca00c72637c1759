//! Per-column notations, such as markers of missing numbers, that are converted before cells become labels.

use wm_core::bins::{is_missing, parse_number};
use wm_core::interners::StringArena;
use wm_core::number_spellings::remove_thousands_separators;

use crate::cells::decimal_commas::convert_decimal_comma;
use crate::cells::formulas::unescape_formula;
use crate::table::column::DictionaryColumn;

/// The number of distinct numbers from which a column is numeric despite some other text.
pub const MIN_MEASUREMENT_VALUES: usize = 64;

/// How the cells of a column differ from the labels that they represent.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CellNotation {
    /// Each cell is its own label.
    #[default]
    Plain,
    /// The cells were written with `escape_formula`.
    FormulaEscaped,
    /// The cells are numbers, so markers such as `NA` denote a missing value.
    Numeric,
}

/// Returns whether a column with these numbers of distinct values is numeric. Among many numbers, one value in
/// 20 may be a placeholder such as `-` or `#DIV/0!`.
pub fn are_counts_numeric(number_count: usize, other_count: usize) -> bool {
    other_count == 0 || number_count >= MIN_MEASUREMENT_VALUES && other_count * 20 <= number_count
}

impl CellNotation {
    /// Returns `Numeric` if the non-missing `texts` are numbers or booleans, and otherwise `Plain`.
    pub fn from_sample(texts: &StringArena) -> Self {
        let mut number_count = 0;
        let mut has_separators = false;
        let mut other_texts = Vec::new();
        for text in (0..texts.len()).map(|code| texts.get(code).trim()).filter(|text| !is_missing(text)) {
            if parse_number(text).is_some()
                || ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
            {
                number_count += 1;
                has_separators |= remove_thousands_separators(text).is_some();
            } else if !other_texts.contains(&text) {
                other_texts.push(text);
                // Beside a cell such as `0,125`, the comma of `1,125` is not a thousands separator.
                if other_texts.len() > MIN_MEASUREMENT_VALUES || convert_decimal_comma(text).is_some() {
                    return Self::Plain;
                }
            }
        }
        // Saved models have `NA` as a label beside a few labels such as `1,200`.
        let min_number_count = if has_separators { MIN_MEASUREMENT_VALUES } else { 1 };
        let is_numeric =
            number_count >= min_number_count && are_counts_numeric(number_count, other_texts.len());
        if is_numeric { Self::Numeric } else { Self::Plain }
    }

    /// Converts the cell `text` from this notation to `Plain`.
    pub fn convert_cell(self, text: &str) -> &str {
        match self {
            Self::FormulaEscaped => unescape_formula(text),
            Self::Numeric if is_missing(text) => "",
            _ => text,
        }
    }

    /// Applies `convert_cell` to the entries of a text column.
    pub fn convert_column(self, column: &mut DictionaryColumn) {
        if self != Self::Plain {
            column.replace_texts(|text| {
                let converted = self.convert_cell(text);
                (converted.len() != text.len()).then(|| converted.into())
            });
        }
    }
}
