//! The rules of play, applied to one game in each lane.
//!
//! The player starts at (1, 1), collects gold, and climbs out at (1, 1). Entering a cell with a pit or a live
//! wumpus is fatal. The player perceives a breeze next to a pit, a stench next to a wumpus, and a glitter in
//! a cell with gold. Moving into a wall or an obstacle causes a bump, and killing a wumpus causes a scream;
//! both last one step. An arrow travels until it reaches a wall, an obstacle or a live wumpus. An action that
//! has no effect still uses a step.
//!
//! Under the textbook rules the player faces a direction, initially right, and the stench of a wumpus also
//! fills its own cell and remains after its death.

use crate::action::Action;
use crate::board_storage::{BoardStorage, Geometry, MaskOf};
use crate::cell::{Direction, GOLD, PIT, START_CELL, STENCH_SOURCE, WUMPUS};
use crate::lanes::{Lanes, Mask};
use crate::observation::{LaneObservation, Observation};
use crate::outcome::{IN_PROGRESS_CODE, Outcome};
use crate::rules::Rules;

/// The state of one game in each lane.
#[derive(Clone)]
pub struct LaneGames<G: Geometry, B> {
    pub rules: Rules,
    pub storage: B,
    /// The player's cell, in the representation of the geometry.
    pub position: G::Position,
    /// The player's cell, as packed coordinates.
    cell: G::Word,
    facing: Direction<G::Word>,
    pub arrow_count: G::Word,
    pub gold_count: G::Word,
    /// The `Observation::BUMP` and `Observation::SCREAM` flags that the last action caused.
    transient_percepts: G::Word,
    /// The number of turns, including skipped ones.
    pub step_count: G::Word,
    /// The discriminant of an `Outcome`, or `IN_PROGRESS_CODE`.
    pub outcome_code: G::Word,
}

impl<G: Geometry, B: BoardStorage<G>> LaneGames<G, B> {
    /// Creates lanes that count as finished until `restart_lanes` starts a game in them.
    #[inline(always)]
    pub fn new(rules: Rules, storage: B) -> Self {
        let position = storage.get_geometry().get_start();
        let zero = storage.get_geometry().get_zero_word();
        Self {
            rules,
            storage,
            position,
            cell: zero.splat_word(START_CELL),
            facing: Direction(zero),
            arrow_count: zero,
            gold_count: zero,
            transient_percepts: zero,
            step_count: zero,
            outcome_code: zero,
        }
    }

    /// Starts a game in each lane of `lane_mask`. The caller must first load those lanes' boards.
    #[inline(always)]
    pub fn restart_lanes(&mut self, lane_mask: MaskOf<G>) {
        for (word, initial_value) in [
            (&mut self.cell, START_CELL),
            (&mut self.facing.0, Direction::RIGHT.0),
            (&mut self.arrow_count, self.rules.arrows as u32),
            (&mut self.gold_count, 0),
            (&mut self.transient_percepts, 0),
            (&mut self.step_count, 0),
            (&mut self.outcome_code, IN_PROGRESS_CODE),
        ] {
            *word = lane_mask.select_lanes(word.splat_word(initial_value), *word);
        }
        let start = self.storage.get_geometry().get_start();
        self.enter_position(G::select_position(lane_mask, start, self.position));
    }

    #[inline(always)]
    fn enter_position(&mut self, position: G::Position) {
        self.position = position;
        self.storage.mark_visited(position);
    }

    #[inline(always)]
    pub fn is_in_progress(&self) -> MaskOf<G> {
        self.outcome_code.equals_word(IN_PROGRESS_CODE)
    }

    #[inline(always)]
    pub fn forfeit_all_lanes(&mut self) {
        self.outcome_code = self.outcome_code.splat_word(Outcome::Forfeit as u32);
    }

    #[inline(always)]
    pub fn get_observation(&self) -> LaneObservation<G::Word> {
        let storage = &self.storage;
        let position = self.position;
        let mut has_stench = storage.has_adjacent_flag(position, STENCH_SOURCE);
        if self.rules.is_textbook() {
            has_stench = has_stench | storage.has_any_flag(position, STENCH_SOURCE);
        }
        let bits = has_stench.select_or_zero(Observation::STENCH)
            | storage.has_adjacent_flag(position, PIT).select_or_zero(Observation::BREEZE)
            | storage.has_any_flag(position, GOLD).select_or_zero(Observation::GLITTER)
            | self.transient_percepts
            | (!self.gold_count.equals_word(0)).select_or_zero(Observation::HAS_GOLD)
            | storage.get_neighbour_status(position) << Observation::ADJACENT_SHIFT
            | self.facing.0 << Observation::FACING_SHIFT
            | self.cell << Observation::CELL_SHIFT;
        LaneObservation { bits, arrow_count: self.arrow_count }
    }

