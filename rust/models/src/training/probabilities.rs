//! The probability of every action at each step of a log, under a frozen model.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory;
use wm_core::parallel::{parallel_map_ordered, resolve_thread_count};

use super::encoded_log::EncodedLog;
use super::evaluation_loop::split_episodes;
use super::learner::Learner;
use crate::model::Model;
use crate::numbers::LabelNumbers;
use crate::prediction::{ActionWeights, LegalActions, convert_to_probabilities};
use crate::with_model;

const ROWS_PER_TASK: usize = 4096;
const ROWS_PER_PROGRESS_REPORT: usize = 64;

/// A row-major matrix, with a row for each step in storage order, and a column for each action id.
pub struct ProbabilityMatrix {
    pub action_count: usize,
    pub probabilities: Vec<f64>,
}

/// The inputs that all threads share.
struct ProbabilityPass<'a> {
    encoded_log: &'a EncodedLog<'a>,
    label_numbers: &'a LabelNumbers,
    legal_lists: &'a [Vec<Id>],
    action_count: usize,
    job_context: &'a JobContext,
}

impl ProbabilityPass<'_> {
    /// Fills the zeroed matrix `output` on all cores. Each task writes the rows of its own episodes.
    fn fill_matrix(&self, model: &impl Model, mut output: &mut [f64]) -> Result<()> {
        let log = self.encoded_log.log;
        let tasks = split_episodes(log, 0..log.episode_count(), ROWS_PER_TASK).map(move |episodes| {
            let rows = log.get_first_row(episodes.start)..log.get_first_row(episodes.end);
            let step_count = rows.filter(|&row| self.encoded_log.get_action(row).is_some()).count();
            let task_output = output.split_off_mut(..step_count * self.action_count);
            (episodes, task_output.expect("the matrix has a row for each step"))
        });
        parallel_map_ordered(
            self.job_context,
            resolve_thread_count(None)?.min(log.row_count().div_ceil(ROWS_PER_TASK)),
            tasks,
            ActionWeights::new,
            |weights, (episodes, task_output)| self.fill_episodes(model, episodes, weights, task_output),
            |()| Ok(()),
        )
    }

    fn fill_episodes(
        &self,
        model: &impl Model,
        episodes: Range<usize>,
        weights: &mut ActionWeights,
        output: &mut [f64],
    ) -> Result<()> {
        let log = self.encoded_log.log;
        let mut output_rows = output.chunks_exact_mut(self.action_count);
        for episode in episodes {
            let mut cursor = model.start_frozen_episode(self.encoded_log.get_player(episode));
            for row in log.get_episode_rows(episode) {
                if row.is_multiple_of(ROWS_PER_PROGRESS_REPORT) {
                    self.job_context.report_progress(ROWS_PER_PROGRESS_REPORT)?;
                }
                let Some(action) = self.encoded_log.get_action(row) else { break };
                let state = self.encoded_log.get_state(row, self.label_numbers);
                let list_id = log.get_legal_actions().list_ids.get(row);
                let legal_list = list_id.and_then(|&list_id| self.legal_lists.get(list_id as usize));
                let legal_actions =
                    legal_list.map_or(LegalActions::Any, |actions| LegalActions::Only(actions));
                weights.clear();
                model.compute_weights(&cursor, state, legal_actions, weights);
                convert_to_probabilities(weights);
                let output_row = output_rows.next().expect("the task's output has a row for each step");
                for &(weighted_action, probability) in weights.iter() {
                    output_row[weighted_action as usize] = probability;
                }
                model.advance_cursor(&mut cursor, state, action);
            }
        }
        Ok(())
    }
}

impl Learner {
    /// Returns the probabilities that a frozen live episode would give at each step of `log`, restricted to the
    /// log's legal actions. The row of a step without a prediction is zero.
    pub fn compute_probability_matrix(
        &self,
        log: &Log,
        job_context: &JobContext,
    ) -> Result<ProbabilityMatrix> {
        log.require_steps()?;
        let encoded_log = self.encode_log(log)?;
        let action_count = self.vocabulary.actions.len();
        let cell_count = log.step_count().saturating_mul(action_count);
        memory::ensure_available(cell_count.saturating_mul(size_of::<f64>()))?;
        // Unlike `try_reserve` and `resize`, this does not touch the pages that stay zero.
        let mut probabilities = vec![0.0; cell_count];
        let pass = ProbabilityPass {
            encoded_log: &encoded_log,
            label_numbers: &self.label_numbers,
            legal_lists: &log.get_legal_actions().translate_lists(&self.vocabulary.actions),
            action_count,
            job_context,
        };
        if action_count > 0 {
            with_model!(&self.model, model => pass.fill_matrix(&**model, &mut probabilities))?;
        }
        Ok(ProbabilityMatrix { action_count, probabilities })
    }
}
