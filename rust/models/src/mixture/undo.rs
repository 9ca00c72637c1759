//! Learns which actions are inverses, so that the action that would retrace an episode's path can be an
//! input.

use std::cmp::Reverse;

use wm_core::ids::{Id, NONE, UNSEEN};

use super::incremental_task::WorkMeter;
use super::inputs::{self, InputId, PREVIOUS_ACTION, STEP};
use super::replay_buffer::{RESIDUAL_LEN, ReplayedStep, Residual};

/// An undo stack of this length discards its older half.
const MAX_STACK_LEN: usize = 4096;
/// The z-score that a rule must exceed to be adopted.
const MIN_Z_SCORE: f32 = 4.0;
/// The factor by which a new rule's z-score must exceed the current rule's z-score. A new rule changes the
/// meaning of existing counts, so a small improvement does not justify it.
const REPLACEMENT_FACTOR: f32 = 1.18;
const NO_INVERSES: [Option<u8>; RESIDUAL_LEN] = [None; RESIDUAL_LEN];

/// The actions that would retrace an episode's path. The top of the stack is the next of those actions.
pub type UndoStack = Vec<u8>;

/// An input and its value which indicate that the previous action had no effect, such as a bump.
pub type FailureCondition = (InputId, Id);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UndoRule {
    /// The inverse of each action id below `RESIDUAL_LEN`.
    pub inverses: [Option<u8>; RESIDUAL_LEN],
    pub failure_condition: Option<FailureCondition>,
}

impl UndoRule {
    /// Returns the top that `undo_stack` would have after `update_stack`, without modifying the stack.
    ///
    /// If the stack would be empty, the result is `NONE`, or `UNSEEN` if the rule has no inverses.
    pub fn get_undo_action(&self, undo_stack: &UndoStack, row: &[u32]) -> Id {
        let new_top = match (self.invert_previous_action(row), &undo_stack[..]) {
            (None, []) if self.inverses == NO_INVERSES => return UNSEEN,
            (None, _) => undo_stack.last().copied(),
            (Some(_), [remaining @ .., top]) if Id::from(*top) == row[PREVIOUS_ACTION] => {
                remaining.last().copied()
            }
            (inverse, _) => inverse,
        };
        new_top.map_or(NONE, Id::from)
    }

    /// Pops `undo_stack` if the previous action in `row` is its top, and otherwise pushes that action's
    /// inverse.
    pub fn update_stack(&self, undo_stack: &mut UndoStack, row: &[u32]) {
        let Some(inverse) = self.invert_previous_action(row) else { return };
        if undo_stack.pop_if(|top| Id::from(*top) == row[PREVIOUS_ACTION]).is_none() {
            if undo_stack.len() >= MAX_STACK_LEN {
                undo_stack.drain(..MAX_STACK_LEN / 2);
            }
            undo_stack.push(inverse);
        }
    }

    /// Returns `None` if the previous action in `row` has no inverse, or had no effect.
    fn invert_previous_action(&self, row: &[u32]) -> Option<u8> {
        if self.failure_condition.is_some_and(|(input, value)| row[input] == value) {
            return None;
        }
        *self.inverses.get(row[PREVIOUS_ACTION] as usize)?
    }

