//! Selection of the visits of a subset of one state's contexts, without scanning all the visits of the state.

use std::ops::Range;

use wm_core::ids::Id;
use wm_core::slices::compute_offsets;

use super::visits::{ContextAction, StateVisits};

const WORD_BITS: usize = u64::BITS as usize;
/// A bitmap sorts positions faster than comparisons do, unless it has more than this many words per position.
const MAX_WORDS_PER_POSITION: usize = 16;

#[derive(Default)]
pub struct VisitFilter {
    /// The positions in `StateVisits::transitions`, sorted by context. Empty until the first selection needs
    /// them.
    positions_by_context: Vec<u32>,
    /// For each context, the end of its range in `positions_by_context`.
    context_ends: Vec<u32>,
    /// A bit for each position. All bits are 0 between calls.
    position_bitmap: Vec<u64>,
    /// The positions of the selected visits, which are then replaced with their transition ids.
    selection: Vec<Id>,
}

impl VisitFilter {
    /// Discards the index of the previous state. It must be called before the first selection from each
    /// state.
    pub fn reset_index(&mut self) {
        self.positions_by_context.clear();
    }

    /// Sorts the positions of the visits of `state` by context, with a counting sort.
    fn build_index(&mut self, state: StateVisits, context_actions: &[ContextAction]) {
        self.context_ends = compute_offsets(state.candidates.iter().map(|candidate| candidate.visit_count));
        self.positions_by_context.resize(state.transitions.len(), 0);
        for (position, &transition) in (0..).zip(state.transitions) {
            let context_end = &mut self.context_ends[context_actions[transition as usize].context as usize];
            self.positions_by_context[*context_end as usize] = position;
            *context_end += 1;
        }
        self.position_bitmap.resize(state.transitions.len().div_ceil(WORD_BITS), 0);
    }

    /// Returns, in order of timestep, the transitions of the contexts in `context_range` that have a nonzero
    /// mask.
    ///
    /// If those are more than two thirds of the state's visits, all of the state's transitions are returned
    /// instead.
    pub fn select_visits<'a>(
        &'a mut self,
        state: StateVisits<'a>,
        context_actions: &[ContextAction],
        membership_masks: &[u64],
        context_range: Range<usize>,
    ) -> &'a [Id] {
        let contexts = context_range.filter(|&context| membership_masks[context] != 0);
        let visit_count: usize =
            contexts.clone().map(|context| state.candidates[context].visit_count as usize).sum();
        if visit_count * 3 > state.transitions.len() * 2 {
            return state.transitions;
        }
        if self.positions_by_context.is_empty() {
            self.build_index(state, context_actions);
        }
        let position_lists = contexts.map(|context| {
            let context_end = self.context_ends[context] as usize;
            &self.positions_by_context
                [context_end - state.candidates[context].visit_count as usize..context_end]
        });
        self.selection.clear();
        if visit_count * MAX_WORDS_PER_POSITION < self.position_bitmap.len() {
            self.selection.extend(position_lists.flatten());
            self.selection.sort_unstable();
        } else {
            for &position in position_lists.flatten() {
                self.position_bitmap[position as usize / WORD_BITS] |= 1 << (position as usize % WORD_BITS);
            }
            drain_bitmap(&mut self.position_bitmap, &mut self.selection);
        }
        for entry in &mut self.selection {
            *entry = state.transitions[*entry as usize];
        }
        &self.selection
    }
}

/// Appends the indices of the set bits of `bitmap` to `positions` in ascending order, and clears the bits.
fn drain_bitmap(bitmap: &mut [u64], positions: &mut Vec<u32>) {
    for (word_start, word) in (0..).step_by(WORD_BITS).zip(bitmap) {
        positions.extend((0..word.count_ones()).map(|_| {
            let position = word_start + word.trailing_zeros();
            *word &= *word - 1;
            position
        }));
    }
}
