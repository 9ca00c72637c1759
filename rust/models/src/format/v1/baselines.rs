//! The IPAM and longest-match models in format 1, and their conversion to format 2.

use serde::Deserialize;
use wm_core::ids::Id;

use crate::format::v2::baselines as v2;

#[derive(Deserialize)]
pub struct Ipam {
    decay: f64,
    players: Vec<PlayerRows>,
    action_totals: Vec<(Id, u64)>,
}

#[derive(Deserialize)]
struct PlayerRows {
    player: Id,
    default_row: Vec<(Id, f64)>,
    rows_by_previous_action: Vec<(Id, Vec<(Id, f64)>)>,
}

impl Ipam {
    pub fn into_v2(self) -> v2::Ipam {
        let mut model =
            v2::Ipam { decay: self.decay, action_totals: self.action_totals, ..v2::Ipam::default() };
        for PlayerRows { player, default_row, rows_by_previous_action } in self.players {
            let action_rows = rows_by_previous_action.into_iter().map(|(action, row)| (Some(action), row));
            for (previous_action, row) in std::iter::once((None, default_row)).chain(action_rows) {
                model.players.push(player);
                model.previous_actions.push(previous_action);
                model.weights.push(row);
            }
        }
        model
    }
}

#[derive(Deserialize)]
pub struct LongestMatch {
    max_length: usize,
    nodes: Vec<TrieNode>,
}

#[derive(Deserialize)]
struct TrieNode {
    parent: usize,
    step: (Id, Id),
    counts: Vec<(Id, u64)>,
}

impl LongestMatch {
    pub fn into_v2(self) -> v2::LongestMatch {
        let mut model = v2::LongestMatch { max_length: self.max_length, ..v2::LongestMatch::default() };
        for node in self.nodes {
            model.parents.push(node.parent);
            model.steps.push(node.step);
            model.counts.push(node.counts);
        }
        model
    }
}
