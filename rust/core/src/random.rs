//! A random number generator whose output is the same on every platform and in every release.

use std::ops::{BitXor, Shr};

use crate::ids::Id;

/// The purpose of a generator. Each has an independent stream, so that, for example, the number of draws that
/// an agent makes does not affect the boards.
#[derive(Clone, Copy)]
pub enum RngStream {
    Board = 1,
    Agent,
    Sample,
}

/// The increment of the SplitMix64 state per draw.
pub const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// The SplitMix64 output function, for a `u64` or a SIMD vector of them. `multiply` must wrap on overflow.
#[inline(always)]
pub fn mix_bits<W>(word: W, multiply: impl Fn(W, u64) -> W) -> W
where
    W: Copy + BitXor<Output = W> + Shr<u32, Output = W>,
{
    let word = multiply(word ^ (word >> 30), 0xbf58_476d_1ce4_e5b9);
    let word = multiply(word ^ (word >> 27), 0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

impl RngStream {
    /// Returns the key that all the games of `seed` share. The initial state of a game's generator is the
    /// first output of a generator whose state is `key ^ game_number`.
    #[inline]
    pub fn derive_key(self, seed: u64) -> u64 {
        Rng(Rng(seed).next_u64() ^ self as u64).next_u64()
    }
}

/// SplitMix64. Its state is a counter, so creating a generator for each game is cheap, and any output can be
/// computed without computing the earlier ones.
#[derive(Clone)]
pub struct Rng(u64);

impl Rng {
    #[inline]
    pub fn new(seed: u64, stream: RngStream, game_number: u64) -> Self {
        Self(Self(stream.derive_key(seed) ^ game_number).next_u64())
    }

    #[inline]
    pub fn from_state(state: u64) -> Self {
        Self(state)
    }

    #[inline]
    pub fn get_state(&self) -> u64 {
        self.0
    }

    /// Returns the output that follows `skip_count` further outputs, without changing the state.
    #[inline]
    pub fn peek_u64(&self, skip_count: u64) -> u64 {
        mix_bits(self.0.wrapping_add(GAMMA.wrapping_mul(skip_count + 1)), u64::wrapping_mul)
    }

    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        let bits = self.peek_u64(0);
        self.0 = self.0.wrapping_add(GAMMA);
        bits
    }

    /// Returns a uniform integer in `0..bound`.
    pub fn next_below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Returns a uniform float in `0.0..1.0`.
    pub fn next_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Samples an action with probability proportional to its weight. Returns `None` if `weights` is empty.
    pub fn sample_action(&mut self, weights: &mut [(Id, f64)]) -> Option<Id> {
        // A model lists its weights in storage order, which saving and loading may change, so sort them
        // first.
        weights.sort_unstable_by_key(|&(action, _)| action);
        let mut remaining_weight = self.next_f64() * weights.iter().map(|&(_, weight)| weight).sum::<f64>();
        let sampled = weights.iter().find(|&&(_, weight)| {
            remaining_weight -= weight;
            remaining_weight < 0.0
        });
        sampled.or(weights.last()).map(|&(action, _)| action)
    }
}
