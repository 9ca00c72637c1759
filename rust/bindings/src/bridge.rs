//! Access to `wumpus_markov._bridge`, the Python helpers of the extension.
//!
//! The package passes that module in, so that the extension imports nothing from the package.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3_stub_gen::derive::gen_stub_pyfunction;

static BRIDGE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// Registers the module of Python helpers. Importing the package calls this once.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn connect(py: Python, bridge: Py<PyAny>) {
    BRIDGE.get_or_init(py, || bridge);
}

pub fn get_bridge(py: Python<'_>) -> &Py<PyAny> {
    BRIDGE.get(py).expect("importing the package calls `connect`")
}
