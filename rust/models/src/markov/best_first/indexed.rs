//! Best-first merging of many nodes in one call, without comparing every pair.
//!
//! Merging nodes with proportional counts loses nothing, so those nodes are found by hashing and merged
//! first. Each remaining node is compared only with the nodes that share an action, through an inverted
//! index. The loss of two nodes without a shared action increases with their visit counts, so the best such
//! pair of a group can only be its two least visited nodes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::mem;

use hashbrown::HashMap;
use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::{CancellationPoller, JobContext};

use super::candidate::{MergeCandidate, NO_VERSION};
use super::loss::{Loss, compute_merge_loss, compute_split_entropy};
use crate::markov::nodes::NodeTable;

/// Merges until at most `max_nodes` nodes remain, or each group has one node. `nodes` must contain no leaves.
pub fn merge_with_index(nodes: &mut NodeTable, max_nodes: usize, job_context: &JobContext) -> Result<()> {
    let poller = &mut CancellationPoller::new(job_context);
    merge_proportional_nodes(nodes, max_nodes, poller)?;
    if nodes.len() > max_nodes {
        MergeIndex::new(nodes, poller)?.merge_to_budget(nodes, max_nodes, poller)?;
    }
    Ok(())
}

fn compute_gcd(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { compute_gcd(right, left % right) }
}

/// Merges each node into the oldest node of its group with proportional counts, until `max_nodes` nodes
/// remain.
fn merge_proportional_nodes(
    nodes: &mut NodeTable,
    max_nodes: usize,
    poller: &mut CancellationPoller,
) -> Result<()> {
    let mut targets_by_proportions = HashMap::new();
    let mut merges = Vec::new();
    let mut counts = Vec::new();
    for node in nodes.list_nodes() {
        counts.clear();
        counts.extend(nodes.counts.iter_row(node));
        counts.sort_unstable();
        let divisor = counts.iter().map(|&(_, count)| count).fold(0, compute_gcd);
        let proportions: Vec<_> = counts.iter().map(|&(action, count)| (action, count / divisor)).collect();
        let target = *targets_by_proportions.entry((nodes.get_group(node), proportions)).or_insert(node);
        if target != node {
            merges.push((node, target));
        }
        poller.record_work(counts.len())?;
    }
    merges.sort_by_key(|&(_, target)| nodes.get_creation_order(target));
    for (source, target) in merges.into_iter().take(nodes.len() - max_nodes) {
        nodes.merge_nodes(source, target);
        poller.record_work(1)?;
    }
    Ok(())
}

/// An entry of the inverted index: one version of a node, with its count of one action.
#[derive(Clone, Copy)]
struct Posting {
    node: Id,
    version: u64,
    count: u64,
}

/// Orders nodes by group, then by visit count, then by creation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SizeKey {
    group: Id,
    visit_count: u64,
    creation_order: u64,
    node: Id,
}

/// The search that produced a candidate.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CandidateOrigin {
    /// The two least visited nodes of a group. Every merge in the group queues a new candidate of this
    /// origin.
    LeastVisited,
    /// The best partner in the inverted index. If only the partner has changed, the search must be repeated.
    SharedAction,
}

/// Invariant: of two nodes that share an action, the node with the higher version has a queued candidate that
/// is at least as good as the merge of those two.
#[derive(Default)]
struct MergeIndex {
    candidates: BinaryHeap<Reverse<(MergeCandidate, CandidateOrigin)>>,
    /// For each group and action, the nodes that have a count of the action, by ascending version.
    postings: HashMap<(Id, Id), Vec<Posting>>,
    nodes_by_size: BTreeSet<SizeKey>,
    versions: Vec<u64>,
    last_version: u64,
    visit_counts: Vec<u64>,
    /// Scratch space of `push_shared_action_candidate`: the nodes that share an action with the current node.
    partners: Vec<Id>,
    /// Scratch space that holds the overlap of each node in `partners`, and 0 for every other node.
    overlaps: Vec<Loss>,
}

impl MergeIndex {
    fn new(nodes: &NodeTable, poller: &mut CancellationPoller) -> Result<Self> {
        let id_bound = nodes.get_id_bound();
        let mut index = Self {
            versions: vec![NO_VERSION; id_bound],
            visit_counts: vec![0; id_bound],
            overlaps: vec![0; id_bound],
            ..Self::default()
        };
        // The newest node is inserted first. Ties go to the oldest node, so in the opposite order all
        // candidates would have that node as their partner, and its first merge would invalidate all of them.
        let node_ids = nodes.list_nodes();
        for &node in node_ids.iter().rev() {
            poller.record_work(index.insert_node(nodes, node))?;
        }
        let groups: BTreeSet<_> = node_ids.iter().map(|&node| nodes.get_group(node)).collect();
        for group in groups {
            index.push_least_visited_candidate(nodes, group);
        }
        Ok(index)
    }

