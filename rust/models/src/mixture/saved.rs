//! Converts the mixture and its cursor to and from the structs of `format::v2`.

use wm_core::job::JobContext;

use super::budget::{MAX_BUDGET_BYTES, MIN_BUDGET_BYTES, MemoryBudget};
use super::coarse_state::CoarseState;
use super::context::{Context, PERMANENT_CONTEXT_COUNT};
use super::context_set::{ActiveContext, ContextSet, MAX_ACTIVE_CONTEXTS};
use super::count_table::{CountRecord, CountTable};
use super::cursor::{Cursor, MAX_CURSOR_RECORDS};
use super::incremental_task::IncrementalTask;
use super::input_encoder::InputEncoder;
use super::inputs::compute_row_width;
use super::location_map::{LocationMap, MovementInputs};
use super::migration::{migrate_cursor, migrate_model};
use super::model::Mixture;
use super::numeric_features::NumericFeatures;
use super::pool::Pool;
use super::replay_buffer::{IndexedResidual, ReplayBuffer, Residual};
use super::revision::RevisionStage;
use super::saved_network::{
    restore_network, restore_numeric_feature, restore_pool, save_network, save_numeric_feature, save_pool,
    split_into_arrays,
};
use super::undo::UndoRule;
use crate::format::v2::{ActionRows, mixture as v2};
use crate::persist::{IdBounds, Persist, find_common_length};

impl Persist for Mixture {
    type Saved = v2::Mixture;
    type SavedCursor = v2::Cursor;

    fn to_saved(&self) -> v2::Mixture {
        let InputEncoder { numeric_features, coarse_state, undo_rule, location_map } = &self.encoder;
        v2::Mixture {
            max_bytes: self.budget.max_bytes,
            step_count: self.step_count,
            action_count: self.action_count,
            player_count: self.player_count,
            action_totals: self.action_totals.clone(),
            contexts: self.context_set.active_contexts.iter().map(save_context).collect(),
            count_table: save_table(&self.context_set.table),
            network: save_network(&self.context_set.network),
            pool: Some(save_pool(&self.context_set.pool)),
            undo_rule: v2::UndoRule {
                inverses: undo_rule.inverses.into(),
                failure_condition: undo_rule.failure_condition,
            },
            location_map: save_location_map(location_map),
            replay_buffer: save_replay_buffer(&self.replay_buffer),
            revision_count: self.revision_count,
            revision_stage: save_revision_stage(&self.revision_stage),
            numeric_features: numeric_features.features.iter().map(save_numeric_feature).collect(),
            label_counts: numeric_features.label_counts.clone(),
            varying_feature_mask: coarse_state.varying_mask,
            coarse_feature_mask: coarse_state.selected_mask,
        }
    }

    fn from_saved(saved: v2::Mixture, bounds: &IdBounds, job_context: &JobContext) -> Option<Self> {
        if !(MIN_BUDGET_BYTES..=MAX_BUDGET_BYTES).contains(&saved.max_bytes) {
            return None;
        }
        let saved = migrate_model(saved, bounds)?;
        let budget = MemoryBudget { max_bytes: saved.max_bytes };
        let network = restore_network(saved.network)?;
        let context_set = ContextSet {
            active_contexts: saved.contexts.iter().map(restore_context).collect(),
            table: restore_table(
                saved.count_table,
                saved.action_count,
                budget.get_max_records(),
                job_context,
            )?,
            pool: saved.pool.map_or_else(|| Pool::new(network.layers.counts.len()), restore_pool),
            network,
        };
        let encoder = InputEncoder {
            numeric_features: NumericFeatures {
                features: saved
                    .numeric_features
                    .into_iter()
                    .map(restore_numeric_feature)
                    .collect::<Option<_>>()?,
                label_counts: saved.label_counts,
            },
            coarse_state: CoarseState {
                varying_mask: saved.varying_feature_mask,
                selected_mask: saved.coarse_feature_mask,
            },
            undo_rule: UndoRule {
                inverses: saved.undo_rule.inverses.try_into().ok()?,
                failure_condition: saved.undo_rule.failure_condition,
            },
            location_map: restore_location_map(saved.location_map)?,
        };
        let mut model = Self {
            budget,
            step_count: saved.step_count,
            action_count: saved.action_count,
            player_count: saved.player_count,
            action_totals: saved.action_totals,
            context_set,
            encoder,
            replay_buffer: restore_replay_buffer(
                saved.replay_buffer,
                compute_row_width(bounds.value_counts.len()),
            )?,
            revision_count: saved.revision_count,
            revision_stage: restore_revision_stage(saved.revision_stage),
            peak_state_count: 0,
        };
        if !model.is_valid(bounds) {
            return None;
        }
        model.resume_search(0, job_context).ok()?;
        Some(model)
    }

