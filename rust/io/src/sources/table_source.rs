//! The interface between the formats and the reader.

use std::sync::Arc;

use wm_core::error::{Error, Result};

use crate::table::chunk::Chunk;
use crate::table::header::TableHeader;

/// The deferred decoding of one chunk, which can run on any thread.
pub type DecodeTask = Box<dyn FnOnce() -> Result<Chunk> + Send>;

/// Items that the caller produces on demand, such as the blocks of a pipe.
pub type FallibleIterator<T> = Box<dyn Iterator<Item = Result<T>> + Send + Sync>;

/// An open table. In both read methods, `columns` are indices into the header's names.
pub trait TableSource: Send + Sync {
    fn get_header(&self) -> &TableHeader;

    /// Decodes at least the first `HEAD_ROWS` rows, or all rows of a shorter table, without consuming them.
    fn read_head(&mut self, columns: &[usize]) -> Result<Chunk>;

    /// Consumes the next rows, and returns the task that decodes them, or `None` at the end of the table.
    /// Every call must pass the same `columns`.
    fn read_next_task(&mut self, columns: &Arc<[usize]>) -> Result<Option<DecodeTask>>;
}

pub fn create_empty_table_error() -> Error {
    Error::invalid_log("the table has no rows", "pass a table with one row per step")
}
