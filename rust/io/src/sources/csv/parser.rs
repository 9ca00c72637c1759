//! Parsing and validation of the data rows of delimited text.

use std::sync::Arc;

use hashbrown::HashSet;
use memchr::{memchr, memrchr};
use wm_core::error::{Diagnostic, Error, Result, quote_text};
use wm_core::memory;

use crate::options::ReadOptions;
use crate::sources::block_reader::{BlockReader, TextBlock, TextParser, create_utf8_error};
use crate::sources::byte_source::ByteSource;
use crate::sources::csv::decimal_marks::{DecimalMarks, may_have_decimal_commas};
use crate::sources::csv::header_detection::{HeaderCandidate, detect_header};
use crate::sources::csv::records::RecordCursor;
use crate::sources::text_source::TextSource;
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::encoder::DictionaryEncoder;
use crate::table::header::TableHeader;

/// Detects the header of `bytes`, and returns a source that is positioned at the first data row.
pub fn open_csv(bytes: ByteSource, options: &ReadOptions) -> Result<TextSource> {
    let mut blocks = BlockReader::open(bytes)?;
    let Some(HeaderCandidate { mut names, delimiter, row_index, end_offset, line_number, .. }) =
        detect_header(&blocks.buffer.text, options)
    else {
        return Err(Error::invalid_log(
            "the file is empty",
            "pass a file with a header and one row per step",
        ));
    };
    blocks.buffer.validate_utf8_prefix(end_offset)?;
    blocks.skip_bytes(end_offset);
    while names.len() > 1 && names.last().is_some_and(|name| name.trim().is_empty()) {
        names.pop();
    }
    let normalized_names = names.iter().map(|name| normalize_name(name)).collect();
    let decimal_marks = DecimalMarks::default();
    let mut parser = CsvParser { column_count: names.len(), normalized_names, delimiter, decimal_marks };
    // A sample that cannot be parsed causes the same error when its rows are read.
    if may_have_decimal_commas(&blocks.buffer.text, delimiter)
        && let Ok(sample) = blocks.parse_buffered_rows(&parser, &Vec::from_iter(0..names.len()))
    {
        parser.decimal_marks = DecimalMarks::from_sample(&sample, &names, delimiter, options);
    }
    let mut warnings = Vec::new();
    if row_index > 0 {
        let message =
            format!("the header is on line {line_number}, so the lines above it were skipped as a title");
        warnings.push(Diagnostic::new(message, "remove those lines to silence this warning"));
    }
    let header = TableHeader { names, is_delimited: true, is_sparse: false, warnings };
    Ok(TextSource { header, parser: Arc::new(parser), blocks })
}

/// Normalizes a column name, for the detection of a repeated header. Concatenating files can leave a
/// byte-order mark or a comment sign before the repeated name.
fn normalize_name(name: &str) -> String {
    name.trim_start_matches(['\u{feff}', '#']).trim().trim_matches('"').to_lowercase()
}

fn find_quote(text: &[u8], start: usize) -> Option<usize> {
    memchr(b'"', &text[start..]).map(|offset| start + offset)
}

/// Returns the offset after the quote that closes a field whose content begins at `content_start`.
fn find_quoted_field_end(text: &[u8], content_start: usize) -> Option<usize> {
    let mut quote = find_quote(text, content_start)?;
    // Two consecutive quotes are an escaped quote.
    while text.get(quote + 1) == Some(&b'"') {
        quote = find_quote(text, quote + 2)?;
    }
    Some(quote + 1)
}

/// Returns the peak size of a parsed block. In the worst case, each byte of text ends a cell, which needs a
/// 4-byte code in a vector that briefly occupies three times its length while it is reallocated.
fn estimate_chunk_bytes(block: &TextBlock, column_count: usize) -> usize {
    column_count * DictionaryEncoder::INITIAL_BYTES + block.text.len() * 3 * size_of::<u32>()
}

struct CsvParser {
    column_count: usize,
    normalized_names: HashSet<String>,
    delimiter: u8,
    decimal_marks: DecimalMarks,
}

