//! `EpisodeRenamer`, which keeps the episodes of the batches in one file separate.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};

use crate::errors::to_py_error;
use crate::log::Log;

/// Prepares the batches that are written to one file.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
#[derive(Default)]
pub struct EpisodeRenamer(wm_core::log::EpisodeRenamer);

#[gen_stub_pymethods]
#[pymethods]
impl EpisodeRenamer {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Returns the next `batch`, in which no episode has the player and the name of an earlier one.
    fn prepare_batch(&mut self, py: Python, batch: Py<Log>) -> PyResult<Py<Log>> {
        let log = &batch.get().0;
        match py.detach(|| self.0.prepare_batch(log)).map_err(to_py_error)? {
            Cow::Borrowed(_) => Ok(batch),
            Cow::Owned(renamed) => Py::new(py, Log(renamed)),
        }
    }
}
