//! A hazard map for one small board in each lane, stored as bitboards and searched by flood fill.
//!
//! A route is stored as the set of its equally good goals. To find the next move, that set is expanded
//! through visited cells, one step at a time, until it is adjacent to the player. In the row `P . . G`, the
//! set takes two steps to reach the right neighbour of the player P, so the next move is to the right.

use super::risk::{HazardProbability, Inventory, classify_risk, divide_probability};
use super::set_geometry::SetGeometry;
use super::traits::{
    BLOCKED, BREEZE, HazardMap, MARK_COUNT, MarkStorage, NO_PIT, NO_WUMPUS, STENCH, VISITED,
};
use crate::board_storage::{BitboardGeometry, Geometry, MaskOf};
use crate::cell::Direction;
use crate::lanes::{Lanes, Mask};
use crate::observation::LaneObservation;

/// Returns the size of the map of a board. The agent cannot observe the board's size, so the map has an extra
/// column and row for the right and top walls.
pub fn get_map_size([width, height]: [u32; 2]) -> [u32; 2] {
    [width + 1, height + 1]
}

#[derive(Clone)]
pub struct BitboardMap<G: SetGeometry> {
    geometry: G,
    /// The cells that have each mark, indexed by the mark's bit position.
    mark_sets: [G::Position; MARK_COUNT],
    /// The goals of the route. The set is empty in a lane without a route.
    goals: G::Position,
}

impl<L: Lanes, const N: usize> BitboardMap<BitboardGeometry<L, N>> {
    /// Creates an empty map for the boards of `board_geometry`.
    #[inline(always)]
    pub fn from_board_geometry(board_geometry: BitboardGeometry<L, N>) -> Self {
        Self::new(BitboardGeometry::new(board_geometry.get_zero_word(), get_map_size(board_geometry.size)))
    }
}

impl<G: SetGeometry> BitboardMap<G> {
    /// Creates an empty map. `geometry` must contain the neighbours of every cell that the player visits.
    #[inline(always)]
    pub fn new(geometry: G) -> Self {
        let empty_set = geometry.create_empty_set();
        Self { geometry, mark_sets: [empty_set; MARK_COUNT], goals: empty_set }
    }

    /// Returns the cells that are adjacent to a visited cell, and are neither visited nor blocked. The
    /// visited cells are connected, so the player can reach each of them.
    #[inline(always)]
    pub fn find_frontier(&self) -> G::Position {
        let visited_cells = self.get_marked_cells(VISITED);
        self.geometry.get_adjacent_set(visited_cells) & !(visited_cells | self.get_marked_cells(BLOCKED))
    }

    #[inline(always)]
    pub fn get_marked_cells(&self, mark: u8) -> G::Position {
        self.mark_sets[mark.trailing_zeros() as usize]
    }

    /// Estimates every cell's probability of the hazard that causes `percept_mark`. A cell with
    /// `absence_mark` is known not to have that hazard.
    #[inline(always)]
    pub fn estimate_hazard(&self, percept_mark: u8, absence_mark: u8) -> HazardProbability<G::Position> {
        let candidates = !self.get_marked_cells(absence_mark);
        let mut probability =
            divide_probability(self.get_marked_cells(percept_mark), self.geometry.get_neighbours(candidates));
        // Each set holds cells with the percept. Replace them by their candidates.
        for cells in &mut probability {
            *cells = candidates & self.geometry.get_adjacent_set(*cells);
        }
        probability
    }
}

impl<G: SetGeometry> HazardMap<G> for BitboardMap<G> {
    #[inline(always)]
    fn get_geometry(&self) -> G {
        self.geometry
    }

    #[inline(always)]
    fn clear_marks(&mut self, lane_mask: MaskOf<G>) {
        for cells in &mut self.mark_sets {
            *cells = G::keep_lanes(*cells, !lane_mask);
        }
    }

    #[inline(always)]
    fn has_mark(&self, position: G::Position, mark: u8) -> MaskOf<G> {
        G::has_any_cell(position & self.get_marked_cells(mark))
    }

