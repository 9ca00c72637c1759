//! The agent that chooses actions from a model's predictions.

use hashbrown::HashMap;
use wm_core::error::{Error, Result};
use wm_core::ids::{Id, NONE};
use wm_core::random::Rng;
use wm_models::config::ModelConfig;
use wm_models::model::Model;
use wm_models::prediction::{ActionWeights, LegalActions, argmax_action};
use wm_models::training::Learner;
use wm_simulator::{
    Action, FeatureState, FeatureTracker, KeyInterner, MAX_LANES, Observation, PerLaneAgent, Rules,
};

use super::encoder::{GameEncoder, KeyedState};
use super::policy::Policy;

/// Under `Policy::Unstuck`, the number of times that an action may be chosen for one state before the
/// agent counts as looping.
const MAX_REPEATS: u8 = 2;
/// Loop detection starts after this many steps. Most games end earlier, and so never pay for it.
const LOOP_DETECTION_DELAY: u32 = 24;

/// The work of one prediction, in the units of `CancellationPoller`. The slowest models take microseconds.
const WORK_UNITS_PER_STEP: usize = 32;

/// The value of `LaneState::action_history` at the start of a game.
const EMPTY_HISTORY: u8 = Action::NONE.get_code() << Action::CODE_BITS | Action::NONE.get_code();
/// The bits of `LaneState::action_history` that hold the last 0, 1 and 2 actions.
const HISTORY_MASKS: [u8; 3] = [0, 0x0f, 0xff];

/// A state key and the masked action history, which together determine a Markov model's prediction.
type ContextKey = u64;
/// A set of action ids, with one bit per id.
type ActionSet = u16;

/// The agent's memory of one lane's game.
struct LaneState<M: Model> {
    tracker: FeatureTracker,
    /// The encoder's index of the last state.
    state_index: usize,
    /// The codes of the last two actions, with the latest in the low four bits.
    action_history: u8,
    cursor: M::Cursor,
    step_count: u32,
    /// For each state, how many times each action id has been chosen since loop detection started.
    repeat_counts: HashMap<FeatureState, [u8; Action::CODE_COUNT]>,
}

#[derive(Clone, Copy)]
struct ContextPrediction {
    /// The encoder's index of the context's state.
    state_index: usize,
    action_id: Option<Id>,
}

/// Memoized predictions. The cache is used only if `ModelAgent::history_mask` is set.
#[derive(Default)]
struct PredictionCache {
    /// Maps each context key to its index in `predictions`.
    context_indices: KeyInterner,
    predictions: Vec<ContextPrediction>,
    /// The most probable action in a context, among a set of allowed actions.
    restricted_predictions: HashMap<(ContextKey, ActionSet), Option<Id>>,
}

pub struct ModelAgent<'a, M: Model> {
    learner: &'a Learner,
    model: &'a M,
    policy: Policy,
    encoder: GameEncoder<'a>,
    legal_actions: &'static [Action],
    /// The player that the model predicts for.
    player_id: Id,
    /// The bits of `LaneState::action_history` that determine a prediction together with the state, or `None`
    /// if a prediction depends on more. With a mask, predictions are cached, and a lane's cursor is rebuilt
    /// only on a cache miss instead of advancing at every step.
    history_mask: Option<u8>,
    cache: PredictionCache,
    lanes: [LaneState<M>; MAX_LANES],
    /// The output buffer of `compute_weights`.
    weights: ActionWeights,
    work_units: usize,
}

