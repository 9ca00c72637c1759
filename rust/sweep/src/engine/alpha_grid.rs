//! Evaluation of a grid of alphas and thresholds. A column has one alpha, and one threshold in each lane.

use fearless_simd::prelude::*;
use wm_core::error::Result;
use wm_core::memory::ensure_available;
use wm_core::parallel::parallel_map_ordered;

use super::clock::{Clock, clamp_parameter, compute_period_end, list_unit_ends};
use super::context_sets::ContextSets;
use super::grid::{CellResult, GridResult};
use super::indexing::build_visit_index;
use super::lanes::{LANE_COUNT, LaneArray, LaneCountBuffer, LaneMask, Lanes, add_masked};
use super::node_counts::{NodeCounts, PeriodCounter, count_ticks_before};
use super::planner::{MergePlanner, UNUSED_THRESHOLD};
use super::task::{BYTES_PER_COLUMN, ColumnPlanner, ColumnResult, GridJob, run_task};
use super::visits::{StateVisits, VisitIndex};

/// The bounds on the size of a task, which is its number of columns times the number of candidate contexts. A
/// smaller task does not justify a thread, and a larger task needs too much memory.
const MIN_TASK_SIZE: usize = 1 << 14;
const MAX_TASK_SIZE: usize = 1 << 22;
/// Limits the memory of a task on a log with few candidates.
const MAX_COLUMNS_PER_TASK: usize = 1 << 12;

pub fn evaluate_alpha_grid(job: GridJob) -> Result<GridResult> {
    let GridJob { grid, thread_count, .. } = job;
    let clock = Clock { unit_ends: &list_unit_ends(job.sequence.log, grid.unit) };
    let alphas: Vec<_> = grid.alphas.iter().map(|&alpha| clamp_parameter(alpha)).collect();
    let lane_thresholds = assign_threshold_lanes(&grid.thresholds);
    let (threshold_groups, _) = lane_thresholds.as_chunks::<LANE_COUNT>();
    let max_threshold = lane_thresholds[lane_thresholds.len() - 1] as u32;
    let has_merge_between =
        |tick, timestep| alphas.iter().any(|&alpha| clock.find_next_merge(tick, alpha) <= timestep);
    let visit_index = &build_visit_index(job, clock, has_merge_between, max_threshold)?;
    ensure_available(BYTES_PER_COLUMN * alphas.len() * threshold_groups.len())?;

    let task_size_per_alpha = visit_index.candidate_first_ticks.len().max(1) * threshold_groups.len();
    let max_alphas_per_task =
        (MAX_TASK_SIZE / task_size_per_alpha).min(MAX_COLUMNS_PER_TASK / threshold_groups.len()).max(1);
    let min_alphas_per_task = (MIN_TASK_SIZE / task_size_per_alpha).clamp(1, max_alphas_per_task);
    let tasks =
        alphas.chunks(alphas.len().div_ceil(thread_count).clamp(min_alphas_per_task, max_alphas_per_task));
    let evaluate_task = |(): &mut (), task_alphas: &[u32]| {
        run_task(job, visit_index, AlphaColumns::new(visit_index, clock, task_alphas, threshold_groups))
    };

    let mut cells = vec![CellResult::default(); grid.cell_count()];
    let mut first_alpha_index = 0;
    let store_task_results = |column_results: Vec<ColumnResult>| {
        let alpha_count = column_results.len() / threshold_groups.len();
        for (row, &threshold) in cells.chunks_mut(alphas.len()).zip(&grid.thresholds) {
            let position =
                lane_thresholds.partition_point(|&lower| lower < clamp_parameter(threshold) as i32);
            let group_results = &column_results[position / LANE_COUNT * alpha_count..][..alpha_count];
            for (cell, column_result) in row[first_alpha_index..].iter_mut().zip(group_results) {
                *cell = column_result.get_cell(position % LANE_COUNT, visit_index.context_count);
            }
        }
        first_alpha_index += alpha_count;
        Ok(())
    };
    parallel_map_ordered(job.job_context, thread_count, tasks, || (), evaluate_task, store_task_results)?;
    Ok(GridResult { cells, repeat_count: visit_index.repeat_count })
}

