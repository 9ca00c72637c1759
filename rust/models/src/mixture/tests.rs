//! Tests of the mixture on synthetic players, and of its memory budget, saved form and determinism.
//!
//! The accuracy tests use fixed pseudo-random data sets, because their thresholds are statistical.

use std::collections::BTreeSet;

use fearless_simd::{Level, dispatch};
use proptest::prelude::*;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::job::JobContext;
use wm_core::testing::create_proptest_config;

use super::budget::{DEFAULT_BUDGET_BYTES, MIN_BUDGET_BYTES};
use super::layers::ForwardPass;
use super::math::{combine_hash, hash_pair};
use super::model::Mixture;
use super::revision::RevisionStage;
use crate::config::MixtureConfig;
use crate::evidence::{Condition, ModelInput};
use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::prediction::{ActionWeights, LegalActions, State, argmax_action};
use crate::testing::{assert_corruption_is_rejected_or_safe, load_model, save_model};

const EPISODE_LENGTH: usize = 20;

/// The feature values and the action of each step.
type Episode = Vec<(Vec<Id>, Id)>;

/// A pseudo-random number generator that hashes a counter.
#[derive(Default)]
struct CounterRng(u32);

impl CounterRng {
    fn sample_below(&mut self, bound: u32) -> u32 {
        self.0 += 1;
        (combine_hash(hash_pair(0, self.0), 0) % u64::from(bound)) as u32
    }
}

fn create_model(max_bytes: usize) -> Mixture {
    Mixture::from_config(MixtureConfig { max_bytes: Some(max_bytes as u64) }).unwrap()
}

fn create_state(values: &[Id]) -> State<'_> {
    State::new(UNSEEN, values)
}

fn create_bounds(feature_count: usize, action_count: usize) -> IdBounds {
    IdBounds { action_count, value_counts: vec![3; feature_count], ..IdBounds::default() }
}

/// Generates episodes whose features each have three equally likely values, and whose actions come from
/// `policy`.
fn generate_episodes(
    episode_count: usize,
    feature_count: usize,
    mut policy: impl FnMut(&[Id], &mut CounterRng) -> Id,
) -> Vec<Episode> {
    let mut rng = CounterRng::default();
    let mut generate_step = || {
        let values: Vec<Id> = (0..feature_count).map(|_| rng.sample_below(3)).collect();
        let action = policy(&values, &mut rng);
        (values, action)
    };
    (0..episode_count).map(|_| (0..EPISODE_LENGTH).map(|_| generate_step()).collect()).collect()
}

/// Learns `episodes`, and returns the online accuracy.
fn learn_episodes(model: &mut Mixture, episodes: &[Episode]) -> f64 {
    let mut correct_count = 0;
    for episode in episodes {
        let mut cursor = model.start_episode(NONE);
        for (values, action) in episode {
            let prediction = model.learn_step(&cursor, create_state(values), *action);
            correct_count += usize::from(prediction.matches_action(*action));
            model.advance_cursor(&mut cursor, create_state(values), *action);
        }
    }
    correct_count as f64 / episodes.iter().map(Vec::len).sum::<usize>() as f64
}

/// Learns `episodes`, and returns the online accuracy on their last quarter.
fn measure_final_accuracy(model: &mut Mixture, episodes: &[Episode]) -> f64 {
    let (warmup_episodes, final_episodes) = episodes.split_at(episodes.len() * 3 / 4);
    learn_episodes(model, warmup_episodes);
    learn_episodes(model, final_episodes)
}

#[test]
fn learns_action_cycle_within_one_episode() {
    let episodes: [Episode; 1] = [(0..15).map(|step| (Vec::new(), step % 3)).collect()];
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    learn_episodes(&mut model, &episodes);
    assert!(learn_episodes(&mut model, &episodes) > 0.9);
    assert!(model.count_bytes() < 200_000);
}

#[test]
fn finds_and_explains_informative_features() {
    let episodes = generate_episodes(100, 20, |values, _| (values[4] + values[17]) % 3);
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    assert!(measure_final_accuracy(&mut model, &episodes) > 0.97);
    let (values, _) = &episodes[0][5];
    let evidence =
        model.explain_prediction(&model.start_episode(NONE), create_state(values), LegalActions::Any);
    for index in [4, 17] {
        let expected = Condition::Is(ModelInput::Feature { index, lag: 0 }, values[index]);
        assert!(evidence[0].conditions.contains(&expected));
    }
}

