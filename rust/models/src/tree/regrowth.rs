//! Grows a replacement tree from the window, best split first, in one time slice per step while the old tree
//! predicts.
//!
//! The splits nearest the root were selected on the least evidence, and pruning alone could never replace
//! them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::gain::Gain;
use super::leaf::Leaf;
use super::nodes::{NodeIndex, Nodes, ROOT};
use super::search::{SplitSearch, should_precount};
use super::split::SplitProposal;
use super::split_statistics::PRECOUNT_BATCH_SIZE;
use super::window::{StepIndex, Window};

/// The work of one time slice, in the units of `SplitSearch::estimate_cost`. It takes about 0.3 ms.
const WORK_PER_SLICE: i64 = 1 << 17;
/// The cost of moving one step to a new leaf.
const PARTITION_COST_PER_STEP: usize = 8;
/// The fixed cost of a search.
const SEARCH_OVERHEAD: usize = 1024;

/// A regrowth in progress.
/// Only `slice_count` is saved, because loading can repeat the slices from the window.
#[derive(Clone, Debug)]
pub struct Regrowth {
    pub nodes: Nodes,
    /// The window's steps from which `nodes` is grown.
    pub steps: Range<StepIndex>,
    /// The number of calls of `run_slice`.
    pub slice_count: u32,
    /// A stack of the leaves that have not been searched.
    unsearched_leaves: Vec<NodeIndex>,
    /// The number of steps for which the top of `unsearched_leaves` has been precounted.
    precounted_step_count: usize,
    /// A priority queue of the proposals that have not been applied, keyed by gain and leaf.
    pending_proposals: BTreeMap<(Gain, NodeIndex), SplitProposal>,
    /// The work that the current slice may still do. A negative balance is carried over to the next slice.
    work_balance: i64,
}

impl Regrowth {
    pub fn new(window: &Window, steps: Range<StepIndex>) -> Self {
        Self {
            nodes: Nodes::from_root(Leaf::from_steps(window, steps.clone())),
            work_balance: -((steps.len() * PARTITION_COST_PER_STEP) as i64),
            steps,
            slice_count: 0,
            unsearched_leaves: vec![ROOT],
            precounted_step_count: 0,
            pending_proposals: BTreeMap::new(),
        }
    }

    /// Runs one time slice.
    /// Returns true once the tree has `max_states` leaves, or has no significant split left.
    pub fn run_slice(&mut self, search: &mut SplitSearch, max_states: usize) -> bool {
        self.slice_count += 1;
        self.work_balance += WORK_PER_SLICE;
        // The regrowth must finish well before the next regrowth starts, so an overdue slice has no work
        // limit.
        let is_overdue = self.slice_count as usize > self.steps.len() / 4;
        while self.work_balance > 0 || is_overdue {
            let remaining_states = max_states - self.nodes.leaf_count();
            if remaining_states == 0 {
                return true;
            }
            if let Some(&leaf_index) = self.unsearched_leaves.last()
                && let leaf = self.nodes.get_leaf_mut(leaf_index)
                && should_precount(leaf, search.measurement_features)
                && self.precounted_step_count < leaf.steps.len()
            {
                self.precounted_step_count += PRECOUNT_BATCH_SIZE;
                self.work_balance -= search.estimate_cost(PRECOUNT_BATCH_SIZE) as i64;
                search.statistics.precount_steps(search.window, leaf);
            } else if let Some(leaf_index) = self.unsearched_leaves.pop() {
                self.precounted_step_count = 0;
                let step_count = self.nodes.get_leaf(leaf_index).steps.len();
                self.work_balance -= (SEARCH_OVERHEAD + search.estimate_cost(step_count)) as i64;
                if let Some(proposal) = search.propose_split(&mut self.nodes, leaf_index, true) {
                    self.pending_proposals.insert((proposal.get_gain(), leaf_index), proposal);
                }
            } else if let Some(((_, leaf_index), mut proposal)) = self.pending_proposals.pop_last() {
                let step_count = self.nodes.get_leaf(leaf_index).steps.len();
                self.work_balance -= (step_count * PARTITION_COST_PER_STEP) as i64;
                proposal.cases.truncate(remaining_states);
                self.unsearched_leaves = search.apply_split(&mut self.nodes, leaf_index, &proposal, None);
            } else {
                return true;
            }
        }
        false
    }
}
