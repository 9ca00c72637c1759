//! Detects that most steps were in states that the model had not learned, and finds the features responsible.

use std::cmp::Reverse;

use hashbrown::HashSet;
use wm_core::ids::{Id, UNSEEN};
use wm_core::random::{Rng, RngStream};

use super::encoded_log::EncodedLog;
use super::learner::Learner;
use super::metrics::UnseenStates;

/// In a log with fewer steps, most states are new whatever the features are.
const MIN_STEPS: u64 = 50;
/// Features are removed one at a time until at most this share of the steps would be in unseen states.
const MAX_UNSEEN_SHARE: f64 = 0.05;
/// While learning, even good features cause many first visits, so this multiple of that share is accepted.
const FIRST_VISIT_TOLERANCE: f64 = 5.0;

/// States with additive hashes, so that removing a feature from a hash is one subtraction.
struct HashedStates<'a>(Vec<(&'a [Id], u64)>);

pub(super) fn hash_value(feature_index: usize, value: Id) -> u64 {
    Rng::new(feature_index as u64, RngStream::Sample, u64::from(value)).next_u64()
}

/// Returns the wrapping sum of the `hash_value` of each of a state's `values`.
pub(super) fn hash_state(values: &[Id]) -> u64 {
    values.iter().enumerate().map(|(index, &value)| hash_value(index, value)).fold(0, u64::wrapping_add)
}

impl<'a> HashedStates<'a> {
    fn new(states: impl Iterator<Item = &'a [Id]>) -> Self {
        Self(states.map(|values| (values, hash_state(values))).collect())
    }

    fn remove_feature(&mut self, feature_index: usize) {
        for (values, hash) in &mut self.0 {
            *hash = hash.wrapping_sub(hash_value(feature_index, values[feature_index]));
        }
    }

    fn iter_hashes(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|&(_, hash)| hash)
    }
}

/// Returns the maximum number of states to examine. The result is only a hint, so a sample is sufficient.
fn compute_sample_size(feature_count: usize) -> usize {
    2_000_000 / (feature_count + 10)
}

fn needs_diagnosis(unseen_step_count: u64, step_count: u64) -> bool {
    2 * unseen_step_count > step_count && step_count >= MIN_STEPS
}

/// Returns the number of steps in each entry of `encoded_log.states`.
fn count_state_visits(encoded_log: &EncodedLog) -> Vec<u64> {
    let mut visit_counts = vec![0; encoded_log.states.len()];
    if encoded_log.has_state_per_row {
        for row in encoded_log.log.iter_step_rows() {
            visit_counts[row] = 1;
        }
    } else {
        for (transition, count) in encoded_log.log.count_step_transitions() {
            visit_counts[transition.state as usize] += count;
        }
    }
    visit_counts
}

impl Learner {
    /// Returns the shortest prefix of the features, in descending order of `count_unseen_values` and then of
    /// label count, whose removal brings the unseen share down to `MAX_UNSEEN_SHARE`.
    ///
    /// `remove_feature` removes one more feature, and returns the unseen share that remains.
    fn find_responsible_features(
        &self,
        count_unseen_values: impl Fn(usize) -> u64,
        mut remove_feature: impl FnMut(usize) -> f64,
    ) -> Vec<String> {
        if self.reads_numbers() && self.label_numbers.has_measurements() {
            // This model generalizes across numbers, so it does not need states to recur.
            return Vec::new();
        }
        let mut candidates = Vec::from_iter(0..self.vocabulary.features.len());
        candidates.sort_by_cached_key(|&index| {
            Reverse((count_unseen_values(index), self.vocabulary.values[index].len()))
        });
        let last_needed = candidates.iter().position(|&index| remove_feature(index) <= MAX_UNSEEN_SHARE);
        candidates.truncate(last_needed.map_or(0, |position| position + 1));
        candidates.into_iter().map(|index| self.vocabulary.features[index].name.clone()).collect()
    }

    /// Diagnoses a learned batch, in which only the first visit of a state is unseen. `known_state_count` is
    /// the number of states in the vocabulary before the batch.
    pub(super) fn diagnose_new_states(
        &self,
        encoded_log: &EncodedLog,
        known_state_count: usize,
    ) -> UnseenStates {
        let states = &self.vocabulary.states;
        let total_steps = encoded_log.log.step_count() as u64;
        let step_count = ((states.len() - known_state_count) as u64).min(total_steps);
        if !needs_diagnosis(step_count, total_steps) {
            return UnseenStates { step_count, ..UnseenStates::default() };
        }
        let sample_size = compute_sample_size(encoded_log.feature_count);
        let mut new_states = HashedStates::new(states.iter().skip(known_state_count).take(sample_size));
        let remove_feature = |feature_index| {
            new_states.remove_feature(feature_index);
            let distinct_count = HashSet::<u64>::from_iter(new_states.iter_hashes()).len();
            distinct_count as f64 / new_states.0.len() as f64 / FIRST_VISIT_TOLERANCE
        };
        UnseenStates {
            step_count,
            responsible_features: self.find_responsible_features(|_| 0, remove_feature),
        }
    }

    /// Diagnoses an evaluated batch, in which every visit of a state outside the vocabulary is unseen.
    pub(super) fn diagnose_unknown_states(&self, encoded_log: &EncodedLog) -> UnseenStates {
        if !encoded_log.states.contains(&UNSEEN) {
            return UnseenStates::default();
        }
        let mut visit_counts = count_state_visits(encoded_log);
        let step_count = sum_where(&visit_counts, encoded_log.states.iter().map(|&state| state == UNSEEN));
        if !needs_diagnosis(step_count, encoded_log.log.step_count() as u64) || self.step_count == 0 {
            return UnseenStates { step_count, ..UnseenStates::default() };
        }
        let sample_size = compute_sample_size(encoded_log.feature_count);
        visit_counts.truncate(sample_size);
        let iter_log_states = || (0..visit_counts.len()).map(|index| encoded_log.get_state_values(index));
        let mut log_states = HashedStates::new(iter_log_states());
        let mut model_states = HashedStates::new(self.vocabulary.states.iter().take(sample_size));
        let sampled_step_count: u64 = visit_counts.iter().sum();
        let count_unseen_values = |feature_index: usize| {
            sum_where(&visit_counts, iter_log_states().map(|values| values[feature_index] == UNSEEN))
        };
        let remove_feature = |feature_index| {
            log_states.remove_feature(feature_index);
            model_states.remove_feature(feature_index);
            let known_hashes = HashSet::<u64>::from_iter(model_states.iter_hashes());
            let is_unknown = log_states.iter_hashes().map(|hash| !known_hashes.contains(&hash));
            sum_where(&visit_counts, is_unknown) as f64 / sampled_step_count as f64
        };
        UnseenStates {
            step_count,
            responsible_features: self.find_responsible_features(count_unseen_values, remove_feature),
        }
    }
}

/// Returns the sum of the `counts` whose entry in `mask` is true.
fn sum_where(counts: &[u64], mask: impl Iterator<Item = bool>) -> u64 {
    counts.iter().zip(mask).filter(|&(_, is_selected)| is_selected).map(|(count, _)| count).sum()
}
