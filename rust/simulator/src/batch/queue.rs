//! The queue of a batch's games: the initial board and agent generator of each, ready to load into lanes.

use fearless_simd::Simd;
use wm_core::random::RngStream;

use super::config::{BatchConfig, GAME_ARRAY_LENGTH, Layouts};
use crate::board_storage::{
    BitboardGeometry, BitboardStorage, BoardStorage, CellSet, Geometry, LAYER_COUNT, LaneGridGeometry,
    LaneGridStorage, MAX_BATCH_ITEMS, draw_item_cells, generate_layers,
};
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Vector, VectorMask};
use crate::world::World;

/// An array with one word for each game.
type Column = [u32; GAME_ARRAY_LENGTH];

/// The number of halves of a generator's state.
const RNG_COLUMN_COUNT: usize = 2;

#[derive(Default)]
pub struct GameQueue {
    agent_rng_columns: Vec<Column>,
    /// For bitboards, each word of each layer. For a lane grid, the board's generator and then each item.
    board_columns: Vec<Column>,
}

/// Loads the words of consecutive games, from `game_index` on, into the lanes of `lane_mask`. The value of
/// `token` is ignored, as in `Lanes::load_words`.
#[inline(always)]
fn load_column<S: Simd>(
    column: &Column,
    token: Vector<S>,
    game_index: usize,
    lane_mask: VectorMask<S>,
) -> Vector<S> {
    token.load_words(&column[game_index..]).expand_lanes(lane_mask)
}

/// Does the same as `load_column` for the generators in the first of `columns`.
#[inline(always)]
fn load_rngs<S: Simd>(
    columns: &[Column],
    token: Vector<S>,
    game_index: usize,
    lane_mask: VectorMask<S>,
) -> LaneRng<Vector<S>> {
    LaneRng([
        load_column(&columns[0], token, game_index, lane_mask),
        load_column(&columns[1], token, game_index, lane_mask),
    ])
}

#[inline(always)]
fn store_rngs<L: Lanes>(LaneRng([low, high]): LaneRng<L>, columns: &mut [Column], game_index: usize) {
    low.store_words(&mut columns[0][game_index..]);
    high.store_words(&mut columns[1][game_index..]);
}

/// Returns the generators in `stream` of the games of `config` from `game_index` on.
#[inline(always)]
fn create_rngs<L: Lanes>(
    lane_indices: L,
    config: &BatchConfig,
    stream: RngStream,
    game_index: usize,
) -> LaneRng<L> {
    let game_offsets = lane_indices.wrapping_add(lane_indices.splat_word(game_index as u32));
    LaneRng::new(config.seed, stream, config.first_game, game_offsets)
}

impl GameQueue {
    /// Replaces the agent generators by those of the games of `config`.
    #[inline(always)]
    pub fn enqueue_agent_rngs<L: Lanes>(&mut self, lane_indices: L, config: &BatchConfig) {
        self.agent_rng_columns.resize(RNG_COLUMN_COUNT, [0; GAME_ARRAY_LENGTH]);
        for game_index in (0..config.game_count as usize).step_by(L::LANE_COUNT) {
            let rngs = create_rngs(lane_indices, config, RngStream::Agent, game_index);
            store_rngs(rngs, &mut self.agent_rng_columns, game_index);
        }
    }

    /// Replaces the boards by those of the games of `config`, as bitboards with `N` words per layer.
    #[inline(always)]
    pub fn enqueue_bitboards<L: Lanes, const N: usize>(&mut self, lane_indices: L, config: &BatchConfig) {
        self.board_columns.resize(LAYER_COUNT * N, [0; GAME_ARRAY_LENGTH]);
        let columns = &mut self.board_columns[..LAYER_COUNT * N];
        match &config.boards.layouts {
            Layouts::Random(world) => {
                let mut item_buffer = [lane_indices; MAX_BATCH_ITEMS];
                for game_index in (0..config.game_count as usize).step_by(L::LANE_COUNT) {
                    let rngs = create_rngs(lane_indices, config, RngStream::Board, game_index);
                    let layers = generate_layers::<L, N>(world, rngs, &mut item_buffer);
                    for (column_index, column) in columns.iter_mut().enumerate() {
                        layers[column_index / N].0[column_index % N].store_words(&mut column[game_index..]);
                    }
                }
            }
            Layouts::Fixed(boards) => {
                let cycled_boards =
                    boards.iter().cycle().skip((config.first_game % boards.len() as u64) as usize);
                for (game_index, layers) in cycled_boards.take(config.game_count as usize).enumerate() {
                    for (column_index, column) in columns.iter_mut().enumerate() {
                        column[game_index] = (layers[column_index / N] >> (32 * (column_index % N))) as u32;
                    }
                }
            }
        }
    }

