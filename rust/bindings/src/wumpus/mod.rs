//! Bindings of the Wumpus World simulator: settings, single games, and simulations.

mod belief;
mod game;
mod python_agent;
mod settings;
mod simulation;

use pyo3::prelude::*;
pub use simulation::run_simulation_job;
use strum::VariantNames;
use wm_simulator::BuiltinAgent;

pyo3_stub_gen::module_variable!("wumpus_markov._core", "BUILTIN_AGENT_NAMES", Vec<String>);

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<game::Advisor>()?;
    module.add_class::<game::Game>()?;
    module.add_class::<settings::Board>()?;
    module.add_function(wrap_pyfunction!(belief::add_belief_features, module)?)?;
    module.add_function(wrap_pyfunction!(settings::get_action_names, module)?)?;
    module.add_function(wrap_pyfunction!(settings::get_default_shot_cost, module)?)?;
    module.add_function(wrap_pyfunction!(settings::get_feature_labels, module)?)?;
    module.add_function(wrap_pyfunction!(settings::parse_board, module)?)?;
    module.add_function(wrap_pyfunction!(settings::validate_agent_name, module)?)?;
    module.add_function(wrap_pyfunction!(settings::validate_board, module)?)?;
    module.add_function(wrap_pyfunction!(settings::validate_policy, module)?)?;
    module.add_function(wrap_pyfunction!(settings::validate_rules, module)?)?;
    module.add_function(wrap_pyfunction!(settings::validate_world, module)?)?;
    module.add_function(wrap_pyfunction!(simulation::simulate_games, module)?)?;
    module.add_function(wrap_pyfunction!(simulation::simulate_with_driver, module)?)?;
    module.add("BUILTIN_AGENT_NAMES", BuiltinAgent::VARIANTS)
}
