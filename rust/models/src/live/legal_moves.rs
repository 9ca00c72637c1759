//! The legal actions that the caller of a live method lists, or selects with a mask.

use wm_core::error::{Error, Hint, Result, format_name_list};
use wm_core::ids::{Id, UNSEEN};
use wm_core::labels::get_label_key;

use super::packed_values::{PackedValues, Value};
use crate::id_cache::CacheUpdates;
use crate::training::Learner;

/// Returns the error for a list of legal actions that appears to be a mask. `content` describes its items.
pub fn create_misplaced_mask_error(content: &str) -> Error {
    Error::invalid_argument(
        format!("legal must list actions, but it has {content}, as a mask does"),
        Hint::from("pass a mask as ").add_option("legal_mask").add_text(", or list each legal action once"),
    )
}

/// Returns the value of a mask entry that is 0 or 1, in any spelling.
fn parse_mask_entry(value: Value) -> Option<bool> {
    match value {
        Value::Integer(0) | Value::Float(0.0) | Value::Text("0") => Some(false),
        Value::Integer(1) | Value::Float(1.0) | Value::Text("1") => Some(true),
        _ => None,
    }
}

/// The actions that a live call may return.
pub struct LegalMoves {
    actions: PackedValues,
    is_from_mask: bool,
}

impl LegalMoves {
    /// Returns an error if `actions` consists of 0s and 1s with a repeat, because it is then a mask.
    pub fn from_list(actions: PackedValues) -> Result<Self> {
        let entries: Option<Vec<bool>> = actions.iter().map(parse_mask_entry).collect();
        if entries.is_some_and(|entries| entries.len() > 2 || entries.len() == 2 && entries[0] == entries[1])
        {
            return Err(create_misplaced_mask_error("repeated 0s and 1s"));
        }
        Ok(Self { actions, is_from_mask: false })
    }

    /// Entry `i` of `mask` is whether the action `i` is legal.
    pub fn from_mask(mask: impl IntoIterator<Item = bool>) -> Self {
        let mut actions = PackedValues::default();
        for (is_legal, action) in mask.into_iter().zip(0..) {
            if is_legal {
                actions.push_integer(action);
            }
        }
        Self { actions, is_from_mask: true }
    }

    /// Returns the ids of the legal actions that `learner` has learned, distinct and in ascending order.
    pub(super) fn find_ids(&self, learner: &Learner, updates: &mut CacheUpdates) -> Result<Vec<Id>> {
        let ids = self.actions.iter_words().map(|words| learner.find_packed_action(words, updates));
        let mut ids: Vec<Id> = ids.filter(|&id| id != UNSEEN).collect();
        if ids.is_empty() && self.is_from_mask {
            check_numbered_actions(learner)?;
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// Returns each distinct label, with its first index among the legal actions. They are sorted by label,
    /// so that the order in which a set was iterated has no effect.
    pub(super) fn list_labels(&self) -> Vec<(String, usize)> {
        let mut labels: Vec<(String, usize)> =
            self.actions.iter().map(|action| action.to_label().into_owned()).zip(0..).collect();
        labels.sort_unstable();
        labels.dedup_by(|(label, _), (previous_label, _)| label == previous_label);
        labels
    }
}

/// Returns an error if `learner` has actions, but a mask can select none of them.
fn check_numbered_actions(learner: &Learner) -> Result<()> {
    let actions = &learner.vocabulary.actions;
    if actions.is_empty() || actions.iter().any(|label| get_label_key(label).parse::<u64>().is_ok()) {
        return Ok(());
    }
    Err(Error::invalid_argument(
        format!(
            "legal_mask selects among the actions 0, 1, 2 and so on, but the model's actions are {}",
            format_name_list(actions.iter())
        ),
        Hint::from("list the legal actions by name with ").add_option("legal"),
    ))
}
