//! Bitboards over a square window of cells, whose lower left corner is the start.
//!
//! A window of `N` words has `64 * N` cells in row-major order: 8 x 8 in one word, and 256 x 256 in 1,024.
//! Unlike a `BitboardGeometry`, it has one lane, and can contain a board of any size.

use std::ops::{BitAnd, BitOr, Not};

use super::geometry::SearchGeometry;
use crate::board_storage::Geometry;
use crate::cell::{Cell, Direction, START_CELL, unpack_cell};
use crate::hazard_map::SetGeometry;

/// The cell with index `i` is bit `i % 64` of word `i / 64`.
#[derive(Clone, Copy)]
pub struct WindowSet<const N: usize>([u64; N]);

impl<const N: usize> WindowSet<N> {
    /// The number of cells in a row and in a column.
    pub const SIDE: usize = (64 * N).isqrt();
    pub const EMPTY: Self = Self([0; N]);
    /// The greatest distance between the indices of two words that contain adjacent cells.
    const NEIGHBOUR_WORD_DISTANCE: usize = Self::SIDE.div_ceil(64);

    #[inline(always)]
    pub fn from_cell(cell: Cell) -> Self {
        let [x, y] = unpack_cell(cell - START_CELL);
        let mut set = Self::EMPTY;
        set.insert_index(y as usize * Self::SIDE + x as usize);
        set
    }

    #[inline(always)]
    fn insert_index(&mut self, cell_index: usize) {
        self.0[cell_index / 64] |= 1 << (cell_index % 64);
    }

    #[inline(always)]
    fn from_fn(compute_word: impl Fn(usize) -> u64) -> Self {
        let mut set = Self::EMPTY;
        for (word_index, word) in set.0.iter_mut().enumerate() {
            *word = compute_word(word_index);
        }
        set
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        // Unlike a search for a nonzero word, this vectorizes.
        self.0.iter().fold(0, |bits, word| bits | word) == 0
    }

    /// Returns this set if `condition` is true, and otherwise the empty set.
    #[inline(always)]
    fn keep_if(self, condition: bool) -> Self {
        let mask = u64::from(condition).wrapping_neg();
        Self::from_fn(|word_index| self.0[word_index] & mask)
    }

    /// Returns the bits of the word `word_index` that are in the window's left column.
    #[inline(always)]
    fn get_left_column_bits(word_index: usize) -> u64 {
        if Self::SIDE < 64 {
            u64::MAX / u64::MAX.unbounded_shr(64 - Self::SIDE as u32)
        } else {
            word_index.is_multiple_of(Self::SIDE / 64).into()
        }
    }

    /// Returns the word `word_index` of this set after a move in each of `Direction::ALL`. A cell that moves
    /// out of the window is dropped.
    #[inline(always)]
    fn get_moved_words(&self, word_index: usize) -> [u64; 4] {
        let get_word =
            |offset: isize| self.0.get(word_index.wrapping_add_signed(offset)).copied().unwrap_or(0);
        // A vertical move shifts the set by `row_words` whole words and `row_bits` bits.
        let row_words = Self::SIDE as isize / 64;
        let row_bits = Self::SIDE as u32 % 64;
        let left_column = Self::get_left_column_bits(word_index);
        let next_left_column = Self::get_left_column_bits(word_index + 1);
        [
            get_word(-row_words) << row_bits | get_word(-row_words - 1).unbounded_shr(64 - row_bits),
            get_word(row_words) >> row_bits | get_word(row_words + 1).unbounded_shl(64 - row_bits),
            (get_word(0) << 1 | get_word(-1) >> 63) & !left_column,
            (get_word(0) & !left_column) >> 1 | (get_word(1) & !next_left_column) << 63,
        ]
    }

    /// Returns the word `word_index` of the set of cells that are adjacent to this set.
    #[inline(always)]
    fn get_adjacent_word(&self, word_index: usize) -> u64 {
        let [up, down, right, left] = self.get_moved_words(word_index);
        up | down | right | left
    }
}

impl<const N: usize> BitAnd for WindowSet<N> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self::from_fn(|word_index| self.0[word_index] & other.0[word_index])
    }
}

impl<const N: usize> BitOr for WindowSet<N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self::from_fn(|word_index| self.0[word_index] | other.0[word_index])
    }
}

impl<const N: usize> Not for WindowSet<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self::from_fn(|word_index| !self.0[word_index])
    }
}

/// The geometry of one window of `N` words.
#[derive(Clone, Copy)]
pub struct WindowGeometry<const N: usize>;

impl<const N: usize> Geometry for WindowGeometry<N> {
    type Word = u32;
    type Position = WindowSet<N>;
    /// For each of the two bits of a `Direction`, the cells in which it is set.
    type DirectionMap = [WindowSet<N>; 2];

