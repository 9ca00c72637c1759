//! The integer ids of labels and states.

/// A label or state. An interner assigns ids from 0, in insertion order.
pub type Id = u32;

/// The absence of a value: the previous action of a first step, the action of a final state, or the player of
/// an episode without one.
pub const NONE: Id = u32::MAX;

/// Any label or state that a model has not learned. Only learning interns labels, so all others share this
/// id.
pub const UNSEEN: Id = u32::MAX - 1;
