//! The state that the Markov model keeps for one open episode.

use wm_core::ids::{Id, NONE};

/// The player and the most recent steps of an episode. Steps before the start of the episode are `NONE`.
#[derive(Clone)]
pub struct Cursor {
    pub(super) player: Id,
    pub(super) previous_state: Id,
    /// The last `history + 1` actions, the most recent first. The extra action completes the history of
    /// `previous_state`, which is the source of the next arc.
    pub(super) recent_actions: Vec<Id>,
}

impl Cursor {
    pub(super) fn new(player: Id, history_length: usize) -> Self {
        Self { player, previous_state: NONE, recent_actions: vec![NONE; history_length + 1] }
    }

    /// Returns the history of the next step's context.
    pub(super) fn get_history(&self) -> &[Id] {
        &self.recent_actions[..self.recent_actions.len() - 1]
    }

    #[inline]
    pub(super) fn push_step(&mut self, state: Id, action: Id) {
        self.previous_state = state;
        // The list is short, so this loop is faster than the `memmove` call of `rotate_right`.
        let mut shifted_action = action;
        for slot in &mut self.recent_actions {
            std::mem::swap(slot, &mut shifted_action);
        }
    }
}
