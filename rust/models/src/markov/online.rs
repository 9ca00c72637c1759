//! The Markov model's implementation of [`Model`]: predicting, learning and explaining one step at a time.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::{Log, TransitionSequence};

use super::bulk::{estimate_arc_bytes, learn_episodes, predict_episodes};
use super::cursor::Cursor;
use super::model::Markov;
use crate::bulk::{BulkInput, PredictionRecord};
use crate::config::{MarkovConfig, MergeUnit};
use crate::counts::{PACKED_ONE, unpack_prediction};
use crate::evidence::{Condition, Evidence, ModelInput};
use crate::model::Model;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

/// The node whose counts supplied the weights of a prediction.
struct PredictingNode {
    node: Id,
    /// The player of `node`, or `NONE` for a shared node.
    player: Id,
    source: PredictionSource,
}

impl Markov {
    /// Returns the player of `cursor`, if the model keeps separate nodes for that player.
    fn get_separate_player(&self, cursor: &Cursor) -> Option<Id> {
        (self.config.per_player && cursor.player != NONE).then_some(cursor.player)
    }

    /// Yields the players whose nodes count a step of `cursor`, in back-off order. The last is always `NONE`.
    fn iter_node_players(&self, cursor: &Cursor) -> impl Iterator<Item = Id> + use<> {
        self.get_separate_player(cursor).into_iter().chain([NONE])
    }

    /// Fills the empty `weights` from the first node, in back-off order, that has a count of a legal action.
    fn compute_node_weights(
        &self,
        cursor: &Cursor,
        state: Id,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> Option<PredictingNode> {
        let level_count = if self.config.backoff { 2 } else { 1 };
        for (backoff_level, player) in self.iter_node_players(cursor).take(level_count).enumerate() {
            let node = self.find_node(player, state, cursor.get_history());
            self.nodes.counts.append_weights(node, legal, weights);
            if !weights.is_empty() {
                let source = match backoff_level {
                    0 => unpack_prediction(self.nodes.counts.get_argmax(node)).get_source(),
                    _ => PredictionSource::BackedOff,
                };
                return Some(PredictingNode { node, player, source });
            }
        }
        None
    }

    /// Appends to `conditions` the history of `node`, or the number of its histories if the node is merged.
    fn append_history_conditions(&self, node: Id, conditions: &mut Vec<Condition>) {
        match self.nodes.list_histories(node).as_slice() {
            [history] => conditions.extend(
                history
                    .iter()
                    .zip(1..)
                    .map(|(&action, lag)| Condition::Is(ModelInput::Action { lag }, action)),
            ),
            histories => {
                conditions.push(Condition::Note(format!("one of {} merged histories", histories.len())))
            }
        }
    }
}

impl Model for Markov {
    type Cursor = Cursor;

    fn start_episode(&self, player: Id) -> Cursor {
        Cursor::new(player, self.config.history as usize)
    }

