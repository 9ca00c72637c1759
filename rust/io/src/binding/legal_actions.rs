//! Validation of the column of legal actions, and detection of whether it holds lists or masks.

use wm_core::error::{Error, Result, quote_text};
use wm_core::interners::LabelInterner;

use crate::cells::lists::{parse_legal_actions, parse_mask_item};
use crate::inference::InferenceSample;
use crate::table::reserved_columns::LEGAL_COLUMN;

/// The maximum number of steps whose action is compared with the legal actions.
const MAX_CHECKED_STEPS: usize = 500;

/// Returns whether `legal_column` holds masks rather than lists of actions. Returns an error if most actions
/// are illegal under both interpretations.
pub fn detect_mask(sample: &InferenceSample, legal_column: usize, action_columns: &[usize]) -> Result<bool> {
    let &[action_column] = action_columns else { return Ok(false) };
    if sample.names[legal_column] == LEGAL_COLUMN {
        return Ok(false);
    }
    let legal_sample = &sample.columns[legal_column];
    let steps: Vec<_> = legal_sample
        .iter_cells()
        .zip(sample.columns[action_column].iter_cells())
        .filter(|(cell, action)| !cell.is_empty() && !action.is_empty())
        .take(MAX_CHECKED_STEPS)
        .collect();
    let count_legal_steps = |is_mask| {
        steps
            .iter()
            .filter(|(cell, action)| {
                intern_labels(&parse_legal_actions(cell, is_mask)).find(action).is_some()
            })
            .count()
    };
    let list_match_count = count_legal_steps(false);
    let mask_match_count = count_legal_steps(true);
    if list_match_count.max(mask_match_count) * 2 < steps.len() {
        let (first_cell, _) = steps[0];
        return Err(Error::invalid_log(
            format!(
                "most actions are not among the legal actions in {}, such as {}",
                quote_text(&sample.names[legal_column]),
                quote_text(first_cell)
            ),
            "list the legal actions in that column, or use a mask over the actions",
        ));
    }
    // A mask that is parsed as a list contains the actions 0 and 1 repeatedly, so duplicates break a tie.
    let mut lists = legal_sample.iter_nonempty_labels().map(|cell| parse_legal_actions(cell, false));
    let has_only_mask_items = lists.clone().flatten().all(|item| parse_mask_item(&item).is_some());
    let has_duplicates = lists.any(|list| intern_labels(&list).len() < list.len());
    Ok(has_only_mask_items
        && (mask_match_count > list_match_count || mask_match_count == list_match_count && has_duplicates))
}

fn intern_labels(labels: &[String]) -> LabelInterner {
    labels.iter().map(String::as_str).collect()
}
