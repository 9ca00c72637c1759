//! Board storage for one random board of any size in each lane.
//!
//! The terrain is never stored. The draw of each cell has a fixed index in the game's random stream, so each
//! turn recomputes the terrain of the player's four neighbours. Memory holds only the items, the visits and the
//! bumps. Each stored word is stamped with its game, so a new game needs no clearing.

use wm_core::random::GAMMA;

use super::lane_grid::{LaneGrid, LaneGridGeometry};
use super::traits::{BoardStorage, Geometry};
use crate::cell::{BUMPED, Direction, GOLD, OBSTACLE, PIT, START_CELL, STENCH_SOURCE, VISITED, WUMPUS};
use crate::lane_rng::{LaneRng, RandomBits};
use crate::lanes::{Lanes, Mask, iter_set_lanes, split_halves};
use crate::world::{World, decide_terrain};

/// The cell had a wumpus or gold at the start of the game.
const HAD_ITEM: u8 = 32;
/// A stored word has the cell's flags in these bits, and the stamp of its game in the higher bits.
const FLAG_MASK: u32 = 0xff;

/// A cell in each lane, and its flags.
#[derive(Clone, Copy)]
struct CachedCell<L> {
    cell: L,
    flags: L,
}

pub struct LaneGridStorage<L> {
    geometry: LaneGridGeometry<L>,
    world: World,
    terrain_thresholds: [u64; 3],
    /// The generator of each lane's board, whose next draw is that of the first two cells.
    terrain_rng: LaneRng<L>,
    words: LaneGrid<L>,
    /// The stamp of each lane's game, which is a positive multiple of `FLAG_MASK + 1`.
    stamps: L,
    /// The only cells that a turn may query: the player's cell at the start of the turn, its neighbours, and
    /// the end of the turn's ray.
    player_cell: CachedCell<L>,
    neighbours: [CachedCell<L>; 4],
    ray_end: CachedCell<L>,
}

impl<L: Lanes> LaneGridStorage<L> {
    #[inline(always)]
    pub fn new(geometry: LaneGridGeometry<L>, world: World) -> Self {
        let zero = geometry.get_zero_word();
        let empty_cell = CachedCell { cell: zero, flags: zero };
        Self {
            geometry,
            world,
            terrain_thresholds: world.compute_terrain_thresholds(),
            terrain_rng: LaneRng([zero; 2]),
            words: LaneGrid::new(geometry),
            stamps: zero.splat_word(FLAG_MASK + 1),
            player_cell: empty_cell,
            neighbours: [empty_cell; 4],
            ray_end: empty_cell,
        }
    }

    /// Starts a new board in each lane of `lane_mask`. `board_rng` has the initial state of its generator.
    ///
    /// `get_item_index` returns the cell index of an item, given the rank of its lane among those of
    /// `lane_mask` and the number of the item. Items are numbered and cells are indexed as `World` documents.
    #[inline(always)]
    pub fn load_boards(
        &mut self,
        mut board_rng: LaneRng<L>,
        get_item_index: impl Fn(usize, usize) -> u32,
        lane_mask: L::Mask,
    ) {
        board_rng.advance_state(GAMMA.wrapping_mul(self.world.item_count()), lane_mask);
        self.terrain_rng.replace_lanes(board_rng, lane_mask);
        self.stamps = self.stamps.wrapping_add(lane_mask.select_or_zero(FLAG_MASK + 1));
        let stamps = self.stamps.to_array();
        for (rank, lane) in iter_set_lanes(lane_mask.to_bitmask()).enumerate() {
            for item in 0..self.world.item_count() {
                let item_flags = if item < self.world.wumpuses { WUMPUS | STENCH_SOURCE } else { GOLD };
                let word =
                    self.words.get_word_mut(lane, self.world.to_cell(get_item_index(rank, item as usize)));
                // A word of an earlier game is below the stamp.
                *word = stamps[lane].max(*word) | u32::from(item_flags | HAD_ITEM);
            }
        }
    }

    /// Marks `position` as visited, and reads its neighbourhood. It must be called before each turn.
    #[inline(always)]
    pub fn start_turn(&mut self, position: L) {
        let neighbours = self.geometry.get_neighbours(position);
        // A draw is a long chain of dependent instructions. In separate loops, the four chains overlap.
        let mut rngs = [self.terrain_rng; 4];
        for direction in 0..4 {
            rngs[direction] = self.seek_draw(neighbours[direction]);
        }
        let mut draws = [RandomBits(self.terrain_rng.0); 4];
        for direction in 0..4 {
            draws[direction] = rngs[direction].peek_bits(0);
        }
        for direction in 0..4 {
            self.neighbours[direction] = self.decode_cell(neighbours[direction], draws[direction]);
        }
        // A player who is alive is on no pit or obstacle, so that cell needs no terrain.
        self.player_cell =
            CachedCell { cell: position, flags: self.load_flags(position) | u32::from(VISITED) };
        self.store_cell(self.player_cell);
    }

    #[inline(always)]
    fn load_flags(&self, cell: L) -> L {
        let flags = self.words.gather_words(cell) ^ self.stamps;
        flags & (flags & !FLAG_MASK).equals_word(0).select_or_zero(!0)
    }

    #[inline(always)]
    fn store_cell(&mut self, CachedCell { cell, flags }: CachedCell<L>) {
        self.words.scatter_words(cell, self.stamps | flags);
    }

