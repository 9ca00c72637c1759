//! A leaf of the tree: its steps, their action counts, and the state that schedules and speeds up its
//! searches.

use wm_core::ids::Id;

use super::drift::DriftDetector;
use super::window::{StepIndex, Window};
use crate::counts::Histogram;
use crate::prediction::{Prediction, PredictionSource};

/// A cache of a leaf's step counts by action and slot, which `SplitStatistics` maintains. It is not saved.
#[derive(Clone, Debug, Default)]
pub struct ContingencyTable {
    /// The `SlotLayout::version` for which `counts` is valid.
    pub layout_version: u64,
    /// The length of the prefix of the leaf's steps that `counts` includes.
    pub counted_step_count: usize,
    /// A matrix of counts with one row per action, in the order of the leaf's histogram, and one column per
    /// slot.
    pub counts: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Leaf {
    /// The window's steps that reach this leaf, from oldest to newest.
    pub steps: Vec<StepIndex>,
    pub actions: Histogram,
    pub drift_detector: DriftDetector,
    /// The action that the parent predicted before it split, if that split was marginal.
    pub parent_prediction: Option<Id>,
    pub contingency_table: ContingencyTable,
}

impl Leaf {
    pub fn from_steps(window: &Window, steps: impl IntoIterator<Item = StepIndex>) -> Self {
        let mut leaf = Self::default();
        for step in steps {
            leaf.add_step(window, step);
        }
        leaf
    }

    #[inline]
    pub fn add_step(&mut self, window: &Window, step: StepIndex) {
        self.steps.push(step);
        self.actions.add_count(window.get_action(step), 1);
    }

    #[inline]
    pub fn predict_action(&self) -> Prediction {
        self.actions.predict_action(PredictionSource::Exact)
    }

    /// Returns the index in `actions` of the action of `step`, which must be one of the leaf's steps.
    #[inline]
    pub fn get_action_index(&self, window: &Window, step: StepIndex) -> usize {
        self.actions
            .find_index(window.get_action(step))
            .expect("a leaf's histogram has the actions of its steps")
    }

    /// Returns a stratified sample of `sample_size` steps, as a leaf.
    /// The leaf must have at least that many steps.
    pub fn sample_steps(&self, window: &Window, sample_size: usize) -> Self {
        let step_count = self.steps.len();
        let sample_stratum = |index: usize| {
            let stratum =
                &self.steps[index * step_count / sample_size..(index + 1) * step_count / sample_size];
            // A fixed offset in each stratum could alias with a periodic log, and omit some actions.
            let jitter = (index as u32).wrapping_mul(0x9E37_79B9) >> 12;
            stratum[jitter as usize % stratum.len()]
        };
        Self::from_steps(window, (0..sample_size).map(sample_stratum))
    }

    /// Returns the leaf's size, excluding the counts that `contingency_table` caches.
    pub fn count_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(self.steps.as_slice()) + self.actions.count_bytes()
    }
}
