//! The network's weights, and its forward and backward passes.
//!
//! A candidate's score is the sum of two terms, each with one ReLU layer:
//!
//! - The *count layer* sums the embeddings of the candidate's counts, and is multiplied by the output
//!   weights. Its weights are shared by all actions, so it supports any number of actions.
//! - The *hidden layer* sums the embeddings of the inputs, and is multiplied by the action's embedding. It
//!   generalizes to combinations of inputs that have no record.
//!
//! The input embeddings also add offsets to the count layer and to the output weights, so that the
//! reliability of a count can depend on the inputs.

use fearless_simd::{Level, Simd, dispatch};
use wm_core::ids::Id;

use super::adagrad::{EmbeddingTable, Gradient, generate_weights};
use super::context::CONTEXT_ID_COUNT;
use super::example::{COMMON_ACTION_COUNT, CONFIDENCE_BUCKET_COUNT, CountTerm, Example, get_context_id};
use super::math::approximate_exp;
use super::simd_vector::{Block, Vector};

/// An input embedding has two blocks for the hidden layer, one for the count layer and one for the output
/// weights.
pub const INPUT_BLOCK_COUNT: usize = 4;
/// The number of action embeddings. An action whose id is at least this value has no action embedding.
const EMBEDDED_ACTION_COUNT: usize = 64;
/// `NONE` and each common action have a bias, and the other actions share one more.
const BIAS_COUNT: usize = COMMON_ACTION_COUNT + 2;

// `HIDDEN_LAYER_BIAS` and `COUNT_LAYER_BIAS` are positive, so that each ReLU has a nonzero initial gradient.
// Saved weights depend on both values.
const HIDDEN_LAYER_BIAS: f32 = 0.1;
const COUNT_LAYER_BIAS: f32 = 0.4;

// The maximum magnitudes of the initial weights.
const INITIAL_BIAS_SCALE: f32 = 0.3;
const INITIAL_OUTPUT_SCALE: f32 = 0.2;
const INITIAL_ACTION_SCALE: f32 = 0.35;

/// The backward pass skips an incorrect candidate with a lower probability.
const MIN_CANDIDATE_PROBABILITY: f32 = 0.003;
/// The backward pass skips an example whose remaining incorrect candidates have a lower total probability.
const MIN_TOTAL_ERROR: f32 = 0.01;

// The learning rate of each kind of weight.
const CONFIDENCE_RATE: f32 = 0.025;
const FREQUENCY_RATE: f32 = 0.4;
const RECENCY_RATE: f32 = 0.035;
const BIAS_RATE: f32 = 0.11;
const OUTPUT_RATE: f32 = 0.015;
const INPUT_RATE: f32 = 0.07;
const LINEAR_TERM_RATE: f32 = 0.18;
const KNOT_RATE: f32 = 0.5;
const ACTION_RATE: f32 = 0.3;
/// The factor on the gradient of the block of an input embedding that offsets the output weights.
const OUTPUT_OFFSET_GRADIENT_SCALE: f32 = 0.09;

#[derive(Clone, Debug, Default)]
pub struct Layers {
    /// `EMBEDDINGS_PER_CONTEXT` embeddings for each context id.
    pub counts: EmbeddingTable<1>,
    /// The count layer's bias for each action, indexed by `get_bias_index`.
    pub biases: EmbeddingTable<1>,
    /// The output weights of the count layer, as a single embedding.
    pub output: EmbeddingTable<1>,
    pub inputs: EmbeddingTable<INPUT_BLOCK_COUNT>,
    /// The output weights of the hidden layer for each action, indexed by `to_table_index`.
    pub actions: EmbeddingTable<2>,
}

/// The result of a forward pass, and the intermediate values that the backward pass needs.
#[derive(Clone, Debug, Default)]
pub struct ForwardPass {
    /// The probability of each candidate.
    pub probabilities: Vec<f32>,
    hidden_layer: [Block; 2],
    /// The output weights, including the offsets from the input embeddings.
    output_weights: [Block; 1],
    /// The count layer of each candidate. The backward pass overwrites each layer with its gradient.
    count_layers: Vec<[Block; 1]>,
    /// The squared norm of each gradient in `count_layers`, or 0 if the backward pass skipped the candidate.
    squared_gradient_norms: Vec<f32>,
}

/// The effect of each context on a score or on the loss, indexed by context id.
pub type ContextEffects = [f32; CONTEXT_ID_COUNT];

/// Maps `NONE` to 0, and any other `id` to `id + 1`.
pub fn to_table_index(id: Id) -> usize {
    id.wrapping_add(1) as usize
}

