//! Lazy counting: a step costs one decrement, until the prediction of its node could change.
//!
//! Each transition has a *credit*: the number of times that it can occur without changing the prediction.
//! Suppose that a node has counted `up` ten times and `left` six times, and that `up` has the lower id. Then
//! `left` has a credit of four, because a tie selects `up`, and the credit of `up` is unlimited. Rows within
//! their credit are *pending*. They all have the same prediction, so they are scored and counted together
//! when they are *flushed*. A fifth `left` flushes the node, is learned as an ordinary step, and renews the
//! credits of the node.
//!
//! In a noisy log, credits are exhausted too often. The countdown then switches to *eager* mode: each row is
//! counted in its node immediately, and every credit is unlimited. Only the back-off counts remain pending,
//! because only a leaf reads them.

use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;

use wm_core::ids::{Id, NONE};

use super::links::TrainingState;
use super::transition_lists::TransitionLists;
use crate::config::MergeUnit;
use crate::counts::{
    CountsMut, PACKED_ONE, PackedCount, SINK_CELL, unpack_action, unpack_count, unpack_prediction,
};
use crate::markov::backoff::{get_global_cell, select_backoff_prediction};
use crate::markov::model::Markov;
use crate::markov::step::Link;
use crate::prediction::{ACTION_BITS, Prediction};
use crate::prediction_counts::PredictionCounts;

/// A credit that cannot be exhausted, because it exceeds `MAX_LOG_ROWS`.
const UNLIMITED_CREDIT: i32 = i32::MAX;
/// The entry of `Countdown::flushed_credits` for a transition that has never been linked.
const NEVER_LINKED: i32 = -1;
const UNROLL_FACTOR: usize = 8;

pub struct Countdown {
    /// The remaining credit of each transition.
    credits: Vec<i32>,
    /// The credit of each transition at its last flush. Subtracting the remaining credit gives its pending
    /// rows.
    flushed_credits: Vec<i32>,
    /// For each node, the transition that was last found to have the node's argmax action, or `NONE`.
    argmax_transitions: Vec<Id>,
    /// The transitions that have been linked, except final states, by state.
    state_transitions: TransitionLists,
    /// The transitions that have been linked, except final states, indexed by `get_global_cell(action)`.
    action_transitions: Vec<Vec<Id>>,
    /// The argmax of the global back-off counts, including the pending rows.
    global_argmax: PackedCount,
    /// The first timestep at which the action of `global_argmax` may have changed.
    global_argmax_expiry: usize,
    /// A reusable buffer of `flush_merge_candidates`.
    state_buffer: Vec<Id>,
    eager_state: Option<EagerState>,
    /// The number of transitions examined to maintain credits, which is work that plain counting would not
    /// do.
    overhead: usize,
}

/// The additional state of eager mode.
struct EagerState {
    /// The node and cell of each transition, copied from its link so that more of them fit in the CPU cache.
    cells: Vec<(Id, Id)>,
    /// The number of rows that `consume_credits_eagerly` found to be mispredicted.
    misprediction_count: u64,
    /// The number of pending rows of each action, indexed by `get_global_cell(action)`. If no action
    /// dominates, maintaining these sums costs less than computing them on demand.
    pending_counts: Vec<u32>,
}

/// Decrements the credit of each of `transitions` until a credit becomes negative.
///
/// Returns the index of that row, or the number of rows if every row is within its credit.
#[inline(never)]
fn consume_credits(credits: &mut [i32], transitions: &[Id]) -> usize {
    let mut exhausts_credit = |&transition: &Id| {
        let credit = &mut credits[transition as usize];
        *credit -= 1;
        *credit < 0
    };
    let (chunks, remainder) = transitions.as_chunks::<UNROLL_FACTOR>();
    for (chunk_index, chunk) in chunks.iter().enumerate() {
        if let Some(offset) = chunk.iter().position(&mut exhausts_credit) {
            return UNROLL_FACTOR * chunk_index + offset;
        }
    }
    UNROLL_FACTOR * chunks.len() + remainder.iter().position(exhausts_credit).unwrap_or(remainder.len())
}

