//! The Markov model in format 2. The back-off counts are sums over the nodes, so they are not stored.

use serde::{Deserialize, Serialize};
use wm_core::ids::Id;

use crate::format::column::{self, ActionRows};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Markov {
    pub history: u64,
    pub backoff: bool,
    pub per_player: bool,
    pub merge: Option<MergePolicy>,
    /// The number of learned steps. This count and the next two restore the position in the merge schedule.
    #[serde(rename = "steps")]
    pub step_count: u64,
    #[serde(rename = "episodes")]
    pub episode_count: u64,
    #[serde(rename = "merges")]
    pub merge_count: u64,
    /// Whether a best-first merge has ever left more than `max_states` nodes.
    #[serde(rename = "over_budget")]
    pub is_over_budget: bool,
    pub nodes: Nodes,
    /// The arc counts, or `None` if the model does not count arcs.
    pub arcs: Option<Arcs>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum MergePolicy {
    Rare {
        alpha: u64,
        threshold: u64,
        unit: MergeUnit,
    },
    BestFirst {
        max_states: u64,
    },
    /// Each of `merges` is a cumulative count of `unit`, and a threshold.
    Schedule {
        merges: Vec<(u64, u64)>,
        unit: MergeUnit,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeUnit {
    Episodes,
    Steps,
}

/// The nodes as columns, in order of creation.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Nodes {
    /// The player of each node, or `None` for a node that all players share.
    #[serde(with = "column")]
    pub players: Vec<Option<Id>>,
    #[serde(with = "column")]
    pub states: Vec<Id>,
    /// The number of histories of each node.
    #[serde(rename = "n_histories", with = "column")]
    pub history_counts: Vec<u32>,
    /// The concatenation of all histories. Each has `Markov::history` actions, the most recent first.
    #[serde(with = "column")]
    pub histories: Vec<Id>,
    /// The counts of each node, sorted by action id.
    pub counts: ActionRows<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arcs {
    /// For each arc: the source state, the action, the history of the source state, and the target state.
    #[serde(with = "column")]
    pub keys: Vec<Id>,
    #[serde(with = "column")]
    pub counts: Vec<u64>,
    /// Whether `ending_counts` has an entry for each arc. Otherwise it is empty.
    pub counts_endings: bool,
    /// For each arc, the part of its count in which the target was the final state of an episode.
    #[serde(with = "column")]
    pub ending_counts: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cursor {
    pub player: Id,
    pub previous_state: Id,
    /// The last `Markov::history + 1` actions, the most recent first.
    #[serde(with = "column")]
    pub actions: Vec<Id>,
}
