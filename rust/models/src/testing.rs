//! Generated steps, and the assertions that every model must pass.

use proptest::prelude::*;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::job::JobContext;
use wm_core::random::{Rng, RngStream};
use wm_core::testing::create_proptest_config;

use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::prediction::{ActionWeights, LegalActions, PredictionSource, State, argmax_action};
use crate::score::Scorer;

const VALUES_PER_FEATURE: u32 = 4;
const ACTION_COUNT: u32 = 40;
const EPISODE_LENGTH: usize = 20;

pub const NO_FEATURES: State = State::new(0, &[]);

pub struct SampleStep {
    pub values: [Id; 3],
    action: Id,
}

impl SampleStep {
    pub fn to_state(&self) -> State<'_> {
        State::new(self.values.iter().fold(0, |id, value| id * VALUES_PER_FEATURE + value), &self.values)
    }
}

/// Returns steps in random states. `policy` receives the state, the previous action and a random number.
pub fn generate_steps(
    seed: u64,
    step_count: usize,
    policy: impl Fn([Id; 3], Id, u32) -> Id,
) -> Vec<SampleStep> {
    let mut rng = Rng::new(seed, RngStream::Agent, 0);
    let mut steps: Vec<SampleStep> = Vec::new();
    for index in 0..step_count {
        let values = [(); 3].map(|()| rng.next_below(VALUES_PER_FEATURE as usize) as Id);
        let previous_action =
            if index.is_multiple_of(EPISODE_LENGTH) { NONE } else { steps[index - 1].action };
        steps.push(SampleStep { values, action: policy(values, previous_action, rng.next_u64() as u32) });
    }
    steps
}

fn generate_noisy_steps(seed: u64, step_count: usize) -> Vec<SampleStep> {
    generate_steps(seed, step_count, |values, previous_action, random| match random % 5 {
        0 => random / 5 % ACTION_COUNT,
        _ => (values[0] * values[1] + previous_action % 3) % 7,
    })
}

/// Learns `steps`, calls `check_step` before each, and returns the number of wrong predictions.
pub fn learn_and_check<M: Model>(
    model: &mut M,
    steps: &[SampleStep],
    check_step: impl Fn(&M, &M::Cursor, State),
) -> usize {
    let mut error_count = 0;
    for episode in steps.chunks(EPISODE_LENGTH) {
        let mut cursor = model.start_episode(0);
        for step in episode {
            check_step(model, &cursor, step.to_state());
            let prediction = model.predict_action(&cursor, step.to_state());
            assert_eq!(model.learn_step(&cursor, step.to_state(), step.action), prediction);
            error_count += usize::from(prediction.get_action() != Some(step.action));
            model.advance_cursor(&mut cursor, step.to_state(), step.action);
        }
        model.end_episode(&cursor, None, &JobContext::default());
    }
    error_count
}

/// Learns `steps`, and returns the number of wrong predictions.
pub fn learn_steps<M: Model>(model: &mut M, steps: &[SampleStep]) -> usize {
    learn_and_check(model, steps, |_, _, _| ())
}

/// Learns one episode without features, and returns its cursor.
pub fn learn_actions<M: Model>(model: &mut M, player: Id, actions: &[Id]) -> M::Cursor {
    let mut cursor = model.start_episode(player);
    for &action in actions {
        model.learn_step(&cursor, NO_FEATURES, action);
        model.advance_cursor(&mut cursor, NO_FEATURES, action);
    }
    cursor
}

pub fn compute_weights<M: Model>(
    model: &M,
    cursor: &M::Cursor,
    state: State,
    legal: LegalActions,
) -> (ActionWeights, PredictionSource) {
    let mut weights = ActionWeights::new();
    let source = model.compute_weights(cursor, state, legal, &mut weights);
    (weights, source)
}

/// Returns the bounds of the ids in the generated steps.
pub fn create_bounds() -> IdBounds {
    let value_counts = vec![VALUES_PER_FEATURE as usize; 3];
    let state_count = value_counts.iter().product();
    IdBounds {
        action_count: ACTION_COUNT as usize,
        player_count: 1,
        state_count,
        value_counts,
        ..IdBounds::default()
    }
}

pub fn save_model(model: &impl Persist) -> Vec<u8> {
    rmp_serde::to_vec_named(&model.to_saved()).unwrap()
}

pub fn load_model<M: Persist>(bytes: &[u8], bounds: &IdBounds) -> Option<M> {
    M::from_saved(rmp_serde::from_slice(bytes).ok()?, bounds, &JobContext::default())
}

fn assert_cursor_restores<M: Persist>(model: &M, cursor: &M::Cursor) {
    let loaded: M = load_model(&save_model(model), &create_bounds()).unwrap();
    assert!(loaded.restore_cursor(M::save_cursor(cursor), &create_bounds()).is_some());
}

/// Checks the requirements of `Model` and `Persist`, starting from `untrained`.
pub fn assert_model_contract<M: Persist>(untrained: M) {
    assert_eq!(untrained.predict_action(&untrained.start_episode(NONE), NO_FEATURES).get_action(), None);
    assert_cursor_restores(&untrained, &untrained.start_episode(NONE));
    proptest!(create_proptest_config(2), |(seed in any::<u64>())| {
        assert_predictions_match_weights(untrained.clone(), seed);
        assert_learning_resumes_after_loading(untrained.clone(), seed);
    });
    assert_scores_match_weights(untrained.clone());

    let mut model = untrained;
    let steps = generate_noisy_steps(3, 40);
    learn_steps(&mut model, &steps);
    assert_corruption_is_rejected_or_safe(&model, &create_bounds(), |mut model| {
        learn_and_check(&mut model, &steps[..10], |model, cursor, state| {
            model.explain_prediction(cursor, state, LegalActions::Only(&[ACTION_COUNT - 1]));
        });
    });
}

