//! A compact encoding of the values of one live call, which is also the key of the id caches.

use std::borrow::Cow;

use wm_core::labels::format_float;
use wm_core::vocabulary::Feature;

use crate::id_cache::Word;

// A value starts with a header word. Its first byte is a tag, and its other seven bytes are a payload.

/// A tag up to this one is the length of a text that is stored in the payload.
const MAX_INLINE_LENGTH: u8 = 7;
/// The payload is the length of a text, which is stored in the following words.
const LONG_TEXT_TAG: u8 = 8;
/// The payload is a signed integer.
const INTEGER_TAG: u8 = 9;
/// The following word is an `f64`, which is not NaN.
const FLOAT_TAG: u8 = 10;

/// A feature's value, or an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Text(&'a str),
    Integer(i64),
    Float(f64),
}

impl<'a> Value<'a> {
    pub fn from_labels(labels: &'a [impl AsRef<str>]) -> Vec<Self> {
        labels.iter().map(|label| Self::Text(label.as_ref())).collect()
    }

    /// Decodes an item of `PackedValues::iter_words`.
    pub fn from_words(words: &'a [Word]) -> Self {
        let payload = i64::from_le_bytes(words[0]) >> 8;
        let bytes = match words[0][0] {
            INTEGER_TAG => return Self::Integer(payload),
            FLOAT_TAG => return Self::Float(f64::from_le_bytes(words[1])),
            LONG_TEXT_TAG => &words[1..].as_flattened()[..payload as usize],
            length => &words[0][1..][..length.into()],
        };
        Self::Text(str::from_utf8(bytes).expect("the bytes were copied from a `str`"))
    }

    /// Returns the text that a CSV file would hold for the value.
    pub fn to_label(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Float(number) => format_float(number).into(),
        }
    }
}

/// Returns the number of words of the value that starts with `header`.
#[inline]
fn count_words(header: Word) -> usize {
    match header[0] {
        FLOAT_TAG => 2,
        LONG_TEXT_TAG => 1 + ((u64::from_le_bytes(header) >> 8) as usize).div_ceil(size_of::<Word>()),
        _ => 1,
    }
}

/// Reads at most seven bytes as a little-endian integer. Overlapping reads avoid a call to `memcpy`.
#[inline(always)]
fn read_short_bytes(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4))
    } else if length > 0 {
        let read_byte = |index: usize| u64::from(bytes[index]) << (8 * index);
        read_byte(0) | read_byte(length / 2) | read_byte(length - 1)
    } else {
        0
    }
}

/// A sequence of texts and numbers. Two sequences have the same words only if they have the same values.
#[derive(Default)]
pub struct PackedValues {
    words: Vec<Word>,
    has_floats: bool,
}

impl PackedValues {
    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
        self.has_floats = false;
    }

    #[inline(always)]
    fn push_header(&mut self, tag: u8, payload: u64) {
        self.words.push((payload << 8 | u64::from(tag)).to_le_bytes());
    }

    #[inline(always)]
    pub fn push_text(&mut self, text: &str) {
        if text.len() <= MAX_INLINE_LENGTH.into() {
            self.push_header(text.len() as u8, read_short_bytes(text.as_bytes()));
        } else {
            self.push_long_text(text);
        }
    }

    #[inline]
    fn push_long_text(&mut self, text: &str) {
        self.push_header(LONG_TEXT_TAG, text.len() as u64);
        let (words, remainder) = text.as_bytes().as_chunks();
        for &word in words {
            self.words.push(word);
        }
        if !remainder.is_empty() {
            self.words.push(read_short_bytes(remainder).to_le_bytes());
        }
    }

    #[inline(always)]
    pub fn push_integer(&mut self, integer: i64) {
        if (integer << 8) >> 8 == integer {
            self.push_header(INTEGER_TAG, integer as u64);
        } else {
            self.push_wide_integer(integer);
        }
    }

    #[cold]
    fn push_wide_integer(&mut self, integer: i64) {
        self.push_long_text(&integer.to_string());
    }

    /// NaN is the missing value, whose label is empty.
    #[inline]
    pub fn push_float(&mut self, number: f64) {
        if number.is_nan() {
            return self.push_text("");
        }
        self.push_header(FLOAT_TAG, 0);
        self.words.push(number.to_le_bytes());
        self.has_floats = true;
    }

    #[inline]
    pub(super) fn as_words(&self) -> &[Word] {
        &self.words
    }

    /// Yields the words of each value.
    #[inline]
    pub(super) fn iter_words(&self) -> impl Iterator<Item = &[Word]> + Clone {
        let mut remaining_words = self.as_words();
        std::iter::from_fn(move || remaining_words.split_off(..count_words(*remaining_words.first()?)))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Value<'_>> + Clone {
        self.iter_words().map(Value::from_words)
    }

    pub(super) fn to_vec(&self) -> Vec<Value<'_>> {
        let mut values = Vec::with_capacity(self.words.len());
        values.extend(self.iter());
        values
    }

    /// Replaces each float of a binned feature by the lower edge of its bin, so that the words of a state
    /// recur whenever its bins do.
    #[inline]
    pub(super) fn round_to_bins(&mut self, features: &[Feature]) {
        if !self.has_floats {
            return;
        }
        let mut position = 0;
        for feature in features {
            let Some(&header) = self.words.get(position) else { return };
            if let (FLOAT_TAG, Some(bins)) = (header[0], &feature.bins) {
                let word = &mut self.words[position + 1];
                *word = bins.find_lower_edge(f64::from_le_bytes(*word)).to_le_bytes();
            }
            position += count_words(header);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use wm_core::testing::create_proptest_config;

    use super::*;

    proptest! {
        #![proptest_config(create_proptest_config(300))]

        #[test]
        fn decodes_the_label_of_each_value(
            text in "[a\\x00é]{0,20}",
            integer in any::<i64>(),
            shift in 0..64_u32,
            number in proptest::num::f64::ANY,
        ) {
            let mut values = PackedValues::default();
            values.push_text(&text);
            values.push_integer(integer >> shift);
            values.push_float(number);
            values.push_text(&text);
            let expected = [text.clone(), (integer >> shift).to_string(), format_float(number), text];
            let actual: Vec<String> = values.iter().map(|value| value.to_label().into_owned()).collect();
            prop_assert_eq!(actual, expected);
        }
    }
}
