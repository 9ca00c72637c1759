//! The player's knowledge of the board.

use super::geometry::SearchGeometry;
use super::player_state::PlayerState;
use crate::board_storage::MaskOf;
use crate::hazard_map::{BLOCKED, BREEZE, BitboardMap, HazardMap, NO_WUMPUS, STENCH, VISITED};
use crate::lanes::{Lanes, Mask};
use crate::observation::Observation;

/// The hazard map of `cautious` and `gambler`, and the deductions that those agents do not make.
///
/// A proof holds on every board. A cell is only *likely* to be safe or blocked if that depends on one of
/// three assumptions:
///
/// - A cell has at most one wumpus, so the cell into which the player shot has none left.
/// - Under the textbook rules, the board has one wumpus, until no cell can explain every stench and
///   scream.
/// - Under the textbook rules, the board has no obstacles, until a bump or a move shows one. So a bump
///   reveals a whole wall, and an arrow that misses has crossed the board.
pub struct Knowledge<G: SearchGeometry> {
    is_textbook: bool,
    pub map: BitboardMap<G>,
    /// The cells that are proved to have no live wumpus. The mark `NO_WUMPUS` of `map` is no proof, because
    /// the agents assume that a scream leaves no wumpus.
    pub wumpus_free_cells: G::Position,
    /// The cells into which the player has shot from an adjacent cell.
    shot_cells: G::Position,
    /// The cells in which a single wumpus, alive or dead, would explain every percept. It is empty under the
    /// paper's rules.
    single_wumpus_cells: G::Position,
    /// The rows and columns in which the player has bumped into a cell by moving up or right.
    assumed_walls: G::Position,
    /// Whether a bump may come from an obstacle rather than a wall.
    may_have_obstacles: MaskOf<G>,
}

impl<G: SearchGeometry> Knowledge<G> {
    /// The caller must `start_games` in every lane.
    #[inline(always)]
    pub fn new(geometry: G, is_textbook: bool) -> Self {
        let empty_set = geometry.create_empty_set();
        Self {
            is_textbook,
            map: BitboardMap::new(geometry),
            wumpus_free_cells: empty_set,
            shot_cells: empty_set,
            single_wumpus_cells: empty_set,
            assumed_walls: empty_set,
            may_have_obstacles: G::has_any_cell(empty_set),
        }
    }

    #[inline(always)]
    pub fn start_games(&mut self, lane_mask: MaskOf<G>) {
        self.map.clear_marks(lane_mask);
        self.wumpus_free_cells = G::keep_lanes(self.wumpus_free_cells, !lane_mask);
        self.shot_cells = G::keep_lanes(self.shot_cells, !lane_mask);
        if self.is_textbook {
            self.single_wumpus_cells = !G::keep_lanes(!self.single_wumpus_cells, !lane_mask);
            self.assumed_walls = G::keep_lanes(self.assumed_walls, !lane_mask);
            self.may_have_obstacles = self.may_have_obstacles & !lane_mask;
        }
    }

    /// Records the step that led to `player`, who is at `position`. Returns the lanes in which that step
    /// reveals anything. The knowledge of the other lanes is unchanged.
    #[inline(always)]
    pub fn record_step(&mut self, player: &PlayerState<G::Word>, position: G::Position) -> MaskOf<G> {
        let mut observation = player.get_observation();
        if self.is_textbook {
            // The agents ignore every stench after a scream.
            observation.bits = observation.bits & !player.has_killed().select_or_zero(Observation::STENCH);
        }
        let marked_percepts = self.map.has_mark(position, BREEZE).select_or_zero(Observation::BREEZE)
            | self.map.has_mark(position, STENCH).select_or_zero(Observation::STENCH);
        let has_new_percepts =
            (observation.bits ^ marked_percepts).has_any_bit(Observation::BREEZE | Observation::STENCH);
        let is_first_visit = !self.map.has_mark(position, VISITED);
        let is_informative = is_first_visit | has_new_percepts | player.has_bumped | player.has_shot;
        if !is_informative.may_be_set() {
            return is_informative;
        }

        self.map.record_observation(observation, is_informative);
        self.record_stench(player, position, is_informative);
        if player.has_shot.is_any_set() {
            self.record_shot(player, G::keep_lanes(position, player.has_shot));
        }
        if self.is_textbook {
            if player.has_bumped.is_any_set() {
                self.record_bump(player, G::keep_lanes(position, player.has_bumped));
            }
            self.may_have_obstacles =
                self.may_have_obstacles | G::has_any_cell(self.assumed_walls & position);
        }
        is_informative
    }

