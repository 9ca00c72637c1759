//! Conversion between a log's timesteps and the episodes or steps in which merges are scheduled.

use std::borrow::Cow;

use wm_core::ids::NONE;
use wm_core::limits::MAX_LOG_ROWS;
use wm_core::log::{Log, Timestep};
use wm_models::config::MergeUnit;

/// The number of units, either episodes or steps, that have ended before some timestep.
///
/// A *period* is the ticks between two consecutive merges.
pub type Tick = u32;

/// The timestep of an event that does not occur within the log.
pub const NEVER: Timestep = Timestep::MAX;

/// Returns the exclusive end of the period that contains `tick`.
#[inline]
pub fn compute_period_end(tick: Tick, alpha: u32) -> Tick {
    (tick - tick % alpha).saturating_add(alpha)
}

/// Narrows an alpha or a threshold. No count exceeds `MAX_LOG_ROWS`, so all higher values are equivalent.
pub fn clamp_parameter(value: u64) -> u32 {
    value.min(MAX_LOG_ROWS as u64 + 1) as u32
}

/// Returns the timestep that follows each `unit` of `log`. A final state is a row, but not a step.
pub fn list_unit_ends(log: &Log, unit: MergeUnit) -> Cow<'_, [Timestep]> {
    match unit {
        MergeUnit::Episodes => log.get_episode_end_timesteps().into(),
        MergeUnit::Steps => {
            let rows = (1..).zip(log.iter_training_rows());
            rows.filter(|&(_, row)| log.get_transition(row).action != NONE)
                .map(|(step_end, _)| step_end)
                .collect()
        }
    }
}

#[derive(Clone, Copy)]
pub struct Clock<'a> {
    /// The timestep that follows the last row of each unit, ascending.
    pub unit_ends: &'a [Timestep],
}

impl Clock<'_> {
    /// Returns the timestep of the merge at the end of the period that contains `tick`, or `NEVER`.
    #[inline]
    pub fn find_next_merge(self, tick: Tick, alpha: u32) -> Timestep {
        self.unit_ends.get(compute_period_end(tick, alpha) as usize - 1).copied().unwrap_or(NEVER)
    }

    /// Returns a function that converts a timestep to a tick. Its successive arguments must not decrease.
    pub fn create_tick_converter(self) -> impl FnMut(Timestep) -> Tick {
        let mut tick = 0;
        move |timestep| {
            tick += self.unit_ends[tick..].iter().take_while(|&&unit_end| unit_end <= timestep).count();
            tick as Tick
        }
    }
}
