//! Tests that the games equal those of release 0.1.0, from which the fixture's digests were recorded.

use serde::Deserialize;
use wm_core::job::JobContext;

use super::support::{DEFAULT_WORLD, compute_digest, iter_instruction_sets};
use crate::{Board, BuiltinAgent, Player, Rules, Simulation, Variant, World};

const CASES: &str = include_str!("../../../../tests/compatibility/fixtures/released_games.jsonl");

/// One line of the fixture: the settings of a simulation, and the step count and digest of its log.
#[derive(Deserialize)]
struct ReleasedCase {
    agent: BuiltinAgent,
    rules: Variant,
    arrows: u64,
    max_steps: u64,
    world: Option<WorldRecord>,
    boards: Option<Vec<BoardRecord>>,
    seed: u64,
    slip: f64,
    #[serde(rename = "extra")]
    extra_features: Vec<String>,
    #[serde(rename = "first")]
    first_game: u64,
    #[serde(rename = "games")]
    game_count: u64,
    #[serde(rename = "steps")]
    step_count: usize,
    digest: u32,
}

#[derive(Clone, Copy, Deserialize)]
struct WorldRecord {
    size: [u64; 2],
    pits: f64,
    obstacles: f64,
    wumpuses: u64,
    gold: u64,
}

#[derive(Clone, Deserialize)]
struct BoardRecord {
    size: [u64; 2],
    pits: Vec<[i64; 2]>,
    wumpuses: Vec<[i64; 2]>,
    gold: Vec<[i64; 2]>,
    obstacles: Vec<[i64; 2]>,
}

impl From<WorldRecord> for World {
    fn from(WorldRecord { size: [width, height], pits, obstacles, wumpuses, gold }: WorldRecord) -> Self {
        Self { width, height, pits, obstacles, wumpuses, gold }
    }
}

impl From<BoardRecord> for Board {
    fn from(BoardRecord { size: [width, height], pits, wumpuses, gold, obstacles }: BoardRecord) -> Self {
        Self { width, height, pits, wumpuses, gold, obstacles }
    }
}

impl ReleasedCase {
    fn to_simulation(&self) -> Simulation {
        Simulation {
            rules: Rules {
                arrows: self.arrows,
                max_steps: Some(self.max_steps),
                ..Rules::from_variant(self.rules)
            },
            world: self.world.map_or(DEFAULT_WORLD, World::from),
            boards: self.boards.iter().flatten().cloned().map(Board::from).collect(),
            tries: 1,
            seed: self.seed,
            slip: self.slip,
            extra_features: self.extra_features.clone(),
        }
    }
}

#[test]
fn reproduces_the_released_games_with_every_instruction_set() {
    for line in CASES.lines() {
        let case: ReleasedCase = serde_json::from_str(line).unwrap();
        for instruction_set in iter_instruction_sets() {
            let mut simulator = case.to_simulation().create_simulator(&Player::Builtin(case.agent)).unwrap();
            simulator.instruction_set = instruction_set;
            let game_numbers = case.first_game..case.first_game + case.game_count;
            let log = simulator.play_games(case.seed, game_numbers, &JobContext::default()).unwrap();
            assert_eq!(log.step_count(), case.step_count, "{instruction_set:?} {line}");
            assert_eq!(compute_digest(&log), case.digest, "{instruction_set:?} {line}");
        }
    }
}
