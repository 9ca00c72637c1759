//! A split, which is the test at an internal node, and a proposal to replace a leaf by splits.

use super::columns::{Code, from_code};
use super::gain::Gain;
use super::leaf::Leaf;
use super::window::Window;
use crate::numbers::LabelNumbers;

/// Tests whether the cell in `column` equals `code` or, for a threshold, is a number below `code`.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub column: u32,
    /// For a threshold, this is a packed number, or `UNSEEN` to make the test true for every number.
    pub code: Code,
    /// The feature of `column` for a threshold, and `None` for an equality test.
    pub threshold_feature: Option<u16>,
    /// The index of the child for which the test is true. The other child has the next index.
    pub yes_branch: u32,
    /// The split's gain when it was last computed.
    pub gain: Gain,
}

impl Split {
    /// Returns the result of the test for a row that has `code` in `column`.
    #[inline(always)]
    pub fn matches_code(self, numbers: &LabelNumbers, code: Code) -> bool {
        match self.threshold_feature {
            Some(feature) => numbers.get_packed_number(feature.into(), from_code(code)) < self.code,
            None => code == self.code,
        }
    }

    /// Returns the node indices of the yes branch and the no branch.
    pub fn get_branches(self) -> [usize; 2] {
        [self.yes_branch as usize, self.yes_branch as usize + 1]
    }
}

/// The `code` and `gain` of one `Split` in a proposal.
#[derive(Clone, Copy, Debug)]
pub struct SplitCase {
    pub code: Code,
    pub gain: Gain,
}

/// A chain of splits on one column, in which each split is the no branch of the preceding split.
#[derive(Clone, Debug)]
pub struct SplitProposal {
    pub column: usize,
    /// In descending order of gain. There is at least one case, and exactly one for a threshold.
    pub cases: Vec<SplitCase>,
    /// The feature of `column` for a threshold, and `None` for equality tests.
    pub threshold_feature: Option<u16>,
    /// Whether the gain barely exceeds the required gain. The new leaves then calibrate the `CriticalValue`.
    pub is_marginal: bool,
}

impl SplitProposal {
    /// Returns the gain of the first case.
    pub fn get_gain(&self) -> Gain {
        self.cases[0].gain
    }

    /// Scales gains that were measured on `sample_size` steps to a leaf with `step_count` steps.
    pub fn extrapolate_gains(mut self, sample_size: usize, step_count: usize) -> Self {
        for case in &mut self.cases {
            case.gain = (u64::from(case.gain) * step_count as u64 / sample_size as u64) as Gain;
        }
        self
    }

    /// Partitions the steps of `leaf` into one leaf for each case, and a last leaf for the steps that match
    /// no case.
    pub fn partition_leaf(&self, leaf: &Leaf, window: &Window, numbers: &LabelNumbers) -> Vec<Leaf> {
        let mut case_indices_by_code: Vec<_> = self.cases.iter().map(|case| case.code).zip(0..).collect();
        case_indices_by_code.sort_unstable();
        let first_code = self.cases[0].code;
        let parent_prediction = if self.is_marginal { leaf.predict_action().get_action() } else { None };
        let mut new_leaves = vec![Leaf { parent_prediction, ..Leaf::default() }; self.cases.len() + 1];
        for &step in &leaf.steps {
            let code = window.get_row(step)[self.column];
            let leaf_index = if let Some(feature) = self.threshold_feature {
                usize::from(numbers.get_packed_number(feature.into(), from_code(code)) >= first_code)
            } else if self.cases.len() == 1 {
                usize::from(code != first_code)
            } else {
                case_indices_by_code
                    .binary_search_by_key(&code, |&(case_code, _)| case_code)
                    .map_or(self.cases.len(), |position| case_indices_by_code[position].1)
            };
            new_leaves[leaf_index].add_step(window, step);
        }
        new_leaves
    }
}
