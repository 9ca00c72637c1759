//! A hazard map for one board of any size in each lane. Each call is forwarded to the `GridMap` of each lane.

use super::grid_map::GridMap;
use super::risk::Inventory;
use super::traits::HazardMap;
use crate::board_storage::LaneGridGeometry;
use crate::cell::Direction;
use crate::lanes::{Lanes, MAX_LANES, Mask, iter_set_lanes};
use crate::observation::LaneObservation;

pub struct LaneGridMaps<L> {
    geometry: LaneGridGeometry<L>,
    maps: Vec<GridMap>,
}

/// Evaluates `$word` for each lane, with `$lane` bound to its index and `$map` to its map, and returns the
/// results as a vector. Unlike a closure, the expression is guaranteed to be inlined.
macro_rules! map_lanes {
    ($token:expr, $maps:expr, |$lane:ident, $map:ident| $word:expr) => {{
        let mut words = [0; MAX_LANES];
        for ($lane, $map) in (0..L::LANE_COUNT).zip($maps) {
            words[$lane] = $word;
        }
        $token.load_words(&words)
    }};
}

fn has_lane(lane_bitmask: u32, lane: usize) -> bool {
    lane_bitmask >> lane & 1 != 0
}

impl<L: Lanes> LaneGridMaps<L> {
    pub fn new(geometry: LaneGridGeometry<L>) -> Self {
        Self { geometry, maps: (0..L::LANE_COUNT).map(|_| GridMap::default()).collect() }
    }
}

impl<L: Lanes> HazardMap<LaneGridGeometry<L>> for LaneGridMaps<L> {
    #[inline(always)]
    fn get_geometry(&self) -> LaneGridGeometry<L> {
        self.geometry
    }

    #[inline(always)]
    fn clear_marks(&mut self, lane_mask: L::Mask) {
        for lane in iter_set_lanes(lane_mask.to_bitmask()) {
            self.maps[lane].clear_marks(true);
        }
    }

    #[inline(always)]
    fn has_mark(&self, position: L, mark: u8) -> L::Mask {
        let cells = position.to_array();
        map_lanes!(position, &self.maps, |lane, map| map.has_mark(cells[lane], mark).into()).equals_word(1)
    }

    #[inline(always)]
    fn add_marks(&mut self, position: L, marks: u8, lane_mask: L::Mask) {
        let cells = position.to_array();
        for lane in iter_set_lanes(lane_mask.to_bitmask()) {
            self.maps[lane].add_marks(cells[lane], marks, true);
        }
    }

    #[inline(always)]
    fn record_observation(&mut self, observation: LaneObservation<L>, active_lanes: L::Mask) -> L {
        let bits = observation.bits.to_array();
        let arrow_counts = observation.arrow_count.to_array();
        let active_bitmask = active_lanes.to_bitmask();
        for (lane, map) in (0..L::LANE_COUNT).zip(&mut self.maps) {
            let lane_observation = LaneObservation { bits: bits[lane], arrow_count: arrow_counts[lane] };
            map.record_observation(lane_observation, has_lane(active_bitmask, lane));
        }
        observation.get_cell()
    }

    #[inline(always)]
    fn has_route(&self, position: L) -> L::Mask {
        let cells = position.to_array();
        map_lanes!(position, &self.maps, |lane, map| map.has_route(cells[lane]).into()).equals_word(1)
    }

    #[inline(always)]
    fn plan_route(&mut self, position: L, gambler_inventory: Option<Inventory<L::Mask>>, lane_mask: L::Mask) {
        let cells = position.to_array();
        let mut inventory_bitmasks = None;
        if let Some(Inventory { has_arrow, has_gold }) = gambler_inventory {
            inventory_bitmasks = Some([has_arrow.to_bitmask(), has_gold.to_bitmask()]);
        }
        for lane in iter_set_lanes(lane_mask.to_bitmask()) {
            let inventory = inventory_bitmasks.map(|[arrow_bitmask, gold_bitmask]| Inventory {
                has_arrow: has_lane(arrow_bitmask, lane),
                has_gold: has_lane(gold_bitmask, lane),
            });
            self.maps[lane].plan_route(cells[lane], inventory, true);
        }
    }

    #[inline(always)]
    fn find_route_direction(&mut self, position: L, _lane_mask: L::Mask) -> Direction<L> {
        let cells = position.to_array();
        Direction(map_lanes!(position, &mut self.maps, |lane, map| map
            .find_route_direction(cells[lane], true)
            .0))
    }

    #[inline(always)]
    fn advance_route(&mut self, next_position: L, lane_mask: L::Mask) {
        let cells = next_position.to_array();
        let lane_bitmask = lane_mask.to_bitmask();
        for (lane, map) in (0..L::LANE_COUNT).zip(&mut self.maps) {
            map.advance_route(cells[lane], has_lane(lane_bitmask, lane));
        }
    }

    #[inline(always)]
    fn clear_route(&mut self, lane_mask: L::Mask) {
        for lane in iter_set_lanes(lane_mask.to_bitmask()) {
            self.maps[lane].clear_route(true);
        }
    }

    fn take_work_units(&mut self) -> usize {
        self.maps.iter_mut().map(GridMap::take_work_units).sum()
    }
}
