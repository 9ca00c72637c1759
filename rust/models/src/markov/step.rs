//! The branch-free update of one step, which live and bulk learning share: read the prediction, then count.

use std::hint::select_unpredictable;

use wm_core::ids::{Id, NONE};

use super::backoff::{BackoffCountsMut, StateCell};
use super::nodes::NO_NODE;
use crate::counts::{CountsMut, PackedCount, SINK_CELL, unpack_prediction};
use crate::prediction::Prediction;

/// The locations of the shared counts that a step increments.
#[derive(Clone, Copy)]
pub struct Link {
    pub node: Id,
    /// The cell of `action` in the row of `node`.
    pub cell: Id,
    /// The cell of `action` in the back-off counts of the step's state.
    pub state_cell: StateCell,
    pub action: Id,
    /// The amount that is added to the count: `PACKED_ONE` for a step, and 0 for a final state.
    pub increment: u32,
}

impl Link {
    /// A final state has no action to count, so its link adds 0 to the sink cells.
    pub const FINAL_STATE: Self =
        Self { node: NO_NODE, cell: SINK_CELL, state_cell: StateCell::SINK, action: NONE, increment: 0 };
}

/// Returns the prediction of a node with `argmax`, or `fallback` if the node has no counts.
#[inline(always)]
pub fn select_prediction(argmax: PackedCount, fallback: Prediction) -> Prediction {
    select_unpredictable(argmax == 0, fallback, unpack_prediction(argmax))
}

/// The arrays that a step modifies, borrowed as slices so that a loop keeps them in registers.
pub struct StepCounter<'a> {
    pub node_counts: CountsMut<'a>,
    pub backoff_counts: BackoffCountsMut<'a>,
}

impl StepCounter<'_> {
    /// Counts `step_count` steps with `link`, and returns the prediction from before the update.
    #[inline(always)]
    pub fn count_steps<const BACKOFF: bool>(&mut self, link: &Link, step_count: u32) -> Prediction {
        let increment = PackedCount::from(link.increment) * PackedCount::from(step_count);
        let argmax = self.node_counts.increment_cell(link.node, link.cell, increment);
        if !BACKOFF {
            return unpack_prediction(argmax);
        }
        let fallback = self.backoff_counts.increment_cells(link.state_cell, link.action, increment);
        select_prediction(argmax, fallback)
    }
}
