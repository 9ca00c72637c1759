//! Vectors of weights in SIMD registers.
//!
//! Results are bit-identical on every processor: a block has 16 lanes whatever the hardware's width, sums
//! across lanes have a fixed order, and no multiplication is fused with an addition. Every function that is
//! generic over `Simd` must be `#[inline(always)]`, or it is compiled without the instruction set selected at
//! run time.

#![allow(clippy::needless_range_loop, reason = "iterator adapters are not always inlined")]

use std::ops::{Add, Mul};

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub const LANE_COUNT: usize = 16;

/// The weights that fill one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Block(pub [f32; LANE_COUNT]);

/// `N` blocks that are loaded into registers.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd, const N: usize>(pub [f32x16<S>; N]);

impl<S: Simd, const N: usize> Vector<S, N> {
    #[inline(always)]
    pub fn from_scalar(simd: S, value: f32) -> Self {
        Self([f32x16::splat(simd, value); N])
    }

    #[inline(always)]
    pub fn from_blocks(simd: S, blocks: &[Block; N]) -> Self {
        let mut vector = Self::from_scalar(simd, 0.0);
        for index in 0..N {
            vector.0[index] = f32x16::from_slice(simd, &blocks[index].0);
        }
        vector
    }

    #[inline(always)]
    pub fn store_blocks(self, blocks: &mut [Block; N]) {
        for index in 0..N {
            self.0[index].store_slice(&mut blocks[index].0);
        }
    }

    #[inline(always)]
    pub fn compute_dot_product(self, other: Self) -> f32 {
        let mut products = self.0[0] * other.0[0];
        for index in 1..N {
            products += self.0[index] * other.0[index];
        }
        products.reduce_sum()
    }

    #[inline(always)]
    pub fn apply_relu(self) -> Self {
        self.mask_inactive_units(self)
    }

    /// Zeroes each lane in which `activations` is not positive.
    /// This backpropagates a gradient through a ReLU.
    #[inline(always)]
    pub fn mask_inactive_units(mut self, activations: Self) -> Self {
        for index in 0..N {
            let zero = f32x16::splat(self.0[index].simd, 0.0);
            self.0[index] = activations.0[index].simd_gt(zero).select(self.0[index], zero);
        }
        self
    }
}

impl<S: Simd, const N: usize> Add for Vector<S, N> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for index in 0..N {
            self.0[index] += other.0[index];
        }
        self
    }
}

impl<S: Simd, const N: usize> Mul<f32> for Vector<S, N> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, factor: f32) -> Self {
        for index in 0..N {
            self.0[index] *= factor;
        }
        self
    }
}
