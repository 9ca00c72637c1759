//! Estimates the distribution of a stream of numbers, and encodes a number relative to that distribution.
//!
//! A number's *rank* is its position among the quantiles, from 0 to `FINE_BIN_COUNT`, by linear
//! interpolation. The rank is independent of units and robust to outliers. Contexts use the rank as a coarse
//! and a fine bin. The network uses the standardized number, and a piecewise-linear function of the rank: a
//! rank of 5 is halfway between the knots at 4 and 6, so it adds half of the embedding of each of those
//! knots.

use super::example::NumericTerm;

pub const FINE_BIN_COUNT: usize = 16;
const KNOT_COUNT: usize = 9;
/// A scale has one input embedding for the standardized number, and one for each knot.
pub const EMBEDDINGS_PER_SCALE: usize = 1 + KNOT_COUNT;
/// A numeric feature has one scale for its value, and one for its change since the previous step.
pub const EMBEDDINGS_PER_FEATURE: usize = 2 * EMBEDDINGS_PER_SCALE;
const MIN_SAMPLE_LEN: usize = 16;
/// A sample of this length discards every second number.
const MAX_SAMPLE_LEN: usize = 512;
/// A refit changes the meaning of the trained embeddings. So once the sample has been full, the statistics
/// are replaced only if the rank of some quantile would change by at least this amount.
const MIN_RANK_DRIFT: f32 = 3.0;
/// A standardized number is clamped to this magnitude.
const MAX_Z_SCORE: f32 = 10.0;
/// The linear term has a larger coefficient than the knots, because it extrapolates beyond the observed
/// range.
const LINEAR_COEFFICIENT: f32 = 2.0;
const KNOT_COEFFICIENT: f32 = 0.5;

#[derive(Clone, Debug, Default)]
pub struct Scale {
    /// A systematic sample: one of every `stride` numbers observed.
    pub sample: Vec<f32>,
    pub stride: u32,
    /// The count of numbers observed since the last sampled number.
    pub skipped_count: u32,
    pub quantiles: [f32; FINE_BIN_COUNT + 1],
    pub mean: f32,
    /// The reciprocal of the standard deviation, or 0 until the numbers are known to vary.
    pub inverse_deviation: f32,
}

impl Scale {
    pub fn observe_number(&mut self, number: f32) {
        self.skipped_count += 1;
        if self.skipped_count < self.stride {
            return;
        }
        self.skipped_count = 0;
        self.sample.push(number);
        if self.sample.len() >= MIN_SAMPLE_LEN && self.sample.len().is_power_of_two() {
            self.refit_statistics();
        }
        if self.sample.len() == MAX_SAMPLE_LEN {
            self.sample = self.sample.iter().copied().step_by(2).collect();
            self.stride = self.stride.max(1).saturating_mul(2);
        }
    }

    fn refit_statistics(&mut self) {
        let sample_len = self.sample.len();
        let mut sorted_sample = self.sample.clone();
        sorted_sample.sort_unstable_by(f32::total_cmp);
        // Winsorizing at the 1st and 99th percentiles prevents one outlier from determining the scale.
        let min_index = sample_len / 100;
        let max_index = sample_len - 1 - sample_len / 100;
        let get_winsorized = |index: usize| sorted_sample[index.clamp(min_index, max_index)];
        let quantiles = std::array::from_fn(|edge| get_winsorized(edge * sample_len / FINE_BIN_COUNT));
        let refitted = Self { quantiles, ..Self::default() };
        let has_drifted = quantiles.iter().any(|&quantile| {
            (self.compute_rank(quantile) - refitted.compute_rank(quantile)).abs() >= MIN_RANK_DRIFT
        });
        if self.stride > 1 && self.inverse_deviation > 0.0 && !has_drifted {
            return;
        }
        let numbers = (0..sample_len).map(|index| f64::from(get_winsorized(index)));
        let mean = numbers.clone().sum::<f64>() / sample_len as f64;
        let variance =
            numbers.map(|number| (number - mean) * (number - mean)).sum::<f64>() / sample_len as f64;
        let deviation = variance.sqrt();
        self.quantiles = quantiles;
        self.mean = mean as f32;
        self.inverse_deviation = if deviation > 1e-30 { (1.0 / deviation) as f32 } else { 0.0 };
    }

    /// Returns the rank of `number`. A number that equals several quantiles has the mean of their ranks.
    pub fn compute_rank(&self, number: f32) -> f32 {
        let less_count = self.quantiles.iter().filter(|&&quantile| quantile < number).count();
        let less_or_equal_count = self.quantiles.iter().filter(|&&quantile| quantile <= number).count();
        if less_count < less_or_equal_count {
            (less_count + less_or_equal_count - 1) as f32 / 2.0
        } else if less_count == 0 {
            0.0
        } else if less_count > FINE_BIN_COUNT {
            FINE_BIN_COUNT as f32
        } else {
            let lower_edge = self.quantiles[less_count - 1];
            let upper_edge = self.quantiles[less_count];
            (less_count - 1) as f32 + (number - lower_edge) / (upper_edge - lower_edge)
        }
    }

    /// Appends the linear term and the two knot terms of `number` to `terms`, each multiplied by `weight`.
    ///
    /// The scale's embeddings start at the index `first_embedding`. A scale without variance appends nothing.
    pub fn append_terms(&self, number: f32, first_embedding: u32, weight: f32, terms: &mut Vec<NumericTerm>) {
        if self.inverse_deviation > 0.0 {
            let z_score = ((number - self.mean) * self.inverse_deviation).clamp(-MAX_Z_SCORE, MAX_Z_SCORE);
            let knot_position = self.compute_rank(number) * ((KNOT_COUNT - 1) as f32 / FINE_BIN_COUNT as f32);
            let lower_knot = (knot_position as u32).min(KNOT_COUNT as u32 - 2);
            let fraction = knot_position - lower_knot as f32;
            let create_term = |offset: u32, coefficient: f32| NumericTerm {
                embedding: first_embedding + offset,
                coefficient: weight * coefficient,
            };
            terms.extend([
                create_term(0, LINEAR_COEFFICIENT * z_score),
                create_term(1 + lower_knot, KNOT_COEFFICIENT * (1.0 - fraction)),
                create_term(2 + lower_knot, KNOT_COEFFICIENT * fraction),
            ]);
        }
    }

    pub fn is_valid(&self) -> bool {
        let mut numbers =
            self.sample.iter().chain(&self.quantiles).chain([&self.mean, &self.inverse_deviation]);
        self.sample.len() < MAX_SAMPLE_LEN
            && self.skipped_count < self.stride.max(1)
            && self.quantiles.is_sorted()
            && numbers.all(|number| number.is_finite())
    }
}
