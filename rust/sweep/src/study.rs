//! Studies, which measure merge parameters or models on one log, or on a simulated log for each of many
//! seeds.

use std::time::{Duration, Instant};

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::parallel::parallel_map_ordered;
use wm_simulator::{Player, Simulation, Simulator};

use crate::analysis::{Analysis, LogPair};
use crate::metrics::Metrics;

fn run_analyses(
    analyses: &[Analysis],
    logs: LogPair,
    thread_count: usize,
    job_context: &JobContext,
) -> Result<Metrics> {
    let mut metrics = Metrics::default();
    for analysis in analyses {
        metrics.append_metrics(analysis.measure_logs(logs, thread_count, job_context)?);
    }
    Ok(metrics)
}

/// The games that a study simulates for each seed.
pub struct GameSource<'a, 'player> {
    pub simulation: &'a Simulation,
    pub player: &'a Player<'player>,
    pub game_count: u64,
    /// The number of games in the test log, which are numbered from `game_count` on. With 0, there is no test
    /// log.
    pub test_game_count: u64,
}

/// A list of analyses and their results. The results of completed logs remain if a later log fails or is
/// cancelled.
pub struct Study {
    analyses: Vec<Analysis>,
    metrics: Metrics,
}

impl Study {
    /// Creates a study without results. The grid of each analysis must have passed [`Grid::validate`].
    pub fn new(analyses: Vec<Analysis>) -> Self {
        Self { analyses, metrics: Metrics::default() }
    }

    pub fn get_metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Runs every analysis on `logs`, and appends the results.
    pub fn measure_logs(
        &mut self,
        logs: LogPair,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<()> {
        self.metrics.append_metrics(run_analyses(&self.analyses, logs, thread_count, job_context)?);
        Ok(())
    }

    /// Simulates and measures a log for each of `seeds`, and appends the results in the order of `seeds`.
    ///
    /// After `time_limit`, no further seed is started, except that the first `thread_count` seeds always run.
    pub fn measure_seeds<'player>(
        &mut self,
        games: &GameSource<'_, 'player>,
        seeds: &[u64],
        time_limit: Duration,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<()> {
        let deadline = Instant::now() + time_limit;
        let started_seeds = seeds
            .iter()
            .enumerate()
            .take_while(|&(index, _)| index < thread_count || Instant::now() < deadline)
            .map(|(_, &seed)| seed);
        // Each thread creates one simulator, and reuses it for all of its seeds.
        let measure_seed = |thread_simulator: &mut Option<Simulator<'player>>, seed: u64| {
            let simulator = match thread_simulator {
                Some(simulator) => simulator,
                None => thread_simulator.insert(games.simulation.create_simulator(games.player)?),
            };
            let log = simulator.play_games(seed, 0..games.game_count, job_context)?;
            let test_games = games.game_count..games.game_count.saturating_add(games.test_game_count);
            let test_log = (!test_games.is_empty())
                .then(|| simulator.play_games(seed, test_games, job_context))
                .transpose()?;
            let logs = LogPair { training_log: &log, test_log: test_log.as_ref(), measures_training: true };
            run_analyses(&self.analyses, logs, 1, job_context)
        };
        let store_metrics = |seed_metrics| {
            self.metrics.append_metrics(seed_metrics);
            Ok(())
        };
        parallel_map_ordered(job_context, thread_count, started_seeds, || None, measure_seed, store_metrics)
    }
}
