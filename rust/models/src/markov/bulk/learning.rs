//! The entry points of bulk learning, which choose the counting strategy and whether to store predictions.

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::TransitionSequence;

use super::arc_counting::count_arcs;
use super::links::LinkCache;
use super::scoring::BulkScorer;
use super::training_pass::{TrainingOutcome, TrainingPass};
use crate::bulk::{BulkInput, PredictionRecord, RecomputeValues};
use crate::markov::model::Markov;
use crate::prediction::Prediction;

/// With fewer rows per distinct transition, most rows would exhaust a credit, and the countdown would be
/// slower.
const MIN_ROWS_PER_TRANSITION_FOR_COUNTDOWN: usize = 12;
/// Cloning one cell of a model costs about as much as storing the predictions of this many rows.
const ROWS_PER_CLONED_CELL: usize = 16;

impl Markov {
    /// Learns the episodes of `input`, whose log `sequence` must encode with the model's history length.
    ///
    /// Arcs are not counted. If the job is cancelled, the episodes that are open at that point are counted as
    /// ended.
    pub fn learn_sequence(
        &mut self,
        input: &BulkInput,
        sequence: &TransitionSequence,
        job_context: &JobContext,
    ) -> TrainingOutcome {
        self.run_training_pass(input, sequence, None, None, job_context)
    }

    /// Does the same as `learn_sequence`. It also appends the prediction of each row to any `predictions`, and
    /// passes each row to any `scorer`, for which the model must not be `per_player`.
    fn run_training_pass(
        &mut self,
        input: &BulkInput,
        sequence: &TransitionSequence,
        predictions: Option<&mut Vec<Prediction>>,
        scorer: Option<BulkScorer>,
        job_context: &JobContext,
    ) -> TrainingOutcome {
        let transition_count = sequence.transition_count();
        if self.nodes.len() == 0 {
            // The players' nodes rarely have more than twice as many cells as the shared nodes.
            self.nodes.reserve_capacity(if self.config.per_player {
                3 * transition_count
            } else {
                transition_count
            });
            self.backoff.reserve_capacity(input.states.len(), input.log.get_transitions().len());
        }
        let uses_countdown = predictions.is_none()
            && self.supports_countdown()
            && input.get_timesteps().len() >= MIN_ROWS_PER_TRANSITION_FOR_COUNTDOWN * transition_count;
        let mut link_cache = LinkCache::new(self, input, sequence, uses_countdown);
        TrainingPass::new(self, &mut link_cache, predictions, scorer, uses_countdown)
            .learn_blocks(job_context)
    }

    /// Per-player nodes and best-first merging need every step individually. Without them, a step is so cheap
    /// that storing its prediction would be a significant cost.
    fn supports_countdown(&self) -> bool {
        !self.config.per_player && !self.uses_best_first_merge()
    }
}

/// Learns the episodes of `input`, and adds their predictions to `record`. Its `top_k`, if any, must be 1.
pub fn learn_episodes(
    model: &mut Markov,
    input: &BulkInput,
    record: &mut PredictionRecord,
    job_context: &JobContext,
) -> Result<()> {
    let sequence = TransitionSequence::new(input.log, model.config.history as usize, job_context)?;
    let timesteps = input.get_timesteps();
    // Most callers never read the predictions. Cloning a small model, to replay the log on demand, costs
    // less.
    let defers_predictions = model.supports_countdown()
        && model.nodes.counts.cell_count() * ROWS_PER_CLONED_CELL <= timesteps.len();
    let mut scorer = None;
    if let Some(scoring) = &mut record.scoring {
        record.probabilities.stored.try_reserve(timesteps.len())?;
        scorer =
            Some(BulkScorer::new(model, &mut scoring.known_action_count, &mut record.probabilities.stored));
    }
    let outcome = if defers_predictions {
        record.predictions.recompute = Some(create_replay_callback(model.clone(), input));
        let outcome = model.run_training_pass(input, &sequence, None, scorer, job_context);
        record.predictions.deferred_timesteps = timesteps.start..outcome.end_timestep;
        outcome
    } else {
        record.predictions.stored.try_reserve(timesteps.len())?;
        model.run_training_pass(input, &sequence, Some(&mut record.predictions.stored), scorer, job_context)
    };
    if model.config.arcs {
        count_arcs(model, input, &sequence, timesteps.start..outcome.end_timestep);
    }
    if record.scoring.is_some() {
        record.top_k_correct_count += outcome.prediction_counts.correct;
    }
    record.counts += outcome.prediction_counts;
    outcome.status
}

/// Returns a callback that trains a clone of `initial_model` on the episodes of `input`, and returns the
/// predictions.
fn create_replay_callback(initial_model: Markov, input: &BulkInput) -> RecomputeValues<Prediction> {
    let episodes = input.episodes.clone();
    let states = input.states.to_vec();
    let actions = input.actions.to_vec();
    Box::new(move |log, job_context| {
        let input =
            BulkInput { log, episodes: episodes.clone(), states: &states, actions: &actions, players: &[] };
        let sequence = TransitionSequence::new(log, initial_model.config.history as usize, job_context)?;
        let mut predictions = Vec::with_capacity(input.get_timesteps().len());
        initial_model
            .clone()
            .run_training_pass(&input, &sequence, Some(&mut predictions), None, job_context)
            .status?;
        Ok(predictions)
    })
}
