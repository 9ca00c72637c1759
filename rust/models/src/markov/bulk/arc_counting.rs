//! Bulk counting of arcs. Two consecutive transitions determine an arc, so each pair is counted in a
//! direct-mapped cache, and is decoded only when it is evicted.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;

use wm_core::ids::{Id, NONE};
use wm_core::limits::MAX_HISTORY;
use wm_core::log::{Log, TransitionSequence};
use wm_core::memory::GROWTH_FACTOR;
use wm_core::random::GAMMA;

use crate::bulk::BulkInput;
use crate::markov::arcs::ArcCount;
use crate::markov::model::Markov;

const MAX_CACHE_LENGTH: usize = 1 << 16;

/// The occurrences of a pair of consecutive transitions.
#[derive(Clone, Copy, Default)]
struct PairCount {
    transitions: [Id; 2],
    count: u32,
}

/// Returns an upper bound on the bytes that `count_arcs` allocates for `transition_count` transitions of `log`.
pub fn estimate_arc_bytes(log: &Log, transition_count: usize, history_length: u64) -> usize {
    let pair_count = transition_count.saturating_mul(transition_count).min(log.row_count());
    // A key has three ids besides its history, and the interner's index has one more.
    let bytes_per_arc = size_of::<ArcCount>() + (4 + history_length as usize) * size_of::<Id>();
    let reordering_bytes = if log.is_interleaved() { log.row_count() * size_of::<Id>() } else { 0 };
    reordering_bytes + MAX_CACHE_LENGTH * size_of::<PairCount>() + GROWTH_FACTOR * pair_count * bytes_per_arc
}

/// Counts the arcs between the rows at `timesteps`, which must include the first row of each of their
/// episodes.
pub fn count_arcs(
    model: &mut Markov,
    input: &BulkInput,
    sequence: &TransitionSequence,
    timesteps: Range<usize>,
) {
    let mut cache =
        vec![PairCount::default(); timesteps.len().next_power_of_two().clamp(2, MAX_CACHE_LENGTH)];
    let hash_shift = u64::BITS - cache.len().ilog2();
    // Pairs that span two episodes are counted too, because a branch for each episode would be mispredicted.
    for &transitions in list_transitions_by_row(sequence, timesteps).array_windows() {
        let [source, target] = transitions.map(u64::from);
        let slot = &mut cache[((target << Id::BITS | source).wrapping_mul(GAMMA) >> hash_shift) as usize];
        if slot.transitions != transitions {
            add_arc(model, input, sequence, mem::replace(slot, PairCount { transitions, count: 0 }));
        }
        slot.count += 1;
    }
    for pair in cache.into_iter().filter(|pair| pair.count > 0) {
        add_arc(model, input, sequence, pair);
    }
}

/// Adds the count of `pair` to its arc, if its transitions belong to one episode.
#[cold]
fn add_arc(model: &mut Markov, input: &BulkInput, sequence: &TransitionSequence, pair: PairCount) {
    let [source, target] = pair.transitions;
    if pair.count == 0 || source == NONE || target == NONE {
        return;
    }
    let mut previous_action = [NONE];
    let (target_state, target_action) = input.decode_transition(sequence, target, &mut previous_action);
    if previous_action == [NONE] {
        return;
    }
    let history_length = model.config.history as usize;
    let mut actions = [NONE; 1 + MAX_HISTORY as usize];
    let (source_state, action) = input.decode_transition(sequence, source, &mut actions[1..=history_length]);
    actions[0] = action;
    let is_ending = target_action == NONE;
    model.arcs.add_count(
        source_state,
        &actions[..=history_length],
        target_state,
        is_ending,
        pair.count.into(),
    );
}

/// Returns the transitions at `timesteps` in storage order, in which the rows of an episode are consecutive.
/// In an interleaved log, every other row has the transition `NONE`.
fn list_transitions_by_row<'a>(sequence: &'a TransitionSequence, timesteps: Range<usize>) -> Cow<'a, [Id]> {
    if !sequence.log.is_interleaved() {
        return sequence.transition_ids[timesteps].into();
    }
    let mut transitions = vec![NONE; sequence.log.row_count()];
    for timestep in timesteps {
        transitions[sequence.log.get_row_at(timestep)] = sequence.transition_ids[timestep];
    }
    transitions.into()
}
