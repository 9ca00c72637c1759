//! The paper's Merging Algorithm: remove the leaves, then merge the rare nodes of each group into one node.
//!
//! A node is *rare* if its number of visits is at most the threshold T.

use wm_core::ids::{Id, NONE};

use super::nodes::NodeTable;

/// The one node of a group that was rare after an earlier merge.
#[derive(Clone, Copy)]
struct RareNode {
    /// The id of the rare node, or `NONE` if the group has had no rare node.
    node: Id,
    /// The number of the last merge that found `node` to be rare. A merge sums the node's visits only once.
    verified_merge: u64,
}

/// Merges rare nodes incrementally.
///
/// After a merge, each group has at most one rare node, and visit counts only increase. A next merge whose
/// threshold is no higher therefore has to examine only that node and the nodes that were created in between.
#[derive(Clone, Default)]
pub struct RareMerger {
    last_threshold: u64,
    /// The rare node of each group.
    rare_nodes: Vec<RareNode>,
    merge_count: u64,
}

impl RareMerger {
    /// Returns the nodes that a merge with `threshold` would examine, or `None` if it would examine all
    /// nodes.
    pub fn get_candidates<'a>(&self, nodes: &'a NodeTable, threshold: u64) -> Option<&'a [Id]> {
        nodes.new_nodes.as_deref().filter(|_| threshold <= self.last_threshold)
    }

    pub fn merge_rare_nodes(&mut self, nodes: &mut NodeTable, threshold: u64) {
        let mut candidates = match nodes.new_nodes.take() {
            Some(new_nodes) if threshold <= self.last_threshold => new_nodes,
            _ => {
                self.rare_nodes.clear();
                nodes.list_nodes()
            }
        };
        self.last_threshold = threshold;
        self.merge_count += 1;
        for node in candidates.drain(..) {
            let visit_count = nodes.counts.count_visits(node);
            if visit_count == 0 {
                nodes.remove_leaf(node);
            } else if visit_count <= threshold {
                self.merge_into_group(nodes, node, threshold);
            }
        }
        nodes.new_nodes = Some(candidates);
    }

    /// Merges the rare `node` into its group's rare node. If the group has none, `node` becomes that node.
    fn merge_into_group(&mut self, nodes: &mut NodeTable, node: Id, threshold: u64) {
        let group = nodes.get_group(node) as usize;
        if self.rare_nodes.len() <= group {
            self.rare_nodes.resize(group + 1, RareNode { node: NONE, verified_merge: 0 });
        }
        let target = &mut self.rare_nodes[group];
        let is_target_rare = target.node != NONE
            && (target.verified_merge == self.merge_count
                || nodes.counts.count_visits(target.node) <= threshold);
        if is_target_rare {
            nodes.merge_nodes(node, target.node);
        } else {
            target.node = node;
        }
        target.verified_merge = self.merge_count;
    }
}
