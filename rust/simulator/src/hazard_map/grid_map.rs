//! A hazard map for one board of any size, searched breadth first.

use super::risk::{HazardProbability, Inventory, RISK_LEVEL_COUNT, classify_risk, divide_probability};
use super::traits::{
    BLOCKED, BREEZE, HazardMap, MARK_COUNT, MarkStorage, NO_PIT, NO_WUMPUS, SAFE, STENCH, VISITED,
};
use crate::board_storage::{ByteGrid, GridGeometry};
use crate::cell::{Cell, Direction, START_CELL, get_adjacent_cells, pack_cell, unpack_cell};
use crate::lanes::{Mask, iter_set_lanes};
use crate::observation::LaneObservation;

struct RouteMove {
    origin: Cell,
    direction: Direction,
}

/// The mark of a visited cell that the current search has reached.
const REACHED: u8 = 1 << MARK_COUNT;

/// A cell that a search has reached.
#[derive(Clone, Copy, Default)]
struct SearchNode {
    cell: Cell,
    /// The index in `GridMap::search_queue` of the previous cell.
    parent: u32,
}

#[derive(Default)]
pub struct GridMap {
    marks: ByteGrid,
    /// `marks` is zero except at the first `visited_count` of these cells, and at their neighbours.
    visited_cells: Vec<Cell>,
    visited_count: usize,
    /// Starts with the visited cells that the last search has reached, in breadth-first order.
    search_queue: Vec<SearchNode>,
    /// The remaining moves in reverse order, so that the next move is the last element.
    route: Vec<RouteMove>,
    /// The number of cells searched since the last `take_work_units`.
    work_units: usize,
}

fn is_safe_and_unvisited(marks: u8) -> bool {
    marks & (VISITED | BLOCKED | SAFE) == SAFE
}

impl GridMap {
    /// Estimates the probability that `cell` has the hazard that causes `percept_mark`. A cell with
    /// `absence_mark` is known not to have that hazard.
    #[inline(always)]
    fn estimate_hazard(&self, cell: Cell, percept_mark: u8, absence_mark: u8) -> HazardProbability<bool> {
        let mut probability = [false; 3];
        if self.has_mark(cell, absence_mark) {
            return probability;
        }
        for percept_cell in get_adjacent_cells(cell) {
            if self.has_mark(percept_cell, percept_mark) {
                let is_candidate =
                    get_adjacent_cells(percept_cell).map(|neighbour| !self.has_mark(neighbour, absence_mark));
                let share = divide_probability(true, is_candidate);
                probability =
                    [probability[0] | share[0], probability[1] | share[1], probability[2] | share[2]];
            }
        }
        probability
    }

    /// Returns a bit for each direction in which the marks of the neighbour of `cell` satisfy `predicate`.
    #[inline(always)]
    fn test_neighbours(&self, cell: Cell, predicate: impl Fn(u8) -> bool) -> u32 {
        let mut direction_bits = 0;
        for (direction, neighbour) in get_adjacent_cells(cell).into_iter().enumerate() {
            direction_bits |= u32::from(predicate(self.marks[neighbour])) << direction;
        }
        direction_bits
    }

    /// Returns the direction from `cell` to its first neighbour that is safe and unvisited.
    #[inline(always)]
    fn find_safe_direction(&self, cell: Cell) -> Option<Direction> {
        let direction_bits = self.test_neighbours(cell, is_safe_and_unvisited);
        (direction_bits != 0).then(|| Direction(direction_bits.trailing_zeros()))
    }

    /// Searches from `origin` through visited cells, up to the first that has a safe unvisited neighbour.
    /// Returns the index in `search_queue` of that cell, or else the number of reached cells as an error.
    fn search_visited_cells(&mut self, origin: Cell) -> Result<usize, usize> {
        self.search_queue.resize(self.search_queue.len().max(self.visited_count + 1), SearchNode::default());
        let queue = &mut self.search_queue[..];
        let marks = self.marks.as_array_mut();
        queue[0] = SearchNode { cell: origin, parent: 0 };
        marks[usize::from(origin as u16)] |= REACHED;
        let mut queue_length = 1;
        let mut index = 0;
        while index < queue_length {
            let mut has_safe_neighbour = false;
            // Whether a neighbour is new cannot be predicted, so every neighbour is stored.
            for cell in get_adjacent_cells(queue[index].cell) {
                let cell_marks = &mut marks[usize::from(cell as u16)];
                has_safe_neighbour |= is_safe_and_unvisited(*cell_marks);
                let is_new = *cell_marks & (VISITED | REACHED) == VISITED;
                *cell_marks |= (*cell_marks & VISITED) * REACHED;
                queue[queue_length] = SearchNode { cell, parent: index as u32 };
                queue_length += usize::from(is_new);
            }
            if has_safe_neighbour {
                break;
            }
            index += 1;
        }
        for node in &queue[..queue_length] {
            marks[usize::from(node.cell as u16)] &= !REACHED;
        }
        self.work_units += queue_length;
        if index < queue_length { Ok(index) } else { Err(queue_length) }
    }

