//! The parameters of a sweep, and its results.

use wm_core::error::{Error, Hint, Result};
use wm_core::limits::MAX_GRID_CELLS;
use wm_models::config::{MarkovConfig, MergePolicy, MergeUnit};

use super::scores::TestScore;

/// A grid with one *cell* for each pair of a threshold and an alpha, or else for each schedule. Each cell is a
/// Markov model with rare merging.
#[derive(Clone, Debug)]
pub struct Grid {
    pub alphas: Vec<u64>,
    pub thresholds: Vec<u64>,
    pub history: u64,
    pub backoff: bool,
    /// The unit of `alphas`.
    pub unit: MergeUnit,
    /// If not empty, these policies replace `alphas`, `thresholds` and `unit`. None may be best-first.
    pub schedules: Vec<MergePolicy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CellResult {
    /// The number of correct predictions, minus that of the unmerged model.
    pub gain: i32,
    /// The number of nodes at the end of the log.
    pub state_count: i32,
    pub peak_state_count: i32,
    /// The bytes of the final model, minus those of the unmerged model.
    pub byte_difference: i64,
    /// The score of the final model on the test set, minus that of the unmerged model. Zero without a test
    /// set.
    pub test_difference: TestScore,
}

pub struct GridResult {
    /// The result of each cell: in the order of the schedules, or with one row for each threshold.
    pub cells: Vec<CellResult>,
    /// The value of `Log::count_repeats`, which the engine derives without another pass over the log.
    pub repeat_count: u64,
}

impl Grid {
    /// Returns the configuration of the model that gains are relative to.
    pub fn to_unmerged_config(&self) -> MarkovConfig {
        MarkovConfig {
            history: self.history,
            backoff: self.backoff,
            arcs: false,
            per_player: false,
            merge: None,
        }
    }

    /// Yields the configuration of the model of each cell, in the order of `GridResult::cells`.
    pub fn iter_cell_configs(&self) -> impl Iterator<Item = MarkovConfig> {
        (0..self.cell_count()).map(|index| {
            let policy = self.schedules.get(index).cloned().unwrap_or_else(|| MergePolicy::Rare {
                alpha: self.alphas[index % self.alphas.len()],
                threshold: self.thresholds[index / self.alphas.len()],
                unit: self.unit,
            });
            MarkovConfig { merge: Some(policy), ..self.to_unmerged_config() }
        })
    }

    pub fn cell_count(&self) -> usize {
        match self.schedules.len() {
            0 => self.alphas.len().saturating_mul(self.thresholds.len()),
            schedule_count => schedule_count,
        }
    }

    /// Returns an error if the grid has no cells or too many, or if any of its parameters is out of range.
    pub fn validate(&self) -> Result<()> {
        if !(1..=MAX_GRID_CELLS).contains(&self.cell_count()) {
            let hint = Hint::from("pass ")
                .add_option("alphas")
                .add_text(" and ")
                .add_option("thresholds")
                .add_text(format!(" whose lengths have a product from 1 to {MAX_GRID_CELLS}"));
            return Err(Error::invalid_argument(format!("the grid has {} cells", self.cell_count()), hint));
        }
        for &alpha in &self.alphas {
            MergePolicy::Rare { alpha, threshold: 0, unit: self.unit }.validate()?;
        }
        for &threshold in &self.thresholds {
            MergePolicy::Rare { alpha: 1, threshold, unit: self.unit }.validate()?;
        }
        for schedule in &self.schedules {
            schedule.validate()?;
            if schedule.get_unit().is_none() {
                return Err(Error::invalid_argument("a schedule is best-first", "study it as a model"));
            }
        }
        self.to_unmerged_config().validate()
    }
}
