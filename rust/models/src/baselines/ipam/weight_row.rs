//! One row of exponentially decaying action weights.

use wm_core::ids::Id;

use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource};

/// The maximum number of actions in a row, which bounds the cost of a step regardless of the number of
/// actions.
pub const MAX_ROW_LENGTH: usize = 128;
/// An action is dropped from a row when its weight falls below this fraction of `1 - decay`.
const MIN_RELATIVE_WEIGHT: f64 = 1e-6;

#[derive(Clone, Debug, Default)]
pub struct WeightRow {
    /// The actions and their weights, sorted by descending weight.
    weights: ActionWeights,
}

impl WeightRow {
    /// Returns `None` unless `weights` is a valid row whose action ids are below `action_count`.
    pub fn from_saved(weights: &[(Id, f64)], action_count: usize) -> Option<Self> {
        // Rounding can make a weight slightly greater than 1.
        let is_valid_entry =
            |&(action, weight): &(Id, f64)| (action as usize) < action_count && weight > 0.0 && weight < 2.0;
        let is_valid = weights.len() <= MAX_ROW_LENGTH
            && weights.iter().all(is_valid_entry)
            && weights.is_sorted_by(|(_, weight), (_, next_weight)| weight >= next_weight);
        is_valid.then(|| Self { weights: weights.into() })
    }

    pub fn as_slice(&self) -> &[(Id, f64)] {
        &self.weights
    }

    /// Multiplies every weight by `decay`, and adds `1 - decay` to the weight of `observed_action`.
    pub fn update_weights(&mut self, observed_action: Id, decay: f64) {
        let increment = 1.0 - decay;
        let mut observed_weight = increment;
        self.weights.retain_mut(|(action, weight)| {
            *weight *= decay;
            if *action == observed_action {
                observed_weight += *weight;
            }
            *action != observed_action && *weight >= increment * MIN_RELATIVE_WEIGHT
        });
        self.weights.truncate(MAX_ROW_LENGTH - 1);
        let index = self.weights.partition_point(|&(_, weight)| weight > observed_weight);
        self.weights.insert(index, (observed_action, observed_weight));
    }

    /// Returns the action with the maximum weight, or `None` if the row is empty. A tie selects the lowest
    /// action id.
    pub fn predict_action(&self, source: PredictionSource) -> Option<Prediction> {
        let &(_, max_weight) = self.weights.first()?;
        let tied_entries = self.weights.iter().take_while(|&&(_, weight)| weight == max_weight);
        tied_entries.map(|&(action, _)| action).min().map(|action| Prediction::new(action, source))
    }

    pub fn to_weights(&self, legal: LegalActions) -> ActionWeights {
        self.weights.iter().copied().filter(|&(action, _)| legal.allows_action(action)).collect()
    }
}
