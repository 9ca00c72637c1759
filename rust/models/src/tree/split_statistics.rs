//! Computes, for all equality tests at once, the moments of a leaf's steps that satisfy each test.
//!
//! A leaf with many steps caches a contingency table of actions by slots, so a search reads only its new
//! steps. Any other leaf is counted one action at a time. That needs no table, so its cost is proportional to
//! the number of cells in the leaf's rows, regardless of the numbers of values and actions.

use super::gain::{Gain, GainCalculator, Moments};
use super::leaf::{ContingencyTable, Leaf};
use super::slots::SlotLayout;
use super::window::{StepIndex, Window};

/// The maximum number of steps that one call of `precount_steps` adds to a contingency table.
pub const PRECOUNT_BATCH_SIZE: usize = 1024;

/// An equality test, and the statistics of the leaf's steps that satisfy it.
#[derive(Clone, Debug)]
pub struct CandidateSplit {
    /// Identifies the test in the `SlotLayout`.
    pub slot: usize,
    pub yes_moments: Moments,
    /// The sum over actions of the count among the satisfying steps times the count in the leaf.
    dot_product: u64,
}

impl CandidateSplit {
    fn new(slot: usize) -> Self {
        Self { slot, yes_moments: Moments::default(), dot_product: 0 }
    }

    /// Adds an action that has `yes_count` satisfying steps, out of `leaf_count` steps in the leaf.
    fn add_action(&mut self, yes_count: u64, leaf_count: u64) {
        self.yes_moments.step_count += yes_count;
        self.yes_moments.sum_of_squares += yes_count * yes_count;
        self.dot_product += yes_count * leaf_count;
    }

    #[inline]
    pub fn compute_gain(&self, calculator: &GainCalculator) -> Gain {
        calculator.compute_gain(self.yes_moments, self.dot_product)
    }
}

/// The slot layout, and scratch buffers for counting. None of these is saved.
#[derive(Clone, Debug, Default)]
pub struct SplitStatistics {
    pub slots: SlotLayout,
    /// For each slot, the number of steps with the action that is being counted. All are 0 between actions.
    slot_counts: Vec<u32>,
    /// A buffer for the slots whose entry in `slot_counts` is nonzero.
    nonzero_slots: Vec<usize>,
    /// For each slot, an index into `candidates`. It is valid only if that candidate has the same slot.
    candidate_indices: Vec<u32>,
    candidates: Vec<CandidateSplit>,
}

impl SplitStatistics {
    /// Replaces the candidates by the tests that are true for some, but not all, steps of `leaf`.
    pub fn count_candidates(&mut self, window: &Window, leaf: &mut Leaf) {
        self.refresh_layout();
        self.candidates.clear();
        if self.should_cache_table(leaf) {
            self.update_table(window, leaf, usize::MAX);
            self.count_from_table(leaf);
        } else {
            self.count_by_action(window, leaf);
        }
        let step_count = leaf.steps.len() as u64;
        self.candidates.retain(|candidate| (1..step_count).contains(&candidate.yes_moments.step_count));
    }

    /// Returns the result of the last `count_candidates`, in an unspecified order.
    pub fn get_candidates(&self) -> &[CandidateSplit] {
        &self.candidates
    }

    /// Yields the candidates that test `column`.
    pub fn iter_column_candidates(&self, column: usize) -> impl Iterator<Item = &CandidateSplit> {
        let column_slots = self.slots.get_column_slots(column);
        self.candidates.iter().filter(move |candidate| column_slots.contains(&candidate.slot))
    }

    /// Adds a batch of steps to the contingency table of a large `leaf`, so that its next search has few to
    /// count.
    pub fn precount_steps(&mut self, window: &Window, leaf: &mut Leaf) {
        self.refresh_layout();
        if self.is_table_outdated(leaf) && self.should_cache_table(leaf) {
            self.update_table(window, leaf, PRECOUNT_BATCH_SIZE);
        }
    }

