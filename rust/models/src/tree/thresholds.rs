//! Finds the best test of the form `x < threshold`, by sorting a leaf's steps by `x` and scanning them once.

use wm_core::ids::{Id, UNSEEN};

use super::columns::from_code;
use super::gain::{Gain, GainCalculator, Moments};
use super::leaf::Leaf;
use super::window::{StepIndex, Window};
use crate::numbers::{LabelNumbers, find_shortest_between, pack_number};

/// A column, and the feature whose current or past value the column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureColumn {
    pub column: usize,
    pub feature: usize,
}

/// A partition of a leaf's steps between two adjacent numbers of a column.
#[derive(Clone, Copy, Debug)]
pub struct CutPoint {
    pub feature_column: FeatureColumn,
    pub gain: Gain,
    /// The highest packed number below the cut.
    lower_number: Id,
    /// The lowest packed number above the cut, or `UNSEEN` if only non-numeric values are above it.
    upper_number: Id,
}

impl CutPoint {
    /// Returns the packed number with the fewest digits that separates the two sides, or `UNSEEN`.
    pub fn compute_threshold(self) -> Id {
        if self.upper_number == UNSEEN {
            UNSEEN
        } else {
            pack_number(find_shortest_between(self.lower_number, self.upper_number))
        }
    }
}

/// The steps of one leaf, prepared for a threshold search in any column.
pub struct ThresholdScanner<'a> {
    window: &'a Window,
    numbers: &'a LabelNumbers,
    /// Each step, and the index of its action in `action_totals`.
    steps: Vec<(StepIndex, u32)>,
    action_totals: Vec<u64>,
    calculator: GainCalculator,
    /// A buffer with each step's packed number in the high 32 bits, and its action's index in the low 32
    /// bits.
    sort_entries: Vec<u64>,
}

impl<'a> ThresholdScanner<'a> {
    pub fn new(window: &'a Window, numbers: &'a LabelNumbers, leaf: &Leaf) -> Self {
        Self {
            window,
            numbers,
            steps: leaf
                .steps
                .iter()
                .map(|&step| (step, leaf.get_action_index(window, step) as u32))
                .collect(),
            action_totals: leaf.actions.iter().map(|(_, count)| count).collect(),
            calculator: GainCalculator::new(Moments::from_histogram(&leaf.actions)),
            sort_entries: Vec::new(),
        }
    }

    /// Returns the cut point with the highest gain in `feature_column`, or `None` if no gain is positive.
    pub fn find_best_cut(&mut self, feature_column: FeatureColumn) -> Option<CutPoint> {
        let FeatureColumn { column, feature } = feature_column;
        let get_number = |entry: u64| (entry >> 32) as Id;
        self.sort_entries.clear();
        self.sort_entries.extend(self.steps.iter().map(|&(step, action_index)| {
            let number =
                self.numbers.get_packed_number(feature, from_code(self.window.get_row(step)[column]));
            u64::from(number.min(UNSEEN)) << 32 | u64::from(action_index)
        }));
        self.sort_entries.sort_unstable_by_key(|&entry| get_number(entry));

        let mut yes_counts = vec![0; self.action_totals.len()];
        let mut yes_moments = Moments::default();
        let mut dot_product = 0;
        let mut best_cut = CutPoint { feature_column, gain: 0, lower_number: 0, upper_number: 0 };
        for &[entry, next_entry] in self.sort_entries.array_windows() {
            let action_index = entry as u32 as usize;
            yes_moments.step_count += 1;
            yes_moments.sum_of_squares += 2 * yes_counts[action_index] + 1;
            yes_counts[action_index] += 1;
            dot_product += self.action_totals[action_index];
            let lower_number = get_number(entry);
            let upper_number = get_number(next_entry);
            if lower_number != upper_number {
                let gain = self.calculator.compute_gain(yes_moments, dot_product);
                if gain > best_cut.gain {
                    best_cut = CutPoint { feature_column, gain, lower_number, upper_number };
                }
            }
        }
        (best_cut.gain > 0).then_some(best_cut)
    }
}
