//! The contexts in use, their count records, and the network and the pool that mix those records.

use wm_core::ids::Id;

use super::activations::Activations;
use super::budget::MemoryBudget;
use super::context::{CONTEXT_ID_COUNT, Context, PERMANENT_CONTEXT_COUNT};
use super::count_table::{CountRecord, CountTable, RecordHandle, RecordLookup};
use super::cursor::Cursor;
use super::example::{ExampleBuilder, get_context_embeddings};
use super::inputs::STATE;
use super::network::Network;
use super::pool::Pool;
use super::replay_buffer::ReplayedStep;

/// The fast path requires the latest action's count to reach this value, plus `FAST_PATH_COUNT_PER_EXCEPTION`
/// for each visit with another action.
const FAST_PATH_MIN_COUNT: u32 = 48;
const FAST_PATH_COUNT_PER_EXCEPTION: u32 = 100;
/// The pseudocount of other actions in the fast path's probability.
const PRIOR_EXCEPTION_COUNT: f32 = 0.2;

/// The number of contexts that a revision may leave in use.
/// More contexts cost time and do not improve accuracy.
pub const MAX_ACTIVE_CONTEXTS: usize = 24;
/// A context is unimportant if it has less than this fraction of the total importance.
const MIN_IMPORTANCE_FRACTION: f32 = 0.002;
/// No context is considered unimportant until the total importance exceeds this value.
const MIN_TOTAL_IMPORTANCE: f32 = 5.0;
/// A revision stops removing unimportant contexts after this many removals.
const MAX_UNIMPORTANT_REMOVALS: usize = 3;

#[derive(Clone, Debug)]
pub struct ActiveContext {
    pub context: Context,
    /// Selects the context's weights. It is below `CONTEXT_ID_COUNT`, and stable while other contexts change.
    pub id: u8,
    /// The sum of the context's squared effects on the loss. Each revision halves the sum.
    pub importance: f32,
}

/// A prediction from the first context alone, whose record is nearly deterministic. It bypasses the network.
#[derive(Clone, Copy)]
pub struct FastPath {
    key: u64,
    handle: RecordHandle,
    pub action: Id,
    pub probability: f32,
}

#[derive(Clone, Debug)]
pub struct ContextSet {
    pub active_contexts: Vec<ActiveContext>,
    pub table: CountTable,
    pub network: Network,
    pub pool: Pool,
}

impl ContextSet {
    pub fn new(budget: MemoryBudget) -> Self {
        Self {
            active_contexts: Vec::new(),
            table: CountTable::new(budget.get_max_records()),
            network: Network::default(),
            pool: Pool::new(0),
        }
    }

    /// Creates the network and the initial contexts, once the first learned step has determined `row_width`.
    pub fn initialize_contexts(&mut self, row_width: usize, has_players: bool) {
        self.network = Network::new(row_width);
        for context in Context::create_initial_contexts(row_width, has_players) {
            self.add_context(context);
        }
    }

    pub fn iter_contexts(&self) -> impl Iterator<Item = &Context> {
        self.active_contexts.iter().map(|active| &active.context)
    }

    /// Returns the fast path for `row`, if it applies. It predicts most steps of a deterministic player.
    pub fn find_fast_path(&self, row: &[u32]) -> Option<FastPath> {
        let key = self.active_contexts.first()?.context.compute_key(row);
        let handle = self.table.find_handle(key)?;
        let record = self.table.get(handle);
        let latest_entry = record.iter_entries().next()?;
        let exception_count = u32::from(record.visit_count) - latest_entry.get_count();
        let required_count = FAST_PATH_MIN_COUNT + FAST_PATH_COUNT_PER_EXCEPTION * exception_count;
        if latest_entry.get_count() < required_count || record.repeat_bits != u8::MAX {
            return None;
        }
        let probability =
            1.0 - (exception_count as f32 + PRIOR_EXCEPTION_COUNT) / f32::from(record.visit_count);
        Some(FastPath { key, handle, action: latest_entry.get_action(), probability })
    }

