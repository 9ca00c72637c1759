//! The input and output of a model's bulk methods, which process many complete episodes in one call.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::{Log, TransitionSequence};

use crate::prediction::Prediction;
use crate::prediction_counts::PredictionCounts;
use crate::rankings::{LowerRankCounts, RankingTable};

/// Complete episodes of a log. `states`, `actions` and `players` map the log's ids to the model's ids.
pub struct BulkInput<'a> {
    pub log: &'a Log,
    /// A range of indices into `Log::get_episode_end_timesteps`.
    pub episodes: Range<usize>,
    pub states: &'a [Id],
    pub actions: &'a [Id],
    pub players: &'a [Id],
}

impl BulkInput<'_> {
    /// Returns the timesteps that the episodes cover.
    pub fn get_timesteps(&self) -> Range<usize> {
        let end_timesteps = self.log.get_episode_end_timesteps();
        let get_start =
            |episode: usize| episode.checked_sub(1).map_or(0, |previous| end_timesteps[previous] as usize);
        get_start(self.episodes.start)..get_start(self.episodes.end)
    }

    /// Calls `TransitionSequence::decode_transition`, and translates its results to the model's ids.
    #[inline(always)]
    pub fn decode_transition(
        &self,
        sequence: &TransitionSequence,
        transition_id: Id,
        history: &mut [Id],
    ) -> (Id, Id) {
        let translate_action = |action: Id| self.actions.get(action as usize).copied().unwrap_or(NONE);
        let (state, action) = sequence.decode_transition(transition_id, history);
        for action in history {
            *action = translate_action(*action);
        }
        (self.states[state as usize], translate_action(action))
    }
}

/// Computes the values at `RowValues::deferred_timesteps`.
pub type RecomputeValues<T> = Box<dyn Fn(&Log, &JobContext) -> Result<Vec<T>> + Send + Sync>;

/// One value for each processed row, including final states, in training order.
///
/// Most callers need only the totals, so a bulk method may defer computing the values of its rows.
#[derive(Default)]
pub struct RowValues<T> {
    /// The values outside `deferred_timesteps`.
    pub stored: Vec<T>,
    pub deferred_timesteps: Range<usize>,
    pub recompute: Option<RecomputeValues<T>>,
}

impl<T: Copy> RowValues<T> {
    pub fn row_count(&self) -> usize {
        self.stored.len() + self.deferred_timesteps.len()
    }

    /// Returns the value for each step of `log`, in storage order.
    pub fn collect_by_step(&self, log: &Log, job_context: &JobContext) -> Result<Vec<T>> {
        let (before, after) = self.stored.split_at(self.deferred_timesteps.start);
        let deferred = self.recompute.as_ref().map(|recompute| recompute(log, job_context)).transpose()?;
        Ok(log.select_step_values([before, &deferred.unwrap_or_default(), after].concat()))
    }
}

/// The parameters of log loss and top-k accuracy.
#[derive(Clone, Copy)]
pub struct Scoring {
    pub top_k: usize,
    /// The number of actions that the model has learned so far.
    pub known_action_count: usize,
    /// The number of ranked actions that are recorded for each step, which may be 0.
    pub ranking_width: usize,
}

/// The scores that the caller of `learn` or `evaluate` requests.
#[derive(Clone, Copy)]
pub struct ScoringRequest {
    pub top_k: usize,
    pub keeps_rankings: bool,
}

impl ScoringRequest {
    /// `known_action_count` and `final_action_count` are the model's numbers of actions before and after.
    pub fn to_scoring(self, known_action_count: usize, final_action_count: usize) -> Scoring {
        // With a `top_k` of 1, a step's ranking is its prediction.
        let has_rankings = self.keeps_rankings && self.top_k > 1;
        let ranking_width = if has_rankings { self.top_k.min(final_action_count) } else { 0 };
        Scoring { top_k: self.top_k, known_action_count, ranking_width }
    }
}

/// The predictions for the processed rows of a log, and their totals.
#[derive(Default)]
pub struct PredictionRecord {
    pub counts: PredictionCounts,
    pub predictions: RowValues<Prediction>,
    /// If `None`, the steps are not scored, and the remaining fields stay empty.
    pub scoring: Option<Scoring>,
    pub top_k_correct_count: u64,
    /// The smoothed probability of each row's action, or 1 for a final state.
    pub probabilities: RowValues<f64>,
    /// The sum of the log losses of the deferred `probabilities`, in nats.
    pub deferred_log_loss: f64,
    pub lower_rank_counts: LowerRankCounts,
    /// The id in `rankings` of each row's ranked actions. Empty if the width of `rankings` is 0.
    pub ranking_ids: RowValues<Id>,
    pub rankings: RankingTable,
}

impl PredictionRecord {
    pub fn new(scoring: Option<Scoring>) -> Self {
        let rankings = RankingTable::new(scoring.map_or(0, |scoring| scoring.ranking_width));
        Self { scoring, rankings, ..Self::default() }
    }

    /// Reserves memory for the values of `row_count` more rows.
    pub fn reserve_rows(&mut self, row_count: usize) -> Result<()> {
        if self.scoring.is_some() {
            self.probabilities.stored.try_reserve(row_count)?;
        }
        if self.rankings.get_width() > 0 {
            self.ranking_ids.stored.try_reserve(row_count)?;
            self.rankings.try_reserve(row_count)?;
        }
        Ok(self.predictions.stored.try_reserve(row_count)?)
    }

    pub fn push_final_state(&mut self) {
        self.predictions.stored.push(Prediction::NONE);
        if self.scoring.is_some() {
            self.probabilities.stored.push(1.0);
            self.ranking_ids.stored.extend(self.rankings.push_ranking(&[]));
        }
    }

    /// Appends the rows of `other`, which has no deferred values.
    pub fn append_record(&mut self, other: Self) {
        self.counts += other.counts;
        self.predictions.stored.extend(other.predictions.stored);
        self.top_k_correct_count += other.top_k_correct_count;
        self.probabilities.stored.extend(other.probabilities.stored);
        self.lower_rank_counts.add_counts(&other.lower_rank_counts);
        let id_offset = self.rankings.get_next_id();
        self.ranking_ids.stored.extend(other.ranking_ids.stored.into_iter().map(|id| id + id_offset));
        self.rankings.append_table(other.rankings);
    }

    /// Returns the sum of the log losses of all rows, in nats.
    pub fn compute_total_log_loss(&self) -> f64 {
        // A logarithm costs many multiplications. Smoothing keeps each probability above 1e-9, so the product
        // of this many cannot underflow.
        const FACTORS_PER_LOGARITHM: usize = 32;
        let chunks = self.probabilities.stored.chunks(FACTORS_PER_LOGARITHM);
        self.deferred_log_loss - chunks.map(|chunk| chunk.iter().product::<f64>().ln()).sum::<f64>()
    }
}
