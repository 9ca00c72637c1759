//! The cells of the wumpuses and the gold of one random board in each lane.

use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Mask};
use crate::world::World;

/// The maximum number of wumpuses and pots on the boards of a batch. Choosing their cells in lanes takes
/// quadratic time, so with more items `GridStorage` is faster.
pub const MAX_BATCH_ITEMS: usize = 32;

/// Returns the shuffle index that the draw of `item` fills. The wumpuses and the gold each start at index 0.
#[inline(always)]
fn get_shuffle_index(world: &World, item: usize) -> u32 {
    let wumpus_count = world.wumpuses as usize;
    (if item < wumpus_count { item } else { item - wumpus_count }) as u32
}

/// Returns the cell index of each wumpus and then of each pot, from a partial Fisher-Yates shuffle.
///
/// Lanes cannot swap the elements of an array. So each drawn index is traced backward through the earlier
/// swaps, to find the cell that the shuffled array would hold at that index.
#[inline(always)]
pub fn draw_item_cells<'a, L: Lanes>(
    world: &World,
    rng: LaneRng<L>,
    buffer: &'a mut [L; MAX_BATCH_ITEMS],
) -> &'a [L] {
    let token = rng.0[0];
    let indices = &mut buffer[..world.item_count() as usize];
    for (item, drawn_index) in indices.iter_mut().enumerate() {
        let shuffle_index = get_shuffle_index(world, item);
        let offset =
            rng.peek_bits(item as u64).scale_to_bound(world.free_cell_count() as u32 - shuffle_index);
        *drawn_index = offset.wrapping_add(token.splat_word(shuffle_index));
    }
    // Each iteration undoes one swap for all later items, which are independent of each other.
    for item in (0..indices.len()).rev() {
        let filled_index = token.splat_word(get_shuffle_index(world, item));
        let drawn_index = indices[item];
        for index in &mut indices[item + 1..] {
            let unless_drawn = index.is_equal_to(filled_index).select_lanes(drawn_index, *index);
            *index = index.is_equal_to(drawn_index).select_lanes(filled_index, unless_drawn);
        }
    }
    indices
}
