//! The player's observation at one step, packed into a 64-bit word.

use crate::cell::Direction;
use crate::lanes::Lanes;

/// The percepts, and the facts that follow from them and from the player's own actions. An observation never
/// contains hidden parts of the board. `ObservationField` decodes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Observation(pub(crate) u64);

impl Observation {
    pub(crate) const BREEZE: u32 = 1;
    pub(crate) const STENCH: u32 = 2;
    pub(crate) const GLITTER: u32 = 4;
    pub(crate) const BUMP: u32 = 8;
    pub(crate) const SCREAM: u32 = 16;
    /// The flags of the five percepts.
    pub(crate) const PERCEPTS: u32 = Self::BREEZE | Self::STENCH | Self::GLITTER | Self::BUMP | Self::SCREAM;
    pub(crate) const HAS_GOLD: u32 = 32;
    /// The offset of two bits for each direction: the neighbour is visited, and it is a known obstacle.
    pub(crate) const ADJACENT_SHIFT: u32 = 6;
    /// The offset of the player's `Direction`, in 2 bits.
    pub(crate) const FACING_SHIFT: u32 = 14;
    /// The offset of the player's `Cell`, in 16 bits.
    pub(crate) const CELL_SHIFT: u32 = 16;
    /// The offset of the arrow count, in 16 bits.
    pub(crate) const ARROWS_SHIFT: u32 = 32;

    /// The number of low bits that an observation uses. The others are zero.
    pub const BIT_COUNT: u32 = 48;

    /// Packs the two words of one lane of a `LaneObservation`.
    #[inline(always)]
    pub(crate) fn new(bits: u32, arrow_count: u32) -> Self {
        Self(u64::from(bits) | u64::from(arrow_count) << Self::ARROWS_SHIFT)
    }

    /// Returns the mask of the two bits that describe the neighbour in `direction`.
    #[inline(always)]
    pub(crate) const fn get_adjacent_mask(direction: Direction) -> u32 {
        3 << (Self::ADJACENT_SHIFT + 2 * direction.0)
    }

    /// Returns the flag that is set if the neighbour in `direction` is a known obstacle.
    #[inline(always)]
    pub(crate) const fn get_obstacle_flag(direction: Direction) -> u32 {
        2 << (Self::ADJACENT_SHIFT + 2 * direction.0)
    }

    #[inline(always)]
    pub(crate) fn to_single_lane(self) -> LaneObservation<u32> {
        LaneObservation { bits: self.0 as u32, arrow_count: u32::from((self.0 >> Self::ARROWS_SHIFT) as u16) }
    }
}

/// An observation in each lane.
#[derive(Clone, Copy)]
pub struct LaneObservation<L> {
    /// The low 32 bits of an `Observation`: every field except the arrow count.
    pub bits: L,
    pub arrow_count: L,
}

impl<L: Lanes> LaneObservation<L> {
    #[inline(always)]
    pub fn has_any_flag(self, flags: u32) -> L::Mask {
        self.bits.has_any_bit(flags)
    }

    /// Returns the lanes in which the neighbour in `direction` is visited or is a known obstacle.
    #[inline(always)]
    pub fn is_neighbour_known(self, direction: Direction<L>) -> L::Mask {
        self.bits.shift_right(direction.0 << 1).has_any_bit(3 << Observation::ADJACENT_SHIFT)
    }

    /// Returns the lanes in which the player has bumped into the neighbour in `direction`.
    #[inline(always)]
    pub fn is_neighbour_obstacle(self, direction: Direction) -> L::Mask {
        self.has_any_flag(Observation::get_obstacle_flag(direction))
    }

    #[inline(always)]
    pub fn get_facing(self) -> Direction<L> {
        Direction((self.bits >> Observation::FACING_SHIFT) & 3)
    }

    /// Returns the player's packed `Cell`.
    #[inline(always)]
    pub fn get_cell(self) -> L {
        self.bits >> Observation::CELL_SHIFT
    }

    #[inline(always)]
    pub fn has_arrow(self) -> L::Mask {
        !self.arrow_count.equals_word(0)
    }
}
