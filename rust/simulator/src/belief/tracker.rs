//! Follows one game at a time, and enlarges the window as the player explores.

use wm_core::limits::MAX_BOARD_SIDE;

use super::features::Belief;
use super::player_state::{PlayerState, StepInput};
use super::state::BeliefState;
use super::window::{WindowGeometry, WindowSet};
use crate::lanes::join_halves;
use crate::rules::Rules;

/// A `BeliefState` of one lane, in a window of any size.
trait AnyBeliefState: Send + Sync {
    fn get_window_side(&self) -> u32;
    fn replay_step(&mut self, input: StepInput, player: &PlayerState<u32>);
    fn compute_belief(&mut self, input: StepInput, player: &PlayerState<u32>) -> Belief;
}

impl<const N: usize> AnyBeliefState for BeliefState<WindowGeometry<N>> {
    fn get_window_side(&self) -> u32 {
        WindowSet::<N>::SIDE as u32
    }

    fn replay_step(&mut self, input: StepInput, player: &PlayerState<u32>) {
        BeliefState::replay_step(self, input, player);
    }

    fn compute_belief(&mut self, input: StepInput, player: &PlayerState<u32>) -> Belief {
        Belief(join_halves(BeliefState::compute_belief(self, input, player)))
    }
}

/// A function of its own keeps the large states out of the caller's stack frame.
#[inline(never)]
fn create_state<const N: usize>(is_textbook: bool) -> Box<dyn AnyBeliefState> {
    Box::new(BeliefState::new(WindowGeometry::<N>, is_textbook))
}

/// The constructor of the state of each window, whose sides double from 8 to 256.
const STATE_CONSTRUCTORS: [fn(bool) -> Box<dyn AnyBeliefState>; 6] = [
    create_state::<1>,
    create_state::<4>,
    create_state::<16>,
    create_state::<64>,
    create_state::<256>,
    create_state::<1024>,
];

/// Computes the belief features of each step of a game, from the actions and the percepts alone.
pub struct BeliefTracker {
    rules: Rules,
    player: PlayerState<u32>,
    /// The states of the first windows of `STATE_CONSTRUCTORS`, each created on first use.
    states: Vec<Box<dyn AnyBeliefState>>,
    /// Each game starts in the smallest window. The features do not depend on the window's size.
    window_index: usize,
    window_side: u32,
    /// The steps of the current game, which are replayed into each larger window.
    history: Vec<StepInput<u16>>,
}

impl BeliefTracker {
    pub fn new(rules: Rules) -> Self {
        let player = PlayerState::new(0, rules.arrows as u32);
        let states = vec![STATE_CONSTRUCTORS[0](rules.is_textbook())];
        Self { rules, player, states, window_index: 0, window_side: 0, history: Vec::new() }
    }

    /// Returns the belief after `input`. The first input must start a game.
    ///
    /// Returns `None` if the step leaves every possible board. The next input must then start a game.
    pub fn record_step(&mut self, input: StepInput) -> Option<Belief> {
        if input.is_game_start() {
            self.history.clear();
            self.select_window(0);
        }
        self.player.apply_step(input);
        if !self.player.is_within_window(MAX_BOARD_SIDE as u32 + 1) {
            return None;
        }
        if !self.player.is_within_window(self.window_side) {
            self.select_window(self.window_index + 1);
        }
        self.history.push(StepInput(input.0 as u16));
        Some(self.states[self.window_index].compute_belief(input, &self.player))
    }

    /// Switches to the window `window_index`, and replays `history` into it.
    fn select_window(&mut self, window_index: usize) {
        if window_index == self.states.len() {
            self.states.push(STATE_CONSTRUCTORS[window_index](self.rules.is_textbook()));
        }
        let state = &mut self.states[window_index];
        self.window_index = window_index;
        self.window_side = state.get_window_side();
        let mut player = self.player;
        for &StepInput(bits) in &self.history {
            let input = StepInput(bits.into());
            player.apply_step(input);
            state.replay_step(input, &player);
        }
    }

    /// Returns the low bits of an observation, with the player's cell and heading by dead reckoning.
    pub fn get_pose_bits(&self) -> u32 {
        self.player.get_observation().bits
    }

    /// Returns the work of the last step, in the units of `CancellationPoller::record_work`.
    #[inline(always)]
    pub fn estimate_work_units(&self) -> usize {
        (self.window_side * self.window_side / u64::BITS) as usize
    }
}
