//! The measurement of one grid, or one list of models, on one log and an optional test log.
//!
//! The engine computes the Markov models of a grid, except where a prediction depends on more than the step's
//! context, as with legal actions. A `Learner` is then trained for each cell.

use fearless_simd::Level;
use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::{Log, TransitionSequence};
use wm_core::memory::ensure_available;
use wm_core::parallel::parallel_map_ordered;
use wm_models::bulk::BulkInput;
use wm_models::config::ModelConfig;
use wm_models::markov::Markov;
use wm_models::model::Model;
use wm_models::prediction_counts::PredictionCounts;
use wm_models::training::Learner;

use crate::engine::{Grid, GridJob, GridResult, TestSet, evaluate_grid, has_legal_actions};
use crate::metrics::{BaselineMetrics, CellMetrics, Metrics, TestMetrics};

#[cfg(test)]
mod tests;

/// The measurements to make on a log: the unmerged Markov model of `grid`, and then its cells or `models`.
pub struct Analysis {
    /// The names of the features to use. `None` selects all the features of the log.
    pub features: Option<Vec<String>>,
    pub grid: Grid,
    /// If not empty, these models replace the cells of `grid`. A clone of each model learns the log.
    pub models: Vec<Learner>,
}

/// The logs that an analysis measures.
#[derive(Clone, Copy)]
pub struct LogPair<'a> {
    pub training_log: &'a Log,
    /// If set, each final model is frozen and scored on this log.
    pub test_log: Option<&'a Log>,
    /// If false, only the metrics on `test_log` are valid.
    pub measures_training: bool,
}

