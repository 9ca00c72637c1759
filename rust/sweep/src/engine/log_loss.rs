//! Log loss in fixed point. Integer sums are exact, so a cell's log loss does not depend on the order of its
//! terms or on the number of threads, and cells with the same nodes have the same log loss.

use wm_models::score::ActionScore;

/// A contribution to the mean log loss of a test set, in multiples of `1 / UNITS_PER_NAT` nats a step.
pub type FixedLogLoss = i64;

/// Smoothing keeps the loss of every step below 32 nats, so the mean fits in a `FixedLogLoss`.
const UNITS_PER_NAT: f64 = (1_u64 << 58) as f64;
/// Losses are cached for nodes with fewer visits than this.
const CACHED_VISIT_BOUND: usize = 32;
/// Marks a cache entry that has not been computed. Smoothing makes every loss positive.
const NOT_CACHED: FixedLogLoss = 0;

pub fn convert_to_nats(log_loss: FixedLogLoss) -> f64 {
    log_loss as f64 / UNITS_PER_NAT
}

/// The loss of one test step, as a function of the training counts of the node that predicts the step.
pub struct LogLossTable {
    known_action_count: usize,
    /// `UNITS_PER_NAT` divided by the number of test steps.
    scale: f64,
    /// Indexed by `visit_count * CACHED_VISIT_BOUND + action_count`.
    cache: Vec<FixedLogLoss>,
}

impl LogLossTable {
    pub fn new(known_action_count: usize, test_step_count: usize) -> Self {
        Self {
            known_action_count,
            scale: UNITS_PER_NAT / test_step_count as f64,
            cache: vec![NOT_CACHED; CACHED_VISIT_BOUND * CACHED_VISIT_BOUND],
        }
    }

    /// Returns the loss of an action that a node counted in `action_count` of its `visit_count` visits. If
    /// `visit_count` is 0, returns the loss of a step without a prediction.
    #[inline(always)]
    pub fn get_step_loss(&mut self, action_count: u32, visit_count: u32) -> FixedLogLoss {
        // The frequencies 0 and 1 are common, and share the entries of a node with one visit.
        let is_extreme = (action_count == 0) | (action_count == visit_count);
        let max_count = if is_extreme { 1 } else { u32::MAX };
        let action_count = action_count.min(max_count);
        let visit_count = visit_count.min(max_count);
        let index = visit_count as usize * CACHED_VISIT_BOUND + action_count as usize;
        match self.cache.get(index) {
            Some(&loss) if loss != NOT_CACHED => loss,
            _ => {
                let loss = self.compute_step_loss(action_count, visit_count);
                if let Some(entry) = self.cache.get_mut(index) {
                    *entry = loss;
                }
                loss
            }
        }
    }

    fn compute_step_loss(&self, action_count: u32, visit_count: u32) -> FixedLogLoss {
        let score =
            ActionScore { weight: action_count.into(), total_weight: visit_count.into(), is_in_top_k: false };
        // Adding 0.5 makes the truncating cast round to the nearest integer.
        (0.5 - score.compute_probability(self.known_action_count).ln() * self.scale) as FixedLogLoss
    }
}
