//! A context: a set of inputs whose values select a record of action counts.

use super::inputs::{
    self, EPISODE, EXPLORED_EXITS, HISTORY_HASH, InputId, PLAYER, PREVIOUS_ACTION, PREVIOUS_STATE,
    RUN_LENGTH, STATE, UNDO_ACTION,
};
use super::math::{combine_hash, hash_pair};

/// The number of context ids. A set of contexts is a `u32` mask with one bit for each id.
pub const CONTEXT_ID_COUNT: usize = u32::BITS as usize;
/// The number of initial contexts that are never removed.
///
/// The first is the fast path's context, and the second is the state alone. The next two can appear
/// unimportant for a long time: the episode's history until episodes recur, and the coarse state until a new
/// level starts.
pub const PERMANENT_CONTEXT_COUNT: usize = 4;
const MAX_INPUTS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    /// In ascending order.
    inputs: Vec<InputId>,
    /// Caches whether `inputs` contains `EPISODE`, which is read several times per step.
    is_per_episode: bool,
    /// Caches whether `inputs` contains `PLAYER`.
    is_per_player: bool,
}

impl Context {
    pub fn new(inputs: &[InputId]) -> Self {
        let mut inputs = inputs.to_vec();
        inputs.sort_unstable();
        Self { is_per_episode: inputs.contains(&EPISODE), is_per_player: inputs.contains(&PLAYER), inputs }
    }

    /// Returns the contexts that are used until the first search.
    pub fn create_initial_contexts(row_width: usize, has_players: bool) -> Vec<Self> {
        // `action_k` is the action `k` steps earlier.
        let [action_1, action_2, action_3, action_4] = std::array::from_fn(|offset| PREVIOUS_ACTION + offset);
        let general_inputs: &[&[InputId]] = &[
            &[STATE, action_1, UNDO_ACTION, EXPLORED_EXITS],
            &[STATE],
            &[STATE, HISTORY_HASH],
            &[inputs::get_coarse_state_input(row_width), action_1],
            &[action_1],
            &[action_1, action_2],
            &[action_1, action_2, action_3, action_4],
            &[STATE, action_1, action_2, action_3],
            &[STATE, PREVIOUS_STATE, action_1, action_2],
            &[action_1, RUN_LENGTH],
            &[EPISODE],
            &[EPISODE, action_1],
            &[EPISODE, STATE, action_1],
        ];
        let per_player_inputs: &[&[InputId]] = &[
            &[PLAYER],
            &[PLAYER, action_1],
            &[PLAYER, action_1, action_2],
            &[PLAYER, STATE],
            &[PLAYER, STATE, action_1],
        ];
        let per_player_inputs = if has_players { per_player_inputs } else { &[] };
        general_inputs.iter().chain(per_player_inputs).map(|inputs| Self::new(inputs)).collect()
    }

    pub fn get_inputs(&self) -> &[InputId] {
        &self.inputs
    }

    /// Whether the context's records are stored in the cursor, which updates them even without learning.
    pub fn is_per_episode(&self) -> bool {
        self.is_per_episode
    }

    pub fn is_per_player(&self) -> bool {
        self.is_per_player
    }

    /// Returns the key of the context's record for the input values in `row`.
    pub fn compute_key(&self, row: &[u32]) -> u64 {
        // The hashes are summed, and not chained, so that the processor can compute them in parallel.
        let hashes = self.inputs.iter().map(|&input| hash_pair(input, row[input]));
        combine_hash(0, hashes.fold(0, u64::wrapping_add))
    }

    /// Returns this context with `input` added if it is absent, or removed if it is present.
    ///
    /// Feature values are omitted from a context that has `STATE`, which determines them. Returns `None` if
    /// the result is unchanged or has more than `MAX_INPUTS` inputs.
    pub fn toggle_input(&self, input: InputId, row_width: usize) -> Option<Self> {
        let mut new_inputs = self.inputs.clone();
        match new_inputs.binary_search(&input) {
            Ok(position) => _ = new_inputs.remove(position),
            Err(position) => new_inputs.insert(position, input),
        }
        if new_inputs.contains(&STATE) {
            new_inputs.retain(|&input| !inputs::is_value_input(input, row_width));
        }
        (new_inputs.len() <= MAX_INPUTS && new_inputs != self.inputs).then(|| Self::new(&new_inputs))
    }

    pub fn is_valid(&self, row_width: usize) -> bool {
        self.inputs.len() <= MAX_INPUTS && self.inputs.iter().all(|&input| input < row_width)
    }
}
