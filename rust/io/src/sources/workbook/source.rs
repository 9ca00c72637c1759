//! The choice of a workbook's sheet, and the source that reads it.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use calamine::{Reader, SheetVisible, Xlsx};
use hashbrown::HashSet;
use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Diagnostic, Error, ErrorKind, Hint, Result, format_name_list, quote_text};

use crate::cells::notation::{MIN_MEASUREMENT_VALUES, are_counts_numeric};
use crate::options::ReadOptions;
use crate::sources::byte_source::{BLOCK_BYTES, ByteSource};
use crate::sources::csv::{HeaderCandidate, detect_header, open_csv};
use crate::sources::table_source::{DecodeTask, TableSource, create_empty_table_error};
use crate::sources::text_source::TextSource;
use crate::sources::workbook::archive::ArchiveProperties;
use crate::sources::workbook::sheet::{CellKind, Sheet, SheetCell, Workbook, create_corruption_error};
use crate::table::chunk::Chunk;
use crate::table::header::TableHeader;

/// A sheet that is not empty.
struct SheetTable {
    name: String,
    sheet: Sheet,
    csv_text: Vec<u8>,
    header: HeaderCandidate,
}

pub struct WorkbookSource {
    csv_source: TextSource,
    /// The description of the first unusable cell of each column that has one. It is an error only if the
    /// column is read.
    cell_errors: BTreeMap<usize, Diagnostic>,
}

fn read_all_bytes(bytes: ByteSource) -> Result<Vec<u8>> {
    let mut read_bytes = bytes.into_reader()?;
    let mut content = Vec::new();
    loop {
        let previous_length = content.len();
        content.try_reserve(2 * BLOCK_BYTES)?;
        read_bytes(&mut content)?;
        if content.len() == previous_length {
            return Ok(content);
        }
    }
}

/// Returns the table of the sheet `name`, with its merged cells filled, or `None` if the sheet is empty.
fn read_table(
    workbook: &mut Workbook,
    name: String,
    properties: ArchiveProperties,
    options: &ReadOptions,
) -> Result<Option<SheetTable>> {
    let mut sheet = Sheet::read_cells(workbook, &name, properties)?;
    let mut csv_text = sheet.format_csv()?;
    if properties.may_have_merged_cells
        && let Some(header) = detect_header(&csv_text, options)
        && let ranges = workbook.merge_cells_by_sheet_name(&name).map_err(create_corruption_error)?
        && !ranges.is_empty()
    {
        sheet.fill_merged_ranges(&ranges, sheet.find_row(header.line_number))?;
        csv_text = sheet.format_csv()?;
    }
    Ok(detect_header(&csv_text, options).map(|header| SheetTable { name, sheet, csv_text, header }))
}

/// Returns the visible sheet whose header names the action column, or else the only one that is not empty.
fn select_table(bytes: Vec<u8>, options: &ReadOptions) -> Result<SheetTable> {
    let properties = ArchiveProperties::from_bytes(&bytes);
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(create_corruption_error)?;
    let (visible_sheets, hidden_sheets): (Vec<_>, Vec<_>) =
        workbook.sheets_metadata().iter().cloned().partition(|sheet| sheet.visible == SheetVisible::Visible);
    let mut selected_table = None;
    let mut log_sheet_names = Vec::new();
    let mut descriptions = Vec::new();
    for sheet in visible_sheets {
        let Some(table) = read_table(&mut workbook, sheet.name, properties, options)? else { continue };
        let column_names = table.header.names.iter().filter(|name| !name.is_empty());
        descriptions.push(format!("{} has {}", quote_text(&table.name), format_name_list(column_names)));
        if table.header.has_action_name() {
            log_sheet_names.push(table.name.clone());
        }
        if table.header.has_action_name() || selected_table.is_none() {
            selected_table = Some(table);
        }
    }
    let frame_hint = "read one with wm.Log.from_frame(pandas.read_excel(path, sheet_name=...))";
    match selected_table {
        None if hidden_sheets.is_empty() => Err(create_empty_table_error()),
        None => {
            let names = format_name_list(hidden_sheets.iter().map(|sheet| &sheet.name));
            let message = format!("the visible sheets are empty, and the sheets {names} are hidden");
            Err(Error::invalid_log(message, format!("unhide the log's sheet, or {frame_hint}")))
        }
        Some(_) if log_sheet_names.len() > 1 => {
            let message = format!("the sheets {} each hold a log", format_name_list(log_sheet_names));
            Err(Error::invalid_log(message, frame_hint))
        }
        Some(_) if log_sheet_names.is_empty() && descriptions.len() > 1 => Err(Error::invalid_log(
            format!("no sheet has the action column: {}", descriptions.join("; ")),
            Hint::from("pass one of those columns as ")
                .add_option("action")
                .add_text(", which selects its sheet"),
        )),
        Some(table) => Ok(table),
    }
}

