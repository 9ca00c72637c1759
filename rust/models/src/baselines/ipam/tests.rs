//! Tests of IPAM's update rule and of its bound on the length of a row.

use wm_core::ids::NONE;
use wm_core::job::JobContext;

use super::Ipam;
use super::weight_row::MAX_ROW_LENGTH;
use crate::config::IpamConfig;
use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::prediction::{LegalActions, PredictionSource};
use crate::testing::{NO_FEATURES, assert_model_contract, compute_weights, learn_actions};

fn create_model(decay: f64) -> Ipam {
    Ipam::from_config(IpamConfig { decay }).unwrap()
}

#[test]
fn satisfies_model_contract() {
    assert_model_contract(create_model(0.8));
}

#[test]
fn initializes_new_row_from_default_row() {
    let mut model = create_model(0.5);
    let mut cursor = learn_actions(&mut model, NONE, &[0, 1]);
    let expected_default = (vec![(1, 0.5), (0, 0.25)], PredictionSource::BackedOff);
    assert_eq!(compute_weights(&model, &cursor, NO_FEATURES, LegalActions::Any), expected_default);
    model.advance_cursor(&mut cursor, NO_FEATURES, 0);
    let expected_after_0 = (vec![(1, 0.75), (0, 0.125)], PredictionSource::Exact);
    assert_eq!(compute_weights(&model, &cursor, NO_FEATURES, LegalActions::Any), expected_after_0);
}

#[test]
fn predicts_recent_actions_of_each_player() {
    let mut model = create_model(0.8);
    let first_cursor = learn_actions(&mut model, 0, &[[0, 1].repeat(50), [0, 2].repeat(4), vec![0]].concat());
    let second_cursor = learn_actions(&mut model, 1, &[0, 1, 0]);
    assert_eq!(model.predict_action(&first_cursor, NO_FEATURES).get_action(), Some(2));
    assert_eq!(model.predict_action(&second_cursor, NO_FEATURES).get_action(), Some(1));
}

#[test]
fn limits_row_length_for_any_decay() {
    for decay in [1e-300, 0.8, 1.0 - f64::EPSILON] {
        let mut model = create_model(decay);
        let cursor = learn_actions(&mut model, NONE, &(0..500).collect::<Vec<_>>());
        let bounds = IdBounds { action_count: 500, ..IdBounds::default() };
        assert!(Ipam::from_saved(model.to_saved(), &bounds, &JobContext::default()).is_some());
        let (weights, _) = compute_weights(&model, &cursor, NO_FEATURES, LegalActions::Any);
        assert!(weights.len() <= MAX_ROW_LENGTH);
    }
}

#[test]
fn stops_loading_when_cancelled() {
    let mut model = create_model(0.8);
    learn_actions(&mut model, NONE, &[0, 1]);
    let bounds = IdBounds { action_count: 2, ..IdBounds::default() };
    let job_context = JobContext::default();
    assert!(Ipam::from_saved(model.to_saved(), &bounds, &job_context).is_some());
    job_context.cancel();
    assert!(Ipam::from_saved(model.to_saved(), &bounds, &job_context).is_none());
}
