//! Lanes: one 32-bit word for each of several games, in a SIMD vector, or in a plain `u32` for one game.
//!
//! Code that is generic over lanes cannot branch on the state of one game, so it computes both results and
//! selects: `if is_blocked { cell } else { next_cell }` becomes `is_blocked.select_lanes(cell, next_cell)`.
//!
//! Every function that is generic over lanes must be `#[inline(always)]`. A function that is not inlined is
//! compiled without the instruction set that is detected at run time, and is many times slower. Closures and
//! iterator adapters may fail to inline, so such code uses plain loops.

mod instruction_set;
mod scalar;
mod traits;
mod vector;

pub use instruction_set::InstructionSet;
pub(crate) use instruction_set::with_simd;
pub use scalar::{join_halves, split_halves};
pub use traits::{BooleanOps, Lanes, MAX_LANES, Mask, iter_set_lanes};
pub use vector::{Vector, VectorMask};
