//! Conversion of times and numbers to integer keys that preserve their order.

use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Error, Hint, Result, quote_text};

use crate::table::column::{Dictionary, DictionaryColumn};
use crate::times::{TimeFormat, parse_timestamp, parse_unambiguous_timestamp};

/// The number of cells per call of `strptime` while searching for one that matches.
const FORMAT_TEST_CELLS: usize = 64;
/// The maximum number of cells per call of `strptime`, which bounds the number of Python objects.
const MAX_STRPTIME_CELLS: usize = 4096;

/// The key of a cell under each date order, indexed by `DAY_FIRST` and `MONTH_FIRST`.
/// The two keys differ only for dates such as 01/02/2024.
pub type SortKey = [i128; 2];

pub const DAY_FIRST: usize = 0;
pub const MONTH_FIRST: usize = 1;
pub const DATE_ORDERS: [usize; 2] = [DAY_FIRST, MONTH_FIRST];

// The sentinels `MISSING_KEY` and `INVALID_KEY` are smaller than every valid key.
pub const MISSING_KEY: i128 = i128::MIN;
pub const INVALID_KEY: i128 = i128::MIN + 1;

/// How the cells of a column are converted to sort keys.
#[derive(Clone)]
pub enum SortKeyParser {
    /// Dates and times in the built-in formats.
    Times,
    /// Dates and times in the caller's `time_format`, and in no other.
    FormattedTimes(TimeFormat),
    /// A column that the caller's `time_format` does not describe. Dates such as 01/02/2024 are invalid,
    /// because the built-in formats could contradict it.
    UnambiguousTimes(TimeFormat),
    Numbers,
    /// Numbers after this fixed prefix, as in `t9` and `t10`.
    PrefixedNumbers(String),
}

/// Returns an order-preserving key for `value`. `exact_integer` breaks ties between integers that round to
/// the same float, such as nanosecond timestamps.
fn compute_number_key(value: f64, exact_integer: Option<i64>) -> i128 {
    // Adding 0.0 turns -0.0 into 0.0.
    let bits = (value + 0.0).to_bits() as i64;
    let ordered_bits = if bits < 0 { bits ^ i64::MAX } else { bits };
    let rounding_error = exact_integer.map_or(0, |integer| i128::from(integer) - value as i128);
    (i128::from(ordered_bits) << 32) + rounding_error
}

fn parse_number_key(text: &str) -> Option<i128> {
    match text.parse::<i64>() {
        Ok(integer) => Some(compute_number_key(integer as f64, Some(integer))),
        Err(_) => Some(compute_number_key(parse_number(text)?, None)),
    }
}

fn to_key(key: Option<i128>, text: &str) -> i128 {
    key.unwrap_or_else(|| if is_missing(text) { MISSING_KEY } else { INVALID_KEY })
}

impl SortKeyParser {
    /// Returns the parser for a column of times that has `cells`. It uses `time_format` if any cell matches.
    pub fn for_times(cells: &[&str], time_format: Option<&TimeFormat>) -> Result<Self> {
        let Some(format) = time_format else { return Ok(Self::Times) };
        for chunk in cells.chunks(FORMAT_TEST_CELLS) {
            if format.parse_texts(chunk)?.iter().any(Option::is_some) {
                return Ok(Self::FormattedTimes(format.clone()));
            }
        }
        Ok(Self::UnambiguousTimes(format.clone()))
    }

    /// Returns the parser for a sort column whose first non-missing cells are `cells`.
    pub fn from_cells(cells: &[&str], time_format: Option<&TimeFormat>) -> Result<Self> {
        let time_parser = Self::for_times(cells, time_format)?;
        let Some(&cell) = cells.first() else { return Ok(time_parser) };
        let is_digit = |character: char| character.is_ascii_digit();
        let prefix = cell.trim_end_matches(is_digit);
        Ok(if matches!(time_parser, Self::FormattedTimes(_)) || parse_timestamp(cell) != [None; 2] {
            time_parser
        } else if parse_number(cell).is_some() {
            Self::Numbers
        } else if prefix != cell && !prefix.contains(is_digit) {
            Self::PrefixedNumbers(prefix.into())
        } else {
            time_parser
        })
    }

    pub fn is_time_parser(&self) -> bool {
        !matches!(self, Self::Numbers | Self::PrefixedNumbers(_))
    }

    /// Returns the key of one cell. If `strptime` fails, the key is invalid; `parse_entries` reports why.
    pub fn parse_cell(&self, text: &str) -> SortKey {
        let keys = match self {
            Self::Times => parse_timestamp(text),
            Self::FormattedTimes(format) => [format.parse_texts(&[text]).ok().and_then(|keys| keys[0]); 2],
            Self::UnambiguousTimes(_) => [parse_unambiguous_timestamp(text); 2],
            Self::Numbers => [parse_number_key(text); 2],
            Self::PrefixedNumbers(prefix) => {
                [text.strip_prefix(prefix.as_str()).and_then(parse_number_key); 2]
            }
        };
        keys.map(|key| to_key(key, text))
    }

    /// Returns the key of each dictionary entry of `column`.
    pub fn parse_entries(&self, column: &DictionaryColumn) -> Result<Vec<SortKey>> {
        Ok(match (self, &column.dictionary) {
            (_, Dictionary::Timestamps { timestamps, .. }) if self.is_time_parser() => {
                timestamps.iter().map(|timestamp| [timestamp.unwrap_or(MISSING_KEY); 2]).collect()
            }
            (Self::Numbers, Dictionary::Numbers(numbers)) => numbers
                .iter()
                .map(|&value| [if value.is_nan() { MISSING_KEY } else { compute_number_key(value, None) }; 2])
                .collect(),
            (Self::FormattedTimes(format), _) => {
                let entries: Vec<_> = column.iter_texts().collect();
                let texts: Vec<_> = entries.iter().map(|text| text.trim()).collect();
                let mut keys = Vec::with_capacity(texts.len());
                for chunk in texts.chunks(MAX_STRPTIME_CELLS) {
                    let timestamps = format.parse_texts(chunk)?;
                    keys.extend(timestamps.into_iter().zip(chunk).map(|(key, text)| [to_key(key, text); 2]));
                }
                keys
            }
            _ => column.iter_texts().map(|text| self.parse_cell(text.trim())).collect(),
        })
    }

    /// Returns the error for the cell `text`, whose key is invalid, if it contradicts `time_format`.
    pub fn create_format_error(&self, text: &str) -> Option<Error> {
        let (Self::FormattedTimes(format) | Self::UnambiguousTimes(format)) = self else { return None };
        Some(Error::invalid_log(
            format!(
                "the time {} does not match the format {}",
                quote_text(text),
                quote_text(&format.pattern)
            ),
            Hint::from("correct the cell, or pass its strptime format as ").add_option("time_format"),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn number_keys_preserve_order() {
        let parse_key = |text| SortKeyParser::Numbers.parse_cell(text)[DAY_FIRST];
        let increasing = ["-inf", "-3", "-1e-9", "0", "0.5", "9007199254740992", "9007199254740993", "1e300"];
        let keys = increasing.map(parse_key);
        assert!(keys[0] > INVALID_KEY && keys.is_sorted_by(|left, right| left < right));
        assert_eq!(["NA", "soon"].map(parse_key), [MISSING_KEY, INVALID_KEY]);
    }
}
