//! The interface through which the simulator calls every agent.

use wm_core::error::Result;

use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::lane_rng::LaneRng;
use crate::observation::LaneObservation;

/// An agent that plays one game in each lane.
///
/// In each method, `position` is the observed cell in the representation of `G`, and `active_lanes` is the
/// mask of the lanes whose games are in progress.
pub trait LaneAgent<G: Geometry> {
    /// Resets the lanes of `lane_mask`, which start consecutive games from the number `first_game`.
    fn start_games(&mut self, _lane_mask: MaskOf<G>, _first_game: u64) -> Result<()> {
        Ok(())
    }

    /// Returns an action for each active lane. An agent with a single lane may return `Action::NONE` to
    /// forfeit.
    fn choose_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        position: G::Position,
        rng: &mut LaneRng<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>>;

    /// Receives the action that is about to be applied. After a slip, it differs from the chosen action.
    fn observe_action(
        &mut self,
        _observation: LaneObservation<G::Word>,
        _position: G::Position,
        _action: Action<G::Word>,
        _active_lanes: MaskOf<G>,
    ) -> Result<()> {
        Ok(())
    }

    /// Returns the work done since the last call, in the units of `CancellationPoller::record_work`.
    fn take_work_units(&mut self) -> usize {
        0
    }
}
