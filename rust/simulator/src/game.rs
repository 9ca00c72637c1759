//! A single game on a board of any size, played one action at a time.

use std::sync::Arc;

use wm_core::error::{Error, Result};
use wm_core::random::{Rng, RngStream};

use crate::action::Action;
use crate::board::{Board, BoardContents};
use crate::board_storage::{GridGeometry, GridStorage};
use crate::lane_games::LaneGames;
use crate::observation::{LaneObservation, Observation};
use crate::outcome::{GameSummary, Outcome};
use crate::rules::Rules;
use crate::world::World;

#[derive(Clone)]
pub struct Game {
    pub(crate) lane: LaneGames<GridGeometry, GridStorage>,
}

impl Game {
    /// Creates a game on an empty board of one cell. The caller must have validated `rules`.
    pub fn new(rules: Rules) -> Self {
        let mut lane = LaneGames::new(rules, GridStorage::new());
        lane.restart_lanes(true);
        Self { lane }
    }

    /// Restarts on `board`, or returns an error if `board` is invalid.
    pub fn start_on_board(&mut self, board: &Board) -> Result<()> {
        self.start_on_contents(Arc::new(board.to_contents()?));
        Ok(())
    }

    pub(crate) fn start_on_contents(&mut self, contents: Arc<BoardContents>) {
        self.lane.storage.load_fixed_board(contents);
        self.lane.restart_lanes(true);
    }

    /// Restarts on the random board of game `game_number` of `seed`. The caller must have validated `world`.
    pub fn start_in_world(&mut self, world: &World, seed: u64, game_number: u64) {
        self.lane.storage.load_random_board(world, Rng::new(seed, RngStream::Board, game_number));
        self.lane.restart_lanes(true);
    }

    pub fn get_rules(&self) -> &Rules {
        &self.lane.rules
    }

    /// Returns the current board, without the collected gold and the killed wumpuses.
    pub fn to_board(&self) -> Board {
        self.lane.storage.to_board()
    }

    /// Returns the number of pots of gold that the player holds.
    pub fn gold_count(&self) -> u32 {
        self.lane.gold_count
    }

    /// Returns `None` while the game is in progress.
    pub fn get_outcome(&self) -> Option<Outcome> {
        Outcome::from_repr(self.lane.outcome_code)
    }

    #[inline(always)]
    pub(crate) fn to_summary(&self) -> GameSummary {
        let LaneGames { step_count, outcome_code, arrow_count, gold_count, .. } = self.lane;
        GameSummary { step_count, outcome_code, arrow_count, gold_count }
    }

    pub fn compute_score(&self) -> f64 {
        self.to_summary().compute_score(self.get_rules())
    }

    pub fn get_observation(&self) -> Observation {
        let LaneObservation { bits, arrow_count } = self.lane.get_observation();
        Observation::new(bits, arrow_count)
    }

    /// Applies `action`, which must be legal under the rules. The game must be in progress.
    pub fn apply_action(&mut self, action: Action) {
        self.lane.apply_action(action);
    }

    /// Uses a turn without an action, and returns an error if the game is over.
    pub fn skip_turn(&mut self) -> Result<()> {
        self.check_in_progress()?;
        self.lane.skip_turn();
        Ok(())
    }

    /// Applies the action called `action_name`, and returns it and the change in score. Returns an error if
    /// the game is over or the rules have no such action.
    pub fn apply_named_action(&mut self, action_name: &str) -> Result<(Action, f64)> {
        self.check_in_progress()?;
        let previous_score = self.compute_score();
        let action = self.get_rules().parse_action(action_name)?;
        self.apply_action(action);
        Ok((action, self.compute_score() - previous_score))
    }

    fn check_in_progress(&self) -> Result<()> {
        let Some(outcome) = self.get_outcome() else { return Ok(()) };
        let outcome_name: &str = outcome.into();
        let message = format!("the game is over, with the outcome {outcome_name:?}");
        Err(Error::invalid_argument(message, "start a new game"))
    }
}
