//! The parameters of random board generation, and the order of its draws.

use wm_core::error::{Error, Result};
use wm_core::validation::check_probability;

use crate::board::validate_board_size;
use crate::cell::{Cell, pack_cell};
use crate::lanes::BooleanOps;

/// The parameters of a distribution over boards. The fields are those of the Python class `World`.
///
/// The cells other than the start are indexed in row-major order. The first draws of a game choose the cells
/// of the wumpuses and then of the gold, each by a partial Fisher-Yates shuffle of those indices. Each later
/// draw decides the terrain of two cells: the first by its high 32 bits, and the second by its low 32 bits.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct World {
    pub width: u64,
    pub height: u64,
    /// The probability of a pit in each cell that has no obstacle.
    pub pits: f64,
    /// The probability of an obstacle in each cell that has no wumpus or gold.
    pub obstacles: f64,
    /// The number of wumpuses.
    pub wumpuses: u64,
    /// The number of pots of gold.
    pub gold: u64,
}

impl World {
    /// Returns an error if a parameter is out of range.
    pub fn validate_parameters(&self) -> Result<()> {
        validate_board_size(self.width, self.height)?;
        check_probability("pits", self.pits)?;
        check_probability("obstacles", self.obstacles)?;
        let free_cell_count = self.free_cell_count();
        for (name, count) in [("wumpuses", self.wumpuses), ("gold", self.gold)] {
            if count > free_cell_count {
                return Err(Error::invalid_argument(
                    format!("{name} is {count}, but the board has {free_cell_count} cells besides the start"),
                    "pass a smaller count, or a larger width or height",
                ));
            }
        }
        Ok(())
    }

    /// Returns the width and the height.
    pub(crate) fn get_size(&self) -> [u32; 2] {
        [self.width as u32, self.height as u32]
    }

    /// Returns the cell that has `cell_index`. The start has no index, so the cell (2, 1) has index 0.
    #[inline]
    pub(crate) fn to_cell(self, cell_index: u32) -> Cell {
        let width = self.width as u32;
        pack_cell((cell_index + 1) % width + 1, (cell_index + 1) / width + 1)
    }

    /// Returns the number of cells other than the start.
    pub(crate) fn free_cell_count(&self) -> u64 {
        self.width * self.height - 1
    }

    /// Returns the number of wumpuses and pots of gold. Each uses one draw.
    pub(crate) fn item_count(&self) -> u64 {
        self.wumpuses + self.gold
    }

    /// Returns the thresholds for a cell's 32-bit draw, in the order that `decide_terrain` takes: a pit, an
    /// obstacle, and either. A probability of 1 gives the threshold 2^32.
    pub(crate) fn compute_terrain_thresholds(&self) -> [u64; 3] {
        let either_probability = self.obstacles + (1.0 - self.obstacles) * self.pits;
        [self.pits, self.obstacles, either_probability]
            .map(|probability| (probability * (1u64 << 32) as f64) as u64)
    }
}

/// Returns `[has_pit, has_obstacle]` for one cell or a set of cells.
///
/// `below_pit`, `below_obstacle` and `below_either` indicate whether the cell's draw is below each of
/// `World::compute_terrain_thresholds`. `has_item` indicates whether the cell has a wumpus or gold, which
/// excludes an obstacle. In a cell without an item, the lowest range of draws gives an obstacle, and the next
/// range gives a pit.
#[inline(always)]
pub fn decide_terrain<B: BooleanOps>(
    [below_pit, below_obstacle, below_either]: [B; 3],
    has_item: B,
) -> [B; 2] {
    let has_pit = (has_item & below_pit) | (!has_item & below_either & !below_obstacle);
    let has_obstacle = !has_item & below_obstacle;
    [has_pit, has_obstacle]
}
