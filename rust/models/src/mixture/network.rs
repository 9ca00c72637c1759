//! Trains the network's layers on each new step and on replayed steps, and averages their weights over time.
//!
//! **Replay.** A step is replayed with the counts that it had originally, because the current counts include
//! its action. Dropout of records and inputs prevents overfitting, and simulates a new player or level.
//!
//! **Averaging.** The latest weights are biased toward the latest steps, which helps only while learning
//! continues. So frozen episodes use a running average of the weights (Polyak averaging).
//!
//! **State-only examples.** If states have measurements, the previous action is highly predictive of the
//! next, and an imitator that relies on it cannot recover from its own errors (the copycat problem). So the
//! network also trains on examples without counts or history. Such states rarely recur, so each one is
//! replayed many times.

use super::adagrad::generate_weights;
use super::budget::MemoryBudget;
use super::context::CONTEXT_ID_COUNT;
use super::example::{EMBEDDINGS_PER_CONTEXT, Example, get_context_embeddings};
use super::example_buffer::ExampleBuffer;
use super::inputs;
use super::layers::{ContextEffects, ForwardPass, Layers, to_table_index};
use super::math::hash_pair;

/// The exclusive upper bound on the table index of an input value that has an embedding.
const MAX_EMBEDDED_VALUES: usize = 256;
/// The maximum magnitude of the initial weights of a count embedding.
const INITIAL_COUNT_SCALE: f32 = 0.02;

const MAX_BUFFERED_EXAMPLES: usize = 768;
/// Replay is less useful in a long log, so after this many steps only half of the steps are buffered and
/// replayed.
const FULL_REPLAY_STEP_COUNT: u64 = 49_152;
/// A step triggers a replay only if its error exceeds this value, which saves time on predictable logs.
const MIN_REPLAY_ERROR: f32 = 0.015;
const REPLAY_RATE_SCALE: f32 = 0.4;
const RECORD_DROPOUT_RATE: f32 = 0.45;
const INPUT_DROPOUT_RATE: f32 = 0.45;

const STATE_ONLY_REPLAYS_PER_STEP: usize = 12;
const STATE_ONLY_RATE_SCALE: f32 = 1.5;

/// The number of trained steps at which averaging starts.
const FIRST_AVERAGING_STEP: u64 = 1024;
/// The average spans about this fraction of the trained steps, up to `MAX_AVERAGING_SPAN` steps.
const AVERAGING_SPAN_FRACTION: f32 = 0.1;
const MAX_AVERAGING_SPAN: f32 = 16384.0;

/// Reusable buffers for a replayed example and its forward pass.
#[derive(Clone, Debug, Default)]
pub struct ReplayScratch {
    example: Example,
    pass: ForwardPass,
}

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub layers: Layers,
    /// The running average of `layers`, or `None` until averaging starts.
    pub averaged_layers: Option<Layers>,
    /// `embedding_indices[input][to_table_index(value)]` is the index of the value's embedding in
    /// `layers.inputs`.
    pub embedding_indices: Vec<Vec<u32>>,
    /// The number of steps trained on, excluding replays.
    pub step_count: u64,
    pub examples: ExampleBuffer,
    pub state_only_examples: ExampleBuffer,
}

impl Network {
    pub fn new(row_width: usize) -> Self {
        Self { layers: Layers::new(), embedding_indices: vec![Vec::new(); row_width], ..Self::default() }
    }

    /// Returns the averaged layers if `is_frozen` and averaging has started, and otherwise the latest layers.
    pub fn get_layers(&self, is_frozen: bool) -> &Layers {
        self.averaged_layers.as_ref().filter(|_| is_frozen).unwrap_or(&self.layers)
    }

    fn iter_layers_mut(&mut self) -> impl Iterator<Item = &mut Layers> {
        std::iter::once(&mut self.layers).chain(&mut self.averaged_layers)
    }

