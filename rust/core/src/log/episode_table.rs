//! The per-episode columns of a log.

use serde::{Deserialize, Serialize};

use crate::ids::Id;
use crate::interners::LabelInterner;

/// Each vector has one entry per episode. All but `end_rows` are empty if the log lacks that column.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EpisodeTable {
    /// The exclusive end of each episode's row range.
    pub end_rows: Vec<u32>,
    /// Ids in `Vocabulary::players`, or `NONE` for an unnamed player.
    pub player_ids: Vec<Id>,
    /// Ids in `name_labels`.
    pub name_ids: Vec<Id>,
    pub name_labels: LabelInterner,
    /// If `name_ids` is empty, episodes are named by consecutive numbers that start at this one.
    pub first_number: u64,
    /// Ids in `outcome_labels`, or `NONE` for an unknown outcome.
    pub outcome_ids: Vec<Id>,
    pub outcome_labels: LabelInterner,
    /// NaN for an unknown score.
    pub scores: Vec<f64>,
}

impl EpisodeTable {
    pub(super) fn count_bytes(&self) -> usize {
        let id_count =
            self.end_rows.len() + self.player_ids.len() + self.name_ids.len() + self.outcome_ids.len();
        id_count * size_of::<Id>() + size_of_val(&self.scores[..]) + self.name_labels.count_bytes()
    }
}
