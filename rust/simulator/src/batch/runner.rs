//! The game loop of a batch, and its specialization for each instruction set and board representation.

use fearless_simd::Simd;
use wm_core::error::Result;
use wm_core::job::CancellationPoller;

use super::config::{
    BatchConfig, GAME_ARRAY_LENGTH, GAMES_PER_LANE, MAX_ROUNDS, MIN_LANE_GRID_LANES, Representation,
    START_ROUND_LIMIT, TURNS_PER_ROUND,
};
use super::queue::{GameQueue, QueuedStorage};
use super::trace::{GameCounts, Segment, Trace, pack_end_record};
use crate::agents::{AnyLaneAgent, LaneAgent, SimulatorAgent};
use crate::board_storage::{
    BitboardGeometry, BitboardStorage, Geometry, LaneGridGeometry, LaneGridStorage, MAX_SET_WORDS,
};
use crate::hazard_map::{BitboardMap, HazardMap, LaneGridMaps};
use crate::lane_games::LaneGames;
use crate::lanes::{InstructionSet, Lanes, Mask, Vector, with_simd};
use crate::turn::TurnRunner;
use crate::world::World;

/// Plays batches, and reuses its buffers between them.
#[derive(Default)]
pub struct BatchRunner {
    queue: GameQueue,
    trace: Trace,
}

/// Runs `operation` with the instruction set of `simd`, in a function that is not inlined. A single function
/// for all board sizes would be slow to compile, and would overflow the stack in a debug build.
#[inline(never)]
fn run_vectorized<S: Simd, R>(simd: S, operation: impl FnOnce() -> R) -> R {
    simd.vectorize(operation)
}

impl BatchRunner {
    /// Plays as many of the first games of `config` as fit in a batch, and returns the number that it
    /// started.
    pub fn play_batch(
        &mut self,
        config: BatchConfig,
        agent: &mut SimulatorAgent,
        poller: &mut CancellationPoller,
    ) -> Result<usize> {
        let max_game_count = (GAMES_PER_LANE * config.instruction_set.lane_count()) as u64;
        let config = BatchConfig { game_count: config.game_count.min(max_game_count), ..config };
        with_simd!(config.instruction_set, simd => self.dispatch_representation(simd, &config, agent, poller))
    }

