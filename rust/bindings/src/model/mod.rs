//! The classes for models, training sessions and live episodes.

mod descriptions;
mod episode;
mod frontend;
mod handle;
mod legal;
mod resume;
mod session;
mod values;

pub use handle::Model;
use pyo3::prelude::*;
use strum::VariantNames;
use wm_models::config::MergeUnit;

pyo3_stub_gen::module_variable!("wumpus_markov._core", "MERGE_UNITS", Vec<String>);

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MERGE_UNITS", MergeUnit::VARIANTS)?;
    module.add_class::<descriptions::Condition>()?;
    module.add_class::<descriptions::Evidence>()?;
    module.add_class::<descriptions::Explanation>()?;
    module.add_class::<descriptions::Feature>()?;
    module.add_class::<descriptions::Listing>()?;
    module.add_class::<descriptions::ModelSizes>()?;
    module.add_class::<episode::Episode>()?;
    module.add_class::<handle::Model>()?;
    module.add_class::<resume::ResumePlanner>()?;
    module.add_class::<session::TrainingSession>()?;
    module.add_function(wrap_pyfunction!(crate::actions::convert_action, module)?)?;
    module.add_function(wrap_pyfunction!(handle::validate_merge_policy, module)?)
}
