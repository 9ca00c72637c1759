//! The paper's Merging Process: the schedule that decides when the model merges.

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;

use super::best_first::BestFirstMerger;
use super::model::Markov;
use super::selected_merge::merge_selected_nodes;
use crate::config::{MergePolicy, MergeUnit, RareMerge};

/// The result of `count_until_merge` for a unit that never triggers a merge.
pub const NO_MERGE: u64 = u64::MAX;

impl Markov {
    /// Removes the leaves, and merges the nodes of each group that have at most `threshold` visits.
    pub fn merge_rare_nodes(&mut self, threshold: u64) {
        self.update_peak_node_count();
        // Each merger's incremental state is invalid once the other merger has modified the nodes.
        if self.best_first_merger.take().is_some() {
            self.nodes.new_nodes = None;
        }
        self.rare_merger.merge_rare_nodes(&mut self.nodes, threshold);
        self.counters.merge_count += 1;
    }

    /// Merges each of `selections` into one node, and removes the selected leaves. A node is given by its
    /// index in order of creation. On an error, the model is unchanged.
    pub fn merge_selected_nodes(&mut self, selections: &[Vec<u64>]) -> Result<()> {
        self.update_peak_node_count();
        merge_selected_nodes(&mut self.nodes, selections)?;
        self.best_first_merger = None;
        self.nodes.new_nodes = None;
        self.counters.merge_count += 1;
        Ok(())
    }

    fn count_elapsed_units(&self, unit: MergeUnit) -> u64 {
        match unit {
            MergeUnit::Steps => self.counters.step_count,
            MergeUnit::Episodes => self.counters.episode_count,
        }
    }

    /// Returns the next rare merge, if one is scheduled in `unit`.
    #[inline]
    fn find_next_rare_merge(&self, unit: MergeUnit) -> Option<RareMerge> {
        let policy = self.config.merge.as_ref().filter(|policy| policy.get_unit() == Some(unit))?;
        policy.find_next_merge(self.count_elapsed_units(unit))
    }

    /// Returns the nodes that the next merge in `unit` will examine, or `None` if it may examine all nodes.
    pub(super) fn get_merge_candidates(&self, unit: MergeUnit) -> Option<&[Id]> {
        self.rare_merger.get_candidates(&self.nodes, self.find_next_rare_merge(unit)?.threshold)
    }

    /// Returns the number of steps or episodes after which the next scheduled merge is due, or `NO_MERGE`.
    #[inline]
    pub(super) fn count_until_merge(&self, unit: MergeUnit) -> u64 {
        match self.find_next_rare_merge(unit) {
            Some(merge) => merge.unit_count - self.count_elapsed_units(unit),
            None if unit == MergeUnit::Episodes && self.uses_best_first_merge() => 1,
            None => NO_MERGE,
        }
    }

    /// Returns twice the number of nodes that a best-first merge leaves. Each group keeps a node.
    #[inline]
    fn compute_node_limit(&self, max_states: u64) -> u64 {
        2 * max_states.max(self.nodes.group_count() as u64)
    }

    /// Returns the number of rows that can be learned before `limit_node_count` must be called, or
    /// `NO_MERGE`.
    #[inline]
    pub(super) fn count_rows_until_node_limit(&self) -> u64 {
        let Some(MergePolicy::BestFirst { max_states }) = self.config.merge else { return NO_MERGE };
        let spare_node_count = self.compute_node_limit(max_states).saturating_sub(self.nodes.len() as u64);
        let max_nodes_per_row = 1 + u64::from(self.config.per_player);
        spare_node_count / max_nodes_per_row + 1
    }

    /// Merges inside an episode, if a best-first model exceeds `compute_node_limit`.
    #[inline]
    pub(super) fn limit_node_count(&mut self, job_context: &JobContext) {
        if let Some(MergePolicy::BestFirst { max_states }) = self.config.merge
            && self.nodes.len() as u64 > self.compute_node_limit(max_states)
        {
            self.merge_best_first(max_states, job_context);
        }
    }

    /// Advances the schedule by `amount` of `unit`, at most `count_until_merge`, and merges if a merge is due.
    #[inline]
    pub(super) fn advance_schedule(&mut self, unit: MergeUnit, amount: u64, job_context: &JobContext) {
        let next_merge = self.find_next_rare_merge(unit);
        match unit {
            MergeUnit::Steps => self.counters.step_count += amount,
            MergeUnit::Episodes => self.counters.episode_count += amount,
        }
        if let Some(merge) = next_merge
            && merge.unit_count == self.count_elapsed_units(unit)
        {
            self.merge_rare_nodes(merge.threshold);
        } else if let Some(MergePolicy::BestFirst { max_states }) = self.config.merge
            && unit == MergeUnit::Episodes
            && amount > 0
        {
            self.merge_best_first(max_states, job_context);
        }
    }

    fn update_peak_node_count(&mut self) {
        self.peak_node_count = self.peak_node_count.max(self.nodes.len());
    }

    /// Merges until at most `max_states` nodes remain. The next call completes a merge that was cancelled.
    fn merge_best_first(&mut self, max_states: u64, job_context: &JobContext) {
        let initial_node_count = self.nodes.len();
        if initial_node_count as u64 <= max_states {
            return;
        }
        self.update_peak_node_count();
        self.nodes.new_nodes = None;
        let merger = self.best_first_merger.get_or_insert_with(|| BestFirstMerger::new(&self.nodes));
        // The only error is cancellation, which stays recorded in `job_context` for the caller to report.
        let is_complete = merger.merge_to_budget(&mut self.nodes, max_states as usize, job_context).is_ok();
        self.counters.merge_count += u64::from(self.nodes.len() < initial_node_count);
        self.counters.is_over_budget |= is_complete && self.nodes.len() as u64 > max_states;
    }
}
