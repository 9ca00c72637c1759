//! The counts that predict a context without counts: those of its state, and then those of all states.

use std::hint::select_unpredictable;

use wm_core::ids::{Id, UNSEEN};

use crate::counts::{
    ActionCounts, CountsMut, PACKED_ONE, PackedCount, SINK_CELL, SINK_ROW, unpack_prediction,
};
use crate::prediction::{ActionWeights, LegalActions, Prediction};

/// The only row of `BackoffCounts::global_counts`.
pub const GLOBAL_ROW: Id = SINK_ROW + 1;

#[derive(Clone)]
pub struct BackoffCounts {
    /// The action counts of each state, in the row `get_state_row(state)`.
    state_counts: ActionCounts,
    /// The action counts of all steps. Each action is in the cell `get_global_cell(action)`.
    global_counts: ActionCounts,
}

/// The location of one state's count of one action.
#[derive(Clone, Copy)]
pub struct StateCell {
    pub row: Id,
    pub cell: Id,
}

impl StateCell {
    pub const SINK: Self = Self { row: SINK_ROW, cell: SINK_CELL };
}

/// The arrays of `BackoffCounts` that an increment modifies.
pub struct BackoffCountsMut<'a> {
    state_counts: CountsMut<'a>,
    global_counts: CountsMut<'a>,
}

impl BackoffCountsMut<'_> {
    /// Adds `increment` to `state_cell` and to the global count of `action`. Returns the previous prediction.
    #[inline(always)]
    pub fn increment_cells(
        &mut self,
        state_cell: StateCell,
        action: Id,
        increment: PackedCount,
    ) -> Prediction {
        let state_argmax = self.state_counts.increment_cell(state_cell.row, state_cell.cell, increment);
        let global_argmax = self.global_counts.increment_cell(GLOBAL_ROW, get_global_cell(action), increment);
        select_backoff_prediction(state_argmax, global_argmax)
    }
}

/// Returns the backed-off prediction of `state_argmax`, or of `global_argmax` if the state has no counts.
#[inline(always)]
pub fn select_backoff_prediction(state_argmax: PackedCount, global_argmax: PackedCount) -> Prediction {
    unpack_prediction(select_unpredictable(state_argmax == 0, global_argmax, state_argmax)).to_backed_off()
}

/// Returns the cell of `action` in the global counts. The action `NONE` of a final state wraps to
/// `SINK_CELL`.
#[inline(always)]
pub fn get_global_cell(action: Id) -> Id {
    action.wrapping_add(1)
}

fn get_state_row(state: Id) -> Id {
    if state == UNSEEN { SINK_ROW } else { state + 1 }
}

impl Default for BackoffCounts {
    fn default() -> Self {
        Self { state_counts: ActionCounts::default(), global_counts: ActionCounts::with_row_count(1) }
    }
}

impl BackoffCounts {
    #[inline(always)]
    pub fn as_counts_mut(&mut self) -> BackoffCountsMut<'_> {
        BackoffCountsMut {
            state_counts: self.state_counts.as_counts_mut(),
            global_counts: self.global_counts.as_counts_mut(),
        }
    }

    pub fn reserve_capacity(&mut self, state_count: usize, cell_count: usize) {
        self.state_counts.reserve_capacity(state_count, cell_count);
    }

    /// Returns the cell of `action` in the counts of `state`. Inserts that cell and the global cell if
    /// missing.
    #[inline(always)]
    pub fn find_or_insert_cell(&mut self, state: Id, action: Id) -> StateCell {
        while self.global_counts.cell_count() <= get_global_cell(action) as usize {
            let next_action = self.global_counts.cell_count() as Id - 1;
            self.global_counts.insert_cell(GLOBAL_ROW, next_action);
        }
        let row = get_state_row(state);
        self.state_counts.ensure_row(row);
        StateCell { row, cell: self.state_counts.find_or_insert_cell(row, action) }
    }

    pub fn add_count(&mut self, state: Id, action: Id, count: u64) {
        let state_cell = self.find_or_insert_cell(state, action);
        self.as_counts_mut().increment_cells(state_cell, action, count * PACKED_ONE);
    }

    /// Returns the global counts, indexed by `get_global_cell(action)`.
    pub fn get_global_cells(&self) -> &[PackedCount] {
        self.global_counts.get_cells()
    }

    /// Returns the row of `state` and the global row, in back-off order.
    pub fn get_rows(&self, state: Id) -> [(&ActionCounts, Id); 2] {
        [(&self.state_counts, get_state_row(state)), (&self.global_counts, GLOBAL_ROW)]
    }

    /// Returns whether the state of `state_cell` has a count of any action.
    pub fn has_state_counts(&self, state_cell: StateCell) -> bool {
        self.state_counts.get_argmax(state_cell.row) != 0
    }

    #[inline]
    pub fn predict_action(&self, state: Id) -> Prediction {
        let state_argmax = self.state_counts.get_argmax(get_state_row(state));
        select_backoff_prediction(state_argmax, self.global_counts.get_argmax(GLOBAL_ROW))
    }

    /// Fills the empty `weights` with the counts of the legal actions in `state`, or with the global counts
    /// if the state has none. Returns whether the weights are the state's.
    pub fn compute_weights(&self, state: Id, legal: LegalActions, weights: &mut ActionWeights) -> bool {
        self.state_counts.append_weights(get_state_row(state), legal, weights);
        let is_from_state = !weights.is_empty();
        if !is_from_state {
            self.global_counts.append_weights(GLOBAL_ROW, legal, weights);
        }
        is_from_state
    }

    pub fn count_bytes(&self) -> usize {
        self.state_counts.count_bytes(self.state_counts.row_count()) + self.global_counts.count_bytes(1)
    }
}
