//! Dictionary encoding of Arrow arrays. Each value has the same label as the equivalent Python value.

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Date64Type, Decimal128Type, Float16Type, Float32Type, Float64Type};
use arrow_array::{
    Array, ArrayRef, GenericStringArray, OffsetSizeTrait, RecordBatchReader, StringViewArray, StructArray,
    downcast_integer_array,
};
use arrow_schema::{DataType, Field, TimeUnit};
use wm_core::error::{Error, Result};
use wm_core::interners::StringArena;
use wm_core::labels::{format_bool, format_float};
use wm_core::limits::MAX_ROW_BYTES;
use wm_core::memory;
use wm_core::number_spellings::format_float16;

use crate::cells::tuples::format_mapping;
use crate::table::column::{Dictionary, DictionaryColumn};
use crate::table::encoder::{DictionaryEncoder, EncodedKeys, encode_keys};
use crate::times::{Timestamp, format_duration, format_timestamp};

/// Returns the arrays of the first column of `reader`, or `None` if its type is unsupported or reading fails.
/// The caller then has to convert the column by other means.
pub fn read_first_arrow_column(reader: impl RecordBatchReader) -> Option<Vec<ArrayRef>> {
    let schema = reader.schema();
    let field = schema.fields().first()?;
    // A decimal keeps its trailing zeros, which only the interner of a top-level label removes.
    if !is_supported_field(field) && !matches!(field.data_type(), DataType::Decimal128(..)) {
        return None;
    }
    reader.map(|batch| batch.ok()?.columns().first().cloned()).collect()
}

fn is_supported_field(field: &Field) -> bool {
    field.extension_type_name().is_none() && is_supported_type(field.data_type())
}

fn is_supported_type(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Null | Boolean | Float16 | Float32 | Float64 | Utf8 | LargeUtf8 | Utf8View => true,
        Timestamp(..) | Date32 | Date64 | Duration(_) => true,
        Dictionary(_, value_type) => is_supported_type(value_type),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => is_supported_field(item),
        Struct(fields) => fields.iter().all(|field| is_supported_field(field)),
        _ => data_type.is_integer(),
    }
}

/// Returns whether the cells of `data_type` are numbers, booleans or lists of those.
pub fn has_typed_cells(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Dictionary(_, value_type) => has_typed_cells(value_type),
        List(item) | LargeList(item) | FixedSizeList(item, _) => has_typed_cells(item.data_type()),
        _ => *data_type == Boolean || data_type.is_integer() || data_type.is_floating(),
    }
}

fn check_cell_size(byte_count: usize) -> Result<()> {
    if byte_count > MAX_ROW_BYTES {
        let message = format!("a cell is longer than {MAX_ROW_BYTES} bytes");
        return Err(Error::invalid_log(message, "shorten the cell, or ignore its column"));
    }
    Ok(())
}

/// Validates the size and encoding of a string cell. Arrow does not validate arrays imported through FFI.
fn validate_text(bytes: &[u8]) -> Result<&str> {
    check_cell_size(bytes.len())?;
    str::from_utf8(bytes)
        .map_err(|_| Error::invalid_log("a cell is not UTF-8 text", "decode its column first"))
}

fn to_nanoseconds(tick_count: i64, unit: TimeUnit) -> Timestamp {
    let nanoseconds_per_tick = match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    Timestamp::from(tick_count) * nanoseconds_per_tick
}

