//! The two agents that keep a map of the hazards: `cautious` and `gambler`.
//!
//! The cautious agent enters only cells that are proved safe. When no such cell remains, the gambler enters
//! the least risky cell, if the risk is within its limit. Both follow a shortest route through visited cells
//! to the best unvisited cell, or to the start if there is none. Ties between routes are broken in the order
//! up, down, right, left.

use wm_core::error::Result;

use super::lane_agent::LaneAgent;
use super::steering::Steering;
use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::cell::Direction;
use crate::hazard_map::{HazardMap, Inventory, NO_WUMPUS};
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Mask};
use crate::observation::{LaneObservation, Observation};
use crate::rules::Rules;

pub struct Mapper<G: Geometry, M> {
    /// Whether the agent is the gambler rather than the cautious agent.
    accepts_risk: bool,
    steering: Steering<G::Word>,
    map: M,
    /// The player's position on the map at the last `choose_action`.
    position: G::Position,
    /// The direction of the route's next move at the last `choose_action`.
    route_direction: Direction<G::Word>,
}

impl<G: Geometry, M: HazardMap<G>> Mapper<G, M> {
    #[inline(always)]
    pub fn new(map: M, accepts_risk: bool, rules: Rules) -> Self {
        let zero = map.get_geometry().get_zero_word();
        let position = map.get_geometry().get_start();
        Self {
            accepts_risk,
            steering: Steering::new(rules, zero),
            map,
            position,
            route_direction: Direction(zero),
        }
    }
}

impl<G: Geometry, M: HazardMap<G>> LaneAgent<G> for Mapper<G, M> {
    #[inline(always)]
    fn start_games(&mut self, lane_mask: MaskOf<G>, _first_game: u64) -> Result<()> {
        self.steering.reset_lanes(lane_mask);
        self.map.clear_marks(lane_mask);
        self.map.clear_route(lane_mask);
        Ok(())
    }

    #[inline(always)]
    fn choose_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        _board_position: G::Position,
        _rng: &mut LaneRng<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>> {
        let observation = self.steering.filter_stench(observation);
        self.position = self.map.record_observation(observation, active_lanes);
        let position = self.position;
        let has_glitter = observation.has_any_flag(Observation::GLITTER);
        let inventory = Inventory {
            has_arrow: observation.has_arrow(),
            has_gold: observation.has_any_flag(Observation::HAS_GOLD),
        };
        let needs_route = active_lanes & !has_glitter & !self.map.has_route(position);
        if needs_route.may_be_set() {
            self.map.plan_route(position, self.accepts_risk.then_some(inventory), needs_route);
        }
        let has_route = self.map.has_route(position);
        self.route_direction = self.map.find_route_direction(position, active_lanes & has_route);
        let target = self.map.get_geometry().get_neighbour(position, self.route_direction);
        let should_shoot = observation.has_arrow() & !self.map.has_mark(target, NO_WUMPUS);
        // Planning gives no route only at the start, when no acceptable cell remains.
        let intended_action = Action::create_shot_or_move(should_shoot, self.route_direction)
            .replace_where(!has_route, Action::CLIMB)
            .replace_where(has_glitter, Action::GRAB);
        Ok(self.steering.to_legal_action(intended_action, observation))
    }

    #[inline(always)]
    fn observe_action(
        &mut self,
        observation: LaneObservation<G::Word>,
        _board_position: G::Position,
        action: Action<G::Word>,
        _active_lanes: MaskOf<G>,
    ) -> Result<()> {
        let action = self.steering.to_absolute_action(action, observation);
        let target = self.map.get_geometry().get_neighbour(self.position, action.get_direction());
        let is_shooting = action.is_shot() & observation.has_arrow();
        let is_on_route = action.0.is_equal_to(Action::create_move(self.route_direction).0);
        self.map.add_marks(target, NO_WUMPUS, is_shooting);
        self.map.advance_route(target, is_on_route);
        self.map.clear_route(is_shooting | (action.is_move() & !is_on_route));
        Ok(())
    }

    #[inline(always)]
    fn take_work_units(&mut self) -> usize {
        self.map.take_work_units()
    }
}
