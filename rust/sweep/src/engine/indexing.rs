//! Construction of a log's [`VisitIndex`].
//!
//! Until the candidates are known, the `context` fields of `ContextAction` and `EarlyVisit` hold a *context
//! id*, which is an index into the list of `ContextStatistics`. The last two stages replace those ids with
//! candidate indices.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::interners::TupleInterner;
use wm_core::job::JobContext;
use wm_core::log::{Timestep, TransitionSequence};
use wm_core::memory::ensure_available;
use wm_core::slices::{compute_offsets, filter_branchless};

use super::clock::{Clock, NEVER, Tick};
use super::task::GridJob;
use super::test_set::{ActionCount, TestSet};
use super::visits::{
    Candidate, ContextAction, EarlyVisit, LeafVisits, StateRanges, TestVisit, TestVisits, VisitIndex,
};

const BLOCK_SIZE: usize = 1 << 12;
const BLOCKS_PER_CANCELLATION_CHECK: usize = 1 << 8;
/// An upper bound per early visit: its timestep, and its `EarlyVisit` in log order, in state order and in a
/// planner.
const BYTES_PER_EARLY_VISIT: usize = 64;
/// An upper bound per distinct transition: its counters, and the key, statistics, candidate entry and score
/// of its context.
const BYTES_PER_TRANSITION: usize = 320;

struct ContextStatistics {
    state: Id,
    /// `Tick::MAX` if the context occurs only as a final state.
    first_tick: Tick,
    /// The timestep of the visit that exceeds the maximum threshold, or `NEVER`.
    exceeding_timestep: Timestep,
    /// The value of `Candidate::visit_count`.
    visit_count: u32,
    early_visit_count: u32,
    early_correct_count: u32,
    /// The highest count of an action in the upper 32 bits, and the bitwise inverse of that action in the
    /// lower 32.
    packed_argmax: u64,
    /// One more than the tick of the context's last final state so far, or 0.
    last_final_state_end: Tick,
    /// The index in `StateVisits::candidates`, or `NONE`.
    candidate_index: u32,
}

impl ContextStatistics {
    fn new(state: Id) -> Self {
        Self {
            state,
            first_tick: Tick::MAX,
            exceeding_timestep: NEVER,
            visit_count: 0,
            early_visit_count: 0,
            early_correct_count: 0,
            packed_argmax: 0,
            last_final_state_end: 0,
            candidate_index: NONE,
        }
    }
}

/// The first occurrences of each transition, which include all early visits.
struct EarlyRows {
    timesteps: Vec<Timestep>,
    /// The number of occurrences of each transition in the entire log.
    occurrence_counts: Vec<u32>,
}

/// The lengths of the three arrays of a state, or their sums over several states.
#[derive(Clone, Copy, Default)]
struct StateSize {
    candidate_count: usize,
    early_visit_count: usize,
    visit_count: usize,
}

struct IndexBuilder<'a> {
    sequence: &'a TransitionSequence<'a>,
    clock: Clock<'a>,
    measures_training: bool,
    job_context: &'a JobContext,
    contexts: Vec<ContextStatistics>,
    index: VisitIndex,
}

