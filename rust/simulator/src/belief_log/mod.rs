//! Adds belief features to a log, by replaying its percepts and actions.
//!
//! A simulation uses this too, so simulated and recorded games have the same values by construction, and a
//! simulation without belief features pays nothing for them.

mod extension;
mod recorded_steps;
mod replayer;
mod row_builder;
#[cfg(test)]
mod tests;

pub use extension::{add_belief_features, append_belief_fields};