    fn get_size_key(&self, nodes: &NodeTable, node: Id) -> SizeKey {
        SizeKey {
            group: nodes.get_group(node),
            visit_count: self.visit_counts[node as usize],
            creation_order: nodes.get_creation_order(node),
            node,
        }
    }

    /// Indexes a new version of `node`, and queues its candidate. Returns the number of postings examined.
    fn insert_node(&mut self, nodes: &NodeTable, node: Id) -> usize {
        self.last_version += 1;
        self.versions[node as usize] = self.last_version;
        self.visit_counts[node as usize] = nodes.counts.count_visits(node);
        self.nodes_by_size.insert(self.get_size_key(nodes, node));
        for (action, count) in nodes.counts.iter_row(node) {
            let posting = Posting { node, version: self.last_version, count };
            self.postings.entry((nodes.get_group(node), action)).or_default().push(posting);
        }
        self.push_shared_action_candidate(nodes, node)
    }

    /// Queues the best merge of `node` with a node that shares an action and has a lower version.
    ///
    /// Returns the number of postings examined.
    fn push_shared_action_candidate(&mut self, nodes: &NodeTable, node: Id) -> usize {
        let Self { candidates, postings, versions, visit_counts, partners, overlaps, .. } = self;
        let mut posting_count = 0;
        for (action, count) in nodes.counts.iter_row(node) {
            let action_postings = postings.entry((nodes.get_group(node), action)).or_default();
            action_postings.retain(|posting| versions[posting.node as usize] == posting.version);
            for posting in action_postings.iter().take_while(|posting| posting.node != node) {
                let overlap = &mut overlaps[posting.node as usize];
                if *overlap == 0 {
                    partners.push(posting.node);
                }
                *overlap += compute_split_entropy(count, posting.count);
            }
            posting_count += action_postings.len();
        }
        let scored_partners = partners.drain(..).map(|partner| {
            let overlap = mem::take(&mut overlaps[partner as usize]);
            let loss =
                compute_merge_loss(visit_counts[node as usize], visit_counts[partner as usize], overlap);
            (loss, nodes.get_creation_order(partner), partner)
        });
        if let Some((loss, _, partner)) = scored_partners.min() {
            let candidate = MergeCandidate::new(loss, node, partner, nodes, versions);
            candidates.push(Reverse((candidate, CandidateOrigin::SharedAction)));
        }
        posting_count
    }

    /// Queues the merge of the two least visited nodes of `group`, with an overlap of 0.
    ///
    /// If the two nodes do share an action, a candidate with their lower, exact loss is popped first.
    fn push_least_visited_candidate(&mut self, nodes: &NodeTable, group: Id) {
        let get_min_key = |group| SizeKey { group, ..SizeKey::default() };
        let mut members = self.nodes_by_size.range(get_min_key(group)..get_min_key(group + 1));
        if let Some(first) = members.next()
            && let Some(second) = members.next()
        {
            let loss = compute_merge_loss(first.visit_count, second.visit_count, 0);
            let candidate = MergeCandidate::new(loss, first.node, second.node, nodes, &self.versions);
            self.candidates.push(Reverse((candidate, CandidateOrigin::LeastVisited)));
        }
    }

    fn merge_to_budget(
        mut self,
        nodes: &mut NodeTable,
        max_nodes: usize,
        poller: &mut CancellationPoller,
    ) -> Result<()> {
        while nodes.len() > max_nodes
            && let Some(Reverse((candidate, origin))) = self.candidates.pop()
        {
            if !candidate.node.is_current(&self.versions) {
                continue;
            }
            if candidate.partner.is_current(&self.versions) {
                let [target, source] = candidate.get_ordered_nodes(nodes);
                for node in [target, source] {
                    self.nodes_by_size.remove(&self.get_size_key(nodes, node));
                }
                self.versions[source as usize] = NO_VERSION;
                nodes.merge_nodes(source, target);
                poller.record_work(self.insert_node(nodes, target))?;
                self.push_least_visited_candidate(nodes, nodes.get_group(target));
            } else if origin == CandidateOrigin::SharedAction {
                poller.record_work(self.push_shared_action_candidate(nodes, candidate.node.id))?;
            }
        }
        Ok(())
    }
}
