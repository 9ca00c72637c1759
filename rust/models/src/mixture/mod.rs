//! Context mixing, as in the PAQ compressors: action counts in many contexts, combined by a small network
//! and by a weighted average, both trained online.
//!
//! A *context* is a set of inputs. It keeps one *record* of action counts for each combination of the inputs'
//! values. Suppose that a player has just chosen rock twice, and three contexts hold these records:
//!
//! ```text
//! the previous action          paper 9, rock 3
//! the two previous actions     scissors 1
//! this episode                 rock 2
//! ```
//!
//! Paper, rock and scissors are the *candidates*. Each count is described by its relative frequency, its
//! record's visit count and its recency, and the network has learned how reliable such a count is in that
//! context. If records with one visit have mostly been correct, the prediction is scissors, and otherwise
//! paper or rock. After the step, the network is trained on the true action, and all three records count that
//! action.
//!
//! A prediction passes through these modules:
//!
//! 1. `input_encoder` combines the state and the episode's `cursor` into a row of `inputs`.
//! 2. Each `context` of the `context_set` hashes some of the inputs to a record in the `count_table`.
//! 3. The records, the inputs and the `numeric_features` form an `example`.
//! 4. The `layers` of the `network` score the example's candidates, and the `pool` blends in its own
//!    probabilities.
//!
//! At increasing intervals, a `revision` runs a `search` of the `replay_buffer` for better contexts, and
//! refits the `undo` rule and the `location_map`. Start reading at `interface`, which implements the `Model`
//! trait.

mod activations;
mod adagrad;
mod budget;
mod coarse_state;
mod context;
mod context_set;
mod count_table;
mod cursor;
mod example;
mod example_buffer;
mod explanation;
mod incremental_task;
mod input_encoder;
mod inputs;
mod interface;
mod layers;
mod learning;
mod location_map;
mod math;
mod migration;
mod model;
mod network;
mod numeric_features;
mod pool;
mod prediction;
mod replay_buffer;
mod revision;
mod saved;
mod saved_network;
mod scale;
mod score;
mod score_test;
mod search;
mod simd_vector;
#[cfg(test)]
mod tests;
mod undo;

pub use self::model::Mixture;
