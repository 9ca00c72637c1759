//! Conversion between Rust errors and Python exceptions.

use std::path::PathBuf;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError};
use pyo3::prelude::*;
use wm_core::error::{Diagnostic, Error, ErrorKind, HintPart, OptionValue};

use crate::bridge::get_bridge;

/// Converts an error to the exception class of its kind.
pub fn to_py_error(error: Error) -> PyErr {
    let (kind, diagnostic) = error.into_parts();
    let class_name = match kind {
        ErrorKind::Argument => "ArgumentError",
        ErrorKind::Log => "LogError",
        ErrorKind::NotStreamable => "NotStreamableError",
        ErrorKind::ModelFile => "ModelFileError",
        ErrorKind::Io { path, source } => return create_os_error(path, &source),
        ErrorKind::Callback(source) => return *source.downcast().expect("`from_py_error` wraps a `PyErr`"),
        ErrorKind::Memory => return PyMemoryError::new_err(diagnostic.to_string()),
        ErrorKind::Cancelled => return PyKeyboardInterrupt::new_err(()),
    };
    Python::attach(|py| {
        create_exception(py, class_name, &diagnostic).map_or_else(|error| error, PyErr::from_value)
    })
}

/// Wraps a Python exception, so that it passes through Rust code and `to_py_error` returns it unchanged.
pub fn from_py_error(error: PyErr) -> Error {
    Error::from_callback(error)
}

/// Converts a diagnostic to a `WumpusWarning`, without issuing it.
pub fn to_py_warning<'py>(py: Python<'py>, diagnostic: &Diagnostic) -> PyResult<Bound<'py, PyAny>> {
    create_exception(py, "WumpusWarning", diagnostic)
}

/// Instantiates the class `class_name` of `wumpus_markov.errors`.
fn create_exception<'py>(
    py: Python<'py>,
    class_name: &str,
    diagnostic: &Diagnostic,
) -> PyResult<Bound<'py, PyAny>> {
    let bridge = get_bridge(py).bind(py);
    let convert_option = |name: &str, value: &Option<OptionValue>| match value {
        None => bridge.call_method1("Option", (name,)),
        Some(OptionValue::Text(text)) => bridge.call_method1("Option", (name, text)),
        Some(OptionValue::Names(names)) => bridge.call_method1("Option", (name, names)),
    };
    let convert_part = |part: &HintPart| match part {
        HintPart::Text(text) => Ok(text.into_pyobject(py)?.into_any()),
        HintPart::Option { name, value } => convert_option(name, value),
        HintPart::Call(options) => {
            let options = options.iter().map(|(name, value)| convert_option(name, value));
            bridge.call_method1("Call", (options.collect::<PyResult<Vec<_>>>()?,))
        }
    };
    let hint_parts = diagnostic.hint.get_parts().iter().map(convert_part).collect::<PyResult<Vec<_>>>()?;
    bridge.call_method1(class_name, (&diagnostic.message, hint_parts))
}

fn create_os_error(path: PathBuf, source: &std::io::Error) -> PyErr {
    Python::attach(|py| {
        let arguments = (path, source.raw_os_error(), source.to_string());
        let exception = get_bridge(py).bind(py).call_method1("create_os_error", arguments);
        exception.map_or_else(|error| error, PyErr::from_value)
    })
}
