//! Generation of `_core.pyi` from the annotations of the bindings.
//!
//! The generator is a function of the extension rather than a binary, which would need a shared libpython.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3_stub_gen::{StubGenConfig, StubInfo};

const MODULE_NAME: &str = "wumpus_markov._core";

/// Returns the text of `_core.pyi`.
#[pyfunction]
pub fn generate_stub() -> PyResult<String> {
    let stub_info =
        StubInfo::from_project_root(MODULE_NAME.into(), ".".into(), true, StubGenConfig::default())
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(stub_info.modules[MODULE_NAME].to_string())
}
