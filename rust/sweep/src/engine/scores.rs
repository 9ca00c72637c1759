//! The metrics that are sums over the nodes of a final model, and their accumulation by cell.
//!
//! All arithmetic wraps: an intermediate value of a difference table may overflow, but a total cannot.

use std::ops::{Add, AddAssign, Range, Sub, SubAssign};

use super::lanes::LANE_COUNT;
use super::log_loss::{FixedLogLoss, convert_to_nats};

/// The score of a frozen model on a test set, or the difference between two such scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TestScore {
    pub correct_count: i64,
    pub(super) log_loss: FixedLogLoss,
}

impl TestScore {
    /// Returns the mean log loss in nats a step.
    pub fn get_mean_log_loss(self) -> f64 {
        convert_to_nats(self.log_loss)
    }
}

impl Add for TestScore {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            correct_count: self.correct_count.wrapping_add(other.correct_count),
            log_loss: self.log_loss.wrapping_add(other.log_loss),
        }
    }
}

impl Sub for TestScore {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            correct_count: self.correct_count.wrapping_sub(other.correct_count),
            log_loss: self.log_loss.wrapping_sub(other.log_loss),
        }
    }
}

/// The metrics of one node, or a sum or difference of the metrics of several nodes.
#[derive(Clone, Copy, Default)]
pub struct NodeScore {
    /// The correct online predictions of the node, if it had existed from the start of the training log.
    pub correct_count: i64,
    /// The bytes of the node, minus those of a leaf.
    pub byte_count: i64,
    pub test_score: TestScore,
}

impl AddAssign for NodeScore {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.correct_count = self.correct_count.wrapping_add(other.correct_count);
        self.byte_count = self.byte_count.wrapping_add(other.byte_count);
        self.test_score = self.test_score + other.test_score;
    }
}

impl SubAssign for NodeScore {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        self.correct_count = self.correct_count.wrapping_sub(other.correct_count);
        self.byte_count = self.byte_count.wrapping_sub(other.byte_count);
        self.test_score = self.test_score - other.test_score;
    }
}

/// One entry for each lane, and one for the exclusive end of a range that includes the last lane.
pub type ColumnScores = [NodeScore; LANE_COUNT + 1];

/// A two-dimensional difference array with a `NodeScore` for each column and lane of a task.
///
/// The cells that share a merged node through one plan form a rectangle, so adding the node to all of them
/// takes constant time.
pub struct CellScores {
    differences: Vec<ColumnScores>,
    /// The first column of each plan of the current state, followed by the number of columns.
    pub plan_boundaries: Vec<usize>,
}

impl CellScores {
    pub fn new(column_count: usize) -> Self {
        Self { differences: vec![ColumnScores::default(); column_count + 1], plan_boundaries: Vec::new() }
    }

    /// Adds `score` to `lanes` of every column that uses `plan`.
    #[inline(always)]
    pub fn add_score(&mut self, plan: usize, lanes: Range<usize>, score: NodeScore) {
        let first_column = &mut self.differences[self.plan_boundaries[plan]];
        first_column[lanes.start] += score;
        first_column[lanes.end] -= score;
        let end_column = &mut self.differences[self.plan_boundaries[plan + 1]];
        end_column[lanes.start] -= score;
        end_column[lanes.end] += score;
    }

    /// Returns the sum of the added scores, by column and lane.
    pub fn into_totals(self) -> Vec<ColumnScores> {
        let mut columns = self.differences;
        columns.pop();
        let mut totals = ColumnScores::default();
        for column in &mut columns {
            let mut lane_sum = NodeScore::default();
            for (total, &difference) in totals.iter_mut().zip(&*column) {
                lane_sum += difference;
                *total += lane_sum;
            }
            *column = totals;
        }
        columns
    }
}
