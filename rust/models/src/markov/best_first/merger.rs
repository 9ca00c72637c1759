//! Incremental best-first merging, which compares each changed node with the other nodes of its group.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::{CancellationPoller, JobContext};

use super::candidate::{MergeCandidate, NO_VERSION};
use super::indexed::merge_with_index;
use super::loss::{Loss, TOLERANCE_PER_VISIT, compute_log, compute_merge_loss, compute_split_entropy};
use crate::markov::nodes::NodeTable;

/// Building an index is faster than comparing pairs if the number of new nodes above the budget is at least
/// this value, and at least a quarter of all nodes.
const MIN_NODES_FOR_INDEX: usize = 256;

/// The state that best-first merging keeps between episodes.
///
/// Invariant: of any two nodes in a group, the node that changed last has a queued candidate that is at least
/// as good as the merge of those two. The best candidate whose nodes are both current is therefore the best
/// pair.
#[derive(Clone, Default)]
pub struct BestFirstMerger {
    candidates: BinaryHeap<Reverse<MergeCandidate>>,
    /// The version of each node, or `NO_VERSION` for a node that is not in `group_members`.
    versions: Vec<u64>,
    last_version: u64,
    /// The loss of the most recently popped candidate.
    last_loss: Loss,
    /// The nodes of each group, in the order in which they got their first version.
    group_members: Vec<Vec<Id>>,
    /// The nodes that changed since their last candidate was computed. `is_changed` has a flag for each node.
    changed_nodes: Vec<Id>,
    is_changed: Vec<bool>,
    /// The visit count of each node, cached because summing a long row for every comparison would be slow.
    visit_counts: Vec<u64>,
    /// The value of `NodeTable::get_created_count` at the last merge.
    last_created_count: u64,
}

/// Returns the element of `items` at `index`, after extending `items` with default values if it is too short.
fn get_or_extend<T: Clone + Default>(items: &mut Vec<T>, index: Id) -> &mut T {
    if items.len() <= index as usize {
        items.resize(index as usize + 1, T::default());
    }
    &mut items[index as usize]
}

impl BestFirstMerger {
    /// Creates a merger in which all `nodes` are marked as changed. Every later change needs `mark_changed`.
    pub fn new(nodes: &NodeTable) -> Self {
        let mut merger = Self::default();
        for node in nodes.list_nodes() {
            merger.mark_changed(node, nodes.counts.count_visits(node));
        }
        merger
    }

    /// Records that `node` was created or gained `added_visits`.
    pub fn mark_changed(&mut self, node: Id, added_visits: u64) {
        *get_or_extend(&mut self.visit_counts, node) += added_visits;
        if !mem::replace(get_or_extend(&mut self.is_changed, node), true) {
            self.changed_nodes.push(node);
        }
    }

    /// Removes the leaves, then merges until at most `max_nodes` nodes remain, or each group has one node.
    ///
    /// If the job is cancelled, the next call resumes the merge.
    pub fn merge_to_budget(
        &mut self,
        nodes: &mut NodeTable,
        max_nodes: usize,
        job_context: &JobContext,
    ) -> Result<()> {
        self.remove_leaves(nodes);
        let new_node_count = (nodes.get_created_count() - self.last_created_count) as usize;
        self.last_created_count = nodes.get_created_count();
        let excess_node_count = nodes.len().saturating_sub(max_nodes);
        if excess_node_count == 0 {
            return Ok(());
        }
        let uses_index = excess_node_count.min(new_node_count) >= MIN_NODES_FOR_INDEX.max(nodes.len() / 4);
        let result = if uses_index {
            merge_with_index(nodes, max_nodes, job_context)
        } else {
            self.merge_pairwise(nodes, max_nodes, job_context)
        };
        // An indexed or cancelled merge breaks the invariant, so the state is rebuilt. After a cancellation,
        // all nodes count as new, so that the next call can use the index.
        if uses_index || result.is_err() {
            let last_created_count = if result.is_ok() { nodes.get_created_count() } else { 0 };
            *self = Self { last_created_count, ..Self::new(nodes) };
        }
        result
    }

    /// Every leaf was created since the last merge, so every leaf is in `changed_nodes`.
    fn remove_leaves(&mut self, nodes: &mut NodeTable) {
        self.changed_nodes.retain(|&node| {
            let is_leaf = nodes.is_leaf(node);
            if is_leaf {
                self.is_changed[node as usize] = false;
                nodes.remove_leaf(node);
            }
            !is_leaf
        });
    }

