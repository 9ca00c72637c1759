//! Computes one step's activations, and converts them to a predicted action or to action weights.

use wm_core::ids::Id;

use super::activations::Activations;
use super::context_set::FastPath;
use super::cursor::Cursor;
use super::model::Mixture;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};

/// Divides the escape probability among the actions that are not candidates, in proportion to their totals.
pub(super) struct EscapeDistribution {
    sorted_candidates: Vec<Id>,
    /// The weight of an action for each learned step with that action.
    pub weight_per_step: f64,
    /// Below the highest candidate's weight, so that the argmax of the weights agrees with
    /// `select_prediction`.
    max_weight: f64,
}

impl EscapeDistribution {
    pub fn is_candidate(&self, action: Id) -> bool {
        self.sorted_candidates.binary_search(&action).is_ok()
    }

    pub fn compute_weight(&self, action_total: u64) -> f64 {
        (self.weight_per_step * action_total as f64).min(self.max_weight)
    }

    pub fn is_capped(&self, action_total: u64) -> bool {
        self.weight_per_step * action_total as f64 >= self.max_weight
    }
}

impl Mixture {
    /// Writes the step's inputs. Returns the fast path if it applies, and otherwise runs the forward pass.
    pub(super) fn compute_activations(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
        activations: &mut Activations,
    ) -> Option<FastPath> {
        activations.clear_results();
        self.encoder.write_inputs(cursor, state, &mut activations.row);
        let fast_path = self
            .context_set
            .find_fast_path(&activations.row)
            .filter(|fast_path| legal.allows_action(fast_path.action));
        if fast_path.is_none() && self.step_count > 0 {
            self.run_forward_pass(cursor, state, activations);
        }
        fast_path
    }

    /// Computes the candidates' probabilities. `activations.row` must hold the inputs for `state`.
    pub(super) fn run_forward_pass(&self, cursor: &Cursor, state: State, activations: &mut Activations) {
        let numeric_terms = &mut activations.example.numeric_terms;
        self.encoder.numeric_features.write_terms(state, &activations.row, true, numeric_terms);
        self.context_set.run_forward_pass(activations, cursor, self.action_count);
    }

    pub(super) fn get_prediction_source(
        &self,
        fast_path: Option<FastPath>,
        activations: &Activations,
    ) -> PredictionSource {
        if fast_path.is_some() || self.context_set.has_state_record(activations) {
            PredictionSource::Exact
        } else {
            PredictionSource::BackedOff
        }
    }

    /// Returns the action of `fast_path` if there is one, and otherwise the most probable learned candidate.
    pub(super) fn select_prediction(
        &self,
        fast_path: Option<FastPath>,
        activations: &Activations,
    ) -> Prediction {
        let action = match fast_path {
            Some(fast_path) => Some(fast_path.action),
            // Positive floats have the order of their bits, so one integer ranks by probability, then by
            // lower id.
            None => self
                .iter_learned_candidates(activations)
                .map(|(action, probability)| u64::from(probability.to_bits()) << 32 | u64::from(!action))
                .max()
                .map(|sort_key| !(sort_key as Id)),
        };
        action.map_or(Prediction::NONE, |action| {
            Prediction::new(action, self.get_prediction_source(fast_path, activations))
        })
    }

    /// Appends the legal candidates to `weights`, and returns the distribution over the other actions.
    pub(super) fn write_candidate_weights(
        &self,
        fast_path: Option<FastPath>,
        activations: &Activations,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> EscapeDistribution {
        let candidate_probabilities = match fast_path {
            Some(fast_path) => vec![(fast_path.action, fast_path.probability)],
            None => self.iter_learned_candidates(activations).collect(),
        };
        let escape_probability = match fast_path {
            Some(fast_path) => 1.0 - fast_path.probability,
            None => activations.get_escape_probability(),
        };
        weights.extend(
            candidate_probabilities
                .iter()
                .filter(|&&(action, _)| legal.allows_action(action))
                .map(|&(action, probability)| (action, f64::from(probability))),
        );
        let mut sorted_candidates: Vec<_> =
            candidate_probabilities.into_iter().map(|(action, _)| action).collect();
        sorted_candidates.sort_unstable();
        let candidate_step_count: u64 =
            sorted_candidates.iter().map(|&action| u64::from(self.get_action_total(action))).sum();
        let other_step_count = self.step_count.saturating_sub(candidate_step_count).max(1);
        EscapeDistribution {
            sorted_candidates,
            weight_per_step: f64::from(escape_probability) / other_step_count as f64,
            max_weight: weights.iter().map(|&(_, weight)| 0.99 * weight).reduce(f64::max).unwrap_or(1.0),
        }
    }

    /// Appends a weight for every legal, learned action to `weights`.
    pub(super) fn write_weights(
        &self,
        fast_path: Option<FastPath>,
        activations: &Activations,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) {
        let escape = self.write_candidate_weights(fast_path, activations, legal, weights);
        let append_weight = |action: Id| {
            let total = self.get_action_total(action);
            if total > 0 && !escape.is_candidate(action) {
                weights.push((action, escape.compute_weight(total.into())));
            }
        };
        match legal {
            LegalActions::Any => (0..self.action_count as Id).for_each(append_weight),
            LegalActions::Only(actions) => actions.iter().copied().for_each(append_weight),
        }
    }

    /// Yields the candidates and their probabilities, except unlearned actions from the cursor's own records.
    fn iter_learned_candidates(&self, activations: &Activations) -> impl Iterator<Item = (Id, f32)> {
        activations.iter_probabilities().filter(|&(action, _)| self.get_action_total(action) > 0)
    }
}
