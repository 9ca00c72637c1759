//! A linear opinion pool: a weighted average of the records' frequencies, which is blended with the network.
//!
//! Suppose that one record gives paper a frequency of 0.75 and rock 0.25, with weight 2, and another record
//! gives scissors 0.67, with weight 1. The *votes* are 1.5, 0.5 and 0.67, so the probability of paper is 1.5
//! / 2.67.
//!
//! An entry's weight is the product of three weights of its context: one for the record's confidence bucket,
//! one for the entry's recency bucket, and one for the bin of its frequency. These few weights converge
//! quickly, and an average is robust to counts that are outside the training distribution. The network is
//! usually more accurate, but not on such counts. So the prediction is a blend of both, with a learned mixing
//! weight.

use super::adagrad::update_step_size;
use super::example::{CONFIDENCE_BUCKET_COUNT, CountTerm, EMBEDDINGS_PER_CONTEXT, Example};

/// The learning rate of the confidence, recency and escape weights.
const LEARNING_RATE: f32 = 0.27;
const FREQUENCY_BIN_LEARNING_RATE: f32 = 0.1;
const BLEND_LEARNING_RATE: f32 = 0.25;
/// Gradients are multiplied by this factor, because `update_step_size` damps a squared-gradient sum below 1.
const GRADIENT_SCALE: f32 = 10.0;
/// The constant that is added to a probability in a denominator, to bound the gradient of an action that is
/// in no record.
const PROBABILITY_EPSILON: f32 = 0.003;
/// The weights are not trained on a step with a lower error, which saves time.
const MIN_ERROR: f32 = 0.005;
const MAX_WEIGHT: f32 = 1e4;
const MIN_WEIGHT: f32 = 1.0 / MAX_WEIGHT;

/// The increase in the initial weight from one confidence bucket to the next.
const INITIAL_CONFIDENCE_SLOPE: f32 = 0.2;
const INITIAL_ESCAPE_VOTE: f32 = 0.15;
const INITIAL_BLEND_ODDS: f32 = 0.35;

/// A positive weight whose logarithm is trained by AdaGrad.
#[derive(Clone, Copy, Debug)]
pub struct PoolWeight {
    pub value: f32,
    pub squared_gradient_sum: f32,
}

impl PoolWeight {
    const fn new(value: f32) -> Self {
        Self { value, squared_gradient_sum: 0.0 }
    }

    #[inline(always)]
    fn apply_gradient(&mut self, learning_rate: f32, gradient: f32) {
        let step =
            learning_rate * gradient * update_step_size(&mut self.squared_gradient_sum, gradient * gradient);
        // The factor is the second-order Taylor approximation of `exp(step)`.
        self.value = (self.value * (1.0 + step + 0.5 * step * step)).clamp(MIN_WEIGHT, MAX_WEIGHT);
    }

    fn is_valid(&self) -> bool {
        (MIN_WEIGHT..=MAX_WEIGHT).contains(&self.value) && self.squared_gradient_sum >= 0.0
    }
}

#[derive(Clone, Debug)]
pub struct Pool {
    /// The pool's weights, with the same indices as the network's count embeddings. No count term refers to
    /// the indices of the confidence embeddings, so those indices hold the weights of the frequency bins.
    pub weights: Vec<PoolWeight>,
    /// The total vote for the actions that are not candidates.
    pub escape_vote: PoolWeight,
    /// The ratio of the pool's mixing weight to the network's mixing weight.
    pub blend_odds: PoolWeight,
}

/// The intermediate values of `Pool::blend_probabilities` that training needs.
#[derive(Clone, Debug, Default)]
pub struct PoolVotes {
    by_term: Vec<f32>,
    by_candidate: Vec<f32>,
    total: f32,
}

impl Pool {
    /// Creates an untrained pool. `weight_count` is the number of the network's count embeddings.
    pub fn new(weight_count: usize) -> Self {
        Self {
            weights: (0..weight_count).map(create_initial_weight).collect(),
            escape_vote: PoolWeight::new(INITIAL_ESCAPE_VOTE),
            blend_odds: PoolWeight::new(INITIAL_BLEND_ODDS),
        }
    }

    /// Sets the weight at `index` to its initial value. The table grows if needed.
    pub fn reset_weight(&mut self, index: usize) {
        self.weights.extend((self.weights.len()..=index).map(create_initial_weight));
        self.weights[index] = create_initial_weight(index);
    }

    /// Returns the pool's fraction of the blend, which is 0 until the pool's weights have had their first
    /// update.
    fn get_mixing_weight(&self) -> f32 {
        let is_trained = self.escape_vote.squared_gradient_sum > 0.0;
        if is_trained { self.blend_odds.value / (1.0 + self.blend_odds.value) } else { 0.0 }
    }