/// Checks `score_action` against `compute_weights`, with enough actions that the scorer summarizes long rows.
pub fn assert_scores_match_weights<M: Model>(mut model: M) {
    let choose_action = |_, _, random: u32| {
        (random % 300).min(random / 300 % 300) / [1, 1, 100][random as usize / 90_000 % 3]
    };
    for (learns, top_k) in [(true, 2), (true, 90), (false, 5)] {
        let mut scorer = Scorer::new(top_k, learns);
        let mut reference_scorer = Scorer::new(top_k, learns);
        for (index, episode) in
            generate_steps(top_k as u64, 500, choose_action).chunks(EPISODE_LENGTH).enumerate()
        {
            let mut cursor = model.start_episode([0, NONE][index % 2]);
            for &SampleStep { values: [first, second, _], action } in episode {
                // There are two states, one of which is rare.
                let values = [Id::from(first + second == 0), 0, 0];
                let state = State::new(values[0], &values);
                scorer.ranked_actions.clear();
                let actual = model.score_action(&cursor, state, action, &mut scorer);
                let (weights, _) = compute_weights(&model, &cursor, state, LegalActions::Any);
                let expected = reference_scorer.score_weights(action, |buffer| *buffer = weights);
                assert!((actual.total_weight - expected.total_weight).abs() < 1e-9);
                assert_eq!((actual.weight, actual.is_in_top_k), (expected.weight, expected.is_in_top_k));
                assert_eq!(scorer.ranked_actions, reference_scorer.ranked_actions);
                if learns {
                    model.learn_step(&cursor, state, action);
                }
                model.advance_cursor(&mut cursor, state, action);
            }
            if learns {
                model.end_episode(&cursor, None, &JobContext::default());
            }
        }
    }
}

fn assert_predictions_match_weights<M: Persist>(mut model: M, seed: u64) {
    let steps = generate_noisy_steps(seed, 600);
    learn_and_check(&mut model, &steps, |model, cursor, state| {
        let (weights, source) = compute_weights(model, cursor, state, LegalActions::Any);
        let prediction = model.predict_action(cursor, state);
        assert_eq!((argmax_action(&weights), source), (prediction.get_action(), prediction.get_source()));
    });
    let unseen_state = State::new(UNSEEN, &[UNSEEN; 3]);
    let mut cursor = model.start_episode(UNSEEN);
    model.advance_cursor(&mut cursor, unseen_state, UNSEEN);
    assert_cursor_restores(&model, &cursor);
    for step in &steps {
        let (weights, _) =
            compute_weights(&model, &cursor, unseen_state, LegalActions::Only(&[step.action, UNSEEN]));
        assert!(matches!(weights[..], [(action, weight)] if action == step.action && weight > 0.0));
    }
    let no_legal_actions = compute_weights(&model, &cursor, unseen_state, LegalActions::Only(&[]));
    assert_eq!(no_legal_actions, (ActionWeights::new(), PredictionSource::Unpredicted));
}

fn assert_learning_resumes_after_loading<M: Persist>(mut model: M, seed: u64) {
    let mut reloaded = model.clone();
    for steps in generate_noisy_steps(seed, 2000).chunks(100) {
        reloaded = load_model(&save_model(&reloaded), &create_bounds()).unwrap();
        assert_eq!(learn_steps(&mut reloaded, steps), learn_steps(&mut model, steps));
        assert_eq!(save_model(&reloaded), save_model(&model));
    }
}

/// Flips one bit at a time in the saved `model`, and passes each copy that still loads to `exercise_model`.
pub fn assert_corruption_is_rejected_or_safe<M: Persist>(
    model: &M,
    bounds: &IdBounds,
    exercise_model: impl Fn(M),
) {
    let saved_bytes = save_model(model);
    let loaded_count = std::cell::Cell::new(0);
    let invalid_count = std::cell::Cell::new(0);
    // The middle of a mixture's bytes is its network's weights, which need no validation, so flip the two
    // ends.
    let offsets = 0..saved_bytes.len().min(3000);
    proptest!(create_proptest_config(300), |(offset in offsets, is_from_end in any::<bool>(), bit in 0..8)| {
        let mut corrupt_bytes = saved_bytes.clone();
        corrupt_bytes[if is_from_end { saved_bytes.len() - 1 - offset } else { offset }] ^= 1_u8 << bit;
        if let Ok(saved) = rmp_serde::from_slice(&corrupt_bytes) {
            match M::from_saved(saved, bounds, &JobContext::default()) {
                Some(model) => {
                    loaded_count.update(|count| count + 1);
                    exercise_model(model);
                }
                None => invalid_count.update(|count| count + 1),
            }
        }
    });
    assert!(loaded_count.get() > 0, "no corrupt copy loaded");
    assert!(invalid_count.get() > 0, "no corrupt copy failed validation");
}
