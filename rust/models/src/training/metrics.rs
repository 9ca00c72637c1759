//! The results of one batch, and their totals over a training session.

use hashbrown::HashMap;
use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory;

use crate::bulk::PredictionRecord;
use crate::prediction::Prediction;
use crate::prediction_counts::PredictionCounts;
use crate::rankings::LowerRankCounts;

/// The number of steps in states that the model had not learned, and the features responsible.
#[derive(Default)]
pub(super) struct UnseenStates {
    pub step_count: u64,
    /// Empty unless more than half of the steps were in unseen states.
    pub responsible_features: Vec<String>,
}

/// The predictions for one batch.
#[derive(Default)]
pub(super) struct BatchResult {
    pub record: PredictionRecord,
    /// The model's id for each action id of the log.
    pub action_ids: Vec<Id>,
    pub unseen_states: UnseenStates,
    /// The memory estimate of the bulk pass, which is repeated to recompute the deferred predictions.
    pub bulk_bytes: usize,
}

/// Totals over the batches of a session.
#[derive(Clone, Default)]
pub struct Metrics {
    pub counts: PredictionCounts,
    /// The number of steps whose action was among the `top_k` most probable.
    pub top_k_correct_count: u64,
    pub lower_rank_counts: LowerRankCounts,
    /// The sum over the steps, in nats.
    pub total_log_loss: f64,
    /// The number of steps in a state that the model had not learned.
    pub unseen_step_count: u64,
    /// If more than half of the steps were in unseen states, the features responsible.
    pub unseen_features: Vec<String>,
}

impl Metrics {
    pub(super) fn add_batch(&mut self, batch: &BatchResult) {
        self.counts += batch.record.counts;
        self.top_k_correct_count += batch.record.top_k_correct_count;
        self.lower_rank_counts.add_counts(&batch.record.lower_rank_counts);
        self.total_log_loss += batch.record.compute_total_log_loss();
        self.unseen_step_count += batch.unseen_states.step_count;
        if 2 * self.unseen_step_count <= self.counts.total {
            self.unseen_features.clear();
        } else if !batch.unseen_states.responsible_features.is_empty() {
            self.unseen_features.clone_from(&batch.unseen_states.responsible_features);
        }
    }
}

/// The counts from which the accuracies of two trivial predictors follow.
#[derive(Clone, Default)]
pub struct BaselineCounts {
    action_counts: HashMap<String, u64>,
    /// The number of steps whose action equals the previous action of the same episode.
    pub repeat_count: u64,
    /// The last action of the previous batch, if its episode continues.
    boundary_action: Option<String>,
}

impl BaselineCounts {
    pub(super) fn add_batch(&mut self, log: &Log) {
        for (action, count) in log.get_vocabulary().actions.iter_spellings().zip(log.count_actions()) {
            *self.action_counts.entry_ref(action).or_default() += count;
        }
        let [first_action, last_action] = log.get_boundary_actions();
        let repeats_across_boundary =
            first_action.is_some() && first_action == self.boundary_action.as_deref();
        self.repeat_count += log.count_repeats() + u64::from(repeats_across_boundary);
        self.boundary_action = last_action.map(String::from);
    }

    /// Returns the number of steps with the most frequent action.
    pub fn count_majority_action(&self) -> u64 {
        self.action_counts.values().copied().max().unwrap_or(0)
    }
}

/// One entry per step of a session, in the storage order of each batch.
#[derive(Default)]
pub struct StepPredictions {
    /// The model's id for the predicted action, or `NONE`.
    pub actions: Vec<Id>,
    /// The discriminant of the `PredictionSource`.
    pub sources: Vec<u8>,
    pub is_correct: Vec<bool>,
    /// The smoothed probability of the true action. Empty unless the steps were scored.
    pub probabilities: Vec<f64>,
}

impl StepPredictions {
    pub(super) fn add_batch(
        &mut self,
        log: &Log,
        batch: &BatchResult,
        job_context: &JobContext,
    ) -> Result<()> {
        self.actions.try_reserve(log.step_count())?;
        self.sources.try_reserve(log.step_count())?;
        self.is_correct.try_reserve(log.step_count())?;
        let probability_count = batch.record.probabilities.row_count();
        self.probabilities.try_reserve(probability_count)?;
        // Recomputing, joining and reordering each make one temporary copy.
        let temporary_bytes =
            3 * (size_of::<Prediction>() * log.row_count() + size_of::<f64>() * probability_count);
        memory::ensure_available(temporary_bytes + batch.bulk_bytes)?;
        let predictions = batch.record.predictions.collect_by_step(log, job_context)?;
        let start = self.actions.len();
        self.actions.extend(predictions.iter().map(|prediction| prediction.get_action().unwrap_or(NONE)));
        self.sources.extend(predictions.iter().map(|prediction| prediction.get_source() as u8));
        let true_actions = log.iter_step_actions().map(|action| batch.action_ids[action as usize]);
        let pairs = self.actions[start..].iter().zip(true_actions);
        self.is_correct.extend(pairs.map(|(&predicted, actual)| predicted != NONE && predicted == actual));
        self.probabilities.extend(batch.record.probabilities.collect_by_step(log, job_context)?);
        Ok(())
    }
}
