//! Splitting of JSON text into rows, and of rows into columns.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use jiter::Jiter;
use memchr::{memchr, memrchr};
use wm_core::error::{Error, Result};
use wm_core::ids::Id;
use wm_core::limits::MAX_JSON_KEYS;
use wm_core::memory;

use crate::options::ReadOptions;
use crate::sources::block_reader::{BlockReader, TextBlock, TextParser, count_newlines};
use crate::sources::byte_source::ByteSource;
use crate::sources::json::nested_rows::check_rows_not_nested;
use crate::sources::json::row_error::RowError;
use crate::sources::json::surrogates::replace_lone_surrogates;
use crate::sources::json::values::{JsonCell, create_tokenizer, decode_cell, unescape_path, visit_object};
use crate::sources::table_source::create_empty_table_error;
use crate::sources::text_source::TextSource;
use crate::table::chunk::Chunk;
use crate::table::encoder::DictionaryEncoder;
use crate::table::header::{TableHeader, find_column};

/// The code of the empty entry, which is stored for each key that a row lacks.
const MISSING_CODE: Id = 0;

/// A syntax error within this many bytes of the end of a block may be a token that the next block completes.
const MAX_TRUNCATED_TOKEN_BYTES: usize = 16;

/// Returns a source whose columns are the keys in the first `HEAD_ROWS` rows of `bytes`.
pub fn open_json(bytes: ByteSource, options: &ReadOptions) -> Result<TextSource> {
    let mut blocks = BlockReader::open(bytes)?;
    let mut parser = JsonParser {
        is_array: false,
        column_indices: HashMap::new(),
        allows_unknown_keys: options.has_explicit_features(),
    };
    let start = parser.skip_separators(&blocks.buffer.text, 0);
    if let Some(array_content) = blocks.buffer.text[start..].strip_prefix(b"[")
        && matches!(array_content.trim_ascii_start().first(), Some(b'{' | b']'))
    {
        parser.is_array = true;
        blocks.skip_bytes(start + 1);
    } else {
        check_rows_not_nested(&blocks.buffer.text, options)?;
    }
    let mut names = collect_head_keys(&parser, &mut blocks)?;
    if names.is_empty() {
        return Err(create_empty_table_error());
    }
    // An ignored key is accepted even if it first occurs after the head.
    for name in options.schema.ignore.iter().chain(&options.model_schema.ignore) {
        if find_column(&names, name).is_none() {
            names.push(name.clone());
        }
    }
    // Paths with different escape sequences can give the same name.
    let mut header = TableHeader { is_sparse: true, ..TableHeader::default() };
    for name in names {
        if !parser.column_indices.contains_key(&name) {
            parser.column_indices.insert(name.clone(), header.names.len());
            header.names.push(name);
        }
    }
    Ok(TextSource { header, parser: Arc::new(parser), blocks })
}

/// Returns the column name of each distinct path in the first `HEAD_ROWS` rows, in order of first occurrence.
/// A null that replaces an object, as in `"state": null` beside `state.x`, is not a column.
fn collect_head_keys(parser: &JsonParser, blocks: &mut BlockReader) -> Result<Vec<String>> {
    let mut name_indices = HashMap::<Vec<u8>, usize>::new();
    let mut names = Vec::new();
    let mut has_values = Vec::new();
    let mut record_key = |cell: JsonCell| {
        let index = *name_indices.entry_ref(cell.path).or_insert(names.len());
        if index == names.len() {
            names.push(unescape_path(cell.path)?);
            has_values.push(false);
        }
        has_values[index] |= !cell.is_null();
        if names.len() > MAX_JSON_KEYS {
            let message = format!("the rows have more than {MAX_JSON_KEYS} keys");
            return Err(RowError::Other(Error::invalid_log(message, "write one object per step")));
        }
        Ok(())
    };
    blocks.visit_head(parser, |block, max_rows| {
        let line_numbers = parser.visit_rows(block, max_rows, |tokenizer, text| {
            visit_object(tokenizer, text, &mut Vec::new(), 0, &mut record_key)
        })?;
        Ok(line_numbers.len())
    })?;
    let object_names: HashSet<_> =
        names.iter().flat_map(|name| name.match_indices('.').map(|(offset, _)| &name[..offset])).collect();
    let columns = names
        .iter()
        .zip(has_values)
        .filter(|(name, has_value)| *has_value || !object_names.contains(&name[..]));
    Ok(columns.map(|(name, _)| name.clone()).collect())
}

