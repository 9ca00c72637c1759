//! A bitboard: a set of cells in each lane, stored as `N` words with one bit per cell.

use std::ops::{BitAnd, BitOr, Not};

use crate::lanes::{Lanes, Mask};

/// The cell with index `i` is bit `i % 32` of word `i / 32`.
#[derive(Clone, Copy)]
pub struct CellSet<L, const N: usize>(pub [L; N]);

/// Builds a set by evaluating `$word` for each word `$index`. `$initial_words` only initializes the array.
/// Unlike the closure of `array::from_fn`, the expression is guaranteed to be inlined.
macro_rules! build_set {
    ($initial_words:expr, $index:ident => $word:expr) => {{
        let mut words = $initial_words;
        for $index in 0..N {
            words[$index] = $word;
        }
        CellSet(words)
    }};
}

impl<L: Lanes, const N: usize> BitAnd for CellSet<L, N> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        build_set!(self.0, index => self.0[index] & other.0[index])
    }
}

impl<L: Lanes, const N: usize> BitOr for CellSet<L, N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        build_set!(self.0, index => self.0[index] | other.0[index])
    }
}

impl<L: Lanes, const N: usize> Not for CellSet<L, N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        build_set!(self.0, index => !self.0[index])
    }
}

impl<L: Lanes, const N: usize> CellSet<L, N> {
    /// Returns the set `bits` in every lane. The value of `token` is ignored, as in `Lanes::splat_word`.
    #[inline(always)]
    pub fn from_bits(token: L, bits: u128) -> Self {
        build_set!([token; N], index => token.splat_word((bits >> (32 * index)) as u32))
    }

    /// Returns in each lane the set that contains only the cell with that lane's `cell_index`.
    #[inline(always)]
    pub fn from_cell_index(cell_index: L) -> Self {
        build_set!([cell_index; N], index => {
            (cell_index >> 5).equals_word(index as u32).select_or_zero(1).shift_left(cell_index & 31)
        })
    }

    #[inline(always)]
    pub fn is_empty(self) -> L::Mask {
        let mut combined_bits = self.0[0];
        for &word in &self.0[1..] {
            combined_bits = combined_bits | word;
        }
        combined_bits.equals_word(0)
    }

    #[inline(always)]
    pub fn intersects_set(self, other: Self) -> L::Mask {
        !(self & other).is_empty()
    }

    /// Returns `if_true` in the lanes of `lane_mask`, and `if_false` in the other lanes.
    #[inline(always)]
    pub fn select_set(lane_mask: L::Mask, if_true: Self, if_false: Self) -> Self {
        build_set!(if_true.0, index => lane_mask.select_lanes(if_true.0[index], if_false.0[index]))
    }

    /// Returns this set in the lanes of `lane_mask`, and the empty set in the other lanes.
    #[inline(always)]
    pub fn keep_lanes(self, lane_mask: L::Mask) -> Self {
        build_set!(self.0, index => self.0[index] & lane_mask.select_or_zero(!0))
    }

    /// Adds `bit_count`, which must be in `1..32`, to the index of every cell.
    #[inline(always)]
    pub fn shift_left(self, bit_count: u32) -> Self {
        build_set!(self.0, index => {
            let shifted_word = self.0[index] << bit_count;
            if index == 0 { shifted_word } else { shifted_word | self.0[index - 1] >> (32 - bit_count) }
        })
    }

    /// Subtracts `bit_count`, which must be in `1..32`, from the index of every cell.
    #[inline(always)]
    pub fn shift_right(self, bit_count: u32) -> Self {
        build_set!(self.0, index => {
            let shifted_word = self.0[index] >> bit_count;
            if index + 1 == N { shifted_word } else { shifted_word | self.0[index + 1] << (32 - bit_count) }
        })
    }
}
