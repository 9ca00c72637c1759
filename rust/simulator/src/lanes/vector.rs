//! The lane traits for SIMD vectors, on top of fearless_simd.

use std::ops::{BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr};

use fearless_simd::prelude::*;
use wm_core::random::mix_bits;

use super::traits::{Lanes, MAX_LANES, Mask};

/// A vector of the native width of the instruction set `S`.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(S::u32s);

#[derive(Clone, Copy)]
pub struct VectorMask<S: Simd>(S::mask32s);

impl<S: Simd> Vector<S> {
    /// Returns the vector whose lane `i` holds `i`.
    #[inline(always)]
    pub fn create_lane_indices(simd: S) -> Self {
        const LANE_INDICES: [u32; MAX_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        Self(S::u32s::from_slice(simd, &LANE_INDICES[..Self::LANE_COUNT]))
    }

    /// Joins the `low` and `high` half of each lane, and stores the 64-bit results at the start of `words`.
    #[inline(always)]
    pub fn store_joined_halves([low, high]: [Self; 2], words: &mut [u64]) {
        let (first_words, last_words) = low.0.interleave(high.0);
        first_words.bitcast::<S::u64s>().store_slice(&mut words[..Self::LANE_COUNT / 2]);
        last_words.bitcast::<S::u64s>().store_slice(&mut words[Self::LANE_COUNT / 2..Self::LANE_COUNT]);
    }

    /// Moves the leading words of this vector, in order, to the lanes of `lane_mask`.
    #[inline(always)]
    pub fn expand_lanes(self, lane_mask: VectorMask<S>) -> Self {
        Self(self.0.expand(lane_mask.0))
    }

    /// Moves the words in the lanes of `lane_mask`, in order, to the leading lanes.
    #[inline(always)]
    pub fn compress_lanes(self, lane_mask: VectorMask<S>) -> Self {
        Self(self.0.compress(lane_mask.0))
    }
}

/// Implements an operator between two values of `$wrapper`, by forwarding to the wrapped vectors.
macro_rules! impl_lanewise_operator {
    ($operator:ident, $method:ident, $wrapper:ident) => {
        impl<S: Simd> $operator for $wrapper<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    };
}
impl_lanewise_operator!(BitAnd, bitand, Vector);
impl_lanewise_operator!(BitOr, bitor, Vector);
impl_lanewise_operator!(BitXor, bitxor, Vector);
impl_lanewise_operator!(BitAnd, bitand, VectorMask);
impl_lanewise_operator!(BitOr, bitor, VectorMask);

/// Implements an operator between a `Vector` and a `u32` that applies to every lane.
macro_rules! impl_scalar_operator {
    ($operator:ident, $method:ident) => {
        impl<S: Simd> $operator<u32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, word: u32) -> Self {
                Self(self.0.$method(word))
            }
        }
    };
}
impl_scalar_operator!(BitAnd, bitand);
impl_scalar_operator!(BitOr, bitor);
impl_scalar_operator!(BitXor, bitxor);
impl_scalar_operator!(Shl, shl);
impl_scalar_operator!(Shr, shr);

impl<S: Simd> Not for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<S: Simd> Not for VectorMask<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<S: Simd> Mask<Vector<S>> for VectorMask<S> {
    #[inline(always)]
    fn select_lanes(self, if_true: Vector<S>, if_false: Vector<S>) -> Vector<S> {
        Vector(self.0.select(if_true.0, if_false.0))
    }

    #[inline(always)]
    fn select_or_zero(self, value: u32) -> Vector<S> {
        let simd = self.0.token();
        Vector(self.0.select(S::u32s::splat(simd, value), S::u32s::splat(simd, 0)))
    }

    #[inline(always)]
    fn to_bitmask(self) -> u32 {
        self.0.to_bitmask() as u32
    }
}

impl<S: Simd> Lanes for Vector<S> {
    type Mask = VectorMask<S>;
    const LANE_COUNT: usize = <S::u32s as SimdBase<S>>::LEN;

    #[inline(always)]
    fn splat_word(self, value: u32) -> Self {
        Self(S::u32s::splat(self.0.token(), value))
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> Self {
        Self(S::u32s::from_slice(self.0.token(), &words[..Self::LANE_COUNT]))
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32]) {
        self.0.store_slice(&mut words[..Self::LANE_COUNT]);
    }

    #[inline(always)]
    fn wrapping_add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }

    #[inline(always)]
    fn wrapping_mul(self, factor: u32) -> Self {
        Self(self.0 * factor)
    }

    #[inline(always)]
    fn shift_left(self, bit_counts: Self) -> Self {
        Self(self.0 << bit_counts.0)
    }

    #[inline(always)]
    fn shift_right(self, bit_counts: Self) -> Self {
        Self(self.0 >> bit_counts.0)
    }

    #[inline(always)]
    fn is_equal_to(self, other: Self) -> VectorMask<S> {
        VectorMask(self.0.simd_eq(other.0))
    }

    #[inline(always)]
    fn is_less_than(self, other: Self) -> VectorMask<S> {
        VectorMask(self.0.simd_lt(other.0))
    }

    #[inline(always)]
    fn mix_halves([low, high]: [Self; 2], offset: u64) -> [Self; 2] {
        let (first_words, last_words) = low.0.interleave(high.0);
        let first_words = mix_bits(first_words.bitcast::<S::u64s>() + offset, Mul::mul);
        let last_words = mix_bits(last_words.bitcast::<S::u64s>() + offset, Mul::mul);
        let (low, high) = first_words.bitcast::<S::u32s>().deinterleave(last_words.bitcast::<S::u32s>());
        [Self(low), Self(high)]
    }
}
