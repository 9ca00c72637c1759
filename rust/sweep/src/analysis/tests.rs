//! Tests that every metric of an analysis equals that of a model that learns and then evaluates the logs.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use wm_core::ids::NONE;
use wm_core::job::JobContext;
use wm_core::log::{Log, LogBuilder, Provenance};
use wm_core::testing::{create_proptest_config, generate_logs};
use wm_core::vocabulary::Feature;
use wm_models::config::{MergeUnit, ModelConfig};
use wm_models::training::Learner;

use super::{Analysis, LogPair};
use crate::engine::Grid;
use crate::metrics::{Metrics, TestMetrics};
use crate::testing::generate_grids;

const LOG_LOSS_TOLERANCE: f64 = 1e-11;

/// Returns a copy of `source` with the second feature `parity`, which is that of the row index. With
/// `adds_legal_actions`, only two actions are legal at each step, one of which is the step's action.
fn extend_log(source: &Log, adds_legal_actions: bool) -> Log {
    let labels = source.get_vocabulary();
    let mut builder = LogBuilder::new(vec![Feature::from_name("parity"), Feature::from_name("state")]);
    for episode in 0..source.episode_count() {
        for row in source.get_episode_rows(episode) {
            let transition = source.get_transition(row);
            let action_label = (transition.action != NONE).then(|| labels.actions.get(transition.action));
            let state_label = labels.values[0].get(labels.states.get(transition.state)[0]);
            let vocabulary = builder.get_vocabulary_mut();
            let values = [
                vocabulary.values[0].intern(&(row % 2).to_string()),
                vocabulary.values[1].intern(state_label),
            ];
            let state = vocabulary.states.intern(&values);
            let action = action_label.map_or(NONE, |label| vocabulary.actions.intern(label));
            builder.push(state, action);
            if adds_legal_actions {
                let table = builder.get_legal_actions_mut();
                let list_id = action_label
                    .map_or(NONE, |label| table.intern_list(&[label.into(), (row % 5).to_string()]));
                table.list_ids.push(list_id);
            }
        }
        builder.end_episode();
    }
    builder.build(Provenance::default()).unwrap()
}

/// Asserts that the baseline and the cells of `grid` have the metrics of their `Learner`s, and returns those
/// metrics.
fn assert_matches_learners(grid: &Grid, features: Option<&[String]>, logs: LogPair) -> Metrics {
    let job_context = JobContext::default();
    let analysis = Analysis { features: features.map(Vec::from), grid: grid.clone(), models: Vec::new() };
    let metrics = analysis.measure_logs(logs, 2, &job_context).unwrap();
    let baseline = &metrics.baselines[0];
    let test_log = logs.test_log.unwrap();
    assert_eq!(baseline.test_step_count as usize, test_log.step_count());
    assert_eq!(baseline.majority_count as u64, logs.training_log.count_actions().into_iter().max().unwrap());
    assert_eq!(metrics.cells.len(), grid.cell_count());

    let assert_matches_config = |config, correct_count: i32, byte_count: i64, test: TestMetrics| {
        let mut learner = Learner::new(ModelConfig::Markov(config), features).unwrap();
        let online_counts = learner.learn_log(logs.training_log, &job_context).unwrap();
        let expected = learner.evaluate_log(test_log, &job_context).unwrap();
        let expected_log_loss = expected.total_log_loss / test_log.step_count() as f64;
        assert_eq!(correct_count as u64, online_counts.correct);
        assert_eq!(byte_count as usize, learner.count_bytes());
        assert_eq!(test.correct_count as u64, expected.counts.correct);
        assert!(
            (test.log_loss - expected_log_loss).abs() < LOG_LOSS_TOLERANCE,
            "the log loss is {}, expected {expected_log_loss}",
            test.log_loss
        );
    };
    assert_matches_config(
        grid.to_unmerged_config(),
        baseline.correct_count,
        baseline.byte_count,
        baseline.test,
    );
    for (config, cell) in grid.iter_cell_configs().zip(&metrics.cells) {
        assert_matches_config(config, cell.correct_count, cell.byte_count, cell.test);
    }

    let test_only_logs = LogPair { measures_training: false, ..logs };
    let test_only_metrics = analysis.measure_logs(test_only_logs, 1, &job_context).unwrap();
    assert!(
        test_only_metrics.cells.iter().map(|cell| cell.test).eq(metrics.cells.iter().map(|cell| cell.test))
    );
    metrics
}

