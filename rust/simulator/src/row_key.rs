//! One row of a simulated log, packed into a 64-bit key.
//!
//! From the lowest bit, a key holds the observation, the previous action's code and the action's code.

use crate::action::Action;
use crate::lanes::Lanes;
use crate::observation::{LaneObservation, Observation};

pub type RowKey = u64;

const PREVIOUS_ACTION_SHIFT: u32 = Observation::BIT_COUNT;
const ACTION_SHIFT: u32 = PREVIOUS_ACTION_SHIFT + Action::CODE_BITS;

/// The bits of a key that hold the two actions.
pub const ACTIONS_MASK: RowKey = 0xff << PREVIOUS_ACTION_SHIFT;

/// Returns the low and high halves of each lane's key.
#[inline(always)]
pub fn pack_row_key<L: Lanes>(
    observation: LaneObservation<L>,
    previous_action: Action<L>,
    action: Action<L>,
) -> [L; 2] {
    let high_half = observation.arrow_count
        | previous_action.0 << (PREVIOUS_ACTION_SHIFT - 32)
        | action.0 << (ACTION_SHIFT - 32);
    [observation.bits, high_half]
}

#[inline(always)]
pub fn unpack_observation(key: RowKey) -> Observation {
    Observation(key & !ACTIONS_MASK)
}

#[inline(always)]
pub fn unpack_previous_action(key: RowKey) -> Action {
    Action((key >> PREVIOUS_ACTION_SHIFT) as u32 & Action::CODE_MASK)
}

/// Returns `Action::NONE` if `key` is the final state of a game.
#[inline(always)]
pub fn unpack_action(key: RowKey) -> Action {
    Action((key >> ACTION_SHIFT) as u32)
}
