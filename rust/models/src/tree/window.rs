//! The sliding window of recent steps, from which leaves get their counts and splits are selected.

use std::ops::Range;

use wm_core::ids::{Id, NONE};

use super::columns::{Code, ColumnLayout, Cursor, from_code, to_code};
use crate::lags::LagLayout;
use crate::persist::IdBounds;
use crate::prediction::State;

/// The index of a step in the window. The oldest step has index 0.
pub type StepIndex = u32;

#[derive(Clone, Debug)]
pub struct Window {
    pub columns: ColumnLayout,
    /// The action of each step.
    pub actions: Vec<Id>,
    /// The concatenated rows of the steps.
    pub codes: Vec<Code>,
}

impl Window {
    pub fn new(lags: LagLayout) -> Self {
        Self { columns: ColumnLayout { lags, feature_count: 0 }, actions: Vec::new(), codes: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.actions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.actions.is_empty()
    }

    pub fn get_step_range(&self) -> Range<StepIndex> {
        0..self.len() as StepIndex
    }

    pub fn get_action(&self, step: StepIndex) -> Id {
        self.actions[step as usize]
    }

    pub fn get_row(&self, step: StepIndex) -> &[Code] {
        let column_count = self.columns.column_count();
        &self.codes[step as usize * column_count..][..column_count]
    }

    /// Yields the codes in `columns` for each of `steps`.
    pub fn iter_row_slices(
        &self,
        steps: &[StepIndex],
        columns: Range<usize>,
    ) -> impl Iterator<Item = &[Code]> {
        let codes = self.codes.as_slice();
        let column_count = self.columns.column_count();
        steps.iter().map(move |&step| &codes[step as usize * column_count + columns.start..][..columns.len()])
    }

    /// Appends a step, and returns its index.
    pub fn push(&mut self, cursor: &Cursor, state: State, action: Id) -> StepIndex {
        self.columns.feature_count = state.values.len();
        let step = self.len() as StepIndex;
        self.actions.push(action);
        self.codes.extend(state.values.iter().chain(&cursor.lagged_inputs).map(|&value| to_code(value)));
        // At an episode's first step, the cursor has no values for past states.
        self.codes.resize(self.len() * self.columns.column_count(), to_code(NONE));
        step
    }

    pub fn discard_oldest_steps(&mut self, step_count: usize) {
        self.actions.drain(..step_count);
        self.codes.drain(..step_count * self.columns.column_count());
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(self.actions.as_slice()) + size_of_val(self.codes.as_slice())
    }

    /// Whether a loaded window has a consistent shape and only ids within `bounds`.
    /// Its lags must be in range.
    pub fn is_valid(&self, bounds: &IdBounds) -> bool {
        let expected_feature_count = if self.is_empty() { 0 } else { bounds.value_counts.len() };
        let is_valid_row = |step| {
            let mut cells = self.get_row(step).iter().enumerate();
            cells.all(|(column, &code)| bounds.allows_value(self.columns.get_input(column), from_code(code)))
        };
        self.columns.feature_count == expected_feature_count
            && self.len().checked_mul(self.columns.column_count()) == Some(self.codes.len())
            && self.actions.iter().all(|&action| (action as usize) < bounds.action_count)
            && self.get_step_range().all(is_valid_row)
    }
}