    /// Initializes the count embeddings of `context_id`, overwriting those of a removed context with that id.
    pub fn reset_context_weights(&mut self, context_id: u8) {
        for layers in self.iter_layers_mut() {
            for index in get_context_embeddings(context_id) {
                layers.counts.reset_embedding(index, generate_weights(index as u64, INITIAL_COUNT_SCALE));
            }
        }
    }

    /// Appends `count` input embeddings with zero weights, and returns the index of the first.
    pub fn allocate_input_embeddings(&mut self, count: usize) -> u32 {
        let first_index = self.layers.inputs.len();
        for layers in self.iter_layers_mut() {
            layers.inputs.reset_embedding(first_index + count - 1, Default::default());
        }
        first_index as u32
    }

    /// Overwrites `embeddings` with the indices of the embeddings of the values in `row`.
    ///
    /// Returns whether some value is eligible for an embedding but has none.
    pub fn find_input_embeddings(&self, row: &[u32], embeddings: &mut Vec<u32>) -> bool {
        embeddings.resize(row.len(), 0);
        let output = &mut embeddings[..];
        let mut output_len = 0;
        let mut has_missing_embeddings = false;
        for (input, (indices, &value)) in self.embedding_indices.iter().zip(row).enumerate() {
            // This loop body is branch-free, because a branch on `embedding` would often be mispredicted.
            let value_index = to_table_index(value);
            let embedding = indices.get(value_index);
            output[output_len] = *embedding.unwrap_or(&0);
            output_len += usize::from(embedding.is_some());
            has_missing_embeddings |= embedding.is_none()
                & (value_index < MAX_EMBEDDED_VALUES)
                & inputs::is_embeddable(input, row.len());
        }
        embeddings.truncate(output_len);
        has_missing_embeddings
    }

    /// Allocates the missing embeddings of the values in `row`, within `budget`, and appends them to
    /// `embeddings`.
    pub fn add_missing_embeddings(&mut self, row: &[u32], embeddings: &mut Vec<u32>, budget: MemoryBudget) {
        let max_embeddings = budget.get_max_input_embeddings();
        // The limit per input prevents one input from exhausting the budget.
        let max_per_input = (4 * max_embeddings / row.len()).min(MAX_EMBEDDED_VALUES);
        for (input, &value) in row.iter().enumerate() {
            let value_index = to_table_index(value);
            let embedded_count = self.embedding_indices[input].len();
            if (embedded_count..max_per_input).contains(&value_index)
                && inputs::is_embeddable(input, row.len())
                && self.layers.inputs.len() + value_index - embedded_count < max_embeddings
            {
                let start = self.allocate_input_embeddings(value_index + 1 - embedded_count);
                let end = self.layers.inputs.len() as u32;
                self.embedding_indices[input].extend(start..end);
                embeddings.push(end - 1);
            }
        }
    }

    /// Trains on `example`, whose forward pass is `pass`. Returns each context's effect on the loss.
    pub fn train_step(
        &mut self,
        example: &Example,
        pass: &mut ForwardPass,
        replay_scratch: &mut ReplayScratch,
        budget: MemoryBudget,
    ) -> ContextEffects {
        let mut effects = ContextEffects::default();
        let error = 1.0 - pass.probabilities[usize::from(example.target)];
        self.layers.run_backward_pass(example, pass, 1.0, Some(&mut effects));
        self.step_count = self.step_count.saturating_add(1);
        if self.step_count < FULL_REPLAY_STEP_COUNT || hash_pair(0, self.step_count as u32) & 1 == 0 {
            self.examples.push(example, MAX_BUFFERED_EXAMPLES, budget.get_max_example_bytes());
            if error > MIN_REPLAY_ERROR {
                self.replay_example(replay_scratch);
            }
        }
        self.update_average();
        effects
    }

