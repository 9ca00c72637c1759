//! The geometry of several lanes in which a position is a packed `Cell`, and an array indexed by such cells.

use super::traits::Geometry;
use crate::cell::{Direction, START_CELL, pack_cell};
use crate::lanes::{Lanes, MAX_LANES, Mask};

/// The words between the grids of two lanes, which spread the lanes' first columns over the cache sets.
const LANE_PADDING: u32 = 32;

/// A word for each cell of each lane, including the cells of the walls. All words are initially 0.
pub struct LaneGrid<L> {
    words: Vec<u32>,
    /// The index in `words` of each lane's cell (0, 0).
    lane_offsets: L,
    lane_stride: u32,
}

impl<L: Lanes> LaneGrid<L> {
    #[inline(always)]
    pub fn new(geometry: LaneGridGeometry<L>) -> Self {
        let lane_stride = pack_cell(0, geometry.size[1] + 2) + LANE_PADDING;
        Self {
            words: vec![0; L::LANE_COUNT * lane_stride as usize],
            lane_offsets: geometry.lane_indices.wrapping_mul(lane_stride),
            lane_stride,
        }
    }

    /// Returns the word at each lane's cell.
    #[inline(always)]
    pub fn gather_words(&self, cells: L) -> L {
        let indices = cells.wrapping_add(self.lane_offsets).to_array();
        let mut words = [0; MAX_LANES];
        for lane in 0..L::LANE_COUNT {
            words[lane] = self.words[indices[lane] as usize];
        }
        cells.load_words(&words)
    }

    /// Overwrites the word at each lane's cell.
    #[inline(always)]
    pub fn scatter_words(&mut self, cells: L, words: L) {
        let indices = cells.wrapping_add(self.lane_offsets).to_array();
        let words = words.to_array();
        let grid_words = &mut self.words[..];
        for lane in 0..L::LANE_COUNT {
            grid_words[indices[lane] as usize] = words[lane];
        }
    }

    #[inline(always)]
    pub fn get_word_mut(&mut self, lane: usize, cell: u32) -> &mut u32 {
        &mut self.words[lane * self.lane_stride as usize + cell as usize]
    }
}

#[derive(Clone, Copy)]
pub struct LaneGridGeometry<L> {
    /// The vector whose lane `i` holds `i`.
    pub lane_indices: L,
    /// The width and the height, which are the same in every lane.
    pub size: [u32; 2],
}

impl<L: Lanes> Geometry for LaneGridGeometry<L> {
    type Word = L;
    type Position = L;
    type DirectionMap = LaneGrid<L>;

    #[inline(always)]
    fn get_zero_word(&self) -> L {
        self.lane_indices.splat_word(0)
    }

    #[inline(always)]
    fn get_start(&self) -> L {
        self.lane_indices.splat_word(START_CELL)
    }

    #[inline(always)]
    fn get_neighbours(&self, position: L) -> [L; 4] {
        let row_stride = position.splat_word(pack_cell(0, 1));
        let column_stride = position.splat_word(pack_cell(1, 0));
        [
            position.wrapping_add(row_stride),
            position.wrapping_sub(row_stride),
            position.wrapping_add(column_stride),
            position.wrapping_sub(column_stride),
        ]
    }

    #[inline(always)]
    fn get_neighbour(&self, position: L, direction: Direction<L>) -> L {
        direction.move_cell(position)
    }

    #[inline(always)]
    fn select_position(lane_mask: L::Mask, if_true: L, if_false: L) -> L {
        lane_mask.select_lanes(if_true, if_false)
    }

    #[inline(always)]
    fn create_direction_map(&self) -> LaneGrid<L> {
        LaneGrid::new(*self)
    }

    #[inline(always)]
    fn get_direction(map: &LaneGrid<L>, position: L) -> Direction<L> {
        Direction(map.gather_words(position))
    }

    #[inline(always)]
    fn set_direction(map: &mut LaneGrid<L>, position: L, direction: Direction<L>, lane_mask: L::Mask) {
        // The other lanes write to the cell (0, 0), which no player can enter.
        map.scatter_words(position & lane_mask.select_or_zero(!0), direction.0);
    }
}