/// Indexes the log and the test set of `job`, for a grid with thresholds up to `max_threshold`.
///
/// `has_merge_between` returns whether any cell merges after a tick has begun, and at or before a timestep.
pub fn build_visit_index(
    job: GridJob,
    clock: Clock,
    has_merge_between: impl Fn(Tick, Timestep) -> bool,
    max_threshold: u32,
) -> Result<VisitIndex> {
    let GridJob { grid, sequence, test_set, measures_training, job_context, .. } = job;
    ensure_available(estimate_index_bytes(sequence, max_threshold))?;
    let early_rows = find_early_rows(sequence, max_threshold + 1, job_context)?;
    let mut builder = IndexBuilder {
        sequence,
        clock,
        measures_training,
        job_context,
        contexts: Vec::new(),
        index: VisitIndex::default(),
    };
    let context_keys = builder.intern_contexts(grid.history as usize, &early_rows.occurrence_counts)?;
    let (early_visits, mut context_ids) =
        builder.replay_early_visits(&early_rows.timesteps, max_threshold)?;
    builder.index.repeat_count = count_repeats(sequence, &early_rows.occurrence_counts);
    if measures_training {
        builder.find_leaf_visits();
    }
    // Visits only increase, so a context that is not rare at the first merge after its first visit is never
    // rare.
    context_ids.retain(|&context_id| {
        let context = &builder.contexts[context_id as usize];
        has_merge_between(context.first_tick, context.exceeding_timestep.min(NEVER - 1))
    });
    builder.select_candidates(&context_ids);
    if let Some(test_set) = test_set {
        builder.sort_test_visits(test_set, &context_keys)?;
    }
    drop(context_keys);
    builder.sort_early_visits(early_visits);
    builder.sort_transitions()?;
    if !measures_training {
        builder.index.transition_weights = Some(early_rows.occurrence_counts);
    }
    builder.index.state_ranges.retain(|ranges| !ranges.candidates.is_empty());
    Ok(builder.index)
}

/// Returns an upper bound on the bytes of a `VisitIndex`, including those of its construction and use.
fn estimate_index_bytes(sequence: &TransitionSequence, max_threshold: u32) -> usize {
    let row_count = sequence.transition_ids.len();
    let transition_count = sequence.transition_count();
    let early_visit_count = transition_count.saturating_mul(max_threshold as usize + 1).min(row_count);
    size_of::<Id>() * row_count
        + BYTES_PER_EARLY_VISIT * early_visit_count
        + BYTES_PER_TRANSITION * transition_count
}

/// Calls `process_block` with the transition ids and the first timestep of each block of `sequence`.
fn for_each_block(
    sequence: &TransitionSequence,
    job_context: &JobContext,
    mut process_block: impl FnMut(&[Id], Timestep),
) -> Result<()> {
    for (block_index, block) in sequence.transition_ids.chunks(BLOCK_SIZE).enumerate() {
        if (block_index + 1).is_multiple_of(BLOCKS_PER_CANCELLATION_CHECK) {
            job_context.check_cancelled()?;
        }
        process_block(block, (block_index * BLOCK_SIZE) as Timestep);
    }
    Ok(())
}

/// Finds the first `max_occurrences` rows of each transition.
fn find_early_rows(
    sequence: &TransitionSequence,
    max_occurrences: u32,
    job_context: &JobContext,
) -> Result<EarlyRows> {
    let mut remaining_counts = vec![max_occurrences as i32; sequence.transition_count()];
    let mut timesteps = Vec::new();
    for_each_block(sequence, job_context, |block, first_timestep| {
        let remaining_counts = &mut remaining_counts[..];
        // A branch for each row would be mispredicted, and a branch-free append would delay the next load.
        for (chunk, chunk_start) in
            block.chunks(u64::BITS as usize).zip((first_timestep..).step_by(u64::BITS as usize))
        {
            let mut late_rows = 0_u64;
            for &transition in chunk {
                let remaining_count = &mut remaining_counts[transition as usize];
                *remaining_count -= 1;
                late_rows = late_rows << 1 | u64::from(remaining_count.cast_unsigned() >> 31);
            }
            let mut early_rows = (!late_rows << (u64::BITS as usize - chunk.len())).reverse_bits();
            timesteps.extend((0..early_rows.count_ones()).map(|_| {
                let timestep = chunk_start + early_rows.trailing_zeros();
                early_rows &= early_rows - 1;
                timestep
            }));
        }
    })?;
    let occurrence_counts = remaining_counts
        .into_iter()
        .map(|remaining_count| (max_occurrences as i32).abs_diff(remaining_count))
        .collect();
    Ok(EarlyRows { timesteps, occurrence_counts })
}

