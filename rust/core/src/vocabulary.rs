//! The features, states, actions and players of a log or a model.

use serde::{Deserialize, Serialize};

use crate::bins::Bins;
use crate::error::{Error, Hint, Result, format_name_list, quote_text};
use crate::ids::Id;
use crate::interners::{LabelInterner, TupleInterner};
use crate::labels::normalize_label;
use crate::limits::{MAX_ACTIONS, MAX_FEATURES};

/// The name of a feature, and how its labels are derived from the cells of a column.
///
/// Written logs store this struct as JSON in their `_format` column, so its field names must not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    /// For a lagged feature, the column whose value at the previous step it holds.
    pub after: Option<String>,
    pub bins: Option<Bins>,
    /// Whether a log stores the feature's values as numbers. In that log's states, its only label is `""`.
    #[serde(default)]
    pub is_measurement: bool,
}

impl Feature {
    /// Returns a feature with no lag and no bins.
    pub fn from_name(name: &str) -> Self {
        Self { name: normalize_label(name).into(), ..Self::default() }
    }

    /// Returns the label of the cell `text`: its bin if the feature has bins, and otherwise `text` itself.
    pub fn get_label<'a>(&'a self, text: &'a str) -> Result<&'a str> {
        self.bins.as_ref().map_or(Ok(text), |bins| bins.get_label_for_text(&self.name, text))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    pub features: Vec<Feature>,
    /// The labels of each feature.
    pub values: Vec<LabelInterner>,
    /// A state is a tuple with one id in `values` for each feature.
    pub states: TupleInterner,
    pub actions: LabelInterner,
    pub players: LabelInterner,
}

impl Vocabulary {
    pub fn new(features: Vec<Feature>) -> Self {
        let values = vec![LabelInterner::default(); features.len()];
        let states = TupleInterner::new(features.len());
        Self { features, values, states, ..Self::default() }
    }

    pub fn iter_feature_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.features.iter().map(|feature| feature.name.as_str())
    }

    /// Yields the name of each feature, with its number of distinct labels.
    pub fn count_values(&self) -> impl Iterator<Item = (&str, usize)> {
        self.iter_feature_names().zip(self.values.iter().map(LabelInterner::len))
    }

    /// Returns the index in `features` of each of `names`, or an error for an unknown or duplicate name.
    pub fn find_feature_indices<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for name in names {
            let normalized_name = normalize_label(name);
            let Some(index) = self.iter_feature_names().position(|candidate| candidate == normalized_name)
            else {
                return Err(Error::invalid_argument(
                    format!("there is no feature {}", quote_text(name)),
                    format!("choose from {}", format_name_list(self.iter_feature_names())),
                ));
            };
            if indices.contains(&index) {
                let message = format!("the feature {} is named twice", quote_text(name));
                return Err(Error::invalid_argument(message, "list each feature once"));
            }
            indices.push(index);
        }
        Ok(indices)
    }

    pub fn count_bytes(&self) -> usize {
        let interners = self.values.iter().chain([&self.actions, &self.players]);
        interners.map(LabelInterner::count_bytes).sum::<usize>() + self.states.count_bytes()
    }

    /// Returns whether a deserialized vocabulary has consistent sizes, and all its ids are in range.
    pub fn is_valid(&self) -> bool {
        let has_valid_ids =
            |state: &[Id]| state.iter().zip(&self.values).all(|(&id, labels)| (id as usize) < labels.len());
        self.values.len() == self.features.len()
            && self.states.get_width() == self.features.len()
            && check_vocabulary_size(self.features.len(), self.actions.len()).is_ok()
            && self.states.iter().all(has_valid_ids)
    }
}

/// Returns an error if `feature_count` exceeds `MAX_FEATURES`, or `action_count` exceeds `MAX_ACTIONS`.
pub fn check_vocabulary_size(feature_count: usize, action_count: usize) -> Result<()> {
    if feature_count > MAX_FEATURES {
        return Err(Error::invalid_log(
            format!("{feature_count} features exceed the limit of {MAX_FEATURES}"),
            Hint::from("select fewer with ").add_option("features"),
        ));
    }
    if action_count > MAX_ACTIONS {
        return Err(Error::invalid_log(
            format!("there are more than {MAX_ACTIONS} different actions"),
            "check the action column, or group rare actions",
        ));
    }
    Ok(())
}
