//! The visits of a log, sorted by state and restricted to the contexts that can merge.
//!
//! A *visit* of a context is a step in that context. Its *early* visits are the first `max_threshold + 1`,
//! which decide whether the context is rare under any threshold. Its *first tick* is the tick of its first
//! visit. A *candidate* is a context that is rare at its first merge in some cell, in a state with
//! another such context.

use std::ops::Range;

use wm_core::ids::Id;
use wm_core::log::Timestep;

use super::clock::Tick;

#[derive(Clone, Copy, Default)]
pub struct EarlyVisit {
    pub timestep: Timestep,
    /// The index of the context in `StateVisits::candidates`.
    pub context: u32,
    pub action: Id,
    /// The number of visits of the context up to and including this visit.
    pub visit_count: u32,
    /// How many of those visits the context's unmerged node predicted correctly.
    pub correct_count: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub first_tick: Tick,
    /// The number of its entries in `StateVisits::transitions`.
    pub visit_count: u32,
    /// The index among the candidates of all states, in order of first visit.
    pub creation_order: u32,
}

/// The context and the action of a transition.
#[derive(Clone, Copy)]
pub struct ContextAction {
    /// The index of the context in `StateVisits::candidates`, or `NONE` if the context is not a candidate.
    pub context: u32,
    pub action: Id,
}

/// The steps of a test set with one context and one action.
#[derive(Clone, Copy, Default)]
pub struct TestVisit {
    /// The index of the context in `StateVisits::candidates`.
    pub context: u32,
    /// The id in the training log, or `UNSEEN`.
    pub action: Id,
    pub step_count: u32,
}

/// The test visits of the candidates. Both vectors are empty if there is no test set.
#[derive(Default)]
pub struct TestVisits {
    /// In the order of `VisitIndex::candidates`.
    pub visits: Vec<TestVisit>,
    /// The offset in `visits` of each of `VisitIndex::candidates`, followed by the length of `visits`.
    pub offsets: Vec<u32>,
}

/// The candidates of one state, and their visits.
#[derive(Clone, Copy)]
pub struct StateVisits<'a> {
    /// In order of first visit.
    pub candidates: &'a [Candidate],
    /// In order of timestep.
    pub early_visits: &'a [EarlyVisit],
    /// The transition id of every visit, in order of timestep. With `transition_weights`, each transition
    /// occurs only once.
    pub transitions: &'a [Id],
    /// If the order of visits is not needed, the number of visits of each transition id.
    pub transition_weights: Option<&'a [u32]>,
    /// The index of the state's first candidate in `VisitIndex::candidates`.
    first_candidate: usize,
    test_visits: &'a TestVisits,
}

impl<'a> StateVisits<'a> {
    /// Returns the test visits of the candidates in `context_range`.
    pub fn get_test_visits(self, context_range: Range<usize>) -> &'a [TestVisit] {
        let TestVisits { visits, offsets } = self.test_visits;
        if visits.is_empty() {
            return &[];
        }
        let offsets = &offsets[self.first_candidate..];
        &visits[offsets[context_range.start] as usize..offsets[context_range.end] as usize]
    }
}

/// The *leaf visits* as columns, in order of timestep: the final states that occur before their context's
/// first tick.
#[derive(Default)]
pub struct LeafVisits {
    pub ticks: Vec<Tick>,
    /// One more than the tick of the same context's previous leaf visit, or 0 if there is none.
    pub previous_visit_ends: Vec<Tick>,
    /// The first tick of the context, or `Tick::MAX` if the context has no visits.
    pub context_first_ticks: Vec<Tick>,
}

/// The ranges of one state in the arrays of a `VisitIndex`.
pub struct StateRanges {
    pub candidates: Range<usize>,
    pub early_visits: Range<usize>,
    pub transitions: Range<usize>,
}

#[derive(Default)]
pub struct VisitIndex {
    /// Indexed by transition id.
    pub context_actions: Vec<ContextAction>,
    /// The first tick of every visited context, ascending.
    pub context_first_ticks: Vec<Tick>,
    /// The first tick of every candidate, ascending.
    pub candidate_first_ticks: Vec<Tick>,
    /// The number of nodes of the unmerged model, which has one for each context.
    pub context_count: usize,
    /// The number of steps whose action equals the previous action of the same episode.
    pub repeat_count: u64,
    pub leaf_visits: LeafVisits,
    pub test_visits: TestVisits,
    /// The states that have candidates. The next three arrays are the concatenations of their `StateVisits`.
    pub state_ranges: Vec<StateRanges>,
    pub candidates: Vec<Candidate>,
    pub early_visits: Vec<EarlyVisit>,
    pub transitions: Vec<Id>,
    pub transition_weights: Option<Vec<u32>>,
}

impl VisitIndex {
    pub fn iter_states(&self) -> impl Iterator<Item = StateVisits<'_>> {
        self.state_ranges.iter().map(|ranges| StateVisits {
            candidates: &self.candidates[ranges.candidates.clone()],
            early_visits: &self.early_visits[ranges.early_visits.clone()],
            transitions: &self.transitions[ranges.transitions.clone()],
            transition_weights: self.transition_weights.as_deref(),
            first_candidate: ranges.candidates.start,
            test_visits: &self.test_visits,
        })
    }
}
