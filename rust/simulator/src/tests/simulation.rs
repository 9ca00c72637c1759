//! Tests that the games do not depend on how they are divided among lanes, batches, threads and calls.

use std::assert_matches;
use std::collections::HashSet;
use std::ops::Range;

use wm_core::error::ErrorKind;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::Log;

use super::support::{DEFAULT_WORLD, VARIANTS, compute_digest, iter_instruction_sets};
use crate::{Advisor, BuiltinAgent, Game, Player, Rules, Simulation, Variant, World};

const SEED: u64 = 9;

fn create_simulation(variant: Variant, world: World) -> Simulation {
    let rules = Rules::from_variant(variant);
    Simulation {
        rules,
        world,
        boards: Vec::new(),
        tries: 1,
        seed: SEED,
        slip: 0.0,
        extra_features: Vec::new(),
    }
}

/// Plays the games, and checks that each was reported as progress.
fn play_games(
    simulation: &Simulation,
    agent: BuiltinAgent,
    game_numbers: Range<u64>,
    thread_count: usize,
) -> Log {
    let job_context = JobContext::default();
    let log =
        simulation.play_games(&Player::Builtin(agent), game_numbers, thread_count, &job_context).unwrap();
    assert_eq!(job_context.get_progress(), log.episode_count() as u64);
    log
}

/// Returns the number of distinct `ids`, and asserts that they first appear in the order 0, 1, 2 and so on.
fn count_sequential_ids(ids: impl Iterator<Item = Id>) -> usize {
    let mut id_count = 0;
    for id in ids {
        assert!(id as usize <= id_count);
        id_count = id_count.max(id as usize + 1);
    }
    id_count
}

#[test]
fn produces_the_same_log_with_any_thread_count() {
    let simulation = create_simulation(Variant::Paper, World { width: 20, height: 20, ..DEFAULT_WORLD });
    let serial_log = play_games(&simulation, BuiltinAgent::Explorer, 5..1000, 1);
    let parallel_log = play_games(&simulation, BuiltinAgent::Explorer, 5..1000, 3);
    assert_eq!(compute_digest(&parallel_log), compute_digest(&serial_log));
    assert_eq!(parallel_log.get_transition_ids(), serial_log.get_transition_ids());
    assert_eq!(parallel_log.get_transitions(), serial_log.get_transitions());
    assert_eq!(parallel_log.get_episode_name(0), "5");
}

#[test]
fn numbers_distinct_transitions_and_states_in_order_of_first_appearance() {
    let log = play_games(&create_simulation(Variant::Holder, DEFAULT_WORLD), BuiltinAgent::Random, 0..500, 1);
    let transitions = log.get_transitions();
    assert_eq!(count_sequential_ids(log.get_transition_ids().iter().copied()), transitions.len());
    let state_ids = transitions.iter().map(|transition| transition.state);
    assert_eq!(count_sequential_ids(state_ids), log.get_vocabulary().states.len());
    assert_eq!(transitions.iter().collect::<HashSet<_>>().len(), transitions.len());
    for episode in 0..log.episode_count() {
        let mut previous_action = NONE;
        for transition in log.get_episode_rows(episode).map(|row| log.get_transition(row)) {
            assert_eq!(transition.previous_action, previous_action);
            previous_action = transition.action;
        }
    }
}

#[test]
fn reuses_a_simulator_after_cancellation() {
    let cancelled_context = JobContext::default();
    cancelled_context.cancel();
    // Width 5 is played on bitboards, and width 40 on lane grids or, for few games, sequentially.
    for width in [5, 40] {
        let mut simulation = create_simulation(Variant::Paper, World { width, ..DEFAULT_WORLD });
        let mut simulator = simulation.create_simulator(&Player::Builtin(BuiltinAgent::Gambler)).unwrap();
        for (seed, game_numbers) in [(1, 0..200), (2, 7..30)] {
            let error =
                simulator.play_games(0, 0..50, &cancelled_context).err().expect("the job is cancelled");
            assert_matches!(error.get_kind(), ErrorKind::Cancelled);
            simulation.seed = seed;
            let actual_log =
                simulator.play_games(seed, game_numbers.clone(), &JobContext::default()).unwrap();
            let expected_log = play_games(&simulation, BuiltinAgent::Gambler, game_numbers, 1);
            assert_eq!(compute_digest(&actual_log), compute_digest(&expected_log));
        }
    }
}

