//! Explains a prediction by the records that support it, with their contexts described as conditions.

use wm_core::ids::{NONE, UNSEEN};

use super::activations::Activations;
use super::context::Context;
use super::count_table::ENTRIES_PER_RECORD;
use super::cursor::Cursor;
use super::inputs::{self, FeatureInput, InputId};
use super::model::Mixture;
use crate::evidence::{Condition, Evidence, ModelInput};
use crate::numbers::pack_number;
use crate::prediction::{ActionWeights, LegalActions, State, argmax_action};

const MAX_EVIDENCE_RECORDS: usize = 5;

impl Mixture {
    /// Returns the records that contributed most to the predicted action, or the action totals if none did.
    pub(super) fn collect_evidence(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
    ) -> Vec<Evidence> {
        let mut activations = Activations::default();
        let mut weights = ActionWeights::new();
        let fast_path = self.compute_activations(cursor, state, legal, &mut activations);
        self.write_weights(fast_path, &activations, legal, &mut weights);
        let Some(predicted_action) = argmax_action(&weights) else { return Vec::new() };
        if fast_path.is_some() {
            self.run_forward_pass(cursor, state, &mut activations);
        }
        let mut records = self.context_set.collect_records(&activations, cursor);
        if fast_path.is_some() {
            records.truncate(1);
        } else {
            let layers = self.context_set.network.get_layers(cursor.is_frozen);
            let candidate = activations.example.find_candidate(predicted_action);
            let contributions =
                layers.compute_contributions(&activations.example, &activations.pass, candidate);
            records.sort_by(|(left, _), (right, _)| {
                contributions[usize::from(right.id)].total_cmp(&contributions[usize::from(left.id)])
            });
        }

        let mut evidence = Vec::new();
        for (active, record) in records {
            let counts: ActionWeights = record
                .iter_entries()
                .filter(|entry| legal.allows_action(entry.get_action()))
                .map(|entry| (entry.get_action(), entry.get_count().into()))
                .collect();
            if counts.iter().any(|&(action, _)| action == predicted_action) {
                let conditions = self.describe_context(&active.context, &activations.row);
                evidence.push(Evidence { conditions, counts });
            }
            if evidence.len() == MAX_EVIDENCE_RECORDS {
                break;
            }
        }
        if evidence.is_empty() {
            evidence.push(self.describe_action_totals(weights));
        }
        evidence
    }

    /// Returns unconditional evidence: the totals of the actions with the highest `weights`.
    fn describe_action_totals(&self, mut weights: ActionWeights) -> Evidence {
        weights.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        weights.truncate(ENTRIES_PER_RECORD);
        let counts =
            weights.iter().map(|&(action, _)| (action, self.get_action_total(action).into())).collect();
        Evidence { conditions: Vec::new(), counts }
    }

    fn describe_context(&self, context: &Context, row: &[u32]) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for condition in context.get_inputs().iter().flat_map(|&input| self.describe_input(input, row)) {
            // The coarse state can include features that are also separate inputs of the context.
            if !conditions.contains(&condition) {
                conditions.push(condition);
            }
        }
        conditions
    }

    /// Describes the value of `input` in `row` in terms of the log's features, actions and players.
    fn describe_input(&self, input: InputId, row: &[u32]) -> Vec<Condition> {
        let value = row[input];
        let feature_count = inputs::count_features(row.len());
        if input == inputs::STATE || input == inputs::get_coarse_state_input(row.len()) {
            return (0..feature_count)
                .filter(|&feature| {
                    input == inputs::STATE || self.encoder.coarse_state.includes_feature(feature)
                })
                .flat_map(|feature| self.describe_input(inputs::get_value_input(feature), row))
                .collect();
        }
        if let Some(position) = input.checked_sub(inputs::get_first_bin_input(0, feature_count)) {
            let feature = position / inputs::BIN_INPUTS_PER_FEATURE;
            return self.describe_bin_input(feature, position % inputs::BIN_INPUTS_PER_FEATURE, value);
        }
        match inputs::decode_feature_input(input) {
            Some(feature_input) => vec![describe_feature_input(feature_input, value)],
            None => Vec::from_iter(describe_general_input(input, value, feature_count)),
        }
    }

    /// Describes the `value` of the bin input at `offset` from the first bin input of `feature`.
    fn describe_bin_input(&self, feature: usize, offset: usize, value: u32) -> Vec<Condition> {
        let input = ModelInput::Feature { index: feature, lag: 0 };
        match (offset, value) {
            (_, UNSEEN) | (inputs::TREND_OFFSET, NONE) => Vec::new(),
            // The feature's value is not a number.
            (_, NONE) => vec![Condition::IsBelow(input, UNSEEN, false)],
            (inputs::TREND_OFFSET, trend) => {
                vec![Condition::About(input, ["fell", "held", "rose"][trend as usize % 3])]
            }
            _ => {
                let is_coarse = offset == inputs::COARSE_BIN_OFFSET;
                let [lower_edge, upper_edge] =
                    self.encoder.numeric_features.get_bin_edges(feature, value, is_coarse);
                let lower_bound =
                    lower_edge.map(|edge| Condition::IsBelow(input, pack_number(edge.into()), false));
                let upper_bound =
                    upper_edge.map(|edge| Condition::IsBelow(input, pack_number(edge.into()), true));
                lower_bound.into_iter().chain(upper_bound).collect()
            }
        }
    }
}

fn describe_feature_input(FeatureInput { feature, offset }: FeatureInput, value: u32) -> Condition {
    let current_input = ModelInput::Feature { index: feature, lag: 0 };
    match offset {
        inputs::UNCHANGED_STEPS_OFFSET => {
            Condition::About(current_input, "has been unchanged for as many steps")
        }
        inputs::SEEN_VALUES_OFFSET => Condition::About(current_input, "has had the same values"),
        lag => Condition::Is(ModelInput::Feature { index: feature, lag }, value),
    }
}

/// Describes an `input` below `FIRST_FEATURE`. Returns `None` if `value` shows that the input is not in use.
fn describe_general_input(input: InputId, value: u32, feature_count: usize) -> Option<Condition> {
    let description = match input {
        inputs::PLAYER if value == NONE => return None,
        inputs::UNDO_ACTION | inputs::EXPLORED_EXITS | inputs::OLDEST_EXIT if value == UNSEEN => return None,
        inputs::PREVIOUS_ACTION..=inputs::PLAYER => {
            return Some(Condition::Is(inputs::LAG_LAYOUT.get_input(input, feature_count), value));
        }
        inputs::STEP => "as far into the episode",
        inputs::RUN_LENGTH => "the previous action repeated as often",
        inputs::ACTION_BEFORE_RUN => "the same action before that run",
        inputs::LAST_ACTION_AT_LOCATION => "the same action when last here",
        inputs::LOCATION_VISITS => "here as often before",
        inputs::UNDO_ACTION => "the same way back",
        inputs::EXPLORED_EXITS => "the same exits explored",
        inputs::OLDEST_EXIT => "the same exit explored longest ago",
        inputs::USED_ACTIONS => "the same actions used so far",
        inputs::PREVIOUS_STATE => "the same previous state",
        inputs::HISTORY_HASH => "the same episode so far",
        _ => "in this episode",
    };
    Some(Condition::Note(description.into()))
}
