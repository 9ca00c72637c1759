//! The recent steps of one open episode, which form the search key in the trie.

use wm_core::ids::{Id, NONE, UNSEEN};

use crate::prediction::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateAction {
    pub state: Id,
    /// The step's action, or `NONE` for the step that is being predicted.
    pub action: Id,
}

/// A sentinel before the first step of an episode, so that the start of one episode matches the start of
/// another.
pub const EPISODE_START: StateAction = StateAction { state: NONE, action: NONE };

/// The state that the longest-match model keeps for one open episode.
#[derive(Clone, Debug)]
pub struct Cursor {
    /// The episode's last steps, the most recent first. The length is at most `max_length`.
    pub(super) recent_steps: Vec<StateAction>,
}

impl Cursor {
    /// Yields the steps to match: the current `state`, then at most `max_length` previous steps.
    ///
    /// The key ends before the first `UNSEEN` id, because two such ids may represent different labels.
    pub(super) fn iter_key(&self, state: State, max_length: usize) -> impl Iterator<Item = StateAction> {
        let current_step = StateAction { state: state.id, action: NONE };
        let previous_steps = self.recent_steps.iter().copied().chain([EPISODE_START]).take(max_length);
        [current_step]
            .into_iter()
            .chain(previous_steps)
            .take_while(|step| step.state != UNSEEN && step.action != UNSEEN)
    }

    /// Returns the depth in the trie of a match that includes every available step.
    pub(super) fn compute_max_depth(&self, max_length: usize) -> usize {
        1 + max_length.min(self.recent_steps.len() + 1)
    }
}
