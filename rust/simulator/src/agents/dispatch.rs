//! Instantiates a simulator's agent for a geometry, and dispatches calls to it.

use wm_core::error::Result;

use super::explorer::Explorer;
use super::lane_agent::LaneAgent;
use super::mapper::Mapper;
use super::per_lane::{PerLaneAdapter, PerLaneAgent};
use super::random::RandomAgent;
use super::registry::{BuiltinAgent, Player};
use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::hazard_map::HazardMap;
use crate::lane_rng::LaneRng;
use crate::observation::LaneObservation;
use crate::rules::Rules;

/// The agent of one simulator, independent of the geometry and the lane count.
pub enum SimulatorAgent<'a> {
    Builtin(BuiltinAgent),
    PerLane(Box<dyn PerLaneAgent + 'a>),
}

impl<'a> SimulatorAgent<'a> {
    pub fn from_player(player: &Player<'a>, rules: Rules) -> Result<Self> {
        Ok(match *player {
            Player::Builtin(agent) => Self::Builtin(agent),
            Player::Custom(factory) => Self::PerLane(factory.create_agent(rules)?),
        })
    }

    /// Returns whether the agent keeps a `HazardMap`.
    pub fn uses_map(&self) -> bool {
        matches!(self, Self::Builtin(BuiltinAgent::Cautious | BuiltinAgent::Gambler))
    }

    /// Instantiates the agent for `geometry`. `create_map` is called only if the agent keeps a map.
    pub fn create_lane_agent<G: Geometry, M: HazardMap<G>>(
        &mut self,
        geometry: G,
        create_map: impl FnOnce() -> M,
        rules: Rules,
    ) -> AnyLaneAgent<'_, G, M> {
        match self {
            Self::Builtin(BuiltinAgent::Explorer) => AnyLaneAgent::Explorer(Explorer::new(geometry, rules)),
            Self::Builtin(agent @ (BuiltinAgent::Cautious | BuiltinAgent::Gambler)) => {
                AnyLaneAgent::Mapper(Mapper::new(create_map(), *agent == BuiltinAgent::Gambler, rules))
            }
            Self::Builtin(BuiltinAgent::Random) => AnyLaneAgent::Random(RandomAgent::new(rules)),
            Self::PerLane(agent) => AnyLaneAgent::PerLane(PerLaneAdapter(&mut **agent)),
        }
    }
}

/// An enum over the implementations of `LaneAgent`. Matching on it at each turn costs one branch that is
/// always predicted, whereas monomorphizing the game loop for each agent would double the compile time.
pub enum AnyLaneAgent<'a, G: Geometry, M> {
    Explorer(Explorer<G>),
    Mapper(Mapper<G, M>),
    Random(RandomAgent),
    PerLane(PerLaneAdapter<'a>),
}

impl<G: Geometry, M> AnyLaneAgent<'_, G, M> {
    /// Returns whether the agent may draw random numbers.
    pub fn uses_rng(&self) -> bool {
        matches!(self, Self::Random(_) | Self::PerLane(_))
    }
}

/// Calls a method of `LaneAgent<G>` on the agent inside an `AnyLaneAgent`.
macro_rules! dispatch_method {
    ($any_agent:ident.$method:ident($($argument:expr),*)) => {
        match $any_agent {
            AnyLaneAgent::Explorer(agent) => agent.$method($($argument),*),
            AnyLaneAgent::Mapper(agent) => agent.$method($($argument),*),
            AnyLaneAgent::Random(agent) => LaneAgent::<G>::$method(agent, $($argument),*),
            AnyLaneAgent::PerLane(agent) => LaneAgent::<G>::$method(agent, $($argument),*),
        }
    };
}

impl<G: Geometry, M: HazardMap<G>> LaneAgent<G> for AnyLaneAgent<'_, G, M> {
    #[inline(always)]
    fn start_games(&mut self, lane_mask: MaskOf<G>, first_game: u64) -> Result<()> {
        dispatch_method!(self.start_games(lane_mask, first_game))
    }

    #[inline(always)]
    fn choose_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        position: G::Position,
        rng: &mut LaneRng<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>> {
        dispatch_method!(self.choose_action(observation, position, rng, active_lanes))
    }

    #[inline(always)]
    fn observe_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        position: G::Position,
        action: Action<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<()> {
        dispatch_method!(self.observe_action(observation, position, action, active_lanes))
    }

    #[inline(always)]
    fn take_work_units(&mut self) -> usize {
        dispatch_method!(self.take_work_units())
    }
}
