//! The results of analyses and studies.

use crate::engine::TestScore;

/// The metrics of a final model, frozen, on a test log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestMetrics {
    pub correct_count: i32,
    /// The mean over the steps, in nats.
    pub log_loss: f64,
}

impl TestMetrics {
    /// The value if there is no test log.
    pub const MISSING: Self = Self { correct_count: 0, log_loss: f64::NAN };
}

impl From<TestScore> for TestMetrics {
    fn from(score: TestScore) -> Self {
        Self { correct_count: score.correct_count as i32, log_loss: score.get_mean_log_loss() }
    }
}

/// The metrics of one analysis of one log that do not depend on the cell.
///
/// A log has fewer than 2^31 rows, so every count fits in an `i32`.
#[derive(Debug)]
pub struct BaselineMetrics {
    pub step_count: i32,
    /// The number of steps of the test log, or 0 if there is none.
    pub test_step_count: i32,
    /// The number of steps that took the most frequent action.
    pub majority_count: i32,
    /// The number of steps that repeated the action of the previous step.
    pub repeat_count: i32,
    /// The number of steps that the unmerged model predicted correctly. The other fields also describe that
    /// model.
    pub correct_count: i32,
    pub state_count: i32,
    pub backed_off_count: i32,
    pub unpredicted_count: i32,
    pub byte_count: i64,
    pub test: TestMetrics,
}

/// The metrics of one cell of a grid, or of one model, on one log.
#[derive(Debug)]
pub struct CellMetrics {
    pub correct_count: i32,
    pub state_count: i32,
    pub peak_state_count: i32,
    /// The value of `Learner::count_bytes` for the final model.
    pub byte_count: i64,
    pub test: TestMetrics,
}

/// The results of a study, ordered by log, then by analysis, and then by cell.
#[derive(Default)]
pub struct Metrics {
    pub baselines: Vec<BaselineMetrics>,
    pub cells: Vec<CellMetrics>,
}

impl Metrics {
    pub(crate) fn append_metrics(&mut self, mut other: Self) {
        self.baselines.append(&mut other.baselines);
        self.cells.append(&mut other.cells);
    }
}
