//! Tests of the rules of play, by scripted games and by invariants of random games.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use wm_core::testing::create_proptest_config;

use super::support::{DEFAULT_WORLD, VARIANTS};
use crate::{Board, Game, ObservationField, Outcome, Rules, Variant, World, select_fields};

fn get_feature_code(game: &Game, feature_name: &str) -> u64 {
    ObservationField::from_name(game.get_rules(), feature_name)
        .unwrap()
        .extract_code(game.get_observation().into())
}

/// Formats the player's coordinates, followed by every feature whose value is not 0 or unknown.
fn format_observation(game: &Game) -> String {
    let mut parts = vec![format!("{},{}", get_feature_code(game, "x"), get_feature_code(game, "y"))];
    for field in select_fields(game.get_rules(), &[]).unwrap() {
        match (field.name, &*field.format_label(game.get_observation().into())) {
            ("x" | "y", _) | (_, "0" | "unknown") => {}
            (name, "1") => parts.push(name.into()),
            (name, label) => parts.push(format!("{name}={label}")),
        }
    }
    parts.join(" ")
}

/// Applies each action of `script` and checks the observation after it. Returns the outcome and the score.
fn play_script(rules: Rules, board: &Board, script: &[(&str, &str)]) -> (Option<Outcome>, f64) {
    let mut game = Game::new(rules);
    game.start_on_board(board).unwrap();
    for (step, &(action_name, expected_observation)) in script.iter().enumerate() {
        game.apply_named_action(action_name).unwrap();
        assert_eq!(format_observation(&game), expected_observation, "after step {step}, {action_name}");
    }
    (game.get_outcome(), game.compute_score())
}

/// Returns this board, where S is the start, # an obstacle, W the wumpuses, G the gold and P a pit:
///
/// ```text
/// .  #  .  .
/// S  .  WG P
/// ```
fn create_corridor_board(wumpus_count: usize) -> Board {
    Board {
        width: 4,
        height: 2,
        pits: vec![[4, 1]],
        wumpuses: vec![[3, 1]; wumpus_count],
        gold: vec![[3, 1]],
        obstacles: vec![[2, 2]],
    }
}

#[test]
fn scores_a_win_under_the_paper_rules() {
    let script = [
        ("move_down", "1,1 bump adj_down=obstacle"),
        ("shoot_right", "1,1 scream adj_down=obstacle"),
        ("move_right", "2,1 stench adj_left=visited"),
        ("move_up", "2,1 stench bump adj_up=obstacle adj_left=visited"),
        ("shoot_right", "2,1 scream adj_up=obstacle adj_left=visited"),
        ("shoot_right", "2,1 adj_up=obstacle adj_left=visited"),
        ("move_right", "3,1 breeze glitter adj_left=visited"),
        ("climb", "3,1 breeze glitter adj_left=visited"),
        ("grab", "3,1 breeze has_gold adj_left=visited"),
        ("move_left", "2,1 has_gold adj_up=obstacle adj_right=visited adj_left=visited"),
        ("move_left", "1,1 has_gold adj_down=obstacle adj_right=visited"),
        ("climb", "1,1 has_gold adj_down=obstacle adj_right=visited"),
    ];
    let rules = Rules { arrows: 2, ..Rules::from_variant(Variant::Paper) };
    let expected_score = 1000.0 - 10.0 - 2.0 * 10.0;
    assert_eq!(play_script(rules, &create_corridor_board(2), &script), (Some(Outcome::Gold), expected_score));
}

#[test]
fn scores_a_death_under_the_textbook_rules() {
    let script = [
        ("turn_right", "1,1 facing=down"),
        ("forward", "1,1 bump facing=down"),
        ("turn_left", "1,1 facing=right"),
        ("shoot", "1,1 scream facing=right"),
        ("forward", "2,1 stench facing=right"),
        ("forward", "3,1 stench breeze glitter facing=right"),
        ("grab", "3,1 stench breeze has_gold facing=right"),
        ("forward", "4,1 stench has_gold facing=right"),
    ];
    for (variant, expected_score) in [(Variant::Holder, -1017.0), (Variant::Uci, -1018.0)] {
        let result = play_script(Rules::from_variant(variant), &create_corridor_board(1), &script);
        assert_eq!(result, (Some(Outcome::Died), expected_score));
    }
}

