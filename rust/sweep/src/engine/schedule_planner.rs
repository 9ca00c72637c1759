//! The planner of one state under any schedule of merges.
//!
//! A schedule's threshold may rise, so a state can have many nodes that a later merge finds rare. This planner
//! therefore learns and merges the early visits as the model would. A node is *open* while its visits are
//! within the threshold of some later merge, and only open nodes count their actions.

use wm_core::ids::Id;
use wm_core::log::Timestep;
use wm_models::counts::{ActionCounts, PACKED_ONE, SINK_ROW, unpack_prediction};

use super::clock::Tick;
use super::context_sets::ContextSets;
use super::visits::{EarlyVisit, StateVisits};

/// A merge that occurs within the log.
#[derive(Clone, Copy)]
pub struct ScheduledMerge {
    pub tick: Tick,
    /// The timestep of the first row after the merge.
    pub timestep: Timestep,
    pub threshold: u32,
    /// The highest threshold of this merge and all later merges.
    pub max_remaining_threshold: u32,
}

/// A node, which is stored at the candidate index of its first member.
#[derive(Clone, Copy)]
struct Node {
    /// The index of a node that has absorbed this node, or else this node's own index.
    parent: u32,
    last_member: u32,
    member_count: u32,
    visit_count: u32,
    /// The correct predictions of the node while it is open, and of its members before they joined.
    correct_count: u32,
    /// The value of `correct_count` at the node's last merge.
    earlier_correct_count: u32,
    /// The index in `StateVisits::early_visits` of the first visit after the node's last merge.
    start_visit: u32,
}

#[derive(Default)]
pub struct SchedulePlanner {
    /// One entry for each candidate that has been visited.
    nodes: Vec<Node>,
    /// Includes every open node, in ascending order.
    open_nodes: Vec<u32>,
    /// The action counts of each open node, in the row `get_row(node)`.
    counts: ActionCounts,
}

fn get_row(node: u32) -> Id {
    SINK_ROW + 1 + node
}

impl SchedulePlanner {
    /// Plans `merges` for `state`, and adds to `removed_counts` the number of nodes that each merge absorbs.
    pub fn plan_merges(&mut self, state: StateVisits, merges: &[ScheduledMerge], removed_counts: &mut [u32]) {
        self.nodes.clear();
        self.open_nodes.clear();
        self.counts.reset_rows(state.candidates.len());
        let mut visit_index = 0;
        let mut merge_index = 0;
        while let Some(merge) = merges.get(merge_index) {
            while let Some(visit) = state.early_visits.get(visit_index)
                && visit.timestep < merge.timestep
            {
                self.learn_visit(visit, merge.max_remaining_threshold);
                visit_index += 1;
            }
            removed_counts[merge_index] += self.merge_rare_nodes(merge, visit_index as u32);
            merge_index += 1;
            if self.open_nodes.len() < 2 {
                // No merge has an effect until another candidate has been visited.
                let Some(next_candidate) = state.candidates.get(self.nodes.len()) else { break };
                merge_index +=
                    merges[merge_index..].partition_point(|merge| merge.tick <= next_candidate.first_tick);
            }
        }
    }

    /// Returns the node that has `context` as a member, and halves the path to that node.
    #[inline]
    fn find_node(&mut self, context: u32) -> u32 {
        let mut node = context;
        loop {
            let parent = self.nodes[node as usize].parent;
            let grandparent = self.nodes[parent as usize].parent;
            if parent == grandparent {
                return parent;
            }
            self.nodes[node as usize].parent = grandparent;
            node = grandparent;
        }
    }

    #[inline]
    fn learn_visit(&mut self, visit: &EarlyVisit, max_remaining_threshold: u32) {
        if visit.visit_count == 1 {
            self.open_nodes.push(visit.context);
            self.nodes.push(Node {
                parent: visit.context,
                last_member: visit.context,
                member_count: 1,
                visit_count: 0,
                correct_count: 0,
                earlier_correct_count: 0,
                start_visit: 0,
            });
        }
        let index = self.find_node(visit.context);
        let node = &mut self.nodes[index as usize];
        node.visit_count += 1;
        if node.visit_count <= max_remaining_threshold {
            let cell = self.counts.find_or_insert_cell(get_row(index), visit.action);
            let argmax = self.counts.as_counts_mut().increment_cell(get_row(index), cell, PACKED_ONE);
            node.correct_count += u32::from(unpack_prediction(argmax).matches_action(visit.action));
        }
    }

    /// Merges the rare nodes into the oldest, before the early visit `start_visit`. Returns the number of
    /// absorbed nodes.
    fn merge_rare_nodes(&mut self, merge: &ScheduledMerge, start_visit: u32) -> u32 {
        let Self { nodes, open_nodes, counts } = self;
        let mut target_index = None;
        let mut absorbed_count = 0;
        open_nodes.retain(|&index| {
            let source = nodes[index as usize];
            if source.visit_count > merge.threshold {
                return source.visit_count <= merge.max_remaining_threshold;
            }
            let target_index = *target_index.get_or_insert(index);
            if target_index == index {
                return true;
            }
            nodes[index as usize].parent = target_index;
            counts.merge_rows(get_row(index), get_row(target_index), |_, _| ());
            let target = &mut nodes[target_index as usize];
            target.last_member = target.last_member.max(source.last_member);
            target.member_count += source.member_count;
            target.visit_count += source.visit_count;
            target.correct_count += source.correct_count;
            target.earlier_correct_count = target.correct_count;
            target.start_visit = start_visit;
            absorbed_count += 1;
            false
        });
        absorbed_count
    }

    /// Registers the merged nodes of the last plan in `lane` of the current plan of `sets`. Returns the
    /// correct predictions that precede the last merge of each of those nodes.
    pub fn register_nodes(&mut self, sets: &mut ContextSets, lane: usize) -> i32 {
        // A parent precedes its children, so one pass makes every parent a final node.
        for index in 0..self.nodes.len() {
            self.nodes[index].parent = self.nodes[self.nodes[index].parent as usize].parent;
        }
        let mut correct_count = 0;
        for (index, node) in (0..).zip(&self.nodes) {
            if node.parent == index && node.member_count > 1 {
                let is_member = |context: u32| self.nodes[context as usize].parent == index;
                let set = sets.intern_set(index, node.last_member, node.member_count, is_member);
                sets.add_use(set, 1 << lane, node.start_visit);
                correct_count += node.earlier_correct_count as i32;
            }
        }
        correct_count
    }
}
