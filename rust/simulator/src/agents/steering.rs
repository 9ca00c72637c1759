//! Adapts an agent that plans in the paper's absolute actions to the textbook rules.

use crate::action::Action;
use crate::lanes::{Lanes, Mask};
use crate::observation::{LaneObservation, Observation};
use crate::rules::Rules;

/// Converts observations and actions. Under the paper's rules, every conversion is the identity.
#[derive(Clone)]
pub struct Steering<L> {
    is_textbook: bool,
    /// `Observation::STENCH` in the lanes that have observed a scream, and 0 in the others. The textbook's
    /// world has one wumpus, whose stench remains after its death.
    ignored_flags: L,
}

impl<L: Lanes> Steering<L> {
    #[inline(always)]
    pub fn new(rules: Rules, zero: L) -> Self {
        Self { is_textbook: rules.is_textbook(), ignored_flags: zero }
    }

    #[inline(always)]
    pub fn reset_lanes(&mut self, lane_mask: L::Mask) {
        self.ignored_flags = self.ignored_flags & !lane_mask.select_or_zero(!0);
    }

    /// Records any scream in `observation`, and returns `observation` without the stench of a dead wumpus.
    #[inline(always)]
    pub fn filter_stench(&mut self, mut observation: LaneObservation<L>) -> LaneObservation<L> {
        if self.is_textbook {
            let has_scream = observation.has_any_flag(Observation::SCREAM);
            self.ignored_flags = self.ignored_flags | has_scream.select_or_zero(Observation::STENCH);
            observation.bits = observation.bits & !self.ignored_flags;
        }
        observation
    }

    /// Converts an `action` that was played to its equivalent under the paper's rules.
    #[inline(always)]
    pub fn to_absolute_action(&self, action: Action<L>, observation: LaneObservation<L>) -> Action<L> {
        if self.is_textbook { action.to_absolute(observation.get_facing()) } else { action }
    }

    /// Returns the action that performs `intended_action`, or a turn toward its direction. After a turn, the
    /// agent must pass the same `intended_action` again at the next step.
    #[inline(always)]
    pub fn to_legal_action(&self, intended_action: Action<L>, observation: LaneObservation<L>) -> Action<L> {
        if !self.is_textbook {
            return intended_action;
        }
        let direction = intended_action.get_direction().0;
        let facing = observation.get_facing();
        let is_move = intended_action.is_move();
        let is_shot = intended_action.is_shot();
        let must_turn = (is_move | is_shot) & !direction.is_equal_to(facing.0);
        intended_action
            .replace_where(is_move, Action::FORWARD)
            .replace_where(is_shot, Action::SHOOT)
            .replace_where(must_turn, Action::TURN_LEFT)
            .replace_where(must_turn & direction.is_equal_to(facing.rotate_right().0), Action::TURN_RIGHT)
    }
}