impl CsvParser {
    fn is_field_boundary(&self, byte: u8) -> bool {
        [self.delimiter, b'\n', b'\r'].contains(&byte)
    }

    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' && self.delimiter != b' '
    }

    /// Returns an error if `record` has fewer fields than the header, or extra fields that are not blank.
    #[cold]
    fn check_field_count(&self, record: &RecordCursor, line_number: u64) -> Result<()> {
        let column_count = self.column_count;
        let field_count = record.field_count;
        if field_count < column_count {
            return Err(Error::invalid_log(
                format!("line {line_number} has {field_count} cells, but the header has {column_count}"),
                "complete the row, or remove it",
            ));
        }
        let mut extra_fields = (column_count..field_count).map(|index| record.get_field(index).trim_ascii());
        if let Some(extra_field) = extra_fields.find(|field| !field.is_empty()) {
            let extra_text = quote_text(&String::from_utf8_lossy(extra_field));
            let has_empty_field = (0..column_count).any(|index| record.get_field(index).is_empty());
            let hint = match self.delimiter {
                b'\t' if has_empty_field => {
                    "name that column in the header, or if repeated tabs align the columns, replace them with one"
                }
                b' ' if has_empty_field => {
                    "name that column in the header, or if repeated spaces align the columns, replace them with one"
                }
                _ => "name that column in the header, or quote cells that contain the delimiter",
            };
            let message =
                format!("line {line_number} has {extra_text} past the header's {column_count} columns");
            return Err(Error::invalid_log(message, hint));
        }
        Ok(())
    }

    /// Returns an error if a row of `chunk` consists of the column names, in any order and letter case.
    fn check_no_repeated_header(&self, block: &TextBlock, chunk: &Chunk) -> Result<()> {
        // A repeated header puts a name into every column, so testing the smallest dictionary is sufficient.
        let smallest_column = chunk.columns.iter().min_by_key(|column| column.entry_count());
        let mut entries = smallest_column.into_iter().flat_map(DictionaryColumn::iter_texts);
        if !entries.any(|text| self.normalized_names.contains(&normalize_name(&text))) {
            return Ok(());
        }
        let mut record = RecordCursor::new(&block.text, self.delimiter);
        for line_number in &chunk.line_numbers {
            record.read_next_record();
            let cells = (0..self.column_count)
                .map(|index| normalize_name(&String::from_utf8_lossy(record.get_field(index))));
            if cells.clone().all(|cell| self.normalized_names.contains(&cell))
                && cells.collect::<HashSet<_>>().len() == self.normalized_names.len()
            {
                return Err(Error::invalid_log(
                    format!("line {line_number} repeats the header"),
                    "if files were concatenated, pass their directory or a list of them instead",
                ));
            }
        }
        Ok(())
    }
}

impl TextParser for CsvParser {
    /// Finds the end of the last complete row, and validates the quoting, because csv-core accepts malformed
    /// quotes.
    fn find_block_end(&self, block: &mut TextBlock, is_last: bool) -> Result<usize> {
        // `scan_offset` is always outside quoted fields.
        let mut scan_offset = 0;
        let mut block_end = 0;
        loop {
            let quote = find_quote(&block.text, scan_offset);
            let unquoted_text = &block.text[scan_offset..quote.unwrap_or(block.text.len())];
            if let Some(newline) = memrchr(b'\n', unquoted_text) {
                block_end = scan_offset + newline + 1;
            }
            let Some(quote) = quote else { return Ok(if is_last { block.text.len() } else { block_end }) };
            let field_start =
                quote - unquoted_text.iter().rev().take_while(|&&byte| self.is_padding(byte)).count();
            // In the middle of a field, a quote is an ordinary character.
            if field_start > 0 && !self.is_field_boundary(block.text[field_start - 1]) {
                scan_offset = quote + 1;
                continue;
            }
            // csv-core recognizes a quote only as a field's first byte. This moves leading spaces inside the
            // quotes, where label normalization trims them.
            block.text.swap(field_start, quote);
            scan_offset = match find_quoted_field_end(&block.text, quote + 1) {
                Some(field_end) => field_end,
                None if is_last => {
                    let line_number = block.find_line_number(field_start);
                    let message = format!("line {line_number}: a quote is opened and never closed");
                    return Err(Error::invalid_log(message, "close the quote, or remove it"));
                }
                None => return Ok(block_end),
            };
            let next_byte = block.text[scan_offset..].iter().find(|&&byte| !self.is_padding(byte));
            if next_byte.is_some_and(|&byte| !self.is_field_boundary(byte)) {
                let message = format!(
                    "line {}: text follows the end of a quote that was opened on line {}",
                    block.find_line_number(scan_offset),
                    block.find_line_number(field_start)
                );
                return Err(Error::invalid_log(
                    message,
                    "quote the entire cell, and double the quotes inside it",
                ));
            }
        }
    }

    fn parse_block(&self, block: &TextBlock, columns: &[usize], max_rows: usize) -> Result<Chunk> {
        memory::ensure_available(estimate_chunk_bytes(block, columns.len()))?;
        let mut record = RecordCursor::new(&block.text, self.delimiter);
        let mut encoders: Vec<_> = columns.iter().map(|_| DictionaryEncoder::new()).collect();
        let mut line_numbers = Vec::new();
        while line_numbers.len() < max_rows && record.read_next_record() {
            let line_number = block.first_line + record.get_line_index();
            if record.field_count != self.column_count {
                self.check_field_count(&record, line_number)?;
            }
            for (encoder, &column) in encoders.iter_mut().zip(columns) {
                let start = record.field_bounds[column];
                let length = record.field_bounds[column + 1] - start;
                let decode_cell =
                    |cell| str::from_utf8(cell).map(Into::into).map_err(|_| create_utf8_error(line_number));
                encoder.push(&record.field_bytes[start..], length, decode_cell)?;
            }
            line_numbers.push(line_number);
        }
        let columns = encoders.into_iter().map(DictionaryEncoder::into_column).collect();
        let chunk = Chunk { columns, line_numbers };
        self.check_no_repeated_header(block, &chunk)?;
        Ok(chunk)
    }

    fn convert_chunk(&self, chunk: &mut Chunk, columns: &[usize]) -> Result<()> {
        self.decimal_marks.convert_chunk(chunk, columns)
    }
}
