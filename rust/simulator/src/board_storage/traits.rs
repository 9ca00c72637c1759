//! The interfaces through which the rules and the agents access a board in any representation.

use crate::cell::Direction;
use crate::lanes::Lanes;

/// The lane mask type of the geometry `G`.
pub type MaskOf<G> = <<G as Geometry>::Word as Lanes>::Mask;

/// A representation of positions. A geometry exposes none of the board's contents, so agents may use it.
pub trait Geometry: Copy {
    type Word: Lanes;
    /// The representation of one cell per lane.
    type Position: Copy;
    /// A map from each cell to a direction, in each lane.
    type DirectionMap;

    /// Returns 0 in every lane.
    fn get_zero_word(&self) -> Self::Word;

    fn get_start(&self) -> Self::Position;

    /// Returns the four neighbours of `position`, in the order of `Direction::ALL`.
    fn get_neighbours(&self, position: Self::Position) -> [Self::Position; 4];

    fn get_neighbour(&self, position: Self::Position, direction: Direction<Self::Word>) -> Self::Position;

    /// Returns `if_true` in the lanes of `lane_mask`, and `if_false` in the other lanes.
    fn select_position(
        lane_mask: MaskOf<Self>,
        if_true: Self::Position,
        if_false: Self::Position,
    ) -> Self::Position;

    fn create_direction_map(&self) -> Self::DirectionMap;

    fn get_direction(map: &Self::DirectionMap, position: Self::Position) -> Direction<Self::Word>;

    /// Maps `position` to `direction` in the lanes of `lane_mask`.
    fn set_direction(
        map: &mut Self::DirectionMap,
        position: Self::Position,
        direction: Direction<Self::Word>,
        lane_mask: MaskOf<Self>,
    );
}

/// The cell flags of one board in each lane. A storage implements none of the rules.
///
/// A storage may generate cells lazily. So a caller may query only visited cells, their neighbours, and the
/// cells that `cast_ray` returns.
pub trait BoardStorage<G: Geometry> {
    fn get_geometry(&self) -> G;

    /// Returns the lanes in which the cell at `position` has any of `flags`.
    fn has_any_flag(&self, position: G::Position, flags: u8) -> MaskOf<G>;

    /// Returns the lanes in which a neighbour of `position` has any of `flags`.
    fn has_adjacent_flag(&self, position: G::Position, flags: u8) -> MaskOf<G>;

    /// Returns the lanes in which `position` is an obstacle or is outside the board.
    fn is_blocked(&self, position: G::Position) -> MaskOf<G>;

    /// Returns the first cell in `direction`, starting at `origin` itself, that has any of `flags` or is
    /// blocked. The result is valid only in the lanes of `lane_mask`.
    fn cast_ray(
        &mut self,
        origin: G::Position,
        direction: Direction<G::Word>,
        flags: u8,
        lane_mask: MaskOf<G>,
    ) -> G::Position;

    /// Returns two bits for each direction: the neighbour of `position` is visited, and it caused a bump.
    fn get_neighbour_status(&self, position: G::Position) -> G::Word;

    fn mark_visited(&mut self, position: G::Position);

    /// Records, in the lanes of `lane_mask`, that a move from `position` in `direction` caused a bump.
    fn record_bump(&mut self, position: G::Position, direction: Direction<G::Word>, lane_mask: MaskOf<G>);

    /// Clears `flags` from the cell at `position`, in the lanes of `lane_mask`. If `flags` includes `WUMPUS`
    /// and the cell has several wumpuses, only one is removed.
    fn clear_flags(&mut self, position: G::Position, flags: u8, lane_mask: MaskOf<G>);
}
