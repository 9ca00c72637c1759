//! Serialization of a log as CSV, TSV or JSON Lines.
//!
//! Blocks of rows are serialized and compressed in parallel. In each block, every dictionary entry is
//! serialized once, and the rows are then assembled by copying bytes.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use wm_core::error::{Error, Result};
use wm_core::interners::LabelInterner;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::parallel::{parallel_map_ordered, resolve_thread_count};
use wm_core::validation::Choice;

use crate::cells::formulas::escape_formula;
use crate::export::columns::{build_columns, list_column_labels};
use crate::export::header::ExportHeader;
use crate::table::column::{DictionaryColumn, parse_canonical_integer};

/// A block of this many cells is small enough to stay in the CPU cache until it is written.
const CELLS_PER_BLOCK: usize = 1 << 17;

/// A cell of at most this many bytes is copied with one fixed-size move, which avoids a call to `memcpy`.
const SHORT_CELL_BYTES: usize = 32;

const GZIP_LEVEL: u32 = 3;

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum TextFormat {
    Csv,
    Tsv,
    #[strum(serialize = "jsonl")]
    JsonLines,
}

impl Choice for TextFormat {
    const OPTION_NAME: &str = "format";
}

#[derive(Clone, Copy)]
pub struct TextWriteOptions {
    pub format: TextFormat,
    /// Whether to compress the output with gzip.
    pub compresses: bool,
    /// Whether a CSV or TSV header precedes the rows. It is false when appending to earlier batches.
    pub includes_header: bool,
}

enum CellSyntax {
    Delimited { escapes_formulas: bool },
    JsonString,
    JsonNumber,
}

/// Serializes the cells of one column, together with the punctuation around them.
struct CellSerializer {
    prefix: String,
    suffix: &'static str,
    syntax: CellSyntax,
}

impl CellSerializer {
    fn write_cell(&self, text: &str, output: &mut Vec<u8>) {
        output.extend(self.prefix.bytes());
        match self.syntax {
            CellSyntax::Delimited { escapes_formulas } => {
                let text = if escapes_formulas { escape_formula(text) } else { text.into() };
                // Every delimiter that the reader detects is quoted, not only this file's delimiter.
                if text.contains([',', ';', '|', '\t', '"', '\n', '\r']) {
                    output.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
                } else {
                    output.extend(text.bytes());
                }
            }
            _ if text.is_empty() => output.extend(b"null"),
            // JSON has no literal for infinity, so it is written as a string.
            CellSyntax::JsonNumber if !text.ends_with("inf") => output.extend(text.bytes()),
            _ => serde_json::to_writer(&mut *output, text).expect("writing to a vector cannot fail"),
        }
        output.extend(self.suffix.bytes());
    }
}

fn has_only_integers(labels: &LabelInterner) -> bool {
    labels.iter().all(|label| label.is_empty() || parse_canonical_integer(label).is_some())
}

fn create_serializers(log: &Log, header: &ExportHeader, format: TextFormat) -> Vec<CellSerializer> {
    let is_json = format == TextFormat::JsonLines;
    let escapes_formulas = header.descriptor.as_ref().is_some_and(|descriptor| descriptor.escapes_formulas);
    let row_terminator = if is_json { "}\n" } else { "\n" };
    let column_labels = list_column_labels(log);
    let mut serializers = Vec::new();
    for (index, name) in header.names.iter().enumerate() {
        let prefix = match format {
            TextFormat::JsonLines => {
                format!("{}{}:", if index == 0 { '{' } else { ',' }, serde_json::json!(name))
            }
            _ if index == 0 => String::new(),
            TextFormat::Csv => ",".into(),
            TextFormat::Tsv => "\t".into(),
        };
        let suffix = if index + 1 == header.names.len() { row_terminator } else { "" };
        let syntax = match column_labels.get(index) {
            _ if !is_json => CellSyntax::Delimited { escapes_formulas },
            Some(labels) if labels.is_none_or(has_only_integers) => CellSyntax::JsonNumber,
            _ => CellSyntax::JsonString,
        };
        serializers.push(CellSerializer { prefix, suffix, syntax });
    }
    serializers
}

