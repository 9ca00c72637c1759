//! The state of one live episode.

use wm_core::error::{Error, Result};
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::random::{Rng, RngStream};
use wm_core::vocabulary::Vocabulary;

use super::packed_values::PackedValues;
use crate::format::{decode_payload, encode_payload, v2};
use crate::model::Model;
use crate::persist::IdBounds;
use crate::registry::{AnyCursor, RegisteredModel};
use crate::training::Learner;

/// A feature that holds the value of a column at the previous step.
pub(super) struct LaggedFeature {
    pub index: usize,
    pub name: String,
    pub column_name: String,
}

/// The history of one game. An episode must be used with only one learner.
pub struct Episode {
    /// `None` until the first step, so that opening an episode does not modify the model.
    pub(super) cursor: Option<AnyCursor>,
    pub(super) player: Option<String>,
    /// The generator from which actions are sampled.
    pub(super) rng: Rng,
    /// Whether the episode only predicts, and never modifies the model.
    pub(super) is_frozen: bool,
    pub(super) has_ended: bool,
    /// Indexed by feature: the value that a lagged feature has at the next step. Empty before the first step.
    pub(super) lagged_values: Vec<Option<String>>,
    /// A cache of the model's lagged features. `None` until the model's features are final.
    pub(super) lagged_features: Option<Vec<LaggedFeature>>,
    /// The state of the latest call by a front end.
    pub(super) packed_state: PackedValues,
    /// The id of `packed_state`, once it has been found in the cache.
    pub(super) state_id: Option<Id>,
    /// A buffer for the actions of an observed step.
    pub(super) packed_actions: PackedValues,
}

impl Episode {
    /// Opens an episode whose steps are learned. `seed` determines the actions that it samples.
    pub fn new(player: Option<String>, seed: u64) -> Self {
        Self {
            cursor: None,
            player: player.filter(|name| !name.trim().is_empty()),
            rng: Rng::new(seed, RngStream::Sample, 0),
            is_frozen: false,
            has_ended: false,
            lagged_values: Vec::new(),
            lagged_features: None,
            packed_state: PackedValues::default(),
            state_id: None,
            packed_actions: PackedValues::default(),
        }
    }

    /// Opens an episode that only predicts.
    pub fn new_frozen(player: Option<String>, seed: u64) -> Self {
        Self { is_frozen: true, ..Self::new(player, seed) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        encode_payload(&v2::Episode {
            cursor: self.cursor.as_ref().map(AnyCursor::to_saved),
            player: self.player.clone(),
            rng_state: self.rng.get_state(),
            is_frozen: self.is_frozen,
            has_ended: self.has_ended,
            lagged_values: self.lagged_values.clone(),
        })
    }

    /// Restores the result of `to_bytes`, and validates its ids against `learner`.
    pub fn from_bytes(bytes: &[u8], learner: &Learner) -> Result<Self> {
        decode_payload(bytes, |saved: v2::Episode| {
            let bounds = IdBounds::new(&learner.vocabulary, learner.label_numbers.clone());
            let cursor = match saved.cursor {
                Some(cursor) => Some(learner.model.restore_cursor(cursor, &bounds)?),
                None => None,
            };
            Some(Self {
                cursor,
                player: saved.player,
                rng: Rng::from_state(saved.rng_state),
                is_frozen: saved.is_frozen,
                has_ended: saved.has_ended,
                lagged_values: saved.lagged_values,
                ..Self::new(None, 0)
            })
        })
    }

    #[inline]
    pub(super) fn check_open(&self) -> Result<()> {
        if self.has_ended {
            return Err(Error::invalid_argument(
                "this episode has ended",
                "open another with model.episode()",
            ));
        }
        Ok(())
    }

    /// Calls `operation` with the cursor, or with a temporary cursor before the first step.
    #[inline]
    pub(super) fn with_cursor<M: RegisteredModel, T>(
        &self,
        model: &M,
        vocabulary: &Vocabulary,
        operation: impl FnOnce(&M::Cursor) -> T,
    ) -> T {
        match self.cursor.as_ref().and_then(M::unwrap_cursor) {
            Some(cursor) => operation(cursor),
            None => operation(&self.create_cursor(model, vocabulary)),
        }
    }

    #[inline]
    pub(super) fn get_or_create_cursor<M: RegisteredModel>(
        &mut self,
        model: &M,
        vocabulary: &Vocabulary,
    ) -> &mut M::Cursor {
        if self.cursor.is_none() {
            self.cursor = Some(M::wrap_cursor(self.create_cursor(model, vocabulary)));
        }
        M::unwrap_cursor_mut(self.cursor.as_mut().expect("the cursor was just created"))
    }

    fn create_cursor<M: Model>(&self, model: &M, vocabulary: &Vocabulary) -> M::Cursor {
        let player =
            self.player.as_ref().map_or(NONE, |name| vocabulary.players.find(name).unwrap_or(UNSEEN));
        if self.is_frozen { model.start_frozen_episode(player) } else { model.start_episode(player) }
    }
}
