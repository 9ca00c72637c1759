//! Disjoint linked lists of transition ids, stored in two arrays.

use std::mem;

use wm_core::ids::{Id, NONE};

/// A list of transitions for each key, such as a node or a state. A transition is in at most one list.
#[derive(Default)]
pub struct TransitionLists {
    /// For each key, the first transition of its list, or `NONE`.
    heads: Vec<Id>,
    /// For each transition, the next transition of the same list, or `NONE`.
    next_transitions: Vec<Id>,
}

impl TransitionLists {
    /// Creates empty lists. `key_count` is only an initial capacity.
    pub fn new(key_count: usize, transition_count: usize) -> Self {
        Self { heads: vec![NONE; key_count], next_transitions: vec![NONE; transition_count] }
    }

    #[inline(always)]
    pub fn push(&mut self, key: Id, transition: Id) {
        if self.heads.len() <= key as usize {
            self.heads.resize(2 * key as usize + 1, NONE);
        }
        self.next_transitions[transition as usize] = mem::replace(&mut self.heads[key as usize], transition);
    }

    /// Yields the transitions of `key`, in reverse order of insertion.
    #[inline(always)]
    pub fn iter(&self, key: Id) -> impl Iterator<Item = usize> {
        let mut transition = self.heads.get(key as usize).copied().unwrap_or(NONE);
        std::iter::from_fn(move || {
            // `NONE` is out of bounds, so the bounds check also detects the end of the list.
            let next_transition = *self.next_transitions.get(transition as usize)?;
            Some(mem::replace(&mut transition, next_transition) as usize)
        })
    }

    pub fn clear_list(&mut self, key: Id) {
        if let Some(head) = self.heads.get_mut(key as usize) {
            *head = NONE;
        }
    }
}