/// Returns the number of steps whose action equals the previous action of the same episode.
fn count_repeats(sequence: &TransitionSequence, occurrence_counts: &[u32]) -> u64 {
    let mut repeat_count = 0;
    for (transition, &occurrence_count) in (0..).zip(occurrence_counts) {
        let mut previous_action = [NONE];
        let (_, action) = sequence.decode_transition(transition, &mut previous_action);
        let is_repeat = (action != NONE) & (action == previous_action[0]);
        repeat_count += u64::from(is_repeat) * u64::from(occurrence_count);
    }
    repeat_count
}

impl IndexBuilder<'_> {
    /// Assigns an id to the context of each transition, and fills `contexts` and `context_actions`.
    ///
    /// Returns the key of each context id: its state, followed by its history.
    fn intern_contexts(&mut self, history_length: usize, occurrence_counts: &[u32]) -> Result<TupleInterner> {
        let mut context_keys = TupleInterner::new(1 + history_length);
        context_keys.reserve(occurrence_counts.len());
        self.index.context_actions.reserve(occurrence_counts.len());
        self.contexts.reserve(occurrence_counts.len());
        let mut key = vec![NONE; 1 + history_length];
        for (transition, &occurrence_count) in (0..).zip(occurrence_counts) {
            self.job_context.check_cancelled_periodically(transition as usize)?;
            let (state, action) = self.sequence.decode_transition(transition, &mut key[1..]);
            key[0] = state;
            let context_id = context_keys.intern(&key);
            if context_id as usize == self.contexts.len() {
                self.contexts.push(ContextStatistics::new(state));
            }
            let entry_count = if self.measures_training { occurrence_count } else { 1 };
            self.contexts[context_id as usize].visit_count += if action == NONE { 0 } else { entry_count };
            self.index.context_actions.push(ContextAction { context: context_id, action });
        }
        self.index.context_count = self.contexts.len();
        Ok(context_keys)
    }

    /// Runs the unmerged model on the early visits among `timesteps`, and fills `context_first_ticks`.
    ///
    /// Returns the early visits, and the ids of the visited contexts in order of first visit.
    fn replay_early_visits(
        &mut self,
        timesteps: &[Timestep],
        max_threshold: u32,
    ) -> Result<(Vec<EarlyVisit>, Vec<Id>)> {
        let transition_ids = &self.sequence.transition_ids[..];
        let context_actions = &self.index.context_actions[..];
        let contexts = &mut self.contexts[..];
        let mut early_visits = Vec::with_capacity(timesteps.len());
        let mut context_ids = Vec::with_capacity(contexts.len());
        let mut transition_counts = vec![0u32; context_actions.len()];
        let mut convert_to_tick = self.clock.create_tick_converter();
        for (iteration, &timestep) in timesteps.iter().enumerate() {
            self.job_context.check_cancelled_periodically(iteration)?;
            let transition = transition_ids[timestep as usize] as usize;
            let ContextAction { context: context_id, action } = context_actions[transition];
            let context = &mut contexts[context_id as usize];
            if action == NONE || context.early_visit_count > max_threshold {
                continue;
            }
            if context.early_visit_count == 0 {
                context.first_tick = convert_to_tick(timestep);
                context_ids.push(context_id);
            }
            transition_counts[transition] += 1;
            let packed_count = u64::from(transition_counts[transition]) << 32 | u64::from(!action);
            context.early_visit_count += 1;
            context.early_correct_count += u32::from(context.packed_argmax as u32 == !action);
            context.packed_argmax = context.packed_argmax.max(packed_count);
            context.exceeding_timestep =
                if context.early_visit_count > max_threshold { timestep } else { NEVER };
            early_visits.push(EarlyVisit {
                timestep,
                context: context_id,
                action,
                visit_count: context.early_visit_count,
                correct_count: context.early_correct_count,
            });
        }
        self.index.context_first_ticks =
            context_ids.iter().map(|&context_id| contexts[context_id as usize].first_tick).collect();
        Ok((early_visits, context_ids))
    }

    /// Fills `leaf_visits` from the last row of each episode.
    fn find_leaf_visits(&mut self) {
        let episode_ends = self.sequence.log.get_episode_end_timesteps();
        let transition_ids = &self.sequence.transition_ids[..];
        let context_actions = &self.index.context_actions[..];
        let contexts = &mut self.contexts[..];
        let mut convert_to_tick = self.clock.create_tick_converter();
        let mut ticks = vec![0; episode_ends.len()];
        let mut previous_visit_ends = vec![0; episode_ends.len()];
        let mut context_first_ticks = vec![0; episode_ends.len()];
        let mut leaf_visit_count = 0;
        // To avoid a branch, every row is stored, and a row that is not a leaf visit is overwritten by the
        // next row.
        for &episode_end in episode_ends {
            let transition = transition_ids[episode_end as usize - 1];
            let ContextAction { context: context_id, action } = context_actions[transition as usize];
            let context = &mut contexts[context_id as usize];
            let tick = convert_to_tick(episode_end - 1);
            ticks[leaf_visit_count] = tick;
            previous_visit_ends[leaf_visit_count] = context.last_final_state_end;
            context_first_ticks[leaf_visit_count] = context.first_tick;
            context.last_final_state_end = tick + 1;
            leaf_visit_count += usize::from((action == NONE) & (tick < context.first_tick));
        }
        for column in [&mut ticks, &mut previous_visit_ends, &mut context_first_ticks] {
            column.truncate(leaf_visit_count);
        }
        self.index.leaf_visits = LeafVisits { ticks, previous_visit_ends, context_first_ticks };
    }

    /// Makes a candidate of each of `rare_context_ids` whose state has at least two of them.
    ///
    /// Every state gets empty ranges of early visits and transitions, followed by space for its candidates'
    /// visits.
    fn select_candidates(&mut self, rare_context_ids: &[Id]) {
        let mut state_sizes = vec![StateSize::default(); self.sequence.log.get_vocabulary().states.len()];
        for &context_id in rare_context_ids {
            let context = &self.contexts[context_id as usize];
            let size = &mut state_sizes[context.state as usize];
            size.candidate_count += 1;
            size.early_visit_count += context.early_visit_count as usize;
            size.visit_count += context.visit_count as usize;
        }

        let index = &mut self.index;
        let mut total = StateSize::default();
        for size in &state_sizes {
            index.state_ranges.push(StateRanges {
                candidates: total.candidate_count..total.candidate_count,
                early_visits: total.early_visit_count..total.early_visit_count,
                transitions: total.visit_count..total.visit_count,
            });
            if size.candidate_count > 1 {
                total.candidate_count += size.candidate_count;
                total.early_visit_count += size.early_visit_count;
                total.visit_count += size.visit_count;
            }
        }
        index.candidates = vec![Candidate::default(); total.candidate_count];
        index.early_visits = vec![EarlyVisit::default(); total.early_visit_count];
        index.transitions = vec![0; total.visit_count];

        for &context_id in rare_context_ids {
            let context = &mut self.contexts[context_id as usize];
            if state_sizes[context.state as usize].candidate_count > 1 {
                let range = &mut index.state_ranges[context.state as usize].candidates;
                index.candidates[range.end] = Candidate {
                    first_tick: context.first_tick,
                    visit_count: context.visit_count,
                    creation_order: index.candidate_first_ticks.len() as u32,
                };
                index.candidate_first_ticks.push(context.first_tick);
                context.candidate_index = range.len() as u32;
                range.end += 1;
            }
        }
    }

    /// Fills `test_visits` with the transitions of `test_set` whose contexts are candidates.
    fn sort_test_visits(&mut self, test_set: &TestSet, context_keys: &TupleInterner) -> Result<()> {
        // Each visit is paired with the index of its context in `VisitIndex::candidates`.
        let mut unsorted_visits = Vec::with_capacity(test_set.iter().size_hint().0);
        // The first entry stays 0, so that the sort advances each offset to the start of the next candidate.
        let mut visit_counts = vec![0; self.index.candidates.len() + 1];
        for (iteration, (key, ActionCount { action, step_count })) in test_set.iter().enumerate() {
            self.job_context.check_cancelled_periodically(iteration)?;
            if let Some(ranges) = self.index.state_ranges.get(key[0] as usize)
                && !ranges.candidates.is_empty()
                && let Some(context_id) = context_keys.find(key)
                && let context = self.contexts[context_id as usize].candidate_index
                && context != NONE
            {
                let candidate = ranges.candidates.start + context as usize;
                visit_counts[candidate + 1] += 1;
                unsorted_visits.push((candidate, TestVisit { context, action, step_count }));
            }
        }
        let mut offsets = compute_offsets(visit_counts);
        let mut visits = vec![TestVisit::default(); unsorted_visits.len()];
        for (candidate, visit) in unsorted_visits {
            let offset = &mut offsets[candidate + 1];
            visits[*offset as usize] = visit;
            *offset += 1;
        }
        self.index.test_visits = TestVisits { visits, offsets };
        Ok(())
    }

    /// Copies those of `early_visits` that belong to candidates into the ranges of their states.
    fn sort_early_visits(&mut self, early_visits: Vec<EarlyVisit>) {
        for visit in early_visits {
            let context = &self.contexts[visit.context as usize];
            if context.candidate_index != NONE {
                let range = &mut self.index.state_ranges[context.state as usize].early_visits;
                self.index.early_visits[range.end] = EarlyVisit { context: context.candidate_index, ..visit };
                range.end += 1;
            }
        }
    }

    /// Fills `StateVisits::transitions` for every state, and replaces the context ids in `context_actions` with candidate indices.
    fn sort_transitions(&mut self) -> Result<()> {
        let index = &mut self.index;
        // The state of each transition, or `NONE` if the transition is not a visit of a candidate.
        let mut transition_states = Vec::with_capacity(index.context_actions.len());
        for ContextAction { context, action } in &mut index.context_actions {
            let ContextStatistics { state, candidate_index, .. } = self.contexts[*context as usize];
            *context = candidate_index;
            transition_states.push(if candidate_index == NONE || *action == NONE { NONE } else { state });
        }
        let mut range_ends: Vec<_> =
            index.state_ranges.iter().map(|ranges| ranges.transitions.end as u32).collect();
        let mut filter_buffer = [0; BLOCK_SIZE];
        let mut positions = [0; BLOCK_SIZE];
        let mut sort_block = |block: &[Id]| {
            // Local slices stay in registers during the loops.
            let transition_states = &transition_states[..];
            let range_ends = &mut range_ends[..];
            let sorted_transitions = &mut index.transitions[..];
            let is_candidate_visit = |transition| transition_states[transition as usize] != NONE;
            let transitions = filter_branchless(block, &mut filter_buffer, is_candidate_visit);
            // In a single loop, each load of a range end would wait for the address of the previous store.
            for (position, &transition) in positions.iter_mut().zip(transitions) {
                let range_end = &mut range_ends[transition_states[transition as usize] as usize];
                *position = *range_end;
                *range_end += 1;
            }
            for (&position, &transition) in positions.iter().zip(transitions) {
                sorted_transitions[position as usize] = transition;
            }
        };
        if self.measures_training {
            for_each_block(self.sequence, self.job_context, |block, _| sort_block(block))?;
        } else {
            Vec::from_iter(0..transition_states.len() as Id).chunks(BLOCK_SIZE).for_each(sort_block);
        }
        for (ranges, range_end) in index.state_ranges.iter_mut().zip(range_ends) {
            ranges.transitions.end = range_end as usize;
        }
        Ok(())
    }
}
