//! The tree's implementation of the `Model` trait, including the back-off for legal actions.

use wm_core::ids::Id;

use super::columns::{Cursor, to_code};
use super::model::Tree;
use super::nodes::{NodeIndex, ROOT};
use crate::counts::Histogram;
use crate::evidence::Evidence;
use crate::model::Model;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

/// The counts of the legal actions at or below `node`.
struct LegalCounts {
    counts: ActionWeights,
    node: NodeIndex,
    source: PredictionSource,
}

impl Tree {
    fn find_leaf(&self, cursor: &Cursor, state: State) -> NodeIndex {
        self.nodes.find_leaf(state.numbers, |column| to_code(cursor.get_value(state, column)))
    }

    /// Returns the counts of the deepest node on the step's path that has a `legal` action, or else the
    /// totals.
    fn find_legal_counts(&self, cursor: &Cursor, state: State, legal: LegalActions) -> LegalCounts {
        let leaf_index = self.find_leaf(cursor, state);
        let counts = self.nodes.get_leaf(leaf_index).actions.to_weights(legal);
        if !counts.is_empty() {
            return LegalCounts { counts, node: leaf_index, source: PredictionSource::Exact };
        }
        for ancestor in self.nodes.iter_ancestors(leaf_index) {
            // The branch on the step's path is already known to have no legal action.
            let [yes_branch, no_branch] = ancestor.split.get_branches();
            let other_branch = if ancestor.is_test_true { no_branch } else { yes_branch };
            let histogram = self.sum_legal_counts(other_branch, legal);
            if histogram.action_count() > 0 {
                let counts = histogram.to_weights(LegalActions::Any);
                return LegalCounts { counts, node: ancestor.index, source: PredictionSource::BackedOff };
            }
        }
        let counts = self.action_totals.to_weights(legal);
        let source =
            if counts.is_empty() { PredictionSource::Unpredicted } else { PredictionSource::BackedOff };
        LegalCounts { counts, node: ROOT, source }
    }

    /// Sums the counts of the `legal` actions over the leaves of the subtree at `subtree_root`.
    fn sum_legal_counts(&self, subtree_root: NodeIndex, legal: LegalActions) -> Histogram {
        let mut histogram = Histogram::default();
        let mut leaf_counts = ActionWeights::new();
        for leaf_index in self.nodes.iter_leaves(subtree_root) {
            let (counts, row) = self.nodes.get_leaf(leaf_index).actions.as_row();
            counts.append_weights(row, legal, &mut leaf_counts);
            for (action, count) in leaf_counts.drain(..) {
                histogram.add_count(action, count as u64);
            }
        }
        histogram
    }
}

impl Model for Tree {
    type Cursor = Cursor;

    fn reads_numbers(&self) -> bool {
        true
    }

    fn start_episode(&self, player: Id) -> Cursor {
        self.window.columns.create_cursor(player)
    }

    fn compute_weights(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource {
        let LegalCounts { counts, source, .. } = self.find_legal_counts(cursor, state, legal);
        weights.extend(counts);
        source
    }

    fn predict_action(&self, cursor: &Cursor, state: State) -> Prediction {
        self.nodes.get_leaf(self.find_leaf(cursor, state)).predict_action()
    }

    fn score_action(&self, cursor: &Cursor, state: State, action: Id, scorer: &mut Scorer) -> ActionScore {
        let row = self.nodes.get_leaf(self.find_leaf(cursor, state)).actions.as_row();
        let score = scorer.score_row(row, action);
        scorer.record_count(row, action);
        score
    }

    fn learn_step(&mut self, cursor: &Cursor, state: State, action: Id) -> Prediction {
        self.peak_state_count = self.peak_state_count();
        self.reserve_window();
        let step = self.window.push(cursor, state, action);
        let row = self.window.get_row(step);
        self.statistics.slots.register_row(row);
        let leaf_index = self.nodes.find_leaf(state.numbers, |column| row[column]);
        let leaf = self.nodes.get_leaf_mut(leaf_index);
        let prediction = leaf.predict_action();
        leaf.add_step(&self.window, step);
        self.action_totals.add_count(action, 1);
        self.update_structure(leaf_index, state, prediction, action);
        prediction
    }

    fn advance_cursor(&self, cursor: &mut Cursor, state: State, action: Id) {
        self.window.columns.advance_cursor(cursor, state, action);
    }

    fn explain_prediction(&self, cursor: &Cursor, state: State, legal: LegalActions) -> Vec<Evidence> {
        let LegalCounts { counts, node, source } = self.find_legal_counts(cursor, state, legal);
        if source == PredictionSource::Unpredicted {
            return Vec::new();
        }
        vec![Evidence { conditions: self.describe_path(node), counts }]
    }

    fn state_count(&self) -> usize {
        if self.window.is_empty() { 0 } else { self.nodes.leaf_count() }
    }

    fn peak_state_count(&self) -> usize {
        self.peak_state_count.max(self.state_count())
    }

    fn count_bytes(&self) -> usize {
        self.action_totals.count_bytes() + self.window.count_bytes() + self.nodes.count_bytes()
    }
}