    /// Yields the games of the last batch, in order.
    pub fn iter_segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.trace.iter_segments()
    }

    fn dispatch_representation<S: Simd>(
        &mut self,
        simd: S,
        config: &BatchConfig,
        agent: &mut SimulatorAgent,
        poller: &mut CancellationPoller,
    ) -> Result<usize> {
        // The constant conditions avoid compiling cases that `BatchBoards::choose_representation` excludes.
        let counts = match config.representation {
            Representation::LaneGrid(world) if const { Vector::<S>::LANE_COUNT >= MIN_LANE_GRID_LANES } => {
                self.play_on_lane_grids(simd, config, world, agent, poller)
            }
            Representation::Bitboards { word_count: 3.. }
                if const { 2 * MAX_SET_WORDS <= Vector::<S>::LANE_COUNT } =>
            {
                self.play_on_bitboards::<S, MAX_SET_WORDS>(simd, config, agent, poller)
            }
            Representation::Bitboards { word_count: 2 } => {
                self.play_on_bitboards::<S, 2>(simd, config, agent, poller)
            }
            Representation::Bitboards { word_count: 1 } => {
                self.play_on_bitboards::<S, 1>(simd, config, agent, poller)
            }
            _ => unreachable!("the instruction set has too few lanes for the representation"),
        }?;
        self.trace.sort_games::<Vector<S>>(counts);
        Ok(counts.started)
    }

    /// Plays a batch with `N` words per set of cells.
    fn play_on_bitboards<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        config: &BatchConfig,
        agent: &mut SimulatorAgent,
        poller: &mut CancellationPoller,
    ) -> Result<GameCounts> {
        run_vectorized(
            simd,
            #[inline(always)]
            || self.queue.enqueue_bitboards::<_, N>(Vector::create_lane_indices(simd), config),
        );
        let geometry = BitboardGeometry::<_, N>::new(Vector::create_lane_indices(simd), config.boards.size);
        let agent =
            agent.create_lane_agent(geometry, || BitboardMap::from_board_geometry(geometry), config.rules);
        run_vectorized(
            simd,
            #[inline(always)]
            || self.play_turns(simd, BitboardStorage::new(geometry), *config, agent, poller),
        )
    }

    fn play_on_lane_grids<S: Simd>(
        &mut self,
        simd: S,
        config: &BatchConfig,
        world: World,
        agent: &mut SimulatorAgent,
        poller: &mut CancellationPoller,
    ) -> Result<GameCounts> {
        let geometry =
            LaneGridGeometry { lane_indices: Vector::create_lane_indices(simd), size: config.boards.size };
        let agent = agent.create_lane_agent(geometry, || LaneGridMaps::new(geometry), config.rules);
        run_vectorized(
            simd,
            #[inline(always)]
            || {
                self.queue.enqueue_lane_grids(geometry.lane_indices, config, &world);
                self.play_turns(simd, LaneGridStorage::new(geometry, world), *config, agent, poller)
            },
        )
    }

    /// Plays the queued boards into the trace, until all games have ended or `MAX_ROUNDS` is reached.
    #[inline(always)]
    fn play_turns<S: Simd, G: Geometry<Word = Vector<S>>>(
        &mut self,
        simd: S,
        storage: impl QueuedStorage<S, G>,
        config: BatchConfig,
        mut agent: AnyLaneAgent<G, impl HazardMap<G>>,
        poller: &mut CancellationPoller,
    ) -> Result<GameCounts> {
        let lane_indices = Vector::create_lane_indices(simd);
        let lane_count = Vector::<S>::LANE_COUNT;
        let rows_per_round = TURNS_PER_ROUND * lane_count;
        let uses_rng = config.slip_probability > 0.0 || agent.uses_rng();
        if uses_rng {
            self.queue.enqueue_agent_rngs(lane_indices, &config);
        }
        let queue = &self.queue;
        let Trace { interleaved_rows, end_records, .. } = &mut self.trace;
        end_records.resize(2, [0; GAME_ARRAY_LENGTH]);
        let end_records = &mut end_records[..2];

        let mut turn_runner = TurnRunner::new(storage.get_geometry(), config.slip_probability);
        let mut games = LaneGames::new(config.rules, storage);
        let mut counts = GameCounts { started: 0, ended: 0 };
        let mut game_limit = config.game_count as usize;
        // The lanes that can start a game at the next turn. Initially that is every lane.
        let mut free_lanes = lane_indices.is_equal_to(lane_indices);
        // The index in the batch of each lane's game.
        let mut game_indices = lane_indices;

        for round in 0..MAX_ROUNDS {
            if round == START_ROUND_LIMIT {
                game_limit = counts.started;
            }
            let round_rows = round * rows_per_round..(round + 1) * rows_per_round;
            interleaved_rows.resize(round_rows.end.max(interleaved_rows.len()), 0);
            let mut row_indices = lane_indices.wrapping_add(lane_indices.splat_word(round_rows.start as u32));
            for turn_rows in interleaved_rows[round_rows].chunks_exact_mut(lane_count) {
                // Assign the next games to the free lanes in order, up to `game_limit`.
                let next_indices = lane_indices.wrapping_add(lane_indices.splat_word(counts.started as u32));
                let assigned_indices = next_indices.expand_lanes(free_lanes);
                let starting_lanes =
                    free_lanes & assigned_indices.is_less_than(lane_indices.splat_word(game_limit as u32));
                let busy_lanes = starting_lanes | !free_lanes;
                if !busy_lanes.is_any_set() {
                    return Ok(counts);
                }
                games.storage.load_queued_boards(queue, counts.started, free_lanes, starting_lanes);
                games.restart_lanes(starting_lanes);
                games.storage.prepare_turn(games.position);
                if uses_rng {
                    let rng = queue.load_agent_rngs(lane_indices, counts.started, free_lanes);
                    turn_runner.replace_rng(rng, starting_lanes);
                }
                agent.start_games(starting_lanes, config.first_game.wrapping_add(counts.started as u64))?;
                game_indices = starting_lanes.select_lanes(assigned_indices, game_indices);
                counts.started += starting_lanes.to_bitmask().count_ones() as usize;

                // A game that ended at the previous turn writes its final state at this turn.
                free_lanes = !games.is_in_progress();
                let ending_lanes = busy_lanes & free_lanes;
                let end_record = pack_end_record(
                    game_indices,
                    row_indices,
                    games.step_count,
                    games.gold_count,
                    games.outcome_code,
                );
                for (word, column) in end_record.iter().zip(&mut *end_records) {
                    word.compress_lanes(ending_lanes).store_words(&mut column[counts.ended..]);
                }
                counts.ended += ending_lanes.to_bitmask().count_ones() as usize;

                Vector::store_joined_halves(turn_runner.play_turn(&mut games, &mut agent)?, turn_rows);
                row_indices = row_indices.wrapping_add(row_indices.splat_word(lane_count as u32));
            }
            poller.record_work(rows_per_round + agent.take_work_units())?;
        }
        Ok(counts)
    }
}
