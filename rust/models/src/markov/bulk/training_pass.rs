//! The loop of bulk learning, which splits a log into blocks, counts each block, and advances the merge
//! schedule.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::{Log, Timestep};
use wm_core::slices::filter_branchless;

use super::countdown::Countdown;
use super::links::{LinkCache, TrainingState};
use super::player_links::PlayerLinkCache;
use super::scoring::BulkScorer;
use super::shared_counting::count_shared_rows;
use crate::config::MergeUnit;
use crate::markov::model::Markov;
use crate::markov::schedule::NO_MERGE;
use crate::prediction::Prediction;
use crate::prediction_counts::PredictionCounts;

/// The maximum number of rows in a block. The predictions of one block fit in the L1 cache.
const BLOCK_SIZE: usize = 1 << 12;
/// The maximum number of rows in a block of the countdown. The countdown stores no predictions, and is so
/// fast that locating the episodes of many small blocks would be a significant cost.
const MAX_COUNTDOWN_BLOCK_SIZE: usize = 16 * BLOCK_SIZE;
const BLOCKS_PER_PROGRESS_REPORT: usize = 16;
/// One unit of the countdown's overhead costs about as much as counting this many rows.
const ROWS_PER_OVERHEAD_UNIT: usize = 3;

/// The result of [`Markov::learn_sequence`].
pub struct TrainingOutcome {
    pub prediction_counts: PredictionCounts,
    /// The timestep after the last learned row.
    pub end_timestep: usize,
    /// An error if the job was cancelled. The other fields then describe the rows that were learned until
    /// then.
    pub status: Result<()>,
}

pub struct TrainingPass<'a, 'log> {
    training: TrainingState<'a, 'log>,
    countdown: Option<Countdown>,
    player_link_cache: Option<PlayerLinkCache>,
    /// If `Some`, the prediction of every row is appended. Otherwise predictions go to `block_predictions`.
    stored_predictions: Option<&'a mut Vec<Prediction>>,
    block_predictions: Vec<Prediction>,
    scorer: Option<BulkScorer<'a>>,
    filter_buffer: [Id; BLOCK_SIZE],
}

impl<'a, 'log> TrainingPass<'a, 'log> {
    pub fn new(
        model: &'a mut Markov,
        link_cache: &'a mut LinkCache<'log>,
        stored_predictions: Option<&'a mut Vec<Prediction>>,
        scorer: Option<BulkScorer<'a>>,
        uses_countdown: bool,
    ) -> Self {
        let transition_count = link_cache.sequence.transition_count();
        Self {
            countdown: uses_countdown
                .then(|| Countdown::new(model, transition_count, link_cache.input.states.len())),
            player_link_cache: model.config.per_player.then(|| PlayerLinkCache::new(transition_count)),
            training: TrainingState { model, link_cache, prediction_counts: PredictionCounts::default() },
            stored_predictions,
            block_predictions: Vec::new(),
            scorer,
            filter_buffer: [0; BLOCK_SIZE],
        }
    }

    /// Learns the episodes of the input. If the job is cancelled, the open episodes are counted as ended.
    pub fn learn_blocks(mut self, job_context: &JobContext) -> TrainingOutcome {
        let input = self.training.link_cache.input;
        let timesteps = input.get_timesteps();
        let merges_by_steps = self.training.model.count_until_merge(MergeUnit::Steps) != NO_MERGE;
        let mut episode_ends = &input.log.get_episode_end_timesteps()[input.episodes.clone()];
        let mut timestep = timesteps.start;
        let mut reported_timestep = timesteps.start;
        let mut block_count = 0;
        let mut status = Ok(());
        self.training.model.nodes.removed_nodes = Some(Vec::new());
        while timestep < timesteps.end && status.is_ok() {
            let (block_end, ended_count) = self.find_block_end(timestep, episode_ends);
            let (block_episode_ends, later_episode_ends) = episode_ends.split_at(ended_count);
            if let Some(scorer) = &mut self.scorer {
                scorer.apply_merges(self.training.model);
            }
            self.learn_block(timestep..block_end);
            if let Some(scorer) = &mut self.scorer {
                let TrainingState { model, link_cache, .. } = &self.training;
                scorer.score_rows(
                    model,
                    &link_cache.links,
                    &link_cache.sequence.transition_ids[timestep..block_end],
                );
            }
            if merges_by_steps {
                let step_count = block_end - timestep - count_final_states(input.log, block_episode_ends);
                self.advance_schedule(MergeUnit::Steps, step_count as u64, job_context);
            }
            self.training.model.limit_node_count(job_context);
            self.advance_schedule(MergeUnit::Episodes, ended_count as u64, job_context);
            timestep = block_end;
            episode_ends = later_episode_ends;
            block_count += 1;
            if block_count % BLOCKS_PER_PROGRESS_REPORT == 0 {
                status = job_context.report_progress(timestep - reported_timestep);
                reported_timestep = timestep;
            }
        }
        self.stop_countdown();
        if !merges_by_steps {
            self.advance_schedule(MergeUnit::Steps, self.training.prediction_counts.total, job_context);
        }
        if !episode_ends.is_empty() {
            let ended_count = input.episodes.end - episode_ends.len();
            for _ in ended_count..input.log.count_started_episodes(timestep) {
                self.advance_schedule(MergeUnit::Episodes, 1, job_context);
            }
        }
        self.training.model.nodes.removed_nodes = None;
        self.training.model.nodes.count_moves = None;
        TrainingOutcome { prediction_counts: self.training.prediction_counts, end_timestep: timestep, status }
    }

