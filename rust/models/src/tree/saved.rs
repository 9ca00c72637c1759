//! Converts the tree and its cursor to and from the structs of `format::v2`.

use wm_core::ids::UNSEEN;
use wm_core::job::JobContext;

use super::columns::{ColumnLayout, Cursor, from_code};
use super::critical_value::CriticalValue;
use super::drift::{DriftDetector, TokenBucket};
use super::leaf::Leaf;
use super::model::Tree;
use super::nodes::{Node, Nodes};
use super::split::Split;
use crate::config::TreeConfig;
use crate::counts::Histogram;
use crate::format::v2::tree as v2;
use crate::numbers::{LabelNumbers, is_packed};
use crate::persist::{IdBounds, Persist, find_common_length};

impl Persist for Tree {
    type Saved = v2::Tree;
    type SavedCursor = v2::Cursor;

    fn to_saved(&self) -> v2::Tree {
        let mut splits = v2::Splits::default();
        let mut leaves = v2::Leaves::default();
        for node in self.nodes.iter() {
            match node {
                Node::Leaf(leaf) => save_leaf(leaf, &mut leaves),
                Node::Split(split) => save_split(split, &mut splits),
            }
        }
        let columns = self.window.columns;
        v2::Tree {
            max_states: self.max_states,
            history: columns.lags.action_count,
            state_history: columns.lags.state_count,
            critical_value: self.critical_value.0,
            search_tokens: self.search_tokens.token_count,
            action_totals: self.action_totals.iter().collect(),
            window: v2::Window {
                feature_count: columns.feature_count,
                actions: self.window.actions.clone(),
                codes: self.window.codes.clone(),
            },
            is_split: self.nodes.iter().map(|node| matches!(node, Node::Split(_))).collect(),
            splits,
            leaves,
            measurement_features: self.measurement_features.clone(),
            regrowth_slice_count: self.regrowth.as_ref().map_or(0, |regrowth| regrowth.slice_count),
        }
    }

    fn from_saved(saved: v2::Tree, bounds: &IdBounds, job_context: &JobContext) -> Option<Self> {
        let config = TreeConfig {
            max_states: saved.max_states as u64,
            history: saved.history as u64,
            state_history: saved.state_history as u64,
        };
        let mut tree = Self::from_config(config).ok()?;
        tree.window.columns.feature_count = saved.window.feature_count;
        tree.window.actions = saved.window.actions;
        tree.window.codes = saved.window.codes;
        if !tree.window.is_valid(bounds) {
            return None;
        }
        tree.action_totals = Histogram::from_saved(&saved.action_totals, bounds.action_count)?;
        tree.nodes = restore_nodes(&saved.is_split, &saved.splits, &saved.leaves, tree.window.columns)?;
        tree.critical_value = CriticalValue(saved.critical_value);
        tree.search_tokens = TokenBucket { token_count: saved.search_tokens };
        tree.measurement_features = saved.measurement_features;
        for step in tree.window.get_step_range() {
            job_context.check_cancelled_periodically(step as usize).ok()?;
            tree.statistics.slots.register_row(tree.window.get_row(step));
            tree.nodes.route_steps(&tree.window, &bounds.numbers, step..step + 1);
        }
        if !tree.is_valid(bounds) {
            return None;
        }
        tree.resume_regrowth(saved.regrowth_slice_count, &bounds.numbers, job_context)
    }

    fn save_cursor(cursor: &Cursor) -> v2::Cursor {
        v2::Cursor { lagged_inputs: cursor.lagged_inputs.clone() }
    }

    fn restore_cursor(&self, saved: v2::Cursor, bounds: &IdBounds) -> Option<Cursor> {
        let cursor = Cursor { lagged_inputs: saved.lagged_inputs };
        self.window.columns.lags.is_valid(&cursor.lagged_inputs, bounds).then_some(cursor)
    }
}

impl Tree {
    /// Repeats the first `slice_count` slices of the regrowth that was in progress when the tree was saved.
    ///
    /// Returns `None` if `slice_count` is inconsistent with the window, or if `job_context` is cancelled.
    fn resume_regrowth(
        mut self,
        slice_count: u32,
        numbers: &LabelNumbers,
        job_context: &JobContext,
    ) -> Option<Self> {
        if slice_count == 0 {
            return (self.window.len() < self.get_window_capacity()).then_some(self);
        }
        // A regrowth runs its first slice at the step that starts it, and one more slice at each later step.
        let end_step = self.window.len().checked_sub(slice_count as usize - 1)?;
        if !end_step.is_power_of_two() || end_step > self.get_window_capacity() {
            return None;
        }
        for _ in 0..slice_count {
            job_context.check_cancelled().ok()?;
            self.advance_regrowth(end_step, numbers);
            // Only a corrupt file has a `slice_count` that completes the regrowth.
            self.regrowth.as_ref()?;
        }
        Some(self)
    }

