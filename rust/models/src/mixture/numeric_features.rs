//! Detects the features that hold numbers, and encodes each one's value and change as inputs and network
//! terms.

use wm_core::ids::{Id, NONE};

use super::budget::MemoryBudget;
use super::example::NumericTerm;
use super::inputs::{self, BIN_INPUTS_PER_FEATURE, MAX_TRACKED_FEATURES, PREVIOUS_VALUE_OFFSET};
use super::network::Network;
use super::scale::{EMBEDDINGS_PER_FEATURE, EMBEDDINGS_PER_SCALE, FINE_BIN_COUNT, Scale};
use crate::numbers::{FIRST_PACKED_ID, is_packed, unpack_number};
use crate::prediction::State;

const FINE_BINS_PER_COARSE_BIN: u32 = 4;
/// A numeric feature with more labels than this also has bin inputs, and terms for its change.
const MAX_UNBINNED_LABELS: Id = 12;
/// The weight of the terms of a number's change, relative to the terms of the number.
const CHANGE_WEIGHT: f32 = 0.3;

/// A feature that has had at least three values, including a number.
#[derive(Clone, Debug)]
pub struct NumericFeature {
    /// The feature's index in the state.
    pub index: usize,
    /// Whether the feature has had more than `MAX_UNBINNED_LABELS` values.
    pub has_many_values: bool,
    /// Whether the feature has had a packed number, which means that it has more numbers than can be labels.
    pub is_measurement: bool,
    /// The index of the first input embedding of `value_scale`. The embeddings of `change_scale` follow.
    pub first_embedding: u32,
    pub value_scale: Scale,
    pub change_scale: Scale,
}

/// The number of one feature at one step.
struct Observation {
    number: f32,
    /// The difference from the previous step.
    /// `None` unless the feature is binned and had a number at that step.
    change: Option<f32>,
}

impl NumericFeature {
    fn is_binned(&self) -> bool {
        self.has_many_values && self.index < MAX_TRACKED_FEATURES
    }

    /// Returns `None` if the feature's value in `state` is not a number.
    fn read_observation(&self, state: State, row: &[u32]) -> Option<Observation> {
        let decode_number = |value| {
            let packed = state.numbers.get_packed_number(self.index, value);
            is_packed(packed).then(|| unpack_number(packed))
        };
        let number = decode_number(state.values[self.index])?;
        let previous_number = if self.is_binned() {
            decode_number(row[inputs::get_value_input(self.index) + PREVIOUS_VALUE_OFFSET])
        } else {
            None
        };
        Some(Observation { number, change: previous_number.map(|previous_number| number - previous_number) })
    }
}

#[derive(Clone, Debug, Default)]
pub struct NumericFeatures {
    /// In ascending order of index.
    pub features: Vec<NumericFeature>,
    /// For every feature of the state, the highest learned label id plus 1.
    pub label_counts: Vec<Id>,
}

impl NumericFeatures {
    /// Writes the coarse bin, the fine bin and the trend of each binned feature into `row`.
    pub fn write_bin_inputs(&self, state: State, row: &mut [u32]) {
        for feature in self.features.iter().filter(|feature| feature.is_binned()) {
            let values = match feature.read_observation(state, row) {
                Some(Observation { number, change }) => {
                    let fine_bin =
                        (feature.value_scale.compute_rank(number) as u32).min(FINE_BIN_COUNT as u32 - 1);
                    let trend =
                        change.map_or(NONE, |change| u32::from(change >= 0.0) + u32::from(change > 0.0));
                    [fine_bin / FINE_BINS_PER_COARSE_BIN, fine_bin, trend]
                }
                None => [NONE; BIN_INPUTS_PER_FEATURE],
            };
            let first_input = inputs::get_first_bin_input(feature.index, state.values.len());
            row[first_input..][..BIN_INPUTS_PER_FEATURE].copy_from_slice(&values);
        }
    }