    /// Counts a step that `fast_path` predicted correctly. The other contexts are not updated.
    pub fn count_fast_path(&mut self, fast_path: FastPath) {
        let lookup = RecordLookup { key: fast_path.key, handle: Some(fast_path.handle) };
        self.table.count_action(lookup, fast_path.action);
        self.table.end_step();
    }

    /// Looks up each context's record for `activations.row`, and computes the candidates' probabilities.
    ///
    /// `activations.example.numeric_terms` must already be written.
    pub fn run_forward_pass(&self, activations: &mut Activations, cursor: &Cursor, action_count: usize) {
        let Activations { row, lookups, example, has_missing_embeddings, pass, votes, probabilities, .. } =
            activations;
        // All lookups precede the reads of the records, so that their cache misses overlap.
        lookups.clear();
        lookups.extend(
            self.iter_contexts().map(|context| RecordLookup { key: context.compute_key(row), handle: None }),
        );
        for (context, lookup) in self.iter_contexts().zip(&mut *lookups) {
            lookup.handle = if context.is_per_episode() { None } else { self.table.find_handle(lookup.key) };
        }
        let mut builder = ExampleBuilder::new(example, action_count);
        for (active, &lookup) in self.active_contexts.iter().zip(&*lookups) {
            if let Some((record, age)) = self.find_record_and_age(&active.context, lookup, cursor) {
                builder.add_record(active.id, record, age);
            }
        }
        *has_missing_embeddings = self.network.find_input_embeddings(row, &mut example.input_embeddings);
        self.network.get_layers(cursor.is_frozen).run_forward_pass(example, pass);
        self.pool.blend_probabilities(example, &pass.probabilities, votes, probabilities);
    }

