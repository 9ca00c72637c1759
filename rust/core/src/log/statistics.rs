//! Counts over all the steps of a log, from which the baseline accuracies follow.

use super::storage::{Log, Transition};
use crate::ids::NONE;
use crate::slices::count_ids;

impl Log {
    /// Yields each distinct transition that has an action, with the number of steps that have it.
    pub fn count_step_transitions(&self) -> impl Iterator<Item = (Transition, u64)> {
        let counts = count_ids(&self.transition_ids, self.transitions.len()).into_iter().map(u64::from);
        self.transitions.iter().copied().zip(counts).filter(|(transition, _)| transition.action != NONE)
    }

    /// Returns the number of steps with each action, indexed by action id.
    pub fn count_actions(&self) -> Vec<u64> {
        let mut action_counts = vec![0; self.vocabulary.actions.len()];
        for (transition, count) in self.count_step_transitions() {
            action_counts[transition.action as usize] += count;
        }
        action_counts
    }

    /// Returns the number of steps whose action equals the previous action of the same episode.
    pub fn count_repeats(&self) -> u64 {
        self.count_step_transitions()
            .filter(|(transition, _)| transition.action == transition.previous_action)
            .map(|(_, count)| count)
            .sum()
    }
}
