//! The processing of a chunk that depends on no other chunk, and can therefore run on a worker thread.

use wm_core::bins::is_missing;
use wm_core::error::Result;

use crate::cells::sort_keys::SortKey;
use crate::resolved_schema::ResolvedSchema;
use crate::table::chunk::Chunk;
use crate::table::encoder::{EncodedKeys, encode_keys};

/// A chunk in the form that `LogAssembler::push` takes.
pub struct PreparedChunk {
    /// The decoded rows, converted to `CellNotation::Plain`.
    pub chunk: Chunk,
    /// The number of rows before any were skipped.
    pub source_row_count: usize,
    /// For each row of `chunk`, its index before skipping. Empty unless rows without an action are skipped.
    pub source_indices: Vec<usize>,
    /// The key of each dictionary entry of each column of `ResolvedSchema::iter_sort_columns`.
    pub sort_keys: Vec<Vec<SortKey>>,
    /// A code for each row. Rows with equal codes have equal entries in all non-numeric feature columns.
    pub states: EncodedKeys,
}

impl PreparedChunk {
    pub fn new(mut chunk: Chunk, schema: &ResolvedSchema) -> Result<Self> {
        for (column, notation) in chunk.columns.iter_mut().zip(&schema.notations) {
            notation.convert_column(column);
        }
        let source_row_count = chunk.row_count();
        let mut source_indices = Vec::new();
        if schema.roles.skips_missing_actions() {
            source_indices = list_kept_rows(&chunk, schema);
            chunk = chunk.select_rows(&source_indices);
        }
        let sort_columns = schema.iter_sort_columns();
        let sort_keys = sort_columns
            .map(|sort_column| sort_column.parser.parse_entries(&chunk.columns[sort_column.column]))
            .collect::<Result<_>>()?;
        Ok(Self { source_row_count, source_indices, sort_keys, states: encode_states(&chunk, schema), chunk })
    }
}

/// Returns the rows that have an action, or that mark a boundary, which skipping them would lose.
fn list_kept_rows(chunk: &Chunk, schema: &ResolvedSchema) -> Vec<usize> {
    let mut is_kept = vec![false; chunk.row_count()];
    for &index in [&schema.action_columns, &schema.start_columns, &schema.end_columns].into_iter().flatten() {
        let column = &chunk.columns[index];
        let is_action = schema.action_columns.contains(&index);
        let keeps_row = |text: &str| {
            if is_action { !is_missing(text) } else { schema.parse_marker(index, text) != Some(false) }
        };
        let entry_flags: Vec<_> = column.iter_texts().map(|text| keeps_row(&text)).collect();
        for (is_kept, &code) in is_kept.iter_mut().zip(&column.codes) {
            *is_kept |= entry_flags[code as usize];
        }
    }
    (0..is_kept.len()).filter(|&row| is_kept[row]).collect()
}

/// Combines each row's feature codes into one mixed-radix number, and encodes those numbers.
fn encode_states(chunk: &Chunk, schema: &ResolvedSchema) -> EncodedKeys {
    let numeric_features: Vec<_> = schema.iter_numeric_features().collect();
    let mut row_keys = vec![0_u64; chunk.row_count()];
    let mut key_bound = 1_u64;
    for (feature_index, source) in schema.feature_sources.iter().enumerate() {
        if numeric_features.contains(&feature_index) {
            continue;
        }
        let column = &chunk.columns[source.column];
        let radix = column.entry_count() as u64;
        // If the next digit would overflow, the keys are first replaced by dense codes.
        if key_bound.checked_mul(radix).is_none() {
            let EncodedKeys { codes, first_rows } = encode_keys(row_keys.iter().copied().map(Some));
            row_keys = codes.into_iter().map(u64::from).collect();
            key_bound = first_rows.len() as u64;
        }
        for (key, &code) in row_keys.iter_mut().zip(&column.codes) {
            *key += u64::from(code) * key_bound;
        }
        key_bound *= radix;
    }
    encode_keys(row_keys.into_iter().map(Some))
}
