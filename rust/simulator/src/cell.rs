//! Cell coordinates, directions, and the flags that describe a cell.

use crate::lanes::{Lanes, Mask};

/// Packed coordinates: x in bits 0 to 7 and y in bits 8 to 15, so that a move is one addition.
pub type Cell = u32;

pub const START_CELL: Cell = pack_cell(1, 1);

pub const fn pack_cell(x: u32, y: u32) -> Cell {
    x | y << 8
}

/// Returns `[x, y]`.
pub const fn unpack_cell(cell: Cell) -> [u32; 2] {
    [cell & 0xff, cell >> 8]
}

/// Returns the four neighbours of `cell`, in the order of `Direction::ALL`.
#[inline(always)]
pub fn get_adjacent_cells(cell: Cell) -> [Cell; 4] {
    let [up, down, right, left] = Direction::ALL;
    [up.move_cell(cell), down.move_cell(cell), right.move_cell(cell), left.move_cell(cell)]
}

// The bit flags of a cell.
pub const PIT: u8 = 1;
/// The cell causes a stench. Under the textbook rules, this flag remains after the wumpus is killed.
pub const STENCH_SOURCE: u8 = 2;
pub const GOLD: u8 = 4;
/// The cell contains a live wumpus.
pub const WUMPUS: u8 = 8;
pub const OBSTACLE: u8 = 16;
pub const VISITED: u8 = 64;
/// The player has bumped into the cell. This bit follows `VISITED`, in the same order as in an observation.
pub const BUMPED: u8 = VISITED << 1;

/// A direction in each lane: 0 is up, 1 is down, 2 is right and 3 is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Direction<L = u32>(pub L);

impl Direction {
    pub const UP: Self = Self(0);
    pub const DOWN: Self = Self(1);
    pub const RIGHT: Self = Self(2);
    pub const LEFT: Self = Self(3);
    pub const ALL: [Self; 4] = [Self::UP, Self::DOWN, Self::RIGHT, Self::LEFT];

    /// Returns the direction from `origin` to its neighbour `target`.
    #[inline(always)]
    pub fn from_move(origin: Cell, target: Cell) -> Self {
        Self(2 * u32::from(origin.abs_diff(target) == 1) + u32::from(target < origin))
    }
}

impl<L: Lanes> Direction<L> {
    #[inline(always)]
    pub fn is_horizontal(self) -> L::Mask {
        self.0.has_any_bit(2)
    }

    /// Returns the lanes whose direction decreases a coordinate: down or left.
    #[inline(always)]
    pub fn is_negative(self) -> L::Mask {
        self.0.has_any_bit(1)
    }

    /// Returns the neighbour of the packed `cell` in this direction.
    #[inline(always)]
    pub fn move_cell(self, cell: L) -> L {
        let stride = self.is_horizontal().select_lanes(cell.splat_word(1), cell.splat_word(1 << 8));
        self.is_negative().select_lanes(cell.wrapping_sub(stride), cell.wrapping_add(stride))
    }

    #[inline(always)]
    pub fn get_opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    #[inline(always)]
    pub fn rotate_left(self) -> Self {
        Self(self.0 ^ (self.0 >> 1) ^ 3)
    }

    #[inline(always)]
    pub fn rotate_right(self) -> Self {
        self.rotate_left().get_opposite()
    }
}
