//! Conversion between text and timestamps.

mod cycles;
mod formatting;
mod parsing;
mod time_format;
mod timestamp;

pub use cycles::Cycle;
pub use formatting::{format_duration, format_time_of_day, format_timestamp};
pub use parsing::{parse_time_of_day, parse_timestamp, parse_unambiguous_timestamp};
pub use time_format::{Strptime, TimeFormat};
pub use timestamp::Timestamp;
