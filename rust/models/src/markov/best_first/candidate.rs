//! The entries of the priority queue of best-first merging.
//!
//! Entries are invalidated lazily. A node's *version* changes whenever its counts do, and each entry records
//! the versions of its two nodes, so a stale entry is recognized when it is popped.

use wm_core::ids::Id;

use super::loss::Loss;
use crate::markov::nodes::NodeTable;

/// The version of a node that has been removed, or has not been assigned a version yet.
pub const NO_VERSION: u64 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionedNode {
    pub id: Id,
    pub version: u64,
}

impl VersionedNode {
    pub fn new(id: Id, versions: &[u64]) -> Self {
        Self { id, version: versions[id as usize] }
    }

    pub fn is_current(self, versions: &[u64]) -> bool {
        versions[self.id as usize] == self.version
    }
}

/// A proposed merge of `node` with `partner`, which was its best partner when the candidate was computed.
///
/// Candidates are ordered by loss. In a tie, the pair whose nodes were created first takes precedence.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MergeCandidate {
    pub loss: Loss,
    /// The creation orders of the two nodes, ascending.
    creation_orders: [u64; 2],
    pub node: VersionedNode,
    pub partner: VersionedNode,
}

impl MergeCandidate {
    pub fn new(loss: Loss, node: Id, partner: Id, nodes: &NodeTable, versions: &[u64]) -> Self {
        let node_order = nodes.get_creation_order(node);
        let partner_order = nodes.get_creation_order(partner);
        Self {
            loss,
            creation_orders: [node_order.min(partner_order), node_order.max(partner_order)],
            node: VersionedNode::new(node, versions),
            partner: VersionedNode::new(partner, versions),
        }
    }

    /// Creates a placeholder which records that every merge of `node` loses more than `loss`.
    ///
    /// Its partner is never current, so popping the placeholder recomputes the candidate of `node`.
    pub fn from_lower_bound(loss: Loss, node: Id, versions: &[u64]) -> Self {
        Self {
            loss,
            creation_orders: [u64::MAX; 2],
            node: VersionedNode::new(node, versions),
            partner: VersionedNode { id: node, version: NO_VERSION },
        }
    }

    /// Returns the two nodes in order of creation.
    pub fn get_ordered_nodes(&self, nodes: &NodeTable) -> [Id; 2] {
        let mut pair = [self.node.id, self.partner.id];
        pair.sort_by_key(|&node| nodes.get_creation_order(node));
        pair
    }
}
