//! The parts of format 1 that all models share.

use serde::Deserialize;
use wm_core::ids::Id;

use super::tuples::Tuples;
use super::{baselines, markov, mixture, tree};
use crate::format::v2;

#[derive(Deserialize)]
pub struct Learner {
    model: Model,
    vocabulary: Vocabulary,
    has_explicit_features: bool,
    has_started: bool,
    step_count: u64,
    episode_count: u64,
    open_cursor: Option<Cursor>,
}

#[derive(Deserialize)]
pub struct Episode {
    cursor: Option<Cursor>,
    player: Option<String>,
    rng_state: u64,
}

#[derive(Deserialize)]
enum Model {
    Markov(markov::Markov),
    Tree(tree::Tree),
    Mixture(Box<mixture::Mixture>),
    Ipam(baselines::Ipam),
    LongestMatch(baselines::LongestMatch),
}

#[derive(Deserialize)]
enum Cursor {
    Markov { player: Id, previous_state_and_actions: Vec<Id> },
    Tree { lagged_inputs: Vec<Id> },
    Mixture(mixture::Cursor),
    Ipam { player: Id, previous_action: Id },
    LongestMatch { steps: Vec<(Id, Id)> },
}

#[derive(Deserialize)]
struct Vocabulary {
    features: Vec<Feature>,
    labels: Vec<Vec<String>>,
    states: Tuples,
    actions: Vec<String>,
    players: Vec<String>,
}

#[derive(Deserialize)]
struct Feature {
    name: String,
    after: Option<String>,
    bin_edges: Option<Vec<f64>>,
}

impl Learner {
    pub fn into_v2(self) -> Option<v2::Learner> {
        let Self {
            model,
            vocabulary,
            has_explicit_features,
            has_started,
            step_count,
            episode_count,
            open_cursor,
        } = self;
        let open_episodes = match open_cursor {
            Some(cursor) => vec![v2::OpenEpisode { position_digest: None, cursor: cursor.into_v2()? }],
            None => Vec::new(),
        };
        Some(v2::Learner {
            model: model.into_v2()?,
            vocabulary: vocabulary.into_v2()?,
            has_explicit_features,
            has_started,
            step_count,
            episode_count,
            open_episodes,
            source: Default::default(),
        })
    }
}

impl Episode {
    pub fn into_v2(self) -> Option<v2::Episode> {
        let cursor = match self.cursor {
            Some(cursor) => Some(cursor.into_v2()?),
            None => None,
        };
        Some(v2::Episode { cursor, player: self.player, rng_state: self.rng_state, ..Default::default() })
    }
}

impl Model {
    fn into_v2(self) -> Option<v2::Model> {
        Some(match self {
            Self::Markov(model) => v2::Model::Markov(model.into_v2()?.into()),
            Self::Tree(model) => v2::Model::Tree(model.into_v2().into()),
            Self::Mixture(model) => v2::Model::Mixture(model.into_v2().into()),
            Self::Ipam(model) => v2::Model::Ipam(model.into_v2().into()),
            Self::LongestMatch(model) => v2::Model::LongestMatch(model.into_v2().into()),
        })
    }
}

impl Cursor {
    fn into_v2(self) -> Option<v2::Cursor> {
        Some(match self {
            Self::Markov { player, previous_state_and_actions } => {
                let (&previous_state, actions) = previous_state_and_actions.split_first()?;
                v2::Cursor::Markov(
                    v2::markov::Cursor { player, previous_state, actions: actions.into() }.into(),
                )
            }
            Self::Tree { lagged_inputs } => v2::Cursor::Tree(v2::tree::Cursor { lagged_inputs }.into()),
            Self::Mixture(cursor) => v2::Cursor::Mixture(cursor.into_v2().into()),
            Self::Ipam { player, previous_action } => {
                v2::Cursor::Ipam(v2::baselines::IpamCursor { player, previous_action }.into())
            }
            Self::LongestMatch { steps } => {
                v2::Cursor::LongestMatch(v2::baselines::LongestMatchCursor { steps }.into())
            }
        })
    }
}

impl Vocabulary {
    fn into_v2(self) -> Option<v2::Vocabulary> {
        let Self { features, labels, states, actions, players } = self;
        if labels.len() != features.len() || states.width != features.len() {
            return None;
        }
        let upgrade_feature = |(Feature { name, after, bin_edges }, labels)| v2::Feature {
            name,
            after,
            bin_edges,
            labels,
            is_measurement: false,
        };
        let features = features.into_iter().zip(labels).map(upgrade_feature).collect();
        Some(v2::Vocabulary {
            features,
            state_count: states.len,
            states: states.items,
            actions,
            has_typed_actions: false,
            players,
        })
    }
}
