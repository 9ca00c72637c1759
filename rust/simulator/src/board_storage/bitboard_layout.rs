//! The initial layout of a board as bitboards: encoded from a fixed board, or generated at random.
//!
//! A layout has four layers: the sets of pits, wumpuses, gold and obstacles, in that order.

use super::cell_set::CellSet;
use super::lane_items::{MAX_BATCH_ITEMS, draw_item_cells};
use crate::board::BoardContents;
use crate::cell::{GOLD, OBSTACLE, PIT, WUMPUS, unpack_cell};
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Mask};
use crate::world::{World, decide_terrain};

pub const LAYER_COUNT: usize = 4;
const LAYER_FLAGS: [u8; LAYER_COUNT] = [PIT, WUMPUS, GOLD, OBSTACLE];

/// Returns the layers of a fixed board, which must have at most 128 cells.
pub fn encode_layers(contents: &BoardContents) -> [u128; LAYER_COUNT] {
    let [width, _] = contents.size;
    let mut layers = [0; LAYER_COUNT];
    for (&cell, &cell_flags) in &contents.cell_flags {
        let [x, y] = unpack_cell(cell);
        for (layer, layer_flag) in layers.iter_mut().zip(LAYER_FLAGS) {
            if cell_flags & layer_flag != 0 {
                *layer |= 1 << ((y - 1) * width + x - 1);
            }
        }
    }
    layers
}

/// Generates a random board in each lane, with the draws that `World` documents, and returns its layers.
/// `item_buffer` is scratch storage.
#[inline(always)]
pub fn generate_layers<L: Lanes, const N: usize>(
    world: &World,
    rng: LaneRng<L>,
    item_buffer: &mut [L; MAX_BATCH_ITEMS],
) -> [CellSet<L, N>; LAYER_COUNT] {
    let mut wumpuses = CellSet::from_bits(rng.0[0], 0);
    let mut gold = wumpuses;
    for (item, &cell_index) in (0..world.item_count()).zip(draw_item_cells(world, rng, item_buffer)) {
        if item < world.wumpuses {
            wumpuses = wumpuses | CellSet::from_cell_index(cell_index);
        } else {
            gold = gold | CellSet::from_cell_index(cell_index);
        }
    }
    let [pits, obstacles] = decide_terrain(compare_terrain_draws(world, rng), wumpuses | gold);
    // Generation skips the start cell, so its cell indices are one less than those of a bitboard.
    [pits.shift_left(1), wumpuses.shift_left(1), gold.shift_left(1), obstacles.shift_left(1)]
}

/// Returns, for each of `World::compute_terrain_thresholds`, the set of cells whose draw is below it. The
/// bits past the last cell are arbitrary, and are never read.
#[inline(always)]
fn compare_terrain_draws<L: Lanes, const N: usize>(world: &World, rng: LaneRng<L>) -> [CellSet<L, N>; 3] {
    const DRAWS_PER_WORD: u64 = 16;
    let zero = rng.0[0].splat_word(0);
    let free_cell_count = world.free_cell_count() as u32;
    let thresholds = world.compute_terrain_thresholds();
    let mut sets = [CellSet::from_bits(zero, 0); 3];
    let mut draw_buffer = [[zero; 2]; DRAWS_PER_WORD as usize];
    #[expect(clippy::needless_range_loop, reason = "`word_index` indexes the inner arrays of `sets`")]
    for word_index in 0..N {
        let mut words = [zero; 3];
        let cell_count = free_cell_count.saturating_sub(32 * word_index as u32).min(32);
        let first_draw_index = world.item_count() + DRAWS_PER_WORD * word_index as u64;
        // A draw is a long chain of dependent instructions. In a loop of their own, the chains overlap.
        let draws = &mut draw_buffer[..cell_count.div_ceil(2) as usize];
        for (draw_index, draw) in (first_draw_index..).zip(&mut *draws) {
            *draw = rng.peek_bits(draw_index).0;
        }
        // Bits are shifted in from the last cell to the first, and a draw's low half is its later cell.
        for &draw in draws.iter().rev() {
            for cell_draw in draw {
                for (word, threshold) in words.iter_mut().zip(thresholds) {
                    let is_below = cell_draw.is_less_than(zero.splat_word(threshold as u32));
                    *word = (*word << 1) | is_below.select_or_zero(1);
                }
            }
        }
        for set_index in 0..3 {
            // The threshold of probability 1 is 2^32, which does not fit in a lane.
            let is_certain = thresholds[set_index] > u32::MAX.into();
            sets[set_index].0[word_index] = if is_certain { !zero } else { words[set_index] };
        }
    }
    sets
}
