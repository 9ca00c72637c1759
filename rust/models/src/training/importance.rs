//! Permutation importance: evaluation of a log with each feature in turn permuted among the steps.
//!
//! The log is encoded once, and one column at a time is permuted in place. A state's additive hash is updated
//! in constant time, so preparing a permutation costs the same for any number of features.

use hashbrown::HashSet;
use wm_core::error::Result;
use wm_core::ids::{Id, UNSEEN};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory;

use super::encoded_log::EncodedLog;
use super::evaluation_loop::{EvaluationLoop, LoopInput};
use super::learner::Learner;
use super::unseen::{hash_state, hash_value};
use crate::with_model;

impl Learner {
    /// Returns, for each feature, the number of correct predictions on `log` if that feature is permuted.
    /// All features use the one permutation that `seed` determines.
    pub fn evaluate_permuted_features(
        &self,
        log: &Log,
        seed: u64,
        job_context: &JobContext,
    ) -> Result<Vec<u64>> {
        log.require_steps()?;
        let mut encoded_log = self.encode_log(log)?;
        let known_states = &self.vocabulary.states;
        // Each row has a hash, a state id and a feature value, and each state of the log has a hash.
        let row_bytes = 2 * size_of::<u64>() + 2 * size_of::<Id>();
        let hash_table_bytes = memory::estimate_hash_table_bytes::<u64>(known_states.len());
        memory::ensure_available(row_bytes * log.row_count() + hash_table_bytes)?;
        let known_hashes = HashSet::<u64>::from_iter(known_states.iter().map(hash_state));
        let row_hashes = hash_rows(&encoded_log, job_context)?;
        encoded_log.expand_states_to_rows()?;
        let original_states = encoded_log.states.clone();
        let permutation = log.permute_steps(seed)?;
        let legal_lists = log.get_legal_actions().translate_lists(&self.vocabulary.actions);

        let mut correct_counts = Vec::new();
        for feature_index in 0..encoded_log.feature_count {
            let column: Vec<Id> =
                (0..log.row_count()).map(|row| encoded_log.get_state_values(row)[feature_index]).collect();
            for (row, &source_row) in permutation.iter().enumerate() {
                job_context.check_cancelled_periodically(row)?;
                let old_value = column[row];
                let new_value = column[source_row];
                if new_value == old_value {
                    continue;
                }
                encoded_log.set_value(row, feature_index, new_value);
                let hash = row_hashes[row]
                    .wrapping_sub(hash_value(feature_index, old_value))
                    .wrapping_add(hash_value(feature_index, new_value));
                // The hash only rules states out, so a collision cannot change the result.
                encoded_log.states[row] = if known_hashes.contains(&hash) {
                    known_states.find(encoded_log.get_state_values(row)).unwrap_or(UNSEEN)
                } else {
                    UNSEEN
                };
            }
            correct_counts.push(self.count_correct(&encoded_log, &legal_lists, job_context)?);
            for (row, &value) in column.iter().enumerate() {
                encoded_log.set_value(row, feature_index, value);
            }
            encoded_log.states.copy_from_slice(&original_states);
        }
        Ok(correct_counts)
    }

    fn count_correct(
        &self,
        encoded_log: &EncodedLog,
        legal_lists: &[Vec<Id>],
        job_context: &JobContext,
    ) -> Result<u64> {
        let label_numbers = &self.label_numbers;
        let input = LoopInput { encoded_log, label_numbers, legal_lists, scoring: None, job_context };
        let mut evaluation_loop = EvaluationLoop::new(input, false);
        with_model!(&self.model, model => evaluation_loop.run(&**model))?;
        Ok(evaluation_loop.result.record.counts.correct)
    }
}

/// Returns the additive hash of each row's state.
fn hash_rows(encoded_log: &EncodedLog, job_context: &JobContext) -> Result<Vec<u64>> {
    let mut hashes = Vec::with_capacity(encoded_log.states.len());
    for index in 0..encoded_log.states.len() {
        job_context.check_cancelled_periodically(index)?;
        hashes.push(hash_state(encoded_log.get_state_values(index)));
    }
    if encoded_log.has_state_per_row {
        return Ok(hashes);
    }
    let log = encoded_log.log;
    Ok((0..log.row_count()).map(|row| hashes[log.get_transition(row).state as usize]).collect())
}
