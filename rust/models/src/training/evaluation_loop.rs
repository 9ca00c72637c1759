//! The online loop: for each step of a log, predict the action, score the prediction, and optionally learn.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::memory::{self, MemoryGuard};
use wm_core::parallel::{parallel_map_ordered, resolve_thread_count};

use super::encoded_log::EncodedLog;
use super::metrics::BatchResult;
use super::open_episodes::CursorMap;
use super::predictor::Predictor;
use crate::bulk::{PredictionRecord, Scoring};
use crate::model::Model;
use crate::numbers::LabelNumbers;
use crate::prediction::{ActionWeights, LegalActions, Prediction, State};
use crate::registry::RegisteredModel;
use crate::score::{ActionScore, Scorer};

const STEPS_PER_CANCELLATION_CHECK: u64 = 64;
/// The approximate size of the tasks into which a frozen model's episodes are divided.
const ROWS_PER_TASK: usize = 4096;

/// Divides `episodes` into consecutive ranges, of which all but the last have at least `min_row_count` rows.
pub(super) fn split_episodes(
    log: &Log,
    episodes: Range<usize>,
    min_row_count: usize,
) -> impl Iterator<Item = Range<usize>> {
    let mut next_episode = episodes.start;
    std::iter::from_fn(move || {
        let first_episode = Some(next_episode).filter(|&episode| episode < episodes.end)?;
        let last_episode = log.find_episode(log.get_first_row(first_episode) + min_row_count);
        next_episode = (last_episode + 1).min(episodes.end);
        Some(first_episode..next_episode)
    })
}

/// The inputs of an [`EvaluationLoop`], which all its threads share.
#[derive(Clone, Copy)]
pub(super) struct LoopInput<'a> {
    pub encoded_log: &'a EncodedLog<'a>,
    pub label_numbers: &'a LabelNumbers,
    /// The log's lists of legal actions, in the model's ids.
    pub legal_lists: &'a [Vec<Id>],
    /// If set, log loss and top-k accuracy are computed.
    pub scoring: Option<Scoring>,
    pub job_context: &'a JobContext,
}

pub(super) struct EvaluationLoop<'a> {
    input: LoopInput<'a>,
    scorer: Option<Scorer>,
    /// A buffer for the weights of the legal actions.
    legal_weights: ActionWeights,
    /// The episodes that have started and not ended.
    pub cursors: CursorMap,
    /// The episodes that must not be ended, because they may continue in the next batch.
    pub unfinished_episodes: Vec<usize>,
    /// For a learning model: its memory guard, and its step count before this batch.
    pub memory_guard: Option<(&'a mut MemoryGuard, u64)>,
    /// The memory estimate of a bulk pass. `None` disables that pass, which cannot stop when memory runs out.
    pub bulk_bytes: Option<usize>,
    pub result: BatchResult,
}

impl<'a> EvaluationLoop<'a> {
    pub fn new(input: LoopInput<'a>, is_learning: bool) -> Self {
        Self {
            input,
            scorer: input.scoring.map(|scoring| Scorer::new(scoring.top_k, is_learning)),
            legal_weights: ActionWeights::new(),
            cursors: CursorMap::new(),
            unfinished_episodes: Vec::new(),
            memory_guard: None,
            bulk_bytes: None,
            result: BatchResult { record: PredictionRecord::new(input.scoring), ..BatchResult::default() },
        }
    }

    /// Processes the log. On an error, it ends every episode that has started.
    pub fn run<P: Predictor>(&mut self, mut predictor: P) -> Result<()> {
        let status = self.process_log(&mut predictor);
        if status.is_err() {
            let mut cursors = Vec::from_iter(self.cursors.drain());
            cursors.sort_unstable_by_key(|&(episode, _)| episode);
            for (_, mut cursor) in cursors {
                predictor.close_episode(
                    P::Model::unwrap_cursor_mut(&mut cursor),
                    None,
                    self.input.job_context,
                );
            }
        }
        status
    }

