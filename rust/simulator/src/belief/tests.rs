//! Compares the belief features with the boards that they cannot see, and with simpler implementations.

use std::collections::{HashMap, HashSet, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use wm_core::random::{Rng, RngStream};
use wm_core::testing::create_proptest_config;

use super::features::Belief;
use super::geometry::SearchGeometry;
use super::player_state::{PlayerState, StepInput};
use super::state::BeliefState;
use super::tracker::BeliefTracker;
use super::window::{WindowGeometry, WindowSet};
use crate::cell::{Cell, Direction, get_adjacent_cells, pack_cell, unpack_cell};
use crate::fields::{FeatureState, iter_belief_features};
use crate::hazard_map::SetGeometry;
use crate::lanes::join_halves;
use crate::{Action, Advisor, Board, BuiltinAgent, Game, Rules, Variant, World};

const VARIANTS: [Variant; 3] = [Variant::Paper, Variant::Holder, Variant::Uci];

/// A game in progress, and its belief.
struct TrackedGame {
    game: Game,
    tracker: BeliefTracker,
    belief: Belief,
}

impl TrackedGame {
    fn new(game: Game) -> Self {
        let mut tracker = BeliefTracker::new(*game.get_rules());
        let belief = tracker.record_step(StepInput::new(Action::NONE, game.get_observation())).unwrap();
        Self { game, tracker, belief }
    }

    fn apply_action(&mut self, action: Action) {
        self.game.apply_action(action);
        self.belief = self.tracker.record_step(StepInput::new(action, self.game.get_observation())).unwrap();
    }

    fn get_label(&self, feature_name: &str) -> String {
        let field = iter_belief_features(self.game.get_rules()).find(|field| field.name == feature_name);
        field.unwrap().format_label(FeatureState { belief: self.belief, ..FeatureState::default() }).into()
    }

    fn get_cell(&self) -> Cell {
        self.game.get_observation().to_single_lane().get_cell()
    }

    /// Returns each direction with its label under the game's rules.
    fn list_directions(&self) -> [(&'static str, Direction); 4] {
        let facing = self.game.get_observation().to_single_lane().get_facing();
        if self.game.get_rules().is_textbook() {
            let [left, right] = [facing.rotate_left(), facing.rotate_right()];
            [("ahead", facing), ("left", left), ("right", right), ("behind", facing.get_opposite())]
        } else {
            let [up, down, right, left] = Direction::ALL;
            [("up", up), ("down", down), ("right", right), ("left", left)]
        }
    }

    /// Returns the action that moves or turns in the direction of the route or plan `feature_name`.
    fn find_route_action(&self, feature_name: &str) -> Option<Action> {
        let label = self.get_label(feature_name);
        match label.as_str() {
            "nowhere" | "here" => None,
            "grab" => Some(Action::GRAB),
            "climb" => Some(Action::CLIMB),
            _ if !self.game.get_rules().is_textbook() => {
                Some(self.game.get_rules().parse_action(&format!("move_{label}")).unwrap())
            }
            "ahead" => Some(Action::FORWARD),
            "right" => Some(Action::TURN_RIGHT),
            _ => Some(Action::TURN_LEFT),
        }
    }

    /// Returns a random action that does not end the game. It often explores, so that games cover the board.
    fn choose_surviving_action(&self, board: &Board, rng: &mut Rng) -> Action {
        let actions = self.game.get_rules().get_actions();
        let facing = self.game.get_observation().to_single_lane().get_facing();
        loop {
            let exploring_action = self.find_route_action("to_frontier").filter(|_| rng.next_below(3) > 0);
            let action = exploring_action.unwrap_or_else(|| actions[rng.next_below(actions.len())]);
            let absolute_action = action.to_absolute(facing);
            let target = absolute_action.get_direction().move_cell(self.get_cell());
            if action != Action::CLIMB && !(absolute_action.is_move() && is_deadly(board, target)) {
                return action;
            }
        }
    }
}

fn contains_cell(coordinates: &[[i64; 2]], cell: Cell) -> bool {
    coordinates.contains(&unpack_cell(cell).map(i64::from))
}

fn is_deadly(board: &Board, cell: Cell) -> bool {
    contains_cell(&board.pits, cell) || contains_cell(&board.wumpuses, cell)
}

fn is_blocked(board: &Board, cell: Cell) -> bool {
    let [x, y] = unpack_cell(cell).map(u64::from);
    !((1..=board.width).contains(&x) && (1..=board.height).contains(&y))
        || contains_cell(&board.obstacles, cell)
}

fn start_game(variant: Variant, arrows: u64, world: &World, seed: u64) -> Game {
    let mut game = Game::new(Rules { arrows, ..Rules::from_variant(variant) });
    game.start_in_world(world, seed, 0);
    game
}

/// Plays random actions, and calls `check_status` with the status, the cell and the board of each neighbour.
fn check_neighbours(game: Game, seed: u64, mut check_status: impl FnMut(&str, Cell, &Board)) {
    let mut game = TrackedGame::new(game);
    let mut rng = Rng::new(seed, RngStream::Agent, 0);
    let mut visited_cells = HashSet::new();
    let mut path = Vec::new();
    for _ in 0..80 {
        let board = game.game.to_board();
        visited_cells.insert(game.get_cell());
        path.truncate(path.iter().position(|&cell| cell == game.get_cell()).unwrap_or(path.len()));
        let previous_cell = path.last().copied();
        path.push(game.get_cell());
        for (label, direction) in game.list_directions() {
            let neighbour = direction.move_cell(game.get_cell());
            let status = game.get_label(&format!("cell_{label}"));
            assert_eq!(status == "visited", visited_cells.contains(&neighbour));
            assert_eq!(game.get_label("to_previous") == label, previous_cell == Some(neighbour));
            check_status(&status, neighbour, &board);
            for route_name in ["to_safe", "to_exit"] {
                assert!(game.get_label(route_name) != label || status == "safe" || status == "visited");
            }
        }
        game.apply_action(game.choose_surviving_action(&board, &mut rng));
    }
}

#[test]
fn proves_only_what_is_true_on_any_board() {
    let mut proved_counts = HashMap::<String, usize>::new();
    for seed in 0..300 {
        let world =
            World { width: 3 + seed % 8, height: 4, pits: 0.1, obstacles: 0.1, wumpuses: seed % 5, gold: 2 };
        let mut game = start_game(VARIANTS[seed as usize % 3], 4, &world, seed);
        if seed % 2 == 0 {
            let mut board = game.to_board();
            board.wumpuses.extend(board.wumpuses.clone());
            game.start_on_board(&board).unwrap();
        }
        check_neighbours(game, seed, |status, cell, board| {
            match status {
                "safe" => assert!(!is_deadly(board, cell)),
                "pit" => assert!(contains_cell(&board.pits, cell)),
                "blocked" => assert!(is_blocked(board, cell)),
                "likely_safe" | "possible_wumpus" | "likely_wumpus" => {
                    assert!(!contains_cell(&board.pits, cell))
                }
                _ => return,
            }
            *proved_counts.entry(status.into()).or_default() += 1;
        });
    }
    assert_eq!(proved_counts.len(), 6, "{proved_counts:?}");
}

#[test]
fn assumes_only_what_is_true_in_the_textbook_world() {
    let mut assumed_counts = HashMap::<String, usize>::new();
    for seed in 0..300 {
        let world = World { width: 4 + seed % 3, height: 4, pits: 0.1, obstacles: 0.0, wumpuses: 1, gold: 1 };
        check_neighbours(start_game(Variant::Uci, seed % 3, &world, seed), seed, |status, cell, board| {
            match status {
                "likely_safe" => assert!(!is_deadly(board, cell)),
                "likely_blocked" => assert!(is_blocked(board, cell)),
                "likely_wumpus" => assert!(contains_cell(&board.wumpuses, cell)),
                "possible_pit" => assert!(!contains_cell(&board.wumpuses, cell)),
                _ => return,
            }
            *assumed_counts.entry(status.into()).or_default() += 1;
        });
    }
    assert_eq!(assumed_counts.len(), 4, "{assumed_counts:?}");
}

#[test]
fn plans_the_moves_of_the_mapping_agents() {
    for (agent, plan_name) in
        [(BuiltinAgent::Cautious, "plan_cautious"), (BuiltinAgent::Gambler, "plan_gambler")]
    {
        for seed in 0..150 {
            // After a kill, an agent finishes its route while the plan may change. So there are no arrows.
            let world = World { width: 9, height: 5, pits: 0.08, obstacles: 0.1, wumpuses: 2, gold: 2 };
            let mut game = TrackedGame::new(start_game(VARIANTS[seed as usize % 3], 0, &world, seed));
            let mut advisor = Advisor::new(agent, *game.game.get_rules());
            advisor.start_game(seed, 0).unwrap();
            while game.game.get_outcome().is_none() {
                let action = game.find_route_action(plan_name).unwrap();
                assert_eq!(advisor.recommend_action(&game.game, action).unwrap(), action, "seed {seed}");
                game.apply_action(action);
            }
        }
    }
}

/// Returns the beliefs of `steps` in a window of `N` words.
fn compute_beliefs<const N: usize>(rules: &Rules, steps: &[StepInput]) -> Vec<Belief> {
    let mut player = PlayerState::new(0, rules.arrows as u32);
    let mut state = BeliefState::new(WindowGeometry::<N>, rules.is_textbook());
    let mut beliefs = Vec::new();
    for &input in steps {
        player.apply_step(input);
        beliefs.push(Belief(join_halves(state.compute_belief(input, &player))));
    }
    beliefs
}

#[test]
fn does_not_depend_on_the_window_size() {
    let mut max_coordinate = 0;
    for (seed, [width, height]) in (0..).zip([[7, 7], [7, 7], [12, 12], [70, 2], [2, 70], [35, 3]]) {
        let world = World { width, height, pits: 0.01, obstacles: 0.01, wumpuses: 1, gold: 1 };
        let mut game = TrackedGame::new(start_game(VARIANTS[seed as usize % 3], 2, &world, seed));
        let mut rng = Rng::new(seed, RngStream::Agent, 0);
        let mut steps = vec![StepInput::new(Action::NONE, game.game.get_observation())];
        let mut beliefs = vec![game.belief];
        for _ in 0..400 {
            let action = game.choose_surviving_action(&game.game.to_board(), &mut rng);
            game.apply_action(action);
            steps.push(StepInput::new(action, game.game.get_observation()));
            beliefs.push(game.belief);
            max_coordinate = unpack_cell(game.get_cell()).into_iter().fold(max_coordinate, u32::max);
        }
        assert_eq!(compute_beliefs::<1024>(game.game.get_rules(), &steps), beliefs);
    }
    assert!(max_coordinate >= 64, "{max_coordinate}");
}

/// Returns the length of a shortest route from `origin` through `passable` to any of `goals`.
fn measure_distance(origin: Cell, goals: &HashSet<Cell>, passable: &HashSet<Cell>) -> Option<usize> {
    let mut seen_cells = HashSet::from([origin]);
    let mut queue = VecDeque::from([(origin, 0)]);
    while let Some((cell, distance)) = queue.pop_front() {
        if goals.contains(&cell) {
            return Some(distance);
        }
        if passable.contains(&cell) {
            let new_cells = get_adjacent_cells(cell).into_iter().filter(|&next| seen_cells.insert(next));
            queue.extend(new_cells.map(|next| (next, distance + 1)));
        }
    }
    None
}

/// Compares the flood fill with a breadth-first search, in the square of 7 x 7 cells from `corner`.
fn check_first_moves<const N: usize>(corner: u32) {
    let cell_strategy = (0..7u32, 0..7u32).prop_map(move |(x, y)| pack_cell(corner + x, corner + y));
    let set_strategy = |sizes| prop::collection::hash_set(cell_strategy.clone(), sizes);
    let cases = (cell_strategy.clone(), set_strategy(0..3), set_strategy(25..45));
    let to_window_set = |cells: &HashSet<Cell>| {
        cells.iter().fold(WindowSet::<N>::EMPTY, |set, &cell| set | WindowSet::from_cell(cell))
    };
    let result = TestRunner::new(create_proptest_config(100)).run(&cases, |(origin, mut goals, passable)| {
        goals.remove(&origin);
        let distances = get_adjacent_cells(origin).map(|cell| measure_distance(cell, &goals, &passable));
        let min_distance = distances.into_iter().flatten().min();
        let targets = WindowGeometry.get_adjacent_set(WindowSet::from_cell(origin));
        let reached = WindowGeometry.flood_cells(to_window_set(&goals), &to_window_set(&passable), &targets);
        for (neighbour, distance) in get_adjacent_cells(origin).into_iter().zip(distances) {
            let is_reached = (goals.contains(&neighbour) || passable.contains(&neighbour))
                && WindowGeometry::has_any_cell(reached & WindowSet::from_cell(neighbour));
            prop_assert_eq!(is_reached, distance.is_some() && distance == min_distance);
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn finds_the_first_move_of_every_shortest_route() {
    check_first_moves::<1>(1);
    check_first_moves::<4>(9);
    check_first_moves::<16>(25);
    check_first_moves::<64>(57);
    // This square spans two words of each row.
    check_first_moves::<256>(61);
    check_first_moves::<1024>(61);
}