/// Appends the label of `array[row]` to `label`. A null appends nothing.
fn write_label(array: &dyn Array, row: usize, label: &mut String) -> Result<()> {
    if row >= array.len() {
        let message = "a categorical column has a key outside its dictionary";
        return Err(Error::invalid_log(message, "recreate the table"));
    }
    if array.is_null(row) {
        return Ok(());
    }
    // Timestamps are read as raw UTC ticks, so the label is independent of Arrow's time zone support.
    let read_nanoseconds = |unit| to_nanoseconds(array.to_data().buffer::<i64>(0)[row], unit);
    match array.data_type() {
        DataType::Boolean => *label += format_bool(array.as_boolean().value(row)),
        DataType::Decimal128(..) => *label += &array.as_primitive::<Decimal128Type>().value_as_string(row),
        DataType::Float16 => *label += &format_float16(array.as_primitive::<Float16Type>().value(row)),
        DataType::Float32 => *label += &format_float(array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => *label += &format_float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Utf8 => *label += validate_text(array.as_string::<i32>().value(row).as_bytes())?,
        DataType::LargeUtf8 => *label += validate_text(array.as_string::<i64>().value(row).as_bytes())?,
        DataType::Utf8View => *label += validate_text(array.as_string_view().value(row).as_bytes())?,
        DataType::Timestamp(unit, zone) => {
            *label += &format_timestamp(read_nanoseconds(*unit), zone.is_some())
        }
        DataType::Duration(unit) => *label += &format_duration(read_nanoseconds(*unit)),
        DataType::Date32 => {
            let days = array.as_primitive::<Date32Type>();
            *label += &days.value_as_date(row).map_or(days.value(row).to_string(), |date| date.to_string());
        }
        DataType::Date64 => {
            let times = array.as_primitive::<Date64Type>();
            *label += &times.value_as_date(row).map_or(times.value(row).to_string(), |date| date.to_string());
        }
        DataType::Map(..) => write_map_label(&array.as_map().value(row), label)?,
        DataType::List(_) => write_list_label(&array.as_list::<i32>().value(row), label)?,
        DataType::LargeList(_) => write_list_label(&array.as_list::<i64>().value(row), label)?,
        DataType::FixedSizeList(..) => write_list_label(&array.as_fixed_size_list().value(row), label)?,
        DataType::Struct(_) => write_struct_label(array.as_struct(), row, label)?,
        DataType::Dictionary(..) => {
            let keys = array.as_any_dictionary().keys();
            #[allow(clippy::unnecessary_cast, reason = "the macro expands this for every integer type")]
            let key = downcast_integer_array!(keys => keys.value(row) as usize, _ => usize::MAX);
            write_label(array.as_any_dictionary().values(), key, label)?;
        }
        _ => downcast_integer_array!(array => *label += &array.value(row).to_string(), _ => {}),
    }
    check_cell_size(label.len())
}

/// Appends a label such as `(1, 2)`.
fn write_list_label(items: &dyn Array, label: &mut String) -> Result<()> {
    check_cell_size(items.len())?;
    label.push('(');
    for index in 0..items.len() {
        if index > 0 {
            label.push_str(", ");
        }
        write_label(items, index, label)?;
    }
    label.push(')');
    Ok(())
}

/// Appends a label such as `{a: 1, b: 2}`, with the fields in sorted order.
fn write_struct_label(array: &StructArray, row: usize, label: &mut String) -> Result<()> {
    let mut field_labels = Vec::new();
    for (field, column) in array.fields().iter().zip(array.columns()) {
        let mut field_label = format!("{}: ", field.name());
        write_label(column, row, &mut field_label)?;
        field_labels.push(field_label);
    }
    *label += &format_mapping(field_labels);
    Ok(())
}

/// Appends the label of a map, whose `entries` have a key and a value. It equals that of a struct or a dict.
fn write_map_label(entries: &StructArray, label: &mut String) -> Result<()> {
    check_cell_size(entries.len())?;
    let mut entry_labels = vec![String::new(); entries.len()];
    for (index, entry_label) in entry_labels.iter_mut().enumerate() {
        write_label(entries.column(0), index, entry_label)?;
        entry_label.push_str(": ");
        write_label(entries.column(1), index, entry_label)?;
    }
    *label += &format_mapping(entry_labels);
    Ok(())
}

/// Returns the peak size of the dictionary of a string array: one copy of its text, in a buffer whose
/// capacity doubles. The estimate is capped, because a slice reports the size of the full array's buffers.
fn estimate_dictionary_bytes(array: &dyn Array) -> usize {
    const MAX_SLICE_BYTES: usize = 256 << 20;
    2 * array.get_buffer_memory_size().min(MAX_SLICE_BYTES)
}

/// Encodes a string array. `cells` yields the `bytes` and `length` arguments of `DictionaryEncoder::push`.
fn encode_string_cells<'a>(
    array: &dyn Array,
    cells: impl Iterator<Item = (&'a [u8], usize)>,
) -> Result<DictionaryColumn> {
    memory::ensure_available(estimate_dictionary_bytes(array))?;
    let nulls = array.nulls();
    let mut encoder = DictionaryEncoder::new();
    encoder.codes.try_reserve(array.len())?;
    for (row, (bytes, length)) in cells.enumerate() {
        let length = if nulls.is_some_and(|nulls| nulls.is_null(row)) { 0 } else { length };
        encoder.push(bytes, length, |cell| validate_text(cell).map(Into::into))?;
    }
    Ok(encoder.into_column())
}

fn encode_strings<Offset: OffsetSizeTrait>(array: &GenericStringArray<Offset>) -> Result<DictionaryColumn> {
    let cells = array
        .value_offsets()
        .array_windows()
        .map(|&[start, end]| (&array.value_data()[start.as_usize()..], (end - start).as_usize()));
    encode_string_cells(array, cells)
}

fn encode_string_views(array: &StringViewArray) -> Result<DictionaryColumn> {
    // A view starts with a 4-byte length. If the string has at most 12 bytes, it follows inline.
    const MAX_INLINE_BYTES: usize = 12;
    let view_bytes = array.views().inner().as_slice();
    let cells = array.views().iter().enumerate().map(|(row, &view)| match view as u32 as usize {
        length @ ..=MAX_INLINE_BYTES => (&view_bytes[row * size_of::<u128>() + size_of::<u32>()..], length),
        _ if array.is_null(row) => (&[][..], 0),
        length => (array.value(row).as_bytes(), length),
    });
    encode_string_cells(array, cells)
}

/// Calls `encode_keys`, with the null rows of `array` as missing values.
fn encode_nullable_keys(array: &dyn Array, keys: impl Iterator<Item = u64>) -> EncodedKeys {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => encode_keys(keys.zip(nulls).map(|(key, is_valid)| is_valid.then_some(key))),
        None => encode_keys(keys.map(Some)),
    }
}

