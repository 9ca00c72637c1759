//! A log as the Markov model reads it: one transition id per timestep.
//!
//! A log's own transitions include one previous action. Here, a transition is a state, an action and any
//! fixed number of previous actions, called its history.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::storage::Log;
use crate::error::Result;
use crate::ids::{Id, NONE};
use crate::job::JobContext;
use crate::memory;

/// A dense lookup table with more entries than this exceeds the CPU cache, and is no faster than hashing.
const MAX_DENSE_TABLE_LENGTH: usize = 1 << 20;
const ROWS_PER_CANCELLATION_CHECK: usize = 1 << 16;

pub struct TransitionSequence<'a> {
    pub log: &'a Log,
    /// The transition id at each timestep.
    pub transition_ids: Cow<'a, [Id]>,
    /// For each transition, one row that has it. `None` if the transitions are those of `log`.
    representative_rows: Option<Vec<u32>>,
}

/// The oldest action in the history of a transition.
#[derive(Clone, Copy)]
struct OldestAction {
    /// The action id plus one, so that `NONE` is 0.
    code: Id,
    /// Zero for the first row of an episode, which inherits no action from the row before; otherwise all
    /// ones.
    inheritance_mask: Id,
}

impl OldestAction {
    fn new(previous_action: Id) -> Self {
        let inheritance_mask = if previous_action == NONE { 0 } else { Id::MAX };
        Self { code: previous_action.wrapping_add(1), inheritance_mask }
    }
}

impl<'a> TransitionSequence<'a> {
    /// If `history` is 0, rows that differ only in their previous action still have different transition ids.
    pub fn new(log: &'a Log, history: usize, job_context: &JobContext) -> Result<Self> {
        let mut sequence =
            Self { log, transition_ids: Cow::Borrowed(log.get_transition_ids()), representative_rows: None };
        if history > 1 {
            let transitions = log.get_transitions().iter();
            let mut oldest_actions: Vec<_> =
                transitions.map(|transition| OldestAction::new(transition.previous_action)).collect();
            for _ in 1..history {
                oldest_actions = sequence.extend_history(&oldest_actions, job_context)?;
            }
        }
        if log.is_interleaved() {
            sequence.transition_ids =
                log.iter_training_rows().map(|row| sequence.transition_ids[row]).collect();
        }
        Ok(sequence)
    }

    /// Extends every history by one action, and returns the oldest action of each new transition.
    ///
    /// The added action of a row is the oldest action of the preceding row. Unlike a rolling key, that does
    /// not depend on the result of the preceding lookup, so the CPU can overlap the lookups.
    fn extend_history(
        &mut self,
        oldest_actions: &[OldestAction],
        job_context: &JobContext,
    ) -> Result<Vec<OldestAction>> {
        let code_count = self.log.get_vocabulary().actions.len() + 1;
        let is_dense = oldest_actions.len().saturating_mul(code_count) <= MAX_DENSE_TABLE_LENGTH;
        let mut dense_table = vec![NONE; if is_dense { oldest_actions.len() * code_count } else { 0 }];
        let mut hash_table = HashMap::new();
        let mut new_oldest_actions = Vec::new();
        let mut representative_rows = Vec::new();
        let mut new_ids = Vec::new();
        new_ids.try_reserve_exact(self.transition_ids.len())?;
        let mut preceding_code = 0;
        for block in self.transition_ids.chunks(ROWS_PER_CANCELLATION_CHECK) {
            job_context.check_cancelled()?;
            let mut add_transition = |row, oldest_action| {
                representative_rows.push(row);
                new_oldest_actions.push(oldest_action);
                new_oldest_actions.len() as Id - 1
            };
            let keyed_rows = block.iter().zip(new_ids.len() as u32..).map(|(&transition_id, row)| {
                let OldestAction { code, inheritance_mask } = oldest_actions[transition_id as usize];
                let added_code = std::mem::replace(&mut preceding_code, code) & inheritance_mask;
                let key = transition_id as usize * code_count + added_code as usize;
                (key, row, OldestAction { code: added_code, inheritance_mask })
            });
            if is_dense {
                let dense_table = &mut dense_table[..];
                new_ids.extend(keyed_rows.map(|(key, row, oldest_action)| {
                    if dense_table[key] == NONE {
                        dense_table[key] = add_transition(row, oldest_action);
                    }
                    dense_table[key]
                }));
            } else {
                new_ids.extend(keyed_rows.map(|(key, row, oldest_action)| {
                    *hash_table.entry(key).or_insert_with(|| add_transition(row, oldest_action))
                }));
            }
        }
        self.transition_ids = new_ids.into();
        self.representative_rows = Some(representative_rows);
        Ok(new_oldest_actions)
    }

    /// Returns an upper bound on `transition_count`: each further action of history can split each
    /// transition.
    pub fn estimate_transition_count(log: &Log, history: u64) -> usize {
        let split_count =
            (log.get_vocabulary().actions.len() + 1).saturating_pow(history.saturating_sub(1) as u32);
        log.get_transitions().len().saturating_mul(split_count).min(log.row_count())
    }

    /// Returns an upper bound on the bytes that `new` allocates.
    pub fn estimate_bytes(log: &Log, history: u64) -> usize {
        // Both reordering and extending the history hold an old and a new `transition_ids`.
        let id_bytes = 2 * size_of::<Id>() * log.row_count();
        let reordering_bytes = if log.is_interleaved() { id_bytes } else { 0 };
        if history <= 1 {
            return reordering_bytes;
        }
        let transition_count = Self::estimate_transition_count(log, history);
        let table_bytes = memory::estimate_hash_table_bytes::<(usize, Id)>(transition_count)
            + transition_count * (size_of::<OldestAction>() + size_of::<u32>());
        reordering_bytes + id_bytes + memory::GROWTH_FACTOR * table_bytes
    }

    pub fn transition_count(&self) -> usize {
        self.representative_rows.as_ref().map_or(self.log.get_transitions().len(), Vec::len)
    }

    /// Returns the state and action of a transition, and writes its previous actions to `history`, latest
    /// first.
    #[inline(always)]
    pub fn decode_transition(&self, transition_id: Id, history: &mut [Id]) -> (Id, Id) {
        let Some(representative_rows) = &self.representative_rows else {
            let transition = self.log.get_transitions()[transition_id as usize];
            if let [previous_action] = history {
                *previous_action = transition.previous_action;
            }
            return (transition.state, transition.action);
        };
        let mut row = representative_rows[transition_id as usize] as usize;
        let transition = self.log.get_transition(row);
        for action in history {
            *action = self.log.get_transition(row).previous_action;
            row -= usize::from(*action != NONE);
        }
        (transition.state, transition.action)
    }
}
