//! Dictionary encoding of arrays in NumPy's memory layout, so that callers need no Arrow library.

use half::f16;
use wm_core::error::{Error, Result};
use wm_core::ids::Id;
use wm_core::labels::{format_bool, format_float};
use wm_core::number_spellings::format_float16;

use crate::table::column::{Dictionary, DictionaryColumn};
use crate::table::encoder::{DictionaryEncoder, EncodedKeys, encode_keys};
use crate::times::{Timestamp, format_duration};

/// Encodes items of `ITEM_SIZE` bytes.
/// Returns the code of each row, and the zero-extended bits of each entry.
fn encode_items<const ITEM_SIZE: usize>(bytes: &[u8]) -> (Vec<Id>, Vec<u64>) {
    let read_bits = |item: &[u8; ITEM_SIZE]| {
        let mut padded = [0; 8];
        padded[..ITEM_SIZE].copy_from_slice(item);
        u64::from_le_bytes(padded)
    };
    let (items, _) = bytes.as_chunks::<ITEM_SIZE>();
    let EncodedKeys { codes, first_rows } = encode_keys(items.iter().map(read_bits).map(Some));
    (codes, first_rows.into_iter().map(|row| read_bits(&items[row])).collect())
}

/// Decodes one item of a NumPy string array, which is UTF-32 padded with NULs.
fn decode_utf32(item: &[u8]) -> Result<String> {
    let (code_points, _) = item.as_chunks();
    let text: Option<String> =
        code_points.iter().map(|&bytes| char::from_u32(u32::from_le_bytes(bytes))).collect();
    let text = text
        .ok_or_else(|| Error::invalid_log("a cell is not valid Unicode text", "decode its column first"))?;
    Ok(text.trim_end_matches('\0').to_owned())
}

fn encode_strings(bytes: &[u8], item_size: usize) -> Result<DictionaryColumn> {
    let mut encoder = DictionaryEncoder::new();
    for item in bytes.chunks_exact(item_size) {
        encoder.push(item, item_size, |item| decode_utf32(item).map(Into::into))?;
    }
    Ok(encoder.into_column())
}

/// The type of the items of an array.
#[derive(Clone, Copy)]
pub struct NumpyType {
    /// NumPy's `dtype.kind`: one of `biufUMm`.
    pub kind: char,
    pub item_size: usize,
    /// The unit of a `datetime64` or `timedelta64`.
    pub nanoseconds_per_tick: i64,
}

/// Decodes a `datetime64` or `timedelta64` item. NumPy stores NaT as `i64::MIN`.
fn decode_nanoseconds(bits: u64, dtype: NumpyType) -> Option<Timestamp> {
    let tick_count = bits as i64;
    (tick_count != i64::MIN)
        .then(|| Timestamp::from(tick_count) * Timestamp::from(dtype.nanoseconds_per_tick))
}

fn format_item(dtype: NumpyType, bits: u64) -> String {
    let item_size = dtype.item_size;
    match dtype.kind {
        'b' => format_bool(bits != 0).into(),
        'f' if item_size == 2 => format_float16(f16::from_bits(bits as u16)),
        'f' => format_float(f32::from_bits(bits as u32)),
        'i' => {
            let sign_extension_shift = 64 - 8 * item_size;
            ((bits << sign_extension_shift) as i64 >> sign_extension_shift).to_string()
        }
        'm' => decode_nanoseconds(bits, dtype).map(format_duration).unwrap_or_default(),
        _ => bits.to_string(),
    }
}

/// Encodes `bytes`, a contiguous array of little-endian items.
pub fn encode_numpy_array(dtype: NumpyType, bytes: &[u8]) -> Result<DictionaryColumn> {
    let item_size = dtype.item_size;
    let (codes, entries) = match item_size {
        1.. if dtype.kind == 'U' => return encode_strings(bytes, item_size),
        1 => encode_items::<1>(bytes),
        2 => encode_items::<2>(bytes),
        4 => encode_items::<4>(bytes),
        8 => encode_items::<8>(bytes),
        _ => {
            let message = format!("a column has an unsupported item size of {item_size} bytes");
            return Err(Error::invalid_log(message, "pass the column as a list"));
        }
    };
    let entries = entries.into_iter();
    let dictionary = match (dtype.kind, item_size) {
        ('f', 8) => Dictionary::Numbers(entries.map(f64::from_bits).collect()),
        ('M', _) => Dictionary::Timestamps {
            timestamps: entries.map(|bits| decode_nanoseconds(bits, dtype)).collect(),
            has_time_zone: false,
        },
        _ => Dictionary::Texts(entries.map(|bits| format_item(dtype, bits)).collect()),
    };
    Ok(DictionaryColumn { dictionary, codes, is_typed: matches!(dtype.kind, 'b' | 'i' | 'u' | 'f') })
}
