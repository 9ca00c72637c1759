//! The extension module `wumpus_markov._core`. It converts values and errors, and releases the GIL.

mod actions;
mod bridge;
mod convert;
mod errors;
mod evaluation;
mod job;
mod log;
mod model;
#[cfg(feature = "stubs")]
mod stubs;
mod study;
mod table;
mod wumpus;

use pyo3::prelude::*;

pyo3_stub_gen::module_variable!("wumpus_markov._core", "VERSION", String);

#[pymodule(gil_used = true)]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(bridge::connect, module)?)?;
    #[cfg(feature = "stubs")]
    module.add_function(wrap_pyfunction!(stubs::generate_stub, module)?)?;
    log::register_exports(module)?;
    evaluation::register_exports(module)?;
    model::register_exports(module)?;
    study::register_exports(module)?;
    table::register_exports(module)?;
    wumpus::register_exports(module)
}
