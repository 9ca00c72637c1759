//! A score test (Rao's test) of whether grouping steps by a key would have improved the predictions.
//!
//! If a grouping is informative, the residuals within a group are correlated. So each residual is multiplied
//! by a Newton step that is fitted to the earlier residuals of its group, and the products are summed and
//! standardized. The test retrains nothing, so it is cheap to apply to thousands of groupings.

use fearless_simd::{Level, Simd, dispatch};

use super::math::hash_pair;
use super::replay_buffer::{RESIDUAL_LEN, Residual};
use super::simd_vector::{Block, Vector};

/// Regularizes a group's Newton step, which limits the influence of a single residual.
const PRIOR_CURVATURE: f32 = 1.5;
/// Prevents a high score from a few small products.
const PRIOR_VARIANCE: f32 = 0.6;

#[derive(Clone, Copy, Default)]
struct GroupHeader {
    /// The group's key, XORed with the salt of the scan that wrote this header.
    tag: u32,
    curvature_sum: f32,
}

pub struct ScoreTest {
    /// The error vector of each residual, padded with zeros to a block.
    errors: Vec<[Block; 1]>,
    curvatures: Vec<f32>,
    /// A direct-mapped cache of the cumulative error of each group. A collision evicts the earlier group.
    group_error_sums: Vec<[Block; 1]>,
    /// The header of each entry of `group_error_sums`.
    group_headers: Vec<GroupHeader>,
    scan_count: u32,
}

impl ScoreTest {
    pub fn new<'a>(residuals: impl ExactSizeIterator<Item = &'a Residual>) -> Self {
        let mut errors = Vec::with_capacity(residuals.len());
        let mut curvatures = Vec::with_capacity(residuals.len());
        for residual in residuals {
            let mut padded_error = Block::default();
            padded_error.0[..RESIDUAL_LEN].copy_from_slice(&residual.error);
            errors.push([padded_error]);
            curvatures.push(residual.curvature);
        }
        let cache_size = (2 * errors.len()).next_power_of_two();
        Self {
            errors,
            curvatures,
            group_error_sums: vec![Default::default(); cache_size],
            group_headers: vec![GroupHeader::default(); cache_size],
            scan_count: 0,
        }
    }

    /// Returns a z-score for how well earlier residuals with the same key predict each residual.
    pub fn compute_z_score(&mut self, keys: &[u32]) -> f32 {
        let mut product_sum = 0.0;
        let mut variance = PRIOR_VARIANCE;
        dispatch!(Level::new(), simd => {
            self.scan_groups(simd, keys, #[inline(always)] |error, group_error_sum, inverse_curvature| {
                let product = group_error_sum.compute_dot_product(error) * inverse_curvature;
                product_sum += product;
                variance += product * product;
            })
        });
        product_sum / variance.sqrt()
    }

    /// Projects out of the residuals what `keys` predict, so that a similar grouping no longer has a high
    /// score.
    pub fn subtract_fit(&mut self, keys: &[u32]) {
        dispatch!(Level::baseline(), simd => {
            let mut fitted_errors = Vec::with_capacity(keys.len());
            self.scan_groups(simd, keys, |_, group_error_sum, inverse_curvature| {
                fitted_errors.push(group_error_sum * inverse_curvature);
            });
            let mut inner_product = 0.0;
            let mut squared_norm = 1e-6;
            let residuals = self.errors.iter().zip(&self.curvatures);
            for (fitted, (error, &curvature)) in fitted_errors.iter_mut().zip(residuals) {
                *fitted = *fitted * curvature;
                inner_product += fitted.compute_dot_product(Vector::from_blocks(simd, error));
                squared_norm += fitted.compute_dot_product(*fitted);
            }
            let coefficient = -inner_product / squared_norm;
            for (error, fitted) in self.errors.iter_mut().zip(fitted_errors) {
                (Vector::from_blocks(simd, error) + fitted * coefficient).store_blocks(error);
            }
        });
    }

    /// Calls `visitor(error, group_error_sum, inverse_curvature)` for each residual, where the group is the
    /// earlier residuals with the same key. The product of the last two arguments is the group's Newton step.
    #[inline(always)]
    fn scan_groups<S: Simd>(
        &mut self,
        simd: S,
        keys: &[u32],
        mut visitor: impl FnMut(Vector<S, 1>, Vector<S, 1>, f32),
    ) {
        // A new salt invalidates the cache entries of earlier scans, which is cheaper than clearing the
        // cache.
        self.scan_count += 1;
        let salt = hash_pair(0, self.scan_count) as u32;
        let headers = &mut self.group_headers[..];
        let error_sums = &mut self.group_error_sums[..];
        let index_mask = headers.len() - 1;
        for ((&key, error), &curvature) in keys.iter().zip(&self.errors).zip(&self.curvatures) {
            let header = &mut headers[key as usize & index_mask];
            let cached_error_sum = &mut error_sums[key as usize & index_mask];
            // Multiplying by 1 for a cache hit or 0 for a miss avoids an unpredictable branch.
            let hit_factor = f32::from(header.tag == key ^ salt);
            let error = Vector::from_blocks(simd, error);
            let error_sum = Vector::from_blocks(simd, cached_error_sum) * hit_factor;
            let curvature_sum = header.curvature_sum * hit_factor;
            visitor(error, error_sum, 1.0 / (curvature_sum + PRIOR_CURVATURE));
            (error_sum + error).store_blocks(cached_error_sum);
            *header = GroupHeader { tag: key ^ salt, curvature_sum: curvature_sum + curvature };
        }
    }
}
