//! Adapts a Python agent to the simulator's `Agent` trait.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use wm_core::error::Result;
use wm_core::random::Rng;
use wm_simulator::{
    Action, Agent, FeatureTracker, Observation, ObservationField, Rules, Simulation, select_fields,
};

use super::game::iter_feature_codes;
use crate::errors::from_py_error;

/// The value that the driver returns to skip a turn. It equals `SKIP` in `wumpus/courses.py`.
const SKIP_NAME: &str = "skip";

/// Forwards each call to an instance of the package's agent driver, in `wumpus/agents.py`.
pub struct PythonAgent<'py> {
    driver: Bound<'py, PyAny>,
    fields: Vec<ObservationField>,
    tracker: FeatureTracker,
    rules: Rules,
    /// Whether `observe_action` must call the driver during the current game.
    observes_actions: bool,
}

impl<'py> PythonAgent<'py> {
    pub fn new(driver: Bound<'py, PyAny>, simulation: &Simulation) -> Result<Self> {
        let fields = select_fields(&simulation.rules, &simulation.extra_features)?;
        let tracker = FeatureTracker::new(simulation.rules, &fields);
        Ok(Self { driver, fields, tracker, rules: simulation.rules, observes_actions: false })
    }
}

impl Agent for PythonAgent<'_> {
    fn start_game(&mut self, game_number: u64) -> Result<()> {
        self.tracker.start_game();
        let result = self.driver.call_method1(intern!(self.driver.py(), "start"), (game_number,));
        self.observes_actions = result.and_then(|value| value.extract()).map_err(from_py_error)?;
        Ok(())
    }

    fn choose_action(&mut self, observation: Observation, _rng: &mut Rng) -> Result<Option<Action>> {
        let codes = iter_feature_codes(&self.fields, self.tracker.observe_state(observation));
        let code_tuple = PyTuple::new(self.driver.py(), codes).map_err(from_py_error)?;
        let result = self.driver.call1((code_tuple,)).map_err(from_py_error)?;
        let action_name: Option<&str> = result.extract().map_err(from_py_error)?;
        match action_name {
            None => Ok(None),
            Some(SKIP_NAME) => Ok(Some(Action::SKIP)),
            Some(name) => self.rules.parse_action(name).map(Some),
        }
    }

    fn observe_action(&mut self, action: Action) -> Result<()> {
        self.tracker.record_action(action);
        if self.observes_actions {
            let method_name = intern!(self.driver.py(), "took");
            self.driver.call_method1(method_name, (action.get_name(),)).map_err(from_py_error)?;
        }
        Ok(())
    }
}
