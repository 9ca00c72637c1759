//! Agents that cannot be vectorized, and are called for one lane after another.

use wm_core::error::Result;
use wm_core::random::Rng;

use super::lane_agent::LaneAgent;
use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, MAX_LANES, Mask, iter_set_lanes, join_halves, split_halves};
use crate::observation::{LaneObservation, Observation};

/// An array with one 32-bit word per lane.
type LaneArray = [u32; MAX_LANES];

/// A scalar agent that keeps separate memory for each of `MAX_LANES` concurrent games.
///
/// The provided methods loop over the lanes of `lane_bitmask`, so that the simulator makes one dynamic call
/// per vector instead of one per lane. Implementations do not override them.
pub trait PerLaneAgent {
    /// Resets the memory of `lane`, which starts the game `game_number`.
    fn start_game(&mut self, lane: usize, game_number: u64) -> Result<()>;

    /// Returns the action for `lane`. Only an agent that is run with a single lane may return `None`, which
    /// forfeits the game.
    fn choose_action(
        &mut self,
        lane: usize,
        observation: Observation,
        rng: &mut Rng,
    ) -> Result<Option<Action>>;

    /// Receives the action that is about to be applied. After a slip, it differs from the chosen action.
    fn observe_action(&mut self, lane: usize, action: Action) -> Result<()>;

    /// Returns the work done since the last call, in the units of `CancellationPoller::record_work`.
    fn take_work_units(&mut self) -> usize;

    #[doc(hidden)]
    fn start_lane_games(&mut self, lane_bitmask: u32, first_game: u64) -> Result<()> {
        for (lane, game_offset) in iter_set_lanes(lane_bitmask).zip(0..) {
            self.start_game(lane, first_game + game_offset)?;
        }
        Ok(())
    }

    #[doc(hidden)]
    fn choose_lane_actions(
        &mut self,
        lane_bitmask: u32,
        [observation_bits, arrow_counts]: &[LaneArray; 2],
        [rng_low, rng_high]: &mut [LaneArray; 2],
        action_codes: &mut LaneArray,
    ) -> Result<()> {
        for lane in iter_set_lanes(lane_bitmask) {
            let mut rng = Rng::from_state(join_halves([rng_low[lane], rng_high[lane]]));
            let observation = Observation::new(observation_bits[lane], arrow_counts[lane]);
            action_codes[lane] = self.choose_action(lane, observation, &mut rng)?.unwrap_or(Action::NONE).0;
            [rng_low[lane], rng_high[lane]] = split_halves(rng.get_state());
        }
        Ok(())
    }

    #[doc(hidden)]
    fn observe_lane_actions(&mut self, lane_bitmask: u32, action_codes: &LaneArray) -> Result<()> {
        for lane in iter_set_lanes(lane_bitmask) {
            self.observe_action(lane, Action(action_codes[lane]))?;
        }
        Ok(())
    }
}

/// Implements `LaneAgent` for a `PerLaneAgent`, by copying vectors to and from arrays.
pub struct PerLaneAdapter<'a>(pub &'a mut dyn PerLaneAgent);

impl<G: Geometry> LaneAgent<G> for PerLaneAdapter<'_> {
    #[inline(always)]
    fn start_games(&mut self, lane_mask: MaskOf<G>, first_game: u64) -> Result<()> {
        self.0.start_lane_games(lane_mask.to_bitmask(), first_game)
    }

    #[inline(always)]
    fn choose_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        _position: G::Position,
        LaneRng([rng_low, rng_high]): &mut LaneRng<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>> {
        let observations = [observation.bits.to_array(), observation.arrow_count.to_array()];
        let mut rng_states = [rng_low.to_array(), rng_high.to_array()];
        let mut action_codes = [0; MAX_LANES];
        self.0.choose_lane_actions(
            active_lanes.to_bitmask(),
            &observations,
            &mut rng_states,
            &mut action_codes,
        )?;
        *rng_low = rng_low.load_words(&rng_states[0]);
        *rng_high = rng_high.load_words(&rng_states[1]);
        Ok(Action(observation.bits.load_words(&action_codes)))
    }

    #[inline(always)]
    fn observe_action(
        &mut self,
        _observation: LaneObservation<G::Word>,
        _position: G::Position,
        action: Action<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<()> {
        self.0.observe_lane_actions(active_lanes.to_bitmask(), &action.0.to_array())
    }

    #[inline(always)]
    fn take_work_units(&mut self) -> usize {
        self.0.take_work_units()
    }
}
