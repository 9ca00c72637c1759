//! Collection of the `_outcome` and `_score` columns, which describe an episode rather than a step.

use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Error, Result, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::interners::LabelInterner;
use wm_core::log::EpisodeTable;

use crate::assembly::groups::GroupMembership;
use crate::assembly::row_locator::RowLocator;
use crate::resolved_schema::ResolvedSchema;
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::reserved_columns::SCORE_COLUMN;

/// The outcomes and scores of one batch. They are stored by row, because episodes are not known until all
/// rows are read. A value that repeats the previous row of the same episode is omitted.
#[derive(Default)]
pub struct EpisodeAttributes {
    pub outcome_labels: LabelInterner,
    row_outcomes: Vec<(u32, Id)>,
    row_scores: Vec<(u32, f64)>,
}

fn parse_score(text: &str) -> Result<Option<f64>> {
    match parse_number(text) {
        None if !is_missing(text) => Err(Error::invalid_log(
            format!("{SCORE_COLUMN} is {}", quote_text(text)),
            "write a number such as -12.5",
        )),
        score => Ok(score),
    }
}

/// Appends the row index and the value of each row of `column` that has a value and may differ from the
/// previous row. If `keeps_repeats`, rows that equal the previous row of their group are appended too.
fn push_changed_values<T: Copy>(
    row_values: &mut Vec<(u32, T)>,
    column: &DictionaryColumn,
    entry_values: &[Option<T>],
    chunk_start: usize,
    memberships: &[GroupMembership],
    keeps_repeats: bool,
) -> Result<()> {
    for (row, &code) in column.codes.iter().enumerate() {
        let is_repeat =
            row > 0 && code == column.codes[row - 1] && memberships[row].group == memberships[row - 1].group;
        if (keeps_repeats || !is_repeat)
            && let Some(value) = entry_values[code as usize]
        {
            row_values.try_reserve(1)?;
            row_values.push(((chunk_start + row) as u32, value));
        }
    }
    Ok(())
}

impl EpisodeAttributes {
    /// Records the attributes in `chunk`, whose first row has the index `chunk_start`.
    pub fn push(
        &mut self,
        chunk: &Chunk,
        chunk_start: usize,
        memberships: &[GroupMembership],
        schema: &ResolvedSchema,
        locator: &RowLocator,
    ) -> Result<()> {
        // With boundary markers, consecutive rows of one group may be in different episodes.
        let keeps_repeats = schema.has_boundary_markers();
        if let Some(column) = schema.outcome_column.map(|index| &chunk.columns[index]) {
            let intern_outcome =
                |text: &str| Ok((!text.is_empty()).then(|| self.outcome_labels.intern(text)));
            let outcomes = locator.convert_entries(column, intern_outcome)?;
            push_changed_values(
                &mut self.row_outcomes,
                column,
                &outcomes,
                chunk_start,
                memberships,
                keeps_repeats,
            )?;
        }
        if let Some(column) = schema.score_column.map(|index| &chunk.columns[index]) {
            let scores = locator.convert_entries(column, parse_score)?;
            push_changed_values(
                &mut self.row_scores,
                column,
                &scores,
                chunk_start,
                memberships,
                keeps_repeats,
            )?;
        }
        Ok(())
    }

    /// Returns a table with the outcome and score of each episode. Within an episode, the last value takes
    /// precedence.
    pub fn into_episode_table(
        self,
        episode_count: usize,
        get_episode: impl Fn(u32) -> usize,
        schema: &ResolvedSchema,
    ) -> EpisodeTable {
        let mut table = EpisodeTable { outcome_labels: self.outcome_labels, ..EpisodeTable::default() };
        if schema.outcome_column.is_some() {
            table.outcome_ids = vec![NONE; episode_count];
            for (row, outcome) in self.row_outcomes {
                table.outcome_ids[get_episode(row)] = outcome;
            }
        }
        if schema.score_column.is_some() {
            table.scores = vec![f64::NAN; episode_count];
            for (row, score) in self.row_scores {
                table.scores[get_episode(row)] = score;
            }
        }
        table
    }
}
