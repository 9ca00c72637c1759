//! Embedding tables that are trained by AdaGrad, with one step size for each embedding.

use fearless_simd::Simd;

use super::math::{approximate_inverse_sqrt, generate_noise};
use super::simd_vector::{Block, LANE_COUNT, Vector};

/// The decay of a squared-gradient sum per update. It keeps step sizes large enough to track concept drift.
const SUM_DECAY: f32 = 0.0001;

/// Adds `squared_gradient` to the decaying `sum`, and returns the step size, about `1 / sqrt(sum + 1)`.
#[inline(always)]
pub fn update_step_size(sum: &mut f32, squared_gradient: f32) -> f32 {
    *sum = *sum * (1.0 - SUM_DECAY) + squared_gradient;
    approximate_inverse_sqrt(*sum + 1.0)
}

/// Returns pseudo-random weights from `-scale` to `scale`.
pub fn generate_weights<const N: usize>(seed: u64, scale: f32) -> [Block; N] {
    std::array::from_fn(|block| {
        Block(std::array::from_fn(|lane| scale * generate_noise(seed, block * LANE_COUNT + lane)))
    })
}

/// A gradient of the log-likelihood, with its squared norm cached for use in several updates.
#[derive(Clone, Copy)]
pub struct Gradient<S: Simd, const N: usize> {
    pub vector: Vector<S, N>,
    pub squared_norm: f32,
}

impl<S: Simd, const N: usize> Gradient<S, N> {
    #[inline(always)]
    pub fn new(vector: Vector<S, N>) -> Self {
        Self { vector, squared_norm: vector.compute_dot_product(vector) }
    }
}

/// Embeddings of `N` blocks each.
#[derive(Clone, Debug, Default)]
pub struct EmbeddingTable<const N: usize> {
    pub weights: Vec<[Block; N]>,
    pub squared_gradient_sums: Vec<f32>,
}

impl<const N: usize> FromIterator<[Block; N]> for EmbeddingTable<N> {
    fn from_iter<T: IntoIterator<Item = [Block; N]>>(weights: T) -> Self {
        let weights = Vec::from_iter(weights);
        Self { squared_gradient_sums: vec![0.0; weights.len()], weights }
    }
}

impl<const N: usize> EmbeddingTable<N> {
    pub const BYTES_PER_EMBEDDING: usize = size_of::<[Block; N]>() + size_of::<f32>();

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn count_bytes(&self) -> usize {
        self.len() * Self::BYTES_PER_EMBEDDING
    }

    /// Sets the embedding at `index` to `weights`, and resets its step size.
    /// The table grows with zeros if needed.
    pub fn reset_embedding(&mut self, index: usize, weights: [Block; N]) {
        let new_len = self.len().max(index + 1);
        self.weights.resize(new_len, [Block::default(); N]);
        self.squared_gradient_sums.resize(new_len, 0.0);
        self.weights[index] = weights;
        self.squared_gradient_sums[index] = 0.0;
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, index: usize) -> Vector<S, N> {
        Vector::from_blocks(simd, &self.weights[index])
    }

    /// Takes one AdaGrad step for the embedding at `index`, whose gradient is `gradient_scale * gradient`.
    #[inline(always)]
    pub fn apply_gradient<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        learning_rate: f32,
        gradient_scale: f32,
        gradient: Gradient<S, N>,
    ) {
        let squared_gradient = gradient_scale * gradient_scale * gradient.squared_norm;
        let step_size = update_step_size(&mut self.squared_gradient_sums[index], squared_gradient);
        let step = learning_rate * gradient_scale * step_size;
        let weights = &mut self.weights[index];
        (Vector::from_blocks(simd, weights) + gradient.vector * step).store_blocks(weights);
    }

    /// Replaces each weight by `(1 - fraction) * weight + fraction * target_weight`.
    #[inline(always)]
    pub fn interpolate_toward<S: Simd>(&mut self, simd: S, target: &Self, fraction: f32) {
        for (weights, target_weights) in self.weights.iter_mut().zip(&target.weights) {
            let retained = Vector::from_blocks(simd, weights) * (1.0 - fraction);
            (retained + Vector::from_blocks(simd, target_weights) * fraction).store_blocks(weights);
        }
    }
}
