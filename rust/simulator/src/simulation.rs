//! The entry point for playing many games into a log, on any number of threads.

use std::ops::Range;
use std::sync::Arc;

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::parallel::parallel_map_ordered;
use wm_core::validation::{check_probability, check_range};

use crate::agents::{Agent, Player, SimulatorAgent, SingleGameAdapter};
use crate::batch::BatchBoards;
use crate::board::Board;
use crate::board_source::BoardSource;
use crate::fields::{ObservationField, select_fields};
use crate::rules::Rules;
use crate::simulator::{Simulator, SimulatorConfig, validate_game_count};
use crate::world::World;

/// The settings that determine a sequence of games, excluding the agent.
#[derive(Clone)]
pub struct Simulation {
    pub rules: Rules,
    /// The distribution of the boards, if `boards` is empty.
    pub world: World,
    /// If this list is not empty, board number `i` is the board at index `i` modulo the list's length.
    pub boards: Vec<Board>,
    /// The number of consecutive games on each board: game `i` is played on board number `i / tries`.
    pub tries: u64,
    pub seed: u64,
    /// The probability that the agent's action is replaced by a random one.
    pub slip: f64,
    /// The features to record in addition to the default features of `rules`.
    pub extra_features: Vec<String>,
}

impl Simulation {
    /// Plays the games `game_numbers`, and returns their log, which does not depend on `thread_count`.
    pub fn play_games<'a>(
        &self,
        player: &Player<'a>,
        game_numbers: Range<u64>,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<Log> {
        let config = self.create_config()?;
        let game_count = validate_game_count(&game_numbers)?;
        let create_simulator = || -> Result<Simulator<'a>> {
            Ok(Simulator::new(Arc::clone(&config), SimulatorAgent::from_player(player, config.rules)?))
        };
        let chunk_size = choose_chunk_size(&config.board_source, game_count, thread_count);
        if thread_count == 1 || chunk_size >= game_count {
            return create_simulator()?.play_games(self.seed, game_numbers, job_context);
        }
        let chunk_ranges = game_numbers
            .clone()
            .step_by(chunk_size)
            .map(|first_game| first_game..game_numbers.end.min(first_game.saturating_add(chunk_size as u64)));
        let play_chunk = |thread_simulator: &mut Option<Simulator<'a>>, chunk_range| {
            let simulator = match thread_simulator {
                Some(simulator) => simulator,
                None => thread_simulator.insert(create_simulator()?),
            };
            simulator.play_chunk(self.seed, chunk_range, job_context)
        };
        let mut recorder = config.create_recorder();
        recorder.start_log(game_count);
        let append_chunk = |chunk| recorder.append_chunk(chunk);
        parallel_map_ordered(job_context, thread_count, chunk_ranges, || None, play_chunk, append_chunk)?;
        config.build_log(&mut recorder, game_numbers.start, thread_count, job_context)
    }

    /// Plays the games `game_numbers` with `agent`, one at a time and on the calling thread.
    pub fn play_with_agent(
        &self,
        agent: &mut impl Agent,
        game_numbers: Range<u64>,
        job_context: &JobContext,
    ) -> Result<Log> {
        let agent = SimulatorAgent::PerLane(Box::new(SingleGameAdapter(agent)));
        let mut simulator = Simulator::new(self.create_config()?, agent);
        // An `Agent` has memory for one game, so it cannot play a batch.
        simulator.instruction_set = None;
        simulator.play_games(self.seed, game_numbers, job_context)
    }

    /// Validates the settings once, and returns a simulator for a thread that will play many seeds.
    pub fn create_simulator<'a>(&self, player: &Player<'a>) -> Result<Simulator<'a>> {
        let config = self.create_config()?;
        Ok(Simulator::new(config, SimulatorAgent::from_player(player, self.rules)?))
    }

    /// Validates the settings, and converts them to the form that simulators share.
    fn create_config(&self) -> Result<Arc<SimulatorConfig>> {
        self.rules.validate_settings()?;
        let board_source = BoardSource::new(self.world, &self.boards)?;
        check_probability("slip", self.slip)?;
        check_range("tries", self.tries, 1, u32::MAX.into())?;
        let (belief_fields, fields) = select_fields(&self.rules, &self.extra_features)?
            .into_iter()
            .partition(ObservationField::is_belief);
        Ok(Arc::new(SimulatorConfig {
            rules: self.rules,
            slip_probability: self.slip,
            fields,
            belief_fields,
            tries: self.tries,
            // A batch gives each game a new board.
            batch_boards: BatchBoards::new(&board_source).filter(|_| self.tries == 1),
            board_source,
        }))
    }
}

/// Returns the number of games that a worker thread plays before it passes its result to the calling thread.
///
/// Games on small boards are short, so their chunks must be large to amortize that transfer. Games on large
/// boards may be long, so their chunks may be as small as one game.
fn choose_chunk_size(board_source: &BoardSource, game_count: usize, thread_count: usize) -> usize {
    const CHUNKS_PER_THREAD: usize = 4;
    const MIN_CELLS_PER_CHUNK: usize = 50_000;
    const MAX_CHUNK_SIZE: usize = 8192;
    let [width, height] = board_source.get_first_size();
    let min_chunk_size = (MIN_CELLS_PER_CHUNK / (width * height) as usize).max(1);
    game_count
        .div_ceil(CHUNKS_PER_THREAD * thread_count)
        .clamp(min_chunk_size, min_chunk_size.max(MAX_CHUNK_SIZE))
}
