//! Decides after each learned step whether the tree splits a leaf, prunes a split or regrows, and sizes the
//! window.

use wm_core::ids::Id;

use super::model::Tree;
use super::nodes::{NodeIndex, Nodes};
use super::regrowth::Regrowth;
use super::search::{SplitSearch, should_precount};
use super::window::StepIndex;
use crate::numbers::{LabelNumbers, is_packed};
use crate::prediction::{Prediction, State};

/// A numeric feature with more labels than this is a measurement. On any other feature, thresholds are tried
/// only if the feature has the best equality test. The value must be a power of two.
const MAX_CATEGORICAL_LABELS: Id = 16;
const WINDOW_STEPS_PER_STATE: usize = 256;
const MIN_WINDOW_STEPS: usize = 1 << 15;
/// Bounds the window's memory, and keeps the cube of a count within 64 bits.
const MAX_WINDOW_STEPS: usize = 1 << 19;
/// Bounds the window's memory when rows have many columns.
const MAX_WINDOW_CELLS: usize = 1 << 23;

impl Tree {
    /// Returns the number of steps at which the window is full. It is a power of two.
    pub(super) fn get_window_capacity(&self) -> usize {
        let preferred_steps =
            (self.max_states * WINDOW_STEPS_PER_STATE).clamp(MIN_WINDOW_STEPS, MAX_WINDOW_STEPS);
        let max_steps = MAX_WINDOW_CELLS / self.window.columns.column_count();
        preferred_steps.next_power_of_two().min(1 << max_steps.ilog2())
    }

    /// Reserves the full window in one allocation, because reallocating a long window would make a step slow.
    ///
    /// Pages that are never written use no memory. If the reservation fails, the window grows incrementally.
    pub(super) fn reserve_window(&mut self) {
        let column_count = self.window.columns.column_count();
        let cell_count = self.window.codes.len();
        if self.window.len() >= MIN_WINDOW_STEPS / 16
            && self.window.codes.capacity() < cell_count + column_count
        {
            // The window exceeds its capacity by up to a quarter while a regrowth runs.
            let max_cell_count = self.get_window_capacity() / 4 * 5 * column_count;
            _ = self.window.codes.try_reserve(max_cell_count.saturating_sub(cell_count));
        }
    }

    /// Splits, prunes or regrows if due, after the leaf at `leaf_index` has made `prediction` and counted
    /// `action`.
    pub(super) fn update_structure(
        &mut self,
        leaf_index: NodeIndex,
        state: State,
        prediction: Prediction,
        action: Id,
    ) {
        // The parameters of a regrowth must not change while it runs, so that loading can repeat it.
        if self.regrowth.is_some() {
            return self.advance_regrowth(self.window.len(), state.numbers);
        }
        self.detect_measurement_features(state);
        let leaf = self.nodes.get_leaf_mut(leaf_index);
        let is_correct = prediction.get_action() == Some(action);
        if let Some(parent_prediction) = leaf.parent_prediction {
            self.critical_value.record_comparison(is_correct, parent_prediction == action);
        }
        self.search_tokens.add_step_tokens();
        if should_precount(leaf, &self.measurement_features) {
            self.statistics.precount_steps(&self.window, leaf);
        }

        if self.window.len().is_power_of_two() {
            self.advance_regrowth(self.window.len(), state.numbers);
        } else if is_correct {
            leaf.drift_detector.record_correct_prediction();
        } else {
            let majority_count = leaf.actions.get_max_count();
            if leaf.drift_detector.record_error(leaf.steps.len(), majority_count, &mut self.search_tokens) {
                self.try_split_leaf(leaf_index, state.numbers);
            }
        }
    }

    fn detect_measurement_features(&mut self, state: State) {
        let combined_bits = state.values.iter().fold(0, |bits, value| bits | value);
        if combined_bits < MAX_CATEGORICAL_LABELS {
            return;
        }
        for (feature, &value) in state.values.iter().enumerate() {
            if value >= MAX_CATEGORICAL_LABELS
                && is_packed(state.numbers.get_packed_number(feature, value))
                && let Err(position) = self.measurement_features.binary_search(&feature)
            {
                self.measurement_features.insert(position, feature);
            }
        }
    }

    /// Borrows the tree as a search and, separately, its nodes.
    fn borrow_search<'a>(&'a mut self, numbers: &'a LabelNumbers) -> (SplitSearch<'a>, &'a mut Nodes) {
        let search = SplitSearch {
            statistics: &mut self.statistics,
            window: &self.window,
            numbers,
            measurement_features: &self.measurement_features,
            critical_value: self.critical_value,
        };
        (search, &mut self.nodes)
    }

    /// Splits the leaf at `leaf_index` if it has a significant split.
    /// A full tree must first prune a weaker split.
    fn try_split_leaf(&mut self, leaf_index: NodeIndex, numbers: &LabelNumbers) {
        let remaining_states = self.max_states - self.nodes.leaf_count();
        let (mut search, nodes) = self.borrow_search(numbers);
        let Some(mut proposal) = search.propose_split(nodes, leaf_index, false) else { return };
        proposal.cases.truncate(remaining_states.max(1));
        if remaining_states > 0 {
            search.apply_split(nodes, leaf_index, &proposal, None);
        } else {
            // This hysteresis prevents two splits with similar gains from repeatedly replacing each other.
            let gain_limit = proposal.get_gain() / 3 * 2;
            if let Some(free_pair) = nodes.prune_weakest_split(gain_limit, leaf_index, search.window) {
                search.apply_split(nodes, leaf_index, &proposal, Some(free_pair));
            }
        }
    }

    /// Runs one slice of the regrowth.
    /// If none is in progress, one is started from the steps before `end_step`.
    ///
    /// A regrowth from a full window uses only the newer half. The older half is discarded when the new tree
    /// replaces the old tree.
    pub(super) fn advance_regrowth(&mut self, end_step: usize, numbers: &LabelNumbers) {
        let mut regrowth = self.regrowth.take().unwrap_or_else(|| {
            let start_step = if end_step == self.get_window_capacity() { end_step / 2 } else { 0 };
            Regrowth::new(&self.window, start_step as StepIndex..end_step as StepIndex)
        });
        let max_states = self.max_states;
        let (mut search, _) = self.borrow_search(numbers);
        if !regrowth.run_slice(&mut search, max_states) {
            self.regrowth = Some(regrowth);
            return;
        }
        let Regrowth { mut nodes, steps, .. } = regrowth;
        nodes.route_steps(&self.window, numbers, steps.end..self.window.len() as StepIndex);
        nodes.renumber_steps(steps.start);
        self.window.discard_oldest_steps(steps.start as usize);
        self.nodes = nodes;
    }
}
