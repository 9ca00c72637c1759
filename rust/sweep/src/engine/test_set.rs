//! A test log, reduced to the counts of its distinct transitions in the ids of a training log.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::{Log, TransitionSequence};
use wm_core::memory::ensure_available;
use wm_core::slices::count_ids;
use wm_models::markov::Markov;
use wm_models::score::Scorer;
use wm_models::training::IdTranslation;

use super::grid::Grid;
use super::log_loss::LogLossTable;
use super::scores::TestScore;

/// An upper bound per distinct transition, excluding its context key: its count, its entry in a `TestSet`,
/// and its `TestVisit` before and after sorting.
const BYTES_PER_TRANSITION: usize = 64;

/// The number of test steps of one transition.
#[derive(Clone, Copy)]
pub struct ActionCount {
    /// The id in the training log, or `UNSEEN`.
    pub action: Id,
    pub step_count: u32,
}

pub struct TestSet {
    /// The length of a context key: a state, followed by its history.
    key_width: usize,
    /// The concatenated context keys of the entries of `action_counts`.
    context_keys: Vec<Id>,
    action_counts: Vec<ActionCount>,
    step_count: usize,
    training_action_count: usize,
}

impl TestSet {
    /// Counts the transitions of `test_log`, for the models of `grid` that learn `training_log`.
    ///
    /// Returns `None` if transitions do not determine the predictions, because `test_log` has legal actions
    /// or stores a feature of `training_log` as a measurement.
    pub fn from_logs(
        grid: &Grid,
        training_log: &Log,
        test_log: &Log,
        job_context: &JobContext,
    ) -> Result<Option<Self>> {
        if has_legal_actions(test_log) {
            return Ok(None);
        }
        let Some(translation) = IdTranslation::from_logs(grid.to_unmerged_config(), training_log, test_log)?
        else {
            return Ok(None);
        };
        ensure_available(TransitionSequence::estimate_bytes(test_log, grid.history))?;
        let sequence = TransitionSequence::new(test_log, grid.history as usize, job_context)?;
        let transition_count = sequence.transition_count();
        let key_width = 1 + grid.history as usize;
        ensure_available(transition_count * (BYTES_PER_TRANSITION + key_width * size_of::<Id>()))?;
        let mut context_keys = vec![NONE; transition_count * key_width];
        let mut action_counts = Vec::with_capacity(transition_count);
        for (transition, step_count) in (0..).zip(count_ids(&sequence.transition_ids, transition_count)) {
            job_context.check_cancelled_periodically(transition as usize)?;
            let key = &mut context_keys[action_counts.len() * key_width..][..key_width];
            let (state, action) = sequence.decode_transition(transition, &mut key[1..]);
            if action == NONE {
                continue;
            }
            key[0] = translation.states[state as usize];
            for previous_action in &mut key[1..] {
                *previous_action =
                    translation.actions.get(*previous_action as usize).copied().unwrap_or(NONE);
            }
            action_counts.push(ActionCount { action: translation.actions[action as usize], step_count });
        }
        Ok(Some(Self {
            key_width,
            context_keys,
            action_counts,
            step_count: test_log.step_count(),
            training_action_count: training_log.get_vocabulary().actions.len(),
        }))
    }

    /// Yields the context key and the count of each transition that has an action.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[Id], ActionCount)> {
        self.context_keys.chunks_exact(self.key_width).zip(self.action_counts.iter().copied())
    }

    pub(super) fn create_loss_table(&self) -> LogLossTable {
        LogLossTable::new(self.training_action_count, self.step_count)
    }

    /// Returns the score of the frozen `model`, whose ids must be those of the training log.
    pub fn score_model(&self, model: &Markov, job_context: &JobContext) -> Result<TestScore> {
        let mut loss_table = self.create_loss_table();
        let mut scorer = Scorer::new(1, false);
        let mut total = TestScore::default();
        for (index, (key, ActionCount { action, step_count })) in self.iter().enumerate() {
            job_context.check_cancelled_periodically(index)?;
            let score = model.score_in_context(key[0], &key[1..], action, &mut scorer);
            let step_loss = loss_table.get_step_loss(score.weight as u32, score.total_weight as u32);
            total.correct_count += i64::from(score.is_in_top_k) * i64::from(step_count);
            total.log_loss += step_loss * i64::from(step_count);
        }
        Ok(total)
    }
}

/// Returns whether `log` restricts the actions that may be predicted at any step.
pub fn has_legal_actions(log: &Log) -> bool {
    !log.get_legal_actions().lists.is_empty()
}
