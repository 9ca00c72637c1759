//! The relation between a log and the table that it was read from.

use serde::{Deserialize, Serialize};

use crate::error::Diagnostic;
use crate::schema::Schema;

/// Where a log's rows came from. A simulated log has the default value.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The table's row index for each row of the log. Empty if they are consecutive from `first_source_row`.
    pub source_rows: Vec<u64>,
    pub first_source_row: u64,
    /// Pairs of a role, such as "action" or "episode", and the name of the column that has it.
    pub roles: Vec<(String, String)>,
    /// Pairs of a column name and the reason why that column is not a feature.
    pub excluded_columns: Vec<(String, String)>,
    /// A column of dates or Unix times by which the rows are not known to be sorted across episodes.
    pub unsorted_time_column: Option<String>,
    pub warnings: Vec<Diagnostic>,
    pub start_boundary: BatchBoundary,
    pub end_boundary: BatchBoundary,
    /// The given and the inferred roles of the table's columns.
    pub schema: Schema,
    /// It is empty for a subset of a log.
    pub fingerprint: Fingerprint,
}

/// Where the start or end of a batch falls in the table that the batch was read from.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum BatchBoundary {
    /// The boundary is the start or end of the table, or the log is not a reader's batch.
    #[default]
    Unknown,
    BetweenEpisodes,
    /// The adjacent batch has the same `StreamPosition`, and holds the rest of the episode.
    InsideEpisode(StreamPosition),
}

/// Identifies a batch boundary that falls inside an episode.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct StreamPosition {
    /// A hash of the players, episode ids and actions before the boundary. Saved models store it, so its
    /// definition must not change.
    pub digest: u64,
    /// Distinguishes two readers in one process that have the same `digest`. It is not saved.
    pub reader_id: Option<u64>,
}

/// The start of the `SourceFile::name` of standard input or a pipe, whose content is expected to change.
pub const PIPE_NAME_PREFIX: &str = "<pipe>";

/// The rows of one file that are in a log. Rows are numbered from 0 within the file, in training order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SourceFile {
    /// The file's path, which is relative if the file is under the working directory.
    pub name: String,
    /// The number of the file's rows in earlier batches.
    pub start_row: u64,
    pub end_row: u64,
    /// The digest of the rows from `start_row` to `end_row`, with all features. `fingerprint.rs` defines it.
    pub digest: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct EpisodeSource {
    /// An index into `Fingerprint::files`.
    pub file_index: u32,
    /// A hash of the player and of the episode id in that file.
    pub(super) key_hash: u32,
}

/// The files that a log was read from, and the digests of their rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    pub files: Vec<SourceFile>,
    /// The origin of each episode. It is empty in a log made by `Log::select_suffix`.
    pub episodes: Vec<EpisodeSource>,
}
