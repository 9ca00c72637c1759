//! The three representations of a board during play.
//!
//! `BitboardStorage` holds one small board in each SIMD lane, and `LaneGridStorage` one random board of any
//! size. `GridStorage` holds a single board of any kind, with one byte per cell. Each has a `Geometry`, which
//! defines how a position is represented.

mod bitboard_geometry;
mod bitboard_layout;
mod bitboards;
mod cell_set;
mod grid;
mod grid_geometry;
mod lane_grid;
mod lane_grid_storage;
mod lane_items;
mod traits;

pub use bitboard_geometry::{BitboardGeometry, MAX_SET_WORDS, count_set_words};
pub use bitboard_layout::{LAYER_COUNT, encode_layers, generate_layers};
pub use bitboards::BitboardStorage;
pub use cell_set::CellSet;
pub use grid::GridStorage;
pub use grid_geometry::{ByteGrid, GridGeometry};
pub use lane_grid::LaneGridGeometry;
pub use lane_grid_storage::LaneGridStorage;
pub use lane_items::{MAX_BATCH_ITEMS, draw_item_cells};
pub use traits::{BoardStorage, Geometry, MaskOf};
