//! A description of the map around the player, in absolute directions.

use crate::cell::Direction;
use crate::lanes::{Lanes, Mask};

/// A set of directions in each lane, with one bit for each `Direction`.
#[derive(Clone, Copy)]
pub struct DirectionSet<L>(pub L);

impl<L: Lanes> DirectionSet<L> {
    #[inline(always)]
    pub fn from_direction(direction: Direction<L>) -> Self {
        Self(direction.0.splat_word(1).shift_left(direction.0))
    }

    /// Returns this set in the lanes of `lane_mask`, and the empty set in the other lanes.
    #[inline(always)]
    pub fn keep_lanes(self, lane_mask: L::Mask) -> Self {
        Self(self.0 & lane_mask.select_or_zero(!0))
    }

    /// Returns this set, or `fallback` in the lanes in which this set is empty.
    #[inline(always)]
    pub fn replace_if_empty(self, fallback: Self) -> Self {
        Self(self.0.equals_word(0).select_lanes(fallback.0, self.0))
    }
}

/// What the player knows about a neighbouring cell. A name that starts with `Likely` rests on an assumption
/// that the percepts do not contradict; see `Knowledge`.
#[derive(Clone, Copy, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum CellStatus {
    /// The left wall, the bottom wall, or a cell that caused a bump.
    #[expect(dead_code, reason = "its code is 0, which a cell has unless it is in another class")]
    Blocked,
    LikelyBlocked,
    Visited,
    /// Proved to have no pit and no live wumpus.
    Safe,
    LikelySafe,
    PossiblePit,
    /// Proved to have a pit.
    Pit,
    PossibleWumpus,
    LikelyWumpus,
    PossibleBoth,
}

/// The number of bits in the code of a `CellStatus`.
pub const STATUS_BITS: usize = 4;

/// The estimated probability of death in the least risky cell of the frontier. The levels from
/// `ZeroAfterShot` to `FiveNinths` are those of `classify_risk`.
#[derive(Clone, Copy, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum FrontierRisk {
    Zero,
    /// The cell has no pit, and the player can shoot into it before entering.
    ZeroAfterShot,
    OneThird,
    OneHalf,
    FiveNinths,
    Higher,
    /// Every cell of the frontier is proved to have a pit, or there is no frontier.
    NoFrontier,
}

/// Each `to_` field holds the first move of every shortest route to the nearest such cell.
pub struct MapSummary<L: Lanes> {
    /// The code of a `CellStatus` for each of `Direction::ALL`.
    pub neighbour_statuses: [L; 4],
    /// The neighbours that are unvisited and not known or assumed to be blocked.
    pub unvisited_neighbours: DirectionSet<L>,
    /// The unvisited neighbours that are safe or likely safe.
    pub safe_neighbours: DirectionSet<L>,
    /// Whether the player's cell has a breeze, or a stench that may come from a live wumpus.
    pub has_warning: L::Mask,
    /// The code of a `FrontierRisk`.
    pub frontier_risk: L,
    pub to_safe: DirectionSet<L>,
    pub to_frontier: DirectionSet<L>,
    pub to_wumpus: DirectionSet<L>,
    pub to_previous: DirectionSet<L>,
    pub to_exit: DirectionSet<L>,
    /// The goal is a safe or likely safe cell, or the exit if there is none or the player has gold. Unlike
    /// the other routes, this one may pass through such cells.
    pub to_goal: DirectionSet<L>,
}

impl<L: Lanes> MapSummary<L> {
    /// Returns a summary of zeros.
    #[inline(always)]
    pub fn new(zero: L) -> Self {
        let no_directions = DirectionSet(zero);
        Self {
            neighbour_statuses: [zero; 4],
            unvisited_neighbours: no_directions,
            safe_neighbours: no_directions,
            has_warning: zero.has_any_bit(1),
            frontier_risk: zero,
            to_safe: no_directions,
            to_frontier: no_directions,
            to_wumpus: no_directions,
            to_previous: no_directions,
            to_exit: no_directions,
            to_goal: no_directions,
        }
    }
}
