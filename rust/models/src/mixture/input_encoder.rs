//! Computes the inputs that depend on the current state, with the parameters learned for that purpose.

use wm_core::ids::{NONE, UNSEEN};

use super::coarse_state::CoarseState;
use super::count_table::{CountTable, RecordLookup};
use super::cursor::Cursor;
use super::inputs::{
    self, EXPLORED_EXITS, FIRST_FEATURE, INPUTS_PER_TRACKED_FEATURE, LAST_ACTION_AT_LOCATION,
    LOCATION_VISITS, MAX_TRACKED_FEATURES, OLDEST_EXIT, PREVIOUS_STATE, PREVIOUS_VALUE_OFFSET,
    SEEN_VALUES_OFFSET, STATE, UNCHANGED_STEPS_OFFSET, UNDO_ACTION,
};
use super::location_map::LocationMap;
use super::math::hash_pair;
use super::numeric_features::NumericFeatures;
use super::undo::{UndoRule, UndoStack};
use crate::lags::shift_and_prepend;
use crate::prediction::State;

/// The value at which the `LOCATION_VISITS` input saturates.
const MAX_LOCATION_VISITS: u16 = 6;
/// The value at which the input at `UNCHANGED_STEPS_OFFSET` saturates.
const MAX_UNCHANGED_STEPS: u32 = 8;
/// The hash tag of a location's record. It is above every `InputId`, which tag the keys of contexts.
const LOCATION_KEY_TAG: usize = u16::MAX as usize;

#[derive(Clone, Debug, Default)]
pub struct InputEncoder {
    pub numeric_features: NumericFeatures,
    pub coarse_state: CoarseState,
    pub undo_rule: UndoRule,
    pub location_map: LocationMap,
}

impl InputEncoder {
    /// Overwrites `row` with all the inputs of the step at which the episode of `cursor` is in `state`.
    pub fn write_inputs(&self, cursor: &Cursor, state: State, row: &mut Vec<u32>) {
        row.clone_from(&cursor.row);
        self.write_state_inputs(state, row);
        self.write_navigation_inputs(&cursor.undo_stack, &cursor.table, row);
    }

    /// Updates the row and the undo stack of `cursor` for `state`.
    /// Returns the lookup of the location's record.
    pub fn update_cursor(&self, cursor: &mut Cursor, state: State) -> RecordLookup {
        self.write_state_inputs(state, &mut cursor.row);
        let location_lookup =
            self.write_navigation_inputs(&cursor.undo_stack, &cursor.table, &mut cursor.row);
        self.undo_rule.update_stack(&mut cursor.undo_stack, &cursor.row);
        location_lookup
    }

    /// Writes the per-feature inputs and the state hashes. `row` must hold the previous step's inputs.
    fn write_state_inputs(&self, state: State, row: &mut Vec<u32>) {
        let feature_count = state.values.len();
        let row_width = inputs::compute_row_width(feature_count);
        if row.len() != row_width {
            // A cursor has no per-feature inputs before its first step.
            row.resize(inputs::get_value_input(feature_count), 0);
            row.resize(row_width, UNSEEN);
            for input in inputs::iter_tracked_value_inputs(row_width) {
                row[input] = NONE;
            }
        }
        self.write_feature_inputs(state, &mut row[FIRST_FEATURE..]);
        self.numeric_features.write_bin_inputs(state, row);

        let mut state_hash = 0_u32;
        let mut coarse_hash = 0_u32;
        for (feature, &value) in state.values.iter().enumerate() {
            let hash = hash_pair(feature, value) as u32;
            state_hash = state_hash.wrapping_add(hash);
            coarse_hash =
                coarse_hash.wrapping_add(if self.coarse_state.includes_feature(feature) { hash } else { 0 });
        }
        row[PREVIOUS_STATE] = row[STATE];
        row[STATE] = state_hash;
        row[inputs::get_coarse_state_input(row_width)] = coarse_hash;
    }

    /// Updates the group of inputs of each tracked feature, and copies the values of the other features.
    #[inline(always)]
    fn write_feature_inputs(&self, state: State, feature_inputs: &mut [u32]) {
        let tracked_count = state.values.len().min(MAX_TRACKED_FEATURES);
        let (tracked_values, untracked_values) = state.values.split_at(tracked_count);
        let (tracked_inputs, untracked_inputs) =
            feature_inputs.split_at_mut(INPUTS_PER_TRACKED_FEATURE * tracked_count);
        let (groups, _) = tracked_inputs.as_chunks_mut::<INPUTS_PER_TRACKED_FEATURE>();
        let label_counts = &self.numeric_features.label_counts;
        for (feature, (group, &value)) in groups.iter_mut().zip(tracked_values).enumerate() {
            group[UNCHANGED_STEPS_OFFSET] = if group[0] == value {
                group[UNCHANGED_STEPS_OFFSET].min(MAX_UNCHANGED_STEPS - 1) + 1
            } else {
                0
            };
            // An unlearned value has a label id in a log but is `UNSEEN` in a live call.
            // Both must predict equally.
            let is_learned = label_counts.get(feature).is_some_and(|&label_count| value < label_count);
            let learned_value = if is_learned { value } else { UNSEEN };
            group[SEEN_VALUES_OFFSET] |= 1 << (learned_value % 32);
            shift_and_prepend(&mut group[..=PREVIOUS_VALUE_OFFSET], &[value]);
        }
        untracked_inputs[..untracked_values.len()].copy_from_slice(untracked_values);
    }

    /// Writes the inputs about the location and the undo action. Returns the lookup of the location's record.
    fn write_navigation_inputs(
        &self,
        undo_stack: &UndoStack,
        cursor_table: &CountTable,
        row: &mut [u32],
    ) -> RecordLookup {
        let location = self.location_map.get_location(row);
        let lookup = cursor_table.look_up_key(hash_pair(LOCATION_KEY_TAG, location));
        let record = lookup.handle.map(|handle| cursor_table.get(handle));
        row[LOCATION_VISITS] = record.map_or(0, |record| record.visit_count.min(MAX_LOCATION_VISITS).into());
        row[LAST_ACTION_AT_LOCATION] =
            record.and_then(|record| record.iter_entries().next()).map_or(NONE, |entry| entry.get_action());
        row[UNDO_ACTION] = self.undo_rule.get_undo_action(undo_stack, row);
        let explored_exits = self.location_map.find_explored_exits(location, |neighbor| {
            let record = cursor_table.find_record(hash_pair(LOCATION_KEY_TAG, neighbor))?;
            Some(cursor_table.get_age(record))
        });
        row[EXPLORED_EXITS] = explored_exits.mask;
        row[OLDEST_EXIT] = explored_exits.oldest_exit;
        lookup
    }

    pub fn count_bytes(&self) -> usize {
        self.numeric_features.count_bytes()
            + self.location_map.location_count() * LocationMap::BYTES_PER_LOCATION
    }
}
