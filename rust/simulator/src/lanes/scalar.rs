//! The lane traits for a single game: a `u32` word and a `bool` mask.

use std::hint::select_unpredictable;

use wm_core::random::mix_bits;

use super::traits::{Lanes, Mask};

/// Returns the low and high halves of `word`.
#[inline(always)]
pub fn split_halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

/// The inverse of `split_halves`.
#[inline(always)]
pub fn join_halves([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl Mask<u32> for bool {
    #[inline(always)]
    fn select_lanes(self, if_true: u32, if_false: u32) -> u32 {
        select_unpredictable(self, if_true, if_false)
    }

    #[inline(always)]
    fn select_or_zero(self, value: u32) -> u32 {
        u32::from(self) * value
    }

    #[inline(always)]
    fn to_bitmask(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn may_be_set(self) -> bool {
        self
    }
}

impl Lanes for u32 {
    type Mask = bool;
    const LANE_COUNT: usize = 1;

    #[inline(always)]
    fn splat_word(self, value: u32) -> Self {
        value
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> Self {
        words[0]
    }

    #[inline(always)]
    fn store_words(self, words: &mut [u32]) {
        words[0] = self;
    }

    #[inline(always)]
    fn wrapping_add(self, other: Self) -> Self {
        u32::wrapping_add(self, other)
    }

    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        u32::wrapping_sub(self, other)
    }

    #[inline(always)]
    fn wrapping_mul(self, factor: u32) -> Self {
        u32::wrapping_mul(self, factor)
    }

    #[inline(always)]
    fn shift_left(self, bit_counts: Self) -> Self {
        self << bit_counts
    }

    #[inline(always)]
    fn shift_right(self, bit_counts: Self) -> Self {
        self >> bit_counts
    }

    #[inline(always)]
    fn is_equal_to(self, other: Self) -> bool {
        self == other
    }

    #[inline(always)]
    fn is_less_than(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn mix_halves(halves: [Self; 2], offset: u64) -> [Self; 2] {
        split_halves(mix_bits(join_halves(halves).wrapping_add(offset), u64::wrapping_mul))
    }
}