    /// Returns the first unvisited neighbour of `nodes` that has the lowest acceptable risk level, as the index
    /// of a node and a direction.
    fn find_least_risky_move(
        &self,
        nodes: &[SearchNode],
        inventory: Inventory<bool>,
    ) -> Option<(usize, Direction)> {
        let mut best_move = None;
        let mut best_level = RISK_LEVEL_COUNT;
        for (index, node) in nodes.iter().enumerate() {
            let frontier_bits = self.test_neighbours(node.cell, |marks| marks & (VISITED | BLOCKED) == 0);
            for direction in iter_set_lanes(frontier_bits).map(|bit| Direction(bit as u32)) {
                let cell = direction.move_cell(node.cell);
                let pit_probability = self.estimate_hazard(cell, BREEZE, NO_PIT);
                let wumpus_probability = self.estimate_hazard(cell, STENCH, NO_WUMPUS);
                let levels = classify_risk(pit_probability, wumpus_probability, inventory);
                let level = levels.iter().position(|&is_accepted| is_accepted).unwrap_or(RISK_LEVEL_COUNT);
                if level < best_level {
                    best_move = Some((index, direction));
                    best_level = level;
                }
            }
        }
        best_move
    }

    /// Fills the empty `route` by a breadth-first search from `position`.
    #[inline(never)]
    fn search_route(&mut self, position: Cell, gambler_inventory: Option<Inventory<bool>>) {
        // The index of the route's last visited cell, and the direction of any move beyond that cell.
        let (mut index, last_direction) = match self.search_visited_cells(position) {
            Ok(index) => (index, self.find_safe_direction(self.search_queue[index].cell)),
            Err(reached_count) => {
                let nodes = &self.search_queue[..reached_count];
                match gambler_inventory.and_then(|inventory| self.find_least_risky_move(nodes, inventory)) {
                    Some((index, direction)) => (index, Some(direction)),
                    None => (nodes.iter().position(|node| node.cell == START_CELL).unwrap_or(0), None),
                }
            }
        };
        let origin = self.search_queue[index].cell;
        self.route.extend(last_direction.map(|direction| RouteMove { origin, direction }));
        while index != 0 {
            let SearchNode { cell, parent } = self.search_queue[index];
            index = parent as usize;
            let origin = self.search_queue[index].cell;
            self.route.push(RouteMove { origin, direction: Direction::from_move(origin, cell) });
        }
    }
}

impl HazardMap<GridGeometry> for GridMap {
    fn get_geometry(&self) -> GridGeometry {
        GridGeometry
    }

    fn clear_marks(&mut self, lane_mask: bool) {
        if lane_mask {
            for &cell in &self.visited_cells[..std::mem::take(&mut self.visited_count)] {
                self.marks.clear_neighbourhood(cell);
            }
        }
    }

    #[inline(always)]
    fn has_mark(&self, position: Cell, mark: u8) -> bool {
        self.marks[position] & mark != 0
    }

    #[inline(always)]
    fn add_marks(&mut self, position: Cell, marks: u8, lane_mask: bool) {
        self.marks[position] |= lane_mask.select_or_zero(marks.into()) as u8;
    }

    /// As a separate function, it is known not to alias the map, so that the updates of one cell are combined.
    #[inline(never)]
    fn record_observation(&mut self, observation: LaneObservation<u32>, active_lanes: bool) -> Cell {
        self.mark_observation(observation, active_lanes)
    }

    #[inline(always)]
    fn has_route(&self, position: Cell) -> bool {
        self.route.last().is_some_and(|next_move| next_move.origin == position)
    }

    #[inline(always)]
    fn plan_route(&mut self, position: Cell, gambler_inventory: Option<Inventory<bool>>, _lane_mask: bool) {
        self.route.clear();
        match self.find_safe_direction(position) {
            Some(direction) => self.route.push(RouteMove { origin: position, direction }),
            None => self.search_route(position, gambler_inventory),
        }
    }

    #[inline(always)]
    fn find_route_direction(&mut self, _position: Cell, _lane_mask: bool) -> Direction {
        self.route.last().map_or(Direction::UP, |next_move| next_move.direction)
    }

    #[inline(always)]
    fn advance_route(&mut self, _next_position: Cell, lane_mask: bool) {
        self.route.truncate(self.route.len().saturating_sub(lane_mask.into()));
    }

    #[inline(always)]
    fn clear_route(&mut self, lane_mask: bool) {
        if lane_mask {
            self.route.clear();
        }
    }

    fn take_work_units(&mut self) -> usize {
        std::mem::take(&mut self.work_units)
    }
}

impl MarkStorage<GridGeometry> for GridMap {
    #[inline(always)]
    fn visit_cell(&mut self, cell: Cell) -> Cell {
        if self.visited_cells.len() == self.visited_count {
            self.visited_cells.resize(2 * self.visited_count + 1, 0);
        }
        // A branch on the first visit would be mispredicted.
        self.visited_cells[self.visited_count] = cell;
        self.visited_count += usize::from(!self.has_mark(cell, VISITED));
        let [x, y] = unpack_cell(cell);
        self.add_marks(cell - pack_cell(1, 0), BLOCKED | SAFE, x == 1);
        self.add_marks(cell - pack_cell(0, 1), BLOCKED | SAFE, y == 1);
        self.add_marks(cell, VISITED, true);
        cell
    }

    #[inline(always)]
    fn remove_marks(&mut self, position: Cell, marks: u8) {
        self.marks[position] &= !marks;
    }
}