    /// Computes `votes`, and overwrites `blended_probabilities` with the blend for each candidate of
    /// `example`.
    pub fn blend_probabilities(
        &self,
        example: &Example,
        network_probabilities: &[f32],
        votes: &mut PoolVotes,
        blended_probabilities: &mut Vec<f32>,
    ) {
        votes.by_candidate.clear();
        votes.by_candidate.resize(network_probabilities.len(), 0.0);
        let weights = &self.weights[..];
        let candidate_votes = &mut votes.by_candidate[..];
        candidate_votes[0] = self.escape_vote.value;
        votes.by_term.resize(example.count_terms.len(), 0.0);
        for (term, term_vote) in example.count_terms.iter().zip(&mut votes.by_term) {
            let [confidence_weight, recency_weight, bin_weight] =
                get_weight_indices(term).map(|index| weights[index].value);
            let vote = confidence_weight * recency_weight * bin_weight * term.frequency;
            candidate_votes[usize::from(term.candidate)] += vote;
            *term_vote = vote;
        }
        votes.total = candidate_votes.iter().sum();

        let probability_per_vote = self.get_mixing_weight() / votes.total;
        let network_weight = 1.0 - self.get_mixing_weight();
        blended_probabilities.clear();
        blended_probabilities.extend(
            candidate_votes
                .iter()
                .zip(network_probabilities)
                .map(|(vote, probability)| vote * probability_per_vote + probability * network_weight),
        );
    }

    /// Trains `blend_odds` on the log loss of the blend, and the other weights on the log loss of the pool
    /// alone.
    pub fn train_step(&mut self, example: &Example, votes: &PoolVotes, blended_probabilities: &[f32]) {
        let target = usize::from(example.target);
        let pool_probability = votes.by_candidate[target] / votes.total;
        let blended_probability = blended_probabilities[target];
        let odds_gradient = self.get_mixing_weight() * (pool_probability - blended_probability)
            / (blended_probability + PROBABILITY_EPSILON);
        self.blend_odds.apply_gradient(BLEND_LEARNING_RATE, odds_gradient);
        if pool_probability > 1.0 - MIN_ERROR {
            return;
        }
        let scale = GRADIENT_SCALE / (votes.total * (pool_probability + PROBABILITY_EPSILON));
        // `gradients_per_vote` is indexed by whether the vote is for the target, which avoids a branch.
        let gradients_per_vote = [-pool_probability * scale, (1.0 - pool_probability) * scale];
        let learning_rates = [LEARNING_RATE, LEARNING_RATE, FREQUENCY_BIN_LEARNING_RATE];
        let weights = &mut self.weights[..];
        for (term, vote) in example.count_terms.iter().zip(&votes.by_term) {
            let gradient = vote * gradients_per_vote[usize::from(term.candidate == example.target)];
            for (index, learning_rate) in get_weight_indices(term).into_iter().zip(learning_rates) {
                weights[index].apply_gradient(learning_rate, gradient);
            }
        }
        let escape_gradient = self.escape_vote.value * gradients_per_vote[usize::from(target == 0)];
        self.escape_vote.apply_gradient(LEARNING_RATE, escape_gradient);
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.weights[..])
    }

    pub fn is_valid(&self, expected_weight_count: usize) -> bool {
        self.weights.len() == expected_weight_count
            && self.weights.iter().chain([&self.escape_vote, &self.blend_odds]).all(PoolWeight::is_valid)
    }
}

/// Returns the indices of the confidence weight, the recency weight and the frequency bin's weight of `term`.
#[inline(always)]
fn get_weight_indices(term: &CountTerm) -> [usize; 3] {
    let frequency_bin = ((term.frequency * 7.0) as u16).min(CONFIDENCE_BUCKET_COUNT - 1);
    let bin_index = u16::from(term.context_id) * EMBEDDINGS_PER_CONTEXT + frequency_bin;
    [term.frequency_embedding, term.recency_embedding, bin_index].map(usize::from)
}

fn create_initial_weight(index: usize) -> PoolWeight {
    let confidence_bucket = (index as u16 % EMBEDDINGS_PER_CONTEXT).wrapping_sub(CONFIDENCE_BUCKET_COUNT);
    if confidence_bucket < CONFIDENCE_BUCKET_COUNT {
        PoolWeight::new(1.0 + INITIAL_CONFIDENCE_SLOPE * f32::from(confidence_bucket))
    } else {
        PoolWeight::new(1.0)
    }
}
