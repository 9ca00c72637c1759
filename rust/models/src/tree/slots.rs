//! Assigns a dense index, called a *slot*, to each equality test, so that tests can be counted in an array.
//!
//! Slots are ordered by column, and then by code.
//! A column's first slot is for `UNSEEN` and for packed numbers.

use std::ops::Range;

use super::columns::{Code, to_label_code};
use super::window::{StepIndex, Window};

/// The test of whether a row has `code` in `column`.
#[derive(Clone, Copy)]
pub struct EqualityTest {
    pub column: usize,
    pub code: Code,
}

#[derive(Clone, Debug, Default)]
pub struct SlotLayout {
    /// The lowest label code registered in each column.
    min_codes: Vec<Code>,
    /// An upper bound on the label codes registered in each column.
    max_codes: Vec<Code>,
    /// Whether any registered cell is a packed number.
    has_packed_numbers: bool,
    /// Whether `min_codes` or `max_codes` has changed since `assign_slots` was last called.
    pub is_stale: bool,
    /// The number of calls of `assign_slots`. An array indexed by slot is valid for one version.
    pub version: u64,
    pub slot_count: usize,
    /// The first slot of each column, followed by `slot_count`.
    first_slots: Vec<usize>,
    /// The ranges of columns that have had more than one code. A constant column cannot split a leaf, so it
    /// has no slots. If episodes are short, most lagged columns are constant.
    varying_column_ranges: Vec<Range<usize>>,
    pub varying_column_count: usize,
}

impl SlotLayout {
    /// Extends the range of codes of each column to include `row`.
    /// Every row must be registered before it is counted.
    pub fn register_row(&mut self, row: &[Code]) {
        self.min_codes.resize(row.len(), Code::MAX);
        self.max_codes.resize(row.len(), 0);
        // This loop has no early exit, so that it is vectorized.
        let mut is_out_of_range = false;
        for ((&min_code, &max_code), &code) in self.min_codes.iter().zip(&self.max_codes).zip(row) {
            is_out_of_range |= (code < min_code) | (code > max_code);
        }
        if !is_out_of_range {
            return;
        }
        for ((min_code, max_code), &code) in self.min_codes.iter_mut().zip(&mut self.max_codes).zip(row) {
            self.has_packed_numbers |= to_label_code(code) != code;
            let code = to_label_code(code);
            self.is_stale |= code < *min_code || code > *max_code;
            *min_code = code.min(*min_code);
            if code > *max_code {
                // A quarter of extra slots prevents each new label from invalidating every contingency table.
                *max_code = code + code / 16 * 4;
            }
        }
    }

    /// Recomputes the slots for all the registered rows, and increments `version`.
    pub fn assign_slots(&mut self) {
        self.first_slots.clear();
        self.varying_column_ranges.clear();
        self.slot_count = 0;
        for (column, (&min_code, &max_code)) in self.min_codes.iter().zip(&self.max_codes).enumerate() {
            self.first_slots.push(self.slot_count);
            if min_code == max_code {
                continue;
            }
            self.slot_count += max_code as usize + 1;
            match self.varying_column_ranges.last_mut() {
                Some(range) if range.end == column => range.end += 1,
                _ => self.varying_column_ranges.push(column..column + 1),
            }
        }
        self.first_slots.push(self.slot_count);
        self.varying_column_count = self.varying_column_ranges.iter().map(Range::len).sum();
        self.version += 1;
        self.is_stale = false;
    }

    pub fn get_test(&self, slot: usize) -> EqualityTest {
        let column = self.first_slots.partition_point(|&first_slot| first_slot <= slot) - 1;
        EqualityTest { column, code: (slot - self.first_slots[column]) as Code }
    }

    pub fn get_column_slots(&self, column: usize) -> Range<usize> {
        self.first_slots[column]..self.first_slots[column + 1]
    }

    pub fn iter_varying_columns(&self) -> impl Iterator<Item = usize> {
        self.varying_column_ranges.iter().cloned().flatten()
    }

    /// Calls `visitor` with the slot of each cell of `steps` that is in a varying column.
    #[inline(always)]
    pub fn visit_slots(&self, window: &Window, steps: &[StepIndex], mut visitor: impl FnMut(usize)) {
        let has_packed_numbers = self.has_packed_numbers;
        for columns in &self.varying_column_ranges {
            let first_slots = &self.first_slots[columns.clone()];
            for codes in window.iter_row_slices(steps, columns.clone()) {
                let cells = codes.iter().zip(first_slots);
                if has_packed_numbers {
                    cells.for_each(|(&code, &first_slot)| visitor(first_slot + to_label_code(code) as usize));
                } else {
                    cells.for_each(|(&code, &first_slot)| visitor(first_slot + code as usize));
                }
            }
        }
    }
}
