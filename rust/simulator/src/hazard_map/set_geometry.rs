//! The operations that `BitboardMap` needs from a geometry.

use crate::board_storage::{BitboardGeometry, CellSet, Geometry, MaskOf};
use crate::lanes::{BooleanOps, Lanes};

/// A geometry whose `Position` can hold any set of cells. A position is a set of one cell.
pub trait SetGeometry: Geometry<Position: BooleanOps> {
    fn create_empty_set(&self) -> Self::Position;

    /// Converts each lane's packed `Cell` to a position.
    fn convert_cell(&self, cell: Self::Word) -> Self::Position;

    /// Returns the cells that are adjacent to any of `cells`.
    fn get_adjacent_set(&self, cells: Self::Position) -> Self::Position;

    /// Returns the lanes in which `cells` has at least one cell.
    fn has_any_cell(cells: Self::Position) -> MaskOf<Self>;

    /// Returns `cells` in the lanes of `lane_mask`, and the empty set in the other lanes.
    fn keep_lanes(cells: Self::Position, lane_mask: MaskOf<Self>) -> Self::Position;
}

impl<L: Lanes, const N: usize> SetGeometry for BitboardGeometry<L, N> {
    #[inline(always)]
    fn create_empty_set(&self) -> CellSet<L, N> {
        BitboardGeometry::create_empty_set(self)
    }

    #[inline(always)]
    fn convert_cell(&self, cell: L) -> CellSet<L, N> {
        BitboardGeometry::convert_cell(self, cell)
    }

    #[inline(always)]
    fn get_adjacent_set(&self, cells: CellSet<L, N>) -> CellSet<L, N> {
        BitboardGeometry::get_adjacent_set(self, cells)
    }

    #[inline(always)]
    fn has_any_cell(cells: CellSet<L, N>) -> L::Mask {
        !cells.is_empty()
    }

    #[inline(always)]
    fn keep_lanes(cells: CellSet<L, N>, lane_mask: L::Mask) -> CellSet<L, N> {
        cells.keep_lanes(lane_mask)
    }
}