    fn get_zero_word(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn get_start(&self) -> WindowSet<N> {
        WindowSet::from_cell(START_CELL)
    }

    #[inline(always)]
    fn get_neighbours(&self, position: WindowSet<N>) -> [WindowSet<N>; 4] {
        let mut neighbours = [WindowSet::EMPTY; 4];
        for word_index in 0..N {
            for (neighbour, word) in neighbours.iter_mut().zip(position.get_moved_words(word_index)) {
                neighbour.0[word_index] = word;
            }
        }
        neighbours
    }

    #[inline(always)]
    fn get_neighbour(&self, position: WindowSet<N>, direction: Direction) -> WindowSet<N> {
        WindowSet::from_fn(|word_index| position.get_moved_words(word_index)[direction.0 as usize % 4])
    }

    #[inline(always)]
    fn select_position(lane_mask: bool, if_true: WindowSet<N>, if_false: WindowSet<N>) -> WindowSet<N> {
        std::hint::select_unpredictable(lane_mask, if_true, if_false)
    }

    #[inline(always)]
    fn create_direction_map(&self) -> Self::DirectionMap {
        [WindowSet::EMPTY; 2]
    }

    #[inline(always)]
    fn get_direction([low_bits, high_bits]: &Self::DirectionMap, position: WindowSet<N>) -> Direction {
        let low_bit = u32::from(Self::has_any_cell(*low_bits & position));
        let high_bit = u32::from(Self::has_any_cell(*high_bits & position));
        Direction(high_bit << 1 | low_bit)
    }

    #[inline(always)]
    fn set_direction(
        map: &mut Self::DirectionMap,
        position: WindowSet<N>,
        direction: Direction,
        lane_mask: bool,
    ) {
        let position = position.keep_if(lane_mask);
        for (bit_index, cells) in map.iter_mut().enumerate() {
            *cells = (*cells & !position) | position.keep_if(direction.0 >> bit_index & 1 != 0);
        }
    }
}

impl<const N: usize> SetGeometry for WindowGeometry<N> {
    #[inline(always)]
    fn create_empty_set(&self) -> WindowSet<N> {
        WindowSet::EMPTY
    }

    #[inline(always)]
    fn convert_cell(&self, cell: Cell) -> WindowSet<N> {
        WindowSet::from_cell(cell)
    }

    #[inline(always)]
    fn get_adjacent_set(&self, cells: WindowSet<N>) -> WindowSet<N> {
        WindowSet::from_fn(|word_index| cells.get_adjacent_word(word_index))
    }

    #[inline(always)]
    fn has_any_cell(cells: WindowSet<N>) -> bool {
        !cells.is_empty()
    }

    #[inline(always)]
    fn keep_lanes(cells: WindowSet<N>, lane_mask: bool) -> WindowSet<N> {
        cells.keep_if(lane_mask)
    }
}

/// A window may have many words, so these searches read only the words that they can change.
impl<const N: usize> SearchGeometry for WindowGeometry<N> {
    #[inline]
    fn flood_cells(
        &self,
        cells: WindowSet<N>,
        passable: &WindowSet<N>,
        targets: &WindowSet<N>,
    ) -> WindowSet<N> {
        let mut reached = cells;
        let mut added = WindowSet::<N>::EMPTY;
        let mut has_target = !(reached & *targets).is_empty();
        // The words near those that the previous iteration changed.
        let mut active_words = 0..N;
        while !has_target && !active_words.is_empty() {
            for word_index in active_words.clone() {
                let unreached = passable.0[word_index] & !reached.0[word_index];
                added.0[word_index] =
                    if unreached == 0 { 0 } else { reached.get_adjacent_word(word_index) & unreached };
            }
            let mut first_word = N;
            let mut end_word = 0;
            for word_index in active_words.filter(|&word_index| added.0[word_index] != 0) {
                reached.0[word_index] |= added.0[word_index];
                has_target |= added.0[word_index] & targets.0[word_index] != 0;
                first_word =
                    first_word.min(word_index.saturating_sub(WindowSet::<N>::NEIGHBOUR_WORD_DISTANCE));
                end_word = N.min(word_index + WindowSet::<N>::NEIGHBOUR_WORD_DISTANCE + 1);
            }
            active_words = first_word..end_word;
        }
        reached
    }

    fn cast_ray(&self, origin: WindowSet<N>, direction: Direction) -> WindowSet<N> {
        let mut ray = WindowSet::EMPTY;
        let Some(word_index) = origin.0.iter().position(|&word| word != 0) else { return ray };
        let origin_index = 64 * word_index + origin.0[word_index].trailing_zeros() as usize;
        let side = WindowSet::<N>::SIDE;
        let stride = if direction.is_horizontal() { 1 } else { side };
        let coordinate = origin_index / stride % side;
        let line_start = origin_index - coordinate * stride;
        for ray_coordinate in if direction.is_negative() { 0..coordinate } else { coordinate + 1..side } {
            ray.insert_index(line_start + ray_coordinate * stride);
        }
        ray
    }
}
