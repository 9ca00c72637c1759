//! The number of nodes of each cell at the end of the log, and at its peak.
//!
//! Only a merge removes nodes, so the peak is immediately before a merge or at the end of the log.

use std::ops::Range;

use super::clock::{Clock, Tick};
use super::lanes::LaneArray;
use super::visits::VisitIndex;

#[derive(Clone, Default)]
pub struct NodeCounts {
    pub final_counts: LaneArray,
    pub peak_counts: LaneArray,
}

/// Returns how many of the sorted `ticks` are below `end`. That is usually few, so the search is exponential.
#[inline(always)]
pub fn count_ticks_before(ticks: &[Tick], end: Tick) -> usize {
    let mut search_bound = 32;
    while ticks.get(search_bound).is_some_and(|&tick| tick < end) {
        search_bound *= 4;
    }
    ticks[..search_bound.min(ticks.len())].partition_point(|&tick| tick < end)
}

/// Counts the nodes of a model whose merges only remove the leaves, one period at a time.
pub struct PeriodCounter<'a> {
    visit_index: &'a VisitIndex,
    clock: Clock<'a>,
    /// The numbers of contexts and of leaf visits in the periods so far.
    context_count: usize,
    leaf_visit_count: usize,
    /// The number of leaves of the last period, or 0 if that period ends with a merge.
    remaining_leaf_count: i32,
}

impl<'a> PeriodCounter<'a> {
    pub fn new(visit_index: &'a VisitIndex, clock: Clock<'a>) -> Self {
        Self { visit_index, clock, context_count: 0, leaf_visit_count: 0, remaining_leaf_count: 0 }
    }

    /// Returns the first tick after the periods so far at which a node is created.
    #[inline(always)]
    pub fn find_next_tick(&self) -> Option<Tick> {
        let context_tick = self.visit_index.context_first_ticks.get(self.context_count);
        let leaf_tick = self.visit_index.leaf_visits.ticks.get(self.leaf_visit_count);
        context_tick.into_iter().chain(leaf_tick).min().copied()
    }

    /// Advances past `period`, which must contain `find_next_tick`, and returns its final number of nodes.
    #[inline(always)]
    pub fn count_period_nodes(&mut self, period: Range<Tick>) -> i32 {
        let VisitIndex { context_first_ticks, leaf_visits, .. } = self.visit_index;
        self.context_count += count_ticks_before(&context_first_ticks[self.context_count..], period.end);
        let first_visit = self.leaf_visit_count;
        self.leaf_visit_count += count_ticks_before(&leaf_visits.ticks[first_visit..], period.end);
        let period_visits = first_visit..self.leaf_visit_count;
        // Only a context's first leaf visit in the period counts, and only if the context has no step in the
        // period.
        let leaf_count: i32 = leaf_visits.previous_visit_ends[period_visits.clone()]
            .iter()
            .zip(&leaf_visits.context_first_ticks[period_visits])
            .map(|(&previous_end, &first_tick)| {
                i32::from((previous_end <= period.start) & (first_tick >= period.end))
            })
            .sum();
        let ends_without_merge = period.end as usize > self.clock.unit_ends.len();
        self.remaining_leaf_count = if ends_without_merge { leaf_count } else { 0 };
        self.context_count as i32 + leaf_count
    }

    /// Returns the number of nodes at the end of the log, once `find_next_tick` returns `None`.
    #[inline(always)]
    pub fn count_final_nodes(&self) -> i32 {
        self.context_count as i32 + self.remaining_leaf_count
    }
}
