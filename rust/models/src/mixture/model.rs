//! The mixture's fields and configuration.

use wm_core::error::Result;
use wm_core::ids::{Id, UNSEEN};
use wm_core::validation::check_range;

use super::budget::{DEFAULT_BUDGET_BYTES, MAX_BUDGET_BYTES, MIN_BUDGET_BYTES, MemoryBudget};
use super::context_set::ContextSet;
use super::input_encoder::InputEncoder;
use super::replay_buffer::ReplayBuffer;
use super::revision::{FIRST_SEARCH_STEP, RevisionStage};
use crate::config::MixtureConfig;

/// A predictor that counts actions in many contexts and mixes the counts, within a memory budget.
#[derive(Clone, Debug)]
pub struct Mixture {
    pub(super) budget: MemoryBudget,
    /// The number of steps learned.
    pub(super) step_count: u64,
    /// The highest learned action id plus 1.
    pub(super) action_count: usize,
    /// The highest learned player id plus 1.
    pub(super) player_count: Id,
    /// The saturating number of steps learned with each action id below
    /// `MemoryBudget::get_max_action_totals`.
    pub(super) action_totals: Vec<u32>,
    /// The model's contexts. The set is empty until the first learned step determines the row width.
    pub(super) context_set: ContextSet,
    pub(super) encoder: InputEncoder,
    pub(super) replay_buffer: ReplayBuffer,
    /// The number of completed revisions.
    pub(super) revision_count: u32,
    pub(super) revision_stage: RevisionStage,
    /// The maximum number of table entries before a learned step. It is not saved.
    pub(super) peak_state_count: usize,
}

impl Mixture {
    /// Creates an untrained model. Returns an error if `config.max_bytes` is out of range.
    pub fn from_config(config: MixtureConfig) -> Result<Self> {
        let max_bytes = config.max_bytes.unwrap_or(DEFAULT_BUDGET_BYTES as u64);
        check_range("max_bytes", max_bytes, MIN_BUDGET_BYTES as u64, MAX_BUDGET_BYTES as u64)?;
        let budget = MemoryBudget { max_bytes: max_bytes as usize };
        Ok(Self {
            budget,
            step_count: 0,
            action_count: 0,
            player_count: 0,
            action_totals: Vec::new(),
            context_set: ContextSet::new(budget),
            encoder: InputEncoder::default(),
            replay_buffer: ReplayBuffer::default(),
            revision_count: 0,
            revision_stage: RevisionStage::Waiting { remaining_steps: FIRST_SEARCH_STEP },
            peak_state_count: 0,
        })
    }

    pub fn get_config(&self) -> MixtureConfig {
        MixtureConfig { max_bytes: Some(self.budget.max_bytes as u64) }
    }

    /// Adds one learned step to the step, player and action counters.
    pub(super) fn update_counters(&mut self, player: Id, action: Id) {
        if player < UNSEEN {
            self.player_count = self.player_count.max(player + 1);
        }
        self.step_count = self.step_count.saturating_add(1);
        if action as usize >= self.action_count {
            self.action_count = action as usize + 1;
            self.action_totals.resize(self.action_count.min(self.budget.get_max_action_totals()), 0);
        }
        if let Some(total) = self.action_totals.get_mut(action as usize) {
            *total = total.saturating_add(1);
        }
    }

    /// Returns the number of steps learned with `action`, or 1 if its total does not fit in the budget.
    pub(super) fn get_action_total(&self, action: Id) -> u32 {
        let is_learned = (action as usize) < self.action_count;
        self.action_totals.get(action as usize).copied().unwrap_or(is_learned.into())
    }
}
