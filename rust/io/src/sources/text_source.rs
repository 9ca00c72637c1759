//! The source for text formats, which combines a `BlockReader` with the format's `TextParser`.

use std::sync::Arc;

use wm_core::error::Result;

use crate::sources::block_reader::{BlockReader, TextParser};
use crate::sources::table_source::{DecodeTask, TableSource};
use crate::table::chunk::Chunk;
use crate::table::header::TableHeader;

pub struct TextSource {
    pub header: TableHeader,
    pub parser: Arc<dyn TextParser>,
    /// The reader of the table's text, initially positioned at the first data row.
    pub blocks: BlockReader,
}

impl TableSource for TextSource {
    fn get_header(&self) -> &TableHeader {
        &self.header
    }

    fn read_head(&mut self, columns: &[usize]) -> Result<Chunk> {
        let mut head = Chunk::new(columns.len());
        self.blocks.visit_head(&*self.parser, |block, max_rows| {
            let mut chunk = self.parser.parse_block(block, columns, max_rows)?;
            // The head includes columns that get no role, so ambiguous cells are reported by `read_next_task`.
            _ = self.parser.convert_chunk(&mut chunk, columns);
            let row_count = chunk.line_numbers.len();
            head.append(chunk);
            Ok(row_count)
        })?;
        Ok(head)
    }

    fn read_next_task(&mut self, columns: &Arc<[usize]>) -> Result<Option<DecodeTask>> {
        let Some(block) = self.blocks.read_next_block(&*self.parser)? else { return Ok(None) };
        let parser = Arc::clone(&self.parser);
        let columns = Arc::clone(columns);
        Ok(Some(Box::new(move || {
            block.validate_utf8()?;
            let mut chunk = parser.parse_block(&block, &columns, usize::MAX)?;
            parser.convert_chunk(&mut chunk, &columns)?;
            Ok(chunk)
        })))
    }
}
