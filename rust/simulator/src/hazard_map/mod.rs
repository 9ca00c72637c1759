//! A player's map of the hazards: what the percepts imply about each cell, and routes over the visited cells.
//!
//! The agents `cautious` and `gambler` act on this map, and the belief features describe it.

mod bitboard_map;
mod grid_map;
mod lane_grid_maps;
mod risk;
mod set_geometry;
mod traits;

pub use bitboard_map::{BitboardMap, get_map_size};
pub use grid_map::GridMap;
pub use lane_grid_maps::LaneGridMaps;
pub use risk::{Inventory, classify_risk};
pub use set_geometry::SetGeometry;
pub use traits::{BLOCKED, BREEZE, HazardMap, NO_PIT, NO_WUMPUS, STENCH, VISITED};
