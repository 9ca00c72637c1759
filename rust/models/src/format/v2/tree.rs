//! The saved structs of a tree in format 2. The leaves' counts are omitted, because the window and the splits
//! determine them.
//!
//! The columns of a step's row are its features, the past actions (latest first), the player, and then the
//! features of each past state (latest first). A *code* is a column's label id or packed number plus 2,
//! wrapping.

use serde::{Deserialize, Serialize};
use wm_core::ids::Id;

use crate::format::column;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tree {
    pub max_states: usize,
    pub history: usize,
    pub state_history: usize,
    /// The multiple of the null gain that a split's gain must exceed.
    pub critical_value: f64,
    /// The number of steps that searches after drift alarms may still read.
    pub search_tokens: u32,
    /// Each action's count over all learned steps.
    #[serde(with = "column")]
    pub action_totals: Vec<(Id, u64)>,
    pub window: Window,
    /// For each node, starting with the root: true if it is the next of `splits`, and false if the next of
    /// `leaves`.
    #[serde(with = "column")]
    pub is_split: Vec<bool>,
    pub splits: Splits,
    pub leaves: Leaves,
    /// The features on which every search tries thresholds, in ascending order.
    #[serde(rename = "measured_features")]
    pub measurement_features: Vec<usize>,
    /// The number of time slices that the regrowth in progress has run, or 0. Loading repeats those slices.
    #[serde(rename = "regrowth_turns")]
    pub regrowth_slice_count: u32,
}

/// The latest steps, from oldest to newest.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// The number of features in a state, or 0 until a step has been learned.
    #[serde(rename = "n_features")]
    pub feature_count: usize,
    #[serde(with = "column")]
    pub actions: Vec<Id>,
    /// The concatenated rows of the steps.
    #[serde(with = "column")]
    pub codes: Vec<u32>,
}

/// The splits in columnar form.
/// By default, a split tests whether a row has the split's code in the split's column.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Splits {
    #[serde(rename = "inputs", with = "column")]
    pub columns: Vec<u32>,
    #[serde(with = "column")]
    pub codes: Vec<u32>,
    /// The index of the child for which the test is true. The other child has the next index.
    #[serde(with = "column")]
    pub yes_branches: Vec<u32>,
    /// The gain of each split, in units of 1/1024.
    #[serde(with = "column")]
    pub gains: Vec<u32>,
    /// The ascending indices of the threshold splits. A threshold split tests whether a row's number is below
    /// the split's code, which is a packed number.
    #[serde(rename = "thresholds", with = "column")]
    pub threshold_indices: Vec<u32>,
}

/// The leaves in columnar form.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Leaves {
    /// The number of incorrect predictions since each leaf was last searched.
    #[serde(rename = "errors", with = "column")]
    pub error_counts: Vec<u32>,
    /// The CUSUM statistic of each leaf's drift detector, as odds.
    #[serde(with = "column")]
    pub drift_odds: Vec<f32>,
    /// The action that each leaf's parent predicted before it split, if that split was marginal.
    #[serde(with = "column")]
    pub parent_predictions: Vec<Option<Id>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cursor {
    /// The values of the columns after the features. Those of past states are absent before the first step.
    #[serde(with = "column")]
    pub lagged_inputs: Vec<Id>,
}