    /// Returns the end of the block that begins at the timestep `start`, and the number of episodes that end
    /// in it.
    ///
    /// `episode_ends` has the end timesteps of the remaining episodes. No merge is due before the end of the
    /// block.
    fn find_block_end(&self, start: usize, episode_ends: &[Timestep]) -> (usize, usize) {
        let block_size = if self.countdown.is_some() {
            (start / 8).clamp(BLOCK_SIZE, MAX_COUNTDOWN_BLOCK_SIZE)
        } else {
            BLOCK_SIZE
        };
        let model = &self.training.model;
        let rows_until_merge =
            model.count_until_merge(MergeUnit::Steps).min(model.count_rows_until_node_limit());
        let max_rows = rows_until_merge.min(block_size as u64) as usize;
        let max_episodes = model.count_until_merge(MergeUnit::Episodes).min(max_rows as u64) as usize;
        let allowed_ends = &episode_ends[..max_episodes.min(episode_ends.len())];
        let block_end = (start + max_rows).min(allowed_ends[allowed_ends.len() - 1] as usize);
        (block_end, allowed_ends.partition_point(|&episode_end| episode_end as usize <= block_end))
    }

    fn learn_block(&mut self, timesteps: Range<usize>) {
        if let Some(countdown) = &mut self.countdown {
            countdown.learn_rows(&mut self.training, timesteps.clone());
            self.limit_countdown_overhead(timesteps.end);
            return;
        }
        self.block_predictions.clear();
        let predictions = self.stored_predictions.as_deref_mut().unwrap_or(&mut self.block_predictions);
        let block_counts = if let Some(player_link_cache) = &mut self.player_link_cache {
            player_link_cache.count_block(&mut self.training, timesteps.clone(), &mut self.filter_buffer);
            let block_start = predictions.len();
            count_shared_rows(&mut self.training, timesteps, predictions);
            player_link_cache.apply_player_predictions(self.training.model, &mut predictions[block_start..])
        } else {
            link_block(&mut self.training, timesteps.clone(), &mut self.filter_buffer);
            count_shared_rows(&mut self.training, timesteps, predictions)
        };
        self.training.prediction_counts += block_counts;
    }

    /// If the countdown has cost more than plain counting up to `timestep`, switches it to eager mode or
    /// stops it.
    fn limit_countdown_overhead(&mut self, timestep: usize) {
        let Some(countdown) = &mut self.countdown else { return };
        // Credits are small at the start of a log, so the limit includes an allowance that grows with the
        // log.
        let allowance = self.training.link_cache.sequence.transition_ids.len() / 16 + 2 * BLOCK_SIZE;
        if countdown.get_overhead() * ROWS_PER_OVERHEAD_UNIT <= timestep + allowance {
            return;
        }
        if countdown.is_eager() {
            self.stop_countdown();
        } else {
            countdown.enter_eager_mode(&mut self.training);
        }
    }

    fn stop_countdown(&mut self) {
        if let Some(countdown) = self.countdown.take() {
            countdown.finish_counting(&mut self.training);
        }
    }

    /// Advances the merge schedule by `amount` of `unit`, and invalidates the links to the nodes that merges
    /// have removed since the last call.
    fn advance_schedule(&mut self, unit: MergeUnit, amount: u64, job_context: &JobContext) {
        if let Some(countdown) = &mut self.countdown
            && self.training.model.count_until_merge(unit) == amount
        {
            countdown.flush_merge_candidates(&mut self.training, unit);
        }
        let TrainingState { model, link_cache, .. } = &mut self.training;
        model.advance_schedule(unit, amount, job_context);
        let Some(removed_nodes) = &mut model.nodes.removed_nodes else { return };
        for node in removed_nodes.drain(..) {
            if let Some(player_link_cache) = &mut self.player_link_cache {
                player_link_cache.invalidate_links();
            }
            link_cache.unlink_node(node, |transition| {
                if let Some(countdown) = &mut self.countdown {
                    countdown.set_credit(transition, 0);
                }
            });
        }
    }
}

/// Links every transition at `timesteps`. Linking in advance removes the branch from the counting loop, and
/// allows the cache misses of the hash lookups to overlap.
fn link_block(training: &mut TrainingState, timesteps: Range<usize>, filter_buffer: &mut [Id; BLOCK_SIZE]) {
    let TrainingState { model, link_cache, .. } = training;
    let transitions = &link_cache.sequence.transition_ids[timesteps];
    for &transition in
        filter_branchless(transitions, filter_buffer, |transition| !link_cache.is_linked(transition))
    {
        // A transition can occur more than once in the filtered list.
        if !link_cache.is_linked(transition) {
            link_cache.link_transition(model, transition);
        }
    }
}

/// Returns how many of the episodes that end at `episode_ends` have a final state as their last row.
fn count_final_states(log: &Log, episode_ends: &[Timestep]) -> usize {
    let last_rows = episode_ends.iter().map(|&episode_end| log.get_row_at(episode_end as usize - 1));
    last_rows.filter(|&row| log.get_transition(row).action == NONE).count()
}
