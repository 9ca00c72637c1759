//! Dictionary-encoded columns.
//!
//! A column stores a dictionary of *entries*, and for each row the *code* (index) of its entry. Parsing and
//! interning therefore run once per entry rather than once per row.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashMap;
use wm_core::ids::{Id, NONE};
use wm_core::interners::StringArena;
use wm_core::labels::format_float;

use crate::times::{Timestamp, format_timestamp};

/// The entries of a column, which need not be distinct. Numbers and timestamps are formatted on demand.
#[derive(Clone)]
pub enum Dictionary {
    /// A missing value is the empty string.
    Texts(StringArena),
    /// A missing value is NaN.
    Numbers(Vec<f64>),
    Timestamps {
        timestamps: Vec<Option<Timestamp>>,
        has_time_zone: bool,
    },
}

#[derive(Clone)]
pub struct DictionaryColumn {
    pub(crate) dictionary: Dictionary,
    /// For each row, the index of its dictionary entry.
    pub codes: Vec<Id>,
    /// Whether a frame supplied the cells as numbers, booleans or tuples of those, rather than as text.
    pub is_typed: bool,
}

impl Default for DictionaryColumn {
    fn default() -> Self {
        Self::new(StringArena::default(), Vec::new())
    }
}

impl DictionaryColumn {
    pub fn new(texts: StringArena, codes: Vec<Id>) -> Self {
        Self { dictionary: Dictionary::Texts(texts), codes, is_typed: false }
    }

    pub(crate) fn from_constant(text: &str, row_count: usize) -> Self {
        Self::new([text].into_iter().collect(), vec![0; row_count])
    }

    pub fn entry_count(&self) -> usize {
        match &self.dictionary {
            Dictionary::Texts(texts) => texts.len(),
            Dictionary::Numbers(numbers) => numbers.len(),
            Dictionary::Timestamps { timestamps, .. } => timestamps.len(),
        }
    }

    /// Returns the entry with `code` as text. A missing value is the empty string.
    #[inline]
    pub fn get_text(&self, code: Id) -> Cow<'_, str> {
        match &self.dictionary {
            Dictionary::Texts(texts) => texts.get(code as usize).into(),
            Dictionary::Numbers(numbers) => format_float(numbers[code as usize]).into(),
            Dictionary::Timestamps { timestamps, has_time_zone } => timestamps[code as usize]
                .map_or("".into(), |timestamp| format_timestamp(timestamp, *has_time_zone).into()),
        }
    }

    /// Returns the entries, if the source supplied them as floats.
    pub fn get_numbers(&self) -> Option<&[f64]> {
        if let Dictionary::Numbers(numbers) = &self.dictionary { Some(numbers) } else { None }
    }

    /// Yields the text of each entry, in code order.
    pub fn iter_texts(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> + Clone {
        (0..self.entry_count() as Id).map(|code| self.get_text(code))
    }

    /// Returns the integer value of each entry, with `None` for an empty entry. Returns `None` overall if
    /// [`parse_canonical_integer`] rejects a non-empty entry.
    pub fn parse_integers(&self) -> Option<Vec<Option<i64>>> {
        self.iter_texts()
            .map(|text| if text.is_empty() { Some(None) } else { parse_canonical_integer(&text).map(Some) })
            .collect()
    }

    /// Replaces each entry of a text column for which `convert` returns a text. The dictionary is rebuilt only
    /// if there is one.
    pub(crate) fn replace_texts(&mut self, convert: impl Fn(&str) -> Option<String>) {
        if let Dictionary::Texts(texts) = &mut self.dictionary
            && let entries = (0..texts.len()).map(|code| texts.get(code))
            && entries.clone().any(|text| convert(text).is_some())
        {
            *texts = entries.map(|text| convert(text).map_or(Cow::from(text), Cow::from)).collect();
        }
    }

    /// Expands `entry_values`, which has one value per entry, to one value per row.
    pub(crate) fn expand_to_rows<T: Copy>(&self, entry_values: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| entry_values[code as usize]).collect()
    }

    /// Appends the rows of `other`. If the two dictionaries differ in type, the result holds text.
    pub(crate) fn append(&mut self, other: Self) {
        if self.codes.is_empty() {
            *self = other;
            return;
        }
        self.is_typed |= other.is_typed;
        let code_offset = self.entry_count() as Id;
        self.codes.extend(other.codes.iter().map(|code| code + code_offset));
        match (&mut self.dictionary, &other.dictionary) {
            (Dictionary::Numbers(numbers), Dictionary::Numbers(other_numbers)) => {
                numbers.extend(other_numbers)
            }
            (
                Dictionary::Timestamps { timestamps, .. },
                Dictionary::Timestamps { timestamps: other_timestamps, .. },
            ) => timestamps.extend(other_timestamps),
            (Dictionary::Texts(texts), _) => {
                for text in other.iter_texts() {
                    texts.push(&text);
                }
            }
            _ => self.dictionary = Dictionary::Texts(self.iter_texts().chain(other.iter_texts()).collect()),
        }
    }

    /// Returns a column of `rows`, whose dictionary has only the entries that those rows use.
    pub(crate) fn slice_rows(&self, rows: Range<usize>) -> Self {
        // The array is capped so that the cost is proportional to `rows`, not to the dictionary size.
        // Codes beyond the array are remapped through the hash map.
        let mut dense_remap = vec![NONE; self.entry_count().min(4 * rows.len())];
        let mut sparse_remap = HashMap::new();
        let mut used_codes = Vec::new();
        let mut codes = Vec::with_capacity(rows.len());
        for &code in &self.codes[rows] {
            let new_code = dense_remap
                .get_mut(code as usize)
                .unwrap_or_else(|| sparse_remap.entry(code).or_insert(NONE));
            if *new_code == NONE {
                *new_code = used_codes.len() as Id;
                used_codes.push(code as usize);
            }
            codes.push(*new_code);
        }
        let used_codes = used_codes.into_iter();
        let dictionary = match &self.dictionary {
            Dictionary::Texts(texts) => Dictionary::Texts(used_codes.map(|code| texts.get(code)).collect()),
            Dictionary::Numbers(numbers) => {
                Dictionary::Numbers(used_codes.map(|code| numbers[code]).collect())
            }
            Dictionary::Timestamps { timestamps, has_time_zone } => Dictionary::Timestamps {
                timestamps: used_codes.map(|code| timestamps[code]).collect(),
                has_time_zone: *has_time_zone,
            },
        };
        Self { dictionary, codes, is_typed: self.is_typed }
    }
}

/// Parses `text` as an integer, if formatting the integer reproduces `text` and an `f64` holds it exactly.
pub fn parse_canonical_integer(text: &str) -> Option<i64> {
    const MAX_EXACT_DIGITS: usize = f64::DIGITS as usize;
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_canonical = text == "0"
        || digits.len() <= MAX_EXACT_DIGITS && digits.starts_with(|first| matches!(first, '1'..='9'));
    if is_canonical { text.parse().ok() } else { None }
}
