//! The cells of one sheet, and their conversion to CSV text.

use std::io::Cursor;
use std::iter::repeat_n;

use calamine::{DataRef, Dimensions, Xlsx, XlsxError};
use wm_core::error::{Error, Result};
use wm_core::ids::Id;
use wm_core::interners::StringArena;
use wm_core::memory;

use crate::sources::workbook::archive::ArchiveProperties;
use crate::sources::workbook::cell_text::format_cell;

pub type Workbook = Xlsx<Cursor<Vec<u8>>>;

// The dimensions of an Excel sheet.
const MAX_SHEET_ROWS: u32 = 1 << 20;
const MAX_SHEET_COLUMNS: u32 = 1 << 14;

/// The maximum total area of a sheet's merged ranges, within its used rows and columns.
const MAX_MERGED_CELLS: u64 = 1 << 24;

/// The text of a formula without a value. It is not empty, so that inference does not exclude its column.
const UNCOMPUTED_TEXT: &str = "#UNCOMPUTED";

#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    Value,
    /// A formula whose stored value is 0, which some libraries store for every formula.
    ZeroFormula,
    UncomputedFormula,
    /// A value such as `#REF!`.
    Error,
}

/// A non-empty cell. `row` and `column` count from 0.
#[derive(Clone, Copy)]
pub struct SheetCell {
    pub row: u32,
    pub column: u32,
    pub kind: CellKind,
    text_id: Id,
}

#[derive(Default)]
pub struct Sheet {
    /// Sorted by row and column, without duplicate positions.
    pub cells: Vec<SheetCell>,
    texts: StringArena,
}

pub fn create_corruption_error(error: XlsxError) -> Error {
    Error::invalid_log(format!("the file is not a valid .xlsx workbook ({error})"), "restore it from a copy")
}

impl SheetCell {
    fn get_position(&self) -> (u32, u32) {
        (self.row, self.column)
    }

    /// Returns a reference such as `AB7`.
    pub fn format_reference(&self) -> String {
        let mut reference = (self.row + 1).to_string();
        let mut column_number = self.column + 1;
        while column_number > 0 {
            reference.insert(0, char::from(b'A' + ((column_number - 1) % 26) as u8));
            column_number = (column_number - 1) / 26;
        }
        reference
    }
}

