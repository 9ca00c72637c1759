//! Traversal of the values of one JSON row, and their conversion to labels.

use std::borrow::Cow;

use jiter::{Jiter, Peek};
use wm_core::labels::{format_bool, format_float};
use wm_core::limits::MAX_JSON_DEPTH;

use crate::cells::tuples::{format_mapping, format_tuple};
use crate::sources::json::row_error::RowError;

/// Returns a tokenizer that also accepts `NaN` and `Infinity`, which Python's `json` module writes.
pub fn create_tokenizer(text: &[u8]) -> Jiter<'_> {
    Jiter::new(text).with_allow_inf_nan()
}

/// Consumes the next value, and returns the same label as for the equivalent Python value. As an exception,
/// a finite number at `depth` 0 keeps its text, as it does in a CSV file.
fn read_label(tokenizer: &mut Jiter, depth: usize) -> Result<String, RowError> {
    let value_type = tokenizer.peek()?;
    Ok(match value_type {
        Peek::Array | Peek::Object if depth + 1 >= MAX_JSON_DEPTH => return Err(RowError::TooDeep),
        Peek::Null => tokenizer.known_null().map(|()| String::new())?,
        Peek::True | Peek::False => format_bool(tokenizer.known_bool(value_type)?).into(),
        Peek::String => tokenizer.known_str()?.into(),
        Peek::Array => {
            let mut item_labels = Vec::new();
            let mut next_item = tokenizer.known_array()?;
            while next_item.is_some() {
                item_labels.push(read_label(tokenizer, depth + 1)?);
                next_item = tokenizer.array_step()?;
            }
            format_tuple(&item_labels)
        }
        Peek::Object => {
            let mut field_labels = Vec::new();
            let mut next_key = tokenizer.known_object()?.map(String::from);
            while let Some(key) = next_key {
                field_labels.push(format!("{key}: {}", read_label(tokenizer, depth + 1)?));
                next_key = tokenizer.next_key()?.map(String::from);
            }
            format_mapping(field_labels)
        }
        _ => {
            let text = String::from_utf8_lossy(tokenizer.known_number_bytes(value_type)?);
            match text.parse::<f64>() {
                Ok(value) if !value.is_finite() || depth > 0 && text.contains(['.', 'e', 'E']) => {
                    format_float(value)
                }
                _ => text.into(),
            }
        }
    })
}

/// Returns the label of `value`, which must be exactly one valid JSON value. Numbers, and strings without
/// escape sequences, are borrowed without parsing.
pub fn decode_cell(value: &[u8]) -> Result<Cow<'_, str>, RowError> {
    match value {
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => Ok(String::from_utf8_lossy(text)),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => Ok(String::from_utf8_lossy(value)),
        _ => read_label(&mut create_tokenizer(value), 0).map(Into::into),
    }
}

/// A non-object value within a row.
pub struct JsonCell<'a> {
    /// The keys that lead to the value, joined by `.`, with their escape sequences intact.
    pub path: &'a [u8],
    /// The text from the start of the value to the end of the block.
    pub bytes: &'a [u8],
    /// The length of the value in `bytes`.
    pub length: usize,
}

impl JsonCell<'_> {
    pub fn is_null(&self) -> bool {
        self.bytes[0] == b'n'
    }
}

/// Consumes the object at the position of `tokenizer`, whose input is `text`, and passes each of its cells to
/// `visit_cell`. `path` holds the prefix of the cells' paths, and is used as a scratch buffer.
pub fn visit_object(
    tokenizer: &mut Jiter,
    text: &[u8],
    path: &mut Vec<u8>,
    depth: usize,
    visit_cell: &mut impl FnMut(JsonCell) -> Result<(), RowError>,
) -> Result<(), RowError> {
    if depth >= MAX_JSON_DEPTH {
        return Err(RowError::TooDeep);
    }
    let prefix_length = path.len();
    let mut next_key = tokenizer.next_object_bytes()?;
    while let Some(key) = next_key {
        path.truncate(prefix_length);
        path.extend_from_slice(key);
        let value_type = tokenizer.peek()?;
        if value_type == Peek::Object {
            path.push(b'.');
            visit_object(tokenizer, text, path, depth + 1, visit_cell)?;
        } else {
            let start = tokenizer.current_index();
            tokenizer.known_skip(value_type)?;
            visit_cell(JsonCell { path, bytes: &text[start..], length: tokenizer.current_index() - start })?;
        }
        next_key = tokenizer.next_key_bytes()?;
    }
    Ok(())
}

/// Converts a `JsonCell::path` to a column name.
pub fn unescape_path(path: &[u8]) -> Result<String, RowError> {
    Ok(create_tokenizer(&[b"\"", path, b"\""].concat()).next_str()?.into())
}
