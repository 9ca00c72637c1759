//! The geometry of a single lane, in which a position is a packed `Cell`, and an array indexed by such cells.

use std::ops::{Index, IndexMut};

use super::traits::Geometry;
use crate::cell::{Cell, Direction, START_CELL, get_adjacent_cells};
use crate::lanes::Mask;

const CELL_COUNT: usize = 1 << u16::BITS;

/// An array with one byte for every possible `Cell`, so that indexing needs no bounds check. The default is
/// all zeros.
#[derive(Clone)]
pub struct ByteGrid(Box<[u8; CELL_COUNT]>);

impl Default for ByteGrid {
    fn default() -> Self {
        Self(vec![0; CELL_COUNT].try_into().expect("the vector has `CELL_COUNT` elements"))
    }
}

impl ByteGrid {
    /// Returns the bytes, indexed by cell. A loop can keep this reference in a register.
    #[inline(always)]
    pub fn as_array_mut(&mut self) -> &mut [u8; CELL_COUNT] {
        &mut self.0
    }

    /// Zeroes the bytes of `cell` and of its four neighbours.
    #[inline(always)]
    pub fn clear_neighbourhood(&mut self, cell: Cell) {
        self[cell] = 0;
        for neighbour in get_adjacent_cells(cell) {
            self[neighbour] = 0;
        }
    }
}

impl Index<Cell> for ByteGrid {
    type Output = u8;

    #[inline(always)]
    fn index(&self, cell: Cell) -> &u8 {
        &self.0[usize::from(cell as u16)]
    }
}

impl IndexMut<Cell> for ByteGrid {
    #[inline(always)]
    fn index_mut(&mut self, cell: Cell) -> &mut u8 {
        &mut self.0[usize::from(cell as u16)]
    }
}

#[derive(Clone, Copy)]
pub struct GridGeometry;

impl Geometry for GridGeometry {
    type Word = u32;
    type Position = Cell;
    type DirectionMap = ByteGrid;

    fn get_zero_word(&self) -> u32 {
        0
    }

    fn get_start(&self) -> Cell {
        START_CELL
    }

    #[inline(always)]
    fn get_neighbours(&self, position: Cell) -> [Cell; 4] {
        get_adjacent_cells(position)
    }

    #[inline(always)]
    fn get_neighbour(&self, position: Cell, direction: Direction) -> Cell {
        direction.move_cell(position)
    }

    #[inline(always)]
    fn select_position(lane_mask: bool, if_true: Cell, if_false: Cell) -> Cell {
        lane_mask.select_lanes(if_true, if_false)
    }

    fn create_direction_map(&self) -> ByteGrid {
        ByteGrid::default()
    }

    #[inline(always)]
    fn get_direction(map: &ByteGrid, position: Cell) -> Direction {
        Direction(map[position].into())
    }

    #[inline(always)]
    fn set_direction(map: &mut ByteGrid, position: Cell, direction: Direction, lane_mask: bool) {
        map[position] = lane_mask.select_lanes(direction.0, map[position].into()) as u8;
    }
}
