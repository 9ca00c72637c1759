//! The `Model` class: a model that Python threads can share.

use std::sync::OnceLock;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pyfunction, gen_stub_pymethods};
use wm_models::config::{MergePolicy, ModelConfig};
use wm_models::training::{Learner, ModelBundle, SharedModel};

use super::descriptions::{Evidence, Feature, Listing, ModelSizes};
use crate::actions::has_typed_actions;
use crate::errors::to_py_error;
use crate::job::run_job;
use crate::log::Log;

/// A model of any type. The constructor loads the content of a model file.
#[gen_stub_pyclass]
#[pyclass(frozen, module = "wumpus_markov._core")]
pub struct Model {
    /// No thread may wait for this lock while attached, because the lock's holder may need to attach.
    pub shared: SharedModel,
    /// Maps the values that live calls have formatted in Python to their labels.
    pub(super) label_cache: Py<PyDict>,
    /// The interned names of the features, once those are known.
    pub(super) feature_names: OnceLock<Vec<Py<PyString>>>,
}

impl Model {
    fn from_bundle(py: Python, bundle: ModelBundle) -> Self {
        Self {
            shared: SharedModel::new(bundle, |operation| Python::attach(|py| py.detach(operation))),
            label_cache: PyDict::new(py).unbind(),
            feature_names: OnceLock::new(),
        }
    }

    /// Runs a short `operation` under the read lock.
    pub(super) fn query_learner<T: Send>(&self, operation: impl FnOnce(&Learner) -> T + Send) -> PyResult<T> {
        self.shared.with_read_lock(|bundle| operation(&bundle.learner)).map_err(to_py_error)
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, saved_bytes: &Bound<PyBytes>) -> PyResult<Self> {
        let saved_bytes = saved_bytes.as_bytes();
        let bundle =
            run_job(py, "loading", 0, |job_context| ModelBundle::from_bytes(saved_bytes, job_context))?;
        Ok(Self::from_bundle(py, bundle))
    }

    /// Creates an untrained model. `config` has the fields of the Rust config struct of `kind`.
    #[staticmethod]
    fn from_config(
        kind: &str,
        #[gen_stub(override_type(type_repr = "dict[str, typing.Any]"))] config: &Bound<PyDict>,
        features: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let model_config = match kind {
            "Markov" => ModelConfig::Markov(config.extract()?),
            "Tree" => ModelConfig::Tree(config.extract()?),
            "Mixture" => ModelConfig::Mixture(config.extract()?),
            "Ipam" => ModelConfig::Ipam(config.extract()?),
            "LongestMatch" => ModelConfig::LongestMatch(config.extract()?),
            _ => return Err(PyValueError::new_err(format!("unknown model kind {kind:?}"))),
        };
        let learner = Learner::new(model_config, features.as_deref()).map_err(to_py_error)?;
        Ok(Self::from_bundle(config.py(), learner.into()))
    }

    /// The `kind` argument of `from_config`.
    #[getter]
    fn get_kind(&self) -> PyResult<&'static str> {
        self.query_learner(|learner| learner.get_config().into())
    }

    /// The fields of the model's config struct. A merge policy is a nested dict.
    #[getter]
    #[gen_stub(override_return_type(type_repr = "dict[str, typing.Any]", imports = ("typing")))]
    fn get_config(&self) -> PyResult<ModelConfig> {
        self.query_learner(Learner::get_config)
    }

    #[getter]
    fn get_sizes(&self) -> PyResult<ModelSizes> {
        self.query_learner(|learner| learner.get_sizes().into())
    }

    #[getter]
    fn get_nbytes(&self) -> PyResult<usize> {
        self.query_learner(Learner::count_bytes)
    }

    /// Whether the caller selected the features.
    #[getter]
    fn get_has_explicit_features(&self) -> PyResult<bool> {
        self.query_learner(Learner::has_explicit_features)
    }

    #[getter]
    fn get_features(&self) -> PyResult<Vec<Feature>> {
        self.query_learner(|learner| {
            learner.get_vocabulary().features.iter().cloned().map(Feature::from).collect()
        })
    }

    /// The labels of the learned actions, indexed by id.
    #[getter]
    fn get_actions(&self) -> PyResult<Vec<String>> {
        self.query_learner(|learner| learner.get_vocabulary().actions.iter().map(String::from).collect())
    }

    /// Whether the actions that spell a value were supplied as values, or None if there are no such actions.
    #[getter]
    pub(super) fn get_has_typed_actions(&self) -> PyResult<Option<bool>> {
        self.query_learner(|learner| has_typed_actions(&learner.get_vocabulary().actions))
    }

    /// The text encoding that was specified for the last file learned.
    #[getter]
    fn get_encoding(&self) -> PyResult<Option<String>> {
        self.shared.with_read_lock(|bundle| bundle.source.schema.encoding.clone()).map_err(to_py_error)
    }

    /// Returns the content of a model file.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes =
            self.shared.with_detached_read_lock(ModelBundle::to_bytes).flatten().map_err(to_py_error)?;
        PyBytes::new_with(py, bytes.len(), |buffer| {
            buffer.copy_from_slice(&bytes);
            Ok(())
        })
    }

    /// Returns a matrix with a row for each step of `log`, and a column for each action.
    fn compute_probability_matrix<'py>(
        &self,
        py: Python<'py>,
        log: &Log,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let matrix = run_job(py, "predicting", log.0.row_count(), |job_context| {
            self.shared.with_blocking_read_lock(|bundle| {
                bundle.learner.compute_probability_matrix(&log.0, job_context)
            })?
        })?;
        PyArray1::from_vec(py, matrix.probabilities).reshape([log.0.step_count(), matrix.action_count])
    }

    /// Returns the leaves of a tree, or nothing for another model.
    fn list_rules(&self) -> PyResult<Vec<Evidence>> {
        let rules =
            self.shared.with_detached_read_lock(|bundle| bundle.learner.list_rules()).map_err(to_py_error)?;
        Ok(rules.into_iter().map(Evidence::from).collect())
    }

    /// Returns the nodes of a Markov model and, if `includes_arcs` is true, its arcs.
    fn list_nodes(&self, py: Python, includes_arcs: bool) -> PyResult<Listing> {
        let listing = run_job(py, "listing", 0, |job_context| {
            self.shared
                .with_blocking_read_lock(|bundle| bundle.learner.list_nodes(includes_arcs, job_context))?
        })?;
        Ok(Listing::new(py, listing))
    }

    /// Merges the nodes of a Markov model that have at most `threshold` visits.
    fn merge_now(&self, threshold: u64) -> PyResult<()> {
        self.shared
            .with_detached_write_lock(|bundle| bundle.learner.merge_now(threshold))
            .flatten()
            .map_err(to_py_error)
    }

    /// Merges each of `selections` into one node of a Markov model. Nodes are indexed as in `list_nodes`.
    fn merge_nodes(&self, selections: Vec<Vec<u64>>) -> PyResult<()> {
        self.shared
            .with_detached_write_lock(|bundle| bundle.learner.merge_nodes(&selections))
            .flatten()
            .map_err(to_py_error)
    }

    #[gen_stub(skip)]
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
        Ok((py.get_type::<Self>(), (self.to_bytes(py)?,)))
    }
}

/// Raises `ArgumentError` if a parameter of a merge policy is out of range.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_merge_policy(
    #[gen_stub(override_type(type_repr = "object"))] policy: MergePolicy,
) -> PyResult<()> {
    policy.validate().map_err(to_py_error)
}