    pub(super) fn merge_pairwise(
        &mut self,
        nodes: &mut NodeTable,
        max_nodes: usize,
        job_context: &JobContext,
    ) -> Result<()> {
        let mut poller = CancellationPoller::new(job_context);
        let changed_nodes = mem::take(&mut self.changed_nodes);
        for &node in &changed_nodes {
            self.assign_version(nodes, node);
        }
        for node in changed_nodes {
            self.is_changed[node as usize] = false;
            poller.record_work(self.push_candidate(nodes, node))?;
        }
        while nodes.len() > max_nodes
            && let Some(Reverse(candidate)) = self.candidates.pop()
        {
            self.last_loss = candidate.loss;
            if !candidate.node.is_current(&self.versions) {
                continue;
            }
            let node = if candidate.partner.is_current(&self.versions) {
                self.apply_merge(nodes, &candidate)
            } else {
                candidate.node.id
            };
            poller.record_work(self.push_candidate(nodes, node))?;
        }
        if self.candidates.len() > 2 * nodes.len() {
            self.candidates.retain(|Reverse(candidate)| candidate.node.is_current(&self.versions));
        }
        Ok(())
    }

    /// Merges the newer node of `candidate` into the older node, and returns the older node.
    fn apply_merge(&mut self, nodes: &mut NodeTable, candidate: &MergeCandidate) -> Id {
        let [target, source] = candidate.get_ordered_nodes(nodes);
        self.group_members[nodes.get_group(target) as usize].retain(|&member| member != source);
        self.versions[source as usize] = NO_VERSION;
        self.visit_counts[target as usize] += mem::take(&mut self.visit_counts[source as usize]);
        nodes.merge_nodes(source, target);
        self.assign_version(nodes, target);
        target
    }

    /// Gives `node` a new version, which invalidates its candidates, and adds a new node to `group_members`.
    fn assign_version(&mut self, nodes: &NodeTable, node: Id) {
        self.last_version += 1;
        if mem::replace(get_or_extend(&mut self.versions, node), self.last_version) == NO_VERSION {
            get_or_extend(&mut self.group_members, nodes.get_group(node)).push(node);
        }
    }

    /// Queues the best merge of `node` with another node of its group. Returns the size of the group.
    fn push_candidate(&mut self, nodes: &NodeTable, node: Id) -> usize {
        // Losses far above `last_loss` are not computed. If all losses exceed the cutoff, only the cutoff is
        // queued.
        let cutoff = 2 * self.last_loss + compute_log(3);
        let mut best_candidate = MergeCandidate::from_lower_bound(cutoff, node, &self.versions);
        let members = &self.group_members[nodes.get_group(node) as usize];
        // The newest members have the fewest visits and so the lowest losses, which tighten the bound early.
        for &partner in members.iter().rev().filter(|&&member| member != node) {
            if let Some(loss) = self.compute_bounded_loss(nodes, [node, partner], best_candidate.loss) {
                best_candidate =
                    best_candidate.min(MergeCandidate::new(loss, node, partner, nodes, &self.versions));
            }
        }
        if members.len() > 1 {
            self.candidates.push(Reverse(best_candidate));
        }
        members.len()
    }

    /// Returns the loss of merging the nodes of `pair`, or `None` if the loss exceeds `max_loss`.
    fn compute_bounded_loss(&self, nodes: &NodeTable, mut pair: [Id; 2], max_loss: Loss) -> Option<Loss> {
        pair.sort_by_key(|&node| nodes.counts.action_count(node));
        let [shorter_row, longer_row] = pair;
        let shorter_visits = self.visit_counts[shorter_row as usize];
        let longer_visits = self.visit_counts[longer_row as usize];
        // No action contributes a negative loss, and each count of an action that `longer_row` lacks
        // contributes `unshared_count_loss`. The resulting lower bound usually ends the loop over a long row
        // early.
        let unshared_count_loss = compute_log(shorter_visits + longer_visits) - compute_log(shorter_visits);
        let tolerance = TOLERANCE_PER_VISIT * Loss::from(shorter_visits + longer_visits);
        let mut lower_bound = -2 * tolerance;
        let mut overlap = 0;
        for (action, count) in nodes.counts.iter_row(shorter_row) {
            match nodes.counts.get_count(longer_row, action) {
                0 => lower_bound += Loss::from(count) * unshared_count_loss,
                other_count => overlap += compute_split_entropy(count, other_count),
            }
            if lower_bound > max_loss {
                return None;
            }
        }
        Some(compute_merge_loss(shorter_visits, longer_visits, overlap)).filter(|&loss| loss <= max_loss)
    }
}
