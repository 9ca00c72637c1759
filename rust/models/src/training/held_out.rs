//! Evaluation of a complete held-out log without a session, and the translation of its ids.

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::Log;

use super::learner::Learner;
use super::metrics::Metrics;
use super::open_episodes::{Batch, SuspendedEpisodes};
use crate::bulk::ScoringRequest;
use crate::config::{MarkovConfig, ModelConfig};

/// For each state id and action id of a test log, the id in a training log, or `UNSEEN`.
pub struct IdTranslation {
    pub states: Vec<Id>,
    pub actions: Vec<Id>,
}

impl IdTranslation {
    /// Matches the labels of `test_log` as a model with `config` would after learning `training_log`.
    ///
    /// Returns `None` if `test_log` stores a feature of that model as a measurement, because its state ids
    /// then do not determine the model's states.
    pub fn from_logs(config: MarkovConfig, training_log: &Log, test_log: &Log) -> Result<Option<Self>> {
        let mut learner = Learner::new(ModelConfig::Markov(config), None)?;
        // A new learner interns states and actions in order of id, so its ids equal those of `training_log`.
        learner.encode_log_for_learning(training_log)?;
        let encoded_log = learner.encode_log(test_log)?;
        let translation = Self { states: encoded_log.states, actions: encoded_log.actions };
        Ok((!encoded_log.has_state_per_row).then_some(translation))
    }
}

impl Learner {
    /// Predicts each step of a complete `log` without learning, and returns the metrics, with log loss.
    pub fn evaluate_log(&self, log: &Log, job_context: &JobContext) -> Result<Metrics> {
        log.require_steps()?;
        let batch = Batch { log, may_have_successor: false, successor: None };
        let suspended_episodes = SuspendedEpisodes { open: &mut Vec::new(), tentative: &mut Vec::new() };
        let scoring = ScoringRequest { top_k: 1, keeps_rankings: false };
        let mut metrics = Metrics::default();
        metrics.add_batch(&self.evaluate_batch(batch, suspended_episodes, Some(scoring), job_context)?);
        Ok(metrics)
    }
}
