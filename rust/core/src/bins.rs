//! Discretization of a numeric feature into labelled bins.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Hint, Result, quote_text};
use crate::limits::MAX_BINS;
use crate::number_spellings::remove_thousands_separators;

/// Strictly ascending bin edges. A value that equals an edge belongs to the bin above that edge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Bins {
    edges: Vec<f64>,
    /// One label per bin, such as `[0, 2.5)`. There is one more bin than there are edges.
    labels: Vec<String>,
}

/// Parses a cell as a float, which may have thousands separators. Returns `None` for NaN, as well as for text
/// that is not a number.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let value = text.parse().ok().or_else(|| remove_thousands_separators(text)?.parse().ok());
    value.filter(|value: &f64| !value.is_nan())
}

/// Returns whether a cell of a numeric column is empty, or is a common marker of a missing value.
pub fn is_missing(text: &str) -> bool {
    const MISSING_MARKERS: [&str; 7] = ["nan", "na", "n/a", "#n/a", "<na>", "nat", "null"];
    let text = text.trim();
    let may_be_marker = text.len() <= 4 && text.starts_with(['n', 'N', '#', '<']);
    text.is_empty() || may_be_marker && MISSING_MARKERS.iter().any(|marker| text.eq_ignore_ascii_case(marker))
}

/// Returns the error for the non-numeric cell `text` in the binned column `column_name`.
pub fn create_non_numeric_error(column_name: &str, text: &str) -> Error {
    Error::invalid_log(
        format!("the column {} is binned, but holds {}", quote_text(column_name), quote_text(text)),
        Hint::from("write numbers such as 1234.5 in it, or remove it from ").add_option("bins"),
    )
}

impl Bins {
    /// Returns at most `bin_count` bins that each hold about the same number of `values`. Returns `None` if
    /// no value is finite.
    pub fn from_quantiles(mut values: Vec<f64>, bin_count: usize) -> Option<Self> {
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f64::total_cmp);
        let min_value = *values.first()?;
        // An edge at `min_value` would leave the first bin empty.
        let min_edge = values.iter().copied().find(|&value| value > min_value).unwrap_or(min_value);
        let mut edges: Vec<_> =
            (1..bin_count).map(|bin| values[bin * values.len() / bin_count].max(min_edge)).collect();
        edges.dedup();
        edges.try_into().ok()
    }

    pub fn iter_labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(String::as_str)
    }

    /// Returns the index of the bin that contains `value`.
    pub fn find_bin(&self, value: f64) -> usize {
        self.edges.partition_point(|&edge| edge <= value)
    }

    /// Returns the lowest value of the bin that contains `value`.
    pub fn find_lower_edge(&self, value: f64) -> f64 {
        self.find_bin(value).checked_sub(1).map_or(f64::NEG_INFINITY, |index| self.edges[index])
    }

    pub fn get_label(&self, value: f64) -> &str {
        &self.labels[self.find_bin(value)]
    }

    /// Returns the bin label of the cell `text`. A missing value gives `""`, and a bin label gives itself.
    pub fn get_label_for_text(&self, column_name: &str, text: &str) -> Result<&str> {
        let text = text.trim();
        if let Some(value) = parse_number(text) {
            return Ok(self.get_label(value));
        }
        if is_missing(text) {
            return Ok("");
        }
        self.iter_labels()
            .find(|label| *label == text)
            .ok_or_else(|| create_non_numeric_error(column_name, text))
    }
}

impl TryFrom<Vec<f64>> for Bins {
    /// The remedy for invalid edges.
    type Error = String;

    fn try_from(edges: Vec<f64>) -> Result<Self, String> {
        let is_ascending =
            edges.iter().all(|edge| edge.is_finite()) && edges.is_sorted_by(|lower, upper| lower < upper);
        if !is_ascending || !(1..MAX_BINS as usize).contains(&edges.len()) {
            return Err(format!("pass 1 to {} finite edges in rising order", MAX_BINS - 1));
        }
        let mut labels = vec![format!("< {}", edges[0])];
        labels.extend(edges.array_windows().map(|[lower, upper]| format!("[{lower}, {upper})")));
        labels.push(format!(">= {}", edges[edges.len() - 1]));
        Ok(Self { edges, labels })
    }
}

impl From<Bins> for Vec<f64> {
    fn from(bins: Bins) -> Self {
        bins.edges
    }
}
