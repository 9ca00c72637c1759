//! Interns the rows of a log, each extended by its belief.

use hashbrown::HashMap;
use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::interners::{LabelInterner, TupleInterner};
use wm_core::job::JobContext;
use wm_core::log::{Log, Transition};
use wm_core::memory;
use wm_core::vocabulary::{Feature, Vocabulary};

use crate::belief::Belief;
use crate::fields::{FeatureState, ObservationField};
use crate::log_labels::LabelIdCache;

/// An upper bound on the memory of one distinct transition while its tables double, excluding its state.
const BYTES_PER_TRANSITION: usize = 160;
const ROWS_PER_MEMORY_CHECK: usize = 1 << 14;

pub struct ExtendedRowBuilder<'a> {
    log: &'a Log,
    fields: &'a [ObservationField],
    /// The bits of a `Belief` that `fields` record.
    belief_mask: u64,
    label_id_caches: Vec<LabelIdCache>,
    /// The id of each pair of a transition id of `log` and the masked bits of a belief.
    extended_ids: HashMap<(Id, u64), Id>,
    /// The value ids of the state that is being interned.
    value_ids: Vec<Id>,
    vocabulary: Vocabulary,
    transitions: Vec<Transition>,
    transition_ids: Vec<Id>,
}

impl<'a> ExtendedRowBuilder<'a> {
    pub fn new(log: &'a Log, fields: &'a [ObservationField]) -> Result<Self> {
        let source = log.get_vocabulary();
        let added_features = fields.iter().map(|field| Feature::from_name(field.name));
        let features: Vec<_> = source.features.iter().cloned().chain(added_features).collect();
        let mut values = source.values.clone();
        values.resize_with(features.len(), LabelInterner::default);
        let vocabulary = Vocabulary {
            states: TupleInterner::new(features.len()),
            features,
            values,
            actions: source.actions.clone(),
            players: source.players.clone(),
        };
        let mut transition_ids = Vec::new();
        transition_ids.try_reserve_exact(log.row_count())?;
        Ok(Self {
            log,
            fields,
            belief_mask: ObservationField::combine_masks(fields).belief.0,
            label_id_caches: fields.iter().map(|_| LabelIdCache::default()).collect(),
            extended_ids: HashMap::new(),
            value_ids: Vec::new(),
            vocabulary,
            transitions: Vec::new(),
            transition_ids,
        })
    }

    /// Appends the next rows of the log, one for each of `beliefs`.
    pub fn append_rows(&mut self, beliefs: &[Belief]) -> Result<()> {
        let state_bytes = memory::GROWTH_FACTOR * self.vocabulary.features.len() * size_of::<Id>();
        for block in beliefs.chunks(ROWS_PER_MEMORY_CHECK) {
            if self.extended_ids.len() + block.len() > self.extended_ids.capacity() {
                let max_transition_count = 2 * (self.extended_ids.len() + block.len());
                memory::ensure_available(max_transition_count * (BYTES_PER_TRANSITION + state_bytes))?;
            }
            let source_ids = &self.log.get_transition_ids()[self.transition_ids.len()..];
            for (&source_id, &belief) in source_ids.iter().zip(block) {
                let key = (source_id, belief.0 & self.belief_mask);
                let id = self.extended_ids.get(&key).copied().unwrap_or_else(|| self.insert_transition(key));
                self.transition_ids.push(id);
            }
        }
        Ok(())
    }

    /// Returns the extended log. Every row must have been appended.
    pub fn build_log(self, job_context: &JobContext) -> Result<Log> {
        self.log.replace_rows(self.vocabulary, self.transitions, self.transition_ids, job_context)
    }

    #[inline(never)]
    fn insert_transition(&mut self, key @ (source_id, belief_bits): (Id, u64)) -> Id {
        let source = self.log.get_transitions()[source_id as usize];
        let state = FeatureState { belief: Belief(belief_bits), ..FeatureState::default() };
        self.value_ids.clear();
        self.value_ids.extend(self.log.get_vocabulary().states.get(source.state));
        let added_labels = &mut self.vocabulary.values[self.value_ids.len()..];
        for ((field, id_cache), labels) in self.fields.iter().zip(&mut self.label_id_caches).zip(added_labels)
        {
            let code = field.extract_code(state) as u32;
            self.value_ids.push(id_cache.get_or_intern(code, || labels.intern(&field.format_label(state))));
        }
        let id = self.transitions.len() as Id;
        self.transitions.push(Transition { state: self.vocabulary.states.intern(&self.value_ids), ..source });
        self.extended_ids.insert(key, id);
        id
    }
}
