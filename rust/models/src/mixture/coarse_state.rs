//! Selects the features of the coarse state: those that change within episodes and have the fewest labels.
//!
//! A level's name, a position or a measurement makes most full states unique, although the player's response
//! to a wall or to an opponent's move stays the same. Counts by coarse state generalize to such states.

use wm_core::ids::Id;

use super::inputs::{self, MAX_TRACKED_FEATURES, PREVIOUS_VALUE_OFFSET, STEP};

/// Features are added in order of label count, while the product of their label counts is at most this value.
const MAX_COMBINATIONS: f32 = 150.0;
/// A feature with more labels than this is never selected.
const MAX_LABELS: Id = 16;

/// Two sets of features. Bit `i` of each mask represents the tracked feature with index `i`.
#[derive(Clone, Copy, Debug, Default)]
pub struct CoarseState {
    /// The features whose value has changed within an episode.
    pub varying_mask: u32,
    /// The features that form the coarse state.
    pub selected_mask: u32,
}

impl CoarseState {
    pub fn includes_feature(&self, feature: usize) -> bool {
        feature < MAX_TRACKED_FEATURES && self.selected_mask >> feature & 1 == 1
    }

    /// Adds to `varying_mask` each feature whose value in `row` differs from its value at the previous step.
    pub fn record_changes(&mut self, row: &[u32]) {
        if row[STEP] > 0 {
            for (feature, input) in inputs::iter_tracked_value_inputs(row.len()).enumerate() {
                self.varying_mask |= u32::from(row[input] != row[input + PREVIOUS_VALUE_OFFSET]) << feature;
            }
        }
    }

    /// Recomputes `selected_mask`. Call this rarely: a new selection invalidates the counts by coarse state.
    pub fn select_features(&mut self, label_counts: &[Id]) {
        let mut eligible_features: Vec<usize> = (0..label_counts.len().min(MAX_TRACKED_FEATURES))
            .filter(|&feature| self.varying_mask >> feature & 1 == 1 && label_counts[feature] <= MAX_LABELS)
            .collect();
        eligible_features.sort_by_key(|&feature| label_counts[feature]);
        let mut combination_count = 1.0;
        self.selected_mask = 0;
        for feature in eligible_features {
            combination_count *= label_counts[feature] as f32;
            self.selected_mask |= u32::from(combination_count <= MAX_COMBINATIONS) << feature;
        }
    }
}
