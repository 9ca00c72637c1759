//! The values of all the features of a live game, with or without the belief features.

use crate::action::Action;
use crate::belief::{BeliefTracker, StepInput};
use crate::fields::{FeatureState, ObservationField};
use crate::observation::Observation;
use crate::rules::Rules;

/// Follows one game at a time, and adds the belief to each observation if any of its fields needs it.
pub struct FeatureTracker {
    belief_tracker: Option<Box<BeliefTracker>>,
    /// The action since the last `observe_state`, or `Action::NONE` if a game has started since then.
    pending_action: Option<Action>,
    state: FeatureState,
}

impl FeatureTracker {
    pub fn new(rules: Rules, fields: &[ObservationField]) -> Self {
        let has_belief_field = fields.iter().any(ObservationField::is_belief);
        Self {
            belief_tracker: has_belief_field.then(|| Box::new(BeliefTracker::new(rules))),
            pending_action: Some(Action::NONE),
            state: FeatureState::default(),
        }
    }

    #[inline(always)]
    pub fn start_game(&mut self) {
        self.pending_action = Some(Action::NONE);
    }

    /// Records the action that is applied. `observe_state` must be called before each action.
    #[inline(always)]
    pub fn record_action(&mut self, action: Action) {
        self.pending_action = Some(action);
    }

    /// Returns the state of the game's current `observation`. It may be called several times at one step.
    #[inline(always)]
    pub fn observe_state(&mut self, observation: Observation) -> FeatureState {
        self.state.observation = observation;
        if self.belief_tracker.is_some() {
            self.update_belief();
        }
        self.state
    }

    #[inline(never)]
    fn update_belief(&mut self) {
        if let Some(tracker) = &mut self.belief_tracker
            && let Some(action) = self.pending_action.take()
        {
            let input = StepInput::new(action, self.state.observation);
            self.state.belief = tracker.record_step(input).expect("a live player stays on the board");
        }
    }

    /// Returns the result of the last `observe_state`.
    pub fn get_state(&self) -> FeatureState {
        self.state
    }

    /// Returns the work of the last step's belief, in the units of `CancellationPoller::record_work`.
    #[inline(always)]
    pub fn estimate_work_units(&self) -> usize {
        self.belief_tracker.as_ref().map_or(0, |tracker| tracker.estimate_work_units())
    }
}