    /// Returns the lower and upper edge of a coarse or fine `bin`.
    /// The outer edges of the outer bins are `None`.
    pub fn get_bin_edges(&self, feature_index: usize, bin: u32, is_coarse: bool) -> [Option<f32>; 2] {
        let Some(feature) = self.features.iter().find(|feature| feature.index == feature_index) else {
            return [None; 2];
        };
        let fine_bins_per_bin = if is_coarse { FINE_BINS_PER_COARSE_BIN } else { 1 };
        [u64::from(bin), u64::from(bin) + 1].map(|edge| {
            let quantile_index = edge * u64::from(fine_bins_per_bin);
            let is_inner_edge = (1..FINE_BIN_COUNT as u64).contains(&quantile_index);
            is_inner_edge.then(|| feature.value_scale.quantiles[quantile_index as usize])
        })
    }

    pub fn has_measurements(&self) -> bool {
        self.features.iter().any(|feature| feature.is_measurement)
    }

    /// Overwrites `terms` with the terms of the numbers in `state` and, if `include_changes`, of their
    /// changes.
    pub fn write_terms(
        &self,
        state: State,
        row: &[u32],
        include_changes: bool,
        terms: &mut Vec<NumericTerm>,
    ) {
        terms.clear();
        for feature in &self.features {
            let Some(Observation { number, change }) = feature.read_observation(state, row) else { continue };
            feature.value_scale.append_terms(number, feature.first_embedding, 1.0, terms);
            if include_changes && let Some(change) = change {
                let first_embedding = feature.first_embedding + EMBEDDINGS_PER_SCALE as u32;
                feature.change_scale.append_terms(change, first_embedding, CHANGE_WEIGHT, terms);
            }
        }
    }

    /// Updates `label_counts`, the set of numeric features and their scales with a learned `state`.
    pub fn learn_state(&mut self, state: State, row: &[u32], network: &mut Network, budget: MemoryBudget) {
        self.detect_new_features(state, network, budget);
        for feature in &mut self.features {
            let Some(Observation { number, change }) = feature.read_observation(state, row) else { continue };
            feature.has_many_values |= state.values[feature.index] >= MAX_UNBINNED_LABELS;
            feature.is_measurement |= is_packed(state.values[feature.index]);
            feature.value_scale.observe_number(number);
            if let Some(change) = change {
                feature.change_scale.observe_number(change);
            }
        }
    }

    /// Updates `label_counts`, and adds each feature whose third or later distinct value is a number.
    #[inline]
    fn detect_new_features(&mut self, state: State, network: &mut Network, budget: MemoryBudget) {
        self.label_counts.resize(state.values.len(), 0);
        for (index, (&value, label_count)) in state.values.iter().zip(&mut self.label_counts).enumerate() {
            if value < *label_count {
                continue;
            }
            if value < FIRST_PACKED_ID {
                *label_count = value + 1;
            }
            if value >= 2
                && is_packed(state.numbers.get_packed_number(index, value))
                && self.features.len() < budget.get_max_numeric_features()
                && let Err(position) = self.features.binary_search_by_key(&index, |feature| feature.index)
            {
                let feature = NumericFeature {
                    index,
                    has_many_values: false,
                    is_measurement: false,
                    first_embedding: network.allocate_input_embeddings(EMBEDDINGS_PER_FEATURE),
                    value_scale: Scale::default(),
                    change_scale: Scale::default(),
                };
                self.features.insert(position, feature);
            }
        }
    }

    pub fn count_bytes(&self) -> usize {
        let total_sample_len: usize = self
            .features
            .iter()
            .map(|feature| feature.value_scale.sample.len() + feature.change_scale.sample.len())
            .sum();
        size_of_val(&self.features[..]) + total_sample_len * size_of::<f32>()
    }

    pub fn is_valid(&self, feature_count: usize, input_embedding_count: usize) -> bool {
        self.features.is_sorted_by(|left, right| left.index < right.index)
            && self.features.iter().all(|feature| {
                feature.index < feature_count
                    && feature.first_embedding as usize + EMBEDDINGS_PER_FEATURE <= input_embedding_count
                    && feature.value_scale.is_valid()
                    && feature.change_scale.is_valid()
            })
    }
}
