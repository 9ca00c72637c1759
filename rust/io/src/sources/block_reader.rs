//! Splitting of a text file into blocks of complete rows, which threads can parse independently.

use std::collections::VecDeque;

use memchr::{memchr, memchr_iter};
use wm_core::error::{Error, Hint, Result};
use wm_core::limits::MAX_ROW_BYTES;
use wm_core::memory;

use crate::sources::byte_source::{BLOCK_BYTES, ByteReader, ByteSource};
use crate::table::chunk::Chunk;
use crate::table::header::HEAD_ROWS;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The memory that a block of the head needs, relative to its length: the block, its parsed cells, and the
/// copy of those cells in a buffer whose capacity doubles.
const HEAD_MEMORY_FACTOR: usize = 4;

/// The syntax of a text format.
pub trait TextParser: Send + Sync {
    /// Returns the length of the longest prefix of `block` that consists of complete rows.
    /// `is_last` is true if no more text follows the block.
    fn find_block_end(&self, block: &mut TextBlock, is_last: bool) -> Result<usize>;

    /// Parses `columns` of the first `max_rows` rows of `block`.
    fn parse_block(&self, block: &TextBlock, columns: &[usize], max_rows: usize) -> Result<Chunk>;

    /// Converts the cells of a parsed `chunk` from the file's notation. Returns an error if a cell is
    /// ambiguous, after converting the other columns.
    fn convert_chunk(&self, _chunk: &mut Chunk, _columns: &[usize]) -> Result<()> {
        Ok(())
    }
}

pub struct TextBlock {
    pub text: Vec<u8>,
    /// The 1-based number of the line on which `text` starts.
    pub first_line: u64,
}

pub fn count_newlines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

pub fn create_utf8_error(line_number: u64) -> Error {
    let hint = Hint::from("save the file as UTF-8, or pass its encoding, such as ")
        .add_text_option("encoding", "cp1252");
    Error::invalid_log(format!("line {line_number} is not UTF-8 text"), hint)
}

impl TextBlock {
    /// Returns the number of the line that contains the byte at `offset`.
    pub fn find_line_number(&self, offset: usize) -> u64 {
        self.first_line + count_newlines(&self.text[..offset])
    }

    /// Returns an error unless the first `length` bytes are valid UTF-8.
    pub fn validate_utf8_prefix(&self, length: usize) -> Result<()> {
        match str::from_utf8(&self.text[..length]) {
            Ok(_) => Ok(()),
            Err(error) => Err(create_utf8_error(self.find_line_number(error.valid_up_to()))),
        }
    }

    pub fn validate_utf8(&self) -> Result<()> {
        self.validate_utf8_prefix(self.text.len())
    }
}

pub struct BlockReader {
    /// The input stream. It is dropped at the end of the input, so that the file is closed.
    byte_reader: Option<ByteReader>,
    /// The text that has been read, but not yet split off as a block.
    pub buffer: TextBlock,
    is_exhausted: bool,
    /// The blocks that `visit_head` has split off and `read_next_block` has not yet returned.
    head_blocks: VecDeque<TextBlock>,
}

impl BlockReader {
    /// Reads the first `BLOCK_BYTES` of `bytes` into `buffer`, and skips a byte-order mark.
    pub fn open(bytes: ByteSource) -> Result<Self> {
        let mut reader = Self {
            byte_reader: Some(bytes.into_reader()?),
            buffer: TextBlock { text: Vec::new(), first_line: 1 },
            is_exhausted: false,
            head_blocks: VecDeque::new(),
        };
        reader.fill_buffer()?;
        if reader.buffer.text.starts_with(BYTE_ORDER_MARK) {
            reader.skip_bytes(BYTE_ORDER_MARK.len());
        }
        Ok(reader)
    }

    /// Removes the first `byte_count` bytes of `buffer`.
    pub fn skip_bytes(&mut self, byte_count: usize) {
        self.buffer.first_line = self.buffer.find_line_number(byte_count);
        self.buffer.text.drain(..byte_count);
    }