#[test]
fn replays_games_that_exceed_the_batch_turn_limit() {
    const MAX_STEPS: usize = 17_000;
    let world = World { width: 31, height: 2, pits: 0.0, obstacles: 0.0, wumpuses: 0, gold: 1 };
    let mut simulation = create_simulation(Variant::Holder, world);
    simulation.rules.max_steps = Some(MAX_STEPS as u64);
    let mut logs = Vec::new();
    for instruction_set in iter_instruction_sets().take(2) {
        let mut simulator = simulation.create_simulator(&Player::Builtin(BuiltinAgent::Random)).unwrap();
        simulator.instruction_set = instruction_set;
        logs.push(simulator.play_games(0, 0..300, &JobContext::default()).unwrap());
    }
    let timeout_count = (0..300).filter(|&episode| logs[0].count_episode_steps(episode) == MAX_STEPS).count();
    assert!(timeout_count >= 2);
    assert!(logs.iter().all(|log| compute_digest(log) == compute_digest(&logs[0])));
}

#[test]
fn plays_the_same_games_on_large_boards_with_any_instruction_set() {
    let worlds = [
        World { width: 16, height: 16, pits: 0.03, ..DEFAULT_WORLD },
        World { width: 40, height: 3, pits: 0.0, obstacles: 0.1, wumpuses: 12, gold: 20 },
        World { width: 1, height: 9, pits: 0.1, obstacles: 0.0, wumpuses: 1, gold: 8 },
        World { width: 250, height: 250, pits: 0.002, obstacles: 0.0, wumpuses: 30, gold: 0 },
        World { width: 13, height: 14, pits: 1.0, obstacles: 0.5, wumpuses: 0, gold: 0 },
        World { width: 12, height: 12, pits: 0.2, obstacles: 1.0, wumpuses: 2, gold: 30 },
    ];
    let agents =
        [BuiltinAgent::Explorer, BuiltinAgent::Cautious, BuiltinAgent::Gambler, BuiltinAgent::Random];
    for (world_index, world) in worlds.into_iter().enumerate() {
        for (agent_index, agent) in agents.into_iter().enumerate() {
            for slip in [0.0, 0.1] {
                let mut simulation = create_simulation(VARIANTS[(world_index + agent_index) % 3], world);
                simulation.slip = slip;
                simulation.rules.arrows = 3;
                let mut digests = iter_instruction_sets().map(|instruction_set| {
                    let mut simulator = simulation.create_simulator(&Player::Builtin(agent)).unwrap();
                    simulator.instruction_set = instruction_set;
                    compute_digest(&simulator.play_games(SEED, 3..103, &JobContext::default()).unwrap())
                });
                let expected_digest = digests.next().unwrap();
                assert!(
                    digests.all(|digest| digest == expected_digest),
                    "world {world_index}, {agent:?}, {slip}"
                );
            }
        }
    }
}

#[test]
fn advisor_recommends_the_actions_of_the_simulated_agent() {
    for agent in [BuiltinAgent::Explorer, BuiltinAgent::Cautious, BuiltinAgent::Gambler, BuiltinAgent::Random]
    {
        for variant in VARIANTS {
            let simulation = create_simulation(variant, DEFAULT_WORLD);
            let log = play_games(&simulation, agent, 0..40, 1);
            let mut game = Game::new(simulation.rules);
            let mut advisor = Advisor::new(agent, simulation.rules);
            for episode in 0..log.episode_count() {
                game.start_in_world(&DEFAULT_WORLD, SEED, episode as u64);
                advisor.start_game(SEED, episode as u64).unwrap();
                for row in log.get_episode_rows(episode).take(log.count_episode_steps(episode)) {
                    let action_name = log.get_vocabulary().actions.get(log.get_transition(row).action);
                    let action = simulation.rules.parse_action(action_name).unwrap();
                    assert_eq!(advisor.recommend_action(&game, action).unwrap(), action);
                    game.apply_action(action);
                }
                assert_eq!(game.compute_score(), log.get_episodes().scores[episode]);
            }
        }
    }
}
