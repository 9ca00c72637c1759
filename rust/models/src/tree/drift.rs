//! Schedules a leaf's searches: after enough errors, or earlier if a CUSUM test detects concept drift.

/// A leaf with `n` steps is searched after `n / STEPS_PER_ERROR` errors, so the total search time is linear.
const STEPS_PER_ERROR: usize = 24;
/// A leaf with `n` steps raises a false alarm at most about once in `n / ALARM_SENSITIVITY` steps.
const ALARM_SENSITIVITY: f64 = 8.0;
/// The tokens that each learned step adds. A search after an alarm costs one token for each step of the leaf.
const TOKENS_PER_STEP: u32 = 6;
const MAX_TOKENS: u32 = 1 << 21;

/// Tracks the prediction errors of one leaf.
#[derive(Clone, Copy, Debug)]
pub struct DriftDetector {
    /// The number of incorrect predictions since the leaf was last searched.
    pub error_count: u32,
    /// The CUSUM statistic: the odds that the leaf's accuracy has recently halved. The minimum is 1.
    pub drift_odds: f32,
}

impl Default for DriftDetector {
    fn default() -> Self {
        Self { error_count: 0, drift_odds: 1.0 }
    }
}

impl DriftDetector {
    pub fn record_correct_prediction(&mut self) {
        self.drift_odds = (self.drift_odds / 2.0).max(1.0);
    }

    /// Records an error, and returns whether the leaf should be searched.
    ///
    /// The leaf has `step_count` steps, of which `majority_count` have its most frequent action.
    pub fn record_error(
        &mut self,
        step_count: usize,
        majority_count: u64,
        search_tokens: &mut TokenBucket,
    ) -> bool {
        let error_rate = 1.0 - majority_count as f64 / (step_count + 1) as f64;
        let drift_odds = f64::from(self.drift_odds) * (1.0 + error_rate) / (2.0 * error_rate);
        let has_alarm = drift_odds * ALARM_SENSITIVITY > step_count as f64
            && search_tokens.try_consume_tokens(step_count);
        self.drift_odds = if has_alarm { 1.0 } else { (drift_odds as f32).min(f32::MAX) };

        self.error_count = self.error_count.saturating_add(1);
        let should_search = has_alarm || self.error_count as usize > step_count / STEPS_PER_ERROR;
        if should_search {
            self.error_count = 0;
        }
        should_search
    }

    pub fn is_valid(&self) -> bool {
        (1.0..=f32::MAX).contains(&self.drift_odds)
    }
}

/// Limits the rate of searches after alarms. Drift that no split explains raises repeated alarms, which would
/// otherwise take quadratic time.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokenBucket {
    pub token_count: u32,
}

impl TokenBucket {
    pub fn add_step_tokens(&mut self) {
        self.token_count = self.token_count.saturating_add(TOKENS_PER_STEP).min(MAX_TOKENS);
    }

    /// Removes `cost` tokens and returns true, or returns false if the bucket has fewer tokens.
    fn try_consume_tokens(&mut self, cost: usize) -> bool {
        let Some(remaining_count) = self.token_count.checked_sub(cost as u32) else { return false };
        self.token_count = remaining_count;
        true
    }
}