/// The location of one serialized dictionary entry in a buffer.
#[derive(Clone, Copy)]
struct EntrySpan {
    start: usize,
    length: usize,
}

fn serialize_rows(columns: &[DictionaryColumn], serializers: &[CellSerializer]) -> Result<Vec<u8>> {
    let mut entry_bytes = Vec::new();
    let mut spans_and_codes = Vec::new();
    let mut output_length = 0;
    for (column, serializer) in columns.iter().zip(serializers) {
        let mut spans = Vec::with_capacity(column.entry_count());
        for text in column.iter_texts() {
            let start = entry_bytes.len();
            serializer.write_cell(&text, &mut entry_bytes);
            spans.push(EntrySpan { start, length: entry_bytes.len() - start });
        }
        output_length += column.codes.iter().map(|&code| spans[code as usize].length).sum::<usize>();
        spans_and_codes.push((spans, &column.codes[..]));
    }
    // Both buffers are padded, because a fixed-size move may extend past the end of a cell.
    entry_bytes.extend([0; SHORT_CELL_BYTES]);
    let mut output = Vec::new();
    output.try_reserve(output_length + SHORT_CELL_BYTES)?;
    output.resize(output_length + SHORT_CELL_BYTES, 0);
    let mut offset = 0;
    for row in 0..columns[0].codes.len() {
        for (spans, codes) in &spans_and_codes {
            let EntrySpan { start, length } = spans[codes[row] as usize];
            if length <= SHORT_CELL_BYTES {
                output[offset..][..SHORT_CELL_BYTES]
                    .copy_from_slice(&entry_bytes[start..][..SHORT_CELL_BYTES]);
            } else {
                output[offset..][..length].copy_from_slice(&entry_bytes[start..][..length]);
            }
            offset += length;
        }
    }
    output.truncate(offset);
    Ok(output)
}

/// Returns `bytes` as one gzip member. Concatenated members form a valid gzip file.
fn compress_block(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(GZIP_LEVEL));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to a vector cannot fail")
}

/// Appends `log` to the file at `path`, and creates the file if it does not exist.
pub fn write_text(log: &Log, path: &Path, options: TextWriteOptions, job_context: &JobContext) -> Result<()> {
    let log = &*log.rename_duplicate_episodes()?;
    let is_delimited = options.format != TextFormat::JsonLines;
    let header = ExportHeader::new(log, is_delimited);
    let serializers = create_serializers(log, &header, options.format);
    let mut header_line = Vec::new();
    if options.includes_header && is_delimited {
        for (name, serializer) in header.names.iter().zip(&serializers) {
            serializer.write_cell(name, &mut header_line);
        }
    }

    let mut file =
        File::options().create(true).append(true).open(path).map_err(|error| Error::from_io(path, error))?;
    let rows_per_block = CELLS_PER_BLOCK.div_ceil(header.names.len());
    let serialize_block = |(): &mut (), block_start: usize| {
        let columns =
            build_columns(log, block_start..block_start + rows_per_block, header.descriptor.as_ref());
        let mut bytes = serialize_rows(&columns, &serializers)?;
        if block_start == 0 {
            bytes.splice(..0, header_line.iter().copied());
        }
        Ok((if options.compresses { compress_block(&bytes) } else { bytes }, columns[0].codes.len()))
    };
    let write_block = |(bytes, row_count): (Vec<u8>, usize)| {
        file.write_all(&bytes).map_err(|error| Error::from_io(path, error))?;
        job_context.report_progress(row_count)
    };
    // A log without rows still has one block, for the header.
    let block_starts = (0..log.row_count().max(1)).step_by(rows_per_block);
    let thread_count = resolve_thread_count(None)?;
    parallel_map_ordered(job_context, thread_count, block_starts, || (), serialize_block, write_block)
}
