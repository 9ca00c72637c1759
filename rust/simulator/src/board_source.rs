//! The boards of a simulation: generated at random, or listed by the caller.

use std::sync::Arc;

use wm_core::error::Result;

use crate::board::{Board, BoardContents};
use crate::world::World;

pub enum BoardSource {
    Random(World),
    /// A non-empty list. Board number `i` is the board at index `i` modulo the list's length.
    Fixed(Vec<Arc<BoardContents>>),
}

impl BoardSource {
    /// Validates `world` and `boards`. The source is `boards`, or `world` if that list is empty.
    pub fn new(world: World, boards: &[Board]) -> Result<Self> {
        world.validate_parameters()?;
        if boards.is_empty() {
            return Ok(Self::Random(world));
        }
        let contents = boards.iter().map(|board| board.to_contents().map(Arc::new));
        contents.collect::<Result<_>>().map(Self::Fixed)
    }

    /// Returns the width and height of the first game's board.
    pub fn get_first_size(&self) -> [u32; 2] {
        match self {
            Self::Random(world) => world.get_size(),
            Self::Fixed(boards) => boards[0].size,
        }
    }
}