#[test]
fn finds_pair_that_includes_untracked_feature() {
    let episodes = generate_episodes(250, 34, |values, _| (values[3] + values[32]) % 3);
    assert!(measure_final_accuracy(&mut create_model(DEFAULT_BUDGET_BYTES), &episodes) > 0.97);
}

#[test]
fn generalizes_policy_to_new_level() {
    // Feature 0 identifies the level, and the action depends on the sum of the other features.
    let mut episodes = generate_episodes(150, 4, |values, _| (values[1] + values[2] + values[3]) % 3);
    for (episode_index, episode) in (0..).zip(&mut episodes) {
        for (values, _) in episode {
            values[0] = episode_index / 50;
        }
    }
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    learn_episodes(&mut model, &episodes[..100]);
    assert_eq!(model.encoder.coarse_state.selected_mask, 0b1110);
    let mut correct_count = 0;
    for (values, action) in episodes[100..].iter().flatten() {
        let mut cursor = model.start_frozen_episode(NONE);
        model.advance_cursor(&mut cursor, create_state(&[2, 0, 0, 0]), 0);
        correct_count +=
            usize::from(model.predict_action(&cursor, create_state(values)).matches_action(*action));
    }
    assert!(correct_count > 950, "{correct_count} of 1000 predictions are correct");
}

#[test]
fn trains_pool_to_prefer_informative_context() {
    // Only the state is informative, so a pool with equal weights for all records would often be wrong.
    let episodes =
        generate_episodes(
            25,
            1,
            |values, rng| if rng.sample_below(10) == 0 { rng.sample_below(3) } else { values[0] },
        );
    let mut trained_model = create_model(DEFAULT_BUDGET_BYTES);
    learn_episodes(&mut trained_model, &episodes);
    trained_model.context_set.pool.blend_odds.value = 1e4;
    let mut reset_model = trained_model.clone();
    for index in 0..reset_model.context_set.pool.weights.len() {
        reset_model.context_set.pool.reset_weight(index);
    }
    let compute_probability = |model: &Mixture, value: Id| {
        let other_value = (value + 1) % 3;
        let mut cursor = model.start_frozen_episode(NONE);
        for _ in 0..3 {
            model.advance_cursor(&mut cursor, create_state(&[other_value]), other_value);
        }
        let mut weights = ActionWeights::new();
        model.compute_weights(&cursor, create_state(&[value]), LegalActions::Any, &mut weights);
        weights[value as usize].1 / weights.iter().map(|&(_, weight)| weight).sum::<f64>()
    };
    for value in 0..3 {
        let trained_probability = compute_probability(&trained_model, value);
        let reset_probability = compute_probability(&reset_model, value);
        assert!(trained_probability > 0.8, "the trained pool's probability is {trained_probability}");
        assert!(reset_probability < 0.7, "the reset pool's probability is {reset_probability}");
    }
}

#[test]
fn predicts_random_actions_at_chance_level() {
    let episodes = generate_episodes(100, 2, |_, rng| rng.sample_below(4));
    let accuracy = learn_episodes(&mut create_model(MIN_BUDGET_BYTES), &episodes);
    assert!((accuracy - 0.25).abs() < 0.03, "the accuracy is {accuracy}");
}

#[test]
fn adapts_to_policy_change_after_fast_path_applies() {
    let mut model = create_model(MIN_BUDGET_BYTES);
    learn_episodes(&mut model, &generate_episodes(150, 1, |values, _| values[0]));
    let changed_episodes = generate_episodes(12, 1, |values, _| (values[0] + 1) % 3);
    assert!(measure_final_accuracy(&mut model, &changed_episodes) > 0.95);
}

#[test]
fn predicts_retraced_path() {
    // Actions 0 and 1 are inverses, as are 2 and 3. The feature is 0 on the outbound path and 1 on the return
    // path.
    let mut rng = CounterRng::default();
    let mut generate_round_trip = || {
        let mut path = vec![rng.sample_below(4)];
        for _ in 0..9 {
            path.push(path[path.len() - 1] ^ [0, 2, 3][rng.sample_below(3) as usize]);
        }
        let outbound_steps = path.iter().map(|&action| (vec![0], action));
        let return_steps = path.iter().rev().map(|action| (vec![1], action ^ 1));
        outbound_steps.chain(return_steps).collect()
    };
    let episodes: Vec<Episode> = (0..160).map(|_| generate_round_trip()).collect();
    // The best possible accuracy is 1/3 on the outbound path and 1 on the return path.
    assert!(measure_final_accuracy(&mut create_model(DEFAULT_BUDGET_BYTES), &episodes) > 0.63);
}