/// Assigns codes by bit pattern. Lists and structs are expensive to compare, so each of their rows is
/// assigned a distinct code.
fn assign_codes(array: &dyn Array) -> EncodedKeys {
    match array.data_type() {
        DataType::Null => encode_nullable_keys(array, std::iter::repeat_n(0, array.len())),
        DataType::Boolean => encode_nullable_keys(array, array.as_boolean().values().iter().map(u64::from)),
        // Many slices may share one large dictionary, so only the values that these rows use are formatted.
        DataType::Dictionary(..) => assign_codes(array.as_any_dictionary().keys()),
        data_type => {
            let data = array.to_data();
            let rows = ..array.len();
            match data_type.primitive_width() {
                Some(1) => {
                    encode_nullable_keys(array, data.buffer::<u8>(0)[rows].iter().map(|&key| key.into()))
                }
                Some(2) => {
                    encode_nullable_keys(array, data.buffer::<u16>(0)[rows].iter().map(|&key| key.into()))
                }
                Some(4) => {
                    encode_nullable_keys(array, data.buffer::<u32>(0)[rows].iter().map(|&key| key.into()))
                }
                Some(8) => encode_nullable_keys(array, data.buffer::<u64>(0)[rows].iter().copied()),
                _ => encode_nullable_keys(array, 0..array.len() as u64),
            }
        }
    }
}

/// Encodes an array whose type `is_supported_type` accepts.
pub fn encode_arrow_array(array: &dyn Array) -> Result<DictionaryColumn> {
    match array.data_type() {
        DataType::Utf8 => encode_strings(array.as_string::<i32>()),
        DataType::LargeUtf8 => encode_strings(array.as_string::<i64>()),
        DataType::Utf8View => encode_string_views(array.as_string_view()),
        _ => {
            let EncodedKeys { codes, first_rows } = assign_codes(array);
            Ok(DictionaryColumn { dictionary: build_dictionary(array, &first_rows)?, codes, is_typed: false })
        }
    }
}

/// Returns a dictionary whose entries are the values of `array` at `rows`.
fn build_dictionary(array: &dyn Array, rows: &[usize]) -> Result<Dictionary> {
    let valid_rows = rows.iter().map(|&row| array.is_valid(row).then_some(row));
    Ok(match array.data_type() {
        DataType::Float64 => {
            let values = array.as_primitive::<Float64Type>();
            Dictionary::Numbers(valid_rows.map(|row| row.map_or(f64::NAN, |row| values.value(row))).collect())
        }
        DataType::Timestamp(unit, zone) => {
            let data = array.to_data();
            let tick_counts = data.buffer::<i64>(0);
            let timestamps = valid_rows.map(|row| Some(to_nanoseconds(tick_counts[row?], *unit))).collect();
            Dictionary::Timestamps { timestamps, has_time_zone: zone.is_some() }
        }
        _ => Dictionary::Texts(format_labels(array, rows)?),
    })
}

fn format_labels(array: &dyn Array, rows: &[usize]) -> Result<StringArena> {
    // Memory is checked each time the text doubles. Until the next check, the text can double again, and so
    // can the capacity of its buffer.
    const GROWTH_FACTOR: usize = 4;
    let mut labels = StringArena::default();
    let mut label = String::new();
    for &row in rows {
        label.clear();
        write_label(array, row, &mut label)?;
        let old_size = labels.as_str().len();
        let new_size = old_size + label.len();
        if new_size.leading_zeros() < old_size.leading_zeros() {
            memory::ensure_available(GROWTH_FACTOR * new_size)?;
        }
        labels.push(&label);
    }
    Ok(labels)
}
