//! The counts that explain a prediction, in a model's ids.

use wm_core::ids::Id;

use crate::prediction::ActionWeights;

/// A value on which a prediction can depend. `lag` is 0 for the current step, and 1 for the previous step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelInput {
    Feature { index: usize, lag: usize },
    Action { lag: usize },
    Player,
}

/// A predicate on a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// The input has this value. The value is `NONE` if the lag refers to a step before the episode's start.
    Is(ModelInput, Id),
    IsNot(ModelInput, Id),
    /// The `bool` states whether the input is a number below the packed threshold. Every number is below the
    /// threshold `UNSEEN`.
    IsBelow(ModelInput, Id, bool),
    /// A free-text predicate on an input, such as "has had the same values".
    About(ModelInput, &'static str),
    /// A free-text condition that contains no labels, such as "in this episode".
    Note(String),
}

/// The action counts of the steps that satisfied all of `conditions`.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub conditions: Vec<Condition>,
    pub counts: ActionWeights,
}
