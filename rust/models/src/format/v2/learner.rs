//! The parts of format 2 that all models share.

use serde::{Deserialize, Serialize};
use wm_core::ids::Id;

use super::{baselines, markov, mixture, tree};
use crate::format::column;

/// The payload of a model file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learner {
    pub model: Model,
    pub vocabulary: Vocabulary,
    /// Whether the user selected the features. Otherwise they are those of the first log or state learned.
    #[serde(rename = "chose_features")]
    pub has_explicit_features: bool,
    /// Whether learning has started.
    #[serde(rename = "begun")]
    pub has_started: bool,
    #[serde(rename = "steps")]
    pub step_count: u64,
    #[serde(rename = "episodes")]
    pub episode_count: u64,
    #[serde(default)]
    pub open_episodes: Vec<OpenEpisode>,
    #[serde(default, rename = "last_table")]
    pub source: SourceMetadata,
}

/// The read options of the last table that was learned, and the learned rows of each file.
///
/// Each role lists its column names. It is empty if the table had no such column, and `None` if not
/// specified.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceMetadata {
    pub action: Option<Vec<String>>,
    pub episode: Option<Vec<String>>,
    pub player: Option<Vec<String>>,
    pub end: Option<Vec<String>>,
    pub order_by: Option<Vec<String>>,
    pub legal: Option<Vec<String>>,
    pub ignore: Vec<String>,
    pub time_format: Option<String>,
    pub encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counter: Option<Vec<String>>,
    /// The names of the roles whose columns were inferred rather than specified.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inferred_roles: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opponent: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skips_missing_actions: Option<bool>,
    /// With `digest`, the `LegacyRecord` of a model that was saved before `files` existed, and otherwise 0.
    #[serde(rename = "rows")]
    pub row_count: u64,
    pub digest: u64,
    /// The manifest, sorted by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<LearnedFile>,
}

/// The first `row_count` rows of a file, whose `digest` is defined in wm-core's `log/fingerprint.rs`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LearnedFile {
    pub name: String,
    #[serde(rename = "rows")]
    pub row_count: u64,
    pub digest: u64,
}

/// An episode that a reader's batch ended inside.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenEpisode {
    /// The `StreamPosition::digest` at the end of that batch, if it is known.
    #[serde(rename = "source")]
    pub position_digest: Option<u64>,
    pub cursor: Cursor,
}

/// The payload of a pickled live episode.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Episode {
    pub cursor: Option<Cursor>,
    pub player: Option<String>,
    /// The state of the SplitMix64 generator that samples actions.
    #[serde(rename = "random_state")]
    pub rng_state: u64,
    /// Whether the episode only predicts.
    #[serde(rename = "frozen")]
    pub is_frozen: bool,
    #[serde(rename = "ended")]
    pub has_ended: bool,
    /// For each feature, the value that the feature has at the next step if it is lagged.
    #[serde(rename = "lags")]
    pub lagged_values: Vec<Option<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Markov(Box<markov::Markov>),
    Tree(Box<tree::Tree>),
    Mixture(Box<mixture::Mixture>),
    Ipam(Box<baselines::Ipam>),
    LongestMatch(Box<baselines::LongestMatch>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cursor {
    Markov(Box<markov::Cursor>),
    Tree(Box<tree::Cursor>),
    Mixture(Box<mixture::Cursor>),
    Ipam(Box<baselines::IpamCursor>),
    LongestMatch(Box<baselines::LongestMatchCursor>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vocabulary {
    pub features: Vec<Feature>,
    #[serde(rename = "n_states")]
    pub state_count: usize,
    /// The concatenated states. Each has one label id per feature.
    #[serde(with = "column")]
    pub states: Vec<Id>,
    pub actions: Vec<String>,
    /// Whether the actions that spell a number, a boolean or a tuple of those were learned as such values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_typed_actions: bool,
    pub players: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    /// For a lagged feature, the column whose value at the previous step it holds.
    pub after: Option<String>,
    pub bin_edges: Option<Vec<f64>>,
    pub labels: Vec<String>,
    /// Whether logs that are read with `like=` this model store the feature as numbers.
    #[serde(default)]
    pub is_measurement: bool,
}
