//! Translation of the values of a live call to a learner's ids.

use std::borrow::Cow;

use wm_core::error::{Error, Result, format_name_list};
use wm_core::ids::{Id, UNSEEN};
use wm_core::vocabulary::check_vocabulary_size;

use super::packed_values::{PackedValues, Value};
use crate::id_cache::{CacheUpdates, Word};
use crate::numbers::pack_number;
use crate::training::{EncodedState, Learner, create_vocabulary};

/// The result of searching a feature's labels for a value.
enum ValueMatch<'a> {
    /// A label id or a packed number.
    Encoded(Id),
    NewLabel(Cow<'a, str>),
}

impl Learner {
    /// Encodes `state` without adding to the vocabulary. It has one label or number for each feature.
    pub fn find_state(&self, state: &[impl AsRef<str>]) -> Result<EncodedState> {
        self.find_values(&Value::from_labels(state))
    }

    fn check_value_count(&self, value_count: usize) -> Result<()> {
        if value_count == self.vocabulary.features.len() || !self.has_features() {
            return Ok(());
        }
        let feature_names = format_name_list(self.vocabulary.iter_feature_names());
        Err(Error::invalid_argument(
            format!("the state has {value_count} values, but the model's features are {feature_names}"),
            "pass one value for each feature",
        ))
    }

    /// Searches the labels of a feature for `value`, or for its bin if the feature has bins.
    fn match_value<'a>(&self, index: usize, value: Value<'a>, is_learning: bool) -> Result<ValueMatch<'a>> {
        let labels = &self.vocabulary.values[index];
        let feature = &self.vocabulary.features[index];
        if let Some(bins) = &feature.bins {
            let label = match value {
                Value::Text(text) => bins.get_label_for_text(&feature.name, text)?,
                Value::Integer(integer) => bins.get_label(integer as f64),
                Value::Float(number) => bins.get_label(number),
            };
            let copy_label = || ValueMatch::NewLabel(label.to_owned().into());
            return Ok(labels.find(label).map_or_else(copy_label, ValueMatch::Encoded));
        }
        // Nearly every value of a measurement is packed, so this avoids formatting and parsing it.
        if let Value::Float(number) = value
            && self.reads_numbers()
            && self.label_numbers.is_unlabelled_fraction(index, number)
            && !(is_learning && self.label_numbers.can_add_label(index, number))
        {
            return Ok(ValueMatch::Encoded(pack_number(number)));
        }
        let label = value.to_label();
        Ok(labels.find(&label).map_or(ValueMatch::NewLabel(label), ValueMatch::Encoded))
    }

    fn find_values(&self, state: &[Value]) -> Result<EncodedState> {
        self.check_value_count(state.len())?;
        let mut values = Vec::with_capacity(state.len());
        for (index, &value) in state.iter().enumerate().take(self.vocabulary.features.len()) {
            values.push(match self.match_value(index, value, false)? {
                ValueMatch::Encoded(id) => id,
                ValueMatch::NewLabel(label) => self.encode_unknown_value(&label),
            });
        }
        Ok(self.vocabulary.states.find(&values).map_or(EncodedState::Unknown(values), EncodedState::Known))
    }

    /// Returns the cached id of `state`, whose floats it first rounds to their bins.
    #[inline]
    pub(super) fn get_cached_state(&self, state: &mut PackedValues) -> Option<Id> {
        state.round_to_bins(&self.vocabulary.features);
        self.id_caches.states.get_id(state.as_words())
    }

    /// Encodes a `state` that is not cached, without adding to the vocabulary.
    #[inline(never)]
    pub(super) fn find_packed_state(
        &self,
        state: &PackedValues,
        updates: &mut CacheUpdates,
    ) -> Result<EncodedState> {
        let encoded_state = self.find_values(&state.to_vec())?;
        if let EncodedState::Known(id) = encoded_state {
            updates.state = Some((state.as_words().into(), id));
        }
        Ok(encoded_state)
    }

    /// Returns the id of the action with `words`, or `UNSEEN`.
    #[inline]
    pub(super) fn find_packed_action(&self, words: &[Word], updates: &mut CacheUpdates) -> Id {
        self.id_caches.actions.get_id(words).unwrap_or_else(|| self.find_uncached_action(words, updates))
    }

    #[cold]
    fn find_uncached_action(&self, words: &[Word], updates: &mut CacheUpdates) -> Id {
        let id = self.vocabulary.actions.find(&Value::from_words(words).to_label());
        updates.actions.extend(id.map(|id| (words.into(), id)));
        id.unwrap_or(UNSEEN)
    }

    /// Adds `state` to the vocabulary. On an error, nothing is added.
    ///
    /// A learner without features adopts `feature_names`, which default to `f0`, `f1` and so on.
    pub(super) fn intern_values(
        &mut self,
        feature_names: Option<&[String]>,
        state: &[Value],
    ) -> Result<EncodedState> {
        if !self.has_features() {
            let default_names = Vec::from_iter((0..state.len()).map(|index| format!("f{index}")));
            self.vocabulary = create_vocabulary(feature_names.unwrap_or(&default_names))?;
            self.has_started = true;
        }
        self.check_value_count(state.len())?;
        let mut matches = Vec::with_capacity(state.len());
        for (index, &value) in state.iter().enumerate() {
            matches.push(self.match_value(index, value, true)?);
        }
        self.has_started = true;
        let intern_match = |(index, value_match)| match value_match {
            ValueMatch::Encoded(id) => id,
            ValueMatch::NewLabel(label) => self.intern_unknown_value(index, &label),
        };
        let values: Vec<Id> = matches.into_iter().enumerate().map(intern_match).collect();
        Ok(match self.intern_state(&values) {
            UNSEEN => EncodedState::Unknown(values),
            id => EncodedState::Known(id),
        })
    }

    /// Like `intern_values`, for a `state` that is not cached.
    #[inline(never)]
    pub(super) fn intern_packed_state(
        &mut self,
        feature_names: Option<&[String]>,
        state: &PackedValues,
    ) -> Result<EncodedState> {
        let encoded_state = self.intern_values(feature_names, &state.to_vec())?;
        if let EncodedState::Known(id) = encoded_state {
            self.id_caches.states.insert_id(state.as_words().into(), id);
        }
        Ok(encoded_state)
    }

    /// Returns an error if one of `actions` is empty, or if the vocabulary cannot hold the new ones.
    pub(super) fn check_new_actions<'a>(&self, actions: impl Iterator<Item = Value<'a>>) -> Result<()> {
        let mut action_count = self.vocabulary.actions.len();
        for label in actions.map(Value::to_label) {
            if label.trim().is_empty() {
                let hint = "name the action, or pass the last state to end(final_state=...)";
                return Err(Error::invalid_argument("the action is empty", hint));
            }
            action_count += usize::from(self.vocabulary.actions.find(&label).is_none());
        }
        check_vocabulary_size(0, action_count)
    }

    /// Adds the action with `words` to the vocabulary, after `check_new_actions` has accepted it.
    #[cold]
    pub(super) fn intern_packed_action(&mut self, words: &[Word], is_typed: bool) -> Id {
        let label = Value::from_words(words).to_label();
        let id = self.vocabulary.actions.intern_with_type(is_typed, |actions| actions.intern_value(&label));
        self.id_caches.actions.insert_id(words.into(), id);
        id
    }
}