impl Sheet {
    pub fn read_cells(
        workbook: &mut Workbook,
        sheet_name: &str,
        properties: ArchiveProperties,
    ) -> Result<Self> {
        // Memory is checked each time the text doubles, and its buffer can double again before the next check.
        const GROWTH_FACTOR: usize = 4;
        let mut sheet = Self::default();
        let mut records = match workbook.worksheet_cells_reader(sheet_name) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(sheet),
            records => records.map_err(create_corruption_error)?,
        };
        let mut has_computed_formula = false;
        let mut checked_bytes = 1 << 20;
        while let Some(record) = records.next_cell_with_formula_metadata().map_err(create_corruption_error)? {
            let kind = match (&record.value, record.formula.is_some()) {
                (DataRef::Error(_), _) => CellKind::Error,
                (DataRef::Empty, true) => CellKind::UncomputedFormula,
                (DataRef::Float(0.0), true) => CellKind::ZeroFormula,
                (_, is_formula) => {
                    has_computed_formula |= is_formula;
                    CellKind::Value
                }
            };
            let text = if kind == CellKind::UncomputedFormula {
                UNCOMPUTED_TEXT.into()
            } else {
                format_cell(&record.value)
            };
            if text.is_empty() {
                continue;
            }
            let (row, column) = record.pos;
            if row >= MAX_SHEET_ROWS || column >= MAX_SHEET_COLUMNS {
                return Err(create_corruption_error(XlsxError::Unexpected("a cell lies outside the sheet")));
            }
            let text_bytes = sheet.texts.as_str().len() + text.len() + size_of::<usize>() * sheet.texts.len();
            if text_bytes > checked_bytes {
                memory::ensure_available(GROWTH_FACTOR * text_bytes)?;
                checked_bytes = 2 * text_bytes;
            }
            sheet.cells.try_reserve(1)?;
            sheet.cells.push(SheetCell { row, column, kind, text_id: sheet.texts.push(&text) });
        }
        if properties.needs_recalculation && !has_computed_formula {
            for cell in sheet.cells.iter_mut().filter(|cell| cell.kind == CellKind::ZeroFormula) {
                cell.kind = CellKind::UncomputedFormula;
            }
        }
        sheet.sort_cells()?;
        Ok(sheet)
    }

    pub fn get_text(&self, cell: &SheetCell) -> &str {
        self.texts.get(cell.text_id as usize)
    }

    /// Sorts the cells by position. Of several cells at one position, the first is kept.
    fn sort_cells(&mut self) -> Result<()> {
        if !self.cells.is_sorted_by_key(SheetCell::get_position) {
            memory::ensure_available(size_of_val(&self.cells[..]))?;
            self.cells.sort_by_key(SheetCell::get_position);
        }
        self.cells.dedup_by_key(|cell| cell.get_position());
        Ok(())
    }

    fn find_last_column(&self) -> u32 {
        self.cells.iter().map(|cell| cell.column).max().unwrap_or(0)
    }

    /// Returns the row at the CSV text's 1-based `line_number`. A cell may contain line breaks.
    pub fn find_row(&self, line_number: u64) -> u32 {
        let mut line_break_count = 0;
        for cell in &self.cells {
            line_break_count += self.get_text(cell).matches('\n').count() as u64;
            if u64::from(cell.row) + 1 + line_break_count >= line_number {
                return cell.row;
            }
        }
        0
    }

    /// Copies the first cell of each of `ranges` to the range's other cells, except in a title above
    /// `header_row`. If header cells extend downward, the header moves to their last row.
    pub fn fill_merged_ranges(&mut self, ranges: &[Dimensions], header_row: u32) -> Result<()> {
        let last_row = self.cells.last().map_or(0, |cell| cell.row);
        let last_column = self.find_last_column();
        let header_ranges = ranges.iter().filter(|range| range.start.0 == header_row);
        let last_header_row =
            header_ranges.map(|range| range.end.0.min(last_row)).max().unwrap_or(header_row);
        let mut filled_cells = Vec::new();
        for range in ranges.iter().filter(|range| range.start.0 >= header_row) {
            let Ok(index) = self.cells.binary_search_by_key(&range.start, SheetCell::get_position) else {
                continue;
            };
            let rows = range.start.0..=range.end.0.min(last_row);
            let columns = range.start.1..=range.end.1.min(last_column);
            let area = rows.clone().count() as u64 * columns.clone().count() as u64;
            if filled_cells.len() as u64 + area > MAX_MERGED_CELLS {
                let message = format!("the sheet has more than {MAX_MERGED_CELLS} merged cells");
                return Err(Error::invalid_log(message, "unmerge them"));
            }
            filled_cells.try_reserve(area as usize)?;
            for row in rows {
                filled_cells.extend(columns.clone().map(|column| SheetCell {
                    row,
                    column,
                    ..self.cells[index]
                }));
            }
        }
        filled_cells.try_reserve(self.cells.len())?;
        filled_cells.append(&mut self.cells);
        self.cells = filled_cells;
        self.sort_cells()?;
        // The lowest name of each column is kept.
        let header_end = self.cells.partition_point(|cell| cell.row <= last_header_row);
        let header_start = self.cells.partition_point(|cell| cell.row < header_row);
        self.cells[header_start..header_end].reverse();
        for cell in &mut self.cells[header_start..header_end] {
            cell.row = last_header_row;
        }
        self.sort_cells()
    }

    /// Returns the sheet as CSV text with one record per row, so that line numbers in errors
    /// are the sheet's row numbers.
    pub fn format_csv(&self) -> Result<Vec<u8>> {
        let last_column = self.find_last_column();
        let mut csv_text = Vec::new();
        let mut row_count = 0;
        for row_cells in self.cells.chunk_by(|left, right| left.row == right.row) {
            let blank_count = (row_cells[0].row - row_count) as usize;
            let cell_bytes: usize = row_cells.iter().map(|cell| 2 * self.get_text(cell).len() + 2).sum();
            csv_text.try_reserve(blank_count + cell_bytes + last_column as usize + 1)?;
            csv_text.extend(repeat_n(b'\n', blank_count));
            let mut previous_column = 0;
            for cell in row_cells {
                csv_text.extend(repeat_n(b',', (cell.column - previous_column) as usize));
                csv_text.push(b'"');
                for byte in self.get_text(cell).bytes() {
                    csv_text.extend(repeat_n(byte, if byte == b'"' { 2 } else { 1 }));
                }
                csv_text.push(b'"');
                previous_column = cell.column;
            }
            csv_text.extend(repeat_n(b',', (last_column - previous_column) as usize));
            csv_text.push(b'\n');
            row_count = row_cells[0].row + 1;
        }
        Ok(csv_text)
    }
}
