//! The searches that the belief state needs from a geometry.

use crate::board_storage::BitboardGeometry;
use crate::cell::Direction;
use crate::hazard_map::SetGeometry;
use crate::lanes::{Lanes, Mask};

/// The provided methods expand whole sets, which suits small ones.
pub trait SearchGeometry: SetGeometry {
    /// Expands `cells` through `passable` cells, one move at a time, until the result intersects `targets` or
    /// stops growing.
    #[inline(always)]
    fn flood_cells(
        &self,
        cells: Self::Position,
        passable: &Self::Position,
        targets: &Self::Position,
    ) -> Self::Position {
        let mut reached = cells;
        loop {
            let unreached = Self::keep_lanes(*passable & !reached, !Self::has_any_cell(reached & *targets));
            let added = self.get_adjacent_set(reached) & unreached;
            if !Self::has_any_cell(added).is_any_set() {
                return reached;
            }
            reached = reached | added;
        }
    }

    /// Returns the cells beyond `origin` in `direction`. `origin` has at most one cell in each lane.
    #[inline(always)]
    fn cast_ray(&self, origin: Self::Position, direction: Direction<Self::Word>) -> Self::Position {
        let mut ray = self.create_empty_set();
        let mut ray_end = origin;
        while Self::has_any_cell(ray_end).is_any_set() {
            ray_end = self.get_neighbour(ray_end, direction);
            ray = ray | ray_end;
        }
        ray
    }
}

impl<L: Lanes, const N: usize> SearchGeometry for BitboardGeometry<L, N> {}