    /// Replaces the boards by those of the games of `config` in `world`, for a `LaneGridStorage`.
    #[inline(always)]
    pub fn enqueue_lane_grids<L: Lanes>(&mut self, lane_indices: L, config: &BatchConfig, world: &World) {
        self.board_columns.resize(RNG_COLUMN_COUNT + world.item_count() as usize, [0; GAME_ARRAY_LENGTH]);
        let (rng_columns, item_columns) = self.board_columns.split_at_mut(RNG_COLUMN_COUNT);
        let mut item_buffer = [lane_indices; MAX_BATCH_ITEMS];
        for game_index in (0..config.game_count as usize).step_by(L::LANE_COUNT) {
            let rngs = create_rngs(lane_indices, config, RngStream::Board, game_index);
            store_rngs(rngs, rng_columns, game_index);
            for (cell_index, column) in
                draw_item_cells(world, rngs, &mut item_buffer).iter().zip(&mut *item_columns)
            {
                cell_index.store_words(&mut column[game_index..]);
            }
        }
    }

    /// Loads the agent generators of consecutive games, from `game_index` on, into the lanes of `lane_mask`.
    #[inline(always)]
    pub fn load_agent_rngs<S: Simd>(
        &self,
        token: Vector<S>,
        game_index: usize,
        lane_mask: VectorMask<S>,
    ) -> LaneRng<Vector<S>> {
        load_rngs(&self.agent_rng_columns, token, game_index, lane_mask)
    }
}

/// The board storage of a batch.
pub trait QueuedStorage<S: Simd, G: Geometry<Word = Vector<S>>>: BoardStorage<G> {
    /// Loads the boards of consecutive games of `queue`, from `game_index` on, into `starting_lanes`, which
    /// must be the first of `free_lanes`.
    fn load_queued_boards(
        &mut self,
        queue: &GameQueue,
        game_index: usize,
        free_lanes: VectorMask<S>,
        starting_lanes: VectorMask<S>,
    );

    /// Called before each turn with the players' positions.
    #[inline(always)]
    fn prepare_turn(&mut self, _position: G::Position) {}
}

impl<S: Simd, const N: usize> QueuedStorage<S, BitboardGeometry<Vector<S>, N>>
    for BitboardStorage<Vector<S>, N>
{
    #[inline(always)]
    fn load_queued_boards(
        &mut self,
        queue: &GameQueue,
        game_index: usize,
        free_lanes: VectorMask<S>,
        starting_lanes: VectorMask<S>,
    ) {
        let token = self.get_geometry().get_zero_word();
        let mut layers = [CellSet([token; N]); LAYER_COUNT];
        for (column_index, column) in queue.board_columns[..LAYER_COUNT * N].iter().enumerate() {
            layers[column_index / N].0[column_index % N] = load_column(column, token, game_index, free_lanes);
        }
        self.load_layers(layers, starting_lanes);
    }
}

impl<S: Simd> QueuedStorage<S, LaneGridGeometry<Vector<S>>> for LaneGridStorage<Vector<S>> {
    #[inline(always)]
    fn load_queued_boards(
        &mut self,
        queue: &GameQueue,
        game_index: usize,
        free_lanes: VectorMask<S>,
        starting_lanes: VectorMask<S>,
    ) {
        let (rng_columns, item_columns) = queue.board_columns.split_at(RNG_COLUMN_COUNT);
        let rngs = load_rngs(rng_columns, self.get_geometry().get_zero_word(), game_index, free_lanes);
        self.load_boards(rngs, |rank, item| item_columns[item][game_index + rank], starting_lanes);
    }

    #[inline(always)]
    fn prepare_turn(&mut self, position: Vector<S>) {
        self.start_turn(position);
    }
}
