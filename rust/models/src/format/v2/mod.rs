//! Format 2: plain structs in MessagePack, with named fields.
//!
//! The stored names and their meanings are permanent. A field may be added if its default value gives the
//! behaviour of files that lack it. A release rejects a file that has an unknown field.
//!
//! Labels and states are stored as ids: indices into the [`Vocabulary`], or `NONE` or `UNSEEN`. These structs
//! repeat the live ones on purpose, so that changing a live struct cannot change the format.

pub mod baselines;
mod learner;
pub mod markov;
pub mod mixture;
pub mod tree;

pub use learner::{
    Cursor, Episode, Feature, LearnedFile, Learner, Model, OpenEpisode, SourceMetadata, Vocabulary,
};

pub use super::column::{ActionRows, split_runs};
