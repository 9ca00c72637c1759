//! The file and line number of each row, for error messages.

use wm_core::error::{Error, Result, quote_text};

use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;

/// Rows from `first_row` on that occupy consecutive lines.
struct LineRun {
    first_row: usize,
    /// The line number of `first_row`, or `None` if the source is not a text file.
    first_line: Option<u64>,
}

/// Maps the row indices of one batch to locations in the input.
#[derive(Default)]
pub struct RowLocator {
    /// The number of the table's rows in earlier batches.
    pub row_offset: u64,
    /// The number of the table's rows in this batch, including skipped rows.
    pub source_row_count: u64,
    /// The table's row index of each row. Empty unless rows without an action are skipped.
    source_rows: Vec<u64>,
    /// The index of the first row of the most recently pushed chunk.
    chunk_start: usize,
    line_runs: Vec<LineRun>,
    /// The index of the first row of each file, and the file's label.
    file_starts: Vec<(usize, String)>,
}

impl RowLocator {
    pub fn new(row_offset: u64) -> Self {
        Self { row_offset, ..Self::default() }
    }

    /// Counts the next `row_count` rows of the table. If some may be skipped, `kept_indices` lists the others.
    pub fn count_source_rows(&mut self, row_count: usize, kept_indices: &[usize]) -> Result<()> {
        let first_row = self.row_offset + self.source_row_count;
        self.source_rows.try_reserve(kept_indices.len())?;
        self.source_rows.extend(kept_indices.iter().map(|&index| first_row + index as u64));
        self.source_row_count += row_count as u64;
        Ok(())
    }

    /// Returns the index that `row` has in the table.
    pub fn get_source_row(&self, row: usize) -> u64 {
        self.source_rows.get(row).copied().unwrap_or(self.row_offset + row as u64)
    }

    /// Records the locations of a non-empty `chunk` from one file, whose first row has the index
    /// `chunk_start`.
    pub fn push(&mut self, chunk_start: usize, chunk: &Chunk, file_column: Option<usize>) -> Result<()> {
        self.chunk_start = chunk_start;
        let line_numbers = &chunk.line_numbers;
        self.line_runs.try_reserve(line_numbers.len() + 1)?;
        for (row, &line_number) in line_numbers.iter().enumerate() {
            if row == 0 || line_number != line_numbers[row - 1] + 1 {
                self.line_runs.push(LineRun { first_row: chunk_start + row, first_line: Some(line_number) });
            }
        }
        if line_numbers.is_empty() && !self.line_runs.is_empty() {
            self.line_runs.push(LineRun { first_row: chunk_start, first_line: None });
        }
        if let Some(column) = file_column.map(|index| &chunk.columns[index])
            && let label = column.get_text(column.codes[0])
            && self.file_starts.last().is_none_or(|(_, last_label)| *last_label != label)
        {
            self.file_starts.push((chunk_start, label.into()));
        }
        Ok(())
    }

    /// Returns a location such as `line 7` or `in "a.csv", line 7`.
    pub fn describe_row(&self, row: usize) -> String {
        let run_count = self.line_runs.partition_point(|run| run.first_row <= row);
        let location = match self.line_runs[..run_count].last() {
            Some(&LineRun { first_row, first_line: Some(first_line) }) => {
                format!("line {}", first_line + (row - first_row) as u64)
            }
            _ => format!("row {} (counting from 0)", self.get_source_row(row)),
        };
        let file_count = self.file_starts.partition_point(|(first_row, _)| *first_row <= row);
        match self.file_starts[..file_count].last() {
            Some((_, label)) => format!("in {}, {location}", quote_text(label)),
            None => location,
        }
    }

    /// Prefixes `error` with the location of `chunk_row`, an index into the most recently pushed chunk.
    pub fn add_location(&self, error: Error, chunk_row: usize) -> Error {
        error.prefix_log_message(format!("{}: ", self.describe_row(self.chunk_start + chunk_row)))
    }

    /// Applies `convert` to each trimmed dictionary entry of `column`, which is in the most recently pushed
    /// chunk.
    ///
    /// An error is reported at the first row that uses the entry. If no row does, the error is ignored.
    pub fn convert_entries<T: Default>(
        &self,
        column: &DictionaryColumn,
        mut convert: impl FnMut(&str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(column.entry_count());
        for (text, entry_code) in column.iter_texts().zip(0..) {
            values.push(match convert(text.trim()) {
                Ok(value) => value,
                Err(error) => match column.codes.iter().position(|&code| code == entry_code) {
                    Some(chunk_row) => return Err(self.add_location(error, chunk_row)),
                    None => T::default(),
                },
            });
        }
        Ok(values)
    }
}
