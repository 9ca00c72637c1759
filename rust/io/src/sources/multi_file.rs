//! The source that concatenates several files into one table.
//!
//! Columns are matched by name. The table's first column is `FILE_COLUMN`, which holds each row's file label.

use std::collections::VecDeque;
use std::sync::Arc;

use wm_core::error::{Error, Hint, Result, quote_text};

use crate::options::ReadOptions;
use crate::sources::input::LabeledInput;
use crate::sources::table_source::{DecodeTask, FallibleIterator, TableSource};
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::{HEAD_ROWS, TableHeader, find_column};
use crate::table::reserved_columns::{FILE_COLUMN, FORMAT_COLUMN};

const FILE_COLUMN_INDEX: usize = 0;

/// Opens `inputs` as one table. If the first input has an empty label, it is the only one, and the table has
/// no `FILE_COLUMN`.
pub fn open_inputs(
    mut inputs: FallibleIterator<LabeledInput>,
    options: &ReadOptions,
) -> Result<Box<dyn TableSource>> {
    match inputs.next().transpose()? {
        Some(LabeledInput { label, input }) if label.is_empty() => input.open_source(options),
        first_input => {
            let all_inputs = Box::new(first_input.map(Ok).into_iter().chain(inputs));
            Ok(Box::new(MultiFileSource::open(all_inputs, options)?))
        }
    }
}

fn prefix_file_label(error: Error, label: &str) -> Error {
    error.prefix_log_message(format!("in {}, ", quote_text(label)))
}

struct OpenFile {
    label: Arc<str>,
    source: Box<dyn TableSource>,
}

/// The origin of the cells of one table column, for the rows of one file.
enum ColumnOrigin {
    /// The next of `ColumnMapping::file_columns`.
    File,
    FileLabel,
    /// The file lacks the column, so the cells are empty.
    Absent,
}

/// Converts chunks of one file to chunks of the table.
struct ColumnMapping {
    label: Arc<str>,
    /// The columns to decode, as indices into the file's header.
    file_columns: Arc<[usize]>,
    /// The origin of each requested column of the table.
    origins: Vec<ColumnOrigin>,
}

impl ColumnMapping {
    /// Maps `columns`, which are indices into `table_names`. Unless `allows_absent`, a column that `file`
    /// lacks is an error, except for reserved columns and sparse files.
    fn new(file: &OpenFile, table_names: &[String], columns: &[usize], allows_absent: bool) -> Result<Self> {
        let header = file.source.get_header();
        let mut file_columns = Vec::new();
        let mut origins = Vec::new();
        for &column in columns {
            let name = &table_names[column];
            if let Some(file_column) = find_column(&header.names, name) {
                file_columns.push(file_column);
                origins.push(ColumnOrigin::File);
            } else if column == FILE_COLUMN_INDEX {
                origins.push(ColumnOrigin::FileLabel);
            } else if allows_absent || header.is_sparse || name.starts_with('_') {
                origins.push(ColumnOrigin::Absent);
            } else {
                return Err(Error::invalid_log(
                    format!(
                        "{} lacks the column {}, which another file has",
                        quote_text(&file.label),
                        quote_text(name)
                    ),
                    Hint::from("add the column, or pass ").add_list_option("ignore", [name]),
                ));
            }
        }
        // A chunk needs at least one column to have a row count.
        if file_columns.is_empty() {
            file_columns.push(0);
        }
        Ok(Self { label: file.label.clone(), file_columns: file_columns.into(), origins })
    }

    fn map_chunk(&self, file_chunk: Result<Chunk>) -> Result<Chunk> {
        let file_chunk = file_chunk.map_err(|error| prefix_file_label(error, &self.label))?;
        let row_count = file_chunk.row_count();
        let mut file_columns = file_chunk.columns.into_iter();
        let columns = self.origins.iter().map(|origin| match origin {
            ColumnOrigin::File => file_columns.next().unwrap_or_default(),
            ColumnOrigin::FileLabel => DictionaryColumn::from_constant(&self.label, row_count),
            ColumnOrigin::Absent => DictionaryColumn::from_constant("", row_count),
        });
        Ok(Chunk { columns: columns.collect(), line_numbers: file_chunk.line_numbers })
    }
}

