//! Board storage for one small board in each lane, with one `CellSet` for each cell flag.

use super::bitboard_geometry::BitboardGeometry;
use super::bitboard_layout::LAYER_COUNT;
use super::cell_set::CellSet;
use super::traits::{BoardStorage, Geometry};
use crate::cell::{Direction, GOLD, OBSTACLE, PIT, STENCH_SOURCE, VISITED, WUMPUS};
use crate::lanes::{Lanes, Mask};

const STORED_FLAGS: [u8; 6] = [PIT, WUMPUS, GOLD, OBSTACLE, STENCH_SOURCE, VISITED];

/// `cast_ray` tests for an early exit only once per this many cells. On a small board, a fixed number of
/// iterations is faster than a mispredicted exit.
const RAY_EXIT_TEST_INTERVAL: u32 = 6;

pub struct BitboardStorage<L, const N: usize> {
    geometry: BitboardGeometry<L, N>,
    /// The cells that have each of `STORED_FLAGS`.
    flag_sets: [CellSet<L, N>; 6],
    bumped_obstacles: CellSet<L, N>,
    /// The cells from which the player bumped into a wall by a vertical move, and by a horizontal move. A
    /// wall has no bit of its own.
    wall_bump_origins: [CellSet<L, N>; 2],
}

impl<L: Lanes, const N: usize> BitboardStorage<L, N> {
    #[inline(always)]
    pub fn new(geometry: BitboardGeometry<L, N>) -> Self {
        let empty_set = geometry.create_empty_set();
        Self {
            geometry,
            flag_sets: [empty_set; 6],
            bumped_obstacles: empty_set,
            wall_bump_origins: [empty_set; 2],
        }
    }

    /// Replaces the board in the lanes of `lane_mask` by the given layers, and clears its visits and bumps.
    #[inline(always)]
    pub fn load_layers(
        &mut self,
        [pits, wumpuses, gold, obstacles]: [CellSet<L, N>; LAYER_COUNT],
        lane_mask: L::Mask,
    ) {
        let stench_sources = wumpuses;
        let new_sets = [pits, wumpuses, gold, obstacles, stench_sources];
        for (index, &new_set) in new_sets.iter().enumerate() {
            self.flag_sets[index] = CellSet::select_set(lane_mask, new_set, self.flag_sets[index]);
        }
        let [.., visited_cells] = &mut self.flag_sets;
        let [vertical_origins, horizontal_origins] = &mut self.wall_bump_origins;
        for set in [visited_cells, &mut self.bumped_obstacles, vertical_origins, horizontal_origins] {
            *set = set.keep_lanes(!lane_mask);
        }
    }

    /// Returns the cells that have any of `flags`.
    #[inline(always)]
    fn get_flagged_cells(&self, flags: u8) -> CellSet<L, N> {
        let mut cells = self.geometry.create_empty_set();
        for (index, stored_flag) in STORED_FLAGS.iter().enumerate() {
            if flags & stored_flag != 0 {
                cells = cells | self.flag_sets[index];
            }
        }
        cells
    }
}

impl<L: Lanes, const N: usize> BoardStorage<BitboardGeometry<L, N>> for BitboardStorage<L, N> {
    #[inline(always)]
    fn get_geometry(&self) -> BitboardGeometry<L, N> {
        self.geometry
    }

    #[inline(always)]
    fn has_any_flag(&self, position: CellSet<L, N>, flags: u8) -> L::Mask {
        position.intersects_set(self.get_flagged_cells(flags))
    }

    #[inline(always)]
    fn has_adjacent_flag(&self, position: CellSet<L, N>, flags: u8) -> L::Mask {
        self.has_any_flag(self.geometry.get_adjacent_set(position), flags)
    }

    #[inline(always)]
    fn is_blocked(&self, position: CellSet<L, N>) -> L::Mask {
        (position & !self.get_flagged_cells(OBSTACLE)).is_empty()
    }

    #[inline(always)]
    fn cast_ray(
        &mut self,
        origin: CellSet<L, N>,
        direction: Direction<L>,
        flags: u8,
        lane_mask: L::Mask,
    ) -> CellSet<L, N> {
        let stop_cells = self.get_flagged_cells(flags | OBSTACLE);
        let [width, height] = self.geometry.size;
        let mut ray_end = origin.keep_lanes(lane_mask);
        let mut ray_cells = origin;
        for distance in 2..width.max(height) {
            ray_end = self.geometry.get_neighbour(ray_end & !stop_cells, direction);
            ray_cells = ray_cells | ray_end;
            if distance % RAY_EXIT_TEST_INTERVAL == 0 && !(!ray_end.is_empty()).is_any_set() {
                break;
            }
        }
        ray_cells & stop_cells
    }

    #[inline(always)]
    fn get_neighbour_status(&self, position: CellSet<L, N>) -> L {
        let mut status = self.geometry.get_zero_word();
        for (direction, &neighbour) in self.geometry.get_neighbours(position).iter().enumerate() {
            let wall_bump = position & self.wall_bump_origins[direction / 2] & self.geometry.edges[direction];
            let has_bumped = !(wall_bump | (neighbour & self.bumped_obstacles)).is_empty();
            status = status
                | self.has_any_flag(neighbour, VISITED).select_or_zero(1 << (2 * direction))
                | has_bumped.select_or_zero(2 << (2 * direction));
        }
        status
    }

    #[inline(always)]
    fn mark_visited(&mut self, position: CellSet<L, N>) {
        let [.., visited_cells] = &mut self.flag_sets;
        *visited_cells = *visited_cells | position;
    }

    #[inline(always)]
    fn record_bump(&mut self, position: CellSet<L, N>, direction: Direction<L>, lane_mask: L::Mask) {
        let target = self.geometry.get_neighbour(position, direction);
        self.bumped_obstacles = self.bumped_obstacles | target.keep_lanes(lane_mask);
        let is_wall = lane_mask & target.is_empty();
        let [vertical_origins, horizontal_origins] = &mut self.wall_bump_origins;
        *vertical_origins = *vertical_origins | position.keep_lanes(is_wall & !direction.is_horizontal());
        *horizontal_origins = *horizontal_origins | position.keep_lanes(is_wall & direction.is_horizontal());
    }

    #[inline(always)]
    fn clear_flags(&mut self, position: CellSet<L, N>, flags: u8, lane_mask: L::Mask) {
        for (index, stored_flag) in STORED_FLAGS.iter().enumerate() {
            if flags & stored_flag != 0 {
                self.flag_sets[index] = self.flag_sets[index] & !position.keep_lanes(lane_mask);
            }
        }
    }
}
