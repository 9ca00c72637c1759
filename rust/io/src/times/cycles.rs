//! Times that repeat: a time of day without a date, and a date without a year.
//!
//! `00:01` may precede or follow `23:59`. A game's times are sorted across the end of the cycle only if they
//! then lie close together, and are an error if their order is in doubt.

use wm_core::error::{Error, Hint, Result};

use crate::times::timestamp::{NANOSECONDS_PER_SECOND, Timestamp};

const DAY: Timestamp = 86_400 * NANOSECONDS_PER_SECOND;
/// January 1 of the leap year 4, to which `Strptime` assigns a date without a year.
const UNSPECIFIED_YEAR_START: Timestamp = -718_067 * DAY;

#[derive(Clone, Copy, PartialEq)]
pub enum Cycle {
    Day,
    Year,
}

impl Cycle {
    fn get_length(self) -> Timestamp {
        if self == Self::Day { DAY } else { 366 * DAY }
    }

    /// Returns the cycle of `time`, or `None` if it has a full date. A UTC offset moves a time by under a day.
    pub fn from_time(time: Timestamp) -> Option<Self> {
        let is_in_cycle =
            |start, cycle: Self| (start - DAY..start + cycle.get_length() + DAY).contains(&time);
        [(0, Self::Day), (UNSPECIFIED_YEAR_START, Self::Year)]
            .into_iter()
            .find_map(|(start, cycle)| is_in_cycle(start, cycle).then_some(cycle))
    }

    /// Returns whether a decrease from `previous_time` to `time` is more likely a step into the next cycle.
    pub fn is_wrapping_step(previous_time: Timestamp, time: Timestamp) -> bool {
        Self::from_time(time).is_some_and(|cycle| {
            Self::from_time(previous_time) == Some(cycle) && previous_time - time > cycle.get_length() / 2
        })
    }

    /// Adds one cycle to those of `times` that follow the end of the cycle, among the `rows` of one game, which
    /// are in table order. On an error, returns the row that has the earliest time.
    pub fn unwrap_times(self, times: &mut [Timestamp], rows: &[u32]) -> Result<(), u32> {
        let length = self.get_length();
        let mut sorted_times: Vec<_> = rows.iter().map(|&row| times[row as usize]).collect();
        let is_in_table_order = sorted_times.is_sorted();
        sorted_times.sort_unstable();
        let span = sorted_times[rows.len() - 1] - sorted_times[0];
        let gaps = sorted_times.array_windows().map(|&[before, after]| (after - before, before));
        let Some((largest_gap, gap_start)) = gaps.max().filter(|_| span > length / 2) else { return Ok(()) };
        if 4 * largest_gap >= 3 * length {
            for &row in rows {
                times[row as usize] += if times[row as usize] <= gap_start { length } else { 0 };
            }
            return Ok(());
        }
        if is_in_table_order && largest_gap <= length - span {
            return Ok(());
        }
        Err(rows.iter().copied().min_by_key(|&row| times[row as usize]).unwrap_or(0))
    }

    /// Returns the error for a game whose order is in doubt. `location` describes one of its rows.
    pub fn create_ambiguity_error(self, location: &str) -> Error {
        let (boundary, field) =
            if self == Self::Day { ("midnight", "date") } else { ("the new year", "year") };
        Error::invalid_log(
            format!("{location}: the times of this row's episode have no {field}, and may cross {boundary}"),
            Hint::from(format!("list a column with the {field} first in "))
                .add_option("order_by")
                .add_text(", or pass ")
                .add_text_option("order_by", "")
                .add_text(" if the rows are in order"),
        )
    }
}
