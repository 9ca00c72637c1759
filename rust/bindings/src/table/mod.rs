//! Bindings of `wm_io`: the reader, its inputs, exported columns, and the formatting of labels.

mod exported_column;
mod frame_columns;
mod inputs;
mod labels;
mod reader;
mod renamer;
mod schema;

pub use exported_column::{ExportedColumn, wrap_exported_column};
use pyo3::prelude::*;

pyo3_stub_gen::module_variable!("wumpus_markov._core", "HEAD_ROWS", usize);
pyo3_stub_gen::module_variable!("wumpus_markov._core", "PIPE_NAME_PREFIX", String);

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("HEAD_ROWS", wm_io::HEAD_ROWS)?;
    module.add("PIPE_NAME_PREFIX", wm_core::log::PIPE_NAME_PREFIX)?;
    module.add_class::<ExportedColumn>()?;
    module.add_class::<reader::Reader>()?;
    module.add_class::<renamer::EpisodeRenamer>()?;
    module.add_function(wrap_pyfunction!(exported_column::escape_formula, module)?)?;
    module.add_function(wrap_pyfunction!(inputs::is_gzip, module)?)?;
    module.add_function(wrap_pyfunction!(reader::infer_schema, module)?)?;
    module.add_function(wrap_pyfunction!(schema::format_log_schema, module)?)?;
    module.add_function(wrap_pyfunction!(schema::format_model_schema, module)?)?;
    module.add_function(wrap_pyfunction!(labels::format_float_label, module)?)?;
    module.add_function(wrap_pyfunction!(labels::shorten_number_label, module)?)?;
    module.add_function(wrap_pyfunction!(labels::format_number_label, module)?)?;
    module.add_function(wrap_pyfunction!(labels::format_timestamp_label, module)?)
}
