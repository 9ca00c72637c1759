//! The player's cell, heading and items, by dead reckoning from the actions and the percepts.

use crate::action::Action;
use crate::cell::{Direction, START_CELL};
use crate::lanes::{Lanes, Mask};
use crate::observation::{LaneObservation, Observation};

/// The whole input of the belief state at one step, in each lane: the percept flags of an `Observation`, and
/// the code of the previous action. `Action::NONE` starts a game. The bits from `BIT_COUNT` on are ignored.
#[derive(Clone, Copy)]
pub struct StepInput<L = u32>(pub L);

const ACTION_SHIFT: u32 = Observation::PERCEPTS.count_ones();

impl StepInput {
    pub const BIT_COUNT: u32 = ACTION_SHIFT + Action::CODE_BITS;

    /// Discards every field of `observation` but the five percepts.
    #[inline(always)]
    pub const fn new(previous_action: Action, observation: Observation) -> Self {
        Self(observation.0 as u32 & Observation::PERCEPTS | previous_action.0 << ACTION_SHIFT)
    }
}

impl<L: Lanes> StepInput<L> {
    #[inline(always)]
    fn get_action(self) -> Action<L> {
        Action((self.0 >> ACTION_SHIFT) & Action::CODE_MASK)
    }

    #[inline(always)]
    pub fn is_game_start(self) -> L::Mask {
        self.get_action().equals_action(Action::NONE)
    }

    /// Returns the lanes whose action is a turn, which changes nothing but the heading.
    #[inline(always)]
    pub fn is_turn(self) -> L::Mask {
        self.get_action().equals_action(Action::TURN_LEFT)
            | self.get_action().equals_action(Action::TURN_RIGHT)
    }
}

#[derive(Clone, Copy)]
pub struct PlayerState<L: Lanes> {
    initial_arrow_count: u32,
    /// A packed `Cell`.
    pub cell: L,
    /// Under the textbook rules, the direction that the player faces. Under the paper's rules, the direction
    /// of the last attempted move.
    pub heading: Direction<L>,
    /// The direction of the last action, if that was a move or a shot.
    pub action_direction: Direction<L>,
    /// Whether the last action was a move that caused a bump.
    pub has_bumped: L::Mask,
    /// Whether the last action spent an arrow.
    pub has_shot: L::Mask,
    pub has_gold: L::Mask,
    arrow_count: L,
    /// The number of screams in this game.
    pub kill_count: L,
    percepts: L,
}

impl<L: Lanes> PlayerState<L> {
    /// The first `apply_step` must start a game in every lane.
    #[inline(always)]
    pub fn new(zero: L, initial_arrow_count: u32) -> Self {
        let no_lanes = zero.has_any_bit(1);
        Self {
            initial_arrow_count,
            cell: zero,
            heading: Direction(zero),
            action_direction: Direction(zero),
            has_bumped: no_lanes,
            has_shot: no_lanes,
            has_gold: no_lanes,
            arrow_count: zero,
            kill_count: zero,
            percepts: zero,
        }
    }

    #[inline(always)]
    pub fn has_percept(&self, flag: u32) -> L::Mask {
        self.percepts.has_any_bit(flag)
    }

    #[inline(always)]
    pub fn has_arrow(&self) -> L::Mask {
        !self.arrow_count.equals_word(0)
    }

    #[inline(always)]
    pub fn has_killed(&self) -> L::Mask {
        !self.kill_count.equals_word(0)
    }

    /// Returns the lanes in which a square window of `side` cells contains the player's cell, and its upper
    /// and right neighbours.
    #[inline(always)]
    pub fn is_within_window(&self, side: u32) -> L::Mask {
        let offset = self.cell.wrapping_sub(self.cell.splat_word(START_CELL));
        let limit = offset.splat_word(side - 1);
        (offset & 0xff).is_less_than(limit) & ((offset >> 8) & 0xff).is_less_than(limit)
    }

    #[inline(always)]
    pub fn apply_step(&mut self, input: StepInput<L>) {
        let is_game_start = input.is_game_start();
        for (word, initial_value) in [
            (&mut self.cell, START_CELL),
            (&mut self.heading.0, Direction::RIGHT.0),
            (&mut self.arrow_count, self.initial_arrow_count),
            (&mut self.kill_count, 0),
        ] {
            *word = is_game_start.select_lanes(word.splat_word(initial_value), *word);
        }
        let action = input.get_action().to_absolute(self.heading);
        let has_grabbed = action.equals_action(Action::GRAB) & self.has_percept(Observation::GLITTER);
        self.has_gold = (self.has_gold & !is_game_start) | has_grabbed;
        self.percepts = input.0 & Observation::PERCEPTS;

        let direction = action.get_direction();
        self.action_direction = direction;
        self.has_shot = action.is_shot() & self.has_arrow();
        self.arrow_count = self.arrow_count.wrapping_sub(self.has_shot.select_or_zero(1));
        let has_hit = self.has_shot & self.has_percept(Observation::SCREAM);
        self.kill_count = self.kill_count.wrapping_add(has_hit.select_or_zero(1));
        self.has_bumped = action.is_move() & self.has_percept(Observation::BUMP);
        self.cell =
            (action.is_move() & !self.has_bumped).select_lanes(direction.move_cell(self.cell), self.cell);

        let mut heading = action.is_move().select_lanes(direction.0, self.heading.0);
        heading = action.equals_action(Action::TURN_LEFT).select_lanes(self.heading.rotate_left().0, heading);
        heading =
            action.equals_action(Action::TURN_RIGHT).select_lanes(self.heading.rotate_right().0, heading);
        self.heading = Direction(heading);
    }

    /// Returns the percepts, the cell and the heading, and as an obstacle the neighbour that has just caused
    /// a bump.
    #[inline(always)]
    pub fn get_observation(&self) -> LaneObservation<L> {
        let upper_obstacle_flag =
            self.has_bumped.select_or_zero(Observation::get_obstacle_flag(Direction::UP));
        let bits = self.percepts
            | upper_obstacle_flag.shift_left(self.action_direction.0 << 1)
            | self.heading.0 << Observation::FACING_SHIFT
            | self.cell << Observation::CELL_SHIFT;
        LaneObservation { bits, arrow_count: self.arrow_count }
    }
}