    /// Whether a restored tree, whose window is valid and routed, can predict and learn without a panic.
    fn is_valid(&self, bounds: &IdBounds) -> bool {
        self.nodes.leaf_count() <= self.max_states
            && self.measurement_features.is_sorted_by(|left, right| left < right)
            && self.measurement_features.iter().all(|&feature| feature < self.window.columns.feature_count)
            && self.critical_value.is_valid()
            && (self.action_totals.action_count() == 0) == self.window.is_empty()
            && self.nodes.iter().all(|node| self.is_valid_node(node, bounds))
    }

    fn is_valid_node(&self, node: &Node, bounds: &IdBounds) -> bool {
        match node {
            Node::Leaf(leaf) => {
                leaf.drift_detector.is_valid()
                    && leaf.parent_prediction.is_none_or(|action| (action as usize) < bounds.action_count)
                    && (!leaf.steps.is_empty() || self.nodes.leaf_count() == 1)
            }
            Node::Split(split) if split.threshold_feature.is_some() => {
                is_packed(split.code) || split.code == UNSEEN
            }
            Node::Split(split) => {
                let value = from_code(split.code);
                value != UNSEEN
                    && bounds.allows_value(self.window.columns.get_input(split.column as usize), value)
            }
        }
    }
}

fn save_leaf(leaf: &Leaf, leaves: &mut v2::Leaves) {
    leaves.error_counts.push(leaf.drift_detector.error_count);
    leaves.drift_odds.push(leaf.drift_detector.drift_odds);
    leaves.parent_predictions.push(leaf.parent_prediction);
}

fn save_split(split: &Split, splits: &mut v2::Splits) {
    if split.threshold_feature.is_some() {
        splits.threshold_indices.push(splits.columns.len() as u32);
    }
    splits.columns.push(split.column);
    splits.codes.push(split.code);
    splits.yes_branches.push(split.yes_branch);
    splits.gains.push(split.gain);
}

/// Restores the nodes, with leaves that have no steps. Returns `None` unless they form a valid tree.
fn restore_nodes(
    is_split: &[bool],
    splits: &v2::Splits,
    leaves: &v2::Leaves,
    columns: ColumnLayout,
) -> Option<Nodes> {
    let split_count = find_common_length([
        splits.columns.len(),
        splits.codes.len(),
        splits.yes_branches.len(),
        splits.gains.len(),
    ])?;
    let leaf_count = find_common_length([
        leaves.error_counts.len(),
        leaves.drift_odds.len(),
        leaves.parent_predictions.len(),
    ])?;
    if leaf_count != split_count + 1 || is_split.len() != split_count + leaf_count {
        return None;
    }
    let mut split_indices = 0..split_count;
    let mut leaf_indices = 0..leaf_count;
    let mut nodes = Vec::with_capacity(is_split.len());
    for &is_split in is_split {
        nodes.push(if is_split {
            Node::Split(restore_split(splits, split_indices.next()?, columns)?)
        } else {
            Node::Leaf(Box::new(restore_leaf(leaves, leaf_indices.next()?)))
        });
    }
    Nodes::from_nodes(nodes)
}

fn restore_leaf(leaves: &v2::Leaves, index: usize) -> Leaf {
    Leaf {
        drift_detector: DriftDetector {
            error_count: leaves.error_counts[index],
            drift_odds: leaves.drift_odds[index],
        },
        parent_prediction: leaves.parent_predictions[index],
        ..Leaf::default()
    }
}

/// Returns `None` if the split's column is out of range, or if the split is a threshold on a column of no
/// feature.
fn restore_split(splits: &v2::Splits, index: usize, columns: ColumnLayout) -> Option<Split> {
    let column = splits.columns[index];
    if column as usize >= columns.column_count() {
        return None;
    }
    let is_threshold = splits.threshold_indices.binary_search(&(index as u32)).is_ok();
    Some(Split {
        column,
        code: splits.codes[index],
        threshold_feature: if is_threshold {
            Some(columns.get_feature(column as usize)? as u16)
        } else {
            None
        },
        yes_branch: splits.yes_branches[index],
        gain: splits.gains[index],
    })
}