    fn save_cursor(cursor: &Cursor) -> v2::Cursor {
        v2::Cursor {
            step_count: cursor.step_count,
            row: cursor.row.clone(),
            undo_stack: cursor.undo_stack.clone(),
            is_new_player: cursor.is_new_player,
            is_frozen: cursor.is_frozen,
            count_table: save_table(&cursor.table),
        }
    }

    fn restore_cursor(&self, saved: v2::Cursor, bounds: &IdBounds) -> Option<Cursor> {
        let saved = migrate_cursor(saved, bounds);
        let cursor = Cursor {
            step_count: saved.step_count,
            row: saved.row,
            undo_stack: saved.undo_stack,
            is_new_player: saved.is_new_player,
            is_frozen: saved.is_frozen,
            table: restore_table(
                saved.count_table,
                bounds.action_count,
                MAX_CURSOR_RECORDS,
                &JobContext::default(),
            )?,
        };
        cursor.is_valid(bounds).then_some(cursor)
    }
}

impl Mixture {
    /// Whether a restored model can predict and learn ids within `bounds` without a panic.
    fn is_valid(&self, bounds: &IdBounds) -> bool {
        let feature_count = bounds.value_counts.len();
        let row_width = compute_row_width(feature_count);
        let has_valid_contexts = if self.step_count == 0 {
            self.action_count == 0
                && self.context_set.active_contexts.is_empty()
                && self.encoder.numeric_features.features.is_empty()
        } else {
            self.context_set.is_valid(row_width)
        };
        let has_valid_revision = match &self.revision_stage {
            RevisionStage::Waiting { .. } => true,
            RevisionStage::Searching { slice_count, .. } => *slice_count <= self.replay_buffer.len() + 1,
            RevisionStage::Backfilling { new_contexts, next_step } => {
                *next_step <= self.replay_buffer.len()
                    && new_contexts.len() <= MAX_ACTIVE_CONTEXTS - PERMANENT_CONTEXT_COUNT
                    && new_contexts.iter().all(|context| context.is_valid(row_width))
            }
        };
        has_valid_contexts
            && has_valid_revision
            && self.action_count <= bounds.action_count
            && self.action_totals.len() == self.action_count.min(self.budget.get_max_action_totals())
            && self
                .encoder
                .numeric_features
                .is_valid(feature_count, self.context_set.network.layers.inputs.len())
            && self.encoder.undo_rule.is_valid(row_width)
            && self.encoder.location_map.is_valid(row_width, self.budget.get_max_locations())
            && self.replay_buffer.is_valid(self.action_count)
    }
}

fn save_context(active: &ActiveContext) -> v2::Context {
    v2::Context { inputs: active.context.get_inputs().into(), id: active.id, importance: active.importance }
}

fn restore_context(saved: &v2::Context) -> ActiveContext {
    ActiveContext { context: Context::new(&saved.inputs), id: saved.id, importance: saved.importance }
}

fn save_revision_stage(stage: &RevisionStage) -> v2::RevisionStage {
    match *stage {
        RevisionStage::Waiting { remaining_steps } => v2::RevisionStage::Waiting { remaining_steps },
        RevisionStage::Searching { slice_count, .. } => v2::RevisionStage::Searching { slice_count },
        RevisionStage::Backfilling { ref new_contexts, next_step } => v2::RevisionStage::Backfilling {
            new_contexts: new_contexts.iter().map(|context| context.get_inputs().into()).collect(),
            next_step,
        },
    }
}

