//! Tests that every cell matches a model that learns step by step, with every available instruction set.

use std::cell::Cell;

use fearless_simd::Level;
use proptest::prelude::*;
use proptest::sample::select;
use wm_core::ids::NONE;
use wm_core::job::JobContext;
use wm_core::log::{Log, TransitionSequence};
use wm_core::testing::{create_proptest_config, generate_logs, iter_rows_with_episodes};
use wm_models::config::MarkovConfig;
use wm_models::markov::Markov;
use wm_models::model::Model;
use wm_models::prediction::State;

use super::{CellResult, Grid, GridJob, TestScore, TestSet, evaluate_grid};
use crate::testing::generate_grids;

struct ReplayResult {
    correct_count: i32,
    state_count: i32,
    peak_state_count: i32,
    byte_count: i64,
}

/// Trains a model on `log` step by step.
fn replay_log(config: MarkovConfig, log: &Log) -> ReplayResult {
    let mut model = Markov::from_config(config).unwrap();
    let mut cursors = vec![model.start_episode(NONE); log.episode_count()];
    let mut correct_count = 0;
    for (episode, transition, ends_episode) in iter_rows_with_episodes(log) {
        let cursor = &mut cursors[episode];
        let state = State::new(transition.state, &[]);
        if transition.action != NONE {
            let prediction = model.learn_step(cursor, state, transition.action);
            correct_count += i32::from(prediction.get_action() == Some(transition.action));
            model.advance_cursor(cursor, state, transition.action);
        }
        if ends_episode {
            model.end_episode(cursor, (transition.action == NONE).then_some(state), &JobContext::default());
        }
    }
    ReplayResult {
        correct_count,
        state_count: model.state_count() as i32,
        peak_state_count: model.peak_state_count() as i32,
        byte_count: model.count_bytes() as i64,
    }
}

fn compute_expected_cells(grid: &Grid, log: &Log) -> Vec<CellResult> {
    let unmerged = replay_log(grid.to_unmerged_config(), log);
    let compute_cell = |config| {
        let ReplayResult { correct_count, state_count, peak_state_count, byte_count } =
            replay_log(config, log);
        CellResult {
            gain: correct_count - unmerged.correct_count,
            state_count,
            peak_state_count,
            byte_difference: byte_count - unmerged.byte_count,
            test_difference: TestScore::default(),
        }
    };
    grid.iter_cell_configs().map(compute_cell).collect()
}

fn create_job<'a>(
    grid: &'a Grid,
    sequence: &'a TransitionSequence,
    test_set: Option<&'a TestSet>,
    job_context: &'a JobContext,
) -> GridJob<'a> {
    GridJob {
        grid,
        sequence,
        test_set,
        measures_training: true,
        simd_level: Level::new(),
        thread_count: 1,
        job_context,
    }
}

fn list_simd_levels() -> Vec<Level> {
    let native_level = Level::new();
    let lower_levels = cfg_select! {
        target_arch = "x86_64" => [
            native_level.as_avx2().map(Level::Avx2),
            native_level.as_sse4_2().map(Level::Sse4_2),
        ],
        _ => [None],
    };
    lower_levels.into_iter().flatten().chain([native_level, Level::baseline()]).collect()
}

#[test]
fn cells_match_step_by_step_replay() {
    let job_context = JobContext::default();
    let nonzero_gain_count = Cell::new(0);
    proptest!(create_proptest_config(80), |(
        grid in generate_grids(),
        log_spec in select(&[60, 400, 2500]).prop_flat_map(|row_count| generate_logs(row_count, row_count)),
    )| {
        let log = log_spec.build_log();
        let expected_cells = compute_expected_cells(&grid, &log);
        let sequence = TransitionSequence::new(&log, grid.history as usize, &job_context)?;
        let job = create_job(&grid, &sequence, None, &job_context);
        for (thread_count, simd_level) in (1..).zip(list_simd_levels()) {
            let result = evaluate_grid(GridJob { simd_level, thread_count, ..job })?;
            prop_assert_eq!(&result.cells, &expected_cells);
            prop_assert_eq!(result.repeat_count, log.count_repeats());
        }
        let cells_with_gain = expected_cells.iter().filter(|cell| cell.gain != 0);
        nonzero_gain_count.update(|count| count + cells_with_gain.count());
    });
    // The comparison is meaningful only if merging changes the predictions of many cells.
    assert!(nonzero_gain_count.get() > 1000);
}

/// The tests of `analysis` compare the scores of the native instruction set with those of models.
#[test]
fn computes_equal_test_scores_with_any_instruction_set_and_thread_count() {
    let job_context = JobContext::default();
    proptest!(create_proptest_config(10), |(
        grid in generate_grids(),
        training_spec in generate_logs(2500, 2500),
        test_spec in generate_logs(600, 600),
    )| {
        let log = training_spec.build_log();
        let test_set = TestSet::from_logs(&grid, &log, &test_spec.build_log(), &job_context)?.unwrap();
        let sequence = TransitionSequence::new(&log, grid.history as usize, &job_context)?;
        let job = create_job(&grid, &sequence, Some(&test_set), &job_context);
        let evaluate_cells = |simd_level, thread_count| {
            evaluate_grid(GridJob { simd_level, thread_count, ..job }).map(|result| result.cells)
        };
        let expected_cells = evaluate_cells(Level::new(), 1)?;
        for (thread_count, simd_level) in (2..).zip(list_simd_levels()) {
            prop_assert_eq!(&evaluate_cells(simd_level, thread_count)?, &expected_cells);
        }
    });
}
