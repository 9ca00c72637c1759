//! The saved formats of models and live episodes. This module has only plain structs, and imports no model.
//!
//! A payload is written as the structs of [`v2`]. A format-1 payload is read into the frozen structs of `v1`,
//! and converted to those of `v2` at load time.

mod codec;
mod column;
#[cfg(test)]
mod tests;
mod v1;
pub mod v2;

pub use codec::{decode_payload, encode_payload};
