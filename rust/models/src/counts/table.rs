//! The table of action counts, in which each row is a linked list of cells.

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashMap;
use wm_core::ids::{Id, NONE};
use wm_core::limits;

use super::packed::{MERGED_FLAG, PACKED_ONE, PackedCount, pack_count, unpack_action, unpack_count};
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource};

/// A sentinel row whose argmax stays 0. A final state adds 0 to this row, so counting loops need no branch.
pub const SINK_ROW: Id = 0;
/// The sentinel cell that accompanies [`SINK_ROW`].
pub const SINK_CELL: Id = 0;

/// Rows with at most this many cells are searched linearly. Longer rows use a hash index.
const MAX_LINEAR_SEARCH_LENGTH: u32 = 6;
/// A row is indexed when more of its cells than this have no index entry, which bounds a read-only search.
const MAX_UNINDEXED_CELLS: u32 = 256;
/// A `Scorer` caches a summary of each row with at least this many cells, until the table's revision changes.
pub const LONG_ROW_LENGTH: u32 = 64;
/// The size of an entry of `ActionCounts::cell_index`: the key, the value and one control byte.
const INDEX_ENTRY_BYTES: usize = size_of::<((Id, Id), Id)>() + 1;
const CELL_BYTES: usize = size_of::<PackedCount>() + size_of::<Id>();
const ROW_BYTES: usize = size_of::<PackedCount>() + size_of::<CellList>();

/// A positive number that is unique in the process. Cloning allocates a new number.
#[derive(Debug)]
struct Revision(u64);

impl Revision {
    fn new() -> Self {
        static NEXT_REVISION: AtomicU64 = AtomicU64::new(1);
        Self(NEXT_REVISION.fetch_add(1, Ordering::Relaxed))
    }
}

impl Clone for Revision {
    fn clone(&self) -> Self {
        Self::new()
    }
}

/// The head of one row's linked list of cells. The most recently inserted cell is first.
#[derive(Clone, Copy, Debug)]
struct CellList {
    first_cell: Id,
    len: u32,
    /// The number of cells at the tail of the list that have an entry in `ActionCounts::cell_index`.
    indexed_count: u32,
}

impl CellList {
    const EMPTY: Self = Self { first_cell: NONE, len: 0, indexed_count: 0 };
}

/// A sparse table with one count for each pair of a row and an action.
#[derive(Clone, Debug)]
pub struct ActionCounts {
    /// The action and count of each cell.
    cells: Vec<PackedCount>,
    /// For each cell, the next cell of the same row, or `NONE`.
    next_cells: Vec<Id>,
    /// For each row, the maximum of its cells, or 0 if the row has no counts.
    argmaxes: Vec<PackedCount>,
    cell_lists: Vec<CellList>,
    /// Maps a row and an action to their cell. `find_or_insert_cell` indexes the cells of a row lazily.
    cell_index: HashMap<(Id, Id), Id>,
    free_cells: Vec<Id>,
    /// Changes when a merge modifies a row of at least `LONG_ROW_LENGTH` cells.
    revision: Revision,
}

/// The two arrays that an increment modifies, borrowed as slices so that a loop keeps them in registers.
pub struct CountsMut<'a> {
    cells: &'a mut [PackedCount],
    argmaxes: &'a mut [PackedCount],
}

impl CountsMut<'_> {
    #[inline(always)]
    pub fn get_packed_count(&self, cell: Id) -> PackedCount {
        self.cells[cell as usize]
    }

    /// Adds `increment`, a multiple of `PACKED_ONE`, to `cell` of `row`. Returns the row's previous argmax.
    #[inline(always)]
    pub fn increment_cell(&mut self, row: Id, cell: Id, increment: PackedCount) -> PackedCount {
        let packed = &mut self.cells[cell as usize];
        let argmax = &mut self.argmaxes[row as usize];
        let previous_argmax = *argmax;
        let incremented = *packed + increment;
        *packed = incremented;
        *argmax = previous_argmax.max(incremented);
        previous_argmax
    }
}

impl Default for ActionCounts {
    fn default() -> Self {
        Self::with_row_count(0)
    }
}

impl ActionCounts {
    /// Creates a table with the empty rows `1..=row_count`, in addition to `SINK_ROW`.
    pub fn with_row_count(row_count: usize) -> Self {
        Self {
            cells: vec![0],
            next_cells: vec![NONE],
            argmaxes: vec![0; 1 + row_count],
            cell_lists: vec![CellList::EMPTY; 1 + row_count],
            cell_index: HashMap::new(),
            free_cells: Vec::new(),
            revision: Revision::new(),
        }
    }

