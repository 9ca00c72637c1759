//! The most probable actions of each step, and the rank of the true action among them.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};

/// The number of steps at each rank from 2 to `top_k`. Integer counts make the mean reciprocal rank
/// independent of how the steps were divided among batches and threads.
#[derive(Clone, Default)]
pub struct LowerRankCounts(Vec<u64>);

impl LowerRankCounts {
    /// Adds `step_count` steps whose true `action` was predicted by `ranked_actions`.
    #[inline]
    pub fn add_steps(&mut self, ranked_actions: &[Id], action: Id, step_count: u64) {
        if let Some(index) = ranked_actions.iter().skip(1).position(|&ranked| ranked == action) {
            self.0.resize(self.0.len().max(index + 1), 0);
            self.0[index] += step_count;
        }
    }

    pub fn add_counts(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (count, other_count) in self.0.iter_mut().zip(&other.0) {
            *count += other_count;
        }
    }

    /// Returns the sum of `1 / rank` over the `top_k_correct_count` steps that have a rank, including rank 1.
    pub fn sum_reciprocal_ranks(&self, top_k_correct_count: u64) -> f64 {
        let first_rank_count = top_k_correct_count - self.0.iter().sum::<u64>();
        let lower_terms = self.0.iter().zip(2_u32..).map(|(&count, rank)| count as f64 / f64::from(rank));
        first_rank_count as f64 + lower_terms.sum::<f64>()
    }
}

/// Lists of actions in descending order of probability, each padded with `NONE` to the same width.
#[derive(Default)]
pub struct RankingTable {
    /// If 0, no ranking is stored.
    width: usize,
    actions: Vec<Id>,
}

impl RankingTable {
    pub fn new(width: usize) -> Self {
        Self { width, actions: Vec::new() }
    }

    pub fn get_width(&self) -> usize {
        self.width
    }

    pub fn into_flat_vec(self) -> Vec<Id> {
        self.actions
    }

    /// Returns the id of the next ranking.
    pub fn get_next_id(&self) -> Id {
        self.actions.len().checked_div(self.width).unwrap_or(0) as Id
    }

    pub fn get_ranking(&self, id: Id) -> &[Id] {
        &self.actions[id as usize * self.width..][..self.width]
    }

    pub fn try_reserve(&mut self, ranking_count: usize) -> Result<()> {
        Ok(self.actions.try_reserve(ranking_count.saturating_mul(self.width))?)
    }

    /// Appends a ranking that is no longer than the width. Returns its id, or `None` if the width is 0.
    #[inline]
    pub fn push_ranking(&mut self, ranked_actions: &[Id]) -> Option<Id> {
        (self.width > 0).then(|| {
            let id = self.get_next_id();
            let end = self.actions.len() + self.width;
            self.actions.extend(ranked_actions);
            self.actions.resize(end, NONE);
            id
        })
    }

    pub fn append_table(&mut self, other: Self) {
        self.actions.extend(other.actions);
    }
}
