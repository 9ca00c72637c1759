//! Reading of the `InferenceSample`, and of the options that the table or a model supplies.

use hashbrown::HashSet;
use wm_core::error::{Diagnostic, Error, ErrorKind, Result};
use wm_core::interners::StringArena;
use wm_core::labels::normalize_label;

use crate::cells::formulas::unescape_formula;
use crate::cells::notation::CellNotation;
use crate::inference::names::{ActionNameMatch, is_flag_name, match_action_name, may_have_conventional_role};
use crate::inference::sample::{ColumnSample, InferenceSample};
use crate::options::ReadOptions;
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::{HEAD_ROWS, TableHeader, find_column};
use crate::table::reserved_columns::{
    FILE_COLUMN, FORMAT_COLUMN, FormatDescriptor, LEGAL_COLUMN, OUTCOME_COLUMN, SCORE_COLUMN,
};

/// Returns the sample of a table, and its unconverted cells by column. `read_head` decodes the columns at the
/// given indices, for at least the first `HEAD_ROWS` rows. The model's schema is merged into `options`.
pub fn read_sample(
    header: &TableHeader,
    read_head: impl FnOnce(&[usize]) -> Result<Chunk>,
    options: &mut ReadOptions,
) -> Result<(InferenceSample, Vec<DictionaryColumn>)> {
    let mut names: Vec<String> = header.names.iter().map(|name| normalize_label(name).into()).collect();
    options.schema.rejoin_split_names(&names);
    let has_action = names.iter().any(|name| match_action_name(name, options) != ActionNameMatch::None);
    let mut sampled_columns = list_sampled_columns(&names, options, has_action);
    // At least one column is decoded, because a chunk without columns has no row count.
    sampled_columns.extend(sampled_columns.is_empty().then_some(0));
    let chunk = read_head(&sampled_columns).map_err(|error| {
        if has_action || !header.is_delimited || !matches!(error.get_kind(), ErrorKind::Log) {
            return error;
        }
        let Diagnostic { message, hint } = error.into_parts().1;
        Error::invalid_log(
            message,
            hint.add_text("; if each line lists an episode's actions, use wm.Log.from_sequences"),
        )
    })?;
    let row_count = chunk.row_count().min(HEAD_ROWS);
    let mut cells = vec![DictionaryColumn::default(); names.len()];
    for (&column, column_cells) in sampled_columns.iter().zip(chunk.slice_rows(0..row_count).columns) {
        cells[column] = column_cells;
    }

    let format = names.iter().position(|name| name == FORMAT_COLUMN).and_then(|column| {
        cells[column].iter_texts().find_map(|text| serde_json::from_str::<FormatDescriptor>(&text).ok())
    });
    let escapes_formulas = format.as_ref().is_some_and(|format| format.escapes_formulas);
    let mut columns = Vec::new();
    for (name, column_cells) in names.iter_mut().zip(&cells) {
        let notation = if escapes_formulas {
            *name = unescape_formula(name).into();
            CellNotation::FormulaEscaped
        } else if format.is_some() || name.starts_with('_') && name != SCORE_COLUMN {
            CellNotation::Plain
        } else {
            let texts: StringArena = column_cells.iter_texts().collect();
            CellNotation::from_sample(&texts)
        };
        columns.push(ColumnSample::new(column_cells, notation));
    }
    let has_column = |name: &str| find_column(&names, name).is_some();
    if options.is_explicit {
        options.schema.ignore.retain(|name| has_column(name));
    } else if format.is_none() {
        options.schema.apply_defaults(&options.model_schema, has_column);
    }
    let time_format = options.get_time_format()?;
    let may_exceed_head = row_count == HEAD_ROWS;
    Ok((InferenceSample { names, columns, row_count, time_format, format, may_exceed_head }, cells))
}

/// Returns the columns that could be assigned a role, and whose samples must therefore be decoded.
fn list_sampled_columns(names: &[String], options: &ReadOptions, has_action: bool) -> Vec<usize> {
    let resolve_name = |name: &String| find_column(names, name).map(|column| &names[column]);
    let schemas = [&options.schema, &options.model_schema];
    let role_names = schemas.iter().flat_map(|schema| schema.iter_role_names());
    let listed_names = role_names.chain(options.iter_feature_names()).chain(options.iter_source_names());
    let listed_names: HashSet<_> = listed_names.filter_map(resolve_name).collect();
    let ignored_names: HashSet<_> =
        schemas.iter().flat_map(|schema| &schema.ignore).filter_map(resolve_name).collect();
    let has_format_column = names.iter().any(|name| name == FORMAT_COLUMN);
    let may_have_role = |name: &String| {
        let may_be_inferred =
            !has_action || !options.has_explicit_features() || may_have_conventional_role(name);
        let is_reserved =
            [FILE_COLUMN, LEGAL_COLUMN, OUTCOME_COLUMN, SCORE_COLUMN].contains(&name.to_lowercase().as_str());
        // A flag column in `ignore` is not a feature, but still marks episode boundaries.
        is_reserved
            || listed_names.contains(name)
            || is_flag_name(name)
            || may_be_inferred && !ignored_names.contains(name)
    };
    (0..names.len()).filter(|&column| has_format_column || may_have_role(&names[column])).collect()
}
