//! The player's path from the start, without its loops: the stack of a player who retraces its steps.

use super::geometry::SearchGeometry;
use crate::board_storage::MaskOf;
use crate::cell::Direction;
use crate::lanes::Mask;

pub struct ReturnPath<G: SearchGeometry> {
    geometry: G,
    cells: G::Position,
    last_cell: G::Position,
    /// For each of `cells` but the start, the direction to the preceding cell.
    backward_directions: G::DirectionMap,
}

impl<G: SearchGeometry> ReturnPath<G> {
    #[inline(always)]
    pub fn new(geometry: G) -> Self {
        let empty_set = geometry.create_empty_set();
        Self {
            geometry,
            cells: empty_set,
            last_cell: empty_set,
            backward_directions: geometry.create_direction_map(),
        }
    }

    #[inline(always)]
    pub fn start_games(&mut self, lane_mask: MaskOf<G>) {
        self.cells = G::keep_lanes(self.cells, !lane_mask);
    }

    /// Makes `position` the last cell: truncates the path if it contains `position`, and otherwise extends it
    /// by a move in `move_direction`.
    #[inline(always)]
    pub fn move_to(&mut self, position: G::Position, move_direction: Direction<G::Word>) {
        let is_on_path = G::has_any_cell(self.cells & position);
        let mut removed_cell = G::keep_lanes(self.last_cell & !position, is_on_path);
        while G::has_any_cell(removed_cell).is_any_set() {
            self.cells = self.cells & !removed_cell;
            let direction = G::get_direction(&self.backward_directions, removed_cell);
            removed_cell = self.geometry.get_neighbour(removed_cell, direction) & self.cells & !position;
        }
        G::set_direction(&mut self.backward_directions, position, move_direction.get_opposite(), !is_on_path);
        self.cells = self.cells | position;
        self.last_cell = position;
    }

    /// Returns the direction from the last cell to the preceding one. It is arbitrary at the start.
    #[inline(always)]
    pub fn get_backward_direction(&self) -> Direction<G::Word> {
        G::get_direction(&self.backward_directions, self.last_cell)
    }
}
