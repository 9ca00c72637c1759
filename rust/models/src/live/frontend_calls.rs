//! Live calls whose states and actions are the values of a [`Frontend`].
//!
//! A call first packs its values, which may run front-end code. It then locks the model once, to encode them
//! and to predict or learn.

use wm_core::error::Result;
use wm_core::ids::{Id, UNSEEN};

use super::episode::Episode;
use super::frontend::Frontend;
use super::legal_moves::LegalMoves;
use super::packed_values::PackedValues;
use crate::id_cache::{CacheUpdates, Word};
use crate::prediction::{ActionWeights, LegalActions};
use crate::training::{EncodedState, Explanation, Learner};

/// The result of [`Episode::sample_action`].
pub enum SampledAction {
    Learned(Id),
    /// A legal action that is not in the vocabulary, with its index among the legal actions.
    Unlearned {
        label: String,
        legal_index: usize,
    },
}

/// Actions are returned as the model's ids. If `legal` is given, only those actions are considered.
impl Episode {
    /// Encodes `state` without adding to the vocabulary, and passes it to `query` under the read lock.
    #[inline]
    fn query_model<F: Frontend, T: Send>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        query: impl FnOnce(&mut Self, &Learner, &EncodedState, &mut CacheUpdates) -> Result<T> + Send,
    ) -> Result<T> {
        self.pack_state(frontend, state)?;
        let mut updates = CacheUpdates::default();
        let result = frontend.get_model().with_read_lock(|bundle| {
            let state = match self.get_cached_state(&bundle.learner) {
                Some(id) => EncodedState::Known(id),
                None => bundle.learner.find_packed_state(&self.packed_state, &mut updates)?,
            };
            query(self, &bundle.learner, &state, &mut updates)
        })?;
        if !updates.is_empty() {
            frontend.get_model().update_if_unlocked(|bundle| updates.apply_to(&mut bundle.learner.id_caches));
        }
        result
    }

    /// Like `query_model`, and also encodes `legal`.
    fn query_legal_actions<F: Frontend, T: Send>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        legal: Option<&LegalMoves>,
        query: impl FnOnce(&Learner, &Self, &EncodedState, LegalActions) -> T + Send,
    ) -> Result<T> {
        self.query_model(frontend, state, |episode, learner, state, updates| {
            let legal_ids = legal.map(|legal| legal.find_ids(learner, updates)).transpose()?;
            Ok(query(
                learner,
                episode,
                state,
                legal_ids.as_deref().map_or(LegalActions::Any, LegalActions::Only),
            ))
        })
    }

    /// Returns the most probable action in `state`, or `None` if the model has no prediction.
    #[inline]
    pub fn predict_action<F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        legal: Option<&LegalMoves>,
    ) -> Result<Option<Id>> {
        if legal.is_some() {
            return Ok(self
                .predict_probabilities(frontend, state, legal)?
                .first()
                .map(|&(action, _)| action));
        }
        self.query_model(frontend, state, |episode, learner, state, _| {
            Ok(learner.predict_encoded(episode, state).get_action())
        })
    }

    /// Returns the probability of each candidate action in `state`, in descending order.
    pub fn predict_probabilities<F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        legal: Option<&LegalMoves>,
    ) -> Result<ActionWeights> {
        self.query_legal_actions(frontend, state, legal, |learner, episode, state, legal_actions| {
            learner.compute_probabilities(episode, state, legal_actions).0
        })
    }

    /// Samples an action from `predict_probabilities`, with the episode's generator. If that has no action, it
    /// samples uniformly from `legal`. Either way, it draws one random number.
    pub fn sample_action<F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        legal: Option<&LegalMoves>,
    ) -> Result<Option<SampledAction>> {
        let mut probabilities = self.predict_probabilities(frontend, state, legal)?;
        let mut labels = match legal {
            Some(legal) if probabilities.is_empty() => legal.list_labels(),
            _ => Vec::new(),
        };
        if labels.is_empty() {
            return Ok(self.rng.sample_action(&mut probabilities).map(SampledAction::Learned));
        }
        let (label, legal_index) = labels.swap_remove(self.rng.next_below(labels.len()));
        let id =
            frontend.get_model().with_read_lock(|bundle| bundle.learner.vocabulary.actions.find(&label))?;
        Ok(Some(id.map_or(SampledAction::Unlearned { label, legal_index }, SampledAction::Learned)))
    }

    pub fn explain_prediction<F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
        legal: Option<&LegalMoves>,
    ) -> Result<Explanation> {
        self.query_legal_actions(frontend, state, legal, Learner::explain_encoded)
    }

    /// Learns `action` as the choice in `state`, unless the episode is frozen, and advances the episode by
    /// `played`, which defaults to `action`. `after` is a mapping with the source columns of lagged features.
    #[inline]
    pub fn observe_step<'a, F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'a>,
        action: &F::Value<'a>,
        after: Option<&F::Value<'a>>,
        played: Option<&F::Value<'a>>,
    ) -> Result<()> {
        let lagged_values =
            F::is_mapping(state).then(|| self.compute_lagged_values(frontend, state, after)).transpose()?;
        self.packed_actions.clear();
        if self.is_frozen {
            frontend.pack_value(played.unwrap_or(action), &mut self.packed_actions)?;
            self.query_model(frontend, state, |episode, learner, state, updates| {
                let played_action = learner.find_packed_action(episode.packed_actions.as_words(), updates);
                learner.advance_episode(episode, state, played_action);
                Ok(())
            })?;
        } else {
            frontend.pack_value(action, &mut self.packed_actions)?;
            if let Some(played) = played {
                frontend.pack_value(played, &mut self.packed_actions)?;
            }
            let is_typed = F::is_typed(action);
            let keys = self.pack_state(frontend, state)?;
            frontend.get_model().with_write_lock(|bundle| {
                self.learn_packed_step(&mut bundle.learner, keys.as_deref(), is_typed)
            })??;
        }
        match lagged_values {
            Some(values) => self.lagged_values = values,
            None => self.lagged_values.clear(),
        }
        Ok(())
    }

    /// Learns `packed_state` and `packed_actions`. If either is invalid, nothing is added to the vocabulary.
    #[inline]
    fn learn_packed_step(
        &mut self,
        learner: &mut Learner,
        keys: Option<&[String]>,
        is_typed: bool,
    ) -> Result<()> {
        let mut actions = map_actions(&self.packed_actions, |words| {
            learner.id_caches.actions.get_id(words).unwrap_or(UNSEEN)
        });
        let has_uncached_action = actions.contains(&UNSEEN);
        if has_uncached_action {
            learner.check_new_actions(self.packed_actions.iter())?;
        }
        let state = self.intern_state(learner, keys)?;
        if has_uncached_action {
            actions =
                map_actions(&self.packed_actions, |words| learner.intern_packed_action(words, is_typed));
        }
        let [target_action, played_action] = actions;
        learner.learn_encoded(self, &state, target_action, played_action)
    }

    /// Adds `packed_state` to the vocabulary. A learner without features adopts `keys` as their names.
    #[inline]
    fn intern_state(&mut self, learner: &mut Learner, keys: Option<&[String]>) -> Result<EncodedState> {
        match self.get_cached_state(learner) {
            Some(id) => Ok(EncodedState::Known(id)),
            None => learner.intern_packed_state(keys, &self.packed_state),
        }
    }

    /// Ends the episode. Ending it again has no effect.
    pub fn end_episode<F: Frontend>(
        &mut self,
        frontend: &mut F,
        final_state: Option<&F::Value<'_>>,
    ) -> Result<()> {
        if !self.is_frozen && !self.has_ended {
            let keys = final_state.map(|state| self.pack_state(frontend, state)).transpose()?.flatten();
            let has_final_state = final_state.is_some();
            frontend.get_model().with_write_lock(|bundle| {
                let learner = &mut bundle.learner;
                let final_state = has_final_state.then(|| self.intern_state(learner, keys.as_deref()));
                final_state.transpose().map(|final_state| learner.end_encoded(self, final_state.as_ref()))
            })??;
        }
        self.has_ended = true;
        Ok(())
    }
}

/// Applies `encode` to the learned action and to the played action, which defaults to the learned action.
#[inline]
fn map_actions(actions: &PackedValues, encode: impl FnMut(&[Word]) -> Id) -> [Id; 2] {
    let mut ids = actions.iter_words().map(encode);
    let target_action = ids.next().expect("`observe_step` packs at least one action");
    [target_action, ids.next().unwrap_or(target_action)]
}