impl<'a, M: Model> ModelAgent<'a, M> {
    /// `model` must be the model of `learner`.
    pub fn new(learner: &'a Learner, model: &'a M, rules: Rules, policy: Policy) -> Result<Self> {
        if learner.step_count() == 0 {
            let message = "the model has learned nothing, so it cannot play";
            return Err(Error::invalid_argument(message, "call learn first"));
        }
        // A model that learned from exactly one named player imitates that player.
        let player_id = if learner.get_vocabulary().players.len() == 1 { 0 } else { NONE };
        let history_mask = match learner.get_config() {
            ModelConfig::Markov(config) if policy != Policy::Sample => {
                HISTORY_MASKS.get(config.history as usize).copied()
            }
            _ => None,
        };
        let encoder = GameEncoder::new(learner, rules)?;
        Ok(Self {
            learner,
            model,
            policy,
            legal_actions: rules.get_actions(),
            player_id,
            history_mask,
            cache: PredictionCache::default(),
            lanes: std::array::from_fn(|_| LaneState {
                tracker: encoder.create_tracker(rules),
                state_index: 0,
                action_history: EMPTY_HISTORY,
                cursor: model.start_frozen_episode(player_id),
                step_count: 0,
                repeat_counts: HashMap::new(),
            }),
            encoder,
            weights: ActionWeights::new(),
            work_units: 0,
        })
    }

    /// Returns `None` if predictions are not cached.
    #[inline(always)]
    fn get_context_key(&self, lane: usize, game_state: KeyedState) -> Option<ContextKey> {
        let history = self.lanes[lane].action_history & self.history_mask?;
        Some(game_state.key << u8::BITS | u64::from(history))
    }

    /// Rebuilds the cursor of `lane` from its action history, if predictions are cached. Otherwise the cursor
    /// is already up to date.
    fn synchronize_cursor(&mut self, lane: usize, state_index: usize) {
        if self.history_mask.is_none() {
            return;
        }
        let LaneState { action_history, cursor, .. } = &mut self.lanes[lane];
        *cursor = self.model.start_frozen_episode(self.player_id);
        for action_code in [*action_history >> Action::CODE_BITS, *action_history & Action::CODE_MASK as u8] {
            if action_code != Action::NONE.get_code() {
                let state = self.learner.decode_state(self.encoder.get_state(state_index));
                self.model.advance_cursor(cursor, state, self.encoder.encode_action(action_code));
            }
        }
    }

    /// Returns the model's state for `game_state`, and the most probable action in `lane`.
    #[inline(always)]
    fn predict_action(&mut self, lane: usize, game_state: KeyedState) -> Result<ContextPrediction> {
        let context_key = self.get_context_key(lane, game_state);
        if let Some(context_index) = context_key.and_then(|key| self.cache.context_indices.find_id(key)) {
            return Ok(self.cache.predictions[context_index as usize]);
        }
        let state_index = self.encoder.encode_state(game_state)?;
        self.synchronize_cursor(lane, state_index);
        let state = self.learner.decode_state(self.encoder.get_state(state_index));
        let action_id = self.model.predict_action(&self.lanes[lane].cursor, state).get_action();
        let prediction = ContextPrediction { state_index, action_id };
        if let Some(context_key) = context_key {
            self.cache.context_indices.intern_key(context_key);
            self.cache.predictions.push(prediction);
        }
        Ok(prediction)
    }

    /// Fills `weights` with the model's weights for `allowed_actions` in the current state of `lane`.
    fn compute_weights(&mut self, lane: usize, allowed_actions: LegalActions) {
        let LaneState { state_index, cursor, .. } = &self.lanes[lane];
        let state = self.learner.decode_state(self.encoder.get_state(*state_index));
        self.weights.clear();
        self.model.compute_weights(cursor, state, allowed_actions, &mut self.weights);
    }

    /// Returns the most probable action of `allowed_set` in the current state of `lane`.
    fn predict_allowed_action(
        &mut self,
        lane: usize,
        game_state: KeyedState,
        allowed_set: ActionSet,
    ) -> Option<Id> {
        let cache_key = self.get_context_key(lane, game_state).map(|context_key| (context_key, allowed_set));
        if let Some(&action_id) = cache_key.and_then(|key| self.cache.restricted_predictions.get(&key)) {
            return action_id;
        }
        self.synchronize_cursor(lane, self.lanes[lane].state_index);
        let allowed_ids: Vec<Id> = (0..ActionSet::BITS).filter(|id| allowed_set >> id & 1 != 0).collect();
        self.compute_weights(lane, LegalActions::Only(&allowed_ids));
        let action_id = argmax_action(&self.weights);
        if let Some(cache_key) = cache_key {
            self.cache.restricted_predictions.insert(cache_key, action_id);
        }
        action_id
    }

