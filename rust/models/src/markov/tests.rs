//! Tests that the Markov model's optimized learning and scoring match their step-by-step definitions.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::testing::{LogSpec, create_proptest_config, generate_logs, iter_rows_with_episodes};

use super::Markov;
use crate::bulk::{BulkInput, PredictionRecord, Scoring};
use crate::config::{MarkovConfig, MergePolicy, MergeUnit};
use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::prediction::{Prediction, State};
use crate::score::Scorer;
use crate::testing::assert_scores_match_weights;

fn generate_schedules() -> impl Strategy<Value = Vec<(u64, u64)>> {
    let merges =
        proptest::collection::btree_map(prop_oneof![1..30_u64, 1..9000_u64], select(&[0, 1, 4, 60]), 1..20);
    merges.prop_map(Vec::from_iter)
}

fn generate_configs() -> impl Strategy<Value = MarkovConfig> {
    let units = select(&[MergeUnit::Episodes, MergeUnit::Steps]);
    let rare_merges = (select(&[1, 7, 200]), select(&[1, 4, 60]), units.clone())
        .prop_map(|(alpha, threshold, unit)| Some(MergePolicy::Rare { alpha, threshold, unit }));
    let schedules =
        (generate_schedules(), units).prop_map(|(merges, unit)| Some(MergePolicy::Schedule { merges, unit }));
    let best_first_merges =
        select(&[3, 30]).prop_map(|max_states| Some(MergePolicy::BestFirst { max_states }));
    let merges = prop_oneof![2 => Just(None), 2 => rare_merges, 2 => schedules, 1 => best_first_merges];
    (
        select(&[0, 1, 1, 2]),
        proptest::bool::weighted(0.67),
        any::<bool>(),
        proptest::bool::weighted(0.25),
        merges,
    )
        .prop_map(|(history, backoff, arcs, per_player, merge)| MarkovConfig {
            history,
            backoff,
            arcs,
            per_player,
            merge,
        })
}

/// Generates a log, and the number of its states that map to each state of the model.
fn generate_batches() -> impl Strategy<Value = (LogSpec, Id)> {
    let logs = select(&[200, 3000, 15_000]).prop_flat_map(|row_count| generate_logs(row_count, row_count));
    (logs, select(&[1, 1, 2]))
}

/// Learns `log` through `learn_step`, and adds each row to `record`.
fn learn_step_by_step(model: &mut Markov, log: &Log, states: &[Id], record: &mut PredictionRecord) {
    let mut cursors: Vec<_> =
        (0..log.episode_count()).map(|episode| model.start_episode(log.get_player(episode))).collect();
    let mut scorer = Scorer::new(1, true);
    for (episode, transition, ends_episode) in iter_rows_with_episodes(log) {
        let cursor = &mut cursors[episode];
        let state = State::new(states[transition.state as usize], &[]);
        let mut prediction = Prediction::NONE;
        let mut probability = 1.0;
        if transition.action != NONE {
            if let Some(Scoring { known_action_count, .. }) = &mut record.scoring {
                let score = model.score_action(cursor, state, transition.action, &mut scorer);
                probability = score.compute_probability(*known_action_count);
                record.top_k_correct_count += u64::from(score.is_in_top_k);
                *known_action_count = (transition.action as usize + 1).max(*known_action_count);
            }
            prediction = model.predict_action(cursor, state);
            assert_eq!(model.learn_step(cursor, state, transition.action), prediction);
            model.advance_cursor(cursor, state, transition.action);
            record.counts.add_prediction(prediction, transition.action, 1);
        }
        record.predictions.stored.push(prediction);
        record.probabilities.stored.extend(record.scoring.map(|_| probability));
        if ends_episode {
            model.end_episode(cursor, (transition.action == NONE).then_some(state), &JobContext::default());
        }
    }
}

fn serialize_model(model: &Markov) -> Vec<u8> {
    postcard::to_vec(&model.to_saved()).unwrap()
}

#[test]
fn bulk_learning_matches_step_by_step_learning() {
    let job_context = JobContext::default();
    let deferred_batch_count = Cell::new(0);
    proptest!(create_proptest_config(200), |(
        config in generate_configs(),
        batches in proptest::collection::vec(generate_batches(), 2),
        is_scored in proptest::bool::weighted(0.4),
    )| {
        let scoring = (is_scored && !config.per_player).then_some(Scoring { top_k: 1, known_action_count: 2, ranking_width: 0 });
        let mut expected_model = Markov::from_config(config)?;
        let mut bulk_model = expected_model.clone();
        for (log_spec, states_per_id) in batches {
            let log = log_spec.build_log();
            let vocabulary = log.get_vocabulary();
            let states: Vec<_> = (0..vocabulary.states.len() as Id).map(|id| id / states_per_id).collect();
            let actions: Vec<_> = (0..vocabulary.actions.len() as Id).collect();
            let episodes = 0..log.episode_count();
            let input =
                BulkInput { log: &log, episodes, states: &states, actions: &actions, players: &[0, 1] };
            let mut record = PredictionRecord::new(scoring);
            bulk_model.learn_bulk(&input, &mut record, &job_context).unwrap()?;

            let mut expected = PredictionRecord::new(scoring);
            learn_step_by_step(&mut expected_model, &log, &states, &mut expected);
            let expected_predictions = expected.predictions.collect_by_step(&log, &job_context)?;
            prop_assert!(record.predictions.collect_by_step(&log, &job_context)? == expected_predictions);
            prop_assert!(record.probabilities.stored == expected.probabilities.stored);
            prop_assert_eq!(record.top_k_correct_count, expected.top_k_correct_count);
            prop_assert_eq!(record.counts, expected.counts);
            prop_assert!(serialize_model(&bulk_model) == serialize_model(&expected_model));
            prop_assert_eq!(bulk_model.count_bytes(), expected_model.count_bytes());
            prop_assert_eq!(bulk_model.peak_state_count(), expected_model.peak_state_count());
            deferred_batch_count.update(|count| count + usize::from(record.predictions.recompute.is_some()));
        }
    });
    // The 400 batches must exercise both deferred and stored predictions.
    assert!((130..340).contains(&deferred_batch_count.get()));
}

#[test]
fn scores_match_weights() {
    let rare_merge = MergePolicy::Rare { alpha: 3, threshold: 150, unit: MergeUnit::Episodes };
    for merge in [None, Some(rare_merge), Some(MergePolicy::BestFirst { max_states: 5 })] {
        for (history, backoff, per_player) in [(0, false, true), (1, true, false), (1, true, true)] {
            let config = MarkovConfig { history, backoff, arcs: false, per_player, merge: merge.clone() };
            assert_scores_match_weights(Markov::from_config(config).unwrap());
        }
    }
}

#[test]
fn stops_loading_when_cancelled() {
    let state_count = 40_000;
    let config = MarkovConfig { history: 0, backoff: true, arcs: false, per_player: false, merge: None };
    let mut model = Markov::from_config(config).unwrap();
    let cursor = model.start_episode(NONE);
    for state in 0..state_count {
        model.learn_step(&cursor, State::new(state as Id, &[]), 0);
    }
    let bounds = IdBounds { action_count: 1, state_count, ..IdBounds::default() };
    let job_context = JobContext::default();
    assert!(Markov::from_saved(model.to_saved(), &bounds, &job_context).is_some());
    job_context.cancel();
    assert!(Markov::from_saved(model.to_saved(), &bounds, &job_context).is_none());
}