#[test]
fn predicts_player_who_avoids_visited_locations() {
    // On a 5 x 5 torus, the player takes the first exit to an unvisited location. One move in five is random.
    let mut rng = CounterRng::default();
    let mut generate_walk = || {
        let mut path = vec![vec![rng.sample_below(5), rng.sample_below(5)]];
        let mut episode = Episode::new();
        for step in 0..25 {
            let location = path[step].clone();
            let neighbors = [(1, 0), (0, 1), (4, 0), (0, 4)]
                .map(|(x_offset, y_offset)| vec![(location[0] + x_offset) % 5, (location[1] + y_offset) % 5]);
            let first_unvisited = neighbors.iter().position(|neighbor| !path.contains(neighbor)).unwrap_or(0);
            let action = if rng.sample_below(5) == 0 { rng.sample_below(4) } else { first_unvisited as Id };
            path.push(neighbors[action as usize].clone());
            episode.push((location, action));
        }
        episode
    };
    let episodes: Vec<Episode> = (0..170).map(|_| generate_walk()).collect();
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    assert!(measure_final_accuracy(&mut model, &episodes) > 0.8);
    assert_eq!(model.encoder.location_map.location_count(), 25);
}

proptest! {
    #![proptest_config(create_proptest_config(3))]

    /// The action is deterministic for two feature values, which exercises the fast path, and random for the
    /// third.
    #[test]
    fn predicts_argmax_of_weights_and_learns_same_prediction(
        steps in proptest::collection::vec((0..3_u32, 0..200_u32), 1000..1200),
    ) {
        let mut model = create_model(MIN_BUDGET_BYTES);
        let mut cursor = model.start_episode(0);
        let mut learned_actions = BTreeSet::new();
        for (value, random_action) in steps {
            let action = if value > 0 { 0 } else { random_action };
            let values = [value];
            let state = create_state(&values);
            let mut weights = ActionWeights::new();
            let source = model.compute_weights(&cursor, state, LegalActions::Any, &mut weights);
            let prediction = model.predict_action(&cursor, state);
            prop_assert_eq!(prediction.get_action(), argmax_action(&weights));
            prop_assert_eq!(prediction.get_source(), source);
            prop_assert_eq!(weights.len(), learned_actions.len());
            prop_assert!(weights.iter().all(|(action, _)| learned_actions.contains(action)));
            prop_assert!(weights.iter().all(|&(_, weight)| weight > 0.0));

            weights.clear();
            model.compute_weights(&cursor, state, LegalActions::Only(&[action, 500, UNSEEN]), &mut weights);
            prop_assert_eq!(argmax_action(&weights), learned_actions.get(&action).copied());

            prop_assert_eq!(model.learn_step(&cursor, state, action), prediction);
            learned_actions.insert(action);
            model.advance_cursor(&mut cursor, state, action);
        }
    }
}

#[test]
fn stays_within_budget_and_resumes_exactly_after_eviction() {
    let episodes =
        generate_episodes(
            300,
            8,
            |values, rng| if values[0] > 0 { values[1] } else { rng.sample_below(50_000) },
        );
    let mut model = create_model(MIN_BUDGET_BYTES);
    let mut has_evicted = false;
    for episode in episodes[..250].chunks(1) {
        let previous_state_count = model.state_count();
        learn_episodes(&mut model, episode);
        has_evicted |= model.state_count() < previous_state_count;
        assert!(model.count_bytes() <= MIN_BUDGET_BYTES);
    }
    assert!(has_evicted);
    let mut loaded_model: Mixture = load_model(&save_model(&model), &create_bounds(8, 50_000)).unwrap();
    let later_episodes = [&episodes[250..], &episodes[..120]].concat();
    assert!(learn_episodes(&mut model, &later_episodes) > 0.6);
    learn_episodes(&mut loaded_model, &later_episodes);
    assert_eq!(save_model(&loaded_model), save_model(&model));
}

