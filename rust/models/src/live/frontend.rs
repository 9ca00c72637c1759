//! The interface through which live calls read the values of a dynamic language.

use wm_core::error::Result;

use super::packed_values::PackedValues;
use crate::training::SharedModel;

/// The content of a mapping.
pub struct StateItems<Value> {
    pub keys: Vec<Value>,
    pub values: Vec<Value>,
}

/// A front end's model and values. A state is a mapping by feature name, or a sequence in feature order.
///
/// These methods may run arbitrary front-end code, so they are never called while the model is locked.
pub trait Frontend {
    type Value<'a>;

    fn get_model(&self) -> &SharedModel;

    /// Returns the text that a CSV file would hold for `value`.
    fn format_value(value: &Self::Value<'_>) -> Result<String>;

    /// Appends `value` to `packed`, as a number or as its `format_value`.
    fn pack_value(&self, value: &Self::Value<'_>, packed: &mut PackedValues) -> Result<()>;

    /// Returns whether `value` is neither text nor a container of text.
    fn is_typed(value: &Self::Value<'_>) -> bool;

    fn is_mapping(state: &Self::Value<'_>) -> bool;

    fn list_items<'a>(mapping: &Self::Value<'a>) -> StateItems<Self::Value<'a>>;

    fn get_item<'a>(mapping: &Self::Value<'a>, key: &str) -> Option<Self::Value<'a>>;

    /// Appends the feature values of `state` to `packed`, with `lagged_values` for those that a mapping lacks.
    /// Returns false for a mapping if a feature is in neither, or if the model has no features yet.
    fn pack_state(
        &mut self,
        state: &Self::Value<'_>,
        lagged_values: &[Option<String>],
        packed: &mut PackedValues,
    ) -> Result<bool>;

    /// Returns whether `state` is immutable, and was the argument of the last call of `pack_state`.
    fn is_last_packed_state(&self, state: &Self::Value<'_>) -> bool;
}
