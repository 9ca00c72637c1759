//! The agent that chooses among the legal actions uniformly at random.

use wm_core::error::Result;

use super::lane_agent::LaneAgent;
use crate::action::Action;
use crate::board_storage::{Geometry, MaskOf};
use crate::lane_rng::LaneRng;
use crate::observation::LaneObservation;
use crate::rules::Rules;

pub struct RandomAgent {
    rules: Rules,
}

impl RandomAgent {
    pub fn new(rules: Rules) -> Self {
        Self { rules }
    }
}

impl<G: Geometry> LaneAgent<G> for RandomAgent {
    #[inline(always)]
    fn choose_action(
        &mut self,
        _observation: LaneObservation<G::Word>,
        _position: G::Position,
        rng: &mut LaneRng<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> Result<Action<G::Word>> {
        Ok(self.rules.draw_action(rng, active_lanes))
    }
}
