//! The tree's fields and configuration.

use wm_core::error::Result;

use super::critical_value::CriticalValue;
use super::drift::TokenBucket;
use super::leaf::Leaf;
use super::nodes::Nodes;
use super::regrowth::Regrowth;
use super::split_statistics::SplitStatistics;
use super::window::Window;
use crate::config::TreeConfig;
use crate::counts::Histogram;
use crate::lags::LagLayout;

/// An incremental decision tree, in which each leaf predicts its most frequent action.
#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) max_states: usize,
    /// The action counts of every learned step, which predict legal actions that are no longer in `window`.
    pub(super) action_totals: Histogram,
    pub(super) window: Window,
    pub(super) nodes: Nodes,
    pub(super) critical_value: CriticalValue,
    pub(super) search_tokens: TokenBucket,
    pub(super) statistics: SplitStatistics,
    /// The features with so many numeric values that every search tries thresholds on them, in ascending
    /// order.
    pub(super) measurement_features: Vec<usize>,
    /// The replacement for `nodes` that is being grown, if any.
    pub(super) regrowth: Option<Regrowth>,
    /// The maximum number of leaves before a learned step. It is not saved.
    pub(super) peak_state_count: usize,
}

impl Tree {
    /// Creates an untrained tree. Returns an error if a field of `config` is out of range.
    pub fn from_config(config: TreeConfig) -> Result<Self> {
        config.validate()?;
        let lags =
            LagLayout { action_count: config.history as usize, state_count: config.state_history as usize };
        Ok(Self {
            max_states: config.max_states as usize,
            action_totals: Histogram::default(),
            window: Window::new(lags),
            nodes: Nodes::from_root(Leaf::default()),
            critical_value: CriticalValue::default(),
            search_tokens: TokenBucket::default(),
            statistics: SplitStatistics::default(),
            measurement_features: Vec::new(),
            regrowth: None,
            peak_state_count: 0,
        })
    }

    pub fn get_config(&self) -> TreeConfig {
        let lags = self.window.columns.lags;
        TreeConfig {
            max_states: self.max_states as u64,
            history: lags.action_count as u64,
            state_history: lags.state_count as u64,
        }
    }
}
