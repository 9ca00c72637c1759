//! The schemas of logs and models, in the JSON form of `wm_io::ReadOptions`.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_io::ReadOptions;

use crate::errors::to_py_error;
use crate::log::Log;
use crate::model::Model;

/// Returns the read options that give `log` from its table, as JSON.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn format_log_schema(log: &Log) -> String {
    ReadOptions::from_features(&log.0.get_provenance().schema, &log.0.get_vocabulary().features).to_json()
}

/// Returns the read options of the table that `model` learned, with the model's features, as JSON.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn format_model_schema(model: &Model) -> PyResult<String> {
    let result = model.shared.with_read_lock(|bundle| {
        ReadOptions::from_features(&bundle.source.schema, &bundle.learner.get_vocabulary().features).to_json()
    });
    result.map_err(to_py_error)
}
