//! One random number generator for each lane. Each lane produces the same numbers as a scalar `Rng`.

use wm_core::random::{GAMMA, RngStream};

use crate::lanes::{Lanes, Mask, split_halves};

/// The low and high halves of each lane's SplitMix64 state.
#[derive(Clone, Copy)]
pub struct LaneRng<L>(pub [L; 2]);

/// The low and high halves of 64 random bits in each lane.
#[derive(Clone, Copy)]
pub struct RandomBits<L>(pub [L; 2]);

/// Adds two 64-bit words in each lane. The operands and the sum are given as low and high halves.
#[inline(always)]
fn add_halves<L: Lanes>([low, high]: [L; 2], [other_low, other_high]: [L; 2]) -> [L; 2] {
    let low_sum = low.wrapping_add(other_low);
    let carry = low_sum.is_less_than(low).select_or_zero(1);
    [low_sum, high.wrapping_add(other_high).wrapping_add(carry)]
}

impl<L: Lanes> LaneRng<L> {
    /// Creates in each lane the generator of the game whose number is `first_game` plus the lane's offset.
    #[inline(always)]
    pub fn new(seed: u64, stream: RngStream, first_game: u64, game_offsets: L) -> Self {
        let [first_low, first_high] = split_halves(first_game);
        let [key_low, key_high] = split_halves(stream.derive_key(seed));
        let first_halves = [game_offsets.splat_word(first_low), game_offsets.splat_word(first_high)];
        let [game_low, game_high] = add_halves(first_halves, [game_offsets, game_offsets.splat_word(0)]);
        Self(Self([game_low ^ key_low, game_high ^ key_high]).peek_bits(0).0)
    }

    /// Returns the draw that follows the next `skip_count` draws, without advancing the state.
    #[inline(always)]
    pub fn peek_bits(&self, skip_count: u64) -> RandomBits<L> {
        RandomBits(L::mix_halves(self.0, GAMMA.wrapping_mul(skip_count + 1)))
    }

    /// Returns these generators after `skip_counts` draws, each of which must be less than 2^16.
    #[inline(always)]
    pub fn skip_draws(&self, skip_counts: L) -> Self {
        let [gamma_low, gamma_high] = split_halves(GAMMA);
        let low_digit_product = skip_counts.wrapping_mul(gamma_low & 0xffff);
        let high_digit_product =
            skip_counts.wrapping_mul(gamma_low >> 16).wrapping_add(low_digit_product >> 16);
        let offset = [
            skip_counts.wrapping_mul(gamma_low),
            skip_counts.wrapping_mul(gamma_high).wrapping_add(high_digit_product >> 16),
        ];
        Self(add_halves(self.0, offset))
    }

    /// Returns the next draw of every lane, and advances the state only in the lanes of `lane_mask`.
    #[inline(always)]
    pub fn draw_bits(&mut self, lane_mask: L::Mask) -> RandomBits<L> {
        let bits = self.peek_bits(0);
        self.advance_state(GAMMA, lane_mask);
        bits
    }

    /// Adds `increment` to the state of the lanes of `lane_mask`. Each draw adds `GAMMA`.
    #[inline(always)]
    pub fn advance_state(&mut self, increment: u64, lane_mask: L::Mask) {
        let [low, high] = split_halves(increment);
        self.0 = add_halves(self.0, [lane_mask.select_or_zero(low), lane_mask.select_or_zero(high)]);
    }

    /// Replaces the generator in the lanes of `lane_mask` by that of `other`.
    #[inline(always)]
    pub fn replace_lanes(&mut self, other: Self, lane_mask: L::Mask) {
        self.0 =
            [lane_mask.select_lanes(other.0[0], self.0[0]), lane_mask.select_lanes(other.0[1], self.0[1])];
    }
}

/// Returns the largest draw that `Rng::next_f64` maps to a value below `probability`, which must be positive.
pub fn compute_max_draw_below(probability: f64) -> u64 {
    // `next_f64` uses the high 53 bits of a draw.
    let first_excluded_value = (probability * (1u64 << 53) as f64).ceil() as u64;
    (first_excluded_value << 11).wrapping_sub(1)
}

impl<L: Lanes> RandomBits<L> {
    /// Maps the bits to `0..bound` as `Rng::next_below` does. `bound` must be less than 2^16.
    ///
    /// The result is the final carry of a long multiplication by `bound` in 16-bit digits.
    #[inline(always)]
    pub fn scale_to_bound(self, bound: u32) -> L {
        let [low, high] = self.0;
        let mut carry = low.splat_word(0);
        for digit in [low & 0xffff, low >> 16, high & 0xffff, high >> 16] {
            carry = digit.wrapping_mul(bound).wrapping_add(carry) >> 16;
        }
        carry
    }

    /// Returns the lanes whose 64-bit value is less than or equal to `limit`.
    #[inline(always)]
    pub fn is_within_limit(self, limit: u64) -> L::Mask {
        let [low, high] = self.0;
        let [limit_low, limit_high] = split_halves(limit);
        high.is_less_than(high.splat_word(limit_high))
            | (high.equals_word(limit_high) & !low.splat_word(limit_low).is_less_than(low))
    }
}
