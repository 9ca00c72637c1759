//! Creates the agent of a model for each simulator thread.

use wm_core::error::Result;
use wm_models::training::Learner;
use wm_models::with_model;
use wm_simulator::{AgentFactory, PerLaneAgent, Rules};

use super::agent::ModelAgent;
use super::policy::Policy;

/// A trained model and a policy, for use in `Player::Custom`. Playing does not modify the model.
pub struct ModelPlayer<'a> {
    pub learner: &'a Learner,
    pub policy: Policy,
}

impl AgentFactory for ModelPlayer<'_> {
    fn create_agent(&self, rules: Rules) -> Result<Box<dyn PerLaneAgent + '_>> {
        let Self { learner, policy } = *self;
        with_model!(learner.get_model(), model => {
            Ok(Box::new(ModelAgent::new(learner, &**model, rules, policy)?))
        })
    }
}
