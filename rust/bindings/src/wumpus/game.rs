//! A single game that Python plays one action at a time, and a built-in agent that follows such a game.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};
use wm_simulator::{FeatureState, FeatureTracker, ObservationField, Rules, World, select_fields};

use super::settings::Board;
use crate::convert::extract_choice;
use crate::errors::to_py_error;

/// Yields the code of each of `fields` in `state`.
pub fn iter_feature_codes(
    fields: &[ObservationField],
    state: FeatureState,
) -> impl ExactSizeIterator<Item = i64> {
    fields.iter().map(move |field| field.extract_code(state) as i64)
}

/// The state of one game.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct Game {
    game: wm_simulator::Game,
    /// The world of `start_in_world`.
    world: World,
    /// The features of an observation.
    fields: Vec<ObservationField>,
    /// Its state is that of `game`.
    tracker: FeatureTracker,
}

impl Game {
    fn restart_tracker(&mut self) {
        self.tracker.start_game();
        self.tracker.observe_state(self.game.get_observation());
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl Game {
    /// Creates a game without a board. `rules` and `world` are instances of the package's dataclasses.
    #[new]
    fn new(
        #[gen_stub(override_type(type_repr = "object"))] rules: Rules,
        #[gen_stub(override_type(type_repr = "object"))] world: World,
        extra_features: Vec<String>,
    ) -> PyResult<Self> {
        rules.validate_settings().map_err(to_py_error)?;
        world.validate_parameters().map_err(to_py_error)?;
        let fields = select_fields(&rules, &extra_features).map_err(to_py_error)?;
        let tracker = FeatureTracker::new(rules, &fields);
        let mut game = Self { game: wm_simulator::Game::new(rules), world, fields, tracker };
        game.restart_tracker();
        Ok(game)
    }

    /// Restarts on the random board of game `game_number` of `seed`.
    fn start_in_world(&mut self, seed: u64, game_number: u64) {
        self.game.start_in_world(&self.world, seed, game_number);
        self.restart_tracker();
    }

    /// Restarts on the layout of the dataclass `board`.
    fn start_on_board(
        &mut self,
        #[gen_stub(override_type(type_repr = "object"))] board: wm_simulator::Board,
    ) -> PyResult<()> {
        self.game.start_on_board(&board).map_err(to_py_error)?;
        self.restart_tracker();
        Ok(())
    }

    /// Applies the action called `action_name`, and returns the change in score.
    fn apply_action(&mut self, action_name: &str) -> PyResult<f64> {
        let (action, reward) = self.game.apply_named_action(action_name).map_err(to_py_error)?;
        self.tracker.record_action(action);
        self.tracker.observe_state(self.game.get_observation());
        Ok(reward)
    }

    /// Uses a turn without an action.
    fn skip_turn(&mut self) -> PyResult<()> {
        self.game.skip_turn().map_err(to_py_error)
    }

    /// Returns the code of each feature of the current observation.
    #[gen_stub(override_return_type(type_repr = "tuple[int, ...]"))]
    fn get_feature_codes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, iter_feature_codes(&self.fields, self.tracker.get_state()))
    }

    /// Returns the code of each feature of the current observation, as a NumPy array.
    fn get_observation_array<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, iter_feature_codes(&self.fields, self.tracker.get_state()))
    }

    /// Returns the current code of the feature `feature_name`, whether or not that feature is recorded.
    /// The code of a belief feature is valid only if the game records a belief feature.
    fn get_feature_code(&self, feature_name: &str) -> PyResult<u64> {
        let field = ObservationField::from_name(self.game.get_rules(), feature_name).map_err(to_py_error)?;
        Ok(field.extract_code(self.tracker.get_state()))
    }

    /// Returns the current board, without the collected gold and the killed wumpuses.
    fn to_board(&self) -> Board {
        Board(self.game.to_board())
    }

    #[getter]
    fn get_score(&self) -> f64 {
        self.game.compute_score()
    }

    /// The number of pots of gold that the player holds.
    #[getter]
    fn get_gold_count(&self) -> u32 {
        self.game.gold_count()
    }

    /// The name of the outcome, or `None` while the game is in progress.
    #[getter]
    fn get_outcome(&self) -> Option<&'static str> {
        self.game.get_outcome().map(Into::into)
    }
}

/// A built-in agent that follows a `Game`, and reports the action that it would choose at each step.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct Advisor(wm_simulator::Advisor);

#[gen_stub_pymethods]
#[pymethods]
impl Advisor {
    /// Creates the built-in agent called `agent_name`, for the rules of `game`.
    #[new]
    fn new(
        #[gen_stub(override_type(type_repr = "str"))] agent_name: &Bound<PyAny>,
        game: &Game,
    ) -> PyResult<Self> {
        Ok(Self(wm_simulator::Advisor::new(extract_choice(agent_name)?, *game.game.get_rules())))
    }

    /// Resets the agent for game `game_number` of `seed`.
    fn start_game(&mut self, seed: u64, game_number: u64) -> PyResult<()> {
        self.0.start_game(seed, game_number).map_err(to_py_error)
    }

    /// Returns the agent's choice in the current state of `game`, where `played_action` is about to be
    /// applied.
    fn recommend_action(&mut self, game: &Game, played_action: &str) -> PyResult<&'static str> {
        let played_action = game.game.get_rules().parse_action(played_action).map_err(to_py_error)?;
        Ok(self.0.recommend_action(&game.game, played_action).map_err(to_py_error)?.get_name())
    }
}
