//! Board storage for one board of any size, with one byte of flags per cell.
//!
//! Cells are generated lazily. The draw of each cell has a fixed index in the game's random stream, so it can
//! be made when the player first perceives the cell. A game that ends after three steps on a board of
//! 250 x 250 generates about ten cells, and the next game clears only those.

use std::sync::Arc;

use wm_core::random::Rng;

use super::grid_geometry::{ByteGrid, GridGeometry};
use super::traits::BoardStorage;
use crate::board::{Board, BoardContents};
use crate::cell::{
    BUMPED, Cell, Direction, GOLD, OBSTACLE, PIT, START_CELL, STENCH_SOURCE, VISITED, WUMPUS,
    get_adjacent_cells, pack_cell, unpack_cell,
};
use crate::lanes::Mask;
use crate::world::{World, decide_terrain};

/// The cell's stored flags are complete.
const GENERATED: u8 = 32;

/// The source of the flags of cells that are not yet generated.
#[derive(Clone)]
enum CellSource {
    /// The next draw of `rng` is that of the first two cells.
    Random {
        rng: Rng,
        thresholds: [u64; 3],
    },
    Fixed(Arc<BoardContents>),
}

#[derive(Clone)]
pub struct GridStorage {
    /// The width and the height.
    size: [u32; 2],
    source: CellSource,
    cell_flags: ByteGrid,
    /// `cell_flags` is zero except at these cells and their neighbours.
    dirty_cells: Vec<Cell>,
    /// The cell of each live wumpus that is not the first in its cell.
    extra_wumpuses: Vec<Cell>,
    /// The array of the Fisher-Yates shuffle. Each element is stored xor its index, so all zeros is the
    /// identity permutation.
    permutation: Vec<u16>,
    /// The pairs of indices that the current shuffle has swapped, which must be zeroed after it.
    swapped_indices: Vec<[usize; 2]>,
}

impl GridStorage {
    /// Creates an empty board of one cell.
    pub fn new() -> Self {
        let mut storage = Self {
            size: [1, 1],
            source: CellSource::Fixed(Arc::default()),
            cell_flags: ByteGrid::default(),
            dirty_cells: Vec::new(),
            extra_wumpuses: Vec::new(),
            permutation: Vec::new(),
            swapped_indices: Vec::new(),
        };
        storage.reset_cells([1, 1]);
        storage
    }

    /// Clears the previous board, and sets the `size` of the next.
    fn reset_cells(&mut self, size: [u32; 2]) {
        for cell in self.dirty_cells.drain(..) {
            self.cell_flags.clear_neighbourhood(cell);
        }
        self.extra_wumpuses.clear();
        self.size = size;
        self.add_flags(START_CELL, GENERATED);
    }

    #[inline(always)]
    fn add_flags(&mut self, cell: Cell, flags: u8) {
        self.cell_flags[cell] |= flags;
        self.dirty_cells.push(cell);
    }

    pub fn load_fixed_board(&mut self, contents: Arc<BoardContents>) {
        self.reset_cells(contents.size);
        self.extra_wumpuses.extend(&contents.extra_wumpuses);
        self.source = CellSource::Fixed(contents);
    }

    /// Chooses the cells of the wumpuses and the gold now, and keeps `rng` to generate the terrain lazily.
    pub fn load_random_board(&mut self, world: &World, mut rng: Rng) {
        self.reset_cells(world.get_size());
        let free_cell_count = world.free_cell_count() as usize;
        self.permutation.resize(free_cell_count, 0);
        for (item_count, item_flags) in [(world.wumpuses, WUMPUS | STENCH_SOURCE), (world.gold, GOLD)] {
            for filled_index in 0..item_count as usize {
                let drawn_index = filled_index + rng.next_below(free_cell_count - filled_index);
                let cell_index = self.swap_elements(filled_index, drawn_index);
                self.add_flags(world.to_cell(cell_index.into()), item_flags);
            }
        }
        for [filled_index, drawn_index] in self.swapped_indices.drain(..) {
            self.permutation[filled_index] = 0;
            self.permutation[drawn_index] = 0;
        }
        self.source = CellSource::Random { rng, thresholds: world.compute_terrain_thresholds() };
    }

    /// Swaps two elements of `permutation`, and returns the one that moves to `filled_index`.
    #[inline(always)]
    fn swap_elements(&mut self, filled_index: usize, drawn_index: usize) -> u16 {
        let displaced_element = self.permutation[filled_index] ^ filled_index as u16;
        let drawn_element = self.permutation[drawn_index] ^ drawn_index as u16;
        self.permutation[filled_index] = drawn_element ^ filled_index as u16;
        self.permutation[drawn_index] = displaced_element ^ drawn_index as u16;
        self.swapped_indices.push([filled_index, drawn_index]);
        drawn_element
    }

