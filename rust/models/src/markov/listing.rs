//! Export of the Markov model's nodes and arcs as plain tables, for inspection and for saving.

use std::collections::BTreeMap;
use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::vocabulary::Vocabulary;

use super::model::Markov;

/// The content of one node, independent of the model's node and cell ids.
pub struct NodeRecord<'a> {
    /// The node's player, or `NONE` for a shared node.
    pub player: Id,
    pub state: Id,
    /// The node's histories, sorted lexicographically. Each history has the most recent action first.
    pub histories: Vec<&'a [Id]>,
    /// The node's actions and their counts, sorted by action id.
    pub counts: Vec<(Id, u64)>,
}

/// The model as row-major tables of integers.
///
/// A node is identified by its index in the order of creation, and a label by its index in `labels`. `NONE`
/// marks the player of a shared node, an action before the start of an episode, and an arc's missing target.
#[derive(Default)]
pub struct Listing {
    /// The player labels, the action labels, and then the value labels of each feature.
    pub labels: Vec<Vec<String>>,
    /// A table with one row per node: its player, its number of histories, and its value of each feature.
    pub nodes: Vec<Id>,
    /// A table with one row per history, in node order: the history's actions, the most recent first.
    pub histories: Vec<Id>,
    /// A table with one row per count: the node, the action and the count. The rows are sorted by node, then
    /// by action.
    pub counts: Vec<u64>,
    /// A table with one row per arc: the source node, the action, 1 if the arc ended an episode, the target
    /// node and the count. The rows are sorted by the first four columns.
    pub arcs: Vec<u64>,
    /// False if arcs to final states are listed as if their episodes had continued.
    pub counts_endings: bool,
}

/// An arc between two shared nodes, which are identified as in [`Listing`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct NodeArc {
    source: usize,
    action: Id,
    ends_episode: bool,
    /// `None` if the episode has no final state, or a merge has removed the leaf of that state.
    target: Option<usize>,
}

impl Markov {
    /// Yields the nodes in order of creation.
    pub(super) fn iter_node_records(&self) -> impl Iterator<Item = NodeRecord<'_>> {
        self.nodes.list_nodes().into_iter().map(|node| {
            let (player, state) = self.get_player_and_state(node);
            let mut counts: Vec<_> = self.nodes.counts.iter_row(node).collect();
            counts.sort_unstable();
            NodeRecord { player, state, histories: self.nodes.list_histories(node), counts }
        })
    }

    /// Exports the model with the labels of `vocabulary`. `Listing::arcs` is empty unless `include_arcs` is
    /// set.
    pub fn build_listing(
        &self,
        vocabulary: &Vocabulary,
        include_arcs: bool,
        job_context: &JobContext,
    ) -> Result<Listing> {
        let interners = [&vocabulary.players, &vocabulary.actions].into_iter().chain(&vocabulary.values);
        let labels = interners.map(|interner| interner.iter().map(String::from).collect()).collect();
        let mut listing = Listing { labels, counts_endings: self.arcs.counts_endings, ..Listing::default() };
        for (node_index, record) in self.iter_node_records().enumerate() {
            job_context.check_cancelled_periodically(node_index)?;
            listing.nodes.extend([record.player, record.histories.len() as Id]);
            listing.nodes.extend(vocabulary.states.get(record.state));
            listing.histories.extend(record.histories.into_iter().flatten());
            for (action, count) in record.counts {
                listing.counts.extend([node_index as u64, action.into(), count]);
            }
        }
        if include_arcs {
            for (arc, count) in self.count_node_arcs(job_context)? {
                let target = arc.target.map_or(NONE.into(), |node_index| node_index as u64);
                listing.arcs.extend([
                    arc.source as u64,
                    arc.action.into(),
                    arc.ends_episode.into(),
                    target,
                    count,
                ]);
            }
        }
        Ok(listing)
    }

    /// Maps the arcs between contexts to the current shared nodes, and sums the counts of duplicates.
    fn count_node_arcs(&self, job_context: &JobContext) -> Result<BTreeMap<NodeArc, u64>> {
        let node_ids = self.nodes.list_nodes();
        let mut node_indices = vec![None; self.nodes.get_id_bound()];
        for (node_index, &node) in node_ids.iter().enumerate() {
            node_indices[node as usize] = Some(node_index);
        }
        let find_node_index = |state, history| node_indices[self.find_node(NONE, state, history) as usize];
        let mut arc_counts = BTreeMap::new();
        for (arc_index, (key, count)) in self.arcs.iter().enumerate() {
            job_context.check_cancelled_periodically(arc_index)?;
            let Some(source) = find_node_index(key.source_state, key.source_history) else { continue };
            let target = find_node_index(key.target_state, key.target_history);
            // Only the leaf of a final state can have been removed.
            let ending_count = if target.is_some() { count.ending } else { count.total };
            for (ends_episode, count) in [(false, count.total - ending_count), (true, ending_count)] {
                if count > 0 {
                    let arc = NodeArc { source, action: key.action, ends_episode, target };
                    *arc_counts.entry(arc).or_default() += count;
                }
            }
        }
        for (node_index, &node) in node_ids.iter().enumerate() {
            job_context.check_cancelled_periodically(node_index)?;
            if self.arcs.counts_endings && self.get_player_and_state(node).0 == NONE {
                self.add_steps_without_successor(node, node_index, &mut arc_counts);
            }
        }
        Ok(arc_counts)
    }

    /// Adds an ending arc for each step at `node` that no state has followed, as the last step of an episode
    /// without a final state. `source` is the index of `node`.
    fn add_steps_without_successor(&self, node: Id, source: usize, arc_counts: &mut BTreeMap<NodeArc, u64>) {
        let create_first_arc = |source, action| NodeArc { source, action, ends_episode: false, target: None };
        let sum_counts = |arc_counts: &BTreeMap<_, u64>, arcs: Range<NodeArc>| -> u64 {
            arc_counts.range(arcs).map(|(_, count)| count).sum()
        };
        // A live episode can play another action than it learns, so the node's total limits the additions.
        let node_total = sum_counts(arc_counts, create_first_arc(source, 0)..create_first_arc(source + 1, 0));
        let mut missing_count = self.nodes.counts.count_visits(node).saturating_sub(node_total);
        let mut action_counts: Vec<_> = self.nodes.counts.iter_row(node).collect();
        action_counts.sort_unstable();
        for (action, step_count) in action_counts {
            let action_arcs = create_first_arc(source, action)..create_first_arc(source, action + 1);
            let count = step_count.saturating_sub(sum_counts(arc_counts, action_arcs)).min(missing_count);
            if count > 0 {
                missing_count -= count;
                *arc_counts
                    .entry(NodeArc { source, action, ends_episode: true, target: None })
                    .or_default() += count;
            }
        }
    }
}
