//! Sparse tables of action counts that maintain the argmax of each row.
//!
//! A *row* holds the counts of one context. A *cell* holds the count of one action in one row, and exists
//! only if the row has counted that action. Callers can cache a cell's id, so an increment costs the same
//! with five actions as with fifty thousand.

mod histogram;
mod packed;
mod table;

pub use histogram::Histogram;
pub use packed::{PACKED_ONE, PackedCount, pack_count, unpack_action, unpack_count, unpack_prediction};
pub use table::{ActionCounts, CountsMut, LONG_ROW_LENGTH, SINK_CELL, SINK_ROW};
