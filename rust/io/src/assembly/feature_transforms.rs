//! The features that can be computed only after all rows are read: quantile bins, lags and opponents' values.

use wm_core::bins::Bins;
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::memory;
use wm_core::vocabulary::Vocabulary;

use crate::assembly::assembler::{LogAssembler, NumericFeature};
use crate::resolved_schema::SourceRow;

/// Checks for cancellation and free memory, at every `CHECK_INTERVAL` iterations of a loop that interns
/// states.
fn check_resources_periodically(
    vocabulary: &Vocabulary,
    iteration: usize,
    job_context: &JobContext,
) -> Result<()> {
    const CHECK_INTERVAL: usize = 1 << 14;
    // While the interner grows, its old buffers coexist with new ones of twice the size.
    const GROWTH_FACTOR: usize = 3;
    if iteration.is_multiple_of(CHECK_INTERVAL) {
        memory::ensure_available(GROWTH_FACTOR * vocabulary.states.count_bytes())?;
        job_context.check_cancelled()?;
    }
    Ok(())
}

/// Returns the memory for binning: a label id per row and feature, and one feature's values with their new
/// ids.
fn estimate_binning_bytes(row_count: usize, feature_count: usize) -> usize {
    row_count * (feature_count * size_of::<Id>() + size_of::<f64>() + size_of::<Id>())
}

/// Sets the bins of a feature to the quantiles of its values, and returns the label id of each row.
fn bin_feature(assembler: &mut LogAssembler, numeric: &NumericFeature) -> Result<Vec<Id>> {
    let feature_index = numeric.feature_index;
    let bin_count = assembler.schema.feature_sources[feature_index].quantile_count.unwrap_or(2);
    let bins = Bins::from_quantiles(numeric.values.clone(), bin_count).ok_or_else(|| {
        let name = quote_text(assembler.schema.get_source_name(feature_index));
        let hint = Hint::from("remove the column from ").add_option("bins");
        Error::invalid_log(
            format!("the column {name} has no numbers, such as 1234.5, to divide into bins"),
            hint,
        )
    })?;
    let labels = &mut assembler.vocabulary.values[feature_index];
    let missing_id = labels.intern("");
    let bin_ids: Vec<_> = bins.iter_labels().map(|label| labels.intern(label)).collect();
    let row_ids = numeric
        .values
        .iter()
        .map(|&value| if value.is_nan() { missing_id } else { bin_ids[bins.find_bin(value)] })
        .collect();
    assembler.vocabulary.features[feature_index].bins = Some(bins);
    Ok(row_ids)
}

/// Divides each of `features` into quantile bins, and updates every row's state with the bin labels.
pub fn apply_quantile_bins(
    assembler: &mut LogAssembler,
    features: Vec<NumericFeature>,
    job_context: &JobContext,
) -> Result<()> {
    if features.is_empty() {
        return Ok(());
    }
    memory::ensure_available(estimate_binning_bytes(assembler.rows.len(), features.len()))?;
    let mut binned_columns = Vec::new();
    for numeric in features {
        binned_columns.push((numeric.feature_index, bin_feature(assembler, &numeric)?));
        job_context.check_cancelled()?;
    }
    let vocabulary = &mut assembler.vocabulary;
    let mut state = Vec::new();
    for (row_index, row) in assembler.rows.iter_mut().enumerate() {
        vocabulary.states.get(row.state).clone_into(&mut state);
        for (feature_index, label_ids) in &binned_columns {
            state[*feature_index] = label_ids[row_index];
        }
        row.state = vocabulary.states.intern(&state);
        check_resources_periodically(vocabulary, row_index, job_context)?;
    }
    Ok(())
}

/// Replaces the value of each lagged feature with its value in the previous row of the episode, or with the
/// empty label in an episode's first row.
///
/// `row_indices` lists the rows episode by episode. `last_labels` holds the unlagged labels of the previous
/// batch's last row, and receives those of this batch's last row.
pub fn apply_lags(
    assembler: &mut LogAssembler,
    row_indices: impl Iterator<Item = usize>,
    last_labels: &mut Vec<String>,
    job_context: &JobContext,
) -> Result<()> {
    let sources = &assembler.schema.feature_sources;
    let lagged_features: Vec<_> =
        (0..sources.len()).filter(|&index| sources[index].row == SourceRow::Previous).collect();
    if lagged_features.is_empty() {
        return Ok(());
    }
    let vocabulary = &mut assembler.vocabulary;
    let empty_state: Vec<_> = vocabulary.values.iter_mut().map(|labels| labels.intern("")).collect();
    let mut previous_state: Vec<_> =
        vocabulary.values.iter_mut().zip(&*last_labels).map(|(labels, text)| labels.intern(text)).collect();
    let mut current_episode = if assembler.groups.continues_previous_batch { 0 } else { NONE };
    let mut state = Vec::new();
    for (iteration, row_index) in row_indices.enumerate() {
        let row = &mut assembler.rows[row_index];
        if row.episode != current_episode {
            current_episode = row.episode;
            previous_state.clone_from(&empty_state);
        }
        vocabulary.states.get(row.state).clone_into(&mut state);
        for &feature_index in &lagged_features {
            std::mem::swap(&mut state[feature_index], &mut previous_state[feature_index]);
        }
        row.state = vocabulary.states.intern(&state);
        check_resources_periodically(vocabulary, iteration, job_context)?;
    }
    *last_labels = vocabulary
        .values
        .iter()
        .zip(previous_state)
        .map(|(labels, id)| labels.get_spelling(id).into())
        .collect();
    Ok(())
}

/// Replaces the value of each opponent feature with its value in the row's entry of `opponent_rows`, or with
/// the empty label if that entry is `NONE`.
pub fn apply_opponents(
    assembler: &mut LogAssembler,
    opponent_rows: &[u32],
    job_context: &JobContext,
) -> Result<()> {
    if opponent_rows.is_empty() {
        return Ok(());
    }
    let LogAssembler { schema, vocabulary, rows, .. } = assembler;
    let sources = &schema.feature_sources;
    let opponent_features = (0..sources.len()).filter(|&index| sources[index].row == SourceRow::Opponent);
    let empty_ids: Vec<_> =
        opponent_features.map(|index| (index, vocabulary.values[index].intern(""))).collect();
    let own_states: Vec<_> = rows.iter().map(|row| row.state).collect();
    let mut state = Vec::new();
    for (row_index, (row, &opponent_row)) in rows.iter_mut().zip(opponent_rows).enumerate() {
        vocabulary.states.get(row.state).clone_into(&mut state);
        let opponent_state = own_states.get(opponent_row as usize).map(|&state| vocabulary.states.get(state));
        for &(feature_index, empty_id) in &empty_ids {
            state[feature_index] = opponent_state.map_or(empty_id, |labels| labels[feature_index]);
        }
        row.state = vocabulary.states.intern(&state);
        check_resources_periodically(vocabulary, row_index, job_context)?;
    }
    Ok(())
}
