//! An explicit board layout, and its validation.

use hashbrown::HashMap;
use wm_core::error::{Error, Result};
use wm_core::limits;
use wm_core::validation::check_range;

use crate::cell::{Cell, GOLD, OBSTACLE, PIT, STENCH_SOURCE, WUMPUS, pack_cell};

pub fn validate_board_size(width: u64, height: u64) -> Result<()> {
    check_range("width", width, 1, limits::MAX_BOARD_SIDE)?;
    check_range("height", height, 1, limits::MAX_BOARD_SIDE)
}

/// The layout of a board. Each item is given by its coordinates `[x, y]`, and `[1, 1]` is the lower left
/// cell.
#[derive(Clone, Default)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Board {
    pub width: u64,
    pub height: u64,
    pub pits: Vec<[i64; 2]>,
    pub wumpuses: Vec<[i64; 2]>,
    pub gold: Vec<[i64; 2]>,
    pub obstacles: Vec<[i64; 2]>,
}

/// A validated board, indexed by cell.
#[derive(Default)]
pub struct BoardContents {
    /// The width and the height.
    pub size: [u32; 2],
    /// The flags of each non-empty cell.
    pub cell_flags: HashMap<Cell, u8>,
    /// The cell of each wumpus that is not the first in its cell, because a flag can represent only one
    /// wumpus.
    pub extra_wumpuses: Vec<Cell>,
}

impl Board {
    pub fn contains_coordinates(&self, [x, y]: [i64; 2]) -> bool {
        (1..=self.width as i64).contains(&x) && (1..=self.height as i64).contains(&y)
    }

    /// Returns an error if the size is out of range or an item is in an invalid cell.
    pub fn validate_layout(&self) -> Result<()> {
        self.to_contents().map(drop)
    }

    /// Validates the board, and indexes its items by cell.
    pub(crate) fn to_contents(&self) -> Result<BoardContents> {
        let &Self { width, height, .. } = self;
        validate_board_size(width, height)?;
        let mut contents = BoardContents { size: [width as u32, height as u32], ..BoardContents::default() };
        // Obstacles are processed first, so that every other item can be checked against them.
        for (item_name, item_flags, item_coordinates) in [
            ("obstacle", OBSTACLE, &self.obstacles),
            ("pit", PIT, &self.pits),
            ("wumpus", WUMPUS | STENCH_SOURCE, &self.wumpuses),
            ("gold", GOLD, &self.gold),
        ] {
            for &[x, y] in item_coordinates {
                let create_error = |problem: &str| {
                    let message = format!("the {item_name} at ({x}, {y}) {problem}");
                    Error::invalid_argument(message, format!("move the {item_name} to another cell"))
                };
                if !self.contains_coordinates([x, y]) {
                    let problem = format!("is outside the board, which spans (1, 1) to ({width}, {height})");
                    return Err(create_error(&problem));
                }
                if [x, y] == [1, 1] {
                    return Err(create_error("is in the cell where the agent starts"));
                }
                let cell = pack_cell(x as u32, y as u32);
                let cell_flags = contents.cell_flags.entry(cell).or_default();
                if *cell_flags & OBSTACLE != 0 && item_flags != OBSTACLE {
                    return Err(create_error("shares its cell with an obstacle"));
                }
                if *cell_flags & item_flags & GOLD != 0 {
                    return Err(create_error("shares its cell with another pot"));
                }
                if *cell_flags & item_flags & WUMPUS != 0 {
                    contents.extra_wumpuses.push(cell);
                }
                *cell_flags |= item_flags;
            }
        }
        Ok(contents)
    }
}
