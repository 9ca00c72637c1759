//! The latest steps and their residuals, which a revision searches for better contexts.

use std::sync::Arc;

use wm_core::ids::Id;

use super::inputs::{PREVIOUS_ACTION, STATE};
use super::math::hash_pair;

/// The length of a residual's error vector. Each action with a lower id has its own component. Any other
/// action is projected onto all the components, with pseudo-random signs.
pub const RESIDUAL_LEN: usize = 12;
/// A residual is stored only if its squared norm exceeds this value, which saves search time.
const MIN_SQUARED_ERROR: f32 = 0.002;
/// A residual includes only the candidates whose probability exceeds this value.
const MIN_PROBABILITY: f32 = 0.01;
const STEPS_PER_CHUNK: usize = 32;

/// The negative gradient and the curvature of one step's log loss, with respect to the actions' scores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual {
    /// The one-hot vector of the true action, minus the predicted probabilities.
    pub error: [f32; RESIDUAL_LEN],
    /// The trace of the Hessian, which is 1 minus the sum of the squared probabilities.
    pub curvature: f32,
}

impl Residual {
    pub fn new(probabilities: impl Iterator<Item = (Id, f32)>, true_action: Id) -> Self {
        let mut residual = Self { error: [0.0; RESIDUAL_LEN], curvature: 1.0 };
        residual.add_error(true_action, 1.0);
        for (action, probability) in probabilities.filter(|&(_, probability)| probability > MIN_PROBABILITY) {
            residual.add_error(action, -probability);
            residual.curvature -= probability * probability;
        }
        residual
    }

    fn add_error(&mut self, action: Id, error: f32) {
        if let Some(component) = self.error.get_mut(action as usize) {
            *component += error;
        } else {
            let sign_bits = hash_pair(0, action) as u32;
            let error_per_component = error / (RESIDUAL_LEN as f32).sqrt();
            for (index, component) in self.error.iter_mut().enumerate() {
                let sign = (sign_bits >> index & 1) as f32 * 2.0 - 1.0;
                *component += error_per_component * sign;
            }
        }
    }

    fn is_significant(&self) -> bool {
        self.error.iter().map(|error| error * error).sum::<f32>() > MIN_SQUARED_ERROR
    }
}

/// A residual, and the index of its step in the replay buffer.
#[derive(Clone, Copy, Debug)]
pub struct IndexedResidual {
    pub step_index: u32,
    pub residual: Residual,
}

/// A residual, and the inputs of its step.
#[derive(Clone, Copy)]
pub struct ResidualSample<'a> {
    pub row: &'a [u32],
    pub residual: &'a Residual,
}

/// The inputs and the true action of a buffered step.
#[derive(Clone, Copy)]
pub struct ReplayedStep<'a> {
    pub row: &'a [u32],
    pub action: Id,
}

/// The storage is copy-on-write, so that a search can take a snapshot without copying the steps.
#[derive(Clone, Debug, Default)]
pub struct ReplayBuffer {
    pub row_width: usize,
    /// Each step's row followed by its action, from oldest to newest. Every chunk except the last is full.
    chunks: Vec<Arc<Vec<u32>>>,
    step_count: usize,
    /// The significant residuals since the last revision.
    pub residuals: Arc<Vec<IndexedResidual>>,
}

impl ReplayBuffer {
    /// Returns the size of one step that has a residual.
    pub fn count_step_bytes(row_width: usize) -> usize {
        (row_width + 1) * size_of::<u32>() + size_of::<IndexedResidual>()
    }

    pub fn count_bytes(&self) -> usize {
        self.step_count * (self.row_width + 1) * size_of::<u32>() + size_of_val(&self.residuals[..])
    }

    pub fn len(&self) -> usize {
        self.step_count
    }

    pub fn push(&mut self, row: &[u32], action: Id, residual: Option<Residual>) {
        if let Some(residual) = residual.filter(Residual::is_significant) {
            let step_index = self.step_count as u32;
            Arc::make_mut(&mut self.residuals).push(IndexedResidual { step_index, residual });
        }
        self.row_width = row.len();
        if self.step_count.is_multiple_of(STEPS_PER_CHUNK) {
            self.chunks.push(Vec::with_capacity(STEPS_PER_CHUNK * (self.row_width + 1)).into());
        }
        let chunk = Arc::make_mut(&mut self.chunks[self.step_count / STEPS_PER_CHUNK]);
        chunk.extend_from_slice(row);
        chunk.push(action);
        self.step_count += 1;
    }

    pub fn get_step(&self, index: usize) -> ReplayedStep<'_> {
        let offset = index % STEPS_PER_CHUNK * (self.row_width + 1);
        let values = &self.chunks[index / STEPS_PER_CHUNK][offset..];
        ReplayedStep { row: &values[..self.row_width], action: values[self.row_width] }
    }

    /// Yields each step's row followed by its action, from the oldest step to the newest.
    pub fn iter_values(&self) -> impl Iterator<Item = u32> {
        self.chunks.iter().flat_map(|chunk| chunk.iter().copied())
    }

    pub fn collect_residual_samples(&self) -> Vec<ResidualSample<'_>> {
        self.residuals
            .iter()
            .map(|IndexedResidual { step_index, residual }| ResidualSample {
                row: self.get_step(*step_index as usize).row,
                residual,
            })
            .collect()
    }

    /// Discards all residuals, and discards the oldest chunks until at most `max_steps` steps remain.
    pub fn trim_to_latest(&mut self, max_steps: usize) {
        self.residuals = Arc::default();
        let discarded_chunk_count = self.step_count.saturating_sub(max_steps).div_ceil(STEPS_PER_CHUNK);
        self.chunks.drain(..discarded_chunk_count);
        self.step_count = self.step_count.saturating_sub(discarded_chunk_count * STEPS_PER_CHUNK);
    }

    pub fn is_valid(&self, action_count: usize) -> bool {
        (0..self.step_count).all(|index| (self.get_step(index).action as usize) < action_count)
            && self.residuals.len() <= self.step_count
            && self.residuals.iter().all(|residual| (residual.step_index as usize) < self.step_count)
    }
}

/// Returns the residual of each step under a Markov model of the state and previous action, fitted to
/// `steps`.
///
/// Unlike the mixture's own residuals, these can measure the benefit of an input that the mixture already
/// uses.
pub fn compute_markov_residuals(steps: &[ReplayedStep]) -> Vec<Residual> {
    let compute_key = |row: &[u32]| u64::from(row[STATE]) << 32 | u64::from(row[PREVIOUS_ACTION]);
    let mut counts_by_key = hashbrown::HashMap::<_, [f32; RESIDUAL_LEN]>::new();
    for step in steps {
        counts_by_key.entry(compute_key(step.row)).or_default()[step.action as usize % RESIDUAL_LEN] += 1.0;
    }
    let compute_residual = |step: &ReplayedStep| {
        let counts = &counts_by_key[&compute_key(step.row)];
        let inverse_total = 1.0 / counts.iter().sum::<f32>();
        let probabilities = (0..).zip(counts.iter().map(|count| count * inverse_total));
        Residual::new(probabilities, step.action % RESIDUAL_LEN as Id)
    };
    steps.iter().map(compute_residual).collect()
}
