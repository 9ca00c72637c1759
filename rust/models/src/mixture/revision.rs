//! The stages of a revision, which replaces contexts and refits the undo rule and the location map.
//!
//! A revision runs in one time slice per learned step, so that no step is slow. First, a task searches a
//! snapshot of the replay buffer. Then the contexts that the search proposes are backfilled with the counts
//! of the buffered steps. Finally, those contexts replace the least important contexts in use.

use super::context::Context;
use super::incremental_task::{IncrementalTask, WorkMeter};
use super::location_map::{LocationMap, MovementInputs};
use super::replay_buffer::{ReplayBuffer, compute_markov_residuals};
use super::search::propose_contexts;
use super::undo::UndoRule;

/// The number of learned steps at which the first search starts.
pub const FIRST_SEARCH_STEP: usize = 512;
/// The maximum number of steps from the end of one revision to the start of the next.
pub const MAX_SEARCH_INTERVAL: u64 = 1 << 16;
pub const BACKFILL_STEPS_PER_SLICE: usize = 128;
/// The undo rule and the location map are fitted to at most this many of the latest buffered steps.
const MAX_NAVIGATION_STEPS: usize = 4096;

#[derive(Clone, Debug)]
pub enum RevisionStage {
    /// The next search starts after `remaining_steps` more learned steps.
    Waiting { remaining_steps: usize },
    /// `task` has run for `slice_count` slices.
    /// Only `slice_count` is saved, because the task can be repeated.
    Searching { slice_count: usize, task: IncrementalTask<SearchResult> },
    /// `new_contexts` have counted the replay buffer's steps before the index `next_step`.
    Backfilling { new_contexts: Vec<Context>, next_step: usize },
}

pub struct SearchResult {
    pub new_contexts: Vec<Context>,
    pub undo_rule: UndoRule,
    /// The replacement map, or `None` if no map scores clearly higher than the current map.
    pub location_map: Option<LocationMap>,
}

/// The arguments of a search. The model changes none of them until the search ends, except to append steps.
pub struct RevisionSearch {
    pub replay_buffer: ReplayBuffer,
    /// The length of `replay_buffer` when the search first started.
    pub step_count: usize,
    pub current_contexts: Vec<Context>,
    pub revision_index: usize,
    pub undo_rule: UndoRule,
    pub movement_inputs: Option<MovementInputs>,
    pub max_locations: usize,
}

impl RevisionSearch {
    pub async fn run_search(self) -> SearchResult {
        let meter = &mut WorkMeter::default();
        let samples = self.replay_buffer.collect_residual_samples();
        let new_contexts =
            propose_contexts(&samples, &self.current_contexts, self.revision_index, meter).await;

        let first_step = self.step_count.saturating_sub(MAX_NAVIGATION_STEPS);
        let steps: Vec<_> =
            (first_step..self.step_count).map(|index| self.replay_buffer.get_step(index)).collect();
        meter.record_work(16 * steps.len()).await;
        let residuals = compute_markov_residuals(&steps);
        let undo_rule = self.undo_rule.refit_to_steps(&steps, &residuals, meter).await;
        let location_map =
            LocationMap::find_better_map(self.movement_inputs, &steps, &residuals, self.max_locations, meter)
                .await;
        SearchResult { new_contexts, undo_rule, location_map }
    }
}
