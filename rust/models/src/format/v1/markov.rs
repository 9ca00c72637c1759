//! The Markov model in format 1, and its conversion to format 2.

use serde::Deserialize;
use wm_core::ids::{Id, NONE};

use crate::format::v2::markov as v2;

#[derive(Deserialize)]
pub struct Markov {
    history: u64,
    backoff: bool,
    counts_arcs: bool,
    per_player: bool,
    merge: Option<MergePolicy>,
    step_count: u64,
    episode_count: u64,
    merge_count: u64,
    is_over_budget: bool,
    nodes: Vec<Node>,
    /// Unused: format 2 derives the width of a key from `history`, and the number of keys from `arc_counts`.
    _arc_key_width: usize,
    _arc_key_count: usize,
    arc_keys: Vec<Id>,
    arc_counts: Vec<u64>,
}

#[derive(Deserialize)]
enum MergePolicy {
    Rare { alpha: u64, threshold: u64, unit: MergeUnit },
    BestFirst { max_states: u64 },
}

#[derive(Deserialize)]
enum MergeUnit {
    Episodes,
    Steps,
}

#[derive(Deserialize)]
struct Node {
    /// The node's player, or `NONE` for a node that all players share.
    player: Id,
    state: Id,
    histories: Vec<Vec<Id>>,
    counts: Vec<(Id, u64)>,
}

impl Markov {
    /// Returns `None` if the length of a history differs from `history`, which format 2 cannot represent.
    pub fn into_v2(self) -> Option<v2::Markov> {
        let mut nodes = v2::Nodes::default();
        for node in self.nodes {
            if node.histories.iter().any(|actions| actions.len() as u64 != self.history) {
                return None;
            }
            nodes.players.push((node.player != NONE).then_some(node.player));
            nodes.states.push(node.state);
            nodes.history_counts.push(node.histories.len().try_into().ok()?);
            nodes.histories.extend(node.histories.into_iter().flatten());
            nodes.counts.push(node.counts);
        }
        Some(v2::Markov {
            history: self.history,
            backoff: self.backoff,
            per_player: self.per_player,
            merge: self.merge.map(MergePolicy::into_v2),
            step_count: self.step_count,
            episode_count: self.episode_count,
            merge_count: self.merge_count,
            is_over_budget: self.is_over_budget,
            nodes,
            arcs: self.counts_arcs.then_some(v2::Arcs {
                keys: self.arc_keys,
                counts: self.arc_counts,
                ..v2::Arcs::default()
            }),
        })
    }
}

impl MergePolicy {
    fn into_v2(self) -> v2::MergePolicy {
        match self {
            Self::Rare { alpha, threshold, unit } => {
                let unit = match unit {
                    MergeUnit::Episodes => v2::MergeUnit::Episodes,
                    MergeUnit::Steps => v2::MergeUnit::Steps,
                };
                v2::MergePolicy::Rare { alpha, threshold, unit }
            }
            Self::BestFirst { max_states } => v2::MergePolicy::BestFirst { max_states },
        }
    }
}
