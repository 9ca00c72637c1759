//! The geometry of bitboards, in which a position is a set of one cell.
//!
//! Cells are indexed in row-major order from the start. On a board of width 3, the cell (2, 1) is
//! `0b000_010`. A move up shifts that left by the width, to `0b010_000`, and a move right shifts it left by
//! one. A move through a wall gives the empty set. A cell has a breeze if its four neighbours intersect the
//! set of pits.

use super::cell_set::CellSet;
use super::traits::Geometry;
use crate::cell::{Direction, START_CELL};
use crate::lanes::{Lanes, Mask};

/// The maximum number of words in a `CellSet`.
pub const MAX_SET_WORDS: usize = 4;

/// Returns the number of words in a `CellSet` for a board of this size, or `None` if bitboards cannot
/// represent such a board.
pub fn count_set_words([width, height]: [u32; 2]) -> Option<usize> {
    let word_count = (width * height).div_ceil(32) as usize;
    // A move must shift by less than a word, and no cell may touch two opposite walls.
    (word_count <= MAX_SET_WORDS && (2..32).contains(&width) && height >= 2).then_some(word_count)
}

#[derive(Clone, Copy)]
pub struct BitboardGeometry<L, const N: usize> {
    /// The width and the height, which are the same in every lane.
    pub size: [u32; 2],
    /// The cells along each wall, in the order of `Direction::ALL`.
    pub edges: [CellSet<L, N>; 4],
}

/// A direction for each cell, stored as one set for each of the two bits of a `Direction`.
pub struct BitboardDirectionMap<L, const N: usize> {
    negative_cells: CellSet<L, N>,
    horizontal_cells: CellSet<L, N>,
}

impl<L: Lanes, const N: usize> BitboardGeometry<L, N> {
    /// The value of `token` is ignored, as in `Lanes::splat_word`.
    #[inline(always)]
    pub fn new(token: L, [width, height]: [u32; 2]) -> Self {
        let bottom_row = (1 << width) - 1;
        let left_column = (0..height).fold(0, |column, y| column | 1 << (y * width));
        let edges = [
            CellSet::from_bits(token, bottom_row << ((height - 1) * width)),
            CellSet::from_bits(token, bottom_row),
            CellSet::from_bits(token, left_column << (width - 1)),
            CellSet::from_bits(token, left_column),
        ];
        Self { size: [width, height], edges }
    }

    #[inline(always)]
    pub fn create_empty_set(&self) -> CellSet<L, N> {
        CellSet::from_bits(self.get_zero_word(), 0)
    }

    /// Converts each lane's packed `Cell` to a position.
    #[inline(always)]
    pub fn convert_cell(&self, cell: L) -> CellSet<L, N> {
        let offset = cell.wrapping_sub(cell.splat_word(START_CELL));
        CellSet::from_cell_index((offset >> 8).wrapping_mul(self.size[0]).wrapping_add(offset & 0xff))
    }

    /// Returns the cells that are adjacent to any of `cells`.
    #[inline(always)]
    pub fn get_adjacent_set(&self, cells: CellSet<L, N>) -> CellSet<L, N> {
        let [up, down, right, left] = self.get_neighbours(cells);
        up | down | right | left
    }
}

impl<L: Lanes, const N: usize> Geometry for BitboardGeometry<L, N> {
    type Word = L;
    type Position = CellSet<L, N>;
    type DirectionMap = BitboardDirectionMap<L, N>;

    #[inline(always)]
    fn get_zero_word(&self) -> L {
        self.edges[0].0[0].splat_word(0)
    }

    #[inline(always)]
    fn get_start(&self) -> Self::Position {
        CellSet::from_bits(self.get_zero_word(), 1)
    }

    #[inline(always)]
    fn get_neighbours(&self, position: Self::Position) -> [Self::Position; 4] {
        let [top_edge, _, right_edge, left_edge] = self.edges;
        let [width, _] = self.size;
        [
            (position & !top_edge).shift_left(width),
            position.shift_right(width),
            (position & !right_edge).shift_left(1),
            (position & !left_edge).shift_right(1),
        ]
    }

    #[inline(always)]
    fn get_neighbour(&self, position: Self::Position, direction: Direction<L>) -> Self::Position {
        let [up, down, right, left] = self.get_neighbours(position);
        let is_negative = direction.is_negative();
        let horizontal_neighbour = CellSet::select_set(is_negative, left, right);
        let vertical_neighbour = CellSet::select_set(is_negative, down, up);
        CellSet::select_set(direction.is_horizontal(), horizontal_neighbour, vertical_neighbour)
    }

    #[inline(always)]
    fn select_position(
        lane_mask: L::Mask,
        if_true: Self::Position,
        if_false: Self::Position,
    ) -> Self::Position {
        CellSet::select_set(lane_mask, if_true, if_false)
    }

    #[inline(always)]
    fn create_direction_map(&self) -> Self::DirectionMap {
        let empty_set = self.create_empty_set();
        BitboardDirectionMap { negative_cells: empty_set, horizontal_cells: empty_set }
    }

    #[inline(always)]
    fn get_direction(map: &Self::DirectionMap, position: Self::Position) -> Direction<L> {
        let negative_bit = position.intersects_set(map.negative_cells).select_or_zero(1);
        let horizontal_bit = position.intersects_set(map.horizontal_cells).select_or_zero(2);
        Direction(negative_bit | horizontal_bit)
    }

    #[inline(always)]
    fn set_direction(
        map: &mut Self::DirectionMap,
        position: Self::Position,
        direction: Direction<L>,
        lane_mask: L::Mask,
    ) {
        let position = position.keep_lanes(lane_mask);
        map.negative_cells = (map.negative_cells & !position) | position.keep_lanes(direction.is_negative());
        map.horizontal_cells =
            (map.horizontal_cells & !position) | position.keep_lanes(direction.is_horizontal());
    }
}