/// Returns whether error values in a column with `cells` count as missing numbers: `#N/A` does among numbers,
/// and any error does in a measurement.
fn are_errors_missing_numbers(sheet: &Sheet, cells: &[&SheetCell]) -> bool {
    let (error_cells, value_cells): (Vec<&SheetCell>, Vec<_>) =
        cells.iter().partition(|cell| cell.kind == CellKind::Error);
    let values: HashSet<_> =
        value_cells.iter().map(|cell| sheet.get_text(cell)).filter(|text| !is_missing(text)).collect();
    let number_count = values.iter().filter(|text| parse_number(text).is_some()).count();
    let is_measurement = number_count >= MIN_MEASUREMENT_VALUES && 2 * number_count >= value_cells.len();
    number_count > 0
        && are_counts_numeric(number_count, values.len() - number_count)
        && (is_measurement || error_cells.iter().all(|cell| is_missing(sheet.get_text(cell))))
}

/// Returns `WorkbookSource::cell_errors` for `table`.
fn describe_unusable_cells(table: &SheetTable) -> BTreeMap<usize, Diagnostic> {
    let sheet = &table.sheet;
    let header_row = sheet.find_row(table.header.line_number);
    let data_cells = sheet.cells.iter().filter(|cell| cell.row > header_row);
    let is_unusable = |cell: &&SheetCell| matches!(cell.kind, CellKind::Error | CellKind::UncomputedFormula);
    let mut cells_by_column: BTreeMap<_, _> =
        data_cells.clone().filter(is_unusable).map(|cell| (cell.column as usize, Vec::new())).collect();
    for cell in data_cells {
        if let Some(cells) = cells_by_column.get_mut(&(cell.column as usize)) {
            cells.push(cell);
        }
    }
    let mut cell_errors = BTreeMap::new();
    for (column, cells) in cells_by_column {
        let find_cell = |kind| cells.iter().find(|cell| cell.kind == kind);
        let (cell, problem, remedy) = if let Some(cell) = find_cell(CellKind::UncomputedFormula) {
            let remedy = "open and save the workbook in a spreadsheet application, which computes it";
            (cell, "has a formula without a stored value".into(), remedy)
        } else if let Some(cell) = find_cell(CellKind::Error)
            && !are_errors_missing_numbers(sheet, &cells)
        {
            (cell, format!("has the error {}", quote_text(sheet.get_text(cell))), "correct or clear the cell")
        } else {
            continue;
        };
        let message =
            format!("cell {} of the sheet {} {problem}", cell.format_reference(), quote_text(&table.name));
        let hint = Hint::from(remedy)
            .add_text(", or pass ")
            .add_list_option("ignore", table.header.names.get(column));
        cell_errors.insert(column, Diagnostic::new(message, hint));
    }
    cell_errors
}

pub fn open_workbook(bytes: ByteSource, options: &ReadOptions) -> Result<WorkbookSource> {
    let table = select_table(read_all_bytes(bytes)?, options)?;
    let cell_errors = describe_unusable_cells(&table);
    Ok(WorkbookSource {
        csv_source: open_csv(ByteSource::from_buffer(table.csv_text), options)?,
        cell_errors,
    })
}

impl TableSource for WorkbookSource {
    fn get_header(&self) -> &TableHeader {
        self.csv_source.get_header()
    }

    fn read_head(&mut self, columns: &[usize]) -> Result<Chunk> {
        self.csv_source.read_head(columns)
    }

    fn read_next_task(&mut self, columns: &Arc<[usize]>) -> Result<Option<DecodeTask>> {
        if let Some(diagnostic) = columns.iter().find_map(|column| self.cell_errors.get(column)) {
            return Err(Error::new(ErrorKind::Log, diagnostic.clone()));
        }
        self.csv_source.read_next_task(columns)
    }
}
