//! Converts the simulator's packed codes to the labels and ids of a log.
//!
//! Every label, state and transition receives its id in order of first appearance.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::interners::LabelInterner;
use wm_core::job::JobContext;
use wm_core::log::Transition;
use wm_core::vocabulary::{Feature, Vocabulary};

use crate::action::Action;
use crate::fields::ObservationField;
use crate::key_interner::KeyInterner;
use crate::observation::Observation;
use crate::outcome::Outcome;
use crate::row_key::{RowKey, unpack_action, unpack_observation, unpack_previous_action};

/// With more states than this, decoding one field takes long enough to need a cancellation check.
const MAX_STATES_WITHOUT_CHECK: usize = 1 << 15;

/// Caches the label id of each small integer code, so that each label is formatted and hashed only once.
#[derive(Default)]
pub struct LabelIdCache(Vec<Id>);

impl LabelIdCache {
    #[inline(always)]
    pub fn get_or_intern(&mut self, code: u32, intern_label: impl FnOnce() -> Id) -> Id {
        let index = code as usize;
        if self.0.len() <= index {
            self.0.resize(index + 1, UNSEEN);
        }
        if self.0[index] == UNSEEN {
            self.0[index] = intern_label();
        }
        self.0[index]
    }
}

/// Replaces each outcome code in `outcomes` by a label id, and returns the labels of those ids.
pub fn intern_outcomes(outcomes: &mut [Id]) -> LabelInterner {
    let mut labels = LabelInterner::default();
    let mut id_cache = LabelIdCache::default();
    for outcome in outcomes {
        let code = *outcome;
        *outcome = id_cache.get_or_intern(code, || {
            labels.intern(Outcome::from_repr(code).expect("a recorded game has ended").into())
        });
    }
    labels
}

/// Returns the vocabulary of `transition_keys`, and the transition that each key represents.
///
/// `state_interner` is a scratch table, which the caller passes in so that its allocation is reused.
pub fn decode_transitions(
    transition_keys: &[RowKey],
    fields: &[ObservationField],
    state_interner: &mut KeyInterner,
    job_context: &JobContext,
) -> Result<(Vocabulary, Vec<Transition>)> {
    let mut vocabulary = Vocabulary::new(fields.iter().map(|field| Feature::from_name(field.name)).collect());
    let mut id_cache = LabelIdCache::default();
    let mut intern_action = |action: Action| {
        id_cache.get_or_intern(action.0, || {
            if action == Action::NONE { NONE } else { vocabulary.actions.intern(action.get_name()) }
        })
    };
    state_interner.clear_keys();
    let mut transitions = Vec::with_capacity(transition_keys.len());
    for &key in transition_keys {
        job_context.check_cancelled_periodically(transitions.len() + 1)?;
        let previous_action = intern_action(unpack_previous_action(key));
        let action = intern_action(unpack_action(key));
        let state = state_interner.intern_key(unpack_observation(key).0);
        transitions.push(Transition { state, previous_action, action });
    }
    intern_states(state_interner.get_keys(), fields, &mut vocabulary, job_context)?;
    Ok((vocabulary, transitions))
}

/// Adds the packed observations `state_keys` to `vocabulary`, so that each state's id is its index.
fn intern_states(
    state_keys: &[u64],
    fields: &[ObservationField],
    vocabulary: &mut Vocabulary,
    job_context: &JobContext,
) -> Result<()> {
    let field_count = fields.len();
    // A row-major matrix with one row per state and one column per field.
    let mut value_ids = vec![NONE; state_keys.len() * field_count];
    for (field_index, (field, labels)) in fields.iter().zip(&mut vocabulary.values).enumerate() {
        if state_keys.len() > MAX_STATES_WITHOUT_CHECK {
            job_context.check_cancelled()?;
        }
        let mut id_cache = LabelIdCache::default();
        for (state_values, &state_key) in value_ids.chunks_exact_mut(field_count).zip(state_keys) {
            let state = Observation(state_key).into();
            let code = field.extract_code(state) as u32;
            state_values[field_index] =
                id_cache.get_or_intern(code, || labels.intern(&field.format_label(state)));
        }
    }
    vocabulary.states.reserve(state_keys.len());
    for (state_values, iteration) in value_ids.chunks_exact(field_count).zip(1..) {
        job_context.check_cancelled_periodically(iteration)?;
        vocabulary.states.intern(state_values);
    }
    Ok(())
}
