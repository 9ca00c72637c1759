//! Queries a built-in agent about a game that another player controls, as DAgger needs.

use wm_core::error::Result;
use wm_core::random::RngStream;

use super::explorer::Explorer;
use super::lane_agent::LaneAgent;
use super::mapper::Mapper;
use super::random::RandomAgent;
use super::registry::BuiltinAgent;
use crate::action::Action;
use crate::board_storage::GridGeometry;
use crate::game::Game;
use crate::hazard_map::GridMap;
use crate::lane_rng::LaneRng;
use crate::rules::Rules;

/// A built-in agent that follows a `Game`, and reports the action that it would choose at each step.
pub struct Advisor {
    agent: Box<dyn LaneAgent<GridGeometry> + Send + Sync>,
    rng: LaneRng<u32>,
}

impl Advisor {
    pub fn new(builtin_agent: BuiltinAgent, rules: Rules) -> Self {
        let agent: Box<dyn LaneAgent<GridGeometry> + Send + Sync> = match builtin_agent {
            BuiltinAgent::Explorer => Box::new(Explorer::new(GridGeometry, rules)),
            BuiltinAgent::Cautious | BuiltinAgent::Gambler => {
                Box::new(Mapper::new(GridMap::default(), builtin_agent == BuiltinAgent::Gambler, rules))
            }
            BuiltinAgent::Random => Box::new(RandomAgent::new(rules)),
        };
        Self { agent, rng: LaneRng::new(0, RngStream::Agent, 0, 0) }
    }

    /// Resets the agent, and gives it the random stream that it has in game `game_number` of `seed`.
    pub fn start_game(&mut self, seed: u64, game_number: u64) -> Result<()> {
        self.rng = LaneRng::new(seed, RngStream::Agent, game_number, 0);
        self.agent.start_games(true, game_number)
    }

    /// Returns the agent's choice in the current state of `game`, and then updates the agent's memory with
    /// `played_action`, which the caller is about to apply.
    pub fn recommend_action(&mut self, game: &Game, played_action: Action) -> Result<Action> {
        let observation = game.get_observation().to_single_lane();
        let position = observation.get_cell();
        let recommended_action = self.agent.choose_action(observation, position, &mut self.rng, true)?;
        self.agent.observe_action(observation, position, played_action, true)?;
        Ok(recommended_action)
    }
}