/// Does the same as `consume_credits`, and also counts each row that is within its credit in `node_counts`.
#[inline(never)]
fn consume_credits_eagerly(
    credits: &mut [i32],
    transitions: &[Id],
    mut node_counts: CountsMut,
    eager_state: &mut EagerState,
) -> usize {
    // `cells` is sliced to the length of `credits`, so that one bounds check covers both.
    let cells = &eager_state.cells[..credits.len()];
    let pending_counts = &mut eager_state.pending_counts[..];
    let mut misprediction_count = 0;
    let exhausted_index = transitions.iter().position(|&transition| {
        credits[transition as usize] -= 1;
        if credits[transition as usize] < 0 {
            return true;
        }
        let (node, cell) = cells[transition as usize];
        let action = unpack_action(node_counts.get_packed_count(cell));
        let argmax =
            node_counts.increment_cell(node, cell, PackedCount::from(cell != SINK_CELL) * PACKED_ONE);
        misprediction_count += u64::from(unpack_action(argmax) != action);
        // The sink of a final state unpacks to the maximum action id, which the remainder maps to index 0.
        pending_counts[get_global_cell(action) as usize % (1 << ACTION_BITS)] += 1;
        false
    });
    eager_state.misprediction_count += misprediction_count;
    exhausted_index.unwrap_or(transitions.len())
}

impl Countdown {
    pub fn new(model: &Markov, transition_count: usize, state_count: usize) -> Self {
        Self {
            credits: vec![0; transition_count],
            flushed_credits: vec![NEVER_LINKED; transition_count],
            // Each transition accounts for at most one additional live node.
            argmax_transitions: vec![NONE; model.nodes.get_id_bound() + transition_count],
            state_transitions: TransitionLists::new(state_count, transition_count),
            action_transitions: Vec::new(),
            global_argmax: 0,
            global_argmax_expiry: 0,
            state_buffer: Vec::new(),
            eager_state: None,
            overhead: 0,
        }
    }

    pub fn get_overhead(&self) -> usize {
        self.overhead
    }

    pub fn is_eager(&self) -> bool {
        self.eager_state.is_some()
    }

    /// Learns the rows at `timesteps`. Some rows remain pending until a flush.
    pub fn learn_rows(&mut self, training: &mut TrainingState, timesteps: Range<usize>) {
        let transitions = &training.link_cache.sequence.transition_ids[..timesteps.end];
        let mut timestep = timesteps.start;
        loop {
            timestep += match &mut self.eager_state {
                None => consume_credits(&mut self.credits, &transitions[timestep..]),
                Some(eager_state) => {
                    let node_counts = training.model.nodes.counts.as_counts_mut();
                    consume_credits_eagerly(
                        &mut self.credits,
                        &transitions[timestep..],
                        node_counts,
                        eager_state,
                    )
                }
            };
            let Some(&transition) = transitions.get(timestep) else { break };
            // This row is not pending, so its decrement is undone.
            self.credits[transition as usize] = 0;
            self.learn_row(training, transition as usize, timestep);
            timestep += 1;
        }
    }

    /// Learns one row whose `transition` has no credit, and grants the transition a new credit.
    #[inline(always)]
    fn learn_row(&mut self, training: &mut TrainingState, transition: usize, timestep: usize) {
        if !training.link_cache.is_linked(transition as Id) {
            let state = training.link_cache.link_transition(training.model, transition as Id);
            let link = training.link_cache.links[transition];
            if let Some(eager_state) = &mut self.eager_state {
                eager_state.cells[transition] = (link.node, link.cell);
            }
            if link.action == NONE {
                self.set_credit(transition, UNLIMITED_CREDIT);
                return;
            }
            if mem::replace(&mut self.flushed_credits[transition], 0) == NEVER_LINKED {
                self.register_transition(transition as Id, state, link.action);
            }
            if training.model.nodes.is_leaf(link.node) {
                let prediction = self.predict_from_backoff(training, state, &link, timestep);
                training.model.count_steps(&link, 1);
                training.prediction_counts.add_prediction(prediction, link.action, 1);
                self.argmax_transitions[link.node as usize] = transition as Id;
                self.set_credit(transition, UNLIMITED_CREDIT);
                return;
            }
        }
        let TrainingState { model, link_cache, prediction_counts } = training;
        let links = &link_cache.links[..];
        let link = links[transition];
        if self.is_eager() {
            prediction_counts.add_prediction(model.count_steps(&link, 1), link.action, 1);
            self.set_credit(transition, UNLIMITED_CREDIT);
        } else if let Some(node_transitions) = &link_cache.node_transitions
            && link_cache.can_share_cells(model, link.node)
        {
            // Several transitions may increment one cell, as in a merged node, so they divide the cell's
            // margin.
            let iter_transitions =
                || node_transitions.iter(link.node).filter(|&other| links[other].action != NONE);
            let margin_divisor = iter_transitions().count() as u64;
            self.renew_credits(model, links, prediction_counts, transition, iter_transitions, margin_divisor);
        } else {
            // A node's maximum count never decreases, so the credits of its other transitions remain valid.
            let argmax_transition = match self.argmax_transitions[link.node as usize] {
                NONE => transition,
                argmax_transition => argmax_transition as usize,
            };
            let iter_transitions = || [argmax_transition, transition].into_iter();
            self.renew_credits(model, links, prediction_counts, transition, iter_transitions, 1);
        }
    }

