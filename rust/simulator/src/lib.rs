//! The Wumpus World simulator: boards, rules and agents. Its output is a [`wm_core::log::Log`].
//!
//! The rules (`lane_games`) and the built-in `agents` are each written once, generically over the number of
//! SIMD `lanes` and over the representation of a board (`board_storage`). A [`Simulation`] plays random
//! boards and small fixed boards several at a time (`batch`), and the rest one at a time. Both paths produce the same games.
//!
//! ```
//! use wm_core::job::JobContext;
//! use wm_simulator::{BuiltinAgent, Player, Rules, Simulation, Variant, World};
//!
//! let simulation = Simulation {
//!     rules: Rules::from_variant(Variant::Holder),
//!     world: World { width: 4, height: 4, pits: 0.2, obstacles: 0.0, wumpuses: 1, gold: 1 },
//!     boards: Vec::new(),
//!     tries: 1,
//!     seed: 0,
//!     slip: 0.0,
//!     extra_features: Vec::new(),
//! };
//! let player = Player::Builtin(BuiltinAgent::Cautious);
//! let log = simulation.play_games(&player, 0..100, 1, &JobContext::default())?;
//! assert_eq!(log.episode_count(), 100);
//! # Ok::<(), wm_core::error::Error>(())
//! ```

mod action;
mod agents;
mod batch;
mod belief;
mod belief_log;
mod board;
mod board_file;
mod board_source;
mod board_storage;
mod cell;
mod feature_tracker;
mod fields;
mod game;
mod hazard_map;
mod key_interner;
mod lane_games;
mod lane_rng;
mod lanes;
mod log_labels;
mod observation;
mod outcome;
mod recorder;
mod row_key;
mod rules;
mod simulation;
mod simulator;
#[cfg(test)]
mod tests;
mod turn;
mod world;

pub use action::Action;
pub use agents::{Advisor, Agent, AgentFactory, BuiltinAgent, PerLaneAgent, Player};
pub use belief_log::add_belief_features;
pub use board::Board;
pub use board_file::{ParsedBoard, parse_board};
pub use feature_tracker::FeatureTracker;
pub use fields::{FeatureState, ObservationField, select_fields};
pub use game::Game;
pub use key_interner::KeyInterner;
pub use lanes::MAX_LANES;
pub use observation::Observation;
pub use outcome::Outcome;
pub use rules::{Rules, Variant};
pub use simulation::Simulation;
pub use simulator::Simulator;
pub use world::World;
