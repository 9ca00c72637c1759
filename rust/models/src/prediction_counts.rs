//! Totals of predictions, by correctness and by source.

use wm_core::ids::Id;

use crate::prediction::{Prediction, PredictionSource};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PredictionCounts {
    pub total: u64,
    pub correct: u64,
    pub merged: u64,
    pub backed_off: u64,
    pub unpredicted: u64,
}

impl PredictionCounts {
    /// Counts `step_count` steps at which `prediction` was made and the player chose `action`.
    #[inline(always)]
    pub fn add_prediction(&mut self, prediction: Prediction, action: Id, step_count: u64) {
        let count_source = |source| step_count * u64::from(prediction.has_source(source));
        self.total += step_count;
        self.correct += step_count * u64::from(prediction.matches_action(action));
        self.merged += count_source(PredictionSource::Merged);
        self.backed_off += count_source(PredictionSource::BackedOff);
        self.unpredicted += count_source(PredictionSource::Unpredicted);
    }
}

impl std::ops::AddAssign for PredictionCounts {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.correct += other.correct;
        self.merged += other.merged;
        self.backed_off += other.backed_off;
        self.unpredicted += other.unpredicted;
    }
}
