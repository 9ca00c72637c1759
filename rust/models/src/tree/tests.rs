//! Tests of the tree on synthetic players, and of its window, contingency tables and saved form.
//!
//! The accuracy tests use fixed pseudo-random data sets, because their expected values are statistical.

use std::cell::Cell;

use proptest::prelude::*;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::job::JobContext;
use wm_core::testing::create_proptest_config;

use super::gain::Moments;
use super::leaf::Leaf;
use super::model::Tree;
use super::nodes::ROOT;
use super::slots::EqualityTest;
use crate::config::TreeConfig;
use crate::evidence::{Condition, ModelInput};
use crate::model::Model;
use crate::persist::Persist;
use crate::prediction::{LegalActions, PredictionSource};
use crate::testing::{
    NO_FEATURES, assert_model_contract, compute_weights, create_bounds, generate_steps, learn_actions,
    learn_and_check, learn_steps, load_model, save_model,
};

fn create_tree(max_states: u64, history: u64, state_history: u64) -> Tree {
    Tree::from_config(TreeConfig { max_states, history, state_history }).unwrap()
}

#[test]
fn satisfies_model_contract_for_large_and_small_max_states() {
    assert_model_contract(create_tree(1000, 2, 1));
    assert_model_contract(create_tree(6, 1, 0));
    assert_model_contract(create_tree(1, 0, 0));
}

#[test]
fn recovers_deterministic_policy_as_rules() {
    let steps = generate_steps(
        0,
        1000,
        |values, previous_action, _| {
            if values[1] == 2 { 0 } else { 1 + Id::from(previous_action == 0) }
        },
    );
    let mut tree = create_tree(100, 8, 2);
    learn_steps(&mut tree, &steps);
    let feature = ModelInput::Feature { index: 1, lag: 0 };
    let previous_action = ModelInput::Action { lag: 1 };
    let expected = [
        (vec![Condition::Is(feature, 2)], 0),
        (vec![Condition::IsNot(feature, 2), Condition::Is(previous_action, 0)], 2),
        (vec![Condition::IsNot(feature, 2), Condition::IsNot(previous_action, 0)], 1),
    ];
    let rules = tree.list_rules();
    let actual: Vec<_> = rules.iter().map(|rule| (rule.conditions.clone(), rule.counts[0].0)).collect();
    assert_eq!(actual, expected);
    assert_eq!(rules.iter().flat_map(|rule| &rule.counts).map(|&(_, count)| count).sum::<f64>(), 1000.0);
}

#[test]
fn splits_on_feature_of_past_state() {
    let past_values = Cell::new([0; 2]);
    let steps = generate_steps(0, 1000, |values, _, _| {
        let [lag_1_value, lag_2_value] = past_values.get();
        past_values.set([values[2], lag_1_value]);
        lag_2_value / 3
    });
    let mut tree = create_tree(2, 8, 2);
    learn_steps(&mut tree, &steps);
    assert_eq!(tree.list_rules()[0].conditions, [Condition::Is(ModelInput::Feature { index: 2, lag: 2 }, 3)]);
}

#[test]
fn learns_interaction_of_individually_uninformative_features() {
    let choose_action = |values: [Id; 3], _, _| (values[1] + values[2]) % 4;
    let mut tree = create_tree(64, 0, 0);
    learn_steps(&mut tree, &generate_steps(0, 4200, choose_action));
    let error_count = learn_steps(&mut tree, &generate_steps(1, 200, choose_action));
    assert_eq!(error_count, 0);
}

#[test]
fn splits_on_player() {
    let mut tree = create_tree(10, 0, 0);
    for player in [0, 1] {
        learn_actions(&mut tree, player, &[player; 20]);
    }
    for player in [0, 1] {
        assert_eq!(tree.predict_action(&tree.start_episode(player), NO_FEATURES).get_action(), Some(player));
    }
}

#[test]
fn does_not_split_on_unseen_label() {
    let mut tree = create_tree(10, 0, 0);
    learn_actions(&mut tree, UNSEEN, &[1; 10]);
    learn_actions(&mut tree, 0, &[0; 30]);
    assert_eq!(tree.list_rules()[0].conditions, [Condition::Is(ModelInput::Player, 0)]);
}

#[test]
fn prunes_weak_split_without_exceeding_max_states() {
    let mut tree = create_tree(3, 0, 0);
    let initial_steps = generate_steps(0, 1040, |values, _, random_number| {
        if values[0] == 0 { 1 } else { Id::from(values[1] == 0 && random_number % 8 == 0) * 2 }
    });
    learn_steps(&mut tree, &initial_steps);
    learn_steps(&mut tree, &generate_steps(1, 20, |values, _, _| Id::from(values[0] == 0)));
    assert_eq!(tree.state_count(), 3);
    // `changed_steps` end before the next regrowth, so only pruning can free a state for the new rule.
    let changed_steps =
        generate_steps(
            2,
            960,
            |values, _, _| if values[0] == 0 { 1 + 2 * Id::from(values[2] == 0) } else { 0 },
        );
    learn_and_check(&mut tree, &changed_steps, |tree, _, _| assert!(tree.state_count() <= 3));
    assert_eq!(
        tree.list_rules()[0].conditions[1],
        Condition::Is(ModelInput::Feature { index: 2, lag: 0 }, 0)
    );
}

