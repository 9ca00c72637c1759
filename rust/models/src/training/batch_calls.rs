//! Learning or evaluating one batch: encoding it, resuming its open episodes, and running the online loop.

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory;

use super::encoded_log::EncodedLog;
use super::evaluation_loop::{EvaluationLoop, LoopInput};
use super::learner::Learner;
use super::metrics::BatchResult;
use super::open_episodes::{Batch, CursorMap, SuspendedEpisodes, TentativeEpisode};
use crate::bulk::ScoringRequest;
use crate::model::Model;
use crate::numbers::LabelNumbers;
use crate::prediction_counts::PredictionCounts;
use crate::registry::{AnyCursor, RegisteredModel};
use crate::with_model;

impl Learner {
    /// Predicts and then learns each step of a complete `log`, and returns the counts of those predictions.
    pub fn learn_log(&mut self, log: &Log, job_context: &JobContext) -> Result<PredictionCounts> {
        log.require_steps()?;
        let batch = Batch { log, may_have_successor: false, successor: None };
        Ok(self.learn_batch(batch, &mut Vec::new(), None, job_context)?.record.counts)
    }

    /// Predicts and then learns each step of a non-empty batch. On an error, the steps before it stay
    /// learned.
    pub(super) fn learn_batch(
        &mut self,
        batch: Batch,
        tentative_episodes: &mut Vec<TentativeEpisode>,
        scoring: Option<ScoringRequest>,
        job_context: &JobContext,
    ) -> Result<BatchResult> {
        let log = batch.log;
        let known_state_count = self.vocabulary.states.len();
        let known_action_count = self.vocabulary.actions.len();
        let encoded_log = self.encode_log_for_learning(log)?;
        let cursors = self.resume_episodes(log, tentative_episodes, job_context)?;
        let continued_episodes = Vec::from_iter(cursors.keys().copied());

        let bulk_bytes = self.check_bulk_memory(log, self.memory_guard.get_required_bytes());
        let input = LoopInput {
            encoded_log: &encoded_log,
            label_numbers: &self.label_numbers,
            legal_lists: &log.get_legal_actions().translate_lists(&self.vocabulary.actions),
            scoring: scoring
                .map(|scoring| scoring.to_scoring(known_action_count, self.vocabulary.actions.len())),
            job_context,
        };
        let mut evaluation_loop = EvaluationLoop::new(input, true);
        evaluation_loop.cursors = cursors;
        evaluation_loop.unfinished_episodes = batch.find_unfinished_episodes();
        evaluation_loop.bulk_bytes = bulk_bytes;
        evaluation_loop.memory_guard = Some((&mut self.memory_guard, self.step_count));
        let status = with_model!(&mut self.model, model => evaluation_loop.run(&mut **model));
        let EvaluationLoop { cursors, result, .. } = evaluation_loop;

        self.step_count += result.record.counts.total;
        if let Err(error) = status {
            let processed_row_count = result.record.predictions.row_count();
            self.record_partial_batch(
                &encoded_log,
                processed_row_count,
                &continued_episodes,
                known_action_count,
            );
            return Err(error);
        }
        self.episode_count += (log.episode_count() - cursors.len()) as u64;
        SuspendedEpisodes { open: &mut self.open_episodes, tentative: tentative_episodes }
            .store_unfinished(log, cursors);
        let unseen_states = self.diagnose_new_states(&encoded_log, known_state_count);
        Ok(BatchResult { unseen_states, action_ids: encoded_log.actions, ..result })
    }

    /// Predicts each step of a non-empty batch without learning.
    pub(super) fn evaluate_batch(
        &self,
        batch: Batch,
        mut suspended_episodes: SuspendedEpisodes,
        scoring: Option<ScoringRequest>,
        job_context: &JobContext,
    ) -> Result<BatchResult> {
        let log = batch.log;
        let encoded_log = self.encode_log(log)?;
        let action_count = self.vocabulary.actions.len();
        let input = LoopInput {
            encoded_log: &encoded_log,
            label_numbers: &self.label_numbers,
            legal_lists: &log.get_legal_actions().translate_lists(&self.vocabulary.actions),
            scoring: scoring.map(|scoring| scoring.to_scoring(action_count, action_count)),
            job_context,
        };
        let mut evaluation_loop = EvaluationLoop::new(input, false);
        evaluation_loop.cursors = suspended_episodes.take_continued(log);
        suspended_episodes.take_expired();
        evaluation_loop.unfinished_episodes = batch.find_unfinished_episodes();
        evaluation_loop.bulk_bytes = self.check_bulk_memory(log, 0);
        with_model!(&self.model, model => evaluation_loop.run(&**model))?;
        let EvaluationLoop { cursors, result, .. } = evaluation_loop;
        suspended_episodes.store_unfinished(log, cursors);
        let unseen_states = self.diagnose_unknown_states(&encoded_log);
        Ok(BatchResult { unseen_states, action_ids: encoded_log.actions, ..result })
    }