    /// Gives the largest of `children` the contingency table of `parent`, minus the steps of the other
    /// children.
    ///
    /// Most splits separate only a few steps, so the subtraction is much faster than counting the child
    /// again.
    pub fn transfer_table(&self, window: &Window, parent: &mut Leaf, children: &mut [Leaf]) {
        let Some(largest_index) = (0..children.len()).max_by_key(|&index| children[index].steps.len()) else {
            return;
        };
        let largest_child = &children[largest_index];
        let is_beneficial =
            self.should_cache_table(largest_child) && 2 * largest_child.steps.len() >= parent.steps.len();
        if self.slots.is_stale || self.is_table_outdated(parent) || !is_beneficial {
            return;
        }
        self.update_table(window, parent, PRECOUNT_BATCH_SIZE);
        let slot_count = self.slots.slot_count;
        for (_, child) in children.iter().enumerate().filter(|&(index, _)| index != largest_index) {
            for &step in &child.steps {
                let row_start = parent.get_action_index(window, step) * slot_count;
                let row = &mut parent.contingency_table.counts[row_start..][..slot_count];
                self.slots.visit_slots(window, &[step], |slot| row[slot] -= 1);
            }
        }
        let mut counts = Vec::with_capacity(largest_child.actions.action_count() * slot_count);
        for (action, _) in largest_child.actions.iter() {
            let action_index =
                parent.actions.find_index(action).expect("a parent has the actions of its children");
            counts.extend_from_slice(
                &parent.contingency_table.counts[action_index * slot_count..][..slot_count],
            );
        }
        children[largest_index].contingency_table = ContingencyTable {
            layout_version: self.slots.version,
            counted_step_count: largest_child.steps.len(),
            counts,
        };
    }

    /// Reassigns the slots and resizes the buffers, if a registered row has made the layout stale.
    fn refresh_layout(&mut self) {
        if self.slots.is_stale {
            self.slots.assign_slots();
            self.slot_counts.resize(self.slots.slot_count, 0);
            self.candidate_indices.resize(self.slots.slot_count, 0);
            self.nonzero_slots.resize(self.slots.slot_count + 1, 0);
        }
    }

    /// Whether the table of `leaf` has at most half as many cells as its rows. All tables together then use
    /// at most half of the window's memory.
    fn should_cache_table(&self, leaf: &Leaf) -> bool {
        2 * leaf.actions.action_count() * self.slots.slot_count
            <= leaf.steps.len() * self.slots.varying_column_count
    }

    /// Whether the table of `leaf` is for an earlier layout, or omits at least `PRECOUNT_BATCH_SIZE` steps.
    fn is_table_outdated(&self, leaf: &Leaf) -> bool {
        let table = &leaf.contingency_table;
        table.layout_version != self.slots.version
            || table.counted_step_count + PRECOUNT_BATCH_SIZE <= leaf.steps.len()
    }

    /// Adds up to `max_steps` uncounted steps to the table of `leaf`.
    /// A table for an earlier layout is first cleared.
    fn update_table(&self, window: &Window, leaf: &mut Leaf, max_steps: usize) {
        let slot_count = self.slots.slot_count;
        let mut table = std::mem::take(&mut leaf.contingency_table);
        if table.layout_version != self.slots.version {
            table = ContingencyTable { layout_version: self.slots.version, ..ContingencyTable::default() };
        }
        table.counts.resize(leaf.actions.action_count() * slot_count, 0);
        let end = leaf.steps.len().min(table.counted_step_count.saturating_add(max_steps));
        for &step in &leaf.steps[table.counted_step_count..end] {
            let row = &mut table.counts[leaf.get_action_index(window, step) * slot_count..][..slot_count];
            self.slots.visit_slots(window, &[step], |slot| row[slot] += 1);
        }
        table.counted_step_count = end;
        leaf.contingency_table = table;
    }

