//! Completes a saved mixture or cursor from an earlier release, before it is restored.
//!
//! These conversions need the model's vocabulary, so `format::v1` cannot apply them. Inputs are only ever
//! appended to the row, so an older file has narrower rows, and the missing inputs have the value `UNSEEN`.

use wm_core::ids::{Id, UNSEEN};

use super::inputs::{FIRST_FEATURE, compute_row_width};
use crate::format::v2::mixture as v2;
use crate::persist::IdBounds;

/// Fills in the label counts and widens the rows of `saved`. Returns `None` if a buffered step is truncated.
pub fn migrate_model(mut saved: v2::Mixture, bounds: &IdBounds) -> Option<v2::Mixture> {
    if saved.label_counts.is_empty() && saved.step_count > 0 {
        saved.label_counts = bounds.value_counts.iter().map(|&label_count| label_count as Id).collect();
    }
    let row_width = compute_row_width(bounds.value_counts.len());
    let saved_width = saved.network.embedding_indices.len();
    if (1..row_width).contains(&saved_width) {
        saved.network.embedding_indices.resize(row_width, Vec::new());
        let mut widened_steps = Vec::new();
        for step in saved.replay_buffer.steps.chunks(saved_width + 1) {
            let action = *step.get(saved_width)?;
            widened_steps.extend_from_slice(&step[..saved_width]);
            widened_steps.extend(std::iter::repeat_n(UNSEEN, row_width - saved_width));
            widened_steps.push(action);
        }
        saved.replay_buffer.steps = widened_steps;
    }
    Some(saved)
}

/// Widens the row of `saved`, unless the cursor is before its first step and so has no per-feature inputs.
pub fn migrate_cursor(mut saved: v2::Cursor, bounds: &IdBounds) -> v2::Cursor {
    let row_width = compute_row_width(bounds.value_counts.len());
    if (FIRST_FEATURE + 1..row_width).contains(&saved.row.len()) {
        saved.row.resize(row_width, UNSEEN);
    }
    saved
}
