//! The settings of each model. With the `python` feature, each converts to and from a `dict`.

#[cfg(feature = "python")]
use pyo3::prelude::*;
use strum::IntoStaticStr;
use wm_core::error::{Error, Result};
use wm_core::limits::MAX_HISTORY;
use wm_core::validation::check_range;

pub use crate::merge_policy::{MergePolicy, MergeUnit, RareMerge};

/// The settings of the paper's model.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject), pyo3(from_item_all))]
pub struct MarkovConfig {
    /// The number of previous actions in a context: 0 for the Initial Model, and 1 for the Augmented Model.
    pub history: u64,
    /// Whether a context without counts is predicted from coarser counts.
    pub backoff: bool,
    /// Whether the successor state of each step is counted.
    pub arcs: bool,
    /// Whether each player has separate nodes, in addition to the shared nodes.
    pub per_player: bool,
    pub merge: Option<MergePolicy>,
}

impl MarkovConfig {
    pub fn validate(&self) -> Result<()> {
        check_range("history", self.history, 0, MAX_HISTORY)?;
        self.merge.as_ref().map_or(Ok(()), MergePolicy::validate)
    }
}

/// The settings of the decision tree.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject), pyo3(from_item_all))]
pub struct TreeConfig {
    /// The maximum number of leaves.
    pub max_states: u64,
    /// The number of previous actions that a split can test.
    pub history: u64,
    /// The number of previous states that a split can test.
    pub state_history: u64,
}

impl TreeConfig {
    pub fn validate(&self) -> Result<()> {
        check_range("max_states", self.max_states, 1, 1_000_000)?;
        check_range("history", self.history, 0, MAX_HISTORY)?;
        check_range("state_history", self.state_history, 0, 8)
    }
}

/// The settings of the context mixture.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject), pyo3(from_item_all))]
pub struct MixtureConfig {
    /// The memory budget. `None` selects the default budget.
    pub max_bytes: Option<u64>,
}

/// The settings of Davison and Hirsh's Incremental Probabilistic Action Modeling.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject), pyo3(from_item_all))]
pub struct IpamConfig {
    /// The factor by which each step multiplies the earlier weights.
    pub decay: f64,
}

impl IpamConfig {
    pub fn validate(&self) -> Result<()> {
        if self.decay > 0.0 && self.decay < 1.0 {
            return Ok(());
        }
        Err(Error::invalid_argument(
            format!("decay is {}", self.decay),
            "pass a number between 0 and 1, such as 0.8",
        ))
    }
}

/// The settings of the longest-match predictor.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject), pyo3(from_item_all))]
pub struct LongestMatchConfig {
    /// The maximum number of steps in a matched suffix.
    pub max_length: u64,
}

impl LongestMatchConfig {
    pub fn validate(&self) -> Result<()> {
        check_range("max_length", self.max_length, 1, MAX_HISTORY)
    }
}

/// A model's type, with its settings.
#[derive(Clone, IntoStaticStr)]
#[cfg_attr(feature = "python", derive(IntoPyObject))]
pub enum ModelConfig {
    Markov(MarkovConfig),
    Tree(TreeConfig),
    Mixture(MixtureConfig),
    Ipam(IpamConfig),
    LongestMatch(LongestMatchConfig),
}
