//! Packing of a front end's states.
//!
//! The values of a mapping are matched to the features by name, and a lagged feature that it lacks comes from
//! the previous step.

use wm_core::error::{Error, Result, format_name_list, quote_text};
use wm_core::ids::Id;
use wm_core::labels::normalize_label;

use super::episode::{Episode, LaggedFeature};
use super::frontend::Frontend;
use crate::training::Learner;

/// Where the value of a feature comes from.
enum ValueSource {
    /// The index of an item of the state.
    Item(usize),
    Lagged(String),
}

/// Finds each of the learner's features among `keys`. A learner without features uses all the keys.
fn locate_features(
    learner: &Learner,
    keys: &[String],
    lagged_values: &[Option<String>],
) -> Result<Vec<ValueSource>> {
    let Some(features) = learner.get_features() else {
        return Ok((0..keys.len()).map(ValueSource::Item).collect());
    };
    let mut sources = Vec::with_capacity(features.len());
    // The keys are usually in feature order, so each search starts after the previous match.
    let mut search_start = 0;
    for (feature_index, feature) in features.iter().enumerate() {
        let mut key_indices = (search_start..keys.len()).chain(0..search_start);
        if let Some(key_index) = key_indices.find(|&index| keys[index] == feature.name) {
            search_start = key_index + 1;
            sources.push(ValueSource::Item(key_index));
        } else if feature.after.is_some() {
            sources.push(ValueSource::Lagged(
                lagged_values.get(feature_index).cloned().flatten().unwrap_or_default(),
            ));
        } else {
            let name = quote_text(&feature.name);
            let message =
                format!("the model needs the feature {name}, but the state has {}", format_name_list(keys));
            return Err(Error::invalid_argument(message, format!("add {name} to the state")));
        }
    }
    Ok(sources)
}

/// Returns `None` until learning has started, because the first log may define lagged features.
fn list_lagged_features(learner: &Learner) -> Option<Vec<LaggedFeature>> {
    let lagged_features = learner.vocabulary.features.iter().enumerate().filter_map(|(index, feature)| {
        Some(LaggedFeature { index, column_name: feature.after.clone()?, name: feature.name.clone() })
    });
    learner.has_started.then(|| lagged_features.collect())
}

fn format_keys<F: Frontend>(keys: &[F::Value<'_>]) -> Result<Vec<String>> {
    keys.iter().map(|key| Ok(normalize_label(&F::format_value(key)?).into())).collect()
}

/// Formats the value in `mapping` whose key has the label `name`. For example, the key 3 has the label "3".
fn format_item<F: Frontend>(mapping: &F::Value<'_>, name: &str) -> Result<Option<String>> {
    if let Some(value) = F::get_item(mapping, name) {
        return F::format_value(&value).map(Some);
    }
    let items = F::list_items(mapping);
    let index = format_keys::<F>(&items.keys)?.iter().position(|key| key == name);
    index.map(|index| F::format_value(&items.values[index])).transpose()
}

impl Episode {
    /// Returns the next step's values of the lagged features that the mapping `state` lacks. Their columns
    /// are read from `after`, or from `state` if that is `None`.
    pub(super) fn compute_lagged_values<'a, F: Frontend>(
        &mut self,
        frontend: &F,
        state: &F::Value<'a>,
        after: Option<&F::Value<'a>>,
    ) -> Result<Vec<Option<String>>> {
        if self.lagged_features.is_none() {
            self.lagged_features =
                frontend.get_model().with_read_lock(|bundle| list_lagged_features(&bundle.learner))?;
        }
        let mut values = Vec::new();
        for feature in self
            .lagged_features
            .iter()
            .flatten()
            .filter(|feature| F::get_item(state, &feature.name).is_none())
        {
            let Some(value) = format_item::<F>(after.unwrap_or(state), &feature.column_name)? else {
                let name = quote_text(&feature.column_name);
                let message = format!("the model needs each step's {name}");
                return Err(Error::invalid_argument(message, format!("pass after={{{name}: ...}}")));
            };
            values.resize(feature.index, None);
            values.push(Some(value));
        }
        Ok(values)
    }

    /// Stores the feature values of `state` in `packed_state`, or returns an error if the episode has ended.
    ///
    /// Returns the keys of a mapping, if they had to be searched. A learner without features adopts them.
    #[inline]
    pub(super) fn pack_state<F: Frontend>(
        &mut self,
        frontend: &mut F,
        state: &F::Value<'_>,
    ) -> Result<Option<Vec<String>>> {
        self.check_open()?;
        // `observe` usually receives the same object as `predict`.
        if self.state_id.is_some() && frontend.is_last_packed_state(state) {
            return Ok(None);
        }
        self.state_id = None;
        self.packed_state.clear();
        if frontend.pack_state(state, &self.lagged_values, &mut self.packed_state)? {
            return Ok(None);
        }
        self.pack_by_key_labels(frontend, state).map(Some)
    }

    /// Packs the feature values of `mapping`, and returns the labels of its keys. Its other values are never
    /// converted.
    #[cold]
    fn pack_by_key_labels<F: Frontend>(
        &mut self,
        frontend: &F,
        mapping: &F::Value<'_>,
    ) -> Result<Vec<String>> {
        let items = F::list_items(mapping);
        let keys = format_keys::<F>(&items.keys)?;
        let sources = frontend
            .get_model()
            .with_read_lock(|bundle| locate_features(&bundle.learner, &keys, &self.lagged_values))??;
        self.packed_state.clear();
        for source in sources {
            match source {
                ValueSource::Item(index) => {
                    frontend.pack_value(&items.values[index], &mut self.packed_state)?
                }
                ValueSource::Lagged(label) => self.packed_state.push_text(&label),
            }
        }
        Ok(keys)
    }

    /// Returns the id of `packed_state`, if it is in the cache of `learner`.
    #[inline]
    pub(super) fn get_cached_state(&mut self, learner: &Learner) -> Option<Id> {
        if self.state_id.is_none() {
            self.state_id = learner.get_cached_state(&mut self.packed_state);
        }
        self.state_id
    }
}
