//! The layout of a step's *row*, which has one `u32` for each input that a context can use.
//!
//! A row has these sections, in order:
//!
//! 1. The general inputs, which are below `FIRST_FEATURE`.
//! 2. Four inputs for each tracked feature, and then one input for each other feature.
//! 3. Three bin inputs for each tracked feature.
//! 4. The coarse state.

use crate::lags::LagLayout;

/// An index into a row. Saved models contain these indices, so they must never change.
pub type InputId = usize;

/// The layout of the row's first inputs. `state_count` is 0 because a feature's previous value is stored with
/// that feature.
pub const LAG_LAYOUT: LagLayout = LagLayout { action_count: 8, state_count: 0 };
/// `PREVIOUS_ACTION + k` is the action `k + 1` steps earlier.
pub const PREVIOUS_ACTION: InputId = 0;
pub const PLAYER: InputId = LAG_LAYOUT.action_count;
/// The step's index in its episode, on a logarithmic scale for large indices.
pub const STEP: InputId = 9;
/// The number of consecutive steps with the previous action.
pub const RUN_LENGTH: InputId = 10;
/// The latest action that differs from the previous action.
pub const ACTION_BEFORE_RUN: InputId = 11;
/// The action at this episode's latest visit to the current location.
/// Without a map, each state is a location.
pub const LAST_ACTION_AT_LOCATION: InputId = 12;
/// The number of this episode's earlier visits to the current location.
pub const LOCATION_VISITS: InputId = 13;
/// The action that would retrace the episode's path. See `UndoRule`.
pub const UNDO_ACTION: InputId = 14;
/// A bit mask of the exits that lead to a location which this episode has visited. See `LocationMap`.
pub const EXPLORED_EXITS: InputId = 15;
/// The index of the explored exit that leads to the least recently visited location.
pub const OLDEST_EXIT: InputId = 16;
/// A bit mask of the action ids, modulo 32, that this episode has used.
pub const USED_ACTIONS: InputId = 17;
/// A hash of all the feature values.
pub const STATE: InputId = 18;
pub const PREVIOUS_STATE: InputId = 19;
/// A hash of all the episode's earlier states and actions.
pub const HISTORY_HASH: InputId = 20;
/// An identifier of the episode.
pub const EPISODE: InputId = 21;
/// The start of the per-feature inputs.
pub const FIRST_FEATURE: InputId = 22;

/// Features with a lower index are *tracked*: each has inputs for its value and for the three offsets below.
/// The other features have only a value input, which bounds the cost of wide logs.
pub const MAX_TRACKED_FEATURES: usize = 32;
pub const INPUTS_PER_TRACKED_FEATURE: usize = 4;
/// The feature's value at the previous step.
pub const PREVIOUS_VALUE_OFFSET: usize = 1;
/// The number of steps for which the feature's value has not changed.
pub const UNCHANGED_STEPS_OFFSET: usize = 2;
/// A bit mask of the label ids, modulo 32, that the feature has had in this episode.
pub const SEEN_VALUES_OFFSET: usize = 3;

/// The *bin inputs* of a tracked feature are the coarse bin, the fine bin and the trend of its number. They
/// are `UNSEEN` unless the feature is numeric and has many values.
pub const BIN_INPUTS_PER_FEATURE: usize = 3;
pub const COARSE_BIN_OFFSET: usize = 0;
/// The trend is 0 if the number decreased, 1 if it is unchanged, and 2 if it increased.
pub const TREND_OFFSET: usize = 2;

/// Returns the input that holds the current value of `feature`.
pub fn get_value_input(feature: usize) -> InputId {
    FIRST_FEATURE + feature + (INPUTS_PER_TRACKED_FEATURE - 1) * feature.min(MAX_TRACKED_FEATURES)
}

/// Returns the first bin input of the tracked `feature`, which is its coarse bin.
pub fn get_first_bin_input(feature: usize, feature_count: usize) -> InputId {
    get_value_input(feature_count) + BIN_INPUTS_PER_FEATURE * feature
}

/// Returns the input that holds a hash of the features selected by `CoarseState`.
pub fn get_coarse_state_input(row_width: usize) -> InputId {
    row_width - 1
}

pub fn compute_row_width(feature_count: usize) -> usize {
    get_first_bin_input(feature_count.min(MAX_TRACKED_FEATURES), feature_count) + 1
}

/// The inverse of `compute_row_width`.
pub fn count_features(row_width: usize) -> usize {
    match row_width.checked_sub(compute_row_width(MAX_TRACKED_FEATURES)) {
        Some(untracked_count) => MAX_TRACKED_FEATURES + untracked_count,
        None => {
            row_width.saturating_sub(FIRST_FEATURE) / (INPUTS_PER_TRACKED_FEATURE + BIN_INPUTS_PER_FEATURE)
        }
    }
}

pub fn iter_tracked_value_inputs(row_width: usize) -> impl Iterator<Item = InputId> + Clone {
    (0..count_features(row_width).min(MAX_TRACKED_FEATURES)).map(get_value_input)
}

/// A per-feature input, as a feature index and an offset from that feature's value input.
pub struct FeatureInput {
    pub feature: usize,
    pub offset: usize,
}

/// Decodes `input`, which must precede the bin inputs. Returns `None` if it is below `FIRST_FEATURE`.
pub fn decode_feature_input(input: InputId) -> Option<FeatureInput> {
    if let Some(untracked_index) = input.checked_sub(get_value_input(MAX_TRACKED_FEATURES)) {
        return Some(FeatureInput { feature: MAX_TRACKED_FEATURES + untracked_index, offset: 0 });
    }
    let position = input.checked_sub(FIRST_FEATURE)?;
    Some(FeatureInput {
        feature: position / INPUTS_PER_TRACKED_FEATURE,
        offset: position % INPUTS_PER_TRACKED_FEATURE,
    })
}

/// Whether `input` holds the current value of a feature.
pub fn is_value_input(input: InputId, row_width: usize) -> bool {
    input < get_value_input(count_features(row_width))
        && matches!(decode_feature_input(input), Some(FeatureInput { offset: 0, .. }))
}

/// Whether the values of `input` can index embeddings, which excludes the hashes and `USED_ACTIONS`.
pub fn is_embeddable(input: InputId, row_width: usize) -> bool {
    !(USED_ACTIONS..FIRST_FEATURE).contains(&input) & (input != get_coarse_state_input(row_width))
}
