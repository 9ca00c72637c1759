//! The column names of an exported log, and whether it needs a `FORMAT_COLUMN` to read back unchanged.

use wm_core::bins::is_missing;
use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::interners::LabelInterner;
use wm_core::log::{Log, Transition};
use wm_core::memory;

use crate::cells::formulas::is_formula;
use crate::cells::notation::CellNotation;
use crate::export::columns::{build_columns, list_column_labels};
use crate::options::ReadOptions;
use crate::resolution::Resolution;
use crate::resolved_schema::{ResolvedSchema, Severity};
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::{HEAD_ROWS, TableHeader};
use crate::table::reserved_columns::{
    FORMAT_COLUMN, FormatDescriptor, LEGAL_COLUMN, OUTCOME_COLUMN, SCORE_COLUMN,
};

pub struct ExportHeader {
    pub names: Vec<String>,
    /// The content of the last column, `FORMAT_COLUMN`, or `None` if inference reproduces the log without it.
    pub descriptor: Option<FormatDescriptor>,
}

impl ExportHeader {
    /// `escapes_formulas` is true for formats that a spreadsheet application may open.
    pub fn new(log: &Log, escapes_formulas: bool) -> Self {
        let vocabulary = log.get_vocabulary();
        let episodes = log.get_episodes();
        let choose_unused_name = |role: &str| {
            let is_feature_name = vocabulary.iter_feature_names().any(|name| name.eq_ignore_ascii_case(role));
            if is_feature_name { format!("_{role}") } else { role.to_owned() }
        };
        let descriptor = FormatDescriptor {
            action: choose_unused_name("action"),
            episode: choose_unused_name("episode"),
            player: (!episodes.player_ids.is_empty()).then(|| choose_unused_name("player")),
            features: vocabulary.features.clone(),
            escapes_formulas,
        };
        let mut names = vec![descriptor.episode.clone()];
        names.extend(descriptor.player.clone());
        names.extend(vocabulary.iter_feature_names().map(String::from));
        names.push(descriptor.action.clone());
        names.extend((!log.get_legal_actions().list_ids.is_empty()).then(|| LEGAL_COLUMN.into()));
        names.extend((!episodes.outcome_ids.is_empty()).then(|| OUTCOME_COLUMN.into()));
        names.extend((!episodes.scores.is_empty()).then(|| SCORE_COLUMN.into()));

        if !(escapes_formulas && contains_formula(log)) && is_reproduced_by_inference(log, &names) {
            return Self { names, descriptor: None };
        }
        names.push(FORMAT_COLUMN.into());
        Self { names, descriptor: Some(descriptor) }
    }
}

fn contains_formula(log: &Log) -> bool {
    let labels = list_column_labels(log).into_iter().flatten().flat_map(LabelInterner::iter);
    labels.chain(log.get_vocabulary().iter_feature_names()).any(is_formula)
}

/// Returns whether reading the export of `log`, with the column `names` and default options, gives `log`
/// again, without a question or a warning.
fn is_reproduced_by_inference(log: &Log, names: &[String]) -> bool {
    let read_head = |indices: &[usize]| {
        let columns = build_columns(log, 0..HEAD_ROWS, None);
        Ok(Chunk::from_columns(indices.iter().map(|&index| columns[index].clone()).collect()))
    };
    let header = TableHeader { names: names.into(), ..TableHeader::default() };
    let Ok(resolution) = Resolution::new(&header, read_head, &ReadOptions::default()) else { return false };
    let passes_checks = resolution.check_sampled_rows().is_ok_and(|violations| violations.is_empty());
    let Ok(schema) = resolution.into_schema() else { return false };
    let may_fail_later = schema.may_exceed_head
        && schema.checks.columns.iter().any(|checked| checked.order == Some(Severity::Error));
    // A row whose episode name equals a column name could be mistaken for a repeated header.
    let is_column_name = |label: &str| names.iter().any(|name| name.eq_ignore_ascii_case(label));
    passes_checks
        && !may_fail_later
        && schema.warnings.is_empty()
        && schema.features == log.get_vocabulary().features
        && schema.undecided_features.is_empty()
        && !log.get_episodes().name_labels.iter().any(is_column_name)
        && preserves_episodes(&schema, log)
        && preserves_missing_value_labels(&schema, log)
}

/// Returns whether `schema` groups the exported rows of `log` into the same episodes, without an error.
fn preserves_episodes(schema: &ResolvedSchema, log: &Log) -> bool {
    let episodes = log.get_episodes();
    // If an episode without a player shares its name with another, the reader reports a gap in the player
    // column.
    let may_have_player_gap =
        episodes.player_ids.contains(&NONE) && episodes.name_labels.len() < episodes.name_ids.len();
    schema.player_columns.is_empty() == episodes.player_ids.is_empty()
        && !may_have_player_gap
        && !schema.has_boundary_markers()
        && schema.scope_columns.is_empty()
        && (schema.checks.scope_columns.is_empty() || !log.is_interleaved())
}

/// Returns false if `schema` would read a label of `log` such as `NA` as a missing value.
fn preserves_missing_value_labels(schema: &ResolvedSchema, log: &Log) -> bool {
    let column_labels = list_column_labels(log);
    let has_missing_value_label =
        |labels: &LabelInterner| labels.iter().any(|label| !label.is_empty() && is_missing(label));
    schema.table_indices.iter().zip(&schema.notations).all(|(&table_index, &notation)| {
        notation == CellNotation::Plain || !column_labels[table_index].is_some_and(has_missing_value_label)
    })
}

/// Returns the column names of the CSV or TSV file that `write_text` writes for `log`.
pub fn list_column_names(log: &Log) -> Vec<String> {
    ExportHeader::new(log, true).names
}

/// Returns the memory that `export_columns` needs: a code per cell; a temporary transition, run index and
/// code per row; and a copy of the labels and measurements, in buffers whose capacity doubles.
fn estimate_export_bytes(log: &Log, column_count: usize) -> usize {
    log.row_count() * (size_of::<Transition>() + (column_count + 2) * size_of::<Id>()) + 2 * log.count_bytes()
}

/// Returns the name and the cells of each column of `log`, for a data frame. Formulas are not escaped.
pub fn export_columns(log: &Log) -> Result<Vec<(String, DictionaryColumn)>> {
    let log = &*log.rename_duplicate_episodes()?;
    let ExportHeader { names, descriptor } = ExportHeader::new(log, false);
    memory::ensure_available(estimate_export_bytes(log, names.len()))?;
    Ok(names.into_iter().zip(build_columns(log, 0..log.row_count(), descriptor.as_ref())).collect())
}
