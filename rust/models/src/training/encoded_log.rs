//! A log together with the translation of its ids to those of one model.

use std::borrow::Cow;
use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::log::Log;

use crate::bulk::BulkInput;
use crate::numbers::LabelNumbers;
use crate::prediction::State;

/// The model's values for one feature of a log.
pub(super) enum EncodedFeature {
    /// `values` is indexed by the label ids of the log's feature at `log_feature_index`.
    ByLabel { log_feature_index: usize, values: Vec<Id> },
    /// A measurement has one value per row.
    ByRow(Vec<Id>),
}

/// The vectors hold the model's ids, and are indexed by the log's ids.
pub(super) struct EncodedLog<'a> {
    pub log: &'a Log,
    /// Whether the model uses a measurement. If so, `states` is indexed by row rather than by state id.
    pub has_state_per_row: bool,
    pub states: Vec<Id>,
    /// The concatenated feature values of the entries of `states`.
    state_values: Cow<'a, [Id]>,
    pub feature_count: usize,
    pub actions: Vec<Id>,
    players: Vec<Id>,
}

impl<'a> EncodedLog<'a> {
    /// Returns the encoding for a model whose vocabulary is a copy of the log's.
    pub fn from_identity(log: &'a Log) -> Self {
        let vocabulary = log.get_vocabulary();
        let create_identity = |length: usize| (0..length as Id).collect();
        Self {
            log,
            has_state_per_row: false,
            states: create_identity(vocabulary.states.len()),
            state_values: vocabulary.states.as_flat_slice().into(),
            feature_count: vocabulary.features.len(),
            actions: create_identity(vocabulary.actions.len()),
            players: create_identity(vocabulary.players.len()),
        }
    }

    /// `encode_state` receives the values of each state in training order, and returns the model's id for it.
    pub fn new(
        log: &'a Log,
        features: &[EncodedFeature],
        actions: Vec<Id>,
        players: Vec<Id>,
        mut encode_state: impl FnMut(&[Id]) -> Id,
    ) -> Result<Self> {
        let has_state_per_row = features.iter().any(|feature| matches!(feature, EncodedFeature::ByRow(_)));
        let log_states = &log.get_vocabulary().states;
        let feature_count = features.len();
        let state_count = if has_state_per_row { log.row_count() } else { log_states.len() };
        let mut state_values = try_allocate_ids(state_count * feature_count)?;
        let mut states = try_allocate_ids(state_count)?;
        for position in 0..state_count {
            let index = if has_state_per_row { log.get_row_at(position) } else { position };
            let labels =
                log_states.get(if has_state_per_row { log.get_transition(index).state } else { index as Id });
            let values = &mut state_values[index * feature_count..][..feature_count];
            for (value, feature) in values.iter_mut().zip(features) {
                *value = match feature {
                    EncodedFeature::ByLabel { log_feature_index, values } => {
                        values[labels[*log_feature_index] as usize]
                    }
                    EncodedFeature::ByRow(values) => values[index],
                };
            }
            states[index] = encode_state(values);
        }
        let state_values = state_values.into();
        Ok(Self { log, has_state_per_row, states, state_values, feature_count, actions, players })
    }

    /// Gives each row a state of its own, so that `set_value` affects only that row.
    pub fn expand_states_to_rows(&mut self) -> Result<()> {
        if self.has_state_per_row {
            return Ok(());
        }
        let row_count = self.log.row_count();
        let mut states = try_allocate_ids(row_count)?;
        let mut state_values = Vec::new();
        state_values.try_reserve_exact(row_count * self.feature_count)?;
        for (row, state) in states.iter_mut().enumerate() {
            let index = self.log.get_transition(row).state as usize;
            *state = self.states[index];
            state_values.extend_from_slice(self.get_state_values(index));
        }
        self.states = states;
        self.state_values = state_values.into();
        self.has_state_per_row = true;
        Ok(())
    }

    /// Replaces one feature value of `states[index]`. The caller must update that state's id.
    #[inline]
    pub fn set_value(&mut self, index: usize, feature_index: usize, value: Id) {
        self.state_values.to_mut()[index * self.feature_count + feature_index] = value;
    }

    /// Returns the feature values of `states[index]`.
    #[inline]
    pub fn get_state_values(&self, index: usize) -> &[Id] {
        &self.state_values[index * self.feature_count..][..self.feature_count]
    }

    #[inline]
    pub fn get_state<'b>(&'b self, row: usize, numbers: &'b LabelNumbers) -> State<'b> {
        let index = if self.has_state_per_row { row } else { self.log.get_transition(row).state as usize };
        State { id: self.states[index], values: self.get_state_values(index), numbers }
    }

    /// Returns the model's id for the action of `row`, or `None` for a final state.
    pub fn get_action(&self, row: usize) -> Option<Id> {
        self.actions.get(self.log.get_transition(row).action as usize).copied()
    }

    pub fn get_player(&self, episode: usize) -> Id {
        self.players.get(self.log.get_player(episode) as usize).copied().unwrap_or(NONE)
    }

    pub fn to_bulk_input(&self, episodes: Range<usize>) -> BulkInput<'_> {
        BulkInput {
            log: self.log,
            episodes,
            states: &self.states,
            actions: &self.actions,
            players: &self.players,
        }
    }
}

/// Returns `length` copies of `NONE`, or an error if allocation fails.
pub(super) fn try_allocate_ids(length: usize) -> Result<Vec<Id>> {
    let mut ids = Vec::new();
    ids.try_reserve_exact(length)?;
    ids.resize(length, NONE);
    Ok(ids)
}
