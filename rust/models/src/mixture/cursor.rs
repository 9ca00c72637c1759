//! The state of one open episode, from which the inputs of its next step are computed.

use wm_core::ids::{Id, NONE};

use super::context::Context;
use super::count_table::CountTable;
use super::inputs::{
    self, ACTION_BEFORE_RUN, EPISODE, FIRST_FEATURE, HISTORY_HASH, LAG_LAYOUT, PLAYER, PREVIOUS_ACTION,
    RUN_LENGTH, STATE, STEP, USED_ACTIONS,
};
use super::math::combine_hash;
use super::undo::UndoStack;
use crate::evidence::ModelInput;
use crate::persist::IdBounds;
use crate::prediction::State;

pub const MAX_CURSOR_RECORDS: usize = 8192;
/// `RUN_LENGTH` saturates at this value, and `STEP` grows logarithmically beyond it.
const MAX_EXACT_LENGTH: u32 = 12;

#[derive(Clone, Debug)]
pub struct Cursor {
    pub(super) step_count: u64,
    /// The previous step's inputs.
    /// Those that do not depend on the state are already updated for the next step.
    pub(super) row: Vec<u32>,
    pub(super) undo_stack: UndoStack,
    /// Whether the model had learned no step of this player. If so, `table` also counts the per-player
    /// contexts, so that the model adapts to the player even without learning.
    pub(super) is_new_player: bool,
    /// Whether the episode is not being learned. If so, `table` counts every context, starting from a copy of
    /// the model's record, so that the network receives counts that are as up to date as in training.
    pub(super) is_frozen: bool,
    /// The records of the per-episode contexts, and one record for each visited location.
    pub(super) table: CountTable,
}

impl Cursor {
    pub(super) fn new(player: Id, is_new_player: bool, episode_id: u32) -> Self {
        let mut row = Vec::with_capacity(FIRST_FEATURE);
        row.extend(LAG_LAYOUT.iter_initial_ids(player));
        row.resize(FIRST_FEATURE, NONE);
        row[EPISODE] = episode_id;
        row[STEP] = 0;
        row[RUN_LENGTH] = 0;
        row[USED_ACTIONS] = 0;
        Self {
            step_count: 0,
            row,
            undo_stack: UndoStack::default(),
            is_new_player,
            is_frozen: false,
            table: CountTable::new(MAX_CURSOR_RECORDS),
        }
    }

    /// Whether the cursor counts `context` from zero in its own table, regardless of `is_frozen`.
    pub(super) fn owns_records(&self, context: &Context) -> bool {
        context.is_per_episode() || self.is_new_player && context.is_per_player()
    }

    /// Updates the inputs that depend only on past steps. `row` must already hold the inputs for `state`.
    pub(super) fn end_step(&mut self, state: State, action: Id) {
        self.table.end_step();
        self.step_count = self.step_count.saturating_add(1);
        let row = &mut self.row;
        row[STEP] = if self.step_count < MAX_EXACT_LENGTH.into() {
            self.step_count as u32
        } else {
            MAX_EXACT_LENGTH + self.step_count.ilog2() - MAX_EXACT_LENGTH.ilog2()
        };
        if action == row[PREVIOUS_ACTION] {
            row[RUN_LENGTH] = row[RUN_LENGTH].min(MAX_EXACT_LENGTH - 1) + 1;
        } else {
            row[RUN_LENGTH] = 1;
            row[ACTION_BEFORE_RUN] = row[PREVIOUS_ACTION];
        }
        row[USED_ACTIONS] |= 1 << (action % 32);
        let state_and_action = u64::from(row[STATE]) << 32 | u64::from(action);
        row[HISTORY_HASH] = combine_hash(row[HISTORY_HASH].into(), state_and_action) as u32;
        LAG_LAYOUT.push_step(&mut row[..=PLAYER], state, action);
    }

    pub(super) fn is_valid(&self, bounds: &IdBounds) -> bool {
        let full_width = inputs::compute_row_width(bounds.value_counts.len());
        [FIRST_FEATURE, full_width].contains(&self.row.len())
            && LAG_LAYOUT.is_valid(&self.row[..=PLAYER], bounds)
            && inputs::iter_tracked_value_inputs(self.row.len()).enumerate().all(|(index, input)| {
                bounds.allows_value(ModelInput::Feature { index, lag: 0 }, self.row[input])
            })
            && self.table.len() <= MAX_CURSOR_RECORDS
    }
}
