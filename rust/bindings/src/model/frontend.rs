//! Python's implementation of the interface through which live calls read states and actions.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use wm_core::error::Result;
use wm_core::ids::Id;
use wm_models::live::{Frontend, PackedValues, StateItems};
use wm_models::training::SharedModel;

use super::handle::Model;
use super::values::pack_value;
use crate::actions::{convert_action, has_typed_actions, is_typed_value};
use crate::convert::extract_label;
use crate::errors::from_py_error;

/// Bounds the memory of an open episode for a model with very many actions.
const MAX_CACHED_ACTIONS: Id = 256;

pub struct PythonFrontend {
    pub model: Py<Model>,
    /// The last state that was packed, if it is immutable.
    last_state: Option<Py<PyAny>>,
    /// The actions that have been returned, indexed by id, so that a call allocates no object.
    actions: Vec<Option<Py<PyAny>>>,
}

impl PythonFrontend {
    pub fn new(model: Py<Model>) -> Self {
        Self { model, last_state: None, actions: Vec::new() }
    }

    /// Returns the learned action with `id`, in the type in which it was learned.
    #[inline]
    pub fn get_action<'py>(&mut self, py: Python<'py>, id: Id) -> PyResult<Bound<'py, PyAny>> {
        match self.actions.get(id as usize) {
            Some(Some(action)) => Ok(action.bind(py).clone()),
            _ => self.create_action(py, id),
        }
    }

    #[cold]
    fn create_action<'py>(&mut self, py: Python<'py>, id: Id) -> PyResult<Bound<'py, PyAny>> {
        let (label, is_typed) = self.model.get().query_learner(|learner| {
            let actions = &learner.get_vocabulary().actions;
            (actions.get(id).to_owned(), has_typed_actions(actions))
        })?;
        let action = convert_action(py, &label, is_typed)?;
        if id < MAX_CACHED_ACTIONS {
            self.actions.resize_with(self.actions.len().max(id as usize + 1), || None);
            self.actions[id as usize] = Some(action.clone().unbind());
        }
        Ok(action)
    }

    /// Returns `None` if the model has no features yet.
    fn get_feature_names(&self, py: Python) -> Option<&[Py<PyString>]> {
        let model = self.model.get();
        if model.feature_names.get().is_none() {
            let features =
                model.query_learner(|learner| learner.get_features().map(<[_]>::to_vec)).ok()??;
            let names = features.iter().map(|feature| PyString::intern(py, &feature.name).unbind()).collect();
            model.feature_names.set(names).ok();
        }
        model.feature_names.get().map(Vec::as_slice)
    }

    /// Implements `pack_state` for a dict.
    fn pack_mapping(
        &self,
        mapping: &Bound<PyDict>,
        lagged_values: &[Option<String>],
        packed: &mut PackedValues,
    ) -> PyResult<bool> {
        let Some(feature_names) = self.get_feature_names(mapping.py()) else { return Ok(false) };
        for (feature_index, name) in feature_names.iter().enumerate() {
            if let Some(value) = mapping.get_item(name)? {
                pack_value(&value, &self.model.get().label_cache, packed)?;
            } else if let Some(Some(label)) = lagged_values.get(feature_index) {
                packed.push_text(label);
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Frontend for PythonFrontend {
    type Value<'py> = Bound<'py, PyAny>;

    fn get_model(&self) -> &SharedModel {
        &self.model.get().shared
    }

    fn format_value(value: &Bound<PyAny>) -> Result<String> {
        extract_label(value).map_err(from_py_error)
    }

    #[inline]
    fn pack_value(&self, value: &Bound<PyAny>, packed: &mut PackedValues) -> Result<()> {
        pack_value(value, &self.model.get().label_cache, packed).map(drop).map_err(from_py_error)
    }

    #[inline]
    fn is_typed(value: &Bound<PyAny>) -> bool {
        is_typed_value(value)
    }

    #[inline]
    fn is_mapping(state: &Bound<PyAny>) -> bool {
        // Under the stable ABI, only the exact test is inlined.
        !state.is_exact_instance_of::<PyTuple>() && state.is_instance_of::<PyDict>()
    }

    fn list_items<'py>(mapping: &Self::Value<'py>) -> StateItems<Self::Value<'py>> {
        let (keys, values) = mapping.cast::<PyDict>().into_iter().flatten().unzip();
        StateItems { keys, values }
    }

    fn get_item<'py>(mapping: &Self::Value<'py>, key: &str) -> Option<Self::Value<'py>> {
        mapping.cast::<PyDict>().ok()?.get_item(key).ok()?
    }

    #[inline]
    fn pack_state(
        &mut self,
        state: &Bound<PyAny>,
        lagged_values: &[Option<String>],
        packed: &mut PackedValues,
    ) -> Result<bool> {
        if let Some(last_state) = self.last_state.take() {
            last_state.drop_ref(state.py());
        }
        if let Ok(tuple) = state.cast_exact::<PyTuple>() {
            let label_cache = &self.model.get().label_cache;
            let mut is_immutable = true;
            for value in tuple.iter_borrowed() {
                is_immutable &= pack_value(&value, label_cache, packed).map_err(from_py_error)?;
            }
            self.last_state = is_immutable.then(|| state.clone().unbind());
        } else if let Ok(mapping) = state.cast::<PyDict>() {
            return self.pack_mapping(mapping, lagged_values, packed).map_err(from_py_error);
        } else {
            for value in state.cast::<PyList>().expect("`normalize_state` returns no other type") {
                self.pack_value(&value, packed)?;
            }
        }
        Ok(true)
    }

    #[inline]
    fn is_last_packed_state(&self, state: &Bound<PyAny>) -> bool {
        self.last_state.as_ref().is_some_and(|last_state| last_state.is(state))
    }
}
