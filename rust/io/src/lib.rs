//! Reads tables as action logs, and writes logs as tables.
//!
//! A [`Reader`] passes a table through three stages:
//!
//! 1. [`sources`] decodes CSV, JSON, workbooks and data frames into [`Chunk`]s of dictionary-encoded
//!    columns, so that the later stages are independent of the format.
//! 2. `resolution` assigns a role to each column. `inference` completes the [`ReadOptions`] from the column names
//!    and the first [`HEAD_ROWS`] rows, or raises `questions`. `binding` turns them into a `ResolvedSchema`.
//! 3. `assembly` groups the rows into episodes, sorts and validates them, and builds a `Log`.
//!
//! `export` is the inverse: see [`write_text`] and [`export_columns`].
//!
//! ```
//! use wm_core::job::JobContext;
//! use wm_io::sources::{ByteSource, InputFormat, TableInput};
//! use wm_io::{ReadOptions, Reader};
//!
//! let text = b"episode,room,action\n1,hall,north\n1,vault,take\n2,hall,north\n";
//! let input = TableInput::Bytes(InputFormat::Csv, ByteSource::from_buffer(text.to_vec()));
//! let mut reader = Reader::open(input.into_unlabeled_inputs(), &ReadOptions::default(), None)?;
//! let log = reader.read_next_log(1, &JobContext::default())?.expect("the first call returns a log");
//! assert_eq!((log.episode_count(), log.step_count()), (2, 3));
//! # Ok::<(), wm_core::error::Error>(())
//! ```

mod assembly;
mod binding;
mod cells;
mod export;
mod inference;
mod options;
mod questions;
mod reader;
mod resolution;
mod resolved_schema;
pub mod sources;
mod table;
#[cfg(test)]
mod tests;
mod times;

pub use cells::formulas::escape_formula;
pub use export::header::{export_columns, list_column_names};
pub use export::text_writer::{TextFormat, TextWriteOptions, write_text};
pub use options::{Binning, ReadOptions};
pub use reader::{Reader, infer_schema};
pub use resolution::SchemaReport;
pub use table::chunk::Chunk;
pub use table::column::DictionaryColumn;
pub use table::header::HEAD_ROWS;
pub use times::{Strptime, Timestamp, format_timestamp};