struct JsonParser {
    /// Whether the rows are the items of one array, rather than lines.
    is_array: bool,
    /// The index of each name in the header.
    column_indices: HashMap<String, usize>,
    /// Whether a key that is absent from the header is skipped instead of being an error.
    allows_unknown_keys: bool,
}

impl JsonParser {
    /// Returns the offset of the first byte from `offset` on that is not whitespace or a comma between rows.
    fn skip_separators(&self, text: &[u8], offset: usize) -> usize {
        let is_separator = |byte: &&u8| byte.is_ascii_whitespace() || self.is_array && **byte == b',';
        offset + text[offset..].iter().take_while(is_separator).count()
    }

    /// Calls `visit_row` for each of the first `max_rows` rows of `block`, and returns their line numbers.
    /// `visit_row` receives a tokenizer and the text, both of which start at the row, and must consume the
    /// row.
    fn visit_rows(
        &self,
        block: &TextBlock,
        max_rows: usize,
        mut visit_row: impl FnMut(&mut Jiter, &[u8]) -> Result<(), RowError>,
    ) -> Result<Vec<u64>> {
        let text = &block.text[..];
        let mut line_numbers = Vec::new();
        let mut line_number = block.first_line;
        let mut row_start = 0;
        let mut row_end = 0;
        while line_numbers.len() < max_rows {
            // Only the items of an array can contain newlines.
            let uncounted_start = if self.is_array { row_start } else { row_end };
            row_start = self.skip_separators(text, row_end);
            line_number += count_newlines(&text[uncounted_start..row_start]);
            let remainder = &text[row_start..];
            if remainder.is_empty() || self.is_array && remainder.trim_ascii_end() == b"]" {
                break;
            }
            let row_length =
                self.consume_row(remainder, &mut visit_row).map_err(|error| error.into_error(line_number))?;
            row_end = row_start + row_length;
            line_numbers.push(line_number);
        }
        Ok(line_numbers)
    }

    /// Calls `visit_row` for the row at the start of `text`, and returns the length of that row.
    #[inline]
    fn consume_row(
        &self,
        text: &[u8],
        visit_row: &mut impl FnMut(&mut Jiter, &[u8]) -> Result<(), RowError>,
    ) -> Result<usize, RowError> {
        if text[0] == b'[' {
            return Err(RowError::UnexpectedArray);
        }
        let max_length = if self.is_array { text.len() } else { memchr(b'\n', text).unwrap_or(text.len()) };
        let mut tokenizer = create_tokenizer(&text[..max_length]);
        visit_row(&mut tokenizer, text)?;
        if self.is_array {
            return Ok(tokenizer.current_index());
        }
        tokenizer.finish()?;
        Ok(max_length)
    }

    /// Returns the offset after the last complete array item in `block`.
    fn find_last_item_end(&self, block: &TextBlock) -> Result<usize> {
        let text = &block.text[..];
        let mut item_end = 0;
        loop {
            let item_start = self.skip_separators(text, item_end);
            let mut tokenizer = create_tokenizer(&text[item_start..]);
            if let Err(error) = tokenizer.next_skip() {
                let may_be_truncated = item_start + error.index + MAX_TRUNCATED_TOKEN_BYTES > text.len();
                if may_be_truncated || text[item_start] == b']' {
                    return Ok(item_end);
                }
                return Err(RowError::from(error).into_error(block.find_line_number(item_start)));
            }
            item_end = item_start + tokenizer.current_index();
        }
    }
}

/// A path that has occurred in the current block.
struct KnownPath {
    path: Vec<u8>,
    /// The index of the path's encoder, or `None` if its column is not selected.
    encoder_index: Option<usize>,
    /// Whether a value other than null is an error, because the header lacks the path.
    is_unknown: bool,
}

/// Distributes the cells of the rows of one block to the selected columns.
struct ChunkBuilder<'a> {
    parser: &'a JsonParser,
    /// The index into `encoders` of each selected column of the header.
    encoder_indices: HashMap<usize, usize>,
    encoders: Vec<DictionaryEncoder>,
    known_paths: Vec<KnownPath>,
    path_indices: HashMap<Vec<u8>, usize>,
    /// The index into `known_paths` that is tried first, because most rows list their keys in the same order.
    expected_path_index: usize,
    row_count: usize,
}

