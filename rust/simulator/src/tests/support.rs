//! Constants and helpers that the simulator's tests share.

use wm_core::ids::Id;
use wm_core::interners::LabelInterner;
use wm_core::log::Log;

use crate::lanes::InstructionSet;
use crate::{Variant, World};

pub const VARIANTS: [Variant; 3] = [Variant::Paper, Variant::Holder, Variant::Uci];
pub const DEFAULT_WORLD: World =
    World { width: 5, height: 5, pits: 0.15, obstacles: 0.2, wumpuses: 4, gold: 2 };

/// Yields `None`, which selects sequential play, and then each instruction set that this CPU has.
pub fn iter_instruction_sets() -> impl Iterator<Item = Option<InstructionSet>> {
    std::iter::once(None).chain(InstructionSet::detect_available().map(Some))
}

/// Returns a checksum of the labels and ids of each column of `log`, and of its episodes' end rows and
/// scores.
pub fn compute_digest(log: &Log) -> u32 {
    let vocabulary = log.get_vocabulary();
    let episodes = log.get_episodes();
    let transitions: Vec<_> = (0..log.row_count()).map(|row| log.get_transition(row)).collect();
    let mut bytes = Vec::new();
    let mut append_column = |labels: &LabelInterner, ids: Vec<Id>| {
        bytes.extend(labels.iter().collect::<Vec<_>>().join(",").bytes());
        bytes.extend(ids.into_iter().flat_map(Id::to_le_bytes));
    };
    for (feature_index, labels) in vocabulary.values.iter().enumerate() {
        let value_ids =
            transitions.iter().map(|transition| vocabulary.states.get(transition.state)[feature_index]);
        append_column(labels, value_ids.collect());
    }
    append_column(&vocabulary.actions, transitions.iter().map(|transition| transition.action).collect());
    append_column(&episodes.outcome_labels, episodes.outcome_ids.clone());
    bytes.extend(episodes.end_rows.iter().flat_map(|end_row| end_row.to_le_bytes()));
    bytes.extend(episodes.scores.iter().flat_map(|score| score.to_le_bytes()));
    crc32fast::hash(&bytes)
}
