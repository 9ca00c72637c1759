//! Rejection of tables in which a row is not a step.

use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Error, Result, quote_text};
use wm_core::schema::Role;

use crate::cells::lists::{parse_list, strip_brackets};
use crate::inference::{ColumnSample, InferenceSample, RoleColumns};

/// The minimum mean number of words in unbracketed cells that are taken for lists of actions.
const MIN_MEAN_LIST_LENGTH: usize = 5;
/// The minimum number of rows below a row of units.
const MIN_DATA_ROWS: usize = 3;

fn is_list_column(cells: &ColumnSample) -> bool {
    let labels = cells.iter_nonempty_labels();
    let is_bracketed = labels.clone().all(|label| strip_brackets(label).is_some() && !label.starts_with('{'));
    let label_count = labels.clone().count();
    let item_count: usize = labels.map(|label| parse_list(label).len()).sum();
    item_count > label_count
        && (is_bracketed || label_count > 1 && item_count >= MIN_MEAN_LIST_LENGTH * label_count)
}

/// Returns an error if each row appears to be a complete episode, with a list in the action column.
pub fn check_one_step_per_row(sample: &InferenceSample, columns: &RoleColumns) -> Result<()> {
    let &[action_column] = &columns[Role::Action][..] else { return Ok(()) };
    let name = &sample.names[action_column];
    let has_one_row_per_episode = if columns[Role::Episode].is_empty() {
        name.ends_with('s') || sample.row_count == 1
    } else {
        sample.list_row_pairs(&columns[Role::Episode]).is_empty()
    };
    let is_generated_table = sample.format.is_some() || name.starts_with('_');
    if !has_one_row_per_episode
        || is_generated_table
        || columns.has_boundary_markers()
        || !is_list_column(&sample.columns[action_column])
    {
        return Ok(());
    }
    let name = quote_text(name);
    Err(if sample.row_count == 1 {
        Error::invalid_log(
            format!("the only row has a list in {name}"),
            "if each list is a column, use wm.Log.from_frame(json.load(open(path)))",
        )
    } else {
        Error::invalid_log(
            format!("each row has a list in {name}, so each row appears to be a complete episode"),
            format!(
                "load the rows, split each {name} into a list, and use wm.Log.from_sequences, or from_episodes \
                 to keep observations"
            ),
        )
    })
}

/// Returns an error if the first row describes the columns: it shares no value with the other rows, and has
/// text above a column of numbers.
pub fn check_no_units_row(sample: &InferenceSample) -> Result<()> {
    if sample.row_count <= MIN_DATA_ROWS || sample.format.is_some() {
        return Ok(());
    }
    let mut unit = None;
    for (name, cells) in sample.names.iter().zip(&sample.columns).filter(|(name, _)| !name.starts_with('_')) {
        let Some(first_cell) = cells.iter_cells().next().filter(|cell| !is_missing(cell)) else { continue };
        if cells.codes[1..].contains(&cells.codes[0]) || parse_number(first_cell).is_some() {
            return Ok(());
        }
        // The second row is exempt, because survey exports have two such rows.
        let mut later_cells = cells.iter_cells().skip(2).filter(|cell| !is_missing(cell)).peekable();
        if later_cells.peek().is_some() && later_cells.all(|cell| parse_number(cell).is_some()) {
            unit = unit.or(Some((name, first_cell)));
        }
    }
    let Some((name, cell)) = unit else { return Ok(()) };
    Err(Error::invalid_log(
        format!(
            "the first row after the header appears to contain units or descriptions: it has {} in the numeric column {}",
            quote_text(cell),
            quote_text(name)
        ),
        "remove that row",
    ))
}
