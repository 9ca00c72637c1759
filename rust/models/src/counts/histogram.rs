//! A standalone row of action counts, for owners that are created and dropped individually, such as tree
//! leaves.

use wm_core::ids::Id;

use super::packed::{PACKED_ONE, unpack_action, unpack_count};
use super::table::{ActionCounts, SINK_CELL, SINK_ROW};
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource};

/// The only row of a histogram's table.
const ROW: Id = SINK_ROW + 1;
/// The number of slots in `Histogram::cell_cache`. Most logs have at most this many actions.
const CACHE_SIZE: usize = 16;

/// A count for each action. An action's *index* is its position in the order of insertion, and never changes.
#[derive(Clone, Debug)]
pub struct Histogram {
    counts: ActionCounts,
    /// A direct-mapped cache from `action % CACHE_SIZE` to a cell. A hit avoids a linear search, whose exit
    /// branch is unpredictable.
    cell_cache: [u8; CACHE_SIZE],
}

impl Default for Histogram {
    fn default() -> Self {
        Self { counts: ActionCounts::with_row_count(1), cell_cache: [SINK_CELL as u8; _] }
    }
}

impl Histogram {
    /// Rebuilds a histogram from the output of `iter`. Returns `None` if `ActionCounts::restore_row` does.
    pub fn from_saved(counts: &[(Id, u64)], action_count: usize) -> Option<Self> {
        let mut histogram = Self::default();
        histogram.counts.restore_row(ROW, counts.iter().copied(), action_count)?;
        Some(histogram)
    }

    /// An empty cache slot never matches, because `SINK_CELL` unpacks to an action id above `MAX_ACTIONS`.
    #[inline(always)]
    fn get_cached_cell(&self, action: Id) -> Option<Id> {
        let cell = self.cell_cache[action as usize % CACHE_SIZE].into();
        (unpack_action(self.counts.get_packed_count(cell)) == action).then_some(cell)
    }

    /// Finds or inserts the cell of `action`, and caches the cell if its id fits in a byte.
    #[inline(never)]
    fn handle_cache_miss(&mut self, action: Id) -> Id {
        let cell = self.counts.find_or_insert_cell(ROW, action);
        if let Ok(narrow_cell) = u8::try_from(cell) {
            self.cell_cache[action as usize % CACHE_SIZE] = narrow_cell;
        }
        cell
    }

    #[inline]
    pub fn add_count(&mut self, action: Id, count: u64) {
        let cell = self.get_cached_cell(action).unwrap_or_else(|| self.handle_cache_miss(action));
        self.counts.as_counts_mut().increment_cell(ROW, cell, count * PACKED_ONE);
    }

    /// Returns the position of `action` in the output of `iter`.
    #[inline]
    pub fn find_index(&self, action: Id) -> Option<usize> {
        let cell = self.get_cached_cell(action).or_else(|| self.counts.find_cell(ROW, action))?;
        Some(cell as usize - 1)
    }

    /// Yields the actions and their counts, in order of insertion.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Id, u64)> {
        self.counts.get_cells()[1..].iter().map(|&packed| (unpack_action(packed), unpack_count(packed)))
    }

    pub fn action_count(&self) -> usize {
        self.iter().len()
    }

    pub fn get_count(&self, action: Id) -> u64 {
        self.counts.get_count(ROW, action)
    }

    pub fn get_max_count(&self) -> u64 {
        unpack_count(self.counts.get_argmax(ROW))
    }

    pub fn predict_action(&self, source: PredictionSource) -> Prediction {
        self.counts.predict_action(ROW, source)
    }

    pub fn to_weights(&self, legal: LegalActions) -> ActionWeights {
        let mut weights = ActionWeights::new();
        self.counts.append_weights(ROW, legal, &mut weights);
        weights
    }

    /// Returns the underlying table and row id, in the form that `Scorer` takes.
    pub fn as_row(&self) -> (&ActionCounts, Id) {
        (&self.counts, ROW)
    }

    /// Returns the heap bytes in use, which exclude `size_of::<Histogram>()`.
    pub fn count_bytes(&self) -> usize {
        self.counts.count_bytes(1)
    }
}