struct MultiFileSource {
    /// The union of the headers of the files that supply the first `HEAD_ROWS` rows.
    header: TableHeader,
    options: ReadOptions,
    /// The current file, followed by any files that were opened early to supply the head.
    open_files: VecDeque<OpenFile>,
    unopened_inputs: FallibleIterator<LabeledInput>,
}

impl MultiFileSource {
    fn open(unopened_inputs: FallibleIterator<LabeledInput>, options: &ReadOptions) -> Result<Self> {
        let header = TableHeader { names: vec![FILE_COLUMN.into()], ..TableHeader::default() };
        let mut source =
            Self { header, options: options.clone(), open_files: VecDeque::new(), unopened_inputs };
        let mut row_count = 0;
        while row_count < HEAD_ROWS
            && let Some(mut file) = source.open_next_file()?
        {
            let head = file.source.read_head(&[0]).map_err(|error| prefix_file_label(error, &file.label))?;
            row_count += head.row_count();
            source.merge_header(file.source.get_header());
            source.open_files.push_back(file);
        }
        Ok(source)
    }

    fn merge_header(&mut self, file_header: &TableHeader) {
        let header = &mut self.header;
        let new_names: Vec<_> = file_header
            .names
            .iter()
            .filter(|name| find_column(&header.names, name).is_none())
            .cloned()
            .collect();
        header.names.extend(new_names);
        header.is_delimited |= file_header.is_delimited;
        if header.warnings.is_empty() {
            header.warnings.clone_from(&file_header.warnings);
        }
    }

    fn open_next_file(&mut self) -> Result<Option<OpenFile>> {
        let Some(LabeledInput { label, input }) = self.unopened_inputs.next().transpose()? else {
            return Ok(None);
        };
        let source = input.open_source(&self.options).map_err(|error| prefix_file_label(error, &label))?;
        Ok(Some(OpenFile { label: label.into(), source }))
    }

    /// Returns an error if features are inferred and `file` has a column that was absent during inference,
    /// because that column would be dropped silently.
    fn check_no_new_columns(&self, file: &OpenFile) -> Result<()> {
        let is_known = |name: &str| {
            find_column(&self.header.names, name).is_some()
                || find_column(&self.options.schema.ignore, name).is_some()
                || name.starts_with('_') && name != FORMAT_COLUMN
        };
        if !self.options.has_explicit_features()
            && let Some(name) = file.source.get_header().names.iter().find(|name| !is_known(name))
        {
            return Err(Error::invalid_log(
                format!("{} has the new column {}", quote_text(&file.label), quote_text(name)),
                Hint::from("add the column to the first file, or pass ").add_list_option("ignore", [name]),
            ));
        }
        Ok(())
    }
}

impl TableSource for MultiFileSource {
    fn get_header(&self) -> &TableHeader {
        &self.header
    }

    fn read_head(&mut self, columns: &[usize]) -> Result<Chunk> {
        let mut head = Chunk::new(columns.len());
        for file in &mut self.open_files {
            let mapping = ColumnMapping::new(file, &self.header.names, columns, true)?;
            head.append(mapping.map_chunk(file.source.read_head(&mapping.file_columns))?);
        }
        Ok(head)
    }

    fn read_next_task(&mut self, columns: &Arc<[usize]>) -> Result<Option<DecodeTask>> {
        loop {
            let Some(file) = self.open_files.front_mut() else {
                let Some(file) = self.open_next_file()? else { return Ok(None) };
                self.check_no_new_columns(&file)?;
                self.open_files.push_back(file);
                continue;
            };
            let mapping = ColumnMapping::new(file, &self.header.names, columns, false)?;
            let task = file.source.read_next_task(&mapping.file_columns);
            if let Some(task) = task.map_err(|error| prefix_file_label(error, &file.label))? {
                return Ok(Some(Box::new(move || mapping.map_chunk(task()))));
            }
            self.open_files.pop_front();
        }
    }
}