    /// Processes the complete episodes in bulk or in parallel if possible, and all other rows one at a time.
    fn process_log<P: Predictor>(&mut self, predictor: &mut P) -> Result<()> {
        let LoopInput { encoded_log, job_context, .. } = self.input;
        if let Some(episodes) = self.find_complete_episodes() {
            let bulk_input = encoded_log.to_bulk_input(episodes.clone());
            self.process_timesteps(predictor, 0..bulk_input.get_timesteps().start)?;
            let supports_bulk = !encoded_log.has_state_per_row && self.input.legal_lists.is_empty();
            let mut is_processed = false;
            if supports_bulk && let Some(bulk_bytes) = self.bulk_bytes {
                self.result.bulk_bytes = bulk_bytes;
                is_processed = predictor
                    .process_bulk(&bulk_input, &mut self.result.record, job_context)
                    .transpose()?
                    .is_some();
            }
            if is_processed {
                // The scorer's cached summaries have missed the steps of the bulk pass.
                self.scorer = self.input.scoring.map(|scoring| Scorer::new(scoring.top_k, !P::IS_FROZEN));
            } else if P::IS_FROZEN {
                self.predict_in_parallel(predictor.get_model(), episodes)?;
            }
        }
        self.process_timesteps(
            predictor,
            self.result.record.predictions.row_count()..encoded_log.log.row_count(),
        )
    }

    /// Returns the episodes that both start and end in this batch, if they fill one range of timesteps.
    fn find_complete_episodes(&self) -> Option<Range<usize>> {
        let log = self.input.encoded_log.log;
        let continued_count = self.cursors.len();
        let unfinished_count = self.unfinished_episodes.len();
        // If the log is not interleaved, continued episodes come first and unfinished episodes come last.
        let episodes = continued_count..log.episode_count().saturating_sub(unfinished_count);
        let is_contiguous = (!log.is_interleaved() || continued_count + unfinished_count == 0)
            && self.cursors.keys().all(|&episode| episode < continued_count);
        (is_contiguous && !episodes.is_empty()).then_some(episodes)
    }

    /// Predicts complete episodes on all cores. The episodes of a frozen model are independent.
    fn predict_in_parallel<M: RegisteredModel>(&mut self, model: &M, episodes: Range<usize>) -> Result<()> {
        let input = self.input;
        let log = input.encoded_log.log;
        let count_rows =
            |episodes: &Range<usize>| log.get_first_row(episodes.end) - log.get_first_row(episodes.start);
        let row_count = count_rows(&episodes);
        self.result.record.reserve_rows(row_count)?;
        let tasks = split_episodes(log, episodes, ROWS_PER_TASK);
        let predict_episodes = |worker: &mut EvaluationLoop, episodes: Range<usize>| {
            worker.result.record.reserve_rows(count_rows(&episodes))?;
            for episode in episodes {
                worker.process_run(&mut &*model, episode, log.get_episode_rows(episode))?;
            }
            Ok(std::mem::replace(&mut worker.result.record, PredictionRecord::new(input.scoring)))
        };
        let record = &mut self.result.record;
        let append_result = |task_record: PredictionRecord| {
            record.append_record(task_record);
            Ok(())
        };
        let thread_count = resolve_thread_count(None)?.min(row_count.div_ceil(ROWS_PER_TASK));
        let create_worker = || EvaluationLoop::new(input, false);
        parallel_map_ordered(
            input.job_context,
            thread_count,
            tasks,
            create_worker,
            predict_episodes,
            append_result,
        )?;
        if log.is_interleaved() {
            // Reordering copies one vector at a time, of which `probabilities` is the larger.
            memory::ensure_available(row_count * size_of::<f64>())?;
            log.sort_into_training_order(&mut record.predictions.stored);
            log.sort_into_training_order(&mut record.probabilities.stored);
            log.sort_into_training_order(&mut record.ranking_ids.stored);
        }
        Ok(())
    }

    fn process_timesteps<P: Predictor>(&mut self, predictor: &mut P, timesteps: Range<usize>) -> Result<()> {
        self.result.record.reserve_rows(timesteps.len())?;
        for (episode, rows) in self.input.encoded_log.log.iter_episode_runs(timesteps) {
            self.process_run(predictor, episode, rows)?;
        }
        Ok(())
    }