    /// Adds `transition` to `state_transitions` and `action_transitions`.
    #[inline(always)]
    fn register_transition(&mut self, transition: Id, state: Id, action: Id) {
        self.state_transitions.push(state, transition);
        let global_cell = get_global_cell(action) as usize;
        if self.action_transitions.len() <= global_cell {
            self.action_transitions.resize(global_cell + 1, Vec::new());
        }
        self.action_transitions[global_cell].push(transition);
    }

    /// Flushes the transitions of `iter_transitions`, learns one row of `transition`, and renews their
    /// credits.
    ///
    /// `iter_transitions` must yield `transition` and every transition whose pending rows can affect the
    /// argmax of its node. A new credit is the *margin* of a cell below the argmax, divided by
    /// `margin_divisor`.
    #[inline(always)]
    fn renew_credits<Transitions: Iterator<Item = usize>>(
        &mut self,
        model: &mut Markov,
        links: &[Link],
        prediction_counts: &mut PredictionCounts,
        transition: usize,
        iter_transitions: impl Fn() -> Transitions,
        margin_divisor: u64,
    ) {
        for node_transition in iter_transitions() {
            self.flush_transition(model, links, prediction_counts, node_transition);
        }
        let link = &links[transition];
        prediction_counts.add_prediction(model.count_steps(link, 1), link.action, 1);
        let counts = &model.nodes.counts;
        for node_transition in iter_transitions() {
            let margin = counts.get_argmax(link.node) - counts.get_packed_count(links[node_transition].cell);
            let is_argmax = margin == 0;
            let credit = (unpack_count(margin) / margin_divisor).min(UNLIMITED_CREDIT as u64) as i32;
            self.set_credit(node_transition, select_unpredictable(is_argmax, UNLIMITED_CREDIT, credit));
            let argmax_transition = &mut self.argmax_transitions[link.node as usize];
            *argmax_transition = select_unpredictable(is_argmax, node_transition as Id, *argmax_transition);
            self.overhead += 1;
        }
    }

    /// Returns the prediction for a step at a leaf, taking the pending rows into account.
    #[inline(always)]
    fn predict_from_backoff(
        &mut self,
        training: &mut TrainingState,
        state: Id,
        link: &Link,
        timestep: usize,
    ) -> Prediction {
        if !training.model.config.backoff {
            Prediction::NONE
        } else if training.model.backoff.has_state_counts(link.state_cell) {
            self.flush_state(training, state, false);
            training.model.backoff.predict_action(state)
        } else {
            if timestep >= self.global_argmax_expiry {
                self.refresh_global_argmax(training.model, timestep);
            }
            select_backoff_prediction(0, self.global_argmax)
        }
    }

    /// Sets the credit of `transition`, which must have no pending rows that still need to be counted.
    #[inline(always)]
    pub fn set_credit(&mut self, transition: usize, credit: i32) {
        self.credits[transition] = credit;
        self.flushed_credits[transition] = credit;
    }

    /// Scores and counts the pending rows of `transition`.
    #[inline(always)]
    fn flush_transition(
        &mut self,
        model: &mut Markov,
        links: &[Link],
        prediction_counts: &mut PredictionCounts,
        transition: usize,
    ) {
        let credit = self.credits[transition];
        let pending_count = mem::replace(&mut self.flushed_credits[transition], credit) - credit;
        if pending_count <= 0 {
            return;
        }
        let link = &links[transition];
        if let Some(eager_state) = &mut self.eager_state {
            // The rows are scored as correct here, and `finish_counting` subtracts the mispredictions.
            let prediction = unpack_prediction(model.nodes.counts.get_packed_count(link.cell));
            prediction_counts.add_prediction(prediction, link.action, pending_count as u64);
            eager_state.pending_counts[get_global_cell(link.action) as usize] -= pending_count as u32;
            if model.config.backoff {
                let increment = pending_count as PackedCount * PACKED_ONE;
                model.backoff.as_counts_mut().increment_cells(link.state_cell, link.action, increment);
            }
        } else {
            // The node's argmax action has not changed since the first pending row.
            let prediction = unpack_prediction(model.nodes.counts.get_argmax(link.node));
            prediction_counts.add_prediction(prediction, link.action, pending_count as u64);
            model.count_steps(link, pending_count as u32);
        }
    }