    /// Returns the flags of `cell`, whether or not it has been generated. A wall counts as an obstacle.
    #[inline(always)]
    fn compute_flags(&self, cell: Cell) -> u8 {
        let stored_flags = self.cell_flags[cell];
        if stored_flags & GENERATED != 0 {
            return stored_flags;
        }
        let [x, y] = unpack_cell(cell);
        let [width, height] = self.size;
        if x == 0 || y == 0 || x > width || y > height {
            return OBSTACLE;
        }
        match &self.source {
            CellSource::Fixed(contents) => contents.cell_flags.get(&cell).copied().unwrap_or(0),
            CellSource::Random { rng, thresholds } => {
                // The start cell has no draw, so the cell (2, 1) has index 0.
                let cell_index = (y - 1) * width + x - 2;
                let draw = (rng.peek_u64((cell_index / 2).into()) << (cell_index % 2 * 32)) >> 32;
                let is_below = [draw < thresholds[0], draw < thresholds[1], draw < thresholds[2]];
                let [has_pit, has_obstacle] = decide_terrain(is_below, stored_flags != 0);
                let terrain_flags =
                    has_pit.select_or_zero(PIT.into()) | has_obstacle.select_or_zero(OBSTACLE.into());
                stored_flags | terrain_flags as u8
            }
        }
    }

    #[inline(always)]
    fn generate_neighbours(&mut self, cell: Cell) {
        self.dirty_cells.push(cell);
        // The loop is unrolled so that each direction has its own branches, which are easier to predict.
        let [up, down, right, left] = get_adjacent_cells(cell);
        self.cell_flags[up] = self.compute_flags(up) | GENERATED;
        self.cell_flags[down] = self.compute_flags(down) | GENERATED;
        self.cell_flags[right] = self.compute_flags(right) | GENERATED;
        self.cell_flags[left] = self.compute_flags(left) | GENERATED;
    }

    /// Returns the current contents of every cell, including the cells that are not yet generated.
    pub fn to_board(&self) -> Board {
        let [width, height] = self.size;
        let mut board = Board { width: width.into(), height: height.into(), ..Board::default() };
        for y in 1..=height {
            for x in 1..=width {
                let cell_flags = self.compute_flags(pack_cell(x, y));
                for (item_flag, item_coordinates) in [
                    (PIT, &mut board.pits),
                    (WUMPUS, &mut board.wumpuses),
                    (GOLD, &mut board.gold),
                    (OBSTACLE, &mut board.obstacles),
                ] {
                    if cell_flags & item_flag != 0 {
                        item_coordinates.push([x.into(), y.into()]);
                    }
                }
            }
        }
        board.wumpuses.extend(self.extra_wumpuses.iter().map(|&cell| unpack_cell(cell).map(i64::from)));
        board
    }
}

impl BoardStorage<GridGeometry> for GridStorage {
    fn get_geometry(&self) -> GridGeometry {
        GridGeometry
    }

    #[inline(always)]
    fn has_any_flag(&self, position: Cell, flags: u8) -> bool {
        self.cell_flags[position] & flags != 0
    }

    #[inline(always)]
    fn has_adjacent_flag(&self, position: Cell, flags: u8) -> bool {
        let mut adjacent_flags = 0;
        for neighbour in get_adjacent_cells(position) {
            adjacent_flags |= self.cell_flags[neighbour];
        }
        adjacent_flags & flags != 0
    }

    #[inline(always)]
    fn is_blocked(&self, position: Cell) -> bool {
        self.has_any_flag(position, OBSTACLE)
    }

    #[inline(always)]
    fn cast_ray(&mut self, origin: Cell, direction: Direction, flags: u8, lane_mask: bool) -> Cell {
        let mut cell = origin;
        while lane_mask && !self.has_any_flag(cell, flags | OBSTACLE) {
            if !self.has_any_flag(direction.move_cell(cell), GENERATED) {
                self.generate_neighbours(cell);
            }
            cell = direction.move_cell(cell);
        }
        cell
    }

    #[inline(always)]
    fn get_neighbour_status(&self, position: Cell) -> u32 {
        let mut status = 0;
        for &neighbour in get_adjacent_cells(position).iter().rev() {
            // `VISITED` and `BUMPED` are the two highest bits of the flags.
            status = status << 2 | u32::from(self.cell_flags[neighbour] >> VISITED.trailing_zeros());
        }
        status
    }

    #[inline(always)]
    fn mark_visited(&mut self, position: Cell) {
        if !self.has_any_flag(position, VISITED) {
            self.cell_flags[position] |= VISITED;
            self.generate_neighbours(position);
        }
    }

    #[inline(always)]
    fn record_bump(&mut self, position: Cell, direction: Direction, lane_mask: bool) {
        self.cell_flags[direction.move_cell(position)] |= lane_mask.select_or_zero(BUMPED.into()) as u8;
    }

    #[inline(always)]
    fn clear_flags(&mut self, position: Cell, flags: u8, lane_mask: bool) {
        if flags & WUMPUS != 0
            && let Some(index) = self.extra_wumpuses.iter().position(|&cell| lane_mask && cell == position)
        {
            self.extra_wumpuses.swap_remove(index);
        } else {
            self.cell_flags[position] &= !lane_mask.select_or_zero(flags.into()) as u8;
        }
    }
}
