//! The source for tables whose columns the caller supplies: data frames and Parquet files.

use std::sync::Arc;

use arrow_array::ArrayRef;
use wm_core::error::Result;
use wm_core::memory;

use crate::sources::arrow::{encode_arrow_array, has_typed_cells};
use crate::sources::table_source::{DecodeTask, FallibleIterator, TableSource};
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::TableHeader;

/// The peak size of one encoded Arrow value: a short string, in buffers whose capacity doubles.
const ENCODED_BYTES_PER_VALUE: usize = 2 * size_of::<String>();

/// Consecutive rows of one column.
pub enum FrameColumn {
    /// The arrays that `read_first_arrow_column` returned. They are encoded on a worker thread.
    Arrow(Vec<ArrayRef>),
    Encoded(DictionaryColumn),
}

/// Consecutive rows of the requested columns.
pub type FrameSlice = Vec<FrameColumn>;

/// Takes column indices and `is_head`, and returns slices of those columns, starting at the first row.
/// If `is_head` is true, the slices may stop after `HEAD_ROWS` rows.
pub type SliceReader = Box<dyn FnMut(&[usize], bool) -> Result<FallibleIterator<FrameSlice>> + Send + Sync>;

pub struct FrameSource {
    header: TableHeader,
    read_slices: SliceReader,
    /// The slices that are not yet read, or `None` until the first call of `read_next_task`.
    remaining_slices: Option<FallibleIterator<FrameSlice>>,
}

impl FrameSource {
    pub fn new(names: Vec<String>, read_slices: SliceReader) -> Self {
        Self { header: TableHeader { names, ..TableHeader::default() }, read_slices, remaining_slices: None }
    }
}

fn encode_column(frame_column: FrameColumn) -> Result<DictionaryColumn> {
    match frame_column {
        FrameColumn::Encoded(column) => Ok(column),
        FrameColumn::Arrow(arrays) => {
            let mut column = DictionaryColumn::default();
            for array in arrays {
                memory::ensure_available(array.len() * ENCODED_BYTES_PER_VALUE)?;
                column.append(encode_arrow_array(&array)?);
                column.is_typed |= has_typed_cells(array.data_type());
            }
            Ok(column)
        }
    }
}

fn encode_slice(slice: FrameSlice) -> Result<Chunk> {
    slice.into_iter().map(encode_column).collect::<Result<_>>().map(Chunk::from_columns)
}

impl TableSource for FrameSource {
    fn get_header(&self) -> &TableHeader {
        &self.header
    }

    fn read_head(&mut self, columns: &[usize]) -> Result<Chunk> {
        let mut head = Chunk::new(columns.len());
        for slice in (self.read_slices)(columns, true)? {
            head.append(encode_slice(slice?)?);
        }
        Ok(head)
    }

    fn read_next_task(&mut self, columns: &Arc<[usize]>) -> Result<Option<DecodeTask>> {
        let slices = match &mut self.remaining_slices {
            Some(slices) => slices,
            unopened => unopened.insert((self.read_slices)(columns, false)?),
        };
        let Some(slice) = slices.next().transpose()? else { return Ok(None) };
        Ok(Some(Box::new(|| encode_slice(slice))))
    }
}
