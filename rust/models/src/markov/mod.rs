//! The paper's Initial and Augmented Models, generalized to any history length.
//!
//! A *context* is a state together with a *history*: the previous `history` actions, the most recent first. A
//! *node*, which the paper calls a state, holds the action counts of one context, or of several contexts
//! after a merge. The model predicts the action with the highest count in the current context's node. A
//! *leaf* is a node without counts, whose context has occurred only as the final state of an episode.
//!
//! Only nodes of the same *group* can merge. A group is a state or, with `per_player`, a player and a state.
//! The *shared* nodes count the steps of all players, and belong to the player `NONE`.
//!
//! | section of the paper | files |
//! |---|---|
//! | The Models | `model.rs` and `online.rs`, with `nodes.rs` and `arcs.rs` |
//! | Merging Process | `schedule.rs`, which merges when the merge policy is due |
//! | Merging Algorithm | `rare_merge.rs` |
//!
//! `backoff.rs`, `best_first/` and `selected_merge.rs` extend the paper. `bulk/` computes the same results as
//! `online.rs`, faster.

mod arcs;
mod backoff;
mod best_first;
mod bulk;
mod context_score;
mod cursor;
mod listing;
mod model;
mod nodes;
mod online;
mod rare_merge;
mod saved;
mod schedule;
mod selected_merge;
mod step;
#[cfg(test)]
mod tests;

pub use bulk::TrainingOutcome;
pub use cursor::Cursor;
pub use listing::Listing;
pub use model::{Markov, TrainingCounters};
