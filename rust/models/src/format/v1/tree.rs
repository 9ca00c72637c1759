//! The saved structs of a tree in format 1, and their conversion to format 2.

use serde::Deserialize;
use wm_core::ids::Id;

use crate::format::v2::tree as v2;

#[derive(Deserialize)]
pub struct Tree {
    max_states: usize,
    critical_value: f64,
    search_tokens: u32,
    action_totals: Vec<(Id, u64)>,
    history: usize,
    state_history: usize,
    feature_count: usize,
    actions: Vec<Id>,
    codes: Vec<u32>,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
enum Node {
    Leaf { error_count: u32, drift_odds: f32, parent_prediction: Option<Id> },
    Split { column: u32, code: u32, yes_branch: u32, gain: u32 },
}

impl Tree {
    pub fn into_v2(self) -> v2::Tree {
        let mut tree = v2::Tree {
            max_states: self.max_states,
            history: self.history,
            state_history: self.state_history,
            critical_value: self.critical_value,
            search_tokens: self.search_tokens,
            action_totals: self.action_totals,
            window: v2::Window {
                feature_count: self.feature_count,
                actions: self.actions,
                codes: self.codes,
            },
            ..v2::Tree::default()
        };
        for node in self.nodes {
            tree.is_split.push(matches!(node, Node::Split { .. }));
            match node {
                Node::Leaf { error_count, drift_odds, parent_prediction } => {
                    tree.leaves.error_counts.push(error_count);
                    tree.leaves.drift_odds.push(drift_odds);
                    tree.leaves.parent_predictions.push(parent_prediction);
                }
                Node::Split { column, code, yes_branch, gain } => {
                    tree.splits.columns.push(column);
                    tree.splits.codes.push(code);
                    tree.splits.yes_branches.push(yes_branch);
                    tree.splits.gains.push(gain);
                }
            }
        }
        tree
    }
}
