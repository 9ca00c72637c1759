//! The split criterion, and its value under the null hypothesis that no input is informative.

use crate::counts::Histogram;

/// The decrease in Gini impurity times the step count, minus its expectation for a random partition.
///
/// It is a fixed-point number in units of `1 / GAIN_SCALE`. Entropy is not used, because its bias is hard to
/// correct when most actions are rare.
pub type Gain = u32;
const GAIN_SCALE: f64 = 1024.0;

/// The sufficient statistics for the Gini impurity of a set of steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub step_count: u64,
    /// The sum over actions of the squared count.
    pub sum_of_squares: u64,
}

impl Moments {
    pub fn from_histogram(actions: &Histogram) -> Self {
        Self { step_count: sum_count_powers(actions, 1), sum_of_squares: sum_count_powers(actions, 2) }
    }

    /// Returns the expected number of correct predictions when predicting in proportion to the action counts.
    fn compute_purity(self) -> f64 {
        // `sum_of_squares` and `step_count` fit in 63 bits, and a signed integer converts to `f64` in one
        // instruction.
        self.sum_of_squares as i64 as f64 / self.step_count.max(1) as i64 as f64
    }
}

/// Computes the gains of partitions of one set of steps, with the terms that those gains share precomputed.
pub struct GainCalculator {
    pub parent_moments: Moments,
    parent_purity: f64,
    /// The expected increase in purity for a random partition.
    random_increase: f64,
}

impl GainCalculator {
    pub fn new(parent_moments: Moments) -> Self {
        let parent_purity = parent_moments.compute_purity();
        let step_count = parent_moments.step_count as f64;
        let random_increase = (step_count - parent_purity) / (step_count - 1.0).max(1.0);
        Self { parent_moments, parent_purity, random_increase }
    }

    /// Returns the gain of separating the subset with `yes_moments` from the parent's other steps.
    ///
    /// `dot_product` is the sum over actions of the count in the subset times the count in the parent.
    #[inline]
    pub fn compute_gain(&self, yes_moments: Moments, dot_product: u64) -> Gain {
        let no_moments = Moments {
            step_count: self.parent_moments.step_count - yes_moments.step_count,
            sum_of_squares: self.parent_moments.sum_of_squares + yes_moments.sum_of_squares - 2 * dot_product,
        };
        let split_purity = yes_moments.compute_purity() + no_moments.compute_purity();
        ((split_purity - self.parent_purity - self.random_increase) * GAIN_SCALE) as Gain
    }
}

fn sum_count_powers(actions: &Histogram, exponent: u32) -> u64 {
    actions.iter().map(|(_, count)| count.pow(exponent)).sum()
}

/// Returns the gain of a split whose two leaves have the counts `yes_actions` and `no_actions`.
pub fn compute_split_gain(yes_actions: &Histogram, no_actions: &Histogram) -> Gain {
    let yes_moments = Moments::from_histogram(yes_actions);
    let no_moments = Moments::from_histogram(no_actions);
    let dot_product: u64 =
        yes_actions.iter().map(|(action, count)| count * no_actions.get_count(action)).sum();
    let parent_moments = Moments {
        step_count: yes_moments.step_count + no_moments.step_count,
        sum_of_squares: yes_moments.sum_of_squares + 2 * dot_product + no_moments.sum_of_squares,
    };
    GainCalculator::new(parent_moments).compute_gain(yes_moments, yes_moments.sum_of_squares + dot_product)
}

/// Estimates the highest gain among `test_count` uninformative tests on a leaf with the counts `actions`.
pub fn estimate_null_gain(actions: &Histogram, test_count: usize) -> f64 {
    /// Even when the variance is near 0, a few steps can have the same action by chance.
    const MIN_NULL_GAIN: f64 = 0.75;
    let step_count = sum_count_powers(actions, 1) as f64;
    // The probabilities that two, and that three, randomly drawn steps have the same action.
    let pair_probability = sum_count_powers(actions, 2) as f64 / (step_count * step_count);
    let triple_probability = sum_count_powers(actions, 3) as f64 / (step_count * step_count * step_count);
    // The variance of an uninformative test's gain is twice this value.
    let half_variance = pair_probability - 2.0 * triple_probability + pair_probability * pair_probability;
    // `f64::ln` is avoided, because it differs between platforms.
    let log_test_count = std::f64::consts::LN_2 * f64::from(test_count.max(1).ilog2());
    (MIN_NULL_GAIN + half_variance.max(0.0).sqrt() * (1.0 + log_test_count)) * GAIN_SCALE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_example_in_module_documentation() {
        let create_histogram = |counts: &[_]| Histogram::from_saved(counts, 2).unwrap();
        let gain = compute_split_gain(&create_histogram(&[(0, 2)]), &create_histogram(&[(1, 6)]));
        let null_gain = estimate_null_gain(&create_histogram(&[(0, 2), (1, 6)]), 2);
        assert!((f64::from(gain) / GAIN_SCALE - 2.57).abs() < 0.005);
        assert!((null_gain / GAIN_SCALE - 1.38).abs() < 0.005);
    }
}
