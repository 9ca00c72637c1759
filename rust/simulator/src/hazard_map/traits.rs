//! The interface of a player's map: marks on cells, and a planned route.

use super::risk::Inventory;
use crate::board_storage::{Geometry, MaskOf};
use crate::cell::Direction;
use crate::observation::{LaneObservation, Observation};

// The marks that a cell can have, as bit flags.
pub const VISITED: u8 = 1;
pub const BLOCKED: u8 = 2;
pub const NO_PIT: u8 = 4;
pub const NO_WUMPUS: u8 = 8;
pub const BREEZE: u8 = 16;
pub const STENCH: u8 = 32;
pub const SAFE: u8 = NO_PIT | NO_WUMPUS;
pub const MARK_COUNT: usize = 6;

/// The marks and the route of each lane. The cells to the left of and below the start count as blocked.
pub trait HazardMap<G: Geometry> {
    fn get_geometry(&self) -> G;

    /// Removes every mark in the lanes of `lane_mask`.
    fn clear_marks(&mut self, lane_mask: MaskOf<G>);

    fn has_mark(&self, position: G::Position, mark: u8) -> MaskOf<G>;

    /// Adds `marks` to the cell at `position`, in the lanes of `lane_mask`.
    fn add_marks(&mut self, position: G::Position, marks: u8, lane_mask: MaskOf<G>);

    /// Marks the player's cell and its neighbours with what `observation` implies, and returns the player's
    /// position on the map.
    fn record_observation(
        &mut self,
        observation: LaneObservation<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> G::Position;

    /// Returns the lanes that have a route which continues from the player's `position`.
    fn has_route(&self, position: G::Position) -> MaskOf<G>;

    /// Plans a route from `position` in the lanes of `lane_mask`. With a single lane, the mask must be true.
    ///
    /// The goal is the nearest safe unvisited cell. If there is none and `gambler_inventory` is given, the
    /// goal is the nearest cell of the lowest acceptable risk level. Otherwise the goal is the start.
    fn plan_route(
        &mut self,
        position: G::Position,
        gambler_inventory: Option<Inventory<MaskOf<G>>>,
        lane_mask: MaskOf<G>,
    );

    /// Returns the direction of the route's next move. Every lane of `lane_mask` must have a route.
    fn find_route_direction(&mut self, position: G::Position, lane_mask: MaskOf<G>) -> Direction<G::Word>;

    /// Consumes the route's next move, which leads to `next_position`, in the lanes of `lane_mask`.
    fn advance_route(&mut self, next_position: G::Position, lane_mask: MaskOf<G>);

    fn clear_route(&mut self, lane_mask: MaskOf<G>);

    /// Returns the search work since the last call, in the units of `CancellationPoller::record_work`.
    fn take_work_units(&mut self) -> usize;
}

/// A map that stores its marks itself, and implements `HazardMap::record_observation` by `mark_observation`.
pub(super) trait MarkStorage<G: Geometry>: HazardMap<G> {
    /// Marks the packed `cell` as visited, and returns its position on the map.
    fn visit_cell(&mut self, cell: G::Word) -> G::Position;

    /// Removes `marks` from the cell at `position`, in every lane.
    fn remove_marks(&mut self, position: G::Position, marks: u8);

    #[inline(always)]
    fn mark_observation(
        &mut self,
        observation: LaneObservation<G::Word>,
        active_lanes: MaskOf<G>,
    ) -> G::Position {
        let has_breeze = observation.has_any_flag(Observation::BREEZE);
        let has_stench = observation.has_any_flag(Observation::STENCH);
        let position = self.visit_cell(observation.get_cell());
        self.remove_marks(position, BREEZE | STENCH);
        self.add_marks(position, SAFE, active_lanes);
        self.add_marks(position, BREEZE, has_breeze);
        self.add_marks(position, STENCH, has_stench);
        let neighbours = self.get_geometry().get_neighbours(position);
        for (direction, &neighbour) in Direction::ALL.into_iter().zip(&neighbours) {
            self.add_marks(neighbour, NO_PIT, !has_breeze);
            self.add_marks(neighbour, NO_WUMPUS, !has_stench);
            self.add_marks(neighbour, BLOCKED | SAFE, observation.is_neighbour_obstacle(direction));
        }
        position
    }
}
