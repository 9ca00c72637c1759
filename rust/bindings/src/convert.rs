//! Conversion of Python values to enum variants and labels.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use wm_core::labels::format_float;
use wm_core::validation::Choice;

use crate::bridge::get_bridge;
use crate::errors::to_py_error;

/// Converts a Python string to the variant of `T` with that name.
pub fn extract_choice<T: Choice>(value: &Bound<PyAny>) -> PyResult<T> {
    let variant = value.extract::<&str>().ok().and_then(|name| name.parse().ok());
    variant.ok_or_else(|| to_py_error(T::create_unknown_value_error(&format!("{value:?}"))))
}

/// Returns the text that a CSV file would hold for `value`. Python handles all but the three most common
/// types.
pub fn extract_label(value: &Bound<PyAny>) -> PyResult<String> {
    let py = value.py();
    if let Some(text) = value.cast_exact::<PyString>().ok().and_then(|text| text.to_str().ok()) {
        Ok(text.into())
    } else if let Some(integer) = value.cast_exact::<PyInt>().ok().and_then(|integer| integer.extract().ok())
    {
        Ok(i64::to_string(&integer))
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        Ok(format_float(float.value()))
    } else {
        get_bridge(py).call_method1(py, intern!(py, "format_label"), (value,))?.extract(py)
    }
}