fn get_bias_index(action: Id) -> usize {
    to_table_index(action).min(BIAS_COUNT - 1)
}

impl Layers {
    /// Creates the initial weights.
    /// Count and input embeddings are added later, as contexts and values appear.
    pub fn new() -> Self {
        let output_weights =
            std::array::from_fn(
                |unit| if unit % 2 == 0 { INITIAL_OUTPUT_SCALE } else { -INITIAL_OUTPUT_SCALE },
            );
        Self {
            biases: (0..BIAS_COUNT).map(|_| generate_weights(u32::MAX.into(), INITIAL_BIAS_SCALE)).collect(),
            output: EmbeddingTable::from_iter([[Block(output_weights)]]),
            actions: (0..=EMBEDDED_ACTION_COUNT)
                .map(|index| generate_weights(!index as u64, INITIAL_ACTION_SCALE))
                .collect(),
            ..Self::default()
        }
    }

    /// Computes the probability of each candidate of `example` into `pass`.
    pub fn run_forward_pass(&self, example: &Example, pass: &mut ForwardPass) {
        dispatch!(Level::new(), simd => self.run_forward_pass_simd(simd, example, pass));
    }

    /// Takes one gradient step toward `example.target`, with every learning rate multiplied by `rate_scale`.
    ///
    /// `pass` must hold the forward pass of `example`.
    /// Each context's effect on the loss is added to `effects`.
    pub fn run_backward_pass(
        &mut self,
        example: &Example,
        pass: &mut ForwardPass,
        rate_scale: f32,
        effects: Option<&mut ContextEffects>,
    ) {
        dispatch!(Level::new(), simd => {
            self.run_backward_pass_simd(simd, example, pass, rate_scale, effects)
        });
    }

    /// Returns how much each context's count term increased the score of `candidate` in `pass`.
    pub fn compute_contributions(
        &self,
        example: &Example,
        pass: &ForwardPass,
        candidate: usize,
    ) -> ContextEffects {
        let mut contributions = ContextEffects::default();
        dispatch!(Level::baseline(), simd => {
            let count_layer = Vector::from_blocks(simd, &pass.count_layers[candidate]);
            let output_weights = Vector::from_blocks(simd, &pass.output_weights);
            let score_gradient = output_weights.mask_inactive_units(count_layer);
            for term in example.count_terms.iter().filter(|term| usize::from(term.candidate) == candidate) {
                let term_vector = self.embed_count_term(simd, term);
                contributions[usize::from(term.context_id)] = score_gradient.compute_dot_product(term_vector);
            }
        });
        contributions
    }

    /// Moves every weight by `fraction` of its difference from `target`, which must have the same shape.
    pub fn interpolate_toward(&mut self, target: &Self, fraction: f32) {
        dispatch!(Level::new(), simd => {
            self.counts.interpolate_toward(simd, &target.counts, fraction);
            self.biases.interpolate_toward(simd, &target.biases, fraction);
            self.output.interpolate_toward(simd, &target.output, fraction);
            self.inputs.interpolate_toward(simd, &target.inputs, fraction);
            self.actions.interpolate_toward(simd, &target.actions, fraction);
        });
    }

    /// Returns the vector that `term` adds to its candidate's count layer.
    #[inline(always)]
    fn embed_count_term<S: Simd>(&self, simd: S, term: &CountTerm) -> Vector<S, 1> {
        let frequency_vector = self.counts.get(simd, term.frequency_embedding.into()) * term.frequency;
        self.counts.get(simd, term.recency_embedding.into()) + frequency_vector
    }

    #[inline(always)]
    fn sum_input_embeddings<S: Simd>(&self, simd: S, example: &Example) -> Vector<S, INPUT_BLOCK_COUNT> {
        let mut sum = Vector::from_scalar(simd, 0.0);
        for &embedding in &example.input_embeddings {
            sum = sum + self.inputs.get(simd, embedding as usize);
        }
        for term in &example.numeric_terms {
            sum = sum + self.inputs.get(simd, term.embedding as usize) * term.coefficient;
        }
        sum
    }