    /// Returns each record that the forward pass in `activations` read, with its context.
    pub fn collect_records<'a>(
        &'a self,
        activations: &Activations,
        cursor: &'a Cursor,
    ) -> Vec<(&'a ActiveContext, &'a CountRecord)> {
        let mut records = Vec::new();
        for (active, &lookup) in self.active_contexts.iter().zip(&activations.lookups) {
            if let Some((record, _)) = self.find_record_and_age(&active.context, lookup, cursor) {
                records.push((active, record));
            }
        }
        records
    }

    /// Returns the record of `context` from the cursor's table or the model's table, and its age in steps.
    #[inline(always)]
    fn find_record_and_age<'a>(
        &'a self,
        context: &Context,
        model_lookup: RecordLookup,
        cursor: &'a Cursor,
    ) -> Option<(&'a CountRecord, u32)> {
        if (cursor.is_frozen || model_lookup.handle.is_none() && cursor.owns_records(context))
            && let Some(record) = cursor.table.find_record(model_lookup.key)
        {
            return Some((record, cursor.table.get_age(record)));
        }
        let record = self.table.get(model_lookup.handle?);
        // The last learned steps did not immediately precede a frozen episode, so no model record is recent.
        let age = if cursor.is_frozen { u32::MAX } else { self.table.get_age(record) };
        Some((record, age))
    }

    /// Whether the forward pass in `activations` found learned counts in a context that includes `STATE`.
    pub fn has_state_record(&self, activations: &Activations) -> bool {
        self.iter_contexts()
            .zip(&activations.lookups)
            .any(|(context, lookup)| lookup.handle.is_some() && context.get_inputs().contains(&STATE))
    }

    /// Trains the pool and the network on the forward pass in `activations`, and counts `action`.
    pub fn train_step(&mut self, activations: &mut Activations, action: Id, budget: MemoryBudget) {
        let Activations {
            row,
            lookups,
            example,
            has_missing_embeddings,
            pass,
            votes,
            probabilities,
            replay_scratch,
        } = activations;
        example.target = example.find_candidate(action) as u8;
        if *has_missing_embeddings {
            self.network.add_missing_embeddings(row, &mut example.input_embeddings, budget);
        }
        self.pool.train_step(example, votes, probabilities);
        let effects = self.network.train_step(example, pass, replay_scratch, budget);
        for (active, &lookup) in self.active_contexts.iter_mut().zip(&*lookups) {
            let effect = effects[usize::from(active.id)];
            active.importance += effect * effect;
            if !active.context.is_per_episode() {
                self.table.count_action(lookup, action);
            }
        }
        self.table.end_step();
    }

    /// Counts `action` in the records that `cursor` owns and, if it is frozen, in copies of the model's
    /// records.
    pub fn count_in_cursor(&self, cursor: &mut Cursor, action: Id) {
        // As in learning, a step that the fast path predicts correctly does not update the model's other
        // records.
        let should_copy_records = cursor.is_frozen
            && self.find_fast_path(&cursor.row).is_none_or(|fast_path| fast_path.action != action);
        for context in self.iter_contexts() {
            let is_owned = cursor.owns_records(context);
            if is_owned || should_copy_records {
                let mut lookup = cursor.table.look_up_key(context.compute_key(&cursor.row));
                if lookup.handle.is_none()
                    && !is_owned
                    && let Some(&model_record) = self.table.find_record(lookup.key)
                {
                    lookup.handle = Some(cursor.table.insert_record(model_record));
                }
                cursor.table.count_action(lookup, action);
            }
        }
    }

    /// Counts past `steps` in `new_contexts`, before those contexts are added.
    pub fn backfill_counts<'a>(
        &mut self,
        new_contexts: &[Context],
        steps: impl Iterator<Item = ReplayedStep<'a>>,
    ) {
        let model_contexts: Vec<_> =
            new_contexts.iter().filter(|context| !context.is_per_episode()).collect();
        if model_contexts.is_empty() {
            return;
        }
        for step in steps {
            for context in &model_contexts {
                let lookup = self.table.look_up_key(context.compute_key(step.row));
                self.table.count_action(lookup, step.action);
            }
            self.table.end_step();
        }
    }

    /// Removes the least important contexts, and adds `new_contexts`.
    pub fn replace_least_important(&mut self, new_contexts: Vec<Context>) {
        let total_importance: f32 = self.active_contexts.iter().map(|active| active.importance).sum();
        let mut removal_count = 0;
        while let Some(index) = self.find_least_important() {
            let exceeds_limit = self.active_contexts.len() + new_contexts.len() > MAX_ACTIVE_CONTEXTS;
            let is_unimportant = total_importance > MIN_TOTAL_IMPORTANCE
                && self.active_contexts[index].importance < MIN_IMPORTANCE_FRACTION * total_importance;
            if !(exceeds_limit || is_unimportant && removal_count < MAX_UNIMPORTANT_REMOVALS) {
                break;
            }
            let removed = self.active_contexts.remove(index);
            self.network.examples.mark_context_removed(removed.id);
            removal_count += 1;
        }
        for active in &mut self.active_contexts {
            active.importance /= 2.0;
        }
        for context in new_contexts {
            self.add_context(context);
        }
    }

    /// Returns the index of the least important context that is not permanent.
    fn find_least_important(&self) -> Option<usize> {
        let get_importance = |index: usize| self.active_contexts[index].importance;
        (PERMANENT_CONTEXT_COUNT..self.active_contexts.len())
            .min_by(|&left, &right| get_importance(left).total_cmp(&get_importance(right)))
    }

    fn add_context(&mut self, context: Context) {
        let id = (0..CONTEXT_ID_COUNT as u8)
            .find(|&id| self.active_contexts.iter().all(|active| active.id != id))
            .expect("MAX_ACTIVE_CONTEXTS is below CONTEXT_ID_COUNT, so an id is unused");
        self.active_contexts.push(ActiveContext { context, id, importance: 0.0 });
        self.network.reset_context_weights(id);
        for index in get_context_embeddings(id) {
            self.pool.reset_weight(index);
        }
    }

    pub fn count_bytes(&self) -> usize {
        self.table.len() * CountTable::BYTES_PER_RECORD + self.network.count_bytes() + self.pool.count_bytes()
    }

    pub fn is_valid(&self, row_width: usize) -> bool {
        (1..=CONTEXT_ID_COUNT).contains(&self.active_contexts.len())
            && self.iter_contexts().all(|context| context.is_valid(row_width))
            && self.pool.is_valid(self.network.layers.counts.len())
            && self.network.is_valid(self.active_contexts.iter().map(|active| active.id), row_width)
    }
}