    fn count_from_table(&mut self, leaf: &Leaf) {
        let slot_count = self.slots.slot_count;
        for column in self.slots.iter_varying_columns() {
            // A column's first slot is for `UNSEEN`, which a split must not test.
            for slot in self.slots.get_column_slots(column).skip(1) {
                let mut candidate = CandidateSplit::new(slot);
                for (action_index, (_, leaf_count)) in leaf.actions.iter().enumerate() {
                    let yes_count = leaf.contingency_table.counts[action_index * slot_count + slot];
                    candidate.add_action(yes_count.into(), leaf_count);
                }
                self.candidates.push(candidate);
            }
        }
    }

    fn count_by_action(&mut self, window: &Window, leaf: &Leaf) {
        let grouped_steps = group_steps_by_action(window, leaf);
        let mut group_start = 0;
        for (_, count) in leaf.actions.iter() {
            self.count_action_group(window, &grouped_steps[group_start..][..count as usize]);
            group_start += count as usize;
        }
        // A split must not test for `UNSEEN`. `count_candidates` removes a candidate that has no steps.
        for column in self.slots.iter_varying_columns() {
            let unseen_slot = self.slots.get_column_slots(column).start;
            if let Some(candidate) = self.candidates.get_mut(self.candidate_indices[unseen_slot] as usize)
                && candidate.slot == unseen_slot
            {
                candidate.yes_moments.step_count = 0;
            }
        }
    }

    /// Adds to the candidates the `steps` of a leaf that have one action.
    fn count_action_group(&mut self, window: &Window, steps: &[StepIndex]) {
        let slot_counts = self.slot_counts.as_mut_slice();
        let nonzero_slots = self.nonzero_slots.as_mut_slice();
        let mut nonzero_count = 0;
        // An unconditional write with a conditional increment avoids an unpredictable branch.
        let mut append_slot_if = |slot: usize, condition: bool| {
            nonzero_slots[nonzero_count] = slot;
            nonzero_count += usize::from(condition);
        };
        if steps.len() * self.slots.varying_column_count >= 2 * slot_counts.len() {
            // With many more cells than slots, one scan of the slots is cheaper than a check at each cell.
            self.slots.visit_slots(window, steps, |slot| slot_counts[slot] += 1);
            for (slot, &count) in slot_counts.iter().enumerate() {
                append_slot_if(slot, count > 0);
            }
        } else {
            self.slots.visit_slots(window, steps, |slot| {
                append_slot_if(slot, slot_counts[slot] == 0);
                slot_counts[slot] += 1;
            });
        }

        let candidate_indices = self.candidate_indices.as_mut_slice();
        for &slot in &nonzero_slots[..nonzero_count] {
            let yes_count = u64::from(std::mem::take(&mut slot_counts[slot]));
            match self.candidates.get_mut(candidate_indices[slot] as usize) {
                Some(candidate) if candidate.slot == slot => {
                    candidate.add_action(yes_count, steps.len() as u64)
                }
                _ => {
                    candidate_indices[slot] = self.candidates.len() as u32;
                    let mut candidate = CandidateSplit::new(slot);
                    candidate.add_action(yes_count, steps.len() as u64);
                    self.candidates.push(candidate);
                }
            }
        }
    }
}

/// Returns the steps of `leaf`, sorted by counting sort into the action order of its histogram.
fn group_steps_by_action(window: &Window, leaf: &Leaf) -> Vec<StepIndex> {
    let mut group_ends = Vec::with_capacity(leaf.actions.action_count());
    let mut group_end = 0;
    for (_, count) in leaf.actions.iter() {
        group_end += count as usize;
        group_ends.push(group_end);
    }
    let mut grouped_steps = vec![0; leaf.steps.len()];
    for &step in &leaf.steps {
        let action_index = leaf.get_action_index(window, step);
        group_ends[action_index] -= 1;
        grouped_steps[group_ends[action_index]] = step;
    }
    grouped_steps
}