    /// Removes every cell, and leaves the empty rows `1..=row_count`. The allocations are kept.
    pub fn reset_rows(&mut self, row_count: usize) {
        self.cells.truncate(1);
        self.next_cells.truncate(1);
        self.argmaxes.clear();
        self.argmaxes.resize(1 + row_count, 0);
        self.cell_lists.clear();
        self.cell_lists.resize(1 + row_count, CellList::EMPTY);
        if !self.cell_index.is_empty() {
            // Clearing takes time proportional to the capacity, which an earlier use may have made large.
            self.cell_index = HashMap::new();
        }
        self.free_cells.clear();
        self.revision = Revision::new();
    }

    /// Fills the empty `row` with saved `counts`.
    ///
    /// Returns `None` if a count is 0, an action is not below `action_count`, or the sum of the counts
    /// exceeds `MAX_MODEL_STEPS`.
    pub fn restore_row(
        &mut self,
        row: Id,
        counts: impl Iterator<Item = (Id, u64)>,
        action_count: usize,
    ) -> Option<()> {
        let mut remaining_steps = limits::MAX_MODEL_STEPS;
        for (action, count) in counts {
            if count == 0 || action as usize >= action_count {
                return None;
            }
            remaining_steps = remaining_steps.checked_sub(count)?;
            self.add_count(row, action, count);
        }
        Some(())
    }

