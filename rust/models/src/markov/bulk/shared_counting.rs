//! The branch-free loop that predicts and counts each row of a block at the shared nodes.

use std::hint::select_unpredictable;
use std::ops::Range;

use wm_core::ids::Id;

use super::links::TrainingState;
use crate::counts::PACKED_ONE;
use crate::markov::model::Markov;
use crate::markov::step::Link;
use crate::prediction::{Prediction, PredictionSource};
use crate::prediction_counts::PredictionCounts;

/// The number of links that are loaded before any of them is counted, so that their cache misses overlap and
/// do not wait for the stores to the counts.
const PREFETCHED_LINK_COUNT: usize = 32;

/// Learns the rows at `timesteps`, whose transitions must all be linked, and appends a prediction for each
/// row.
pub fn count_shared_rows(
    training: &mut TrainingState,
    timesteps: Range<usize>,
    predictions: &mut Vec<Prediction>,
) -> PredictionCounts {
    let TrainingState { model, link_cache, .. } = training;
    let transitions = &link_cache.sequence.transition_ids[timesteps];
    if let Some(merger) = &mut model.best_first_merger {
        for &transition in transitions {
            let link = &link_cache.links[transition as usize];
            if link.increment != 0 {
                merger.mark_changed(link.node, 1);
            }
        }
    }
    if model.config.backoff {
        count_transitions::<true>(model, &link_cache.links, transitions, predictions)
    } else {
        count_transitions::<false>(model, &link_cache.links, transitions, predictions)
    }
}

#[inline(never)]
fn count_transitions<const BACKOFF: bool>(
    model: &mut Markov,
    links: &[Link],
    transitions: &[Id],
    predictions: &mut Vec<Prediction>,
) -> PredictionCounts {
    let block_start = predictions.len();
    predictions.resize(block_start + transitions.len(), Prediction::NONE);
    let block_predictions = &mut predictions[block_start..];
    let mut counter = model.as_step_counter();
    let mut increment_sum = 0;
    let mut match_count = 0;
    let mut prefetched_links = [Link::FINAL_STATE; PREFETCHED_LINK_COUNT];
    let chunks =
        transitions.chunks(PREFETCHED_LINK_COUNT).zip(block_predictions.chunks_mut(PREFETCHED_LINK_COUNT));
    for (chunk_transitions, chunk_predictions) in chunks {
        for (link, &transition) in prefetched_links.iter_mut().zip(chunk_transitions) {
            *link = links[transition as usize];
        }
        for (&link, prediction) in prefetched_links.iter().zip(chunk_predictions) {
            let step_prediction = counter.count_steps::<BACKOFF>(&link, 1);
            *prediction = select_unpredictable(link.increment == 0, Prediction::NONE, step_prediction);
            match_count += u64::from(prediction.matches_action(link.action));
            increment_sum += u64::from(link.increment);
        }
    }
    // A separate pass over `block_predictions` is vectorized, so it counts the prediction sources faster than
    // the counting loop would.
    let count_source = |source| {
        u64::from(
            block_predictions.iter().map(|prediction| u32::from(prediction.has_source(source))).sum::<u32>(),
        )
    };
    // A final state has `Prediction::NONE`, which matches its action `NONE`, and must not be counted.
    let step_count = increment_sum / PACKED_ONE;
    let final_state_count = transitions.len() as u64 - step_count;
    PredictionCounts {
        total: step_count,
        correct: match_count - final_state_count,
        merged: count_source(PredictionSource::Merged),
        backed_off: count_source(PredictionSource::BackedOff),
        unpredicted: count_source(PredictionSource::Unpredicted) - final_state_count,
    }
}
