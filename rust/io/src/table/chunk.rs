//! `Chunk`, the unit in which rows are decoded and passed between threads.

use std::ops::Range;

use crate::table::column::DictionaryColumn;

/// Consecutive rows of selected columns of a table.
#[derive(Default)]
pub struct Chunk {
    pub columns: Vec<DictionaryColumn>,
    /// The 1-based line number of each row. Empty unless the table is a text file.
    pub line_numbers: Vec<u64>,
}

impl Chunk {
    /// Returns a chunk without rows.
    pub(crate) fn new(column_count: usize) -> Self {
        Self::from_columns(vec![DictionaryColumn::default(); column_count])
    }

    pub(crate) fn from_columns(columns: Vec<DictionaryColumn>) -> Self {
        Self { columns, line_numbers: Vec::new() }
    }

    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.codes.len())
    }

    pub(crate) fn append(&mut self, other: Self) {
        for (column, other_column) in self.columns.iter_mut().zip(other.columns) {
            column.append(other_column);
        }
        self.line_numbers.extend(other.line_numbers);
    }

    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        let select_cells = |column: &DictionaryColumn| {
            let codes = rows.iter().map(|&row| column.codes[row]).collect();
            // Slicing removes the entries that no row uses.
            DictionaryColumn { dictionary: column.dictionary.clone(), codes, is_typed: column.is_typed }
                .slice_rows(0..rows.len())
        };
        Self {
            columns: self.columns.iter().map(select_cells).collect(),
            line_numbers: rows.iter().filter_map(|&row| self.line_numbers.get(row).copied()).collect(),
        }
    }

    pub(crate) fn slice_rows(&self, rows: Range<usize>) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.slice_rows(rows.clone())).collect(),
            line_numbers: self.line_numbers.get(rows).unwrap_or_default().to_vec(),
        }
    }
}
