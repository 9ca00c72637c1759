//! Live calls on a [`Learner`]. The public ones take labels, and the others take ids.

use wm_core::error::Result;
use wm_core::ids::{Id, UNSEEN};
use wm_core::job::JobContext;

use super::episode::Episode;
use super::packed_values::Value;
use crate::model::Model;
use crate::prediction::{
    ActionWeights, LegalActions, Prediction, PredictionSource, convert_to_probabilities,
};
use crate::training::{EncodedState, Explanation, Learner};
use crate::with_model;

/// In these methods, a state has one value for each feature, in the order of `get_features`. That includes
/// lagged features. The value of a binned feature is its number.
impl Learner {
    /// Returns the most probable action in `state`, or `None` if the model has no prediction.
    pub fn predict_step(&self, episode: &Episode, state: &[impl AsRef<str>]) -> Result<Option<&str>> {
        episode.check_open()?;
        let prediction = self.predict_encoded(episode, &self.find_state(state)?);
        Ok(prediction.get_action().map(|action| self.vocabulary.actions.get(action)))
    }

    /// Learns that the player chose `action` in `state`, unless `episode` is frozen, and advances `episode`.
    pub fn observe_step(
        &mut self,
        episode: &mut Episode,
        state: &[impl AsRef<str>],
        action: &str,
    ) -> Result<()> {
        episode.check_open()?;
        if episode.is_frozen {
            let action = self.vocabulary.actions.find(action).unwrap_or(UNSEEN);
            self.advance_episode(episode, &self.find_state(state)?, action);
            return Ok(());
        }
        self.check_new_actions([Value::Text(action)].into_iter())?;
        let state = self.intern_values(None, &Value::from_labels(state))?;
        let action = self.vocabulary.actions.intern_value(action);
        self.learn_encoded(episode, &state, action, action)
    }

    /// Ends `episode`. Only an episode that has ended counts toward a merge interval.
    pub fn end_episode(&mut self, episode: &mut Episode, final_state: Option<&[&str]>) -> Result<()> {
        if !episode.is_frozen && !episode.has_ended {
            let final_state = final_state.map(|state| self.intern_values(None, &Value::from_labels(state)));
            self.end_encoded(episode, final_state.transpose()?.as_ref());
        }
        episode.has_ended = true;
        Ok(())
    }
}

impl Learner {
    #[inline]
    pub(super) fn predict_encoded(&self, episode: &Episode, state: &EncodedState) -> Prediction {
        let state = self.decode_state(state);
        with_model!(&self.model, model => {
            episode.with_cursor(&**model, &self.vocabulary, |cursor| model.predict_action(cursor, state))
        })
    }

    /// Returns the probabilities of the legal actions in descending order, and their source.
    pub(super) fn compute_probabilities(
        &self,
        episode: &Episode,
        state: &EncodedState,
        legal_actions: LegalActions,
    ) -> (ActionWeights, PredictionSource) {
        let state = self.decode_state(state);
        let mut weights = ActionWeights::new();
        let source = with_model!(&self.model, model => episode.with_cursor(&**model, &self.vocabulary, |cursor| {
            model.compute_weights(cursor, state, legal_actions, &mut weights)
        }));
        convert_to_probabilities(&mut weights);
        (weights, source)
    }

    pub(super) fn explain_encoded(
        &self,
        episode: &Episode,
        state: &EncodedState,
        legal_actions: LegalActions,
    ) -> Explanation {
        let (probabilities, source) = self.compute_probabilities(episode, state, legal_actions);
        let state = self.decode_state(state);
        let evidence = with_model!(&self.model, model => {
            episode.with_cursor(&**model, &self.vocabulary, |cursor| model.explain_prediction(cursor, state, legal_actions))
        });
        let argmax = probabilities.first();
        Explanation {
            action: argmax.map(|&(action, _)| self.vocabulary.actions.get(action).into()),
            probability: argmax.map_or(0.0, |&(_, probability)| probability),
            source,
            evidence: evidence.into_iter().map(|evidence| self.describe_evidence(evidence)).collect(),
        }
    }

    /// Advances `episode` past a step without learning the step.
    #[inline]
    pub(super) fn advance_episode(&self, episode: &mut Episode, state: &EncodedState, action: Id) {
        let state = self.decode_state(state);
        with_model!(&self.model, model => {
            model.advance_cursor(episode.get_or_create_cursor(&**model, &self.vocabulary), state, action);
        });
    }

    /// Adds the player of `episode` to the vocabulary, if its cursor is about to be created.
    fn intern_player(&mut self, episode: &Episode) {
        if let (None, Some(name)) = (&episode.cursor, &episode.player) {
            self.vocabulary.players.intern_value(name);
        }
    }

    /// Learns `target_action` as the choice in `state`, and advances `episode` by `played_action`.
    #[inline]
    pub(super) fn learn_encoded(
        &mut self,
        episode: &mut Episode,
        state: &EncodedState,
        target_action: Id,
        played_action: Id,
    ) -> Result<()> {
        self.check_capacity(1)?;
        self.intern_player(episode);
        let state = state.to_state(&self.vocabulary, &self.label_numbers);
        with_model!(&mut self.model, model => {
            let cursor = episode.get_or_create_cursor(&**model, &self.vocabulary);
            model.learn_step(cursor, state, target_action);
            model.advance_cursor(cursor, state, played_action);
        });
        self.step_count += 1;
        Ok(())
    }

    /// Ends a learned episode. An episode with no steps and no final state is not counted.
    pub(super) fn end_encoded(&mut self, episode: &mut Episode, final_state: Option<&EncodedState>) {
        if final_state.is_some() {
            self.intern_player(episode);
            with_model!(&self.model, model => _ = episode.get_or_create_cursor(&**model, &self.vocabulary));
        }
        if let Some(cursor) = episode.cursor.take() {
            self.close_cursor(cursor, final_state, &JobContext::default());
        }
    }
}
