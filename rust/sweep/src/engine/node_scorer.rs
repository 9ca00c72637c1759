//! The bytes and the test score of sixteen nodes, from their counts at the end of the training log.

use std::mem;

use fearless_simd::prelude::*;
use wm_core::ids::Id;
use wm_models::markov::Markov;

use super::lanes::{LANE_COUNT, LaneArray, LaneCounts, LaneMask, Lanes, add_masked};
use super::log_loss::LogLossTable;
use super::scores::NodeScore;
use super::visits::{ContextAction, TestVisit};

/// Scanning the counts of all actions is faster than listing the actions of a batch if the log has at most
/// this many actions, or the batch has at least `MIN_VISITS_PER_SCANNED_ACTION` visits per action.
const MAX_SCANNED_ACTIONS: usize = 16;
const MIN_VISITS_PER_SCANNED_ACTION: usize = 4;

/// The distinct actions of the visits of one batch of nodes, or a superset of them.
struct BatchActions {
    /// The first `len` entries are the actions. One extra entry allows appending without a branch.
    actions: Vec<Id>,
    len: usize,
    /// Indexed by action. All entries are false between calls.
    is_listed: Vec<bool>,
}

pub struct NodeScorer<S: Simd> {
    batch_actions: BatchActions,
    /// For each action, the test steps of each node. All counts are 0 between calls. Empty without a test
    /// set.
    test_counts: Vec<Lanes<S>>,
    loss_table: Option<LogLossTable>,
}

impl BatchActions {
    fn list_actions(&mut self, transitions: &[Id], context_actions: &[ContextAction]) {
        let action_count = self.is_listed.len();
        if action_count <= MAX_SCANNED_ACTIONS.max(transitions.len() / MIN_VISITS_PER_SCANNED_ACTION) {
            for (entry, action) in self.actions.iter_mut().zip(0..) {
                *entry = action;
            }
            self.len = action_count;
            return;
        }
        let actions = &mut self.actions[..];
        let is_listed = &mut self.is_listed[..];
        let mut len = 0;
        for &transition in transitions {
            let action = context_actions[transition as usize].action;
            actions[len] = action;
            len += usize::from(!mem::replace(&mut is_listed[action as usize], true));
        }
        for &action in &actions[..len] {
            is_listed[action as usize] = false;
        }
        self.len = len;
    }
}

impl<S: Simd> NodeScorer<S> {
    /// `loss_table` is `None` if there is no test set.
    #[inline(always)]
    pub fn new(simd: S, action_count: usize, loss_table: Option<LogLossTable>) -> Self {
        let batch_actions =
            BatchActions { actions: vec![0; action_count + 1], len: 0, is_listed: vec![false; action_count] };
        let test_action_count = if loss_table.is_some() { action_count } else { 0 };
        Self { batch_actions, test_counts: vec![Lanes::splat(simd, 0); test_action_count], loss_table }
    }

    /// Prepares to score nodes whose visits are among `transitions`.
    pub fn start_batch(&mut self, transitions: &[Id], context_actions: &[ContextAction]) {
        self.batch_actions.list_actions(transitions, context_actions);
    }

    /// Sets the bytes and the test score of each of `scores`, which belong to the first lanes of `counts`.
    ///
    /// `test_visits` must include those of all members. A candidate is a member of the nodes whose bits are
    /// set in its entry of `membership_masks`, shifted right by `mask_shift`.
    #[inline(always)]
    pub fn score_nodes(
        &mut self,
        counts: &LaneCounts<S>,
        test_visits: &[TestVisit],
        membership_masks: &[u64],
        mask_shift: usize,
        scores: &mut [NodeScore],
    ) {
        let simd = counts.get_argmax_actions().simd;
        let zero = Lanes::splat(simd, 0);
        let mut distinct_action_counts = zero;
        let mut visit_counts = zero;
        for &action in &self.batch_actions.actions[..self.batch_actions.len] {
            let action_counts = counts.get_counts(action);
            add_masked(&mut distinct_action_counts, action_counts.simd_gt(0), 1);
            visit_counts += action_counts;
        }
        for (score, action_count) in scores.iter_mut().zip(distinct_action_counts.to_array()) {
            score.byte_count =
                (Markov::compute_node_bytes(action_count as u32) - Markov::compute_node_bytes(0)) as i64;
        }
        let Some(loss_table) = &mut self.loss_table else { return };

        let mut step_counts = zero;
        let mut correct_counts = zero;
        for visit in test_visits {
            let is_member =
                LaneMask::from_bitmask(simd, membership_masks[visit.context as usize] >> mask_shift);
            let visit_steps = is_member.select(Lanes::splat(simd, visit.step_count as i32), zero);
            step_counts += visit_steps;
            let is_correct = counts.get_argmax_actions().simd_eq(visit.action as i32);
            add_masked(&mut correct_counts, is_correct, visit_steps);
            // The action `UNSEEN` has no entry.
            if let Some(test_counts) = self.test_counts.get_mut(visit.action as usize) {
                *test_counts += visit_steps;
            }
        }

        // Every step first gets the loss of an action without counts, which is then corrected for the actions
        // that the node has counted.
        let uncounted_loss = loss_table.get_step_loss(0, 1);
        let mut log_losses = [0; LANE_COUNT];
        let visit_counts: LaneArray = visit_counts.to_array();
        for visit in test_visits {
            let Some(stored_counts) = self.test_counts.get_mut(visit.action as usize) else { continue };
            let test_counts = mem::replace(stored_counts, zero);
            let action_counts = counts.get_counts(visit.action);
            let mut remaining_lanes = test_counts.min(action_counts).simd_gt(0).to_bitmask();
            let test_counts = test_counts.to_array();
            let action_counts = action_counts.to_array();
            while remaining_lanes != 0 {
                let lane = remaining_lanes.trailing_zeros() as usize % LANE_COUNT;
                remaining_lanes &= remaining_lanes - 1;
                let loss = loss_table.get_step_loss(action_counts[lane] as u32, visit_counts[lane] as u32);
                log_losses[lane] += (loss - uncounted_loss) * i64::from(test_counts[lane]);
            }
        }
        let step_counts = step_counts.to_array();
        let correct_counts = correct_counts.to_array();
        for (lane, score) in scores.iter_mut().enumerate() {
            score.test_score.correct_count = correct_counts[lane].into();
            score.test_score.log_loss = log_losses[lane] + uncounted_loss * i64::from(step_counts[lane]);
        }
    }
}