    /// Returns the index of `cell`, as `World` documents it. It is arbitrary for the start and for a wall.
    #[inline(always)]
    fn compute_cell_index(&self, cell: L) -> L {
        let [width, _] = self.geometry.size;
        (cell >> 8).wrapping_mul(width).wrapping_add(cell & 0xff).wrapping_sub(cell.splat_word(width + 2))
    }

    /// Returns the generators whose next draws decide the terrain of `cell`.
    #[inline(always)]
    fn seek_draw(&self, cell: L) -> LaneRng<L> {
        self.terrain_rng.skip_draws(self.compute_cell_index(cell) >> 1)
    }

    /// Returns `cell` with its stored flags and the terrain of its draw. A wall counts as an obstacle.
    #[inline(always)]
    fn decode_cell(&self, cell: L, RandomBits([low_draw, high_draw]): RandomBits<L>) -> CachedCell<L> {
        let [width, height] = self.geometry.size;
        let one = cell.splat_word(1);
        // The coordinates count from 0, and wrap around at the left and bottom walls.
        let column = (cell & 0xff).wrapping_sub(one);
        let row = (cell >> 8).wrapping_sub(one);
        let is_inside =
            column.is_less_than(cell.splat_word(width)) & row.is_less_than(cell.splat_word(height));
        let draw = self.compute_cell_index(cell).has_any_bit(1).select_lanes(low_draw, high_draw);
        // Each of these words is all ones or all zeros.
        let mut is_below = [draw; 3];
        for index in 0..3 {
            // The threshold of probability 1 is 2^32, which does not fit in a lane.
            let [threshold, is_certain] = split_halves(self.terrain_thresholds[index]);
            is_below[index] =
                draw.is_less_than(draw.splat_word(threshold)).select_or_zero(!0) | is_certain.wrapping_neg();
        }
        let stored_flags = self.load_flags(cell);
        let [has_pit, has_obstacle] =
            decide_terrain(is_below, stored_flags.has_any_bit(HAD_ITEM.into()).select_or_zero(!0));
        let terrain_flags = (has_pit & u32::from(PIT) | has_obstacle & u32::from(OBSTACLE))
            & (!cell.equals_word(START_CELL)).select_or_zero(!0);
        CachedCell {
            cell,
            flags: stored_flags | is_inside.select_lanes(terrain_flags, cell.splat_word(OBSTACLE.into())),
        }
    }

    /// Returns the flags of `position`, which must be one of the cached cells.
    #[inline(always)]
    fn get_flags(&self, position: L) -> L {
        let mut flags = position
            .is_equal_to(self.player_cell.cell)
            .select_lanes(self.player_cell.flags, self.ray_end.flags);
        for neighbour in &self.neighbours {
            flags = position.is_equal_to(neighbour.cell).select_lanes(neighbour.flags, flags);
        }
        flags
    }
}

impl<L: Lanes> BoardStorage<LaneGridGeometry<L>> for LaneGridStorage<L> {
    #[inline(always)]
    fn get_geometry(&self) -> LaneGridGeometry<L> {
        self.geometry
    }

    #[inline(always)]
    fn has_any_flag(&self, position: L, flags: u8) -> L::Mask {
        self.get_flags(position).has_any_bit(flags.into())
    }

    #[inline(always)]
    fn has_adjacent_flag(&self, _position: L, flags: u8) -> L::Mask {
        let [up, down, right, left] = &self.neighbours;
        (up.flags | down.flags | right.flags | left.flags).has_any_bit(flags.into())
    }

    #[inline(always)]
    fn is_blocked(&self, position: L) -> L::Mask {
        self.has_any_flag(position, OBSTACLE)
    }

    #[inline(always)]
    fn cast_ray(&mut self, origin: L, direction: Direction<L>, flags: u8, lane_mask: L::Mask) -> L {
        self.ray_end = CachedCell { cell: origin, flags: self.get_flags(origin) };
        loop {
            let is_flying = lane_mask & !self.ray_end.flags.has_any_bit((flags | OBSTACLE).into());
            let CachedCell { cell, .. } = self.ray_end;
            if !is_flying.is_any_set() {
                return cell;
            }
            let cell = is_flying.select_lanes(direction.move_cell(cell), cell);
            self.ray_end = self.decode_cell(cell, self.seek_draw(cell).peek_bits(0));
        }
    }

    #[inline(always)]
    fn get_neighbour_status(&self, _position: L) -> L {
        let mut status = self.geometry.get_zero_word();
        for neighbour in self.neighbours.iter().rev() {
            // `VISITED` and `BUMPED` are the two highest bits of the flags.
            status = status << 2 | neighbour.flags >> VISITED.trailing_zeros();
        }
        status
    }

    /// The next `start_turn` marks the cell.
    #[inline(always)]
    fn mark_visited(&mut self, _position: L) {}

    #[inline(always)]
    fn record_bump(&mut self, position: L, direction: Direction<L>, lane_mask: L::Mask) {
        // A blocked cell has no other stored flag. The other lanes write to the cell (0, 0), which is never read.
        let cell = direction.move_cell(position) & lane_mask.select_or_zero(!0);
        self.store_cell(CachedCell { cell, flags: cell.splat_word(BUMPED.into()) });
    }

    #[inline(always)]
    fn clear_flags(&mut self, position: L, flags: u8, lane_mask: L::Mask) {
        // The rest of the turn reads none of the cleared flags, so the cached cells need no update.
        if lane_mask.is_any_set() {
            let flags = self.load_flags(position) & !lane_mask.select_or_zero(flags.into());
            self.store_cell(CachedCell { cell: position, flags });
        }
    }
}
