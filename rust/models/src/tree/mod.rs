//! An incremental decision tree over features, past actions, past features and the player. This is the state
//! splitting that the paper proposes: each leaf is one state.
//!
//! As in a Hoeffding tree, a leaf splits once the evidence is statistically significant. Unlike a Hoeffding
//! tree, this tree keeps a `window` of recent steps, so a new leaf starts with counts and the tree can be
//! regrown. Suppose that a leaf has these steps:
//!
//! ```text
//! glitter = 1     grab 2
//! glitter = 0     forward 6
//! ```
//!
//! Predicting in proportion to the counts is correct for (2² + 6²) / 8 = 5 steps in expectation, and testing
//! `glitter` first is correct for all 8. A random partition would gain 0.43, so the test's `gain` is 2.57.
//! The best of two uninformative tests would gain about 1.38, the *null gain*. The leaf splits if the gain
//! exceeds the null gain times the `critical_value`, which for a feature is initially 0.8.
//!
//! `drift` decides when a leaf is searched, `split_statistics` counts its steps, `search` selects the split,
//! and `growth` applies that split and prunes. `thresholds` finds splits on numbers. Each time the window's
//! length doubles, `regrowth` rebuilds the tree. Start reading at `interface`, which implements the `Model`
//! trait.

mod columns;
mod critical_value;
mod drift;
mod gain;
mod growth;
mod interface;
mod leaf;
mod model;
mod nodes;
mod regrowth;
mod rules;
mod saved;
mod search;
mod slots;
mod split;
mod split_statistics;
#[cfg(test)]
mod tests;
mod thresholds;
mod window;

pub use self::columns::Cursor;
pub use self::model::Tree;