    #[inline(always)]
    pub(super) fn run_forward_pass_simd<S: Simd>(&self, simd: S, example: &Example, pass: &mut ForwardPass) {
        let [hidden_low, hidden_high, count_offset, output_offset] =
            self.sum_input_embeddings(simd, example).0;
        let hidden_layer =
            (Vector([hidden_low, hidden_high]) + Vector::from_scalar(simd, HIDDEN_LAYER_BIAS)).apply_relu();
        hidden_layer.store_blocks(&mut pass.hidden_layer);
        let output_weights = Vector([output_offset]) + self.output.get(simd, 0);
        output_weights.store_blocks(&mut pass.output_weights);

        // The part of the count layer that is the same for every candidate.
        let mut shared_sum = Vector([count_offset]) + Vector::from_scalar(simd, COUNT_LAYER_BIAS);
        for &embedding in &example.confidence_embeddings {
            shared_sum = shared_sum + self.counts.get(simd, embedding.into());
        }
        pass.count_layers.resize(example.candidates.len(), Default::default());
        pass.probabilities.resize(example.candidates.len(), 0.0);
        let count_layers = &mut pass.count_layers[..];
        let scores = &mut pass.probabilities[..];
        for (count_layer, &action) in count_layers.iter_mut().zip(&example.candidates) {
            (shared_sum + self.biases.get(simd, get_bias_index(action))).store_blocks(count_layer);
        }
        for term in &example.count_terms {
            let count_layer = &mut count_layers[usize::from(term.candidate)];
            (Vector::from_blocks(simd, count_layer) + self.embed_count_term(simd, term))
                .store_blocks(count_layer);
        }
        for ((count_layer, score), &action) in
            count_layers.iter_mut().zip(&mut *scores).zip(&example.candidates)
        {
            let units = Vector::from_blocks(simd, count_layer).apply_relu();
            units.store_blocks(count_layer);
            *score = units.compute_dot_product(output_weights);
            let action_index = to_table_index(action);
            if action_index < self.actions.len() {
                *score += hidden_layer.compute_dot_product(self.actions.get(simd, action_index));
            }
        }
        apply_softmax(scores);
    }

    #[inline(always)]
    pub(super) fn run_backward_pass_simd<S: Simd>(
        &mut self,
        simd: S,
        example: &Example,
        pass: &mut ForwardPass,
        rate_scale: f32,
        effects: Option<&mut ContextEffects>,
    ) {
        let target = usize::from(example.target);
        let total_error = compute_total_error(&pass.probabilities, target);
        if total_error < MIN_TOTAL_ERROR {
            return;
        }
        // The hidden layer is the gradient of a score with respect to the action's embedding.
        let action_gradient = Gradient::new(Vector::from_blocks(simd, &pass.hidden_layer));
        let output_weights = Vector::from_blocks(simd, &pass.output_weights);
        let mut output_gradient = Vector::from_scalar(simd, 0.0);
        let mut shared_gradient = Vector::from_scalar(simd, 0.0);
        let mut hidden_gradient = Vector::from_scalar(simd, 0.0);
        pass.squared_gradient_norms.clear();
        pass.squared_gradient_norms.resize(example.candidates.len(), 0.0);
        let count_layers = &mut pass.count_layers[..];
        let squared_gradient_norms = &mut pass.squared_gradient_norms[..];
        for (candidate, (&action, &probability)) in
            example.candidates.iter().zip(&pass.probabilities).enumerate()
        {
            if candidate != target && probability < MIN_CANDIDATE_PROBABILITY {
                continue;
            }
            let error = if candidate == target { total_error } else { -probability };
            let units = Vector::from_blocks(simd, &count_layers[candidate]);
            output_gradient = output_gradient + units * error;
            let gradient = Gradient::new((output_weights * error).mask_inactive_units(units));
            gradient.vector.store_blocks(&mut count_layers[candidate]);
            squared_gradient_norms[candidate] = gradient.squared_norm;
            shared_gradient = shared_gradient + gradient.vector;
            self.biases.apply_gradient(simd, get_bias_index(action), rate_scale * BIAS_RATE, 1.0, gradient);
            let action_index = to_table_index(action);
            if action_index < self.actions.len() {
                hidden_gradient = hidden_gradient + self.actions.get(simd, action_index) * error;
                self.actions.apply_gradient(
                    simd,
                    action_index,
                    rate_scale * ACTION_RATE,
                    error,
                    action_gradient,
                );
            }
        }
        self.output.apply_gradient(simd, 0, rate_scale * OUTPUT_RATE, 1.0, Gradient::new(output_gradient));
        self.update_count_embeddings(simd, example, pass, shared_gradient, rate_scale, effects);

        let [hidden_low, hidden_high] = hidden_gradient.mask_inactive_units(action_gradient.vector).0;
        let [count_offset] = shared_gradient.0;
        let [output_offset] = (output_gradient * OUTPUT_OFFSET_GRADIENT_SCALE).0;
        let input_gradient = Gradient::new(Vector([hidden_low, hidden_high, count_offset, output_offset]));
        self.update_input_embeddings(simd, example, input_gradient, rate_scale);
    }