impl Analysis {
    /// Returns the metrics of the baseline and of each cell or model.
    pub fn measure_logs(
        &self,
        logs: LogPair,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<Metrics> {
        let LogPair { training_log, test_log, .. } = logs;
        training_log.require_steps()?;
        test_log.map(Log::require_steps).transpose()?;
        // The test log needs no subset, because a model reads only the features that it has learned.
        let training_log = match &self.features {
            Some(names) => {
                let episodes = Vec::from_iter(0..training_log.episode_count());
                &training_log.select_steps(&episodes, names, job_context)?
            }
            None => training_log,
        };
        let logs = LogPair { training_log, ..logs };
        let mut metrics = match self.measure_with_engine(logs, thread_count, job_context)? {
            Some(metrics) => metrics,
            None => self.measure_with_learners(logs, thread_count, job_context)?,
        };
        for model in &self.models {
            let (cell, _) = measure_learner(model.clone(), logs, job_context)?;
            metrics.cells.push(cell);
        }
        Ok(metrics)
    }

    /// Measures the baseline and, unless `models` replace them, the cells. Returns `None` if the engine does
    /// not support `logs`.
    fn measure_with_engine(
        &self,
        logs: LogPair,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<Option<Metrics>> {
        let log = logs.training_log;
        if has_legal_actions(log) {
            return Ok(None);
        }
        let mut test_set = None;
        if let Some(test_log) = logs.test_log {
            test_set = TestSet::from_logs(&self.grid, log, test_log, job_context)?;
            if test_set.is_none() {
                return Ok(None);
            }
        }
        ensure_available(TransitionSequence::estimate_bytes(log, self.grid.history))?;
        let sequence = TransitionSequence::new(log, self.grid.history as usize, job_context)?;
        let (model, prediction_counts) = self.train_unmerged_model(&sequence, job_context)?;
        let test_score = test_set.as_ref().map(|set| set.score_model(&model, job_context)).transpose()?;
        let unmerged_cell = CellMetrics {
            correct_count: prediction_counts.correct as i32,
            state_count: model.state_count() as i32,
            peak_state_count: model.peak_state_count() as i32,
            byte_count: (model.count_bytes() + log.get_vocabulary().count_bytes()) as i64,
            test: test_score.map_or(TestMetrics::MISSING, TestMetrics::from),
        };
        let majority_count = model.count_majority_action(log.get_vocabulary().actions.len());
        drop(model);

        let GridResult { cells, repeat_count } = if self.models.is_empty() {
            evaluate_grid(GridJob {
                grid: &self.grid,
                sequence: &sequence,
                test_set: test_set.as_ref(),
                measures_training: logs.measures_training,
                simd_level: Level::new(),
                thread_count,
                job_context,
            })?
        } else {
            GridResult { cells: Vec::new(), repeat_count: log.count_repeats() }
        };
        let baseline = create_baseline(logs, &unmerged_cell, prediction_counts, majority_count, repeat_count);
        let cells = cells.into_iter().map(|cell| CellMetrics {
            correct_count: unmerged_cell.correct_count + cell.gain,
            state_count: cell.state_count,
            peak_state_count: cell.peak_state_count,
            byte_count: unmerged_cell.byte_count + cell.byte_difference,
            test: test_score.map_or(TestMetrics::MISSING, |score| (score + cell.test_difference).into()),
        });
        Ok(Some(Metrics { baselines: vec![baseline], cells: cells.collect() }))
    }

    /// Trains the unmerged model of the grid on the log of `sequence`.
    fn train_unmerged_model(
        &self,
        sequence: &TransitionSequence,
        job_context: &JobContext,
    ) -> Result<(Markov, PredictionCounts)> {
        ensure_available(Markov::estimate_node_bytes(sequence.transition_count(), self.grid.history))?;
        // A new model that learns only one log needs no labels, and uses the log's ids as its own.
        let log = sequence.log;
        let states = Vec::from_iter(0..log.get_vocabulary().states.len() as Id);
        let actions = Vec::from_iter(0..log.get_vocabulary().actions.len() as Id);
        let input = BulkInput {
            log,
            episodes: 0..log.episode_count(),
            states: &states,
            actions: &actions,
            players: &[],
        };
        let mut model = Markov::from_config(self.grid.to_unmerged_config())?;
        let outcome = model.learn_sequence(&input, sequence, job_context);
        outcome.status?;
        Ok((model, outcome.prediction_counts))
    }

    /// Computes the same metrics as `measure_with_engine` for any `logs`, by training a model for each cell.
    fn measure_with_learners(
        &self,
        logs: LogPair,
        thread_count: usize,
        job_context: &JobContext,
    ) -> Result<Metrics> {
        let measure_config =
            |config| measure_learner(Learner::new(ModelConfig::Markov(config), None)?, logs, job_context);
        let (unmerged_cell, prediction_counts) = measure_config(self.grid.to_unmerged_config())?;
        let majority_count = logs.training_log.count_actions().into_iter().max().unwrap_or(0);
        let repeat_count = logs.training_log.count_repeats();
        let baseline = create_baseline(logs, &unmerged_cell, prediction_counts, majority_count, repeat_count);
        let mut cells = Vec::new();
        if self.models.is_empty() {
            let store_cell = |(cell, _)| {
                cells.push(cell);
                Ok(())
            };
            let configs = self.grid.iter_cell_configs();
            let measure_cell = |(): &mut (), config| measure_config(config);
            parallel_map_ordered(job_context, thread_count, configs, || (), measure_cell, store_cell)?;
        }
        Ok(Metrics { baselines: vec![baseline], cells })
    }
}

/// Trains `learner` on the training log, and evaluates it on any test log. Returns its metrics, and the
/// counts of its online predictions.
fn measure_learner(
    mut learner: Learner,
    logs: LogPair,
    job_context: &JobContext,
) -> Result<(CellMetrics, PredictionCounts)> {
    let prediction_counts = learner.learn_log(logs.training_log, job_context)?;
    let mut test = TestMetrics::MISSING;
    if let Some(test_log) = logs.test_log {
        let metrics = learner.evaluate_log(test_log, job_context)?;
        test = TestMetrics {
            correct_count: metrics.counts.correct as i32,
            log_loss: metrics.total_log_loss / metrics.counts.total as f64,
        };
    }
    let cell = CellMetrics {
        correct_count: prediction_counts.correct as i32,
        state_count: learner.state_count() as i32,
        peak_state_count: learner.peak_state_count() as i32,
        byte_count: learner.count_bytes() as i64,
        test,
    };
    Ok((cell, prediction_counts))
}

fn create_baseline(
    logs: LogPair,
    unmerged_cell: &CellMetrics,
    prediction_counts: PredictionCounts,
    majority_count: u64,
    repeat_count: u64,
) -> BaselineMetrics {
    BaselineMetrics {
        step_count: prediction_counts.total as i32,
        test_step_count: logs.test_log.map_or(0, Log::step_count) as i32,
        majority_count: majority_count as i32,
        repeat_count: repeat_count as i32,
        correct_count: unmerged_cell.correct_count,
        state_count: unmerged_cell.state_count,
        backed_off_count: prediction_counts.backed_off as i32,
        unpredicted_count: prediction_counts.unpredicted as i32,
        byte_count: unmerged_cell.byte_count,
        test: unmerged_cell.test,
    }
}