    /// Returns the memory estimate of a bulk pass over `log`, if that plus `additional_bytes` is available.
    fn check_bulk_memory(&self, log: &Log, additional_bytes: usize) -> Option<usize> {
        let bulk_bytes = with_model!(&self.model, model => model.estimate_bulk_bytes(log));
        memory::ensure_available(bulk_bytes + additional_bytes).ok().map(|()| bulk_bytes)
    }

    /// Returns the cursors of the episodes that continue in `log`, and ends those that no longer can
    /// continue.
    fn resume_episodes(
        &mut self,
        log: &Log,
        tentative: &mut Vec<TentativeEpisode>,
        job_context: &JobContext,
    ) -> Result<CursorMap> {
        let prefix_cursors = self.replay_episode_prefixes(log)?;
        // These episodes were counted when their prefixes were learned, and are counted again when they end.
        self.episode_count = self.episode_count.saturating_sub(prefix_cursors.len() as u64);
        let mut suspended_episodes = SuspendedEpisodes { open: &mut self.open_episodes, tentative };
        let mut cursors = suspended_episodes.take_continued(log);
        cursors.extend(prefix_cursors);
        for cursor in suspended_episodes.take_expired() {
            self.close_cursor(cursor, None, job_context);
        }
        Ok(cursors)
    }

    /// Returns a cursor for each episode of `log` whose earlier rows have already been learned.
    fn replay_episode_prefixes(&self, log: &Log) -> Result<CursorMap> {
        let Some(prefixes) = log.get_episode_prefixes() else { return Ok(CursorMap::new()) };
        let encoded_log = self.encode_log(&prefixes.log)?;
        let cursors = (0..prefixes.log.episode_count()).map(|prefix| {
            with_model!(&self.model, model => replay_episode(&**model, &encoded_log, &self.label_numbers, prefix))
        });
        Ok(prefixes.continued_episodes.iter().copied().zip(cursors).collect())
    }

    /// Updates the episode count and the actions after learning stopped at the timestep
    /// `processed_row_count`.
    fn record_partial_batch(
        &mut self,
        encoded_log: &EncodedLog,
        processed_row_count: usize,
        continued_episodes: &[usize],
        known_action_count: usize,
    ) {
        let log = encoded_log.log;
        let processed_rows = log.iter_training_rows().take(processed_row_count);
        // The loop has ended every episode that it started, and every continued episode.
        let is_unprocessed =
            |&&episode: &&usize| !processed_rows.clone().any(|row| row == log.get_first_row(episode));
        let unprocessed_count = continued_episodes.iter().filter(is_unprocessed).count();
        self.episode_count += (log.count_started_episodes(processed_row_count) + unprocessed_count) as u64;
        // Ties go to the lowest action id, so actions that were interned but never learned must be removed.
        let learned_actions = processed_rows.filter_map(|row| encoded_log.get_action(row));
        let action_count =
            learned_actions.map(|action| action as usize + 1).fold(known_action_count, usize::max);
        self.vocabulary.actions.truncate(action_count);
    }
}

/// Returns a new cursor that has been advanced through `episode`, without learning.
fn replay_episode<M: RegisteredModel>(
    model: &M,
    encoded_log: &EncodedLog,
    numbers: &LabelNumbers,
    episode: usize,
) -> AnyCursor {
    let mut cursor = model.start_episode(encoded_log.get_player(episode));
    for row in encoded_log.log.get_episode_rows(episode) {
        if let Some(action) = encoded_log.get_action(row) {
            model.advance_cursor(&mut cursor, encoded_log.get_state(row, numbers), action);
        }
    }
    M::wrap_cursor(cursor)
}