    /// Applies an action, which must be legal under the rules, in every lane. In a lane whose game has
    /// already ended, only `outcome_code` stays valid.
    #[inline(always)]
    pub fn apply_action(&mut self, action: Action<G::Word>) {
        let action = if self.rules.is_textbook() { action.to_absolute(self.facing) } else { action };
        let direction = action.get_direction();
        let target = self.storage.get_geometry().get_neighbour(self.position, direction);

        let is_shooting = action.is_shot() & !self.arrow_count.equals_word(0);
        self.arrow_count = self.arrow_count.wrapping_sub(is_shooting.select_or_zero(1));
        let has_killed = if is_shooting.may_be_set() {
            self.shoot_arrow(target, direction, is_shooting)
        } else {
            is_shooting
        };

        self.apply_grab(action);
        if self.rules.is_textbook() {
            self.apply_rotation(action);
        }

        let is_blocked = self.storage.is_blocked(target);
        let has_bumped = action.is_move() & is_blocked;
        let has_moved = action.is_move() & !is_blocked;
        self.storage.record_bump(self.position, direction, has_bumped);
        self.cell = has_moved.select_lanes(direction.move_cell(self.cell), self.cell);
        self.enter_position(G::select_position(has_moved, target, self.position));
        self.transient_percepts =
            has_bumped.select_or_zero(Observation::BUMP) | has_killed.select_or_zero(Observation::SCREAM);

        self.end_turn(action);
    }

    /// Uses a turn without an action. It costs `action_cost` and counts toward the timeout. The observation
    /// is unchanged, so that a game's rows depend only on its actions.
    #[inline(always)]
    pub fn skip_turn(&mut self) {
        self.end_turn(Action(self.step_count.splat_word(Action::SKIP.0)));
    }

    /// Shoots an arrow that enters the cell `target` first, in the lanes of `lane_mask`. Returns the lanes in
    /// which the arrow kills a wumpus.
    #[inline(always)]
    fn shoot_arrow(
        &mut self,
        target: G::Position,
        direction: Direction<G::Word>,
        lane_mask: MaskOf<G>,
    ) -> MaskOf<G> {
        let impact_position = self.storage.cast_ray(target, direction, WUMPUS, lane_mask);
        let has_killed = lane_mask & self.storage.has_any_flag(impact_position, WUMPUS);
        if self.rules.is_textbook() {
            self.storage.clear_flags(impact_position, WUMPUS, has_killed);
        } else {
            self.storage.clear_flags(impact_position, WUMPUS | STENCH_SOURCE, has_killed);
        }
        has_killed
    }

    #[inline(always)]
    fn apply_grab(&mut self, action: Action<G::Word>) {
        let has_grabbed = action.equals_action(Action::GRAB) & self.storage.has_any_flag(self.position, GOLD);
        if has_grabbed.may_be_set() {
            self.storage.clear_flags(self.position, GOLD, has_grabbed);
            self.gold_count = self.gold_count.wrapping_add(has_grabbed.select_or_zero(1));
        }
    }

    #[inline(always)]
    fn apply_rotation(&mut self, action: Action<G::Word>) {
        let left = self.facing.rotate_left();
        let right = self.facing.rotate_right();
        let facing = action.equals_action(Action::TURN_LEFT).select_lanes(left.0, self.facing.0);
        self.facing.0 = action.equals_action(Action::TURN_RIGHT).select_lanes(right.0, facing);
    }

    /// Counts a turn, and ends the games that its `action` has finished. A death or a climb takes precedence
    /// over a timeout.
    #[inline(always)]
    fn end_turn(&mut self, action: Action<G::Word>) {
        self.step_count = self.step_count.wrapping_add(self.step_count.splat_word(1));
        let has_climbed = action.equals_action(Action::CLIMB) & self.cell.equals_word(START_CELL);
        let has_died = self.storage.has_any_flag(self.position, PIT | WUMPUS);
        let has_timed_out = self.rules.is_timed_out(self.step_count, self.arrow_count);
        let has_ended = self.is_in_progress() & (has_climbed | has_died | has_timed_out);
        if has_ended.may_be_set() {
            let old_code = self.outcome_code;
            let left_code = old_code.splat_word(Outcome::Left as u32);
            let gold_code = old_code.splat_word(Outcome::Gold as u32);
            let climb_code = self.gold_count.equals_word(0).select_lanes(left_code, gold_code);
            let survivor_code =
                has_climbed.select_lanes(climb_code, old_code.splat_word(Outcome::Timeout as u32));
            let new_code = has_died.select_lanes(old_code.splat_word(Outcome::Died as u32), survivor_code);
            self.outcome_code = has_ended.select_lanes(new_code, old_code);
        }
    }
}