    /// Flushes the transitions of `state`. If `revoke_credits` is set, their credits become 0.
    #[inline(always)]
    fn flush_state(&mut self, training: &mut TrainingState, state: Id, revoke_credits: bool) {
        let TrainingState { model, link_cache, prediction_counts } = training;
        let state_transitions = mem::take(&mut self.state_transitions);
        for transition in state_transitions.iter(state) {
            self.flush_transition(model, &link_cache.links, prediction_counts, transition);
            if revoke_credits {
                self.set_credit(transition, 0);
            }
            self.overhead += 1;
        }
        self.state_transitions = state_transitions;
    }

    fn flush_all_transitions(&mut self, training: &mut TrainingState) {
        let TrainingState { model, link_cache, prediction_counts } = training;
        let action_transitions = mem::take(&mut self.action_transitions);
        for &transition in action_transitions.iter().flatten() {
            self.flush_transition(model, &link_cache.links, prediction_counts, transition as usize);
        }
        self.action_transitions = action_transitions;
    }

    /// Flushes each state whose nodes the next merge in `unit` can modify, and revokes the credits of its
    /// transitions.
    pub fn flush_merge_candidates(&mut self, training: &mut TrainingState, unit: MergeUnit) {
        let mut states = mem::take(&mut self.state_buffer);
        states.clear();
        let nodes = &training.model.nodes;
        match training.model.get_merge_candidates(unit) {
            Some(candidates) => states.extend(
                candidates.iter().filter(|&&node| !nodes.is_leaf(node)).map(|&node| nodes.get_group(node)),
            ),
            None => states.extend(training.link_cache.input.states),
        }
        states.sort_unstable();
        states.dedup();
        for &state in &states {
            self.flush_state(training, state, true);
        }
        self.state_buffer = states;
    }

    /// Switches from lazy mode to eager mode, and resets the overhead.
    pub fn enter_eager_mode(&mut self, training: &mut TrainingState) {
        self.flush_all_transitions(training);
        let link_cache = &training.link_cache;
        for transition in 0..self.credits.len() {
            if link_cache.is_linked(transition as Id) {
                self.set_credit(transition, UNLIMITED_CREDIT);
            }
        }
        let max_global_cell = link_cache.input.actions.iter().map(|&action| get_global_cell(action)).max();
        self.eager_state = Some(EagerState {
            cells: link_cache.links.iter().map(|link| (link.node, link.cell)).collect(),
            misprediction_count: 0,
            pending_counts: vec![0; max_global_cell.unwrap_or(0) as usize + 1],
        });
        self.overhead = 0;
    }

    /// Flushes all pending rows, after which the model and the prediction counts are exact.
    pub fn finish_counting(mut self, training: &mut TrainingState) {
        self.flush_all_transitions(training);
        if let Some(eager_state) = self.eager_state {
            training.prediction_counts.correct -= eager_state.misprediction_count;
        }
    }

    /// Recomputes `global_argmax`. An action that leads by a margin of n remains the argmax for at least n
    /// rows.
    fn refresh_global_argmax(&mut self, model: &Markov, timestep: usize) {
        let credits = &self.credits[..];
        let flushed_credits = &self.flushed_credits[..credits.len()];
        let count_pending_rows =
            |&transition: &Id| (flushed_credits[transition as usize] - credits[transition as usize]) as u32;
        let global_cells = model.backoff.get_global_cells();
        let mut highest = 0;
        let mut second_highest = 0;
        // The divisors of the overhead reflect that these loops cost less per item than a renewal.
        for (global_cell, &flushed_count) in global_cells.iter().enumerate().skip(1) {
            let pending_count = if let Some(eager_state) = &self.eager_state {
                eager_state.pending_counts.get(global_cell).copied().unwrap_or(0)
            } else {
                let transitions = self.action_transitions.get(global_cell).map_or(&[][..], Vec::as_slice);
                self.overhead += transitions.len() / 8;
                transitions.iter().map(count_pending_rows).sum()
            };
            let packed = flushed_count + PackedCount::from(pending_count) * PACKED_ONE;
            second_highest = second_highest.max(highest.min(packed));
            highest = highest.max(packed);
        }
        self.overhead += global_cells.len() / 4;
        self.global_argmax = if unpack_count(highest) == 0 { 0 } else { highest };
        // An action without a global cell has no counts and a higher id than all others, so it would lose a
        // tie.
        self.global_argmax_expiry = timestep + unpack_count(highest - second_highest) as usize;
    }
}
