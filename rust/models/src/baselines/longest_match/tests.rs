//! Tests of how the longest-match model selects a match.

use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::job::JobContext;

use super::{Cursor, LongestMatch};
use crate::config::LongestMatchConfig;
use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::prediction::{LegalActions, Prediction, PredictionSource, State};
use crate::testing::{NO_FEATURES, assert_model_contract, compute_weights, learn_actions};

fn create_model(max_length: u64) -> LongestMatch {
    LongestMatch::from_config(LongestMatchConfig { max_length }).unwrap()
}

/// Returns a cursor whose only step took action 0 in `previous_state`.
fn create_cursor(model: &LongestMatch, previous_state: Id) -> Cursor {
    let mut cursor = model.start_episode(NONE);
    model.advance_cursor(&mut cursor, State::new(previous_state, &[]), 0);
    cursor
}

#[test]
fn satisfies_model_contract() {
    assert_model_contract(create_model(3));
}

#[test]
fn prefers_longest_match_with_legal_action() {
    let actions = [0, 1, 2, 3, 1, 4, 3, 1, 4, 0, 1];
    for (max_length, expected_action) in [(1, 4), (2, 2), (5, 2)] {
        let mut model = create_model(max_length);
        let cursor = learn_actions(&mut model, NONE, &actions);
        assert_eq!(model.predict_action(&cursor, NO_FEATURES).get_action(), Some(expected_action));
        let (weights, _) = compute_weights(&model, &cursor, NO_FEATURES, LegalActions::Only(&[3, 4]));
        assert_eq!(weights, [(4, 2.0)]);
    }
}

#[test]
fn requires_previous_states_to_match() {
    let mut model = create_model(1);
    let state = State::new(0, &[]);
    for (previous_state, action) in [(1, 1), (1, 1), (2, 2)] {
        model.learn_step(&create_cursor(&model, previous_state), state, action);
    }
    let predict_after = |previous_state| model.predict_action(&create_cursor(&model, previous_state), state);
    assert_eq!(predict_after(2), Prediction::new(2, PredictionSource::Exact));
    assert_eq!(predict_after(UNSEEN), Prediction::new(1, PredictionSource::BackedOff));
}

#[test]
fn stops_loading_when_cancelled() {
    let mut model = create_model(2);
    learn_actions(&mut model, NONE, &[0, 1]);
    let bounds = IdBounds { action_count: 2, state_count: 1, ..IdBounds::default() };
    let job_context = JobContext::default();
    assert!(LongestMatch::from_saved(model.to_saved(), &bounds, &job_context).is_some());
    job_context.cancel();
    assert!(LongestMatch::from_saved(model.to_saved(), &bounds, &job_context).is_none());
}
