//! Conversion of the states and values that callers pass to a live episode.

use std::borrow::Cow;

use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{PyTypeInfo, intern};
use wm_core::labels::{format_bool, format_float};
use wm_models::live::PackedValues;

use crate::bridge::get_bridge;
use crate::convert::extract_label;

/// The label cache is cleared at this size, because some values never repeat.
const MAX_CACHED_LABELS: usize = 1 << 18;

/// Converts any supported form of state to a dict, a tuple or a list. `None` is the state with no features.
#[inline(always)]
pub fn normalize_state<'a, 'py>(
    py: Python<'py>,
    state: Option<&'a Bound<'py, PyAny>>,
) -> PyResult<Cow<'a, Bound<'py, PyAny>>> {
    match state {
        Some(state) if state.is_exact_instance_of::<PyTuple>() || state.is_instance_of::<PyDict>() => {
            Ok(Cow::Borrowed(state))
        }
        Some(state) => normalize_other_state(state.clone()).map(Cow::Owned),
        None => Ok(Cow::Owned(PyTuple::empty(py).into_any())),
    }
}

fn normalize_other_state(state: Bound<PyAny>) -> PyResult<Bound<PyAny>> {
    let py = state.py();
    if state.is_exact_instance_of::<PyList>() {
        Ok(state)
    } else if state.is_exact_instance_of::<PyInt>() || state.is_exact_instance_of::<PyString>() {
        Ok(PyTuple::new(py, [state])?.into_any())
    } else if let Some(items) = convert_number_array(&state)? {
        Ok(items)
    } else {
        get_bridge(py).bind(py).call_method1(intern!(py, "normalize_state"), (state,))
    }
}

/// Converts a one-dimensional NumPy array of booleans, integers, `float32` or `float64` to a list of Python
/// numbers with the same labels. Returns `None` for any other value.
pub fn convert_number_array<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    let Some(array) = value.cast_exact::<PyUntypedArray>().ok().filter(|array| array.ndim() == 1) else {
        return Ok(None);
    };
    let dtype = array.dtype();
    if let (b'b' | b'i' | b'u', _) | (b'f', 8) = (dtype.kind(), dtype.itemsize()) {
        return array.call_method0(intern!(py, "tolist")).map(Some);
    }
    let numbers = value.cast::<PyArray1<f32>>().ok().and_then(|array| array.to_vec().ok());
    numbers.map(|numbers| Ok(PyList::new(py, numbers.into_iter().map(widen_float))?.into_any())).transpose()
}

/// Returns the `f64` with the same label as `number`: 0.1, rather than 0.10000000149011612.
fn widen_float(number: f32) -> f64 {
    format_float(number).parse().unwrap_or(f64::NAN)
}

/// Returns `value` if it is one of CPython's shared objects for the integers 0 to 255.
///
/// Under the stable ABI, each read of an object is a function call, which this avoids. The objects are in one
/// array, so an address gives a candidate, which is then confirmed by identity.
#[inline(always)]
fn find_small_integer(value: &Bound<PyAny>) -> Option<i64> {
    const OBJECT_BYTES: usize = 4 * size_of::<usize>();
    static OBJECTS: PyOnceLock<[Py<PyInt>; 256]> = PyOnceLock::new();
    let py = value.py();
    let objects = OBJECTS.get_or_init(py, || std::array::from_fn(|integer| PyInt::new(py, integer).unbind()));
    let index = value.as_ptr().addr().wrapping_sub(objects[0].as_ptr().addr()) / OBJECT_BYTES;
    objects.get(index)?.is(value).then_some(index as i64)
}

/// Appends `value` to `packed`, and returns whether it is immutable.
///
/// `label_cache` holds the labels of the hashable values that only Python can format.
#[inline(always)]
pub fn pack_value(
    value: &Bound<PyAny>,
    label_cache: &Py<PyDict>,
    packed: &mut PackedValues,
) -> PyResult<bool> {
    if let Some(integer) = find_small_integer(value) {
        packed.push_integer(integer);
        return Ok(true);
    }
    let py = value.py();
    let value_type = value.get_type_ptr();
    if value_type == PyInt::type_object_raw(py)
        && let Ok(integer) = value.extract()
    {
        packed.push_integer(integer);
    } else if value_type == PyString::type_object_raw(py)
        && let Ok(text) = value.cast_exact::<PyString>()
        && let Ok(text) = text.to_str()
    {
        packed.push_text(text);
    } else if value_type == PyFloat::type_object_raw(py) {
        packed.push_float(value.extract()?);
    } else if value_type == PyBool::type_object_raw(py) {
        packed.push_text(format_bool(value.is(PyBool::new(py, true))));
    } else {
        return pack_other_value(value, label_cache.bind(py), packed);
    }
    Ok(true)
}

#[inline(never)]
fn pack_other_value(
    value: &Bound<PyAny>,
    label_cache: &Bound<PyDict>,
    packed: &mut PackedValues,
) -> PyResult<bool> {
    static FLOAT32_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if value.is_none() {
        packed.push_text("");
    } else if let Ok(float) = value.cast::<PyFloat>() {
        packed.push_float(float.value());
    } else if value.is_exact_instance(FLOAT32_TYPE.import(value.py(), "numpy", "float32")?) {
        packed.push_float(widen_float(value.extract()?));
    } else if let Ok(Some(label)) = label_cache.get_item(value) {
        packed.push_text(label.extract()?);
    } else {
        let label = extract_label(value)?;
        packed.push_text(&label);
        if label_cache.len() > MAX_CACHED_LABELS {
            label_cache.clear();
        }
        // Inserting fails for an unhashable value, which may be mutable.
        return Ok(label_cache.set_item(value, label).is_ok());
    }
    Ok(true)
}
