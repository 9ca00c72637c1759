//! The inputs that a caller can pass to a reader, and the choice of a source for each.

use wm_core::error::Result;
use wm_core::validation::Choice;

use crate::options::ReadOptions;
use crate::sources::byte_source::ByteSource;
use crate::sources::csv::open_csv;
use crate::sources::frames::{FrameSource, SliceReader};
use crate::sources::json::open_json;
use crate::sources::table_source::{FallibleIterator, TableSource};
use crate::sources::workbook::open_workbook;

/// A file format that this crate parses.
#[derive(Clone, Copy, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum InputFormat {
    /// Delimited text. The delimiter is detected.
    Csv,
    /// JSON Lines, or a JSON array of objects.
    Json,
    #[strum(serialize = "xlsx")]
    Workbook,
}

impl Choice for InputFormat {
    const OPTION_NAME: &str = "format";
}

pub enum TableInput {
    /// The content of a file. Text must be UTF-8.
    Bytes(InputFormat, ByteSource),
    /// A table that the caller decodes, such as a data frame or a Parquet file.
    Frames { names: Vec<String>, read_slices: SliceReader },
}

pub struct LabeledInput {
    /// The name of the input in episode ids and error messages. It is empty if the table has only this input.
    pub label: String,
    pub input: TableInput,
}

impl TableInput {
    /// Returns the `inputs` argument of `Reader::open` for a table that has only this input.
    pub fn into_unlabeled_inputs(self) -> FallibleIterator<LabeledInput> {
        Box::new(std::iter::once(Ok(LabeledInput { label: String::new(), input: self })))
    }

    pub(crate) fn open_source(self, options: &ReadOptions) -> Result<Box<dyn TableSource>> {
        Ok(match self {
            Self::Bytes(InputFormat::Csv, bytes) => Box::new(open_csv(bytes, options)?),
            Self::Bytes(InputFormat::Json, bytes) => Box::new(open_json(bytes, options)?),
            Self::Bytes(InputFormat::Workbook, bytes) => Box::new(open_workbook(bytes, options)?),
            Self::Frames { names, read_slices } => Box::new(FrameSource::new(names, read_slices)),
        })
    }
}