    /// Trains the count embeddings. `pass.count_layers` must hold the gradient of each candidate's count
    /// layer, and `shared_gradient` the sum of those gradients.
    #[inline(always)]
    fn update_count_embeddings<S: Simd>(
        &mut self,
        simd: S,
        example: &Example,
        pass: &ForwardPass,
        shared_gradient: Vector<S, 1>,
        rate_scale: f32,
        mut effects: Option<&mut ContextEffects>,
    ) {
        let count_gradients = &pass.count_layers[..];
        let squared_gradient_norms = &pass.squared_gradient_norms[..];
        // The entries of a record share one frequency embedding, so their gradients are summed into one
        // update.
        let mut frequency_gradients = [Vector::from_scalar(simd, 0.0); CONTEXT_ID_COUNT];
        for term in &example.count_terms {
            let candidate = usize::from(term.candidate);
            let squared_norm = squared_gradient_norms[candidate];
            if squared_norm > 0.0 {
                let vector = Vector::from_blocks(simd, &count_gradients[candidate]);
                let context_id = usize::from(term.context_id);
                if let Some(effects) = &mut effects {
                    effects[context_id] += vector.compute_dot_product(self.embed_count_term(simd, term));
                }
                frequency_gradients[context_id] = frequency_gradients[context_id] + vector * term.frequency;
                let gradient = Gradient { vector, squared_norm };
                let embedding = term.recency_embedding.into();
                self.counts.apply_gradient(simd, embedding, rate_scale * RECENCY_RATE, 1.0, gradient);
            }
        }
        let shared_gradient = Gradient::new(shared_gradient);
        for &embedding in &example.confidence_embeddings {
            self.counts.apply_gradient(
                simd,
                embedding.into(),
                rate_scale * CONFIDENCE_RATE,
                1.0,
                shared_gradient,
            );
            let frequency_embedding = usize::from(embedding + CONFIDENCE_BUCKET_COUNT);
            let gradient = Gradient::new(frequency_gradients[get_context_id(embedding)]);
            self.counts.apply_gradient(simd, frequency_embedding, rate_scale * FREQUENCY_RATE, 1.0, gradient);
        }
    }

    /// Trains the input embeddings of `example`. `gradient` is the gradient of their sum.
    #[inline(always)]
    fn update_input_embeddings<S: Simd>(
        &mut self,
        simd: S,
        example: &Example,
        gradient: Gradient<S, INPUT_BLOCK_COUNT>,
        rate_scale: f32,
    ) {
        for &embedding in &example.input_embeddings {
            self.inputs.apply_gradient(simd, embedding as usize, rate_scale * INPUT_RATE, 1.0, gradient);
        }
        let rates = [LINEAR_TERM_RATE, KNOT_RATE, KNOT_RATE].iter().cycle();
        for (term, rate) in example.numeric_terms.iter().zip(rates) {
            self.inputs.apply_gradient(
                simd,
                term.embedding as usize,
                rate_scale * rate,
                term.coefficient,
                gradient,
            );
        }
    }

    pub fn count_bytes(&self) -> usize {
        self.counts.count_bytes()
            + self.biases.count_bytes()
            + self.output.count_bytes()
            + self.inputs.count_bytes()
            + self.actions.count_bytes()
    }

    /// Returns the length of each embedding table.
    pub fn get_shape(&self) -> [usize; 5] {
        [self.counts.len(), self.biases.len(), self.output.len(), self.inputs.len(), self.actions.len()]
    }

    pub fn is_valid(&self) -> bool {
        self.biases.len() == BIAS_COUNT && self.output.len() == 1
    }
}

/// Sums the probabilities of the incorrect candidates that the backward pass does not skip.
///
/// This sum is used as the error of `target`, so that the errors sum to 0. Otherwise all scores would drift
/// upward.
#[inline(always)]
fn compute_total_error(probabilities: &[f32], target: usize) -> f32 {
    probabilities
        .iter()
        .enumerate()
        .filter(|&(candidate, _)| candidate != target)
        .map(|(_, &probability)| if probability >= MIN_CANDIDATE_PROBABILITY { probability } else { 0.0 })
        .sum()
}

#[inline(always)]
fn apply_softmax(scores: &mut [f32]) {
    let max_score = scores.iter().fold(f32::MIN, |max, &score| if score > max { score } else { max });
    for score in &mut *scores {
        *score = approximate_exp(*score - max_score);
    }
    let inverse_sum = 1.0 / scores.iter().sum::<f32>();
    for score in scores {
        *score *= inverse_sum;
    }
}
