//! Conversion of the columns of Python data frames, which arrive as NumPy buffers, Arrow streams or objects.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use pyo3_arrow::PyRecordBatchReader;
use wm_core::ids::Id;
use wm_core::interners::StringArena;
use wm_core::literals::parse_literal;
use wm_io::DictionaryColumn;
use wm_io::sources::{FrameColumn, FrameSlice, NumpyType, encode_numpy_array, read_first_arrow_column};

use crate::actions::is_typed_value;
use crate::bridge::get_bridge;
use crate::convert::extract_label;
use crate::errors::to_py_error;

/// One of the two column types of `wumpus_markov.logs.columns`.
#[derive(FromPyObject)]
enum ColumnArgument<'py> {
    Numpy { dtype_kind: char, item_size: usize, nanoseconds_per_tick: i64, buffer: PyReadonlyArray1<'py, u8> },
    Generic { arrow_table: Option<Bound<'py, PyAny>>, values: Bound<'py, PyAny> },
}

/// Converts a Python list of columns with the same rows.
pub fn extract_frame_slice(columns: Bound<PyAny>) -> PyResult<FrameSlice> {
    columns.try_iter()?.map(|column| extract_frame_column(columns.py(), column?.extract()?)).collect()
}

fn extract_frame_column(py: Python, column: ColumnArgument) -> PyResult<FrameColumn> {
    match column {
        ColumnArgument::Numpy { dtype_kind, item_size, nanoseconds_per_tick, buffer } => {
            let dtype = NumpyType { kind: dtype_kind, item_size, nanoseconds_per_tick };
            let bytes = buffer.as_slice()?;
            let encoded = py.detach(|| encode_numpy_array(dtype, bytes));
            encoded.map(FrameColumn::Encoded).map_err(to_py_error)
        }
        ColumnArgument::Generic { arrow_table, values } => {
            if let Some(table) = arrow_table
                && let Ok(stream) = table.extract::<PyRecordBatchReader>()
                && let Some(arrays) = stream.into_reader().ok().and_then(read_first_arrow_column)
            {
                return Ok(FrameColumn::Arrow(arrays));
            }
            let objects = get_bridge(py).bind(py).call_method1("convert_to_list", (values,))?;
            encode_objects(objects.cast()?).map(FrameColumn::Encoded)
        }
    }
}

/// Encodes a list of Python objects, and computes a label only once for objects that compare equal.
fn encode_objects(values: &Bound<PyList>) -> PyResult<DictionaryColumn> {
    const CACHE_SLOT_COUNT: usize = 1024;
    // CPython aligns objects to 16 bytes, so the low four bits of an address are constant.
    const ALIGNMENT_BITS: u32 = 4;
    // Most columns repeat identical objects, so a direct-mapped cache by address precedes the dictionary.
    // Each slot holds a reference to its object, which prevents the reuse of that address.
    let mut identity_cache: Vec<Option<(Bound<PyAny>, Id)>> = vec![None; CACHE_SLOT_COUNT];
    let codes_by_value = PyDict::new(values.py());
    let mut texts = StringArena::default();
    let mut codes = Vec::with_capacity(values.len());
    let mut is_typed = false;
    for value in values {
        let slot = &mut identity_cache[(value.as_ptr() as usize >> ALIGNMENT_BITS) % CACHE_SLOT_COUNT];
        if let Some((cached_value, code)) = slot
            && cached_value.is(&value)
        {
            codes.push(*code);
            continue;
        }
        let code = match codes_by_value.get_item(&value) {
            Ok(Some(code)) => code.extract()?,
            // An unhashable value always gets a new entry. Equal entries are merged when labels are interned.
            _ => {
                _ = codes_by_value.set_item(&value, texts.len());
                let label = extract_label(&value)?;
                is_typed = is_typed || is_typed_value(&value) && parse_literal(&label).is_some();
                texts.push(&label)
            }
        };
        codes.push(code);
        *slot = Some((value, code));
    }
    let mut column = DictionaryColumn::new(texts, codes);
    column.is_typed = is_typed;
    Ok(column)
}
