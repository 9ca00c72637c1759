//! The operations that one lane and a SIMD vector have in common.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

/// The lane count of the widest instruction set.
pub const MAX_LANES: usize = 16;

/// A type with `&`, `|` and `!`: a `bool`, a lane mask, or a set of cells.
pub trait BooleanOps: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> {}

impl<B: Copy + BitAnd<Output = B> + BitOr<Output = B> + Not<Output = B>> BooleanOps for B {}

/// A vector with one boolean per lane of `L`.
pub trait Mask<L>: BooleanOps {
    /// Returns the word of `if_true` in each lane that is set, and the word of `if_false` in the others.
    fn select_lanes(self, if_true: L, if_false: L) -> L;

    /// Returns `value` in each lane that is set, and 0 in the others.
    fn select_or_zero(self, value: u32) -> L;

    /// Returns an integer whose bit `i` is the boolean of lane `i`.
    fn to_bitmask(self) -> u32;

    #[inline(always)]
    fn is_any_set(self) -> bool {
        self.to_bitmask() != 0
    }

    /// Returns whether to run code that only the set lanes need. A vector mask always returns true, because
    /// a branch on `is_any_set` is mispredicted so often that running the code every time is faster.
    #[inline(always)]
    fn may_be_set(self) -> bool {
        true
    }
}

/// A vector with one 32-bit word per lane.
pub trait Lanes:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + BitAnd<u32, Output = Self>
    + BitOr<u32, Output = Self>
    + BitXor<u32, Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Mask: Mask<Self>;
    const LANE_COUNT: usize;

    /// Returns `value` in every lane. `self` is only a token that proves that the CPU has the instructions.
    fn splat_word(self, value: u32) -> Self;

    /// Loads the first `LANE_COUNT` elements of `words`. `self` is only a token, as in `splat_word`.
    fn load_words(self, words: &[u32]) -> Self;

    /// Overwrites the first `LANE_COUNT` elements of `words`.
    fn store_words(self, words: &mut [u32]);

    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn wrapping_mul(self, factor: u32) -> Self;

    /// Shifts each lane left by its lane of `bit_counts`, which must be less than 32.
    fn shift_left(self, bit_counts: Self) -> Self;

    /// Shifts each lane right by its lane of `bit_counts`, which must be less than 32.
    fn shift_right(self, bit_counts: Self) -> Self;

    fn is_equal_to(self, other: Self) -> Self::Mask;
    fn is_less_than(self, other: Self) -> Self::Mask;

    /// Adds `offset` to the 64-bit word of each lane, and applies `wm_core::random::mix_bits`. The input and
    /// the result are the low and high halves of the words.
    fn mix_halves(halves: [Self; 2], offset: u64) -> [Self; 2];

    #[inline(always)]
    fn equals_word(self, value: u32) -> Self::Mask {
        self.is_equal_to(self.splat_word(value))
    }

    /// Returns the lanes in which at least one bit of `bits` is set.
    #[inline(always)]
    fn has_any_bit(self, bits: u32) -> Self::Mask {
        !(self & bits).equals_word(0)
    }

    /// Returns the words of the lanes, padded with zeros.
    #[inline(always)]
    fn to_array(self) -> [u32; MAX_LANES] {
        let mut words = [0; MAX_LANES];
        self.store_words(&mut words);
        words
    }
}

/// Yields the index of each bit that is set in `lane_bitmask`, in ascending order.
#[inline(always)]
pub fn iter_set_lanes(mut lane_bitmask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        // With `% MAX_LANES`, the compiler can omit the bounds checks of an array of lanes.
        let lane = (lane_bitmask != 0).then(|| lane_bitmask.trailing_zeros() as usize % MAX_LANES);
        lane_bitmask &= lane_bitmask.wrapping_sub(1);
        lane
    })
}
