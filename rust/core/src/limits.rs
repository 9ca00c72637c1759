//! The maximum sizes of inputs. `docs/formats.md` lists them for users.

pub const MAX_FEATURES: usize = 1_000;
/// An action id must fit in the 20 bits that a packed prediction has for it.
pub const MAX_ACTIONS: usize = 1_000_000;
pub const MAX_HISTORY: u64 = 64;
/// Row indices are `u32`s. A longer log must be processed in batches.
pub const MAX_LOG_ROWS: usize = 2_000_000_000;
/// A packed count has 43 bits, so no count can overflow within this many steps.
pub const MAX_MODEL_STEPS: u64 = 8_000_000_000_000;
pub const MAX_BINS: u64 = 1_000;
/// A coordinate, including those of the walls, must fit in one byte.
pub const MAX_BOARD_SIDE: u64 = 250;
pub const MAX_GAME_STEPS: u64 = 100_000_000;
pub const MAX_GRID_CELLS: usize = 1_000_000;
pub const MAX_THREADS: u64 = 1_024;
/// The maximum size of a row of a text file, or of a cell of a frame. A longer row most likely has an
/// unclosed quotation mark.
pub const MAX_ROW_BYTES: usize = 16 << 20;
pub const MAX_JSON_DEPTH: usize = 64;
/// Each distinct JSON key becomes a column, with a cell in every row.
pub const MAX_JSON_KEYS: usize = 10_000;
