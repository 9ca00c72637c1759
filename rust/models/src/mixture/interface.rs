//! The mixture's implementation of the `Model` trait.

use wm_core::ids::{Id, NONE, UNSEEN};

use super::activations::Activations;
use super::cursor::Cursor;
use super::model::Mixture;
use crate::evidence::Evidence;
use crate::model::Model;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

impl Model for Mixture {
    type Cursor = Cursor;

    fn reads_numbers(&self) -> bool {
        true
    }

    fn start_episode(&self, player: Id) -> Cursor {
        let is_new_player = player != NONE && player >= self.player_count;
        Cursor::new(player, is_new_player, self.step_count as u32)
    }

    fn start_frozen_episode(&self, player: Id) -> Cursor {
        // A frozen cursor presents counts as `Network::train_step` saw them, so it needs at least one such
        // step.
        let is_frozen = self.context_set.network.step_count > 0;
        Cursor { is_frozen, ..self.start_episode(player) }
    }

    fn compute_weights(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource {
        Activations::with_thread_local(|activations| {
            let fast_path = self.compute_activations(cursor, state, legal, activations);
            self.write_weights(fast_path, activations, legal, weights);
            if weights.is_empty() {
                PredictionSource::Unpredicted
            } else {
                self.get_prediction_source(fast_path, activations)
            }
        })
    }

    fn predict_action(&self, cursor: &Cursor, state: State) -> Prediction {
        Activations::with_thread_local(|activations| {
            let fast_path = self.compute_activations(cursor, state, LegalActions::Any, activations);
            self.select_prediction(fast_path, activations)
        })
    }

    fn score_action(&self, cursor: &Cursor, state: State, action: Id, scorer: &mut Scorer) -> ActionScore {
        self.compute_sparse_score(cursor, state, action, scorer)
    }

    fn learn_step(&mut self, cursor: &Cursor, state: State, action: Id) -> Prediction {
        self.peak_state_count = self.peak_state_count();
        Activations::with_thread_local(|activations| {
            self.predict_and_learn(cursor, state, action, activations)
        })
    }

    fn advance_cursor(&self, cursor: &mut Cursor, state: State, action: Id) {
        let location_lookup = self.encoder.update_cursor(cursor, state);
        if action < UNSEEN {
            cursor.table.count_action(location_lookup, action);
            self.context_set.count_in_cursor(cursor, action);
        }
        cursor.end_step(state, action);
    }

    fn explain_prediction(&self, cursor: &Cursor, state: State, legal: LegalActions) -> Vec<Evidence> {
        self.collect_evidence(cursor, state, legal)
    }

    fn state_count(&self) -> usize {
        self.context_set.table.len()
    }

    fn peak_state_count(&self) -> usize {
        self.peak_state_count.max(self.state_count())
    }

    fn count_bytes(&self) -> usize {
        self.context_set.count_bytes()
            + self.replay_buffer.count_bytes()
            + self.encoder.count_bytes()
            + size_of_val(&self.action_totals[..])
    }
}
