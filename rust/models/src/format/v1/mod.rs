//! Format 1, which release 0.1.0 wrote: these structs in postcard, which stores no names.
//!
//! The order and types of the fields and variants are the format, so they must not change. Each `into_v2`
//! method converts a struct to its counterpart in `v2`, which documents the fields. The result is validated
//! afterwards, like any format-2 payload.

mod baselines;
mod learner;
mod markov;
mod mixture;
mod tree;
mod tuples;

pub use learner::{Episode, Learner};
