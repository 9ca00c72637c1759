//! Learns one step, and advances the revision that is in progress.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;

use super::activations::Activations;
use super::cursor::Cursor;
use super::incremental_task::IncrementalTask;
use super::inputs::PLAYER;
use super::model::Mixture;
use super::replay_buffer::Residual;
use super::revision::{BACKFILL_STEPS_PER_SLICE, MAX_SEARCH_INTERVAL, RevisionSearch, RevisionStage};
use crate::prediction::{LegalActions, Prediction, State};

impl Mixture {
    /// Returns the prediction for `state`, then updates every component with the true `action`.
    pub(super) fn predict_and_learn(
        &mut self,
        cursor: &Cursor,
        state: State,
        action: Id,
        activations: &mut Activations,
    ) -> Prediction {
        let fast_path = self.compute_activations(cursor, state, LegalActions::Any, activations);
        let prediction = self.select_prediction(fast_path, activations);
        let row_width = activations.row.len();
        let should_buffer_step = self.should_buffer_step(row_width);
        let mut residual = None;
        if let Some(fast_path) = fast_path
            && fast_path.action == action
        {
            self.context_set.count_fast_path(fast_path);
        } else {
            if self.step_count == 0 {
                self.context_set.initialize_contexts(row_width, activations.row[PLAYER] != NONE);
            }
            if self.step_count == 0 || fast_path.is_some() {
                self.run_forward_pass(cursor, state, activations);
            }
            // A running search must be repeatable after a load, so its residuals cannot change.
            if should_buffer_step && matches!(self.revision_stage, RevisionStage::Waiting { .. }) {
                residual = Some(Residual::new(activations.iter_probabilities(), action));
            }
            self.train_on_activations(state, action, activations);
        }
        let row = &activations.row;
        self.update_counters(row[PLAYER], action);
        self.encoder.numeric_features.learn_state(state, row, &mut self.context_set.network, self.budget);
        self.encoder.location_map.record_move(row, self.budget.get_max_locations());
        if should_buffer_step {
            self.replay_buffer.push(row, action, residual);
        }
        self.advance_revision();
        prediction
    }

    /// Trains the network, the pool and the coarse state. `activations` must hold this step's forward pass.
    fn train_on_activations(&mut self, state: State, action: Id, activations: &mut Activations) {
        self.context_set.train_step(activations, action, self.budget);
        let numeric_features = &self.encoder.numeric_features;
        self.encoder.coarse_state.record_changes(&activations.row);
        if self.context_set.network.step_count.is_power_of_two() {
            self.encoder.coarse_state.select_features(&numeric_features.label_counts);
        }
        if numeric_features.has_measurements() {
            let Activations { example, row, pass, .. } = activations;
            numeric_features.write_terms(state, row, false, &mut example.numeric_terms);
            self.context_set.network.train_state_only(example, row, pass, self.budget);
        }
    }

    /// Returns false if the next search is so distant that this step would not fit in the replay buffer.
    fn should_buffer_step(&self, row_width: usize) -> bool {
        match self.revision_stage {
            RevisionStage::Waiting { remaining_steps } => {
                remaining_steps <= self.budget.get_max_replay_steps(row_width)
            }
            _ => true,
        }
    }

    /// Runs one time slice of the revision. It is called once after each learned step.
    fn advance_revision(&mut self) {
        if let RevisionStage::Waiting { remaining_steps } = &mut self.revision_stage {
            *remaining_steps = remaining_steps.saturating_sub(1);
            if *remaining_steps > 0 {
                return;
            }
            self.revision_stage =
                RevisionStage::Searching { slice_count: 0, task: IncrementalTask::default() };
        }
        self.resume_search(1, &JobContext::default()).expect("a default job context is never cancelled");
        match &mut self.revision_stage {
            RevisionStage::Searching { slice_count, task } => {
                *slice_count += 1;
                if let Some(result) = task.run_slice() {
                    self.encoder.undo_rule = result.undo_rule;
                    if let Some(location_map) = result.location_map {
                        self.encoder.location_map = location_map;
                    }
                    self.revision_stage =
                        RevisionStage::Backfilling { new_contexts: result.new_contexts, next_step: 0 };
                }
            }
            RevisionStage::Backfilling { new_contexts, next_step } => {
                let end = self.replay_buffer.len().min(*next_step + BACKFILL_STEPS_PER_SLICE);
                let steps = (*next_step..end).map(|index| self.replay_buffer.get_step(index));
                self.context_set.backfill_counts(new_contexts, steps);
                *next_step = end;
                if end == self.replay_buffer.len() {
                    self.context_set.replace_least_important(std::mem::take(new_contexts));
                    self.schedule_next_revision();
                }
            }
            RevisionStage::Waiting { .. } => {}
        }
    }

    /// Starts the search task if the stage has none, and repeats the `slice_count` slices that already ran.
    ///
    /// A stage has no task when it begins, and after the model is cloned or loaded. `pending_step_count` is
    /// the number of buffered steps whose slice has not run yet: 1 during a step, and 0 between steps.
    pub(super) fn resume_search(
        &mut self,
        pending_step_count: usize,
        job_context: &JobContext,
    ) -> Result<()> {
        let RevisionStage::Searching { slice_count, task } = &mut self.revision_stage else { return Ok(()) };
        if task.is_running() {
            return Ok(());
        }
        let search = RevisionSearch {
            replay_buffer: self.replay_buffer.clone(),
            step_count: (self.replay_buffer.len() + 1).saturating_sub(*slice_count + pending_step_count),
            current_contexts: self.context_set.iter_contexts().cloned().collect(),
            revision_index: self.revision_count as usize,
            undo_rule: self.encoder.undo_rule,
            movement_inputs: self.encoder.location_map.movement_inputs,
            max_locations: self.budget.get_max_locations(),
        };
        *task = IncrementalTask::new(search.run_search());
        for _ in 0..*slice_count {
            job_context.check_cancelled()?;
            if task.run_slice().is_some() {
                // Only a corrupt file has a `slice_count` that completes the search.
                self.schedule_next_revision();
                break;
            }
        }
        Ok(())
    }

    /// Ends the revision.
    /// The interval to the next revision grows with `step_count`, so the cost per step falls.
    fn schedule_next_revision(&mut self) {
        let remaining_steps = self.step_count.min(MAX_SEARCH_INTERVAL) as usize;
        let max_replay_steps = self.budget.get_max_replay_steps(self.replay_buffer.row_width);
        self.revision_count = self.revision_count.wrapping_add(1);
        self.replay_buffer.trim_to_latest(max_replay_steps.saturating_sub(remaining_steps));
        self.revision_stage = RevisionStage::Waiting { remaining_steps };
    }
}
