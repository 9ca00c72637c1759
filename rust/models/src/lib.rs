//! Online predictors of a player's next action.
//!
//! Each model implements [`model::Model`], and works only with integer ids. A [`training::Learner`] adds the
//! labels. This crate needs neither the file readers nor Python, so a game written in Rust can embed it.
//!
//! # Example
//!
//! Load a model that was saved from Python, then predict and learn as the game is played:
//!
//! ```
//! use wm_core::job::JobContext;
//! use wm_models::live::Episode;
//! use wm_models::training::ModelBundle;
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/compatibility/fixtures/format1_markov.wm");
//! let mut bundle = ModelBundle::from_bytes(&std::fs::read(path)?, &JobContext::default())?;
//! let learner = &mut bundle.learner;
//! // A state has one value for each feature, in this order.
//! assert!(learner.get_vocabulary().iter_feature_names().eq(["size", "colour"]));
//!
//! // The player meets a new state, and always jumps there.
//! let state = ["7", "blue"];
//! let mut episode = Episode::new(Some("ann".into()), 0);
//! assert_ne!(learner.predict_step(&episode, &state)?, Some("jump"));
//! for _ in 0..3 {
//!     learner.observe_step(&mut episode, &state, "jump")?;
//! }
//! assert_eq!(learner.predict_step(&episode, &state)?, Some("jump"));
//! learner.end_episode(&mut episode, None)?;
//!
//! // `wumpus_markov.load` opens a file with these bytes.
//! let saved_bytes = bundle.to_bytes()?;
//! let reloaded = ModelBundle::from_bytes(&saved_bytes, &JobContext::default())?;
//! assert_eq!(reloaded.learner.step_count(), bundle.learner.step_count());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod baselines;
pub mod bulk;
pub mod config;
pub mod counts;
pub mod evidence;
mod format;
mod id_cache;
mod lags;
pub mod live;
pub mod markov;
mod merge_policy;
pub mod mixture;
pub mod model;
pub mod numbers;
mod persist;
pub mod prediction;
pub mod prediction_counts;
pub mod rankings;
pub mod registry;
pub mod score;
#[cfg(test)]
mod testing;
pub mod training;
pub mod tree;
