//! The default agent: a depth-first search that prefers its current heading.
//!
//! It accepts any risk until it holds gold, shoots before it moves on from a cell with a stench, and
//! backtracks along the path by which it came.

use wm_core::error::Result;

use super::lane_agent::LaneAgent;
use super::steering::Steering;
use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::cell::{Direction, START_CELL};
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Mask};
use crate::observation::{LaneObservation, Observation};
use crate::rules::Rules;

/// A sentinel that differs from the code of every `Direction`.
const NO_DIRECTION: u32 = 4;

pub struct Explorer<G: Geometry> {
    geometry: G,
    steering: Steering<G::Word>,
    /// For each visited cell, the direction to its parent in the search tree.
    parent_directions: G::DirectionMap,
    /// The direction of the last move.
    heading: Direction<G::Word>,
    /// The direction of the last shot since the last move, or `NO_DIRECTION`.
    shot_direction: G::Word,
}

impl<G: Geometry> Explorer<G> {
    #[inline(always)]
    pub fn new(geometry: G, rules: Rules) -> Self {
        let zero = geometry.get_zero_word();
        Self {
            geometry,
            steering: Steering::new(rules, zero),
            parent_directions: geometry.create_direction_map(),
            heading: Direction(zero),
            shot_direction: zero.splat_word(NO_DIRECTION),
        }
    }

    /// Returns `heading` if the neighbour in that direction is unknown. Otherwise returns the first direction
    /// with an unknown neighbour, or `NO_DIRECTION`.
    #[inline(always)]
    fn find_unexplored_direction(&self, observation: LaneObservation<G::Word>) -> G::Word {
        let mut direction = observation.bits.splat_word(NO_DIRECTION);
        for &candidate in Direction::ALL.iter().rev() {
            let is_known = observation.has_any_flag(Observation::get_adjacent_mask(candidate));
            direction = is_known.select_lanes(direction, direction.splat_word(candidate.0));
        }
        observation.is_neighbour_known(self.heading).select_lanes(direction, self.heading.0)
    }
}

impl<G: Geometry> LaneAgent<G> for Explorer<G> {
    #[inline(always)]
    fn start_games(&mut self, lane_mask: MaskOf<G>, _first_game: u64) -> Result<()> {
        self.steering.reset_lanes(lane_mask);
        let zero = self.geometry.get_zero_word();
        self.heading.0 = lane_mask.select_lanes(zero.splat_word(Direction::UP.0), self.heading.0);
        self.shot_direction = lane_mask.select_lanes(zero.splat_word(NO_DIRECTION), self.shot_direction);
        Ok(())
    }

    #[inline(always)]
    fn choose_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        position: G::Position,
        _rng: &mut LaneRng<G::Word>,
        _active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>> {
        let observation = self.steering.filter_stench(observation);
        let direction = Direction(self.find_unexplored_direction(observation));
        let should_shoot = observation.has_any_flag(Observation::STENCH)
            & observation.has_arrow()
            & !self.shot_direction.is_equal_to(direction.0);
        let explore_action = Action::create_shot_or_move(should_shoot, direction);

        let backtrack_action = Action::create_move(G::get_direction(&self.parent_directions, position))
            .replace_where(observation.get_cell().equals_word(START_CELL), Action::CLIMB);
        let is_gold_at_risk = observation.has_any_flag(Observation::HAS_GOLD)
            & observation.has_any_flag(Observation::STENCH | Observation::BREEZE);
        let should_backtrack = is_gold_at_risk | direction.0.equals_word(NO_DIRECTION);

        let intended_action = Action(should_backtrack.select_lanes(backtrack_action.0, explore_action.0))
            .replace_where(observation.has_any_flag(Observation::GLITTER), Action::GRAB);
        Ok(self.steering.to_legal_action(intended_action, observation))
    }

    #[inline(always)]
    fn observe_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        position: G::Position,
        action: Action<G::Word>,
        _active_lanes: MaskOf<G>,
    ) -> Result<()> {
        let action = self.steering.to_absolute_action(action, observation);
        let direction = action.get_direction();
        let is_move = action.is_move();
        let target = self.geometry.get_neighbour(position, direction);
        let is_first_entry = is_move & !observation.is_neighbour_known(direction);
        G::set_direction(&mut self.parent_directions, target, direction.get_opposite(), is_first_entry);
        self.heading.0 = is_move.select_lanes(direction.0, self.heading.0);
        let shot_direction = action.is_shot().select_lanes(direction.0, self.shot_direction);
        self.shot_direction = is_move.select_lanes(direction.0.splat_word(NO_DIRECTION), shot_direction);
        Ok(())
    }
}
