//! Bulk learning and prediction, which look up each distinct transition only once.
//!
//! A *transition* is a state, a history and an action. A log of two million steps may have only a thousand
//! distinct transitions. The first occurrence of `(hall, north, take)` is looked up by hash, and the
//! locations of its counts are cached as a *link*. Each later occurrence is a few additions at those
//! locations, with no branch to mispredict. While predictions rarely change, `countdown` defers even those
//! additions. Rows are processed in blocks, and a block ends wherever a merge is due.

mod arc_counting;
mod countdown;
mod learning;
mod links;
mod player_links;
mod prediction;
mod scoring;
mod shared_counting;
mod training_pass;
mod transition_lists;

pub use arc_counting::estimate_arc_bytes;
pub use learning::learn_episodes;
pub use prediction::predict_episodes;
pub use training_pass::TrainingOutcome;
