//! Conversion between a model and its structs in `format::v2`. Each model implements [`Persist`].

use serde::Serialize;
use serde::de::DeserializeOwned;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::interners::LabelInterner;
use wm_core::job::JobContext;
use wm_core::vocabulary::Vocabulary;

use crate::evidence::ModelInput;
use crate::model::Model;
use crate::numbers::{LabelNumbers, is_packed};

/// The exclusive upper bounds of the ids in a loaded model.
#[derive(Clone, Debug, Default)]
pub struct IdBounds {
    pub action_count: usize,
    pub player_count: usize,
    pub state_count: usize,
    /// The number of labels of each feature.
    pub value_counts: Vec<usize>,
    pub numbers: LabelNumbers,
}

impl IdBounds {
    pub fn new(vocabulary: &Vocabulary, numbers: LabelNumbers) -> Self {
        Self {
            action_count: vocabulary.actions.len(),
            player_count: vocabulary.players.len(),
            state_count: vocabulary.states.len(),
            value_counts: vocabulary.values.iter().map(LabelInterner::len).collect(),
            numbers,
        }
    }

    /// Returns whether `value` is valid for `input`. The index of a feature input must be in range.
    pub fn allows_value(&self, input: ModelInput, value: Id) -> bool {
        let label_count = match input {
            ModelInput::Feature { .. } if is_packed(value) => return true,
            ModelInput::Feature { index, .. } => self.value_counts[index],
            ModelInput::Action { .. } => self.action_count,
            ModelInput::Player => self.player_count,
        };
        is_label_or_sentinel(value, label_count)
    }
}

/// The saved structs may come from an untrusted file. So `from_saved` and `restore_cursor` return `None` for
/// any input that could later cause a panic or an endless loop.
pub trait Persist: Model {
    type Saved: Serialize + DeserializeOwned;
    type SavedCursor;

    fn to_saved(&self) -> Self::Saved;

    /// May also return `None` because `job_context` was cancelled, which the caller checks.
    fn from_saved(saved: Self::Saved, bounds: &IdBounds, job_context: &JobContext) -> Option<Self>;

    fn save_cursor(cursor: &Self::Cursor) -> Self::SavedCursor;

    fn restore_cursor(&self, saved: Self::SavedCursor, bounds: &IdBounds) -> Option<Self::Cursor>;
}

/// Returns whether `id` is below `label_count`, or is `NONE` or `UNSEEN`.
pub fn is_label_or_sentinel(id: Id, label_count: usize) -> bool {
    (id as usize) < label_count || id == NONE || id == UNSEEN
}

/// Returns the length of a table's columns, or `None` if their `lengths` differ.
pub fn find_common_length<const N: usize>(lengths: [usize; N]) -> Option<usize> {
    lengths.iter().all(|&length| length == lengths[0]).then_some(lengths[0])
}
