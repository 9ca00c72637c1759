//! Evaluation of a list of merge schedules. A column has one schedule in each lane.

use std::iter::successors;

use fearless_simd::Simd;
use wm_core::error::Result;
use wm_core::memory::{GROWTH_FACTOR, ensure_available};
use wm_core::parallel::parallel_map_ordered;
use wm_models::config::{MergePolicy, MergeUnit};

use super::clock::{Clock, Tick, clamp_parameter, list_unit_ends};
use super::context_sets::ContextSets;
use super::grid::{CellResult, GridResult};
use super::indexing::build_visit_index;
use super::lanes::{LANE_COUNT, LaneArray, LaneCountBuffer};
use super::node_counts::{NodeCounts, PeriodCounter};
use super::schedule_planner::{SchedulePlanner, ScheduledMerge};
use super::task::{ColumnPlanner, ColumnResult, GridJob, run_task};
use super::visits::{StateVisits, VisitIndex};

/// The bounds on the size of a task, which is its number of schedules times the number of candidate contexts.
/// A smaller task does not justify a thread, and a larger task needs too much memory.
const MIN_TASK_SIZE: usize = 1 << 13;
const MAX_TASK_SIZE: usize = 1 << 22;

pub fn evaluate_schedules(job: GridJob) -> Result<GridResult> {
    let schedules = &job.grid.schedules;
    let mut result = GridResult { cells: vec![CellResult::default(); schedules.len()], repeat_count: 0 };
    // An index measures time in one unit.
    for unit in [MergeUnit::Episodes, MergeUnit::Steps] {
        let (policies, cells): (Vec<_>, Vec<_>) = schedules
            .iter()
            .zip(&mut result.cells)
            .filter(|(policy, _)| policy.get_unit() == Some(unit))
            .unzip();
        if !policies.is_empty() {
            let unit_result = evaluate_policies(job, unit, &policies)?;
            result.repeat_count = unit_result.repeat_count;
            for (cell, unit_cell) in cells.into_iter().zip(unit_result.cells) {
                *cell = unit_cell;
            }
        }
    }
    Ok(result)
}

/// Returns a cell for each of `policies`, which all count in `unit`.
fn evaluate_policies(job: GridJob, unit: MergeUnit, policies: &[&MergePolicy]) -> Result<GridResult> {
    let clock = Clock { unit_ends: &list_unit_ends(job.sequence.log, unit) };
    let schedules = policies.iter().map(|policy| list_merges(policy, clock)).collect::<Result<Vec<_>>>()?;
    let first_merges = schedules.iter().filter_map(|merges| merges.first());
    let max_threshold = first_merges.map(|merge| merge.max_remaining_threshold).max().unwrap_or(0);
    let has_merge_between = |tick, timestep| {
        schedules.iter().any(|merges| {
            merges.get(count_earlier_merges(merges, tick)).is_some_and(|merge| merge.timestep <= timestep)
        })
    };
    let visit_index = &build_visit_index(job, clock, has_merge_between, max_threshold)?;

    let candidate_count = visit_index.candidates.len().max(1);
    let schedules_per_task = schedules
        .len()
        .div_ceil(job.thread_count)
        .clamp(MIN_TASK_SIZE.div_ceil(candidate_count), MAX_TASK_SIZE.div_ceil(candidate_count));
    let evaluate_task = |(): &mut (), schedules: &[Vec<ScheduledMerge>]| {
        let removed_counts = schedules.iter().map(|merges| vec![0; merges.len()]).collect();
        let planner = SchedulePlanner::default();
        let columns = ScheduleColumns { visit_index, clock, schedules, removed_counts, planner };
        Ok((schedules.len(), run_task(job, visit_index, columns)?))
    };
    let mut cells = Vec::new();
    let store_task_results = |(schedule_count, columns): (usize, Vec<ColumnResult>)| {
        for index in 0..schedule_count {
            cells.push(columns[index / LANE_COUNT].get_cell(index % LANE_COUNT, visit_index.context_count));
        }
        Ok(())
    };
    let tasks = schedules.chunks(schedules_per_task);
    parallel_map_ordered(job.job_context, job.thread_count, tasks, || (), evaluate_task, store_task_results)?;
    Ok(GridResult { cells, repeat_count: visit_index.repeat_count })
}