    #[inline(always)]
    fn add_marks(&mut self, position: G::Position, marks: u8, lane_mask: MaskOf<G>) {
        for (bit_index, cells) in self.mark_sets.iter_mut().enumerate() {
            if marks >> bit_index & 1 != 0 {
                *cells = *cells | G::keep_lanes(position, lane_mask);
            }
        }
    }

    #[inline(always)]
    fn record_observation(
        &mut self,
        observation: LaneObservation<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> G::Position {
        self.mark_observation(observation, active_lanes)
    }

    #[inline(always)]
    fn has_route(&self, _position: G::Position) -> MaskOf<G> {
        G::has_any_cell(self.goals)
    }

    #[inline(always)]
    fn plan_route(
        &mut self,
        position: G::Position,
        gambler_inventory: Option<Inventory<MaskOf<G>>>,
        lane_mask: MaskOf<G>,
    ) {
        let frontier = self.find_frontier();
        // The candidate goals are tried from worst to best, and each non-empty set replaces the previous one.
        let mut goals = self.geometry.get_start() & !position;
        if let Some(Inventory { has_arrow, has_gold }) = gambler_inventory {
            let all_cells = !self.geometry.create_empty_set();
            let inventory = Inventory {
                has_arrow: G::keep_lanes(all_cells, has_arrow),
                has_gold: G::keep_lanes(all_cells, has_gold),
            };
            let pit_probability = self.estimate_hazard(BREEZE, NO_PIT);
            let wumpus_probability = self.estimate_hazard(STENCH, NO_WUMPUS);
            for &level_cells in classify_risk(pit_probability, wumpus_probability, inventory).iter().rev() {
                goals = G::select_position(
                    G::has_any_cell(frontier & level_cells),
                    frontier & level_cells,
                    goals,
                );
            }
        }
        let safe_cells = frontier & self.get_marked_cells(NO_PIT) & self.get_marked_cells(NO_WUMPUS);
        goals = G::select_position(G::has_any_cell(safe_cells), safe_cells, goals);
        self.goals = G::select_position(lane_mask, goals, self.goals);
    }

    #[inline(always)]
    fn find_route_direction(&mut self, position: G::Position, lane_mask: MaskOf<G>) -> Direction<G::Word> {
        let adjacent_cells = self.geometry.get_adjacent_set(position);
        let mut reached_cells = self.goals;
        loop {
            let unfinished_lanes = lane_mask & !G::has_any_cell(reached_cells & adjacent_cells);
            if !unfinished_lanes.is_any_set() {
                break;
            }
            let expansion = self.geometry.get_adjacent_set(reached_cells) & self.get_marked_cells(VISITED);
            reached_cells = reached_cells | G::keep_lanes(expansion, unfinished_lanes);
        }
        let mut direction = self.geometry.get_zero_word();
        for (candidate, neighbour) in self.geometry.get_neighbours(position).iter().enumerate().rev() {
            let is_reached = G::has_any_cell(reached_cells & *neighbour);
            direction = is_reached.select_lanes(direction.splat_word(candidate as u32), direction);
        }
        Direction(direction)
    }

    #[inline(always)]
    fn advance_route(&mut self, next_position: G::Position, lane_mask: MaskOf<G>) {
        self.clear_route(lane_mask & G::has_any_cell(next_position & self.goals));
    }

    #[inline(always)]
    fn clear_route(&mut self, lane_mask: MaskOf<G>) {
        self.goals = G::keep_lanes(self.goals, !lane_mask);
    }

    fn take_work_units(&mut self) -> usize {
        0
    }
}

impl<G: SetGeometry> MarkStorage<G> for BitboardMap<G> {
    #[inline(always)]
    fn visit_cell(&mut self, cell: G::Word) -> G::Position {
        let position = self.geometry.convert_cell(cell);
        let all_lanes = cell.is_equal_to(cell);
        self.add_marks(position, VISITED, all_lanes);
        position
    }

    #[inline(always)]
    fn remove_marks(&mut self, position: G::Position, marks: u8) {
        for (bit_index, cells) in self.mark_sets.iter_mut().enumerate() {
            if marks >> bit_index & 1 != 0 {
                *cells = *cells & !position;
            }
        }
    }
}
