//! One turn in every lane: observe, let the agent choose, apply a random slip, and apply the action.

use wm_core::error::Result;

use crate::action::Action;
use crate::agents::LaneAgent;
use crate::board_storage::{BoardStorage, Geometry, MaskOf};
use crate::lane_games::LaneGames;
use crate::lane_rng::{LaneRng, compute_max_draw_below};
use crate::lanes::{Lanes, Mask};
use crate::row_key::pack_row_key;
use crate::rules::Rules;

/// The state that a simulation keeps for each lane, excluding the game and the agent.
pub struct TurnRunner<G: Geometry> {
    /// The generator that the agent and the slips share.
    rng: LaneRng<G::Word>,
    previous_action: Action<G::Word>,
    /// The largest draw that causes a slip, or `None` if the slip probability is 0.
    max_slip_draw: Option<u64>,
}

impl<G: Geometry> TurnRunner<G> {
    #[inline(always)]
    pub fn new(geometry: G, slip_probability: f64) -> Self {
        let zero = geometry.get_zero_word();
        Self {
            rng: LaneRng([zero; 2]),
            previous_action: Action(zero.splat_word(Action::NONE.0)),
            max_slip_draw: (slip_probability > 0.0).then(|| compute_max_draw_below(slip_probability)),
        }
    }

    /// Replaces the generator in the lanes of `lane_mask`, which are starting a game.
    #[inline(always)]
    pub fn replace_rng(&mut self, rng: LaneRng<G::Word>, lane_mask: MaskOf<G>) {
        self.rng.replace_lanes(rng, lane_mask);
    }

    /// Plays one turn, and returns the halves of each lane's row key. A lane whose game has ended returns the
    /// row of its final state. A turn that the agent skips has no row, so the agent is then asked again.
    #[inline(always)]
    pub fn play_turn(
        &mut self,
        games: &mut LaneGames<G, impl BoardStorage<G>>,
        agent: &mut impl LaneAgent<G>,
    ) -> Result<[G::Word; 2]> {
        let observation = games.get_observation();
        let position = games.position;
        let mut active_lanes = games.is_in_progress();
        let mut action = Action(observation.bits.splat_word(Action::NONE.0));
        while active_lanes.may_be_set() {
            action = agent.choose_action(observation, position, &mut self.rng, active_lanes)?;
            if G::Word::LANE_COUNT == 1 && action.equals_action(Action::SKIP).is_any_set() {
                games.skip_turn();
                active_lanes = games.is_in_progress();
                continue;
            }
            if G::Word::LANE_COUNT == 1 && action.equals_action(Action::NONE).is_any_set() {
                games.forfeit_all_lanes();
            } else {
                action = self.apply_slip(action, &games.rules, active_lanes);
                agent.observe_action(observation, position, action, active_lanes)?;
                games.apply_action(action);
            }
            break;
        }
        let action = action.replace_where(!active_lanes, Action::NONE);
        // A final state's action is `NONE`, which is also the previous action of the next game's first row.
        let previous_action = std::mem::replace(&mut self.previous_action, action);
        Ok(pack_row_key(observation, previous_action, action))
    }

    /// Replaces `action` by a random action, with the slip probability.
    #[inline(always)]
    fn apply_slip(
        &mut self,
        action: Action<G::Word>,
        rules: &Rules,
        active_lanes: MaskOf<G>,
    ) -> Action<G::Word> {
        let Some(max_slip_draw) = self.max_slip_draw else { return action };
        let is_slipping = active_lanes & self.rng.draw_bits(active_lanes).is_within_limit(max_slip_draw);
        if !is_slipping.may_be_set() {
            return action;
        }
        let random_action = rules.draw_action(&mut self.rng, is_slipping);
        Action(is_slipping.select_lanes(random_action.0, action.0))
    }
}
