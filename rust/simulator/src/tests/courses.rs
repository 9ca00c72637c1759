//! Tests of the rules that come from the courses' simulators: the score floor, skipped turns and tries.

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::random::Rng;

use super::support::{compute_digest, iter_instruction_sets};
use crate::{Action, Agent, BuiltinAgent, Observation, Player, Rules, Simulation, Variant, World};

const EMPTY_WORLD: World = World { width: 31, height: 2, pits: 0.0, obstacles: 0.0, wumpuses: 0, gold: 1 };

fn create_simulation(rules: Rules, world: World) -> Simulation {
    Simulation { rules, world, boards: Vec::new(), tries: 1, seed: 4, slip: 0.0, extra_features: Vec::new() }
}

/// Plays the given choices, and then turns left until the game is over.
struct ScriptedAgent(std::vec::IntoIter<Action>);

impl Agent for ScriptedAgent {
    fn start_game(&mut self, _game_number: u64) -> Result<()> {
        Ok(())
    }

    fn choose_action(&mut self, _observation: Observation, _rng: &mut Rng) -> Result<Option<Action>> {
        Ok(Some(self.0.next().unwrap_or(Action::TURN_LEFT)))
    }

    fn observe_action(&mut self, action: Action) -> Result<()> {
        assert_ne!(action, Action::SKIP);
        Ok(())
    }
}

/// Plays one game in which each action of `runs` is repeated. Returns the step count, score and outcome.
fn play_runs(rules: Rules, runs: &[(Action, usize)]) -> (usize, f64, String) {
    let choices: Vec<_> = runs.iter().flat_map(|&(action, count)| vec![action; count]).collect();
    let log = create_simulation(rules, EMPTY_WORLD)
        .play_with_agent(&mut ScriptedAgent(choices.into_iter()), 0..1, &JobContext::default())
        .unwrap();
    let episodes = log.get_episodes();
    (log.step_count(), episodes.scores[0], episodes.outcome_labels.get(episodes.outcome_ids[0]).to_owned())
}

#[test]
fn ends_a_uci_game_when_its_score_is_below_the_floor() {
    let rules = Rules::from_variant(Variant::Uci);
    let timeout = || "timeout".to_owned();
    assert_eq!(play_runs(rules, &[]), (1001, -1001.0, timeout()));
    assert_eq!(play_runs(rules, &[(Action::SHOOT, 2)]), (991, -1001.0, timeout()));
    assert_eq!(play_runs(rules, &[(Action::GRAB, 995), (Action::SHOOT, 1)]), (996, -1006.0, timeout()));
    assert_eq!(play_runs(rules, &[(Action::GRAB, 1000), (Action::CLIMB, 1)]), (1001, -1001.0, "left".into()));
}

#[test]
fn keeps_the_uci_game_length_under_other_costs_and_arrows() {
    let rules = Rules { arrows: 5, action_cost: 0.0, ..Rules::from_variant(Variant::Uci) };
    assert_eq!(play_runs(rules, &[(Action::SHOOT, 5)]), (991, -55.0, "timeout".into()));
}

#[test]
fn replaces_the_score_floor_by_max_steps() {
    for max_steps in [5, 1000, 1500] {
        let rules = Rules { max_steps: Some(max_steps), ..Rules::from_variant(Variant::Uci) };
        assert_eq!(play_runs(rules, &[(Action::SHOOT, 1)]).0, max_steps as usize);
    }
}

#[test]
fn applies_the_score_floor_with_every_instruction_set() {
    let simulation = create_simulation(Rules::from_variant(Variant::Uci), EMPTY_WORLD);
    let play_games = |instruction_set| -> Log {
        let mut simulator = simulation.create_simulator(&Player::Builtin(BuiltinAgent::Random)).unwrap();
        simulator.instruction_set = instruction_set;
        simulator.play_games(0, 0..300, &JobContext::default()).unwrap()
    };
    let expected_log = play_games(None);
    assert_eq!((0..300).map(|episode| expected_log.count_episode_steps(episode)).max(), Some(991));
    for instruction_set in iter_instruction_sets() {
        assert_eq!(compute_digest(&play_games(instruction_set)), compute_digest(&expected_log));
    }
}

#[test]
fn charges_a_skipped_turn_without_recording_a_step() {
    let rules = Rules::from_variant(Variant::Uci);
    assert_eq!(play_runs(rules, &[(Action::SKIP, 3), (Action::CLIMB, 1)]), (1, -4.0, "left".into()));
    assert_eq!(play_runs(rules, &[(Action::SKIP, 1)]), (1000, -1001.0, "timeout".into()));
    assert_eq!(play_runs(rules, &[(Action::SKIP, 2000)]), (0, -1001.0, "timeout".into()));
    let rules = Rules { max_steps: Some(7), ..rules };
    assert_eq!(play_runs(rules, &[(Action::GRAB, 2), (Action::SKIP, 9)]), (2, -7.0, "timeout".into()));
}

#[test]
fn repeats_each_board_for_every_try() {
    let world = World { width: 4, height: 4, pits: 0.2, obstacles: 0.0, wumpuses: 1, gold: 1 };
    let get_scores = |tries: u64| {
        let simulation =
            Simulation { tries, ..create_simulation(Rules::from_variant(Variant::Holder), world) };
        let player = Player::Builtin(BuiltinAgent::Gambler);
        let log = simulation.play_games(&player, 0..50 * tries, 1, &JobContext::default()).unwrap();
        log.get_episodes().scores.clone()
    };
    let expected_scores: Vec<_> = get_scores(1).into_iter().flat_map(|score| [score; 3]).collect();
    assert_eq!(get_scores(3), expected_scores);
}
