//! An action and its count, packed into one integer so that `max` selects a row's prediction.

use wm_core::ids::Id;

use crate::prediction::{ACTION_BITS, ACTION_MASK, Prediction};

/// From the high bits to the low bits: a count, the row's merged flag, and the bitwise inverse of an action
/// id.
///
/// The maximum in a row therefore has the highest count and, among equal counts, the lowest action id. The
/// bits below the count have the layout of a [`Prediction`].
pub type PackedCount = u64;

const COUNT_SHIFT: u32 = ACTION_BITS + 1;

/// The value that increments the count of a [`PackedCount`] by one.
pub const PACKED_ONE: PackedCount = 1 << COUNT_SHIFT;

/// The bit that is set in every cell of a row that has been merged with another row.
pub const MERGED_FLAG: PackedCount = Prediction::MERGED_BIT as PackedCount;

pub fn pack_count(action: Id, count: u64) -> PackedCount {
    count * PACKED_ONE + PackedCount::from(!action & ACTION_MASK)
}

pub fn unpack_count(packed: PackedCount) -> u64 {
    packed >> COUNT_SHIFT
}

pub fn unpack_action(packed: PackedCount) -> Id {
    !(packed as Id) & ACTION_MASK
}

pub fn unpack_prediction(packed: PackedCount) -> Prediction {
    Prediction((packed & (PACKED_ONE - 1)) as u32)
}
