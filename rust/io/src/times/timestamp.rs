//! The numeric representation of dates and times.

/// Nanoseconds since the Unix epoch or, for a time of day without a date, since midnight.
/// A time without a UTC offset is interpreted as UTC.
pub type Timestamp = i128;

pub const NANOSECONDS_PER_SECOND: Timestamp = 1_000_000_000;
