//! Tests that a log's beliefs do not depend on the instruction set.

use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::{Log, LogBuilder, Provenance};
use wm_core::random::{Rng, RngStream};
use wm_core::vocabulary::Feature;

use super::replayer::LogReplayer;
use crate::belief::BeliefTracker;
use crate::lanes::InstructionSet;
use crate::{BuiltinAgent, Player, Rules, Simulation, Variant, World};

fn assert_equal_beliefs(log: &Log, rules: Rules) {
    let job_context = JobContext::default();
    let compute_beliefs = |instruction_set| {
        let replayer = LogReplayer::new(log, rules, instruction_set, &job_context).unwrap();
        replayer
            .compute_beliefs(&mut BeliefTracker::new(rules), 0..log.episode_count(), &job_context)
            .unwrap()
    };
    let expected_beliefs = compute_beliefs(None);
    for instruction_set in InstructionSet::detect_available() {
        assert!(compute_beliefs(Some(instruction_set)) == expected_beliefs, "{instruction_set:?}");
    }
}

#[test]
fn computes_the_same_beliefs_with_every_instruction_set() {
    for variant in [Variant::Paper, Variant::Uci] {
        // The boards of width 9 are larger than the lanes' window.
        for (width, obstacles, wumpuses, game_count) in
            [(4, 0.0, 1, 300), (7, 0.1, 3, 300), (9, 0.05, 2, 100), (5, 0.0, 1, 2)]
        {
            let rules = Rules { arrows: 3, max_steps: Some(200), ..Rules::from_variant(variant) };
            let world = World { width, height: 5, pits: 0.05, obstacles, wumpuses, gold: 2 };
            let simulation = Simulation {
                rules,
                world,
                boards: Vec::new(),
                tries: 1,
                seed: 1,
                slip: 0.2,
                extra_features: Vec::new(),
            };
            let player = Player::Builtin(BuiltinAgent::Gambler);
            assert_equal_beliefs(
                &simulation.play_games(&player, 0..game_count, 1, &JobContext::default()).unwrap(),
                rules,
            );
        }
    }
}

#[test]
fn computes_the_same_beliefs_from_contradictory_percepts() {
    let rules = Rules { arrows: 2, ..Rules::from_variant(Variant::Holder) };
    let mut builder =
        LogBuilder::new(["stench", "breeze", "glitter", "bump", "scream"].map(Feature::from_name).into());
    // The player goes right and returns, with random percepts other than the bump.
    let script = [
        "shoot",
        "forward",
        "grab",
        "forward",
        "turn_left",
        "shoot",
        "turn_left",
        "forward",
        "shoot",
        "climb",
    ];
    let mut rng = Rng::new(0, RngStream::Agent, 0);
    for _ in 0..200 {
        for action_name in script {
            let vocabulary = builder.get_vocabulary_mut();
            let value_ids: Vec<Id> = (vocabulary.values.iter_mut().zip([2, 2, 2, 1, 2]))
                .map(|(labels, value_count)| labels.intern(&rng.next_below(value_count).to_string()))
                .collect();
            let state = vocabulary.states.intern(&value_ids);
            let action = vocabulary.actions.intern(action_name);
            builder.push(state, action);
        }
        builder.end_episode();
    }
    assert_equal_beliefs(&builder.build(Provenance::default()).unwrap(), rules);
}
