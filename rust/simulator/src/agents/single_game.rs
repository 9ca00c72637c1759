//! Agents that have memory for only one game at a time, such as those written in Python.

use wm_core::error::Result;
use wm_core::random::Rng;

use super::per_lane::PerLaneAgent;
use crate::action::Action;
use crate::observation::Observation;

/// The estimated work of one step. A call into Python takes at least a few microseconds.
const WORK_UNITS_PER_STEP: usize = 500;

/// An agent that plays one game at a time.
pub trait Agent {
    /// Resets the agent's memory before the game `game_number`.
    fn start_game(&mut self, game_number: u64) -> Result<()>;

    /// Returns an action, or `None` to forfeit the game.
    fn choose_action(&mut self, observation: Observation, rng: &mut Rng) -> Result<Option<Action>>;

    /// Receives the action that is about to be applied. After a slip, it differs from the chosen action.
    fn observe_action(&mut self, action: Action) -> Result<()>;
}

/// Implements `PerLaneAgent` for an `Agent`. It ignores the lane index, so it must be run with a single lane.
pub struct SingleGameAdapter<'a, A>(pub &'a mut A);

impl<A: Agent> PerLaneAgent for SingleGameAdapter<'_, A> {
    fn start_game(&mut self, _lane: usize, game_number: u64) -> Result<()> {
        self.0.start_game(game_number)
    }

    fn choose_action(
        &mut self,
        _lane: usize,
        observation: Observation,
        rng: &mut Rng,
    ) -> Result<Option<Action>> {
        self.0.choose_action(observation, rng)
    }

    fn observe_action(&mut self, _lane: usize, action: Action) -> Result<()> {
        self.0.observe_action(action)
    }

    fn take_work_units(&mut self) -> usize {
        WORK_UNITS_PER_STEP
    }
}