/// Returns the merges of `policy` that occur within the log of `clock`.
fn list_merges(policy: &MergePolicy, clock: Clock) -> Result<Vec<ScheduledMerge>> {
    let rare_merges = successors(policy.find_next_merge(0), |merge| policy.find_next_merge(merge.unit_count))
        .take_while(|merge| merge.unit_count <= clock.unit_ends.len() as u64);
    ensure_available(rare_merges.clone().count() * GROWTH_FACTOR * size_of::<ScheduledMerge>())?;
    let mut merges: Vec<_> = rare_merges
        .map(|merge| ScheduledMerge {
            tick: merge.unit_count as Tick,
            timestep: clock.unit_ends[merge.unit_count as usize - 1],
            threshold: clamp_parameter(merge.threshold),
            max_remaining_threshold: 0,
        })
        .collect();
    let mut max_threshold = 0;
    for merge in merges.iter_mut().rev() {
        max_threshold = merge.threshold.max(max_threshold);
        merge.max_remaining_threshold = max_threshold;
    }
    Ok(merges)
}

/// Returns the number of `merges` that precede the rows of `tick`.
fn count_earlier_merges(merges: &[ScheduledMerge], tick: Tick) -> usize {
    merges.partition_point(|merge| merge.tick <= tick)
}

/// The columns of one task.
struct ScheduleColumns<'a> {
    visit_index: &'a VisitIndex,
    clock: Clock<'a>,
    schedules: &'a [Vec<ScheduledMerge>],
    /// For each schedule and merge, the number of nodes that the merge absorbs into older nodes.
    removed_counts: Vec<Vec<u32>>,
    planner: SchedulePlanner,
}

impl ScheduleColumns<'_> {
    /// Yields the lane and the index of each schedule of a column.
    fn iter_lanes(&self, column_index: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..LANE_COUNT).zip(column_index * LANE_COUNT..self.schedules.len())
    }
}

impl ColumnPlanner for ScheduleColumns<'_> {
    fn column_count(&self) -> usize {
        self.schedules.len().div_ceil(LANE_COUNT)
    }

    fn plan_column<S: Simd>(
        &mut self,
        _simd: S,
        state: StateVisits,
        column_index: usize,
        _count_buffer: &mut LaneCountBuffer<S>,
        sets: &mut ContextSets,
        plan_gains: &mut Vec<LaneArray>,
    ) {
        sets.start_plan();
        let mut gains = LaneArray::default();
        for (lane, index) in self.iter_lanes(column_index) {
            self.planner.plan_merges(state, &self.schedules[index], &mut self.removed_counts[index]);
            gains[lane] = self.planner.register_nodes(sets, lane);
        }
        plan_gains.push(gains);
    }

    #[inline(always)]
    fn count_nodes<S: Simd>(&self, _simd: S, column_index: usize) -> NodeCounts {
        let mut node_counts = NodeCounts::default();
        for (lane, index) in self.iter_lanes(column_index) {
            let merges = &self.schedules[index];
            let removed_counts = &self.removed_counts[index];
            let mut counter = PeriodCounter::new(self.visit_index, self.clock);
            // The number of merges so far, and the number of nodes that they absorbed.
            let mut merge_count = 0;
            let mut removed_count = 0;
            while let Some(tick) = counter.find_next_tick() {
                let earlier_count = count_earlier_merges(merges, tick);
                removed_count += removed_counts[merge_count..earlier_count].iter().sum::<u32>() as i32;
                merge_count = earlier_count;
                let period_start = merges[..merge_count].last().map_or(0, |merge| merge.tick);
                let period_end = merges.get(merge_count).map_or(Tick::MAX, |merge| merge.tick);
                let node_count = counter.count_period_nodes(period_start..period_end) - removed_count;
                node_counts.peak_counts[lane] = node_counts.peak_counts[lane].max(node_count);
            }
            node_counts.final_counts[lane] =
                counter.count_final_nodes() - removed_counts.iter().sum::<u32>() as i32;
        }
        node_counts
    }
}
