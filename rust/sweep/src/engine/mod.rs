//! The paper's grid of alpha and T, computed from differences to the unmerged model instead of one replay per
//! cell.
//!
//! Merging acts within one state, and does not change the back-off counts. The number of correct predictions
//! in a cell is therefore that of the unmerged model plus the *gain* of each merged node: its correct
//! predictions, minus those that its member contexts would have made separately.
//!
//! Suppose that a state's context `a` is visited in episodes 1, 2 and 7, its context `b` in episodes 3 and 8,
//! and alpha is 5. At the first merge they have two visits and one visit. Under T = 1 only `b` is rare, and
//! nothing changes. Under T = 2 and above they become the node {a, b}, which then predicts episodes 7 and 8.
//! Alphas 3 to 6 produce the same node, so {a, b} is replayed once for all of those cells.
//!
//! A final node has the sum of its members' counts, whenever they merged, and a context without counts backs
//! off as in the unmerged model. The bytes of a cell and its score on a `test_set` are therefore also those
//! of the unmerged model, plus one difference for each merged node.
//!
//! The same holds for any schedule of merges. `alpha_grid` or `schedule_grid` divides the cells into tasks, and
//! each `task` runs stages 2 to 4:
//!
//! 1. `indexing` sorts the log by state into the structures of `visits`.
//! 2. `planner` or `schedule_planner` determines the merged nodes of each cell.
//! 3. `context_sets` computes the gain of each distinct merged node, and `node_scorer` its bytes and test
//!    score, which `scores` adds to the cells that have the node.
//! 4. `node_counts` derives the final and peak numbers of nodes from the same plans.

mod alpha_grid;
mod clock;
mod context_sets;
mod evaluation;
mod grid;
mod indexing;
mod lanes;
mod log_loss;
mod node_counts;
mod node_scorer;
mod planner;
mod schedule_grid;
mod schedule_planner;
mod scores;
mod task;
mod test_set;
#[cfg(test)]
mod tests;
mod visit_filter;
mod visits;

pub use evaluation::evaluate_grid;
pub use grid::{CellResult, Grid, GridResult};
pub use scores::TestScore;
pub use task::GridJob;
pub use test_set::{TestSet, has_legal_actions};
