//! The labels of timestamps and durations.

use chrono::{DateTime, NaiveTime, Timelike};
use wm_core::labels::format_float;

use crate::times::timestamp::{NANOSECONDS_PER_SECOND, Timestamp};

/// Formats `time` like Python's `str(time)`, with nine fractional digits if six would lose precision.
pub fn format_time_of_day(time: NaiveTime) -> String {
    let text = format!("{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second());
    match time.nanosecond() {
        0 => text,
        nanoseconds if nanoseconds % 1000 == 0 => format!("{text}.{:06}", nanoseconds / 1000),
        nanoseconds => format!("{text}.{nanoseconds:09}"),
    }
}

/// Formats `timestamp` like Python's `str(datetime)`, with the offset `+00:00` if `has_time_zone`.
/// A timestamp outside chrono's date range is formatted as an integer.
pub fn format_timestamp(timestamp: Timestamp, has_time_zone: bool) -> String {
    let nanoseconds = timestamp.rem_euclid(NANOSECONDS_PER_SECOND) as u32;
    if let Ok(seconds) = timestamp.div_euclid(NANOSECONDS_PER_SECOND).try_into()
        && let Some(utc_time) = DateTime::from_timestamp(seconds, nanoseconds)
    {
        let offset = if has_time_zone { "+00:00" } else { "" };
        return format!("{} {}{offset}", utc_time.date_naive(), format_time_of_day(utc_time.time()));
    }
    timestamp.to_string()
}

/// Formats a duration as its number of seconds, so that a column of durations can be binned.
pub fn format_duration(nanoseconds: Timestamp) -> String {
    format_float(nanoseconds as f64 / 1e9)
}
