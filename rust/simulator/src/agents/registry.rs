//! The agents that a caller can select for a simulation.

use wm_core::error::Result;
use wm_core::validation::Choice;

use super::per_lane::PerLaneAgent;
use crate::rules::Rules;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum BuiltinAgent {
    /// Searches depth first, and accepts any risk until it holds gold.
    Explorer,
    /// Enters only cells that are proved safe.
    Cautious,
    /// Plays as `Cautious`, and enters the least risky cell when no safe cell remains.
    Gambler,
    /// Chooses uniformly at random.
    Random,
}

impl Choice for BuiltinAgent {
    const OPTION_NAME: &str = "agent";
}

/// The specification of a simulation's agent. Each thread creates its own agent from it.
#[derive(Clone, Copy)]
pub enum Player<'a> {
    Builtin(BuiltinAgent),
    Custom(&'a dyn AgentFactory),
}

/// Creates an agent that is defined outside this crate, once for each thread.
pub trait AgentFactory: Sync {
    fn create_agent(&self, rules: Rules) -> Result<Box<dyn PerLaneAgent + '_>>;
}
