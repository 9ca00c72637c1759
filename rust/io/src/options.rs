//! The options that control how a table is read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wm_core::error::{Error, Hint, Result};
use wm_core::schema::{Schema, format_opponent_name};
use wm_core::vocabulary::Feature;

use crate::times::{Strptime, TimeFormat};

/// The caller's options for one table. The default infers every role.
///
/// In JSON, the fields of `schema` are at the top level, and the model's fields are omitted.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The roles that the caller assigned to columns.
    #[serde(flatten)]
    pub schema: Schema,
    /// The feature columns, or `None` to infer them.
    pub features: Option<Vec<String>>,
    /// The feature columns that are stored as numbers. `None` selects only among inferred features.
    pub measurements: Option<Vec<String>>,
    /// Whether columns listed in `features` may become measurements, as the components of an observation do.
    #[serde(skip_serializing)]
    pub detects_measurements: bool,
    /// The columns that are lagged by one step, because their values are known only after the action.
    pub after: Vec<String>,
    /// The binning of numeric features, by column name.
    pub bins: BTreeMap<String, Binning>,
    /// Whether inference is off. The action, the episode and the features must then be specified, and no
    /// column has any other role that is `None`.
    #[serde(skip_serializing)]
    pub is_explicit: bool,
    /// The features of an existing model, to be derived from this table with the same bins and lags.
    #[serde(skip)]
    pub model_features: Option<Vec<Feature>>,
    /// The schema that the existing model's log was read with. It supplies the roles that `schema` omits.
    #[serde(skip)]
    pub model_schema: Schema,
    /// Whether the table is a file. A file may grow and be read again, so its logs get a `Fingerprint`.
    #[serde(skip_serializing)]
    pub is_file: bool,
    /// The implementation of `Schema::time_format`. Without it, that option is an error.
    #[serde(skip)]
    pub strptime: Option<Strptime>,
}

impl ReadOptions {
    /// Returns the options that derive `features` from a table whose roles are `schema`.
    pub fn from_features(schema: &Schema, features: &[Feature]) -> Self {
        let mut options = Self { schema: schema.clone(), ..Self::default() };
        options.schema.opponent.clear();
        let mut feature_names = Vec::new();
        for feature in features {
            let opponent_name =
                schema.opponent.iter().find(|name| format_opponent_name(name) == feature.name);
            let column_name = feature.after.as_ref().or(opponent_name).unwrap_or(&feature.name).clone();
            if let Some(bins) = &feature.bins {
                options.bins.insert(column_name.clone(), Binning::Edges(bins.clone().into()));
            }
            match (&feature.after, opponent_name) {
                (Some(_), _) => options.after.push(column_name),
                (None, Some(_)) => options.schema.opponent.push(column_name),
                (None, None) => feature_names.push(column_name),
            }
        }
        let measurements = features.iter().filter(|feature| feature.is_measurement);
        options.measurements = Some(measurements.map(|feature| feature.name.clone()).collect());
        Self { features: Some(feature_names), ..options }
    }

    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|error| Error::invalid_argument(format!("the read options are invalid: {error}"), ""))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }

    /// Returns whether the table is read for a trained model that stores no inferred roles, as one from an
    /// earlier release does.
    pub(crate) fn has_model_without_roles(&self) -> bool {
        self.model_features.is_some() && self.model_schema.inferred_roles.is_empty()
    }

    pub(crate) fn has_explicit_features(&self) -> bool {
        self.features.is_some() || self.model_features.is_some()
    }

    /// Returns the given `time_format`, or else the model's. It is an error if `strptime` rejects the pattern.
    pub(crate) fn get_time_format(&self) -> Result<Option<TimeFormat>> {
        let Some(pattern) = self.schema.time_format.as_ref().or(self.model_schema.time_format.as_ref())
        else {
            return Ok(None);
        };
        let Some(strptime) = self.strptime else {
            return Err(Error::invalid_argument("time_format needs a parser", "set ReadOptions::strptime"));
        };
        strptime(pattern, &[])?;
        Ok(Some(TimeFormat { pattern: pattern.clone(), strptime }))
    }

    /// Yields the name of each column that the caller or the model selected as a feature.
    pub(crate) fn iter_feature_names(&self) -> impl Iterator<Item = &String> {
        let model_names = self.model_features.iter().flatten().map(|feature| &feature.name);
        let binned_names =
            self.bins.keys().filter(|name| self.iter_source_names().all(|source| source != *name));
        self.features.iter().chain(&self.measurements).flatten().chain(binned_names).chain(model_names)
    }

    /// Yields the name of each column from which a lagged or an opponent feature is derived.
    pub(crate) fn iter_source_names(&self) -> impl Iterator<Item = &String> {
        let model_names = self.model_features.iter().flatten().filter_map(|feature| feature.after.as_ref());
        self.after.iter().chain(&self.schema.opponent).chain(&self.model_schema.opponent).chain(model_names)
    }

    /// Returns an error if `model_features` is combined with another option that defines features.
    pub(crate) fn validate(&self) -> Result<()> {
        let feature_options = [
            ("after", !self.after.is_empty()),
            ("bins", !self.bins.is_empty()),
            ("features", self.features.is_some()),
            ("measurements", self.measurements.is_some()),
        ];
        let mut conflicts = feature_options.iter().filter_map(|&(name, is_set)| is_set.then_some(name));
        if self.model_features.is_some()
            && let Some(first_conflict) = conflicts.next()
        {
            let mut hint = Hint::from("omit ").add_option(first_conflict);
            for name in conflicts {
                hint = hint.add_text(" and ").add_option(name);
            }
            return Err(Error::invalid_argument(
                "the model already defines the features, bins and lags",
                hint,
            ));
        }
        Ok(())
    }
}

/// How the values of a numeric column are divided into bins.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Binning {
    /// This number of bins, whose edges are quantiles of the column.
    Count(u64),
    /// Explicit edges, in increasing order.
    Edges(Vec<f64>),
}
