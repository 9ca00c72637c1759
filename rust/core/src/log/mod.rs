//! The [`Log`]: episodes of steps, with every label interned so that learning needs only array lookups.
//!
//! A log is a sequence of *rows*. A row is a *step*, which has a state and an action, or the *final state* of
//! an episode, which has no action. Rows are stored grouped by episode. A row's *timestep* is its index in
//! training order, which differs from storage order only if episodes are interleaved.

mod builder;
mod concat;
mod copiers;
mod episode_names;
mod episode_table;
mod extension;
pub(crate) mod fingerprint;
mod games;
mod legal_actions;
mod provenance;
mod renaming;
mod serialization;
mod shuffle;
mod split;
mod statistics;
mod storage;
mod subset;
mod training_order;
mod transition_sequence;

pub use builder::{LogBuilder, check_row_count};
pub use copiers::StepCopier;
pub use episode_names::{NameSet, UniqueNameGenerator};
pub use episode_table::EpisodeTable;
pub use legal_actions::LegalActionTable;
pub use provenance::{
    BatchBoundary, EpisodeSource, Fingerprint, PIPE_NAME_PREFIX, Provenance, SourceFile, StreamPosition,
};
pub use renaming::EpisodeRenamer;
pub use split::{SplitBy, SplitPart};
pub use storage::{EpisodePrefixes, Log, Timestep, Transition};
pub use transition_sequence::TransitionSequence;

pub use crate::interners::LabelCopier;