#[test]
fn creates_few_states_for_random_actions() {
    let mut tree = create_tree(1000, 8, 2);
    let error_count =
        learn_steps(&mut tree, &generate_steps(0, 5000, |_, _, random_number| random_number % 4));
    assert!(tree.state_count() <= 5, "the tree has {} states", tree.state_count());
    assert!((3650..3850).contains(&error_count), "the tree made {error_count} errors");
}

#[test]
fn creates_one_state_per_action_of_long_cycle() {
    let actions: Vec<Id> = (0..300).cycle().take(3000).collect();
    let mut tree = create_tree(1000, 1, 0);
    let mut cursor = learn_actions(&mut tree, NONE, &actions);
    for action in 0..300 {
        assert_eq!(tree.predict_action(&cursor, NO_FEATURES).get_action(), Some(action));
        tree.advance_cursor(&mut cursor, NO_FEATURES, action);
    }
}

#[test]
fn discards_old_steps_from_full_window_but_keeps_action_totals() {
    let mut tree = create_tree(4, 0, 0);
    let half_capacity = tree.get_window_capacity() / 2;
    learn_actions(&mut tree, NONE, &vec![0; half_capacity]);
    let cursor = learn_actions(&mut tree, NONE, &vec![1; half_capacity + 10]);
    assert_eq!(
        compute_weights(&tree, &cursor, NO_FEATURES, LegalActions::Any),
        (vec![(1, half_capacity as f64 + 10.0)], PredictionSource::Exact)
    );
    assert_eq!(
        compute_weights(&tree, &cursor, NO_FEATURES, LegalActions::Only(&[0])),
        (vec![(0, half_capacity as f64)], PredictionSource::BackedOff)
    );
}

proptest! {
    #![proptest_config(create_proptest_config(4))]

    /// Feature 2 is constant for the first `constant_step_count` steps, so the slot layout changes during the
    /// test.
    #[test]
    fn computes_same_moments_from_cached_table_as_from_steps(
        seed: u64,
        constant_step_count in 500..2000_usize,
    ) {
        let mut steps = generate_steps(seed, 3000, |values, _, random_number| {
            if random_number % 3 == 0 { values[0] } else { random_number / 3 % 4 }
        });
        for step in &mut steps[..constant_step_count] {
            step.values[2] = 0;
        }
        let mut tree = create_tree(1, 2, 1);
        for batch in steps.chunks(200) {
            learn_steps(&mut tree, batch);
            let window = &tree.window;
            tree.statistics.count_candidates(window, tree.nodes.get_leaf_mut(ROOT));
            prop_assert!(!tree.statistics.get_candidates().is_empty());
            for candidate in tree.statistics.get_candidates() {
                let EqualityTest { column, code } = tree.statistics.slots.get_test(candidate.slot);
                let yes_steps = window.get_step_range().filter(|&step| window.get_row(step)[column] == code);
                let expected = Moments::from_histogram(&Leaf::from_steps(window, yes_steps).actions);
                prop_assert_eq!(candidate.yes_moments.step_count, expected.step_count);
                prop_assert_eq!(candidate.yes_moments.sum_of_squares, expected.sum_of_squares);
            }
        }
    }
}

#[test]
fn resumes_regrowth_exactly_after_load() {
    let steps = generate_steps(0, 4400, |values, _, random_number| {
        if random_number % 3 == 0 { random_number / 3 % 4 } else { values[0] ^ values[1] }
    });
    let (steps_before_save, steps_after_save) = steps.split_at(4097);
    let mut tree = create_tree(1000, 64, 8);
    learn_steps(&mut tree, steps_before_save);
    assert!(tree.regrowth.as_ref().is_some_and(|regrowth| regrowth.slice_count == 2));
    let mut loaded_tree: Tree = load_model(&save_model(&tree), &create_bounds()).unwrap();
    assert_eq!(learn_steps(&mut loaded_tree, steps_after_save), learn_steps(&mut tree, steps_after_save));
    assert!(tree.regrowth.is_none());
    assert_eq!(save_model(&loaded_tree), save_model(&tree));
}

#[test]
fn stops_restoring_when_job_is_cancelled() {
    let mut tree = create_tree(10, 0, 0);
    learn_steps(&mut tree, &generate_steps(0, 100, |values, _, _| values[0]));
    let job_context = JobContext::default();
    assert!(Tree::from_saved(tree.to_saved(), &create_bounds(), &job_context).is_some());
    job_context.cancel();
    assert!(Tree::from_saved(tree.to_saved(), &create_bounds(), &job_context).is_none());
}