#[test]
fn rejects_or_tolerates_corrupt_saved_model() {
    let episodes = generate_episodes(2, 1, |values, rng| values[0] + rng.sample_below(2));
    let mut model = create_model(MIN_BUDGET_BYTES);
    learn_episodes(&mut model, &episodes);
    model.revision_stage = RevisionStage::Waiting { remaining_steps: 5 };
    assert_corruption_is_rejected_or_safe(&model, &create_bounds(1, 4), |mut model| {
        learn_episodes(&mut model, &episodes[..1]);
    });
}

#[test]
fn stops_restoring_when_job_is_cancelled() {
    let mut model = create_model(MIN_BUDGET_BYTES);
    learn_episodes(&mut model, &generate_episodes(2, 1, |values, _| values[0]));
    let job_context = JobContext::default();
    assert!(Mixture::from_saved(model.to_saved(), &create_bounds(1, 3), &job_context).is_some());
    job_context.cancel();
    assert!(Mixture::from_saved(model.to_saved(), &create_bounds(1, 3), &job_context).is_none());
}

#[test]
fn resumes_revision_exactly_after_clone_or_load() {
    let episodes =
        generate_episodes(130, 12, |values, rng| (values[4] + values[7] + rng.sample_below(5) / 4) % 3);
    let one_step_episodes: Vec<Episode> = episodes.concat().into_iter().map(|step| vec![step]).collect();
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    learn_episodes(&mut model, &one_step_episodes[..1000]);
    let mut resumed_model = model.clone();
    let mut search_step_count = 0;
    let mut backfill_step_count = 0;
    for (index, episode) in one_step_episodes[1000..1200].chunks(1).enumerate() {
        learn_episodes(&mut model, episode);
        learn_episodes(&mut resumed_model, episode);
        match resumed_model.revision_stage {
            RevisionStage::Waiting { .. } => continue,
            RevisionStage::Searching { .. } => search_step_count += 1,
            RevisionStage::Backfilling { .. } => backfill_step_count += 1,
        }
        match index % 6 {
            0 => resumed_model = resumed_model.clone(),
            3 => resumed_model = load_model(&save_model(&resumed_model), &create_bounds(12, 3)).unwrap(),
            _ => {}
        }
    }
    assert!(search_step_count >= 6, "the search took {search_step_count} steps");
    assert!(backfill_step_count >= 6, "the backfill took {backfill_step_count} steps");
    assert_eq!(save_model(&resumed_model), save_model(&model));
}

#[test]
fn trains_same_weights_with_every_instruction_set() {
    let mut model = create_model(MIN_BUDGET_BYTES);
    learn_episodes(&mut model, &generate_episodes(5, 3, |values, rng| values[0] + rng.sample_below(3)));
    let network = &model.context_set.network;
    let train_weights = |level: Level| {
        let mut layers = network.layers.clone();
        let mut pass = ForwardPass::default();
        for buffered in network.examples.iter() {
            dispatch!(level, simd => {
                layers.run_forward_pass_simd(simd, &buffered.example, &mut pass);
                layers.run_backward_pass_simd(simd, &buffered.example, &mut pass, 1.0, None);
            });
        }
        (layers.counts.weights, layers.inputs.weights)
    };
    assert!(train_weights(Level::new()) == train_weights(Level::baseline()));
}

#[test]
fn adapts_within_frozen_episode_without_changing_model() {
    // Each episode adds its own offset to the feature's value, so only counts from that episode are
    // informative.
    let mut step_index = 0;
    let episodes = generate_episodes(200, 1, |values, _| {
        let offset = (hash_pair(0, step_index / EPISODE_LENGTH as u32) % 3) as Id;
        step_index += 1;
        (values[0] + offset) % 3
    });
    let mut model = create_model(DEFAULT_BUDGET_BYTES);
    learn_episodes(&mut model, &episodes[..180]);
    let saved_bytes = save_model(&model);
    let mut correct_count = 0;
    for episode in &episodes[180..] {
        let mut cursor = model.start_frozen_episode(NONE);
        for (values, action) in episode {
            let prediction = model.predict_action(&cursor, create_state(values));
            correct_count += usize::from(prediction.matches_action(*action));
            model.advance_cursor(&mut cursor, create_state(values), *action);
        }
    }
    assert!(correct_count > 350, "{correct_count} of 400 predictions are correct");
    assert_eq!(save_model(&model), saved_bytes);
}
