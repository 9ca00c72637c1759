//! The adaptive significance threshold of a split.

/// The multiple of the null gain that a split's gain must exceed.
///
/// No fixed value suits every log: two or three steps are sufficient evidence for a deterministic agent, but
/// are misleading for a noisy player. So the leaves of marginal splits are compared with their parents on
/// later steps. The value decreases when such a leaf is more accurate than its parent, and increases when it
/// is less accurate.
#[derive(Clone, Copy, Debug)]
pub struct CriticalValue(pub f64);

impl Default for CriticalValue {
    fn default() -> Self {
        Self(2.0)
    }
}

impl CriticalValue {
    const MIN: f64 = 0.75;
    const MAX: f64 = 6.0;
    /// An increase is larger than a decrease, so the value rises if marginal splits do not improve accuracy.
    const INCREASE_FACTOR: f64 = 1.045;
    const DECREASE_FACTOR: f64 = 1.0 / 1.03;
    /// The primary columns are the context of the Augmented Model, and are far more often informative.
    const PRIMARY_FACTOR: f64 = 0.4;

    /// Returns the multiple for a split on a feature or on the previous action.
    pub fn get_primary_multiple(self) -> f64 {
        self.0 * Self::PRIMARY_FACTOR
    }

    /// Returns the multiple for a split on any column that is not primary.
    pub fn get_secondary_multiple(self) -> f64 {
        self.0.max(1.0)
    }

    /// Adapts to a step for which a leaf of a marginal split and its parent both made a prediction.
    pub fn record_comparison(&mut self, is_leaf_correct: bool, is_parent_correct: bool) {
        if is_leaf_correct != is_parent_correct {
            let factor = if is_leaf_correct { Self::DECREASE_FACTOR } else { Self::INCREASE_FACTOR };
            self.0 = (self.0 * factor).clamp(Self::MIN, Self::MAX);
        }
    }

    pub fn is_valid(self) -> bool {
        (Self::MIN..=Self::MAX).contains(&self.0)
    }
}