    /// Appends at least `BLOCK_BYTES` to `buffer`, or else the remainder of the input.
    fn fill_buffer(&mut self) -> Result<()> {
        let text = &mut self.buffer.text;
        let start = text.len();
        text.try_reserve(BLOCK_BYTES)?;
        while text.len() < start + BLOCK_BYTES
            && let Some(read_bytes) = &mut self.byte_reader
        {
            let previous_length = text.len();
            read_bytes(text)?;
            if text.len() == previous_length {
                self.byte_reader = None;
                text.shrink_to_fit();
            }
        }
        // Rows are split and counted at LF, so the CR line endings of classic Mac OS are converted.
        if memchr(b'\n', &text[start..]).is_none() {
            for byte in text[start..].iter_mut().filter(|byte| **byte == b'\r') {
                *byte = b'\n';
            }
        }
        Ok(())
    }

    /// Splits the complete rows off the front of `buffer`, and reads more text until there is at least one.
    fn split_block(&mut self, parser: &dyn TextParser) -> Result<Option<TextBlock>> {
        if self.is_exhausted {
            return Ok(None);
        }
        if self.buffer.text.len() < BLOCK_BYTES / 2 {
            self.fill_buffer()?;
        }
        let block_end = loop {
            self.is_exhausted = self.byte_reader.is_none();
            let block_end = parser.find_block_end(&mut self.buffer, self.is_exhausted)?;
            if block_end > 0 || self.is_exhausted {
                break block_end;
            }
            if self.buffer.text.len() > MAX_ROW_BYTES {
                let line_number = self.buffer.first_line;
                return Err(Error::invalid_log(
                    format!(
                        "line {line_number} is longer than {MAX_ROW_BYTES} bytes, or has an unclosed quote"
                    ),
                    "close the quote, or pass a table with one row per step",
                ));
            }
            self.fill_buffer()?;
        };
        let first_line = self.buffer.find_line_number(block_end);
        let remainder = TextBlock { first_line, text: self.buffer.text.split_off(block_end) };
        Ok(Some(std::mem::replace(&mut self.buffer, remainder)))
    }

    /// Parses at most `HEAD_ROWS` of the complete rows in `buffer`, without consuming them or reading input.
    pub fn parse_buffered_rows(&self, parser: &dyn TextParser, columns: &[usize]) -> Result<Chunk> {
        let mut block = TextBlock { text: self.buffer.text.clone(), first_line: self.buffer.first_line };
        let block_end = parser.find_block_end(&mut block, self.byte_reader.is_none())?;
        block.text.truncate(block_end);
        parser.parse_block(&block, columns, HEAD_ROWS)
    }

    pub fn read_next_block(&mut self, parser: &dyn TextParser) -> Result<Option<TextBlock>> {
        match self.head_blocks.pop_front() {
            Some(block) => Ok(Some(block)),
            None => self.split_block(parser),
        }
    }

    /// Passes the blocks of the first `HEAD_ROWS` rows to `visit_block`, without consuming them.
    ///
    /// `visit_block` receives the maximum number of rows to process, and returns the number that it
    /// processed.
    pub fn visit_head(
        &mut self,
        parser: &dyn TextParser,
        mut visit_block: impl FnMut(&TextBlock, usize) -> Result<usize>,
    ) -> Result<()> {
        let mut row_count = 0;
        let mut block_index = 0;
        while row_count < HEAD_ROWS {
            if block_index == self.head_blocks.len() {
                let Some(block) = self.split_block(parser)? else { break };
                memory::ensure_available(block.text.len() * HEAD_MEMORY_FACTOR)?;
                self.head_blocks.push_back(block);
            }
            let block = &self.head_blocks[block_index];
            block.validate_utf8()?;
            row_count += visit_block(block, HEAD_ROWS - row_count)?;
            block_index += 1;
        }
        Ok(())
    }
}
