//! The belief state of one game in each lane.

use super::cell_classes::CellClasses;
use super::features::encode_belief;
use super::geometry::SearchGeometry;
use super::knowledge::Knowledge;
use super::player_state::{PlayerState, StepInput};
use super::return_path::ReturnPath;
use super::summary::{DirectionSet, MapSummary};
use crate::board_storage::MaskOf;
use crate::cell::START_CELL;
use crate::hazard_map::{BREEZE, HazardMap, STENCH, VISITED};
use crate::lanes::{Lanes, Mask};

/// With a single lane, `classes` and `summary` are recomputed only by the steps that can change them.
pub struct BeliefState<G: SearchGeometry> {
    is_textbook: bool,
    knowledge: Knowledge<G>,
    return_path: ReturnPath<G>,
    classes: CellClasses<G>,
    summary: MapSummary<G::Word>,
}

/// The player's neighbours, in the order of `Direction::ALL`, and their union.
struct Neighbourhood<G: SearchGeometry> {
    neighbours: [G::Position; 4],
    cells: G::Position,
}

impl<G: SearchGeometry> Neighbourhood<G> {
    /// Returns the directions of the neighbours that are in `cells`.
    #[inline(always)]
    fn find_directions(&self, cells: G::Position) -> DirectionSet<G::Word> {
        let [up, down, right, left] = &self.neighbours;
        DirectionSet(
            G::has_any_cell(*up & cells).select_or_zero(1)
                | G::has_any_cell(*down & cells).select_or_zero(2)
                | G::has_any_cell(*right & cells).select_or_zero(4)
                | G::has_any_cell(*left & cells).select_or_zero(8),
        )
    }

    /// Returns the first move of every shortest route through `passable` cells to any of `goals`, or no move
    /// if there is no route. No goal may be the player's cell.
    #[inline(always)]
    fn find_first_moves(
        &self,
        geometry: G,
        goals: G::Position,
        passable: &G::Position,
    ) -> DirectionSet<G::Word> {
        self.find_directions(geometry.flood_cells(goals, passable, &self.cells))
    }
}

impl<G: SearchGeometry> BeliefState<G> {
    /// The first step must start a game in every lane.
    #[inline(always)]
    pub fn new(geometry: G, is_textbook: bool) -> Self {
        Self {
            is_textbook,
            knowledge: Knowledge::new(geometry, is_textbook),
            return_path: ReturnPath::new(geometry),
            classes: CellClasses::new(geometry),
            summary: MapSummary::new(geometry.get_zero_word()),
        }
    }

    /// Records the step `input`, which led to `player`, without computing a belief. The next
    /// `compute_belief` must be of a first visit.
    #[inline(always)]
    pub fn replay_step(&mut self, input: StepInput<G::Word>, player: &PlayerState<G::Word>) {
        self.update_knowledge(input, player);
    }

    /// Returns the player's position, and the lanes in which the step reveals anything.
    #[inline(always)]
    fn update_knowledge(
        &mut self,
        input: StepInput<G::Word>,
        player: &PlayerState<G::Word>,
    ) -> (G::Position, MaskOf<G>) {
        if input.is_game_start().may_be_set() {
            self.knowledge.start_games(input.is_game_start());
            self.return_path.start_games(input.is_game_start());
        }
        let position = self.knowledge.map.get_geometry().convert_cell(player.cell);
        self.return_path.move_to(position, player.action_direction);
        (position, self.knowledge.record_step(player, position))
    }

    /// Records the step `input`, which led to `player`, and returns the low and high halves of the `Belief`.
    /// The result is valid in the lanes whose player has stayed within the geometry's window.
    #[inline(always)]
    pub fn compute_belief(
        &mut self,
        input: StepInput<G::Word>,
        player: &PlayerState<G::Word>,
    ) -> [G::Word; 2] {
        let (position, is_informative) = self.update_knowledge(input, player);
        if is_informative.may_be_set() {
            self.classes.classify_cells(&self.knowledge, player);
        }
        if (is_informative | !input.is_turn()).may_be_set() {
            self.summary = self.summarize_map(player, position);
        }
        encode_belief(&self.summary, player, self.is_textbook)
    }

    #[inline(always)]
    fn summarize_map(&self, player: &PlayerState<G::Word>, position: G::Position) -> MapSummary<G::Word> {
        let Self { knowledge: Knowledge { map, .. }, classes, .. } = self;
        let geometry = map.get_geometry();
        let neighbours = geometry.get_neighbours(position);
        let cells = neighbours[0] | neighbours[1] | neighbours[2] | neighbours[3];
        let neighbourhood = Neighbourhood::<G> { neighbours, cells };

        let mut neighbour_statuses = [geometry.get_zero_word(); 4];
        for (status, neighbour) in neighbour_statuses.iter_mut().zip(&neighbours) {
            for (bit_index, plane) in classes.status_planes.iter().enumerate() {
                let has_bit = G::has_any_cell(*neighbour & *plane);
                *status = *status | has_bit.select_or_zero(1 << bit_index);
            }
        }

        let visited = map.get_marked_cells(VISITED);
        let exit = geometry.get_start() & !position;
        let wumpus_goals = G::keep_lanes(classes.possible_wumpuses, player.has_arrow());
        let should_explore = !player.has_gold & G::has_any_cell(classes.likely_safe);
        let goals = G::select_position(should_explore, classes.likely_safe, exit);
        let to_previous = DirectionSet::from_direction(self.return_path.get_backward_direction());
        MapSummary {
            neighbour_statuses,
            unvisited_neighbours: neighbourhood.find_directions(classes.open),
            safe_neighbours: neighbourhood.find_directions(classes.likely_safe),
            has_warning: map.has_mark(position, BREEZE) | map.has_mark(position, STENCH),
            frontier_risk: classes.frontier_risk,
            to_safe: neighbourhood.find_first_moves(geometry, classes.safe, &visited),
            to_frontier: neighbourhood.find_first_moves(geometry, classes.least_risky, &visited),
            to_wumpus: neighbourhood.find_first_moves(geometry, wumpus_goals, &visited),
            to_previous: to_previous.keep_lanes(!player.cell.equals_word(START_CELL)),
            to_exit: neighbourhood.find_first_moves(geometry, exit, &visited),
            to_goal: neighbourhood.find_first_moves(geometry, goals, &(visited | classes.likely_safe)),
        }
    }
}
