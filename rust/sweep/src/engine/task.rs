//! One parallel task: the stages that turn the plans of some columns into their results.
//!
//! A *column* is sixteen cells, one in each SIMD lane.

use fearless_simd::{Level, Simd, dispatch};
use wm_core::error::Result;
use wm_core::job::{CancellationPoller, JobContext};
use wm_core::log::TransitionSequence;
use wm_models::markov::Markov;

use super::context_sets::{ContextSets, ReplayBuffers};
use super::grid::{CellResult, Grid};
use super::lanes::{LaneArray, LaneCountBuffer};
use super::node_counts::NodeCounts;
use super::node_scorer::NodeScorer;
use super::scores::{CellScores, ColumnScores};
use super::test_set::TestSet;
use super::visits::{StateVisits, VisitIndex};

/// The bytes per column: its result, and its entry in a task's `CellScores`.
pub const BYTES_PER_COLUMN: usize = size_of::<ColumnResult>() + size_of::<ColumnScores>();

/// The inputs that all the tasks of a grid share.
#[derive(Clone, Copy)]
pub struct GridJob<'a> {
    pub grid: &'a Grid,
    /// The training log, encoded with the history length of `grid`.
    pub sequence: &'a TransitionSequence<'a>,
    /// It must have been created for the same grid and log.
    pub test_set: Option<&'a TestSet>,
    /// If false, only `CellResult::test_difference` is valid, which takes less than half the time.
    pub measures_training: bool,
    pub simd_level: Level,
    pub thread_count: usize,
    pub job_context: &'a JobContext,
}

/// Determines the merged nodes of the columns of one task.
pub trait ColumnPlanner {
    fn column_count(&self) -> usize;

    /// Plans one column for `state`, and registers its merged nodes in `sets`. The columns of a state are
    /// planned in order.
    ///
    /// It appends a plan to `plan_gains`, unless the column has the same plan as the previous column. A plan's
    /// entry has the correct predictions that precede the last merge of each of its nodes.
    fn plan_column<S: Simd>(
        &mut self,
        simd: S,
        state: StateVisits,
        column_index: usize,
        count_buffer: &mut LaneCountBuffer<S>,
        sets: &mut ContextSets,
        plan_gains: &mut Vec<LaneArray>,
    );

    /// Counts the nodes of a column, once it has been planned for every state.
    fn count_nodes<S: Simd>(&self, simd: S, column_index: usize) -> NodeCounts;
}

#[derive(Clone, Default)]
pub struct ColumnResult {
    gains: LaneArray,
    node_counts: NodeCounts,
    /// The scores of the merged nodes, minus those of their members.
    scores: ColumnScores,
}

impl ColumnResult {
    pub fn get_cell(&self, lane: usize, unmerged_node_count: usize) -> CellResult {
        let removed_node_count = unmerged_node_count as i64 - i64::from(self.node_counts.final_counts[lane]);
        let leaf_bytes = Markov::compute_node_bytes(0) as i64;
        CellResult {
            gain: self.gains[lane],
            state_count: self.node_counts.final_counts[lane],
            peak_state_count: self.node_counts.peak_counts[lane],
            byte_difference: self.scores[lane].byte_count - removed_node_count * leaf_bytes,
            test_difference: self.scores[lane].test_score,
        }
    }
}

/// Returns the result of each column of `planner`.
pub fn run_task(
    job: GridJob,
    visit_index: &VisitIndex,
    planner: impl ColumnPlanner,
) -> Result<Vec<ColumnResult>> {
    dispatch!(job.simd_level, simd => evaluate_columns(simd, job, visit_index, planner))
}

#[inline(always)]
fn evaluate_columns<S: Simd>(
    simd: S,
    job: GridJob,
    visit_index: &VisitIndex,
    mut planner: impl ColumnPlanner,
) -> Result<Vec<ColumnResult>> {
    let action_count = job.sequence.log.get_vocabulary().actions.len();
    let column_count = planner.column_count();
    let mut sets = ContextSets::default();
    let mut buffers = ReplayBuffers {
        count_buffer: LaneCountBuffer::new(simd, action_count),
        node_scorer: NodeScorer::new(simd, action_count, job.test_set.map(TestSet::create_loss_table)),
        scores: Default::default(),
        cell_scores: CellScores::new(column_count),
    };
    let mut plan_gains = Vec::new();
    let mut results = vec![ColumnResult::default(); column_count];
    let mut poller = CancellationPoller::new(job.job_context);

    for state in visit_index.iter_states() {
        sets.reset_for_state(state);
        plan_gains.clear();
        let plan_boundaries = &mut buffers.cell_scores.plan_boundaries;
        plan_boundaries.clear();
        for column_index in 0..column_count {
            planner.plan_column(
                simd,
                state,
                column_index,
                &mut buffers.count_buffer,
                &mut sets,
                &mut plan_gains,
            );
            if plan_gains.len() > plan_boundaries.len() {
                plan_boundaries.push(column_index);
            }
            poller.record_work(state.early_visits.len())?;
        }
        plan_boundaries.push(column_count);
        sets.add_gains(
            simd,
            state,
            &visit_index.context_actions,
            &mut buffers,
            &mut plan_gains,
            job.job_context,
        )?;
        for (&[first_column, end_column], gains) in
            buffers.cell_scores.plan_boundaries.array_windows().zip(&plan_gains)
        {
            for result in &mut results[first_column..end_column] {
                for (total_gain, state_gain) in result.gains.iter_mut().zip(gains) {
                    *total_gain += state_gain;
                }
            }
        }
    }

    for (column_index, (result, scores)) in
        results.iter_mut().zip(buffers.cell_scores.into_totals()).enumerate()
    {
        result.scores = scores;
        if job.measures_training {
            result.node_counts = planner.count_nodes(simd, column_index);
        }
        poller.record_work(visit_index.context_first_ticks.len() + visit_index.leaf_visits.ticks.len())?;
    }
    Ok(results)
}
