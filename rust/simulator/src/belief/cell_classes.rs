//! Classifies every cell of the map at once. The result does not depend on the player's position.

use super::geometry::SearchGeometry;
use super::knowledge::Knowledge;
use super::player_state::PlayerState;
use super::summary::{CellStatus, FrontierRisk, STATUS_BITS};
use crate::hazard_map::{
    BREEZE, BitboardMap, HazardMap, Inventory, NO_PIT, NO_WUMPUS, STENCH, VISITED, classify_risk,
};
use crate::lanes::{Lanes, Mask};

/// Each set but `status_planes` is a subset of the frontier.
pub struct CellClasses<G: SearchGeometry> {
    /// For each bit of a `CellStatus`, the cells whose status has that bit.
    pub status_planes: [G::Position; STATUS_BITS],
    /// The cells that are not assumed to be walls.
    pub open: G::Position,
    pub safe: G::Position,
    /// A superset of `safe`.
    pub likely_safe: G::Position,
    pub possible_wumpuses: G::Position,
    /// The cells whose risk is `frontier_risk`.
    pub least_risky: G::Position,
    /// The code of a `FrontierRisk`.
    pub frontier_risk: G::Word,
}

impl<G: SearchGeometry> CellClasses<G> {
    #[inline(always)]
    pub fn new(geometry: G) -> Self {
        let empty_set = geometry.create_empty_set();
        Self {
            status_planes: [empty_set; STATUS_BITS],
            open: empty_set,
            safe: empty_set,
            likely_safe: empty_set,
            possible_wumpuses: empty_set,
            least_risky: empty_set,
            frontier_risk: geometry.get_zero_word(),
        }
    }

    /// Replaces every set by the one that follows from `knowledge`.
    #[inline(always)]
    pub fn classify_cells(&mut self, knowledge: &Knowledge<G>, player: &PlayerState<G::Word>) {
        let map = &knowledge.map;
        let frontier = map.find_frontier();
        let pit_probability = map.estimate_hazard(BREEZE, NO_PIT);
        let [.., certain_pits] = pit_probability;

        let likely_walls = knowledge.find_likely_walls(frontier);
        self.open = frontier & !likely_walls;
        let pit_free = self.open & map.get_marked_cells(NO_PIT);
        let possible_pits = self.open & !pit_free;
        self.possible_wumpuses = knowledge.find_wumpus_candidates(self.open, player);
        self.safe = pit_free & knowledge.wumpus_free_cells;
        self.likely_safe = pit_free & !self.possible_wumpuses;
        // A wumpus is likely where it is the only remaining candidate of a stench.
        let mut assumed_map = map.clone();
        assumed_map.add_marks(!self.possible_wumpuses, NO_WUMPUS, G::has_any_cell(self.possible_wumpuses));
        let [.., likely_wumpuses] = assumed_map.estimate_hazard(STENCH, NO_WUMPUS);
        let wumpuses_without_pits = pit_free & self.possible_wumpuses;
        let uncertain_pits = possible_pits & !certain_pits;

        // The classes are disjoint. A cell in none of them has the code 0, which is `CellStatus::Blocked`.
        self.status_planes = [map.get_geometry().create_empty_set(); STATUS_BITS];
        self.add_status(CellStatus::LikelyBlocked, likely_walls);
        self.add_status(CellStatus::Visited, map.get_marked_cells(VISITED));
        self.add_status(CellStatus::Safe, self.safe);
        self.add_status(CellStatus::LikelySafe, self.likely_safe & !self.safe);
        self.add_status(CellStatus::PossiblePit, uncertain_pits & !self.possible_wumpuses);
        self.add_status(CellStatus::Pit, possible_pits & certain_pits);
        self.add_status(CellStatus::PossibleWumpus, wumpuses_without_pits & !likely_wumpuses);
        self.add_status(CellStatus::LikelyWumpus, wumpuses_without_pits & likely_wumpuses);
        self.add_status(CellStatus::PossibleBoth, uncertain_pits & self.possible_wumpuses);

        self.select_least_risky(map, frontier, pit_probability, player);
    }

    #[inline(always)]
    fn add_status(&mut self, status: CellStatus, cells: G::Position) {
        for (bit_index, plane) in self.status_planes.iter_mut().enumerate() {
            if status as u8 >> bit_index & 1 != 0 {
                *plane = *plane | cells;
            }
        }
    }

    /// Sets `least_risky` and `frontier_risk` as `gambler` estimates them, which assumes no walls.
    #[inline(always)]
    fn select_least_risky(
        &mut self,
        map: &BitboardMap<G>,
        frontier: G::Position,
        pit_probability: [G::Position; 3],
        player: &PlayerState<G::Word>,
    ) {
        let empty_set = map.get_geometry().create_empty_set();
        let inventory =
            Inventory { has_arrow: G::keep_lanes(!empty_set, player.has_arrow()), has_gold: empty_set };
        let [zero_after_shot, one_third, one_half, five_ninths] =
            classify_risk(pit_probability, map.estimate_hazard(STENCH, NO_WUMPUS), inventory);
        let [.., certain_pits] = pit_probability;
        let riskless = map.get_marked_cells(NO_PIT) & map.get_marked_cells(NO_WUMPUS);
        self.least_risky = empty_set;
        self.frontier_risk = self.frontier_risk.splat_word(FrontierRisk::NoFrontier as u32);
        self.prefer_level(FrontierRisk::Higher, frontier & !certain_pits);
        self.prefer_level(FrontierRisk::FiveNinths, frontier & five_ninths);
        self.prefer_level(FrontierRisk::OneHalf, frontier & one_half);
        self.prefer_level(FrontierRisk::OneThird, frontier & one_third);
        self.prefer_level(FrontierRisk::ZeroAfterShot, frontier & zero_after_shot);
        self.prefer_level(FrontierRisk::Zero, frontier & riskless);
    }

    /// Replaces `least_risky` and `frontier_risk` in the lanes in which `cells` is not empty.
    #[inline(always)]
    fn prefer_level(&mut self, risk: FrontierRisk, cells: G::Position) {
        let has_cells = G::has_any_cell(cells);
        self.least_risky = G::select_position(has_cells, cells, self.least_risky);
        self.frontier_risk =
            has_cells.select_lanes(self.frontier_risk.splat_word(risk as u32), self.frontier_risk);
    }
}
