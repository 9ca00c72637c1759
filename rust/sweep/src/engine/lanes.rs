//! Action counts of sixteen independent nodes, one in each SIMD lane.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16};
use wm_core::ids::Id;

pub const LANE_COUNT: usize = 16;
pub type Lanes<S> = i32x16<S>;
pub type LaneMask<S> = mask32x16<S>;
/// The values of `Lanes`, in a form that does not depend on the instruction set.
pub type LaneArray = [i32; LANE_COUNT];

/// The argmax action of a node without counts.
const NO_ACTION: i32 = i32::MAX;

/// Adds `amount` to the `lanes` that `mask` selects.
#[inline(always)]
pub fn add_masked<S: Simd>(lanes: &mut Lanes<S>, mask: LaneMask<S>, amount: impl SimdInto<Lanes<S>, S>) {
    *lanes = mask.select(*lanes + amount.simd_into(lanes.simd), *lanes);
}

/// Reusable storage for [`LaneCounts`].
///
/// Clearing the buffer would take time proportional to the number of actions. Instead, each new node counts
/// upward from the highest value that its lane has stored, and treats all values up to that offset as 0.
pub struct LaneCountBuffer<S: Simd> {
    /// Indexed by action.
    counts: Vec<Lanes<S>>,
    max_counts: Lanes<S>,
    /// An upper bound on `max_counts`, which is used to reset the buffer before a count can overflow.
    count_bound: usize,
}

impl<S: Simd> LaneCountBuffer<S> {
    #[inline(always)]
    pub fn new(simd: S, action_count: usize) -> Self {
        let zero = Lanes::splat(simd, 0);
        Self { counts: vec![zero; action_count], max_counts: zero, count_bound: 0 }
    }

    /// Returns sixteen nodes without counts, which may be given at most `max_visits` visits.
    #[inline(always)]
    pub fn create_counts(&mut self, max_visits: usize) -> LaneCounts<'_, S> {
        let simd = self.max_counts.simd;
        if self.count_bound + max_visits > i32::MAX as usize {
            *self = Self::new(simd, self.counts.len());
        }
        self.count_bound += max_visits;
        LaneCounts {
            counts: &mut self.counts,
            offsets: self.max_counts,
            max_counts: self.max_counts,
            argmax_actions: Lanes::splat(simd, NO_ACTION),
            buffer_max_counts: &mut self.max_counts,
        }
    }
}

pub struct LaneCounts<'a, S: Simd> {
    counts: &'a mut [Lanes<S>],
    /// In each lane, stored values up to the offset represent a count of 0.
    offsets: Lanes<S>,
    /// A local copy, which stays in registers and is written to `buffer_max_counts` on drop.
    max_counts: Lanes<S>,
    argmax_actions: Lanes<S>,
    buffer_max_counts: &'a mut Lanes<S>,
}

impl<S: Simd> LaneCounts<'_, S> {
    /// Counts `action` in the lanes of `mask`, and returns those of the lanes that predicted `action`.
    #[inline(always)]
    pub fn count_action(&mut self, mask: LaneMask<S>, action: Id) -> LaneMask<S> {
        self.add_count(mask, action, 1)
    }

    /// Does the same as `count_action` for `count` visits, which must be positive.
    #[inline(always)]
    pub fn add_count(&mut self, mask: LaneMask<S>, action: Id, count: i32) -> LaneMask<S> {
        let stored_counts = &mut self.counts[action as usize];
        let action = Lanes::splat(stored_counts.simd, action as i32);
        let new_counts = mask.select(stored_counts.max(self.offsets) + count, *stored_counts);
        *stored_counts = new_counts;
        let is_correct = mask & self.argmax_actions.simd_eq(action);
        // A tie goes to the lowest action id.
        let is_tied = mask & new_counts.simd_eq(self.max_counts);
        let tie_winners = is_tied.select(self.argmax_actions.min(action), self.argmax_actions);
        self.argmax_actions = new_counts.simd_gt(self.max_counts).select(action, tie_winners);
        self.max_counts = self.max_counts.max(new_counts);
        is_correct
    }

    /// Returns each node's count of `action`.
    #[inline(always)]
    pub fn get_counts(&self, action: Id) -> Lanes<S> {
        self.counts[action as usize].max(self.offsets) - self.offsets
    }

    /// Returns the action that each node predicts.
    #[inline(always)]
    pub fn get_argmax_actions(&self) -> Lanes<S> {
        self.argmax_actions
    }

    /// Replaces the nodes in the lanes of `mask` with nodes without counts.
    #[inline(always)]
    pub fn clear_lanes(&mut self, mask: LaneMask<S>) {
        self.offsets = mask.select(self.max_counts, self.offsets);
        self.argmax_actions = mask.select(Lanes::splat(self.offsets.simd, NO_ACTION), self.argmax_actions);
    }
}

impl<S: Simd> Drop for LaneCounts<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.buffer_max_counts = self.max_counts;
    }
}
