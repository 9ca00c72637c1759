//! Runs long Rust jobs without the GIL, with signal handling and a progress bar.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use wm_core::error::Result;
use wm_core::job::JobContext;

use crate::bridge::get_bridge;
use crate::errors::{from_py_error, to_py_error};

/// Runs `job` detached from the interpreter. About every 50 ms, it attaches to run signal handlers and to
/// update a progress bar with `label`. `total` is the progress at completion, or 0 if that is unknown.
pub fn run_job<T: Send>(
    py: Python,
    label: &'static str,
    total: usize,
    job: impl FnOnce(&JobContext) -> Result<T> + Send,
) -> PyResult<T> {
    // The bar is created at the first update, so a short job never calls Python.
    let progress_bar = Arc::new(PyOnceLock::new());
    let callback_bar = Arc::clone(&progress_bar);
    let update_progress = move |py: Python, progress: u64| {
        py.check_signals()?;
        let bar = callback_bar
            .get_or_try_init(py, || get_bridge(py).call_method1(py, "ProgressBar", (label, total)))?;
        bar.call_method1(py, "update", (progress,)).map(drop)
    };
    // Attaching fails only while the interpreter is shutting down.
    let callback = move |progress| {
        Python::try_attach(|py| update_progress(py, progress).map_err(from_py_error)).unwrap_or(Ok(()))
    };
    let result = py.detach(|| JobContext::run_with_callback(callback, job));
    if let Some(bar) = progress_bar.get(py) {
        bar.call_method0(py, "close")?;
    }
    result.map_err(to_py_error)
}