/// Returns the distinct `thresholds` in ascending order, padded to a multiple of `LANE_COUNT`.
fn assign_threshold_lanes(thresholds: &[u64]) -> Vec<i32> {
    let mut lane_thresholds: Vec<_> =
        thresholds.iter().map(|&threshold| clamp_parameter(threshold) as i32).collect();
    lane_thresholds.sort_unstable();
    lane_thresholds.dedup();
    // The padding precedes the lowest thresholds, because the highest threshold of a group determines its
    // cost.
    let padding_length = lane_thresholds.len().next_multiple_of(LANE_COUNT) - lane_thresholds.len();
    lane_thresholds.splice(..0, std::iter::repeat_n(UNUSED_THRESHOLD, padding_length));
    lane_thresholds
}

struct Column<'a> {
    alpha: u32,
    thresholds: &'a LaneArray,
}

/// The columns of one task.
struct AlphaColumns<'a> {
    visit_index: &'a VisitIndex,
    clock: Clock<'a>,
    /// Columns with the same thresholds are adjacent, so that they can share plans.
    columns: Vec<Column<'a>>,
    planner: MergePlanner,
    /// For each column and candidate in order of creation, the lanes in which the candidate is merged into an
    /// older node.
    absorbed_lanes: Vec<u16>,
}

impl<'a> AlphaColumns<'a> {
    fn new(
        visit_index: &'a VisitIndex,
        clock: Clock<'a>,
        alphas: &[u32],
        threshold_groups: &'a [LaneArray],
    ) -> Self {
        let columns: Vec<_> = threshold_groups
            .iter()
            .flat_map(|thresholds| alphas.iter().map(move |&alpha| Column { alpha, thresholds }))
            .collect();
        let absorbed_lanes = vec![0; columns.len() * visit_index.candidate_first_ticks.len()];
        Self { visit_index, clock, columns, planner: MergePlanner::default(), absorbed_lanes }
    }
}

impl ColumnPlanner for AlphaColumns<'_> {
    fn column_count(&self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    fn plan_column<S: Simd>(
        &mut self,
        simd: S,
        state: StateVisits,
        column_index: usize,
        count_buffer: &mut LaneCountBuffer<S>,
        sets: &mut ContextSets,
        plan_gains: &mut Vec<LaneArray>,
    ) {
        let Column { alpha, thresholds } = self.columns[column_index];
        if column_index == 0 || !std::ptr::eq(thresholds, self.columns[column_index - 1].thresholds) {
            self.planner.reset_for_state(state, thresholds);
        }
        if !self.planner.can_reuse_plan(self.clock, alpha) {
            sets.start_plan();
            plan_gains.push(self.planner.plan_merges(simd, state, self.clock, alpha, count_buffer, sets));
        }
        let column_lanes =
            &mut self.absorbed_lanes[column_index * self.visit_index.candidate_first_ticks.len()..];
        for (candidate, &lanes) in state.candidates.iter().zip(&self.planner.absorbed_lanes) {
            column_lanes[candidate.creation_order as usize] = lanes;
        }
    }

    #[inline(always)]
    fn count_nodes<S: Simd>(&self, simd: S, column_index: usize) -> NodeCounts {
        let alpha = self.columns[column_index].alpha;
        let candidate_ticks = &self.visit_index.candidate_first_ticks;
        let absorbed_lanes = &self.absorbed_lanes[column_index * candidate_ticks.len()..];
        // The change in the number of nodes that merges have caused so far, which is never positive.
        let mut merge_deltas = Lanes::splat(simd, 0);
        let mut peak_counts = Lanes::splat(simd, 0);
        let mut candidate_count = 0;
        let mut counter = PeriodCounter::new(self.visit_index, self.clock);
        while let Some(tick) = counter.find_next_tick() {
            let period_end = compute_period_end(tick, alpha);
            peak_counts =
                peak_counts.max(merge_deltas + counter.count_period_nodes(tick - tick % alpha..period_end));
            let new_candidate_count = count_ticks_before(&candidate_ticks[candidate_count..], period_end);
            for &lanes in &absorbed_lanes[candidate_count..][..new_candidate_count] {
                add_masked(&mut merge_deltas, LaneMask::from_bitmask(simd, lanes.into()), -1);
            }
            candidate_count += new_candidate_count;
        }
        NodeCounts {
            final_counts: (merge_deltas + counter.count_final_nodes()).to_array(),
            peak_counts: peak_counts.to_array(),
        }
    }
}