#[test]
fn stops_an_arrow_at_an_obstacle() {
    let board = Board { wumpuses: vec![[4, 2]], ..create_corridor_board(0) };
    let script = [("move_up", "1,2 adj_down=visited"), ("shoot_right", "1,2 adj_down=visited")];
    assert_eq!(play_script(Rules::from_variant(Variant::Paper), &board, &script), (None, -11.0));
}

#[test]
fn times_out_unless_the_last_step_ends_the_game() {
    let rules = Rules { max_steps: Some(1), ..Rules::from_variant(Variant::Paper) };
    let board = create_corridor_board(1);
    assert_eq!(play_script(rules, &board, &[("sit", "1,1")]), (Some(Outcome::Timeout), -1.0));
    assert_eq!(play_script(rules, &board, &[("climb", "1,1")]), (Some(Outcome::Left), -1.0));
}

/// Asserts that the percepts and the outcome of `game` agree with its board. `kill_count` is the number of
/// screams since the start of the game.
fn assert_invariants(game: &Game, initial_board: &Board, kill_count: usize) {
    let board = game.to_board();
    let [player_x, player_y] = ["x", "y"].map(|name| get_feature_code(game, name) as i64);
    let has_item_within = |items: &[[i64; 2]], distances: &[i64]| {
        items.iter().any(|[x, y]| distances.contains(&((x - player_x).abs() + (y - player_y).abs())))
    };
    let expected_stench = match game.get_rules().variant {
        Variant::Paper => has_item_within(&board.wumpuses, &[1]),
        Variant::Holder | Variant::Uci => has_item_within(&initial_board.wumpuses, &[0, 1]),
    };
    assert_eq!(get_feature_code(game, "stench") == 1, expected_stench);
    assert_eq!(get_feature_code(game, "breeze") == 1, has_item_within(&board.pits, &[1]));
    assert_eq!(get_feature_code(game, "glitter") == 1, has_item_within(&board.gold, &[0]));
    assert!(board.contains_coordinates([player_x, player_y]));
    assert!(!has_item_within(&board.obstacles, &[0]));
    let is_on_hazard = has_item_within(&board.pits, &[0]) || has_item_within(&board.wumpuses, &[0]);
    assert_eq!(game.get_outcome() == Some(Outcome::Died), is_on_hazard);
    assert_eq!(board.wumpuses.len() + kill_count, initial_board.wumpuses.len());
    assert_eq!(board.gold.len() + game.gold_count() as usize, initial_board.gold.len());
    assert_eq!(board.pits, initial_board.pits);
    assert_eq!(board.obstacles, initial_board.obstacles);
}

#[test]
fn keeps_the_invariants_in_random_games() {
    const MAX_STEPS: usize = 30;
    let cases = (select(&VARIANTS), 2..9_u64, 3..6_u64, any::<u64>(), any::<[Index; MAX_STEPS]>());
    let outcomes = RefCell::new(Vec::new());
    let result = TestRunner::new(create_proptest_config(450)).run(
        &cases,
        |(variant, width, height, seed, choices)| {
            let rules =
                Rules { arrows: 3, max_steps: Some(MAX_STEPS as u64), ..Rules::from_variant(variant) };
            let mut game = Game::new(rules);
            game.start_in_world(&World { width, height, ..DEFAULT_WORLD }, seed, 0);
            let initial_board = game.to_board();
            assert!(initial_board.validate_layout().is_ok());
            assert_eq!((initial_board.wumpuses.len(), initial_board.gold.len()), (4, 2));
            let mut kill_count = 0;
            let mut choices = choices.iter();
            while game.get_outcome().is_none() {
                let choice = choices.next().expect("a game ends within `MAX_STEPS`");
                game.apply_action(*choice.get(rules.get_actions()));
                kill_count += get_feature_code(&game, "scream") as usize;
                assert_invariants(&game, &initial_board, kill_count);
            }
            outcomes.borrow_mut().extend(game.get_outcome());
            Ok(())
        },
    );
    result.unwrap();
    for outcome in [Outcome::Left, Outcome::Died, Outcome::Timeout] {
        assert!(outcomes.borrow().contains(&outcome), "no game had the outcome {outcome:?}");
    }
}
