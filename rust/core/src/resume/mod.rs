//! Recognition of the rows that a model has already learned, so that a table can grow and be learned again.
//!
//! A model's [`Manifest`] has a row count and a digest for each file. A [`FileMatcher`] compares a table with it.

mod legacy;
mod manifest;
mod matcher;

pub use legacy::LegacyRecord;
pub use manifest::{LearnedRows, Manifest};
pub use matcher::{FileMatch, FileMatcher, count_learned_episode_rows};
