//! Scoring of the observed action under a prediction, for log loss and top-k accuracy.
//!
//! Enumerating a prediction's weights takes time proportional to the number of actions, which can grow with
//! the log. A long row of counts is therefore summarized once, and the summary is updated incrementally.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use wm_core::ids::Id;

use crate::counts::{ActionCounts, LONG_ROW_LENGTH, PackedCount, pack_count, unpack_action, unpack_count};
use crate::prediction::{ActionWeights, LegalActions, keep_highest_weights};

/// The share of probability that is spread uniformly over the known actions plus one, so that an action with
/// no weight has a finite log loss.
const SMOOTHING: f64 = 0.01;

/// Returns the probability of each action at a step without a prediction.
#[inline]
pub fn compute_uniform_probability(known_action_count: usize) -> f64 {
    1.0 / (known_action_count + 1) as f64
}

/// The score of one action. The default value is the score of a step without a prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ActionScore {
    /// The weight of the scored action. Its probability is `weight / total`.
    pub weight: f64,
    /// The sum of the weights of all actions.
    pub total_weight: f64,
    pub is_in_top_k: bool,
}

impl ActionScore {
    /// Returns the smoothed probability of the action, under a model that has learned `known_action_count`
    /// actions.
    #[inline]
    pub fn compute_probability(self, known_action_count: usize) -> f64 {
        self.smooth_probability(compute_uniform_probability(known_action_count))
    }

    /// Does the same as `compute_probability`, given the result of `compute_uniform_probability`.
    #[inline(always)]
    pub fn smooth_probability(self, uniform_probability: f64) -> f64 {
        if self.total_weight == 0.0 {
            uniform_probability
        } else {
            (1.0 - SMOOTHING) * self.weight / self.total_weight + SMOOTHING * uniform_probability
        }
    }
}

/// Action counts with their sum and their sort order, which an update maintains in logarithmic time.
#[derive(Default)]
pub struct CountSummary {
    counts: HashMap<Id, u64>,
    sorted_counts: BTreeSet<PackedCount>,
    pub total_count: u64,
}

impl CountSummary {
    pub fn action_count(&self) -> usize {
        self.counts.len()
    }

    fn get_count(&self, action: Id) -> u64 {
        self.counts.get(&action).copied().unwrap_or(0)
    }

    pub fn set_count(&mut self, action: Id, count: u64) {
        let previous_count = self.counts.insert(action, count).unwrap_or(0);
        self.sorted_counts.remove(&pack_count(action, previous_count));
        self.sorted_counts.insert(pack_count(action, count));
        self.total_count = self.total_count - previous_count + count;
    }

    /// Yields the actions and their counts by descending count, then by ascending action id.
    pub fn iter_descending(&self) -> impl Iterator<Item = (Id, u64)> {
        self.sorted_counts.iter().rev().map(|&packed| (unpack_action(packed), unpack_count(packed)))
    }
}

/// Identifies a row among all the tables of one model.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    table_address: usize,
    row: Id,
}

impl RowKey {
    fn new(counts: &ActionCounts, row: Id) -> Self {
        Self { table_address: std::ptr::from_ref(counts).addr(), row }
    }
}

#[derive(Default)]
struct CachedSummary {
    /// The table's revision when `summary` was built. The default, 0, matches no table.
    revision: u64,
    summary: CountSummary,
}

/// The buffers and caches for scoring one pass over a log. The caches stay valid only if every step is
/// scored.
pub struct Scorer {
    pub top_k: usize,
    /// Whether the model learns each step after the step is scored.
    is_learning: bool,
    weights: ActionWeights,
    /// If `top_k` exceeds 1: the `top_k` most probable actions of the last weights or row that were scored. A
    /// step without a prediction may score neither, so a reader must clear this before each step.
    pub ranked_actions: Vec<Id>,
    row_summaries: HashMap<RowKey, CachedSummary>,
    /// For a model whose action totals are not an `ActionCounts`: their summary, and the last scored action.
    pub action_totals: (CountSummary, Option<Id>),
}

impl Scorer {
    pub fn new(top_k: usize, is_learning: bool) -> Self {
        Self {
            top_k,
            is_learning,
            weights: ActionWeights::new(),
            ranked_actions: Vec::new(),
            row_summaries: HashMap::new(),
            action_totals: Default::default(),
        }
    }

    /// Scores `action` under the weights that `fill_weights` writes to an empty buffer.
    pub fn score_weights(
        &mut self,
        action: Id,
        fill_weights: impl FnOnce(&mut ActionWeights),
    ) -> ActionScore {
        self.weights.clear();
        fill_weights(&mut self.weights);
        let weights = self.weights.iter().copied();
        let action_weight = weights
            .clone()
            .find(|&(other_action, _)| other_action == action)
            .map_or(0.0, |(_, weight)| weight);
        let higher_ranked = weights.clone().filter(|&(other_action, weight)| {
            weight > action_weight || (weight == action_weight && other_action < action)
        });
        let score = ActionScore {
            weight: action_weight,
            total_weight: weights.map(|(_, weight)| weight).sum(),
            is_in_top_k: action_weight > 0.0 && higher_ranked.count() < self.top_k,
        };
        if self.top_k > 1 {
            keep_highest_weights(&mut self.weights, self.top_k);
            self.ranked_actions.clear();
            self.ranked_actions.extend(self.weights.iter().map(|&(action, _)| action));
        }
        score
    }

    /// Scores `action` under a prediction whose weights are the counts of `row`.
    pub fn score_row(&mut self, (counts, row): (&ActionCounts, Id), action: Id) -> ActionScore {
        if counts.action_count(row) < LONG_ROW_LENGTH {
            return self
                .score_weights(action, |weights| counts.append_weights(row, LegalActions::Any, weights));
        }
        let CachedSummary { revision, summary } =
            self.row_summaries.entry(RowKey::new(counts, row)).or_default();
        if *revision != counts.get_revision() {
            *revision = counts.get_revision();
            *summary = CountSummary::default();
            // A cell can exist before its action is counted, and such an action has no rank.
            for (row_action, count) in counts.iter_row(row).filter(|&(_, count)| count > 0) {
                summary.set_count(row_action, count);
            }
        }
        if self.top_k > 1 {
            self.ranked_actions.clear();
            self.ranked_actions.extend(summary.iter_descending().take(self.top_k).map(|(action, _)| action));
        }
        let count = summary.get_count(action);
        ActionScore {
            weight: count as f64,
            total_weight: summary.total_count as f64,
            is_in_top_k: count > 0
                && summary.iter_descending().take(self.top_k).any(|(top_action, _)| top_action == action),
        }
    }

    /// Increments `action` in the cached summary of `row`, if the model is learning.
    ///
    /// After scoring a step, the model must call this for every row that learning the step would increment.
    pub fn record_count(&mut self, (counts, row): (&ActionCounts, Id), action: Id) {
        if self.is_learning
            && counts.action_count(row) >= LONG_ROW_LENGTH
            && let Some(CachedSummary { summary, .. }) = self.row_summaries.get_mut(&RowKey::new(counts, row))
        {
            summary.set_count(action, summary.get_count(action) + 1);
        }
    }
}
