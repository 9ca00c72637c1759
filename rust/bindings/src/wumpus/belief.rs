//! Adds belief features to a recorded log.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_core::parallel::resolve_thread_count;
use wm_simulator::Rules;

use crate::errors::to_py_error;
use crate::job::run_job;
use crate::log::Log;

/// Returns `log` with each belief feature that it lacks. `rules` is an instance of the package's dataclass.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn add_belief_features(
    py: Python,
    log: &Log,
    #[gen_stub(override_type(type_repr = "object"))] rules: Rules,
    threads: Option<u64>,
) -> PyResult<Log> {
    let thread_count = resolve_thread_count(threads).map_err(to_py_error)?;
    run_job(py, "adding belief features", 0, |job_context| {
        wm_simulator::add_belief_features(&log.0, rules, thread_count, job_context).map(Log)
    })
}
