//! Accumulation of the rows of one table or batch as interned ids, in table order.

use std::sync::Arc;

use wm_core::bins::{create_non_numeric_error, is_missing, parse_number};
use wm_core::error::{Error, ErrorKind, Result, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::log::{LegalActionTable, check_row_count};
use wm_core::memory;
use wm_core::vocabulary::{Feature, Vocabulary, check_vocabulary_size};

use crate::assembly::episode_attributes::EpisodeAttributes;
use crate::assembly::groups::{GroupTable, intern_row_labels};
use crate::assembly::prepared_chunk::PreparedChunk;
use crate::assembly::row_locator::RowLocator;
use crate::assembly::sorting::SortKeyColumn;
use crate::assembly::validation::TableValidator;
use crate::cells::lists::parse_legal_actions;
use crate::cells::sort_keys::INVALID_KEY;
use crate::questions::describe_questions;
use crate::resolved_schema::{ResolvedSchema, Severity};
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;

/// The memory that one cell of a chunk needs if its label is new: a short label, its offset, its hash table
/// slot, and the temporary ids of its entry and its row.
const BYTES_PER_NEW_LABEL: usize = 32;

#[derive(Clone, Copy)]
pub struct AssembledRow {
    /// The row's group until `arrange_rows` runs, and its episode index from then on.
    pub episode: Id,
    /// A lagged or opponent feature holds this row's own value until `build_log` runs.
    pub state: Id,
    /// `NONE` in a final state.
    pub action: Id,
}

/// The values of a measurement, or of a feature whose bin edges need the full column.
pub struct NumericFeature {
    pub feature_index: usize,
    /// The value in each row, or NaN if it is missing.
    pub values: Vec<f64>,
    /// The first non-numeric cell of a measurement. Such cells count as missing.
    pub first_invalid_text: Option<String>,
}

impl NumericFeature {
    fn push_column(
        &mut self,
        column: &DictionaryColumn,
        feature: &Feature,
        locator: &RowLocator,
    ) -> Result<()> {
        let parse_value = |text: &str| match parse_number(text) {
            Some(value) => Ok(value),
            None if is_missing(text) => Ok(f64::NAN),
            None if feature.is_measurement => {
                self.first_invalid_text.get_or_insert_with(|| text.into());
                Ok(f64::NAN)
            }
            None => Err(create_non_numeric_error(&feature.name, text)),
        };
        let row_values = match column.get_numbers() {
            Some(numbers) => column.expand_to_rows(numbers),
            None => column.expand_to_rows(&locator.convert_entries(column, parse_value)?),
        };
        self.values.try_reserve(row_values.len())?;
        self.values.extend(row_values);
        Ok(())
    }
}

pub struct LogAssembler {
    pub schema: Arc<ResolvedSchema>,
    /// The labels and states in table order, including unused ones. The log's own vocabulary is copied from
    /// this one in training order.
    pub vocabulary: Vocabulary,
    pub rows: Vec<AssembledRow>,
    pub locator: RowLocator,
    pub groups: GroupTable,
    /// The keys of each `order_by` column.
    pub sort_keys: Vec<SortKeyColumn>,
    pub numeric_features: Vec<NumericFeature>,
    pub legal_actions: LegalActionTable,
    pub attributes: EpisodeAttributes,
    pub validator: TableValidator,
}

impl LogAssembler {
    pub fn new(schema: Arc<ResolvedSchema>) -> Self {
        let numeric_features = schema
            .iter_numeric_features()
            .map(|feature_index| NumericFeature {
                feature_index,
                values: Vec::new(),
                first_invalid_text: None,
            })
            .collect();
        Self {
            vocabulary: Vocabulary::new(schema.features.clone()),
            rows: Vec::new(),
            locator: RowLocator::default(),
            groups: GroupTable::new(),
            sort_keys: schema.order_by.iter().map(|_| SortKeyColumn::default()).collect(),
            numeric_features,
            legal_actions: LegalActionTable::default(),
            attributes: EpisodeAttributes::default(),
            validator: TableValidator::new(&schema),
            schema,
        }
    }

    /// Returns an empty assembler for the batch that follows this one.
    pub fn create_successor(&self) -> Self {
        Self {
            locator: RowLocator::new(self.locator.row_offset + self.locator.source_row_count),
            groups: self.groups.create_successor(),
            validator: self.validator.create_successor(),
            ..Self::new(self.schema.clone())
        }
    }

    /// Returns the size of the interners and per-group data, which grow without `try_reserve`.
    pub fn count_label_bytes(&self) -> usize {
        self.vocabulary.count_bytes()
            + self.groups.count_bytes()
            + self.validator.count_bytes()
            + self.legal_actions.lists.count_bytes()
            + self.attributes.outcome_labels.count_bytes()
    }

    /// Returns the memory that pushing `chunk` may allocate outside `try_reserve`: each interner may be
    /// reallocated at twice its size, and each cell may have a new label.
    fn estimate_push_bytes(&self, chunk: &Chunk) -> usize {
        2 * self.count_label_bytes() + BYTES_PER_NEW_LABEL * chunk.row_count() * chunk.columns.len()
    }

    /// Appends the rows of one chunk.
    pub fn push(&mut self, prepared: &PreparedChunk) -> Result<()> {
        let chunk = &prepared.chunk;
        let chunk_start = self.rows.len();
        self.locator.count_source_rows(prepared.source_row_count, &prepared.source_indices)?;
        if chunk.row_count() == 0 {
            return Ok(());
        }
        check_row_count(chunk_start + chunk.row_count())?;
        self.rows.try_reserve(chunk.row_count())?;
        memory::ensure_available(self.estimate_push_bytes(chunk))?;
        self.locator.push(chunk_start, chunk, self.schema.file_column)?;

        let action_columns = &self.schema.action_columns;
        let is_typed = action_columns.iter().all(|&index| chunk.columns[index].is_typed);
        let actions = self
            .vocabulary
            .actions
            .intern_with_type(is_typed, |labels| intern_row_labels(chunk, action_columns, labels));
        check_vocabulary_size(0, self.vocabulary.actions.len())?;
        let state_ids = self.intern_states(prepared)?;
        let memberships = self.groups.assign_groups(chunk, &actions, &self.schema, &self.locator)?;
        self.check_time_format(prepared)?;
        self.check_duplicate_columns(chunk)?;
        self.validator.push(prepared, &memberships, &self.groups, &self.schema);
        self.push_sort_keys(prepared)?;
        self.push_legal_actions(chunk)?;
        self.attributes.push(chunk, chunk_start, &memberships, &self.schema, &self.locator)?;

        let rows = memberships.iter().zip(&prepared.states.codes).zip(actions);
        self.rows.extend(rows.map(|((membership, &state_code), action)| AssembledRow {
            episode: membership.group,
            state: state_ids[state_code as usize],
            action,
        }));
        Ok(())
    }

    /// Returns the label id of each dictionary entry of `column`, the source of the feature at
    /// `feature_index`.
    /// A numeric feature's values are stored separately, and its label is always empty.
    fn intern_feature_entries(&mut self, feature_index: usize, column: &DictionaryColumn) -> Result<Vec<Id>> {
        let feature = &self.schema.features[feature_index];
        let labels = &mut self.vocabulary.values[feature_index];
        match self.numeric_features.iter_mut().find(|numeric| numeric.feature_index == feature_index) {
            Some(numeric) => {
                numeric.push_column(column, feature, &self.locator)?;
                Ok(vec![labels.intern(""); column.entry_count()])
            }
            None => self.locator.convert_entries(column, |text| Ok(labels.intern(feature.get_label(text)?))),
        }
    }

    /// Returns the state id for each code in `prepared.states`.
    fn intern_states(&mut self, prepared: &PreparedChunk) -> Result<Vec<Id>> {
        let mut feature_columns = Vec::new();
        for feature_index in 0..self.schema.features.len() {
            let column = &prepared.chunk.columns[self.schema.feature_sources[feature_index].column];
            feature_columns.push((self.intern_feature_entries(feature_index, column)?, &column.codes));
        }
        let mut state = Vec::new();
        let mut state_ids = Vec::with_capacity(prepared.states.first_rows.len());
        for &row in &prepared.states.first_rows {
            state.clear();
            state.extend(feature_columns.iter().map(|(label_ids, codes)| label_ids[codes[row] as usize]));
            state_ids.push(self.vocabulary.states.intern(&state));
        }
        Ok(state_ids)
    }

    /// Returns an error for the first cell of a sort or time column that contradicts `time_format`.
    fn check_time_format(&self, prepared: &PreparedChunk) -> Result<()> {
        for (sort_column, entry_keys) in self.schema.iter_sort_columns().zip(&prepared.sort_keys) {
            let column = &prepared.chunk.columns[sort_column.column];
            let is_invalid = |&code: &Id| entry_keys[code as usize] == [INVALID_KEY; 2];
            if self.schema.time_format.is_some()
                && let Some(row) = column.codes.iter().position(is_invalid)
                && let Some(error) =
                    sort_column.parser.create_format_error(&column.get_text(column.codes[row]))
            {
                return Err(self.locator.add_location(error, row));
            }
        }
        Ok(())
    }

    /// Returns an error for the first row in which two columns of the same name differ.
    fn check_duplicate_columns(&self, chunk: &Chunk) -> Result<()> {
        for &[index, duplicate_index] in &self.schema.duplicate_columns {
            let get_cell =
                |index: usize, row: usize| chunk.columns[index].get_text(chunk.columns[index].codes[row]);
            if let Some(row) =
                (0..chunk.row_count()).find(|&row| get_cell(index, row) != get_cell(duplicate_index, row))
            {
                let message = format!(
                    "two columns are named {}, and differ",
                    quote_text(&self.schema.column_names[index])
                );
                return Err(self
                    .locator
                    .add_location(Error::invalid_log(message, "rename or remove one"), row));
            }
        }
        Ok(())
    }

    /// Returns an error of `kind` if the rows so far fail a check whose severity is `Severity::Error`.
    pub fn check_violations(&self, kind: ErrorKind) -> Result<()> {
        let violations = self.validator.list_violations(&self.schema).into_iter();
        let questions: Vec<_> = violations
            .filter(|(_, severity)| *severity == Severity::Error)
            .map(|(question, _)| question)
            .collect();
        if questions.is_empty() {
            Ok(())
        } else {
            Err(Error::new(kind, describe_questions(&questions, &[], &self.schema.roles)))
        }
    }

    fn push_sort_keys(&mut self, prepared: &PreparedChunk) -> Result<()> {
        for (index, row_keys) in self.sort_keys.iter_mut().enumerate() {
            let column = &prepared.chunk.columns[self.schema.order_by[index].column];
            let entry_keys = &prepared.sort_keys[index];
            row_keys.reserve_rows(column.codes.len())?;
            for (row, &code) in column.codes.iter().enumerate() {
                row_keys
                    .push(entry_keys[code as usize], || column.get_text(code).trim().into())
                    .map_err(|error| self.locator.add_location(error, row))?;
            }
        }
        Ok(())
    }

    fn push_legal_actions(&mut self, chunk: &Chunk) -> Result<()> {
        let Some(legal) = self.schema.legal_column else { return Ok(()) };
        let column = &chunk.columns[legal.column];
        let list_ids = self.locator.convert_entries(column, |text| {
            let allows_all = is_missing(text);
            Ok(if allows_all {
                NONE
            } else {
                self.legal_actions.intern_list(&parse_legal_actions(text, legal.is_mask))
            })
        })?;
        self.legal_actions.list_ids.try_reserve(chunk.row_count())?;
        self.legal_actions.list_ids.extend(column.expand_to_rows(&list_ids));
        Ok(())
    }

    /// Returns the first row that belongs to an earlier episode than the row before it.
    /// It must be called after `arrange_rows`.
    pub fn find_first_interleaved_row(&self) -> Option<usize> {
        Some(self.rows.array_windows().position(|[previous, row]| row.episode < previous.episode)? + 1)
    }
}
