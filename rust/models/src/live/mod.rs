//! Live use of a model: predicting and learning one step at a time, with any number of episodes open.
//!
//! A Rust program calls [`Learner::predict_step`] and [`Learner::observe_step`] with labels. A front end in a
//! dynamic language implements [`Frontend`] and calls the methods of [`Episode`], which cache the ids of its
//! values.
//!
//! [`Learner::predict_step`]: crate::training::Learner::predict_step
//! [`Learner::observe_step`]: crate::training::Learner::observe_step

mod encoding;
mod episode;
mod frontend;
mod frontend_calls;
mod frontend_states;
mod learner_calls;
mod legal_moves;
mod packed_values;

pub use episode::Episode;
pub use frontend::{Frontend, StateItems};
pub use frontend_calls::SampledAction;
pub use legal_moves::{LegalMoves, create_misplaced_mask_error};
pub use packed_values::PackedValues;