    /// Reduces `example` to its feature values, buffers the result, and replays buffered state-only examples.
    ///
    /// `example.target` must be set, and `example.numeric_terms` must exclude the changes since the previous
    /// step.
    pub fn train_state_only(
        &mut self,
        example: &mut Example,
        row: &[u32],
        pass: &mut ForwardPass,
        budget: MemoryBudget,
    ) {
        let value_embeddings = (0..inputs::count_features(row.len()))
            .map(inputs::get_value_input)
            .filter_map(|input| self.embedding_indices[input].get(to_table_index(row[input])));
        example.confidence_embeddings.clear();
        example.count_terms.clear();
        example.input_embeddings.clear();
        example.input_embeddings.extend(value_embeddings);
        self.state_only_examples.push(example, usize::MAX, budget.get_max_state_only_example_bytes());
        for replay_number in 1..=STATE_ONLY_REPLAYS_PER_STEP {
            let random_bits = hash_pair(replay_number, self.step_count as u32);
            let replayed = &self.state_only_examples.sample_example(random_bits).example;
            self.layers.run_forward_pass(replayed, pass);
            self.layers.run_backward_pass(replayed, pass, STATE_ONLY_RATE_SCALE, None);
        }
    }

    /// Trains on one pseudo-randomly selected buffered example, with dropout.
    fn replay_example(&mut self, ReplayScratch { example, pass }: &mut ReplayScratch) {
        let mut random_state = hash_pair(0, self.step_count as u32);
        let buffered = self.examples.sample_example(random_state);
        let mut sample_bernoulli = |probability: f32| {
            // This is a linear congruential generator, of which only the top 16 bits are used.
            random_state = random_state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
            ((random_state >> 48) as u32) < (probability * 65536.0) as u32
        };
        let mut dropped_context_mask = buffered.removed_context_mask;
        for context_id in 0..CONTEXT_ID_COUNT {
            dropped_context_mask |= u32::from(sample_bernoulli(RECORD_DROPOUT_RATE)) << context_id;
        }
        example.copy_with_dropout(&buffered.example, dropped_context_mask, || {
            !sample_bernoulli(INPUT_DROPOUT_RATE)
        });
        self.layers.run_forward_pass(example, pass);
        self.layers.run_backward_pass(example, pass, REPLAY_RATE_SCALE, None);
    }

    fn update_average(&mut self) {
        // The interval grows with the number of weights, which bounds the amortized cost per step.
        let interval = (self.layers.inputs.len() / 8).max(64).next_power_of_two() as u64;
        if self.step_count >= FIRST_AVERAGING_STEP && self.step_count.is_multiple_of(interval) {
            let span = (self.step_count as f32 * AVERAGING_SPAN_FRACTION).min(MAX_AVERAGING_SPAN);
            let averaged_layers = self.averaged_layers.get_or_insert_with(|| self.layers.clone());
            averaged_layers.interpolate_toward(&self.layers, (interval as f32 / span).min(1.0));
        }
    }

    pub fn count_bytes(&self) -> usize {
        let index_bytes: usize = self.embedding_indices.iter().map(|indices| size_of_val(&indices[..])).sum();
        index_bytes
            + self.layers.count_bytes()
            + self.averaged_layers.as_ref().map_or(0, Layers::count_bytes)
            + self.examples.count_bytes()
            + self.state_only_examples.count_bytes()
    }

    /// Whether a loaded network is safe to use with these `context_ids` and with rows of `row_width` inputs.
    pub fn is_valid(&self, mut context_ids: impl Iterator<Item = u8>, row_width: usize) -> bool {
        let count_table_len = self.layers.counts.len();
        let input_table_len = self.layers.inputs.len();
        let mut buffered_examples = self.examples.iter().chain(self.state_only_examples.iter());
        self.layers.is_valid()
            && self
                .averaged_layers
                .as_ref()
                .is_none_or(|layers| layers.get_shape() == self.layers.get_shape())
            && count_table_len <= CONTEXT_ID_COUNT * usize::from(EMBEDDINGS_PER_CONTEXT)
            && context_ids.all(|context_id| get_context_embeddings(context_id).end <= count_table_len)
            && self.embedding_indices.len() == row_width
            && self.embedding_indices.iter().flatten().all(|&index| (index as usize) < input_table_len)
            && buffered_examples.all(|buffered| buffered.example.is_valid(count_table_len, input_table_len))
    }
}