fn create_small_grid() -> Grid {
    Grid {
        alphas: vec![1, 3],
        thresholds: vec![1, 5],
        history: 1,
        backoff: true,
        unit: MergeUnit::Episodes,
        schedules: Vec::new(),
    }
}

#[test]
fn held_out_metrics_match_learners() {
    let changed_cell_count = Cell::new(0);
    proptest!(create_proptest_config(100), |(
        grid in generate_grids(),
        training_spec in select(&[40, 400, 2500]).prop_flat_map(|row_count| generate_logs(row_count, row_count)),
        test_spec in generate_logs(1, 600),
        tests_on_training_log in proptest::bool::weighted(0.2),
    )| {
        let training_log = &training_spec.build_log();
        let test_log = if tests_on_training_log { training_log } else { &test_spec.build_log() };
        let metrics = assert_matches_learners(&grid, None, LogPair { training_log, test_log: Some(test_log), measures_training: true });
        let baseline_count = metrics.baselines[0].test.correct_count;
        let changed_cells = metrics.cells.iter().filter(|cell| cell.test.correct_count != baseline_count);
        changed_cell_count.update(|count| count + changed_cells.count());
    });
    // The comparison is meaningful only if merging changes the test predictions of many cells.
    assert!(changed_cell_count.get() > 500);
}

#[test]
fn applies_features_and_legal_actions_to_both_logs() {
    proptest!(create_proptest_config(40), |(
        training_spec in generate_logs(100, 300),
        test_spec in generate_logs(50, 200),
        has_legal_actions in any::<[bool; 2]>(),
        features in select(&[None, Some("state"), Some("parity")]),
    )| {
        let training_log = &extend_log(&training_spec.build_log(), has_legal_actions[0]);
        let test_log = Some(&extend_log(&test_spec.build_log(), has_legal_actions[1]));
        let features = features.map(|name| [name.to_string()]);
        let features = features.as_ref().map(|names| &names[..]);
        assert_matches_learners(&create_small_grid(), features, LogPair { training_log, test_log, measures_training: true });
    });
}

#[test]
fn models_replace_cells_with_and_without_test_log() {
    let job_context = JobContext::default();
    proptest!(create_proptest_config(10), |(
        training_spec in generate_logs(100, 300),
        test_spec in generate_logs(50, 200),
    )| {
        let training_log = &training_spec.build_log();
        let test_log = test_spec.build_log();
        let create_learner = |config| Learner::new(ModelConfig::Markov(config), None).unwrap();
        let grid = create_small_grid();
        let models = grid.iter_cell_configs().map(create_learner).collect();
        let analyses = [Vec::new(), models].map(|models| Analysis { features: None, grid: grid.clone(), models });
        for test_log in [None, Some(&test_log)] {
            let logs = LogPair { training_log, test_log, measures_training: true };
            let grid_metrics = analyses[0].measure_logs(logs, 1, &job_context)?;
            let model_metrics = analyses[1].measure_logs(logs, 1, &job_context)?;
            prop_assert_eq!(model_metrics.cells.len(), grid.cell_count());
            for (cell, model) in grid_metrics.cells.iter().zip(&model_metrics.cells) {
                prop_assert_eq!(cell.byte_count, model.byte_count);
                prop_assert_eq!(cell.test.correct_count, model.test.correct_count);
                if test_log.is_some() {
                    prop_assert!((cell.test.log_loss - model.test.log_loss).abs() < LOG_LOSS_TOLERANCE);
                } else {
                    prop_assert!(cell.test.log_loss.is_nan() && model.test.log_loss.is_nan());
                }
            }
        }
    });
}

#[test]
fn rejects_test_log_without_a_training_feature() {
    proptest!(create_proptest_config(1), |(log_spec in generate_logs(20, 20))| {
        let test_log = log_spec.build_log();
        let logs = LogPair { training_log: &extend_log(&test_log, false), test_log: Some(&test_log), measures_training: true };
        let analysis = Analysis { features: None, grid: create_small_grid(), models: Vec::new() };
        let error = analysis.measure_logs(logs, 1, &JobContext::default()).err().unwrap();
        prop_assert!(error.to_string().contains("needs the feature"));
    });
}
