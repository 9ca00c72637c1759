//! Follows one game in each SIMD lane, while its player stays within a small window.

use super::player_state::{PlayerState, StepInput};
use super::state::BeliefState;
use crate::board_storage::BitboardGeometry;
use crate::lanes::Lanes;
use crate::rules::Rules;

/// The window contains a board of 7 x 7 cells and its walls, which is the largest of the UCI course.
const WINDOW_SIDE: u32 = 8;
const WINDOW_WORDS: usize = (WINDOW_SIDE * WINDOW_SIDE / u32::BITS) as usize;

pub struct LaneTracker<L: Lanes> {
    player: PlayerState<L>,
    state: BeliefState<BitboardGeometry<L, WINDOW_WORDS>>,
}

impl<L: Lanes> LaneTracker<L> {
    /// The value of `token` is ignored, as in `Lanes::splat_word`.
    #[inline(always)]
    pub fn new(token: L, rules: &Rules) -> Self {
        Self {
            player: PlayerState::new(token.splat_word(0), rules.arrows as u32),
            state: BeliefState::new(BitboardGeometry::new(token, [WINDOW_SIDE; 2]), rules.is_textbook()),
        }
    }

    /// Returns the low and high halves of each lane's `Belief` after `input`. They equal the result of
    /// `BeliefTracker::record_step`, unless `is_within_window` has been false in that game.
    #[inline(always)]
    pub fn record_step(&mut self, input: StepInput<L>) -> [L; 2] {
        self.player.apply_step(input);
        self.state.compute_belief(input, &self.player)
    }

    #[inline(always)]
    pub fn is_within_window(&self) -> L::Mask {
        self.player.is_within_window(WINDOW_SIDE)
    }

    /// Returns the low bits of an observation, with the player's cell and heading by dead reckoning.
    #[inline(always)]
    pub fn get_pose_bits(&self) -> L {
        self.player.get_observation().bits
    }
}
