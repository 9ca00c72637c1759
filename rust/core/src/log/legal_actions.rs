//! The legal actions of each row of a log.

use serde::{Deserialize, Serialize};

use crate::ids::Id;
use crate::interners::{LabelCopier, LabelInterner};
use crate::labels::normalize_label;

/// Both fields are empty if the log has no column of legal actions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LegalActionTable {
    /// The distinct lists of action labels, each as a JSON array.
    pub lists: LabelInterner,
    /// For each row, an id in `lists`, or `NONE` if every action is legal.
    pub list_ids: Vec<Id>,
}

impl LegalActionTable {
    /// Adds `actions` to `lists` if that list is new, and returns its id.
    pub fn intern_list(&mut self, actions: &[String]) -> Id {
        let labels: Vec<_> = actions.iter().map(|action| normalize_label(action)).collect();
        self.lists.intern(&serde_json::json!(labels).to_string())
    }

    /// Returns each list as distinct, ascending ids in `known_actions`. Other labels are omitted.
    pub fn translate_lists(&self, known_actions: &LabelInterner) -> Vec<Vec<Id>> {
        let translate_list = |json| {
            let labels: Vec<String> = serde_json::from_str(json).unwrap_or_default();
            let find_action =
                |label: &String| known_actions.find(label).or_else(|| known_actions.find_number(label));
            let mut actions: Vec<Id> = labels.iter().filter_map(find_action).collect();
            actions.sort_unstable();
            actions.dedup();
            actions
        };
        self.lists.iter().map(translate_list).collect()
    }

    /// Returns the table for a log that consists of `rows`.
    pub fn select_rows(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut selected = Self::default();
        if !self.list_ids.is_empty() {
            let mut copier = LabelCopier::new(&self.lists);
            selected.list_ids =
                rows.map(|row| copier.copy_label(self.list_ids[row], &mut selected.lists)).collect();
        }
        selected
    }

    pub fn count_bytes(&self) -> usize {
        self.lists.count_bytes() + size_of_val(&self.list_ids[..])
    }
}