fn restore_revision_stage(saved: v2::RevisionStage) -> RevisionStage {
    match saved {
        v2::RevisionStage::Waiting { remaining_steps } => RevisionStage::Waiting { remaining_steps },
        v2::RevisionStage::Searching { slice_count } => {
            RevisionStage::Searching { slice_count, task: IncrementalTask::default() }
        }
        v2::RevisionStage::Backfilling { new_contexts, next_step } => RevisionStage::Backfilling {
            new_contexts: new_contexts.iter().map(|inputs| Context::new(inputs)).collect(),
            next_step,
        },
    }
}

fn save_table(table: &CountTable) -> v2::CountTable {
    let records = Vec::from_iter(table.iter());
    let mut counts = ActionRows::default();
    for record in &records {
        counts.push(record.iter_entries().map(|entry| (entry.get_action(), entry.get_count() as u16)));
    }
    v2::CountTable {
        clock: table.clock,
        keys: records.iter().map(|record| record.key.to_le_bytes()).collect(),
        last_visit_times: records.iter().map(|record| record.last_visit_time).collect(),
        visit_counts: records.iter().map(|record| record.visit_count).collect(),
        repeat_bits: records.iter().map(|record| record.repeat_bits).collect(),
        counts,
    }
}

/// Returns `None` if `saved` is invalid or `job_context` is cancelled.
fn restore_table(
    saved: v2::CountTable,
    action_count: usize,
    max_records: usize,
    job_context: &JobContext,
) -> Option<CountTable> {
    let v2::CountTable { clock, keys, last_visit_times, visit_counts, repeat_bits, counts } = saved;
    let record_count =
        find_common_length([keys.len(), last_visit_times.len(), visit_counts.len(), repeat_bits.len()])?;
    let mut table = CountTable::new(max_records);
    table.clock = clock;
    for (index, record_counts) in counts.iter_rows(record_count)?.enumerate() {
        job_context.check_cancelled_periodically(index).ok()?;
        table.restore_record(CountRecord {
            key: u64::from_le_bytes(keys[index]),
            last_visit_time: last_visit_times[index],
            visit_count: visit_counts[index],
            repeat_bits: repeat_bits[index],
            entries: CountRecord::pack_entries(record_counts, visit_counts[index], action_count)?,
        });
    }
    Some(table)
}

fn save_location_map(map: &LocationMap) -> v2::LocationMap {
    v2::LocationMap {
        coordinates: map.movement_inputs.map(|inputs| inputs.coordinates),
        heading: map.movement_inputs.and_then(|inputs| inputs.heading),
        exits: map.exits.clone(),
        locations: map.neighbors.keys().copied().collect(),
        neighbors: map.neighbors.values().flatten().copied().collect(),
    }
}

fn restore_location_map(saved: v2::LocationMap) -> Option<LocationMap> {
    let neighbors = split_into_arrays(&saved.neighbors, saved.locations.len())?;
    Some(LocationMap {
        movement_inputs: saved
            .coordinates
            .map(|coordinates| MovementInputs { coordinates, heading: saved.heading }),
        exits: saved.exits,
        neighbors: saved.locations.into_iter().zip(neighbors.iter().copied()).collect(),
    })
}

fn save_replay_buffer(replay_buffer: &ReplayBuffer) -> v2::ReplayBuffer {
    let residuals = &replay_buffer.residuals;
    v2::ReplayBuffer {
        steps: replay_buffer.iter_values().collect(),
        residual_step_indices: residuals.iter().map(|indexed| indexed.step_index).collect(),
        residual_errors: residuals.iter().flat_map(|indexed| indexed.residual.error).collect(),
        curvatures: residuals.iter().map(|indexed| indexed.residual.curvature).collect(),
    }
}

fn restore_replay_buffer(saved: v2::ReplayBuffer, row_width: usize) -> Option<ReplayBuffer> {
    let mut replay_buffer = ReplayBuffer::default();
    for step in saved.steps.chunks(row_width + 1) {
        let action = *step.get(row_width)?;
        replay_buffer.push(&step[..row_width], action, None);
    }
    let residual_count = find_common_length([saved.residual_step_indices.len(), saved.curvatures.len()])?;
    let errors = split_into_arrays(&saved.residual_errors, residual_count)?;
    let residuals = (0..residual_count).map(|index| IndexedResidual {
        step_index: saved.residual_step_indices[index],
        residual: Residual { error: errors[index], curvature: saved.curvatures[index] },
    });
    replay_buffer.residuals = Vec::from_iter(residuals).into();
    Some(replay_buffer)
}
