//! The inputs and size limits of a batch, and the conditions under which games can be batched.

use crate::agents::SimulatorAgent;
use crate::board::BoardContents;
use crate::board_source::BoardSource;
use crate::board_storage::{LAYER_COUNT, MAX_BATCH_ITEMS, count_set_words, encode_layers};
use crate::hazard_map::get_map_size;
use crate::lanes::{InstructionSet, MAX_LANES};
use crate::rules::Rules;
use crate::world::World;

/// The maximum number of games in a batch, per lane. It is large enough that few turns have idle lanes at the
/// end of a batch, and small enough that a batch stays in the CPU cache.
pub const GAMES_PER_LANE: usize = 128;

/// The length of an array with one word per game, padded so that a full vector can be accessed at any game.
pub const GAME_ARRAY_LENGTH: usize = (GAMES_PER_LANE + 1) * MAX_LANES;

/// The number of turns between two extensions of the trace and two polls for cancellation.
pub const TURNS_PER_ROUND: usize = 32;

/// The number of rounds after which no new game starts.
pub const START_ROUND_LIMIT: usize = 384;

/// The number of rounds after which the remaining games are left unfinished. Without this limit, one very
/// long game would extend the trace of every lane.
pub const MAX_ROUNDS: usize = START_ROUND_LIMIT + 128;

/// With fewer lanes or games, a lane grid does not repay its work per turn, its allocations and its idle lanes.
pub const MIN_LANE_GRID_LANES: usize = 8;
const MIN_LANE_GRID_GAMES: usize = 64;

/// The games of a batch, and every setting that determines them except the agent.
#[derive(Clone, Copy)]
pub struct BatchConfig<'a> {
    pub rules: Rules,
    pub slip_probability: f64,
    pub boards: &'a BatchBoards,
    pub instruction_set: InstructionSet,
    pub representation: Representation,
    pub seed: u64,
    pub first_game: u64,
    pub game_count: u64,
}

/// How the lanes of a batch store their boards.
#[derive(Clone, Copy)]
pub enum Representation {
    /// As bitboards, with this many words in a set of cells.
    Bitboards { word_count: usize },
    /// In a `LaneGridStorage` of this world.
    LaneGrid(World),
}

/// A `BoardSource` whose games can be played in batches.
pub struct BatchBoards {
    /// The width and the height of every board.
    pub size: [u32; 2],
    pub layouts: Layouts,
}

pub enum Layouts {
    Random(World),
    /// The layers of each board.
    Fixed(Vec<[u128; LAYER_COUNT]>),
}

impl BatchBoards {
    /// Returns `None` if lanes cannot represent the boards of `source`.
    pub fn new(source: &BoardSource) -> Option<Self> {
        let size = source.get_first_size();
        let is_representable = |board: &BoardContents| {
            board.size == size && count_set_words(size).is_some() && board.extra_wumpuses.is_empty()
        };
        let layouts = match source {
            BoardSource::Random(world) if world.item_count() <= MAX_BATCH_ITEMS as u64 => {
                Layouts::Random(*world)
            }
            BoardSource::Fixed(boards) if boards.iter().all(|board| is_representable(board)) => {
                Layouts::Fixed(boards.iter().map(|board| encode_layers(board)).collect())
            }
            _ => return None,
        };
        Some(Self { size, layouts })
    }

    /// Returns the fastest representation for `game_count` games, or `None` if playing one game at a time is
    /// faster.
    pub fn choose_representation(
        &self,
        agent: &SimulatorAgent,
        instruction_set: InstructionSet,
        game_count: usize,
    ) -> Option<Representation> {
        let lane_count = instruction_set.lane_count();
        let size = if agent.uses_map() { get_map_size(self.size) } else { self.size };
        if count_set_words(self.size).is_some()
            && let Some(word_count) = count_set_words(size).filter(|word_count| 2 * word_count <= lane_count)
        {
            return Some(Representation::Bitboards { word_count });
        }
        let Layouts::Random(world) = self.layouts else { return None };
        (lane_count >= MIN_LANE_GRID_LANES && game_count >= MIN_LANE_GRID_GAMES)
            .then_some(Representation::LaneGrid(world))
    }
}
