//! The IPAM and longest-match models in format 2.

use serde::{Deserialize, Serialize};
use wm_core::ids::Id;

use crate::format::column::{self, ActionRows};

/// `players`, `previous_actions` and `weights` are columns, with one entry for each row of weights.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ipam {
    pub decay: f64,
    #[serde(with = "column")]
    pub players: Vec<Id>,
    /// The previous action of each row, or `None` for a player's default row.
    #[serde(with = "column")]
    pub previous_actions: Vec<Option<Id>>,
    /// Each row is sorted by descending weight.
    pub weights: ActionRows<f64>,
    /// The count of each action over all players.
    #[serde(with = "column")]
    pub action_totals: Vec<(Id, u64)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IpamCursor {
    pub player: Id,
    pub previous_action: Id,
}

/// The nodes of the trie as columns. The root is first, and every parent precedes its children.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LongestMatch {
    pub max_length: usize,
    #[serde(with = "column")]
    pub parents: Vec<usize>,
    /// The state and action that each node adds to its parent's history.
    #[serde(with = "column")]
    pub steps: Vec<(Id, Id)>,
    pub counts: ActionRows<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LongestMatchCursor {
    /// The state and action of each recent step, the most recent first.
    #[serde(with = "column")]
    pub steps: Vec<(Id, Id)>,
}
