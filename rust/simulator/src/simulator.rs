//! Plays games on one thread: in batches where the boards allow it, and otherwise one at a time.

use std::ops::Range;
use std::sync::Arc;

use wm_core::error::{Error, Result};
use wm_core::job::{CancellationPoller, JobContext};
use wm_core::limits;
use wm_core::log::Log;
use wm_core::random::RngStream;

use crate::action::Action;
use crate::agents::{LaneAgent, SimulatorAgent};
use crate::batch::{BatchBoards, BatchConfig, BatchRunner};
use crate::belief_log::append_belief_fields;
use crate::board_source::BoardSource;
use crate::board_storage::GridGeometry;
use crate::fields::ObservationField;
use crate::game::Game;
use crate::hazard_map::GridMap;
use crate::lane_rng::LaneRng;
use crate::lanes::{InstructionSet, join_halves};
use crate::recorder::{RecordedChunk, Recorder};
use crate::row_key::unpack_action;
use crate::rules::Rules;
use crate::turn::TurnRunner;

/// Returns the length of `game_numbers`, or an error if it is zero or too large for one log.
pub fn validate_game_count(game_numbers: &Range<u64>) -> Result<usize> {
    // A game of one step has two rows.
    const MAX_GAMES: u64 = limits::MAX_LOG_ROWS as u64 / 2;
    let game_count = game_numbers.end.saturating_sub(game_numbers.start);
    if !(1..=MAX_GAMES).contains(&game_count) {
        let hint = format!("pass 1 to {MAX_GAMES}, or call simulate_batches for more games");
        return Err(Error::invalid_argument(format!("games is {game_count}"), hint));
    }
    Ok(game_count as usize)
}

/// The validated settings that all the threads and seeds of a simulation share.
pub struct SimulatorConfig {
    pub rules: Rules,
    pub slip_probability: f64,
    /// The features that the recorder stores during play.
    pub fields: Vec<ObservationField>,
    /// The features that are computed from the recorded log.
    pub belief_fields: Vec<ObservationField>,
    pub board_source: BoardSource,
    /// The number of consecutive games on each board.
    pub tries: u64,
    /// The form of `board_source` for batches, or `None` if its games cannot be played in batches.
    pub batch_boards: Option<BatchBoards>,
}

impl SimulatorConfig {
    pub fn create_recorder(&self) -> Recorder {
        Recorder::new(self.rules, self.fields.clone())
    }

    /// Removes the games of `recorder`, and returns them as a log with all the features.
    pub fn build_log(
        &self,
        recorder: &mut Recorder,
        first_game: u64,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<Log> {
        let log = recorder.build_log(first_game, job_context)?;
        if self.belief_fields.is_empty() {
            return Ok(log);
        }
        append_belief_fields(&log, self.rules, &self.belief_fields, thread_count, job_context)
    }

    /// Plays `game_numbers` one at a time into `recorder`. `game` is scratch storage.
    fn play_sequentially(
        &self,
        game: &mut Game,
        agent: &mut SimulatorAgent,
        seed: u64,
        game_numbers: Range<u64>,
        recorder: &mut Recorder,
        poller: &mut CancellationPoller,
    ) -> Result<()> {
        let mut turn_runner = TurnRunner::new(GridGeometry, self.slip_probability);
        let mut agent = agent.create_lane_agent(GridGeometry, GridMap::default, self.rules);
        for game_number in game_numbers {
            let board_number = game_number / self.tries;
            match &self.board_source {
                BoardSource::Random(world) => {
                    game.start_in_world(world, seed, board_number);
                    poller.record_work(world.item_count() as usize)?;
                }
                BoardSource::Fixed(boards) => {
                    let board_index = (board_number % boards.len() as u64) as usize;
                    game.start_on_contents(Arc::clone(&boards[board_index]));
                }
            }
            turn_runner.replace_rng(LaneRng::new(seed, RngStream::Agent, game_number, 0), true);
            agent.start_games(true, game_number)?;
            loop {
                let key = join_halves(turn_runner.play_turn(&mut game.lane, &mut agent)?);
                recorder.append_rows(&[key])?;
                poller.record_work(1 + agent.take_work_units())?;
                if unpack_action(key) == Action::NONE {
                    break;
                }
            }
            recorder.end_game(game.to_summary())?;
            poller.add_progress(1);
        }
        Ok(())
    }
}

/// Plays the games of a `Simulation` under any seed, on the calling thread. Its buffers and its agent's
/// caches are reused from one call to the next.
pub struct Simulator<'a> {
    config: Arc<SimulatorConfig>,
    agent: SimulatorAgent<'a>,
    /// The instruction set of batches. With `None`, every game is played sequentially.
    pub(crate) instruction_set: Option<InstructionSet>,
    batch_runner: BatchRunner,
    game: Game,
    recorder: Recorder,
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(config: Arc<SimulatorConfig>, agent: SimulatorAgent<'a>) -> Self {
        Self {
            agent,
            instruction_set: InstructionSet::detect_available().next(),
            batch_runner: BatchRunner::default(),
            game: Game::new(config.rules),
            recorder: config.create_recorder(),
            config,
        }
    }

    /// Plays the games `game_numbers` of `seed`, and returns the same log as `Simulation::play_games`.
    pub fn play_games(
        &mut self,
        seed: u64,
        game_numbers: Range<u64>,
        job_context: &JobContext,
    ) -> Result<Log> {
        self.record_games(seed, game_numbers.clone(), job_context)?;
        self.config.build_log(&mut self.recorder, game_numbers.start, 1, job_context)
    }

    /// Plays the games `game_numbers` of `seed`, as one part of a log that several threads produce.
    pub(crate) fn play_chunk(
        &mut self,
        seed: u64,
        game_numbers: Range<u64>,
        job_context: &JobContext,
    ) -> Result<RecordedChunk> {
        self.record_games(seed, game_numbers, job_context)?;
        Ok(self.recorder.take_chunk())
    }

    fn record_games(&mut self, seed: u64, game_numbers: Range<u64>, job_context: &JobContext) -> Result<()> {
        let Self { config, agent, instruction_set, batch_runner, game, recorder } = self;
        let poller = &mut CancellationPoller::new(job_context);
        let game_count = validate_game_count(&game_numbers)?;
        recorder.start_log(game_count);
        if let Some(instruction_set) = *instruction_set
            && let Some(boards) = &config.batch_boards
            && let Some(representation) = boards.choose_representation(agent, instruction_set, game_count)
        {
            let mut first_game = game_numbers.start;
            while first_game < game_numbers.end {
                let batch_config = BatchConfig {
                    rules: config.rules,
                    slip_probability: config.slip_probability,
                    boards,
                    instruction_set,
                    representation,
                    seed,
                    first_game,
                    game_count: game_numbers.end - first_game,
                };
                let started_count = batch_runner.play_batch(batch_config, agent, poller)?;
                for segment in batch_runner.iter_segments() {
                    recorder.append_rows(segment.rows)?;
                    recorder.append_summaries(segment.summaries)?;
                    poller.add_progress(segment.summaries.len());
                    // A game that is too long for a batch is replayed from its start.
                    if let Some(game_index) = segment.unfinished_game {
                        let game_number = first_game + game_index as u64;
                        config.play_sequentially(
                            game,
                            agent,
                            seed,
                            game_number..game_number + 1,
                            recorder,
                            poller,
                        )?;
                    }
                }
                first_game += started_count as u64;
            }
        } else {
            config.play_sequentially(game, agent, seed, game_numbers, recorder, poller)?;
        }
        poller.flush_progress()
    }
}