    /// Records the presence or absence of a stench at `position`, in the lanes of `lane_mask`.
    #[inline(always)]
    fn record_stench(&mut self, player: &PlayerState<G::Word>, position: G::Position, lane_mask: MaskOf<G>) {
        let has_stench = player.has_percept(Observation::STENCH);
        let neighbourhood = position | self.map.get_geometry().get_adjacent_set(position);
        self.wumpus_free_cells =
            self.wumpus_free_cells | G::keep_lanes(neighbourhood, lane_mask & !has_stench);
        if self.is_textbook {
            let excluded_cells = G::select_position(has_stench, !neighbourhood, neighbourhood)
                | G::keep_lanes(position, !player.has_killed());
            self.single_wumpus_cells = self.single_wumpus_cells & !G::keep_lanes(excluded_cells, lane_mask);
        }
    }

    /// `origin` is the player's position in the lanes that have shot, and is empty in the others.
    #[inline(always)]
    fn record_shot(&mut self, player: &PlayerState<G::Word>, origin: G::Position) {
        let geometry = self.map.get_geometry();
        let target = geometry.get_neighbour(origin, player.action_direction);
        let has_hit = player.has_shot & player.has_percept(Observation::SCREAM);
        self.map.add_marks(target, NO_WUMPUS, player.has_shot);
        self.shot_cells = self.shot_cells | target;
        self.wumpus_free_cells = self.wumpus_free_cells | G::keep_lanes(target, !has_hit);
        if self.is_textbook {
            let ray = geometry.cast_ray(origin, player.action_direction);
            let crossed_cells = G::select_position(self.may_have_obstacles, target, ray);
            let excluded_by_miss = G::keep_lanes(crossed_cells, !player.has_killed());
            // A second scream excludes every cell.
            let excluded_by_hit = !G::keep_lanes(ray, player.kill_count.equals_word(1));
            self.single_wumpus_cells =
                self.single_wumpus_cells & !G::select_position(has_hit, excluded_by_hit, excluded_by_miss);
        }
    }

    /// `origin` is the player's position in the lanes that have bumped, and is empty in the others.
    #[inline(always)]
    fn record_bump(&mut self, player: &PlayerState<G::Word>, origin: G::Position) {
        let geometry = self.map.get_geometry();
        let direction = player.action_direction;
        // The left and bottom walls are outside the geometry, so a bump into them has an empty target.
        let target = geometry.get_neighbour(origin, direction);
        let wall = geometry.cast_ray(target, direction.rotate_left())
            | geometry.cast_ray(target, direction.rotate_right());
        self.assumed_walls = self.assumed_walls | wall;
        self.may_have_obstacles = self.may_have_obstacles
            | (direction.is_negative() & G::has_any_cell(target))
            | G::has_any_cell(wall & self.map.get_marked_cells(VISITED));
    }

    /// Returns the cells of `frontier` that are assumed to be part of a wall.
    #[inline(always)]
    pub fn find_likely_walls(&self, frontier: G::Position) -> G::Position {
        G::keep_lanes(frontier & self.assumed_walls, !self.may_have_obstacles)
    }

    /// Returns the cells of `frontier` that may have a live wumpus, under the assumptions.
    #[inline(always)]
    pub fn find_wumpus_candidates(
        &self,
        frontier: G::Position,
        player: &PlayerState<G::Word>,
    ) -> G::Position {
        let candidates = frontier & !self.wumpus_free_cells & !self.shot_cells;
        let single_wumpus_cells = self.single_wumpus_cells & !self.map.get_marked_cells(BLOCKED);
        let single_candidates = G::keep_lanes(candidates & single_wumpus_cells, !player.has_killed());
        G::select_position(G::has_any_cell(single_wumpus_cells), single_candidates, candidates)
    }
}