impl<'a> ChunkBuilder<'a> {
    fn new(parser: &'a JsonParser, columns: &[usize]) -> Self {
        let mut encoders: Vec<_> = columns.iter().map(|_| DictionaryEncoder::new()).collect();
        for encoder in &mut encoders {
            encoder.texts.push("");
        }
        Self {
            parser,
            encoder_indices: columns.iter().copied().zip(0..).collect(),
            encoders,
            known_paths: Vec::new(),
            path_indices: HashMap::new(),
            expected_path_index: 0,
            row_count: 0,
        }
    }

    /// Returns the index of `path` in `known_paths`, and adds the path if it is new.
    fn intern_path(&mut self, path: &[u8]) -> Result<usize, RowError> {
        let path_index = *self.path_indices.entry_ref(path).or_insert(self.known_paths.len());
        if path_index == self.known_paths.len() {
            let name = unescape_path(path)?;
            let column = self.parser.column_indices.get(&name);
            let is_unknown = column.is_none() && !self.parser.allows_unknown_keys && !name.starts_with('_');
            let encoder_index = column.and_then(|column| self.encoder_indices.get(column)).copied();
            self.known_paths.push(KnownPath { path: path.into(), encoder_index, is_unknown });
        }
        Ok(path_index)
    }

    #[inline(always)]
    fn push_cell(&mut self, cell: JsonCell) -> Result<(), RowError> {
        let mut path_index = self.expected_path_index;
        if self.known_paths.get(path_index).is_none_or(|known| known.path != cell.path) {
            path_index = self.intern_path(cell.path)?;
        }
        self.expected_path_index = path_index + 1;
        let known_path = &self.known_paths[path_index];
        let Some(encoder_index) = known_path.encoder_index else {
            if known_path.is_unknown && !cell.is_null() {
                return Err(RowError::UnknownKey(unescape_path(cell.path)?));
            }
            return Ok(());
        };
        let encoder = &mut self.encoders[encoder_index];
        // Resizing pads the rows that lacked this key, or drops the earlier value of a duplicate key.
        if encoder.codes.len() != self.row_count {
            encoder.codes.resize(self.row_count, MISSING_CODE);
        }
        encoder.push(cell.bytes, cell.length, decode_cell)
    }

    fn push_row(&mut self, tokenizer: &mut Jiter, text: &[u8], path: &mut Vec<u8>) -> Result<(), RowError> {
        // Short rows still get a code in every column, so memory is checked whenever the codes can double.
        if self.row_count.is_power_of_two() {
            let code_bytes = self.row_count * self.encoders.len() * size_of::<Id>();
            memory::ensure_available(2 * code_bytes).map_err(RowError::Other)?;
        }
        self.expected_path_index = 0;
        path.clear();
        visit_object(tokenizer, text, path, 0, &mut |cell| self.push_cell(cell))?;
        self.row_count += 1;
        Ok(())
    }

    fn into_chunk(mut self, line_numbers: Vec<u64>) -> Chunk {
        for encoder in &mut self.encoders {
            encoder.codes.resize(self.row_count, MISSING_CODE);
        }
        Chunk {
            columns: self.encoders.into_iter().map(DictionaryEncoder::into_column).collect(),
            line_numbers,
        }
    }
}

impl TextParser for JsonParser {
    fn find_block_end(&self, block: &mut TextBlock, is_last: bool) -> Result<usize> {
        replace_lone_surrogates(&mut block.text, is_last);
        match (self.is_array, is_last) {
            (true, true) if !block.text.trim_ascii_end().ends_with(b"]") => Err(Error::invalid_log(
                "the file is corrupt or truncated (its array is never closed)",
                "restore it from a copy",
            )),
            (_, true) => Ok(block.text.len()),
            (true, false) => self.find_last_item_end(block),
            (false, false) => Ok(memrchr(b'\n', &block.text).map_or(0, |newline| newline + 1)),
        }
    }

    fn parse_block(&self, block: &TextBlock, columns: &[usize], max_rows: usize) -> Result<Chunk> {
        let mut builder = ChunkBuilder::new(self, columns);
        let mut path = Vec::new();
        let line_numbers =
            self.visit_rows(block, max_rows, |tokenizer, text| builder.push_row(tokenizer, text, &mut path))?;
        Ok(builder.into_chunk(line_numbers))
    }
}
