//! One `learn` or `evaluate` call over a log, or over a sequence of batches.

use std::ops::Deref;

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory;

use super::learner::ModelSizes;
use super::metrics::{BaselineCounts, BatchResult, Metrics, StepPredictions};
use super::open_episodes::{Batch, OpenEpisode, SuspendedEpisodes, TentativeEpisode};
use super::shared::SharedModel;
use crate::bulk::ScoringRequest;
use crate::rankings::RankingTable;

#[derive(Clone, Copy)]
pub struct SessionOptions {
    /// Whether each step is learned after it is predicted.
    pub learns: bool,
    /// If set, log loss, top-k accuracy and the mean reciprocal rank are computed.
    pub top_k: Option<usize>,
    /// Whether the batches and their predictions are retained for `collect_step_predictions`.
    pub keeps_steps: bool,
}

/// Owns the episodes that are open between batches, and accumulates the metrics.
///
/// `L` is a reference or a smart pointer to a [`Log`]. The model is locked for one batch at a time.
pub struct TrainingSession<L> {
    options: SessionOptions,
    tentative_episodes: Vec<TentativeEpisode>,
    /// Evaluating must not modify the learner, so its open episodes are stored here instead.
    frozen_open_episodes: Vec<OpenEpisode>,
    /// An interleaved batch is deferred until its successor shows which of its episodes continue.
    deferred_log: Option<L>,
    metrics: Metrics,
    /// The sizes of the model after the latest batch, read under the same lock.
    model_sizes: ModelSizes,
    /// The retained batches. Their baselines are counted on request, which takes about as long as learning.
    retained_batches: Vec<(L, BatchResult)>,
    discarded_baselines: BaselineCounts,
}

impl<L: Deref<Target = Log>> TrainingSession<L> {
    pub fn new(options: SessionOptions) -> Self {
        Self {
            options,
            tentative_episodes: Vec::new(),
            frozen_open_episodes: Vec::new(),
            deferred_log: None,
            metrics: Metrics::default(),
            model_sizes: ModelSizes::default(),
            retained_batches: Vec::new(),
            discarded_baselines: BaselineCounts::default(),
        }
    }

    /// Processes a `log` that is the session's only input. There is no need to call `finish` afterwards.
    pub fn run_log(&mut self, model: &SharedModel, log: L, job_context: &JobContext) -> Result<()> {
        log.require_steps()?;
        let batch = Batch { log: &log, may_have_successor: false, successor: None };
        let result = self.process_batch(model, batch, job_context)?;
        self.record_batch(log, result);
        Ok(())
    }

    /// Processes the next batch of a sequence. Call `finish` after the last batch, and also after an error.
    pub fn add_batch(&mut self, model: &SharedModel, log: L, job_context: &JobContext) -> Result<()> {
        if log.episode_count() == 0 {
            return Ok(());
        }
        if let Some(deferred_log) = self.deferred_log.take() {
            self.run_batch(model, deferred_log, Some(&log), job_context)?;
        }
        if log.is_interleaved() {
            self.deferred_log = Some(log);
            return Ok(());
        }
        self.run_batch(model, log, None, job_context)
    }

    /// Processes any deferred batch, and ends the episodes that were left open in case a batch followed.
    pub fn finish(&mut self, model: &SharedModel, job_context: &JobContext) -> Result<()> {
        let status =
            self.deferred_log.take().map_or(Ok(()), |log| self.run_batch(model, log, None, job_context));
        if self.options.learns {
            self.model_sizes = model.with_blocking_write_lock(|bundle| {
                for episode in self.tentative_episodes.drain(..) {
                    bundle.learner.close_cursor(episode.cursor, None, job_context);
                }
                bundle.learner.get_sizes()
            })?;
        }
        status
    }

    fn run_batch(
        &mut self,
        model: &SharedModel,
        log: L,
        successor: Option<&Log>,
        job_context: &JobContext,
    ) -> Result<()> {
        let result =
            self.process_batch(model, Batch { log: &log, may_have_successor: true, successor }, job_context)?;
        self.record_batch(log, result);
        Ok(())
    }

    fn process_batch(
        &mut self,
        model: &SharedModel,
        batch: Batch,
        job_context: &JobContext,
    ) -> Result<BatchResult> {
        let SessionOptions { learns, top_k, keeps_steps } = self.options;
        let scoring = top_k.map(|top_k| ScoringRequest { top_k, keeps_rankings: keeps_steps });
        let tentative = &mut self.tentative_episodes;
        if learns {
            model.with_blocking_write_lock(|bundle| {
                let result = bundle.learner.learn_batch(batch, tentative, scoring, job_context)?;
                bundle.source.record_log(batch.log, &bundle.learner.get_vocabulary().features);
                self.model_sizes = bundle.learner.get_sizes();
                Ok(result)
            })?
        } else {
            model.with_blocking_read_lock(|bundle| {
                self.model_sizes = bundle.learner.get_sizes();
                let suspended_episodes =
                    SuspendedEpisodes { open: &mut self.frozen_open_episodes, tentative };
                bundle.learner.evaluate_batch(batch, suspended_episodes, scoring, job_context)
            })?
        }
    }

    fn record_batch(&mut self, log: L, result: BatchResult) {
        self.metrics.add_batch(&result);
        if self.options.keeps_steps {
            self.retained_batches.push((log, result));
        } else {
            self.discarded_baselines.add_batch(&log);
        }
    }

    pub fn get_options(&self) -> SessionOptions {
        self.options
    }

    pub fn get_metrics(&self) -> &Metrics {
        &self.metrics
    }

    pub fn get_model_sizes(&self) -> ModelSizes {
        self.model_sizes
    }

    pub fn count_baselines(&self) -> BaselineCounts {
        let mut baselines = self.discarded_baselines.clone();
        for (log, _) in &self.retained_batches {
            baselines.add_batch(log);
        }
        baselines
    }

    /// Returns the prediction for each step of the retained batches.
    pub fn collect_step_predictions(&self, job_context: &JobContext) -> Result<StepPredictions> {
        let mut predictions = StepPredictions::default();
        for (log, result) in &self.retained_batches {
            predictions.add_batch(log, result, job_context)?;
        }
        Ok(predictions)
    }

    /// Returns the ranked actions of each step of the retained batches. The width is 0 unless `top_k` exceeds 1.
    pub fn collect_rankings(&self, job_context: &JobContext) -> Result<RankingTable> {
        let widths = self.retained_batches.iter().map(|(_, result)| result.record.rankings.get_width());
        let mut rankings = RankingTable::new(widths.max().unwrap_or(0));
        for (log, BatchResult { record, bulk_bytes, .. }) in &self.retained_batches {
            rankings.try_reserve(log.step_count())?;
            // Recomputing, joining and reordering the ids each make one temporary copy.
            memory::ensure_available(3 * size_of::<Id>() * log.row_count() + bulk_bytes)?;
            for id in record.ranking_ids.collect_by_step(log, job_context)? {
                rankings.push_ranking(record.rankings.get_ranking(id));
            }
        }
        Ok(rankings)
    }
}