    pub fn as_counts_mut(&mut self) -> CountsMut<'_> {
        CountsMut { cells: &mut self.cells, argmaxes: &mut self.argmaxes }
    }

    pub fn reserve_capacity(&mut self, additional_rows: usize, additional_cells: usize) {
        self.argmaxes.reserve(additional_rows);
        self.cell_lists.reserve(additional_rows);
        self.cells.reserve(additional_cells);
        self.next_cells.reserve(additional_cells);
    }

    pub fn get_revision(&self) -> u64 {
        self.revision.0
    }

    /// Returns the packed counts, indexed by cell id.
    pub fn get_cells(&self) -> &[PackedCount] {
        &self.cells
    }

    /// Returns the count of each cell, which is 0 for a free cell, and the total of each row.
    pub fn copy_counts(&self) -> (Vec<u64>, Vec<u64>) {
        let mut cell_counts: Vec<_> = self.cells.iter().copied().map(unpack_count).collect();
        for &cell in &self.free_cells {
            cell_counts[cell as usize] = 0;
        }
        (cell_counts, (0..self.row_count() as Id).map(|row| self.count_visits(row)).collect())
    }

    /// Returns the number of cells, including `SINK_CELL` and the free cells.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Returns the number of rows, including `SINK_ROW`.
    pub fn row_count(&self) -> usize {
        self.argmaxes.len()
    }

    /// Appends empty rows until `row` exists.
    #[inline]
    pub fn ensure_row(&mut self, row: Id) {
        while self.argmaxes.len() <= row as usize {
            self.argmaxes.push(0);
            self.cell_lists.push(CellList::EMPTY);
        }
    }

    /// Returns the maximum packed count of `row`, or 0 if the row has no counts or does not exist.
    #[inline]
    pub fn get_argmax(&self, row: Id) -> PackedCount {
        self.argmaxes.get(row as usize).copied().unwrap_or(0)
    }

    pub fn predict_action(&self, row: Id, source: PredictionSource) -> Prediction {
        match self.get_argmax(row) {
            0 => Prediction::NONE,
            argmax => Prediction::new(unpack_action(argmax), source),
        }
    }

    #[inline(always)]
    pub fn get_packed_count(&self, cell: Id) -> PackedCount {
        self.cells[cell as usize]
    }

    #[inline(always)]
    pub fn is_merged(&self, row: Id) -> bool {
        self.argmaxes[row as usize] & MERGED_FLAG != 0
    }

    fn iter_cells(&self, row: Id) -> impl Iterator<Item = Id> {
        let to_option = |cell| (cell != NONE).then_some(cell);
        let first_cell = self.cell_lists.get(row as usize).and_then(|list| to_option(list.first_cell));
        std::iter::successors(first_cell, move |&cell| to_option(self.next_cells[cell as usize]))
    }

    /// Yields the actions and counts of `row`, in reverse order of insertion.
    pub fn iter_row(&self, row: Id) -> impl Iterator<Item = (Id, u64)> {
        self.iter_cells(row)
            .map(|cell| self.cells[cell as usize])
            .map(|packed| (unpack_action(packed), unpack_count(packed)))
    }

    /// Returns the sum of the counts of `row`.
    pub fn count_visits(&self, row: Id) -> u64 {
        self.iter_row(row).map(|(_, count)| count).sum()
    }

    /// Appends to `weights` each legal action that has a positive count in `row`, weighted by that count.
    pub fn append_weights(&self, row: Id, legal: LegalActions, weights: &mut ActionWeights) {
        self.visit_candidate_cells(row, legal, |cell| {
            let packed = self.cells[cell as usize];
            if unpack_count(packed) > 0 && legal.allows_action(unpack_action(packed)) {
                weights.push((unpack_action(packed), unpack_count(packed) as f64));
            }
        });
    }

    /// Calls `visit` once for each of some cells of `row`, which include the cells of all `legal` actions.
    /// With a list of legal actions, there are at most `MAX_UNINDEXED_CELLS` more than its length.
    #[inline]
    fn visit_candidate_cells(&self, row: Id, legal: LegalActions, visit: impl FnMut(Id)) {
        let list = self.cell_lists.get(row as usize).unwrap_or(&CellList::EMPTY);
        match legal {
            LegalActions::Only(actions) if actions.len() < list.indexed_count as usize => {
                let indexed_cells = actions.iter().filter_map(|&action| self.cell_index.get(&(row, action)));
                self.iter_unindexed_cells(row).chain(indexed_cells.copied()).for_each(visit);
            }
            _ => self.iter_cells(row).for_each(visit),
        }
    }

    #[inline(always)]
    fn iter_unindexed_cells(&self, row: Id) -> impl Iterator<Item = Id> {
        let CellList { len, indexed_count, .. } = self.cell_lists[row as usize];
        self.iter_cells(row).take((len - indexed_count) as usize)
    }

    #[inline(always)]
    pub(super) fn find_cell(&self, row: Id, action: Id) -> Option<Id> {
        let indexed_count = self.cell_lists[row as usize].indexed_count;
        match self.iter_unindexed_cells(row).find(|&cell| unpack_action(self.cells[cell as usize]) == action)
        {
            None if indexed_count > 0 => self.cell_index.get(&(row, action)).copied(),
            cell => cell,
        }
    }

    /// Returns the number of cells in `row`.
    pub fn action_count(&self, row: Id) -> u32 {
        self.cell_lists.get(row as usize).map_or(0, |list| list.len)
    }

    pub fn get_count(&self, row: Id, action: Id) -> u64 {
        self.find_cell(row, action).map_or(0, |cell| unpack_count(self.cells[cell as usize]))
    }

    /// Returns the cell of `action` in `row`. A missing cell is inserted with a count of 0.
    #[inline(always)]
    pub fn find_or_insert_cell(&mut self, row: Id, action: Id) -> Id {
        let CellList { len, indexed_count, .. } = self.cell_lists[row as usize];
        if len <= MAX_LINEAR_SEARCH_LENGTH {
            return self.find_cell(row, action).unwrap_or_else(|| self.insert_cell(row, action));
        }
        if indexed_count < len {
            self.index_row(row);
        }
        // The id that `insert_cell` would allocate is computed first, so that one hash lookup can both find
        // and insert.
        let unused_cell = self.free_cells.last().copied().unwrap_or(self.cells.len() as Id);
        let cell = *self.cell_index.entry((row, action)).or_insert(unused_cell);
        if cell == unused_cell {
            self.insert_cell(row, action);
            self.cell_lists[row as usize].indexed_count += 1;
        }
        cell
    }

    /// Inserts a cell with a count of 0, and returns its id. `row` must not already have a cell for `action`.
    #[inline(always)]
    pub fn insert_cell(&mut self, row: Id, action: Id) -> Id {
        let list = &mut self.cell_lists[row as usize];
        let packed = pack_count(action, 0) | (self.argmaxes[row as usize] & MERGED_FLAG);
        list.first_cell = if let Some(cell) = self.free_cells.pop() {
            self.cells[cell as usize] = packed;
            self.next_cells[cell as usize] = list.first_cell;
            cell
        } else {
            self.cells.push(packed);
            self.next_cells.push(list.first_cell);
            self.cells.len() as Id - 1
        };
        list.len += 1;
        let cell = list.first_cell;
        if list.len - list.indexed_count > MAX_UNINDEXED_CELLS {
            self.index_row(row);
        }
        cell
    }

    /// Adds the unindexed cells of `row` to `cell_index`.
    #[inline(never)]
    fn index_row(&mut self, row: Id) {
        let list = &mut self.cell_lists[row as usize];
        let mut cell = list.first_cell;
        for _ in list.indexed_count..list.len {
            self.cell_index.insert((row, unpack_action(self.cells[cell as usize])), cell);
            cell = self.next_cells[cell as usize];
        }
        list.indexed_count = list.len;
    }

    /// Adds `count` to the cell of `action` in `row`, and returns that cell.
    pub fn add_count(&mut self, row: Id, action: Id, count: u64) -> Id {
        let cell = self.find_or_insert_cell(row, action);
        self.as_counts_mut().increment_cell(row, cell, count * PACKED_ONE);
        cell
    }

    /// Sets `MERGED_FLAG` in the cells and the argmax of `row`, which must have counts.
    fn mark_merged(&mut self, row: Id) {
        if self.is_merged(row) {
            return;
        }
        let mut cell = self.cell_lists[row as usize].first_cell;
        while cell != NONE {
            self.cells[cell as usize] |= MERGED_FLAG;
            cell = self.next_cells[cell as usize];
        }
        self.argmaxes[row as usize] |= MERGED_FLAG;
    }

    /// Adds the counts of `source_row` to `target_row`, marks `target_row` as merged, and empties
    /// `source_row`. It calls `on_move` with the source cell and the target cell of each count, which may be equal
    /// because a freed cell is reused.
    pub fn merge_rows(&mut self, source_row: Id, target_row: Id, mut on_move: impl FnMut(Id, Id)) {
        if self.action_count(source_row).max(self.action_count(target_row)) >= LONG_ROW_LENGTH {
            self.revision = Revision::new();
        }
        self.mark_merged(target_row);
        let source_list = mem::replace(&mut self.cell_lists[source_row as usize], CellList::EMPTY);
        self.argmaxes[source_row as usize] = 0;
        let mut cell = source_list.first_cell;
        while cell != NONE {
            // `add_count` may reuse the freed cell, so its content is read first.
            let packed = self.cells[cell as usize];
            let next_cell = self.next_cells[cell as usize];
            if source_list.indexed_count > 0 {
                self.cell_index.remove(&(source_row, unpack_action(packed)));
            }
            self.free_cells.push(cell);
            on_move(cell, self.add_count(target_row, unpack_action(packed), unpack_count(packed)));
            cell = next_cell;
        }
    }

    /// Returns the bytes of the cells that are in use, their index entries, and `used_row_count` rows.
    ///
    /// Rows count as fully indexed, so that the result does not depend on which lookups have been made.
    pub fn count_bytes(&self, used_row_count: usize) -> usize {
        let used_cell_count = self.cells.len() - self.free_cells.len();
        let indexed_lists = self.cell_lists.iter().filter(|list| list.len > MAX_LINEAR_SEARCH_LENGTH);
        let index_entry_count: usize = indexed_lists.map(|list| list.len as usize).sum();
        used_cell_count * CELL_BYTES + used_row_count * ROW_BYTES + index_entry_count * INDEX_ENTRY_BYTES
    }

    /// Returns the share of `count_bytes` of a used row with `cell_count` cells.
    #[inline]
    pub fn compute_row_bytes(cell_count: u32) -> usize {
        let index_entry_bytes = if cell_count > MAX_LINEAR_SEARCH_LENGTH { INDEX_ENTRY_BYTES } else { 0 };
        ROW_BYTES + cell_count as usize * (CELL_BYTES + index_entry_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::unpack_prediction;

    #[test]
    fn finds_legal_counts_without_scanning_the_full_row() {
        const ACTION_COUNT: Id = 5000;
        let mut counts = ActionCounts::with_row_count(2);
        for action in 0..ACTION_COUNT {
            // Bulk learning fills a row without searching it, and live learning searches it at each step.
            let cell = counts.insert_cell(1, action);
            counts.as_counts_mut().increment_cell(1, cell, u64::from(action + 1) * PACKED_ONE);
            counts.add_count(2, action, u64::from(action + 1));
        }
        let legal = LegalActions::Only(&[0, 2500, ACTION_COUNT - 1, ACTION_COUNT]);
        for row in [1, 2] {
            let mut visit_count = 0;
            counts.visit_candidate_cells(row, legal, |_| visit_count += 1);
            assert!(visit_count <= MAX_UNINDEXED_CELLS + 4, "visited {visit_count} cells");
            let mut weights = ActionWeights::new();
            counts.append_weights(row, legal, &mut weights);
            weights.sort_by_key(|&(action, _)| action);
            assert_eq!(weights, [(0, 1.0), (2500, 2501.0), (4999, 5000.0)]);
        }
    }

    #[test]
    fn stores_max_count_and_max_action_without_overflow() {
        let mut counts = ActionCounts::with_row_count(2);
        let max_action = limits::MAX_ACTIONS as Id - 1;
        counts.add_count(1, 0, 1);
        counts.add_count(1, max_action, limits::MAX_MODEL_STEPS - 2);
        counts.add_count(2, max_action, 1);
        counts.merge_rows(2, 1, |_, _| ());
        assert_eq!(counts.count_visits(1), limits::MAX_MODEL_STEPS);
        assert_eq!(unpack_prediction(counts.get_argmax(1)).get_action(), Some(max_action));
    }
}
