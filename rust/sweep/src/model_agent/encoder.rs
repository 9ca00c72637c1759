//! Translates between the simulator's observations and actions and a model's state and action ids.

use hashbrown::HashMap;
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::ids::{Id, UNSEEN};
use wm_models::training::{EncodedState, Learner};
use wm_simulator::{Action, FeatureState, FeatureTracker, KeyInterner, ObservationField, Rules};

/// The state of a game, and a key of at most 56 bits that is equal for states that agree in all of the
/// model's features.
#[derive(Clone, Copy)]
pub struct KeyedState {
    pub state: FeatureState,
    pub key: u64,
}

pub struct GameEncoder<'a> {
    learner: &'a Learner,
    /// The observation field of each of the model's features.
    fields: Vec<ObservationField>,
    field_masks: FeatureState,
    /// If the model has a belief feature, the key of each masked observation and belief. Together they have
    /// too many bits to be a key.
    belief_keys: Option<HashMap<[u64; 2], u64>>,
    /// The game's action for each of the model's action ids.
    actions: Vec<Action>,
    /// The model's action id for each action code, or `UNSEEN`.
    action_ids: [Id; Action::CODE_COUNT],
    /// Maps the key of each state that has been encoded to its index in `states`.
    state_indices: KeyInterner,
    states: Vec<EncodedState>,
}

impl<'a> GameEncoder<'a> {
    /// Returns an error if the model has a feature or an action that does not exist under `rules`.
    pub fn new(learner: &'a Learner, rules: Rules) -> Result<Self> {
        let vocabulary = learner.get_vocabulary();
        if let Some(lagged_feature) = vocabulary.features.iter().find(|feature| feature.after.is_some()) {
            return Err(Error::invalid_argument(
                format!("the game has no feature {}", quote_text(&lagged_feature.name)),
                Hint::from("train the model on a log that was read without ").add_option("after"),
            ));
        }
        let fields = vocabulary
            .iter_feature_names()
            .map(|name| ObservationField::from_name(&rules, name))
            .collect::<Result<Vec<_>>>()
            .map_err(explain_rules_mismatch)?;
        let actions = vocabulary
            .actions
            .iter()
            .map(|name| rules.parse_action(name))
            .collect::<Result<Vec<_>>>()
            .map_err(explain_rules_mismatch)?;
        let mut action_ids = [UNSEEN; Action::CODE_COUNT];
        for (action, action_id) in actions.iter().zip(0..) {
            action_ids[usize::from(action.get_code())] = action_id;
        }
        Ok(Self {
            learner,
            field_masks: ObservationField::combine_masks(&fields),
            belief_keys: fields.iter().any(ObservationField::is_belief).then(HashMap::new),
            fields,
            actions,
            action_ids,
            state_indices: KeyInterner::default(),
            states: Vec::new(),
        })
    }

    /// Returns a tracker that computes the model's features in one game at a time.
    pub fn create_tracker(&self, rules: Rules) -> FeatureTracker {
        FeatureTracker::new(rules, &self.fields)
    }

    #[inline(always)]
    pub fn compute_key(&mut self, state: FeatureState) -> KeyedState {
        let keys @ [observation_key, _] = state.to_keys(self.field_masks);
        let key = self.belief_keys.as_mut().map_or(observation_key, |table| intern_belief_key(table, keys));
        KeyedState { state, key }
    }

    /// Returns the index of the model's state for a game's state, to pass to `get_state`.
    #[inline(always)]
    pub fn encode_state(&mut self, KeyedState { state, key: state_key }: KeyedState) -> Result<usize> {
        if let Some(state_index) = self.state_indices.find_id(state_key) {
            return Ok(state_index as usize);
        }
        let labels: Vec<_> = self.fields.iter().map(|field| field.format_label(state).into_owned()).collect();
        self.states.push(self.learner.find_state(&labels)?);
        Ok(self.state_indices.intern_key(state_key) as usize)
    }

    #[inline(always)]
    pub fn get_state(&self, state_index: usize) -> &EncodedState {
        &self.states[state_index]
    }

    /// Returns the number of actions that the model knows.
    pub fn action_count(&self) -> usize {
        self.actions.len()
    }

    #[inline(always)]
    pub fn decode_action(&self, action_id: Id) -> Action {
        self.actions[action_id as usize]
    }

    /// Returns the model's id of the action with `action_code`, or `UNSEEN` if the model does not know it.
    #[inline(always)]
    pub fn encode_action(&self, action_code: u8) -> Id {
        self.action_ids[usize::from(action_code) % Action::CODE_COUNT]
    }
}

#[inline(never)]
fn intern_belief_key(table: &mut HashMap<[u64; 2], u64>, keys: [u64; 2]) -> u64 {
    let next_key = table.len() as u64;
    *table.entry(keys).or_insert(next_key)
}

/// Extends the error about an unknown feature or action with its likely remedy: other rules.
fn explain_rules_mismatch(error: Error) -> Error {
    let (_, diagnostic) = error.into_parts();
    let hint =
        diagnostic.hint.add_text(", or pass the ").add_option("rules").add_text(" of its training games");
    Error::invalid_argument(format!("the model cannot play: {}", diagnostic.message), hint)
}
