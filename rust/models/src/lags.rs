//! Lagged inputs: the values from an episode's earlier steps that a model can test.
//!
//! They are a slice of ids in the model's cursor: the previous actions, the player, and then the feature
//! values of each previous state. Actions and states are latest first. With two actions and one state of two
//! features:
//!
//! ```text
//! action[-1]  action[-2]  player  x[-1]  y[-1]
//! ```
//!
//! A lag that refers to a step before the episode's start has the value `NONE`. Saved models depend on this
//! order.

use wm_core::ids::{Id, NONE};

use crate::evidence::ModelInput;
use crate::persist::IdBounds;
use crate::prediction::State;

/// The number of previous actions and previous states that are stored.
#[derive(Clone, Copy, Debug)]
pub struct LagLayout {
    pub action_count: usize,
    pub state_count: usize,
}

impl LagLayout {
    pub const fn compute_width(self, feature_count: usize) -> usize {
        self.action_count + 1 + self.state_count * feature_count
    }

    /// Yields the ids at an episode's first step. The ids of previous states are omitted, because the number
    /// of features may not be known yet.
    pub fn iter_initial_ids(self, player: Id) -> impl Iterator<Item = Id> {
        std::iter::repeat_n(NONE, self.action_count).chain([player])
    }

    /// Shifts one step into `ids`, whose length must be `compute_width`.
    #[inline]
    pub fn push_step(self, ids: &mut [Id], state: State, action: Id) {
        shift_and_prepend(&mut ids[..self.action_count], &[action]);
        shift_and_prepend(&mut ids[self.action_count + 1..], state.values);
    }

    /// Returns the input that is stored at `position`, which must be below `compute_width`.
    pub fn get_input(self, position: usize, feature_count: usize) -> ModelInput {
        if position < self.action_count {
            ModelInput::Action { lag: position + 1 }
        } else if position == self.action_count {
            ModelInput::Player
        } else {
            let position = position - self.action_count - 1;
            ModelInput::Feature { index: position % feature_count, lag: 1 + position / feature_count }
        }
    }

    /// Returns whether the saved `ids` have a valid length, and are all within `bounds`.
    pub fn is_valid(self, ids: &[Id], bounds: &IdBounds) -> bool {
        let feature_count = bounds.value_counts.len();
        (self.compute_width(0)..=self.compute_width(feature_count)).contains(&ids.len())
            && ids
                .iter()
                .enumerate()
                .all(|(position, &id)| bounds.allows_value(self.get_input(position, feature_count), id))
    }
}

/// Inserts `latest` at the front of `queue`, and drops as many ids from the back. An empty queue stays empty.
#[inline(always)]
pub fn shift_and_prepend(queue: &mut [Id], latest: &[Id]) {
    if !queue.is_empty() {
        queue.copy_within(..queue.len() - latest.len(), latest.len());
        queue[..latest.len()].copy_from_slice(latest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stores_each_input_at_its_documented_position() {
        let lags = LagLayout { action_count: 2, state_count: 2 };
        let mut ids: Vec<_> = lags.iter_initial_ids(7).collect();
        ids.resize(lags.compute_width(2), NONE);
        lags.push_step(&mut ids, State::new(0, &[10, 11]), 1);
        assert_eq!(ids, [1, NONE, 7, 10, 11, NONE, NONE]);
        lags.push_step(&mut ids, State::new(1, &[20, 21]), 2);
        assert_eq!(ids, [2, 1, 7, 20, 21, 10, 11]);
        let expected =
            [ModelInput::Action { lag: 2 }, ModelInput::Player, ModelInput::Feature { index: 0, lag: 2 }];
        assert_eq!([1, 2, 5].map(|position| lags.get_input(position, 2)), expected);
    }
}
