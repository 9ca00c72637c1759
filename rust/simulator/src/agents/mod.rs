//! Agents. An agent receives only observations and keeps its own memory; it never reads the board.
//!
//! There are three interfaces. The built-in agents implement `LaneAgent`, which plays all lanes at once with
//! SIMD instructions. A `PerLaneAgent`, such as a model, is called for one lane after another. An `Agent`,
//! such as a Python agent, has memory for one game, and is always given a single lane.

mod advisor;
mod dispatch;
mod explorer;
mod lane_agent;
mod mapper;
mod per_lane;
mod random;
mod registry;
mod single_game;
mod steering;

pub use advisor::Advisor;
pub use dispatch::{AnyLaneAgent, SimulatorAgent};
pub use lane_agent::LaneAgent;
pub use per_lane::PerLaneAgent;
pub use registry::{AgentFactory, BuiltinAgent, Player};
pub use single_game::{Agent, SingleGameAdapter};