    fn compute_weights(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource {
        if let Some(predicting_node) = self.compute_node_weights(cursor, state.id, legal, weights) {
            return predicting_node.source;
        }
        self.backoff.compute_weights(state.id, legal, weights);
        if weights.is_empty() { PredictionSource::Unpredicted } else { PredictionSource::BackedOff }
    }

    #[inline(always)]
    fn predict_action(&self, cursor: &Cursor, state: State) -> Prediction {
        let history = cursor.get_history();
        let shared_prediction = self.predict_from_shared_node(state.id, history);
        let Some(player) = self.get_separate_player(cursor) else { return shared_prediction };
        let player_argmax = self.nodes.counts.get_argmax(self.find_node(player, state.id, history));
        self.select_player_prediction(player_argmax, shared_prediction)
    }

    fn score_action(&self, cursor: &Cursor, state: State, action: Id, scorer: &mut Scorer) -> ActionScore {
        let node_rows = self
            .iter_node_players(cursor)
            .map(|player| (&self.nodes.counts, self.find_node(player, state.id, cursor.get_history())));
        let mut score = None;
        for (backoff_level, (counts, row)) in node_rows.chain(self.backoff.get_rows(state.id)).enumerate() {
            if score.is_none() && (backoff_level == 0 || self.config.backoff) && counts.get_argmax(row) != 0 {
                score = Some(scorer.score_row((counts, row), action));
            }
            scorer.record_count((counts, row), action);
        }
        score.unwrap_or_default()
    }

    fn learn_step(&mut self, cursor: &Cursor, state: State, action: Id) -> Prediction {
        let history = cursor.get_history();
        // The player's node is created before the shared node. Saved models list nodes in order of creation.
        let player_location = self.get_separate_player(cursor).map(|player| {
            let node = self.find_or_insert_node(player, state.id, history);
            (node, self.nodes.counts.find_or_insert_cell(node, action))
        });
        let shared_node = self.find_or_insert_node(NONE, state.id, history);
        let link = self.create_link(shared_node, state.id, action, false);
        let mut prediction = self.count_steps(&link, 1);
        self.mark_node_changed(shared_node, 1);
        if let Some((player_node, cell)) = player_location {
            self.mark_node_changed(player_node, 1);
            let player_argmax =
                self.nodes.counts.as_counts_mut().increment_cell(player_node, cell, PACKED_ONE);
            prediction = self.select_player_prediction(player_argmax, prediction);
        }
        if self.config.arcs {
            self.arcs.increment_arc(cursor, state.id, false);
        }
        // A merge inside an episode involves at most twice the budget, and cannot be cancelled.
        let job_context = &JobContext::default();
        self.advance_schedule(MergeUnit::Steps, 1, job_context);
        self.limit_node_count(job_context);
        prediction
    }

    fn learn_bulk(
        &mut self,
        input: &BulkInput,
        record: &mut PredictionRecord,
        job_context: &JobContext,
    ) -> Option<Result<()>> {
        // The bulk scorer copies the model's counts, which must cost less than scoring each row separately.
        const MAX_COPIED_CELLS_PER_ROW: usize = 32;
        let is_model_small =
            self.nodes.counts.cell_count() <= MAX_COPIED_CELLS_PER_ROW * input.get_timesteps().len();
        let supports_scoring = record
            .scoring
            .is_none_or(|scoring| scoring.top_k == 1 && !self.config.per_player && is_model_small);
        supports_scoring.then(|| learn_episodes(self, input, record, job_context))
    }

    fn predict_bulk(
        &self,
        input: &BulkInput,
        record: &mut PredictionRecord,
        job_context: &JobContext,
    ) -> Option<Result<()>> {
        (!self.config.per_player).then(|| predict_episodes(self, input, record, job_context))
    }

    fn estimate_bulk_bytes(&self, log: &Log) -> usize {
        let MarkovConfig { history, per_player, arcs, .. } = self.config;
        let player_count = if per_player { log.get_vocabulary().players.len() } else { 0 };
        let shared_transition_count = TransitionSequence::estimate_transition_count(log, history);
        let player_transition_count =
            shared_transition_count.saturating_mul(player_count).min(log.row_count());
        let arc_bytes = if arcs { estimate_arc_bytes(log, shared_transition_count, history) } else { 0 };
        TransitionSequence::estimate_bytes(log, history)
            + arc_bytes
            + Self::estimate_node_bytes(shared_transition_count + player_transition_count, history)
    }

    #[inline]
    fn advance_cursor(&self, cursor: &mut Cursor, state: State, action: Id) {
        cursor.push_step(state.id, action);
    }

    fn end_episode(&mut self, cursor: &Cursor, final_state: Option<State>, job_context: &JobContext) {
        if let Some(state) = final_state {
            for player in self.iter_node_players(cursor) {
                let node = self.find_or_insert_node(player, state.id, cursor.get_history());
                self.mark_node_changed(node, 0);
            }
            if self.config.arcs {
                self.arcs.increment_arc(cursor, state.id, true);
            }
        }
        self.advance_schedule(MergeUnit::Episodes, 1, job_context);
    }

    fn explain_prediction(&self, cursor: &Cursor, state: State, legal: LegalActions) -> Vec<Evidence> {
        let mut counts = ActionWeights::new();
        let feature_values = state.values.iter().enumerate();
        let mut conditions: Vec<_> = feature_values
            .map(|(index, &value)| Condition::Is(ModelInput::Feature { index, lag: 0 }, value))
            .collect();
        if let Some(PredictingNode { node, player, .. }) =
            self.compute_node_weights(cursor, state.id, legal, &mut counts)
        {
            if player != NONE {
                conditions.push(Condition::Is(ModelInput::Player, player));
            }
            self.append_history_conditions(node, &mut conditions);
        } else {
            let is_from_state = self.backoff.compute_weights(state.id, legal, &mut counts);
            if !is_from_state {
                conditions.clear();
            }
        }
        if counts.is_empty() { Vec::new() } else { vec![Evidence { conditions, counts }] }
    }

    fn state_count(&self) -> usize {
        self.nodes.len()
    }

    fn peak_state_count(&self) -> usize {
        self.peak_node_count.max(self.nodes.len())
    }

    fn count_bytes(&self) -> usize {
        self.nodes.count_bytes()
            + self.backoff.count_bytes()
            + self.player_groups.count_bytes()
            + self.arcs.count_bytes()
    }
}
