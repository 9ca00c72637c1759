//! Run-time detection of the CPU's SIMD instruction sets.

use fearless_simd::Simd;

use super::traits::Lanes;
use super::vector::Vector;

/// A supported instruction set, with the token that proves that the CPU has it. SSE2 is omitted, because it
/// lacks the select and shuffle instructions that lanes depend on.
#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Sse4_2(fearless_simd::x86::Sse4_2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::aarch64::Neon),
}

/// Evaluates `$body` with `$simd` bound to the token of `$instruction_set`. Each token has its own type, so a
/// closure cannot do this.
macro_rules! with_simd {
    ($instruction_set:expr, $simd:ident => $body:expr) => {
        match $instruction_set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Sse4_2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon($simd) => $body,
        }
    };
}
pub(crate) use with_simd;

impl InstructionSet {
    /// Yields the instruction sets that this CPU has, widest first.
    pub fn detect_available() -> impl Iterator<Item = Self> {
        let level = fearless_simd::Level::new();
        let candidates: [Option<Self>; _] = [
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            level.as_sse4_2().map(Self::Sse4_2),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Self::Neon),
        ];
        candidates.into_iter().flatten()
    }

    pub fn lane_count(self) -> usize {
        fn get_lane_count<S: Simd>(_token: S) -> usize {
            Vector::<S>::LANE_COUNT
        }
        with_simd!(self, simd => get_lane_count(simd))
    }
}
