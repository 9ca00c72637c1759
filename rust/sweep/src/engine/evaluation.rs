//! The entry point of the engine.

use wm_core::error::Result;
use wm_core::log::Timestep;
use wm_core::memory::{GROWTH_FACTOR, ensure_available};
use wm_models::config::MergeUnit;

use super::alpha_grid::evaluate_alpha_grid;
use super::grid::GridResult;
use super::schedule_grid::evaluate_schedules;
use super::task::GridJob;

/// An upper bound per cell: its result in the grid and in the study's metrics.
const BYTES_PER_CELL: usize = 128;

/// Returns the result of each cell of the grid of `job`, which must have passed `Grid::validate`.
pub fn evaluate_grid(job: GridJob) -> Result<GridResult> {
    let grid = job.grid;
    let mut units = grid.schedules.iter().filter_map(|schedule| schedule.get_unit()).chain([grid.unit]);
    let step_end_count =
        if units.any(|unit| unit == MergeUnit::Steps) { job.sequence.log.step_count() } else { 0 };
    ensure_available(
        BYTES_PER_CELL * grid.cell_count() + GROWTH_FACTOR * size_of::<Timestep>() * step_end_count,
    )?;
    if grid.schedules.is_empty() { evaluate_alpha_grid(job) } else { evaluate_schedules(job) }
}
