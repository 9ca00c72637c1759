//! Gorniak and Poole's predictor, which counts the actions that followed the longest matching history.
//!
//! Histories are stored in a trie, from the most recent step backward. The root counts every step, each child
//! of the root counts the steps of one state, and each further level matches one more previous step.

mod cursor;
mod model;
mod next_actions;
mod saved;
#[cfg(test)]
mod tests;

pub use cursor::Cursor;
pub use model::LongestMatch;