    /// Processes consecutive `rows` of `episode`, and then either ends the episode or stores its cursor.
    #[inline]
    fn process_run<P: Predictor>(
        &mut self,
        predictor: &mut P,
        episode: usize,
        rows: Range<usize>,
    ) -> Result<()> {
        let LoopInput { encoded_log, label_numbers, job_context, .. } = self.input;
        let open_cursor = || P::Model::wrap_cursor(predictor.open_episode(encoded_log.get_player(episode)));
        let mut any_cursor = self.cursors.remove(&episode).unwrap_or_else(open_cursor);
        let cursor = P::Model::unwrap_cursor_mut(&mut any_cursor);
        let ends_episode = rows.end == encoded_log.log.get_episode_rows(episode).end
            && !self.unfinished_episodes.contains(&episode);
        let mut final_state = None;
        let mut status = Ok(());
        for row in rows {
            let state = encoded_log.get_state(row, label_numbers);
            let log_action = encoded_log.log.get_transition(row).action;
            if log_action == NONE {
                final_state = Some(state);
                self.result.record.push_final_state();
                break;
            }
            self.process_step(predictor, cursor, row, state, encoded_log.actions[log_action as usize]);
            if self.result.record.counts.total.is_multiple_of(STEPS_PER_CANCELLATION_CHECK) {
                status = self.check_cancellation_and_memory(predictor.get_model());
                if status.is_err() {
                    break;
                }
            }
        }
        if ends_episode && status.is_ok() {
            predictor.close_episode(cursor, final_state, job_context);
        } else {
            self.cursors.insert(episode, any_cursor);
        }
        status
    }

    #[inline(always)]
    fn process_step<P: Predictor>(
        &mut self,
        predictor: &mut P,
        cursor: &mut <P::Model as Model>::Cursor,
        row: usize,
        state: State,
        action: Id,
    ) {
        let list_id = self.input.encoded_log.log.get_legal_actions().list_ids.get(row);
        let legal_actions = list_id.and_then(|&list_id| self.input.legal_lists.get(list_id as usize));
        let legal_prediction = legal_actions.map(|actions| {
            self.legal_weights.clear();
            let source = predictor.get_model().compute_weights(
                cursor,
                state,
                LegalActions::Only(actions),
                &mut self.legal_weights,
            );
            Prediction::from_weights(&self.legal_weights, source)
        });
        if let Some(scorer) = &mut self.scorer {
            scorer.ranked_actions.clear();
            // The scorer must receive every step to keep its summaries current, even if this score is
            // replaced.
            let mut score = predictor.get_model().score_action(cursor, state, action, scorer);
            if legal_prediction.is_some() {
                score = scorer.score_weights(action, |weights| weights.clone_from(&self.legal_weights));
            }
            let record = &mut self.result.record;
            record.lower_rank_counts.add_steps(&scorer.ranked_actions, action, 1);
            record.ranking_ids.stored.extend(record.rankings.push_ranking(&scorer.ranked_actions));
            self.record_score(score, action, P::IS_FROZEN);
        }
        let unrestricted_prediction = predictor.process_step(cursor, state, action);
        let prediction = legal_prediction.unwrap_or(unrestricted_prediction);
        predictor.get_model().advance_cursor(cursor, state, action);
        self.result.record.counts.add_prediction(prediction, action, 1);
        self.result.record.predictions.stored.push(prediction);
    }

    fn record_score(&mut self, score: ActionScore, action: Id, is_frozen: bool) {
        let record = &mut self.result.record;
        let Some(Scoring { known_action_count, .. }) = &mut record.scoring else { return };
        record.probabilities.stored.push(score.compute_probability(*known_action_count));
        record.top_k_correct_count += u64::from(score.is_in_top_k);
        if !is_frozen {
            // Action ids are assigned in training order, so the highest id so far gives the number of
            // actions.
            *known_action_count = (action as usize + 1).max(*known_action_count);
        }
    }

    fn check_cancellation_and_memory(&mut self, model: &impl Model) -> Result<()> {
        self.input.job_context.report_progress(STEPS_PER_CANCELLATION_CHECK as usize)?;
        let Some((memory_guard, preceding_step_count)) = &mut self.memory_guard else { return Ok(()) };
        let step_count = *preceding_step_count + self.result.record.counts.total;
        memory_guard.check_growth(step_count, || model.state_count(), || model.count_bytes())
    }
}
