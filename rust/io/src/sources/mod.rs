//! Decoding of file formats and data frames into chunks. Sources depend on table types, but not on logs.
//!
//! `table_source` defines the trait. `csv`, `json` and `workbook` implement it on top of `text_source`, and
//! `frames` on top of `arrow` and `numpy`. `multi_file` concatenates any of these.

mod arrow;
mod block_reader;
mod byte_source;
mod csv;
mod frames;
mod input;
mod json;
mod multi_file;
mod numpy;
mod table_source;
mod text_source;
mod workbook;

pub use arrow::read_first_arrow_column;
pub use byte_source::{ByteSource, is_gzip};
pub use frames::{FrameColumn, FrameSlice, SliceReader};
pub use input::{InputFormat, LabeledInput, TableInput};
pub(crate) use multi_file::open_inputs;
pub use numpy::{NumpyType, encode_numpy_array};
pub use table_source::FallibleIterator;
pub(crate) use table_source::{DecodeTask, TableSource, create_empty_table_error};