    /// Hill-climbs from this rule to the rule whose undo action best explains the `residuals` of `steps`.
    pub async fn refit_to_steps(
        self,
        steps: &[ReplayedStep<'_>],
        residuals: &[Residual],
        meter: &mut WorkMeter,
    ) -> Self {
        meter.record_work(16 * steps.len()).await;
        let actions = list_frequent_actions(steps);
        let failure_conditions = list_failure_conditions(steps);
        let mut best_rule = self;
        let mut best_score = self.compute_z_score(steps, residuals);
        // With four directions, a single pair of inverses explains little. So the first iteration also tries
        // each partition of the four most frequent actions into two pairs.
        let mut base_rules = vec![self];
        if let [first, second, third, fourth, ..] = actions[..] {
            base_rules.extend([
                Self::default().toggle_pair(first, second).toggle_pair(third, fourth),
                Self::default().toggle_pair(first, third).toggle_pair(second, fourth),
                Self::default().toggle_pair(first, fourth).toggle_pair(second, third),
            ]);
        }
        for _ in 0..RESIDUAL_LEN / 2 {
            let required_score = (best_score * REPLACEMENT_FACTOR).max(MIN_Z_SCORE);
            let mut scored_rules = Vec::new();
            for rule in best_rule.list_neighbors(&actions, &base_rules, &failure_conditions) {
                meter.record_work(2 * steps.len()).await;
                scored_rules.push((rule.compute_z_score(steps, residuals), rule));
            }
            match scored_rules.into_iter().max_by(|(left, _), (right, _)| left.total_cmp(right)) {
                Some((score, rule)) if score > required_score => {
                    best_score = score;
                    best_rule = rule;
                    base_rules = vec![rule];
                }
                _ => break,
            }
        }
        best_rule
    }

    /// Lists this rule with each pair of `actions` toggled, then each of `base_rules` with each failure
    /// condition.
    fn list_neighbors(
        self,
        actions: &[u8],
        base_rules: &[Self],
        failure_conditions: &[Option<FailureCondition>],
    ) -> Vec<Self> {
        let mut neighbors = Vec::new();
        for &first in actions {
            for &second in actions.iter().filter(|&&second| first < second) {
                neighbors.push(self.toggle_pair(first, second));
            }
        }
        for base_rule in base_rules.iter().filter(|rule| rule.inverses != NO_INVERSES) {
            for &failure_condition in failure_conditions {
                neighbors.push(Self { inverses: base_rule.inverses, failure_condition });
            }
        }
        neighbors
    }

    /// Returns a z-score for how much more often the undo action was taken than `residuals` predicted.
    fn compute_z_score(&self, steps: &[ReplayedStep], residuals: &[Residual]) -> f32 {
        let mut error_sum = 0.0;
        let mut variance = 1.0_f32;
        let mut undo_stack = UndoStack::new();
        for (step, residual) in steps.iter().zip(residuals) {
            if step.row[STEP] == 0 {
                undo_stack.clear();
            }
            self.update_stack(&mut undo_stack, step.row);
            let error =
                undo_stack.last().map_or(0.0, |&undo_action| residual.error[usize::from(undo_action)]);
            error_sum += error;
            variance += error * error;
        }
        error_sum / variance.sqrt()
    }

    /// Unpairs the actions `first` and `second` if they are inverses, and otherwise makes them inverses.
    fn toggle_pair(mut self, first: u8, second: u8) -> Self {
        let were_paired = self.inverses[usize::from(first)] == Some(second);
        for inverse in &mut self.inverses {
            inverse.take_if(|action| [first, second].contains(action));
        }
        self.inverses[usize::from(first)] = (!were_paired).then_some(second);
        self.inverses[usize::from(second)] = (!were_paired).then_some(first);
        self
    }

    pub fn is_valid(&self, row_width: usize) -> bool {
        self.inverses.iter().flatten().all(|&action| usize::from(action) < RESIDUAL_LEN)
            && self.failure_condition.is_none_or(|(input, _)| input < row_width)
    }
}

/// Lists the action ids below `RESIDUAL_LEN` that occur in over 2% of `steps`, in descending order of
/// frequency.
fn list_frequent_actions(steps: &[ReplayedStep]) -> Vec<u8> {
    let count_steps = |action: u8| steps.iter().filter(|step| step.action == Id::from(action)).count();
    let mut actions: Vec<u8> =
        (0..RESIDUAL_LEN as u8).filter(|&action| count_steps(action) * 50 > steps.len()).collect();
    actions.sort_by_cached_key(|&action| Reverse(count_steps(action)));
    actions
}

/// Lists each value of a binary feature that occurs in `steps` but never at an episode's start, and then
/// `None`.
fn list_failure_conditions(steps: &[ReplayedStep]) -> Vec<Option<FailureCondition>> {
    let row_width = steps.first().map_or(0, |step| step.row.len());
    let is_plausible = |&(input, value): &FailureCondition| {
        steps.iter().all(|step| step.row[input] < 2 && (step.row[STEP] > 0 || step.row[input] != value))
            && steps.iter().any(|step| step.row[input] == value)
    };
    inputs::iter_tracked_value_inputs(row_width)
        .flat_map(|input| [(input, 0), (input, 1)])
        .filter(is_plausible)
        .map(Some)
        .chain([None])
        .collect()
}
