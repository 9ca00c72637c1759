//! Bulk prediction with a model that is not learning, so that each distinct transition is predicted only
//! once.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::TransitionSequence;

use crate::bulk::{BulkInput, PredictionRecord, RowValues};
use crate::markov::model::Markov;
use crate::prediction::Prediction;
use crate::score::Scorer;

const ROWS_PER_PROGRESS_REPORT: usize = 1 << 16;

/// Predicts the episodes of `input` from the shared nodes of `model`, and adds the predictions to `record`.
pub fn predict_episodes(
    model: &Markov,
    input: &BulkInput,
    record: &mut PredictionRecord,
    job_context: &JobContext,
) -> Result<()> {
    let history_length = model.config.history as usize;
    let sequence = TransitionSequence::new(input.log, history_length, job_context)?;
    let timesteps = input.get_timesteps();
    let mut occurrence_counts = vec![0u32; sequence.transition_count()];
    for block in sequence.transition_ids[timesteps.clone()].chunks(ROWS_PER_PROGRESS_REPORT) {
        for &transition in block {
            occurrence_counts[transition as usize] += 1;
        }
        job_context.report_progress(block.len())?;
    }

    let mut history = vec![NONE; history_length];
    let mut predictions = vec![Prediction::NONE; occurrence_counts.len()];
    let mut scoring = record.scoring.map(|scoring| (scoring, Scorer::new(scoring.top_k, false)));
    let mut probabilities = vec![1.0; if scoring.is_some() { occurrence_counts.len() } else { 0 }];
    let has_rankings = record.rankings.get_width() > 0;
    let mut ranking_ids = vec![NONE; if has_rankings { occurrence_counts.len() } else { 0 }];
    record.rankings.try_reserve(ranking_ids.len())?;
    for (transition, occurrence_count) in occurrence_counts.into_iter().enumerate() {
        job_context.check_cancelled_periodically(transition)?;
        let (state, action) = input.decode_transition(&sequence, transition as Id, &mut history);
        if action == NONE {
            continue;
        }
        predictions[transition] = model.predict_from_shared_node(state, &history);
        record.counts.add_prediction(predictions[transition], action, occurrence_count.into());
        if let Some((scoring, scorer)) = &mut scoring {
            scorer.ranked_actions.clear();
            let score = model.score_in_context(state, &history, action, scorer);
            probabilities[transition] = score.compute_probability(scoring.known_action_count);
            record.deferred_log_loss -= f64::from(occurrence_count) * probabilities[transition].ln();
            record.top_k_correct_count += u64::from(score.is_in_top_k) * u64::from(occurrence_count);
            record.lower_rank_counts.add_steps(&scorer.ranked_actions, action, occurrence_count.into());
            if let Some(id) = record.rankings.push_ranking(&scorer.ranked_actions) {
                ranking_ids[transition] = id;
            }
        }
    }

    defer_lookup(&mut record.predictions, predictions, history_length, timesteps.clone());
    if has_rankings {
        defer_lookup(&mut record.ranking_ids, ranking_ids, history_length, timesteps.clone());
    }
    if scoring.is_some() {
        defer_lookup(&mut record.probabilities, probabilities, history_length, timesteps);
    }
    Ok(())
}

/// Makes `row_values` look up the rows at `timesteps` in `transition_values`, on request.
fn defer_lookup<T: Copy + Send + Sync + 'static>(
    row_values: &mut RowValues<T>,
    transition_values: Vec<T>,
    history_length: usize,
    timesteps: Range<usize>,
) {
    row_values.deferred_timesteps = timesteps.clone();
    row_values.recompute = Some(Box::new(move |log, job_context| {
        let sequence = TransitionSequence::new(log, history_length, job_context)?;
        let transitions = &sequence.transition_ids[timesteps.clone()];
        Ok(transitions.iter().map(|&transition| transition_values[transition as usize]).collect())
    }));
}
