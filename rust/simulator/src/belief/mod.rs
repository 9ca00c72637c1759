//! The belief state: what a player can deduce from the percepts and from the player's own actions.
//!
//! Its only input is a [`StepInput`] for each step, so it cannot depend on an unseen cell, on the board's
//! size or on the number of wumpuses. Each step:
//!
//! 1. updates the player's cell, heading and items by dead reckoning (`player_state`);
//! 2. updates the hazard map and the deductions beyond it (`knowledge`), and the `return_path`;
//! 3. classifies the cells (`cell_classes`);
//! 4. describes the neighbours and searches for routes, which gives a `MapSummary` (`state`); and
//! 5. packs the value of each feature into a [`Belief`] (`features`).
//!
//! These are written once, for any number of lanes and any `geometry` of bitboards. A [`LaneTracker`] follows
//! several games in a small window of cells. A [`BeliefTracker`] follows one game, in a `window` that grows
//! with the explored part of the board.

mod cell_classes;
mod features;
mod geometry;
mod knowledge;
mod lane_tracker;
mod player_state;
mod return_path;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod tracker;
mod window;

pub use features::{Belief, BeliefField, iter_belief_fields};
pub use lane_tracker::LaneTracker;
pub use player_state::StepInput;
pub use tracker::BeliefTracker;
