//! The inputs that the tree can test, laid out as the columns of a step's row.
//!
//! A row has the features, followed by the lagged inputs of a `LagLayout`. Each cell is the `Code` of a label
//! or of a packed number.

use wm_core::ids::{Id, NONE};

use crate::evidence::ModelInput;
use crate::lags::LagLayout;
use crate::prediction::State;

/// A value plus `SENTINEL_CODE_COUNT`, wrapping.
/// `UNSEEN` becomes 0 and `NONE` becomes 1, so both can index a table.
pub type Code = u32;
pub const SENTINEL_CODE_COUNT: Code = 2;

pub fn to_code(value: Id) -> Code {
    value.wrapping_add(SENTINEL_CODE_COUNT)
}

pub fn from_code(code: Code) -> Id {
    code.wrapping_sub(SENTINEL_CODE_COUNT)
}

/// Maps the code of a packed number to the code of `UNSEEN`, and returns any other `code` unchanged.
#[inline(always)]
pub fn to_label_code(code: Code) -> Code {
    code.cast_signed().max(0).cast_unsigned()
}

/// The inputs of an open episode's next step that do not depend on that step's state.
#[derive(Clone, Debug)]
pub struct Cursor {
    /// The values of the columns after the features. Those of past states are absent before the first step.
    pub(super) lagged_inputs: Vec<Id>,
}

impl Cursor {
    /// Returns the value of `column` at the step whose state is `state`.
    pub(super) fn get_value(&self, state: State, column: usize) -> Id {
        match column.checked_sub(state.values.len()) {
            None => state.values[column],
            Some(index) => self.lagged_inputs.get(index).copied().unwrap_or(NONE),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnLayout {
    pub lags: LagLayout,
    /// The number of features in a state, or 0 until a step has been learned.
    pub feature_count: usize,
}

impl ColumnLayout {
    pub fn column_count(self) -> usize {
        self.feature_count + self.lags.compute_width(self.feature_count)
    }

    /// Returns the number of *primary* columns: the leading columns, for the features and the previous
    /// action.
    pub fn primary_column_count(self) -> usize {
        self.feature_count + self.lags.action_count.min(1)
    }

    pub fn get_input(self, column: usize) -> ModelInput {
        match column.checked_sub(self.feature_count) {
            None => ModelInput::Feature { index: column, lag: 0 },
            Some(index) => self.lags.get_input(index, self.feature_count),
        }
    }

    /// Yields the columns that hold the value of `feature`, in order of increasing lag from 0.
    pub fn iter_feature_columns(self, feature: usize) -> impl Iterator<Item = usize> {
        let first_lagged_column = self.feature_count + self.lags.compute_width(0) + feature;
        let lagged_columns =
            (0..self.lags.state_count).map(move |offset| first_lagged_column + offset * self.feature_count);
        std::iter::once(feature).chain(lagged_columns)
    }

    /// Returns the feature whose current or past value is in `column`, or `None` for an action or the player.
    pub fn get_feature(self, column: usize) -> Option<usize> {
        if let ModelInput::Feature { index, .. } = self.get_input(column) { Some(index) } else { None }
    }

    pub fn create_cursor(self, player: Id) -> Cursor {
        let mut lagged_inputs = Vec::with_capacity(self.lags.compute_width(self.feature_count));
        lagged_inputs.extend(self.lags.iter_initial_ids(player));
        Cursor { lagged_inputs }
    }

    pub fn advance_cursor(self, cursor: &mut Cursor, state: State, action: Id) {
        cursor.lagged_inputs.resize(self.lags.compute_width(state.values.len()), NONE);
        self.lags.push_step(&mut cursor.lagged_inputs, state, action);
    }
}