    /// Returns `predicted_id`, unless it has been chosen `MAX_REPEATS` times for `game_state`. In that case,
    /// returns the most probable action whose count is less than the minimum count plus `MAX_REPEATS`.
    /// Increments the count of the returned action.
    #[inline(never)]
    fn avoid_loop(&mut self, lane: usize, game_state: KeyedState, predicted_id: Id) -> Option<Id> {
        let repeat_counts = self.lanes[lane].repeat_counts.entry(game_state.state).or_default();
        if repeat_counts[predicted_id as usize] < MAX_REPEATS {
            repeat_counts[predicted_id as usize] += 1;
            return Some(predicted_id);
        }
        let known_counts = &repeat_counts[..self.encoder.action_count()];
        let count_limit = known_counts.iter().min()?.saturating_add(MAX_REPEATS);
        let mut allowed_set = 0;
        for (action_id, &count) in known_counts.iter().enumerate() {
            allowed_set |= ActionSet::from(count < count_limit) << action_id;
        }
        let action_id = self.predict_allowed_action(lane, game_state, allowed_set)?;
        let count =
            &mut self.lanes[lane].repeat_counts.entry(game_state.state).or_default()[action_id as usize];
        *count = count.saturating_add(1);
        Some(action_id)
    }
}

impl<M: Model> PerLaneAgent for ModelAgent<'_, M> {
    fn start_game(&mut self, lane: usize, _game_number: u64) -> Result<()> {
        let lane_state = &mut self.lanes[lane];
        lane_state.tracker.start_game();
        lane_state.action_history = EMPTY_HISTORY;
        lane_state.step_count = 0;
        if self.history_mask.is_none() {
            lane_state.cursor = self.model.start_frozen_episode(self.player_id);
        }
        lane_state.repeat_counts.clear();
        Ok(())
    }

    /// Returns a uniformly random legal action if the model makes no prediction.
    #[inline(always)]
    fn choose_action(
        &mut self,
        lane: usize,
        observation: Observation,
        rng: &mut Rng,
    ) -> Result<Option<Action>> {
        let tracker = &mut self.lanes[lane].tracker;
        let game_state = self.encoder.compute_key(tracker.observe_state(observation));
        self.work_units += WORK_UNITS_PER_STEP + tracker.estimate_work_units();
        let mut action_id = if self.policy == Policy::Sample {
            self.lanes[lane].state_index = self.encoder.encode_state(game_state)?;
            self.compute_weights(lane, LegalActions::Any);
            rng.sample_action(&mut self.weights)
        } else {
            let prediction = self.predict_action(lane, game_state)?;
            self.lanes[lane].state_index = prediction.state_index;
            prediction.action_id
        };
        self.lanes[lane].step_count += 1;
        if self.policy == Policy::Unstuck
            && self.lanes[lane].step_count > LOOP_DETECTION_DELAY
            && let Some(predicted_id) = action_id
        {
            action_id = self.avoid_loop(lane, game_state, predicted_id);
        }
        Ok(Some(match action_id {
            Some(action_id) => self.encoder.decode_action(action_id),
            None => self.legal_actions[rng.next_below(self.legal_actions.len())],
        }))
    }

    #[inline(always)]
    fn observe_action(&mut self, lane: usize, action: Action) -> Result<()> {
        let LaneState { tracker, state_index, cursor, action_history, .. } = &mut self.lanes[lane];
        tracker.record_action(action);
        *action_history = *action_history << Action::CODE_BITS | action.get_code();
        if self.history_mask.is_none() {
            let state = self.learner.decode_state(self.encoder.get_state(*state_index));
            self.model.advance_cursor(cursor, state, self.encoder.encode_action(action.get_code()));
        }
        Ok(())
    }

    fn take_work_units(&mut self) -> usize {
        std::mem::take(&mut self.work_units)
    }
}
