//! The rules by which a model's prediction becomes an action.

use wm_core::validation::Choice;

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Policy {
    /// The most probable action, unless the agent has repeated that action for an identical observation.
    Unstuck,
    /// The most probable action.
    Greedy,
    /// An action that is sampled from the predicted distribution.
    Sample,
}

impl Choice for Policy {
    const OPTION_NAME: &str = "policy";
}
