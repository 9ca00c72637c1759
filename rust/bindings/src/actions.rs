//! Conversion of an action's label back to the Python type in which the action was supplied.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_core::interners::LabelInterner;
use wm_core::literals::{Literal, LiteralType, parse_literal};

/// Returns whether `value` is a number, a boolean or a sequence of those. It must have a label, so that it is
/// not a container of itself.
#[inline]
pub fn is_typed_value(value: &Bound<PyAny>) -> bool {
    !value.is_exact_instance_of::<PyString>()
        && (value.is_exact_instance_of::<PyInt>() || is_other_typed_value(value))
}

fn is_other_typed_value(value: &Bound<PyAny>) -> bool {
    let py = value.py();
    let get_attribute = |name| value.getattr_opt(name).ok().flatten();
    if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        true
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        tuple.iter().all(|item| is_typed_value(&item))
    } else if let Ok(list) = value.cast::<PyList>() {
        list.iter().all(|item| is_typed_value(&item))
    } else if let Some(dtype) = get_attribute(intern!(py, "dtype")) {
        dtype.cast::<PyArrayDescr>().is_ok_and(|dtype| b"biuf".contains(&dtype.kind()))
    } else {
        // An `Enum` member has the label of its value.
        static ENUM_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let is_enum = ENUM_TYPE.import(py, "enum", "Enum").and_then(|enum_type| value.is_instance(enum_type));
        is_enum.unwrap_or(false)
            && get_attribute(intern!(py, "value")).is_some_and(|inner| is_typed_value(&inner))
    }
}

/// Returns whether the literals among `actions` were supplied as values, or `None` if there are none.
pub fn has_typed_actions(actions: &LabelInterner) -> Option<bool> {
    match actions.get_literal_type() {
        LiteralType::Undecided => None,
        literal_type => Some(literal_type == LiteralType::Value),
    }
}

fn convert_literal(py: Python<'_>, literal: Literal) -> PyResult<Bound<'_, PyAny>> {
    match literal {
        Literal::Boolean(boolean) => boolean.into_bound_py_any(py),
        Literal::Integer(integer) => integer.into_bound_py_any(py),
        Literal::Float(number) => number.into_bound_py_any(py),
        Literal::Tuple(items) => {
            let items: Vec<_> =
                items.into_iter().map(|item| convert_literal(py, item)).collect::<PyResult<_>>()?;
            Ok(PyTuple::new(py, items)?.into_any())
        }
    }
}

/// Returns the number, boolean or tuple that `label` spells if `is_typed`, and otherwise `label`.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn convert_action<'py>(
    py: Python<'py>,
    label: &str,
    is_typed: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    match (is_typed == Some(true)).then(|| parse_literal(label)).flatten() {
        Some(literal) => convert_literal(py, literal),
        None => Ok(PyString::new(py, label).into_any()),
    }
}
