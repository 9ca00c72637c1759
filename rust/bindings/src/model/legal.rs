//! Conversion of the `legal` and `legal_mask` arguments of live calls.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple, PyType};
use wm_core::error::{Error, Hint};
use wm_models::live::{LegalMoves, PackedValues, create_misplaced_mask_error};

use super::values::{convert_number_array, pack_value};
use crate::errors::to_py_error;

pub struct LegalArgument<'py> {
    pub moves: LegalMoves,
    /// The items of `legal`. Empty for a mask.
    pub items: Vec<Bound<'py, PyAny>>,
}

/// Returns `None` if neither argument is given.
#[inline]
pub fn extract_legal<'py>(
    legal: Option<Bound<'py, PyAny>>,
    legal_mask: Option<Bound<'py, PyAny>>,
    label_cache: &Py<PyDict>,
) -> PyResult<Option<LegalArgument<'py>>> {
    match (legal, legal_mask) {
        (None, None) => Ok(None),
        (Some(legal), None) => extract_list(&legal, label_cache).map(Some),
        (None, Some(mask)) => Ok(Some(LegalArgument { moves: extract_mask(&mask)?, items: Vec::new() })),
        (Some(_), Some(_)) => Err(to_py_error(Error::invalid_argument(
            "both legal and legal_mask were given",
            Hint::from("pass either ").add_option("legal").add_text(" or ").add_option("legal_mask"),
        ))),
    }
}

fn extract_list<'py>(legal: &Bound<'py, PyAny>, label_cache: &Py<PyDict>) -> PyResult<LegalArgument<'py>> {
    static NUMPY_BOOL_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if legal.is_instance_of::<PyString>() {
        let hint = format!("pass a list, such as [{legal:?}]");
        return Err(to_py_error(Error::invalid_argument(format!("legal is the string {legal:?}"), hint)));
    }
    // Gymnasium's masks have this type. With only two actions, a mask need not repeat an entry.
    if let Some([0, 1] | [1, 0]) = copy_array::<i8>(legal).as_deref() {
        return Err(to_py_error(create_misplaced_mask_error("0s and 1s of the type int8")));
    }
    let converted_array = convert_number_array(legal)?;
    let items: Vec<_> = converted_array.as_ref().unwrap_or(legal).try_iter()?.collect::<PyResult<_>>()?;
    let numpy_bool_type = NUMPY_BOOL_TYPE.import(legal.py(), "numpy", "bool")?;
    let mut actions = PackedValues::default();
    for item in &items {
        if item.is_exact_instance_of::<PyBool>() || item.is_exact_instance(numpy_bool_type) {
            return Err(to_py_error(create_misplaced_mask_error("booleans")));
        }
        pack_value(item, label_cache, &mut actions)?;
    }
    Ok(LegalArgument { moves: LegalMoves::from_list(actions).map_err(to_py_error)?, items })
}

/// Returns the elements of `value`, if it is a contiguous, one-dimensional NumPy array of `T`.
fn copy_array<T: numpy::Element + Copy>(value: &Bound<PyAny>) -> Option<Vec<T>> {
    value.cast::<PyArray1<T>>().ok()?.to_vec().ok()
}

fn extract_mask(mask: &Bound<PyAny>) -> PyResult<LegalMoves> {
    if let Some(entries) = copy_array::<i8>(mask)
        && entries.iter().all(|entry| matches!(entry, 0 | 1))
    {
        return Ok(LegalMoves::from_mask(entries.into_iter().map(|entry| entry == 1)));
    }
    if let Some(entries) = copy_array::<bool>(mask) {
        return Ok(LegalMoves::from_mask(entries));
    }
    // NumPy's other arrays, PyTorch's tensors and pandas' series all have `tolist`.
    let sequence = match mask.getattr_opt(intern!(mask.py(), "tolist"))? {
        Some(convert_to_list) => convert_to_list.call0()?,
        None => mask.clone(),
    };
    if !(sequence.is_instance_of::<PyList>() || sequence.is_instance_of::<PyTuple>()) {
        return Err(create_mask_error(format!("legal_mask has the type {}", mask.get_type().name()?)));
    }
    let mut entries = Vec::new();
    for (index, entry) in sequence.try_iter()?.enumerate() {
        let entry = entry?;
        let is_scalar = !entry.hasattr(intern!(mask.py(), "__len__"))?;
        entries.push(match is_scalar.then(|| entry.extract::<f64>()) {
            Some(Ok(0.0)) => false,
            Some(Ok(1.0)) => true,
            _ => {
                let entry_text = format!("{entry:?}");
                return Err(create_mask_error(format!("legal_mask[{index}] is {entry_text:.60}")));
            }
        });
    }
    Ok(LegalMoves::from_mask(entries))
}

fn create_mask_error(message: String) -> PyErr {
    let hint = Hint::from("pass a flat sequence with a 0 or 1 for each action, or list the actions with ");
    to_py_error(Error::invalid_argument(message, hint.add_option("legal")))
}
