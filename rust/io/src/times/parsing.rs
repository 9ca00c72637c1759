//! Parsing of dates and times, so that they sort correctly across UTC offsets and fractional seconds.

use std::sync::LazyLock;

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike};

use crate::times::timestamp::{NANOSECONDS_PER_SECOND, Timestamp};

/// Compiled `strftime` formats, in the order in which they are tried.
type Formats = LazyLock<Vec<Vec<Item<'static>>>>;

fn compile_formats(formats: &[&'static str]) -> Vec<Vec<Item<'static>>> {
    formats.iter().map(|format| StrftimeItems::new(format).collect()).collect()
}

static UNAMBIGUOUS_DATES: Formats = LazyLock::new(|| {
    let year_first = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"];
    let with_month_name = ["%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%d-%B-%y"];
    let with_weekday = ["%A, %d %B %Y", "%A, %B %d, %Y", "%A %B %d %Y"];
    compile_formats(&[&year_first[..], &with_month_name, &with_weekday].concat())
});
static DAY_FIRST_DATES: Formats =
    LazyLock::new(|| compile_formats(&["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y"]));
static MONTH_FIRST_DATES: Formats =
    LazyLock::new(|| compile_formats(&["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%m/%d/%y"]));
// The two `SHORT_*_DATES` lists also match version numbers such as 1.2.10, so they apply only if a time of
// day follows.
static SHORT_DAY_FIRST_DATES: Formats = LazyLock::new(|| compile_formats(&["%d.%m.%y", "%d-%m-%y"]));
static SHORT_MONTH_FIRST_DATES: Formats = LazyLock::new(|| compile_formats(&["%m.%d.%y", "%m-%d-%y"]));
static TIMES_24_HOUR: Formats = LazyLock::new(|| compile_formats(&["%H:%M:%S%.f", "%H:%M"]));
static TIMES_12_HOUR: Formats = LazyLock::new(|| compile_formats(&["%I:%M:%S%.f %p", "%I:%M %p"]));
static UTC_OFFSETS: Formats = LazyLock::new(|| compile_formats(&["%#z"]));

/// Parses a prefix of `text` with the first of `formats` for which `extract` returns a value.
/// Returns that value and the remainder of `text`.
fn parse_prefix<'a, T>(
    text: &'a str,
    formats: &Formats,
    extract: impl Fn(&Parsed) -> Option<T>,
) -> Option<(T, &'a str)> {
    formats.iter().find_map(|format| {
        let mut parsed = Parsed::new();
        let remainder = parse_and_remainder(&mut parsed, text, format.iter()).ok()?;
        Some((extract(&parsed)?, remainder))
    })
}

fn to_timestamp(date: NaiveDate, time: NaiveTime, offset_seconds: i32) -> Timestamp {
    let seconds = date.and_time(time).and_utc().timestamp() - i64::from(offset_seconds);
    Timestamp::from(seconds) * NANOSECONDS_PER_SECOND + Timestamp::from(time.nanosecond())
}

/// Parses all of `text` as a time of day, and returns the time and its UTC offset in seconds.
pub fn parse_time_of_day(text: &str) -> Option<(NaiveTime, i32)> {
    let has_am_or_pm = text.contains(['M', 'm']) && !text.contains("GMT");
    let formats = if has_am_or_pm { &TIMES_12_HOUR } else { &TIMES_24_HOUR };
    let (time, remainder) = parse_prefix(text, formats, |parsed| parsed.to_naive_time().ok())?;
    let offset_text = remainder.trim_start().trim_start_matches("UTC").trim_start_matches("GMT");
    if offset_text.is_empty() {
        return Some((time, 0));
    }
    let (offset_seconds, remainder) = parse_prefix(offset_text, &UTC_OFFSETS, Parsed::offset)?;
    remainder.is_empty().then_some((time, offset_seconds))
}

/// Parses a date in one of `date_formats`, optionally followed by a time of day.
fn parse_date_time(text: &str, date_formats: &Formats) -> Option<Timestamp> {
    // chrono's `%Y` also accepts years with fewer than four digits.
    let starts_with_full_year = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let extract_date = |parsed: &Parsed| {
        parsed.to_naive_date().ok().filter(|date| date.year() >= 1000 || starts_with_full_year)
    };
    let (date, remainder) = parse_prefix(text, date_formats, extract_date)?;
    parse_time_suffix(date, remainder)
}

/// Combines `date` with the time of day in `suffix`, the text after the date. An empty suffix is midnight.
fn parse_time_suffix(date: NaiveDate, suffix: &str) -> Option<Timestamp> {
    if suffix.is_empty() {
        return Some(to_timestamp(date, NaiveTime::MIN, 0));
    }
    let time_text = suffix.strip_prefix(['T', ' ', ',', ':', '_'])?.trim_start();
    // Python's `logging` module writes a comma before the fractional seconds.
    let (time, offset_seconds) = if time_text.contains(',') {
        parse_time_of_day(&time_text.replace(',', "."))?
    } else {
        parse_time_of_day(time_text)?
    };
    Some(to_timestamp(date, time, offset_seconds))
}

/// Parses the most common format, with a parser that is several times faster than `parse_prefix`.
fn parse_rfc3339(text: &str) -> Option<Timestamp> {
    const SECONDS_END: usize = "2026-01-31T09:05:00".len();
    let has_offset = text.as_bytes().get(SECONDS_END..)?.iter().any(|byte| b"Z+-".contains(byte));
    // RFC 3339 requires an offset. The stack buffer appends `Z` without allocating.
    let mut buffer = [b'Z'; 40];
    buffer.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    let text = if has_offset { text } else { str::from_utf8(buffer.get(..=text.len())?).ok()? };
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    let nanoseconds = Timestamp::from(time.timestamp_subsec_nanos());
    Some(Timestamp::from(time.timestamp()) * NANOSECONDS_PER_SECOND + nanoseconds)
}

/// Parses a time of day without a date.
fn parse_undated_time(text: &str) -> Option<Timestamp> {
    let (time, offset_seconds) = parse_time_of_day(text)?;
    Some(to_timestamp(NaiveDate::default(), time, offset_seconds))
}

/// Parses `text` if it is in a built-in format that does not depend on the order of day and month.
pub fn parse_unambiguous_timestamp(text: &str) -> Option<Timestamp> {
    parse_rfc3339(text)
        .or_else(|| parse_date_time(text, &UNAMBIGUOUS_DATES))
        .or_else(|| parse_undated_time(text))
}

/// Splits `text` before the time of day at its end, and returns the date's text and the time since midnight.
pub fn split_time_suffix(text: &str) -> Option<(&str, Timestamp)> {
    let first_colon = text.find(':')?;
    // The separator precedes the hour, or is itself the first colon, as in 31/Jan/2026:09:05.
    let hour_start = text[..first_colon].trim_end_matches(|character: char| character.is_ascii_digit());
    let date_length = hour_start.trim_end_matches(['T', ' ', ',', '_']).len();
    [date_length, first_colon]
        .into_iter()
        .find_map(|length| Some((&text[..length], parse_time_suffix(NaiveDate::default(), &text[length..])?)))
}

/// Returns the day-first and the month-first interpretation of `text`, which differ only for dates such as
/// 01/02/2024.
pub fn parse_timestamp(text: &str) -> [Option<Timestamp>; 2] {
    let unambiguous = parse_rfc3339(text).or_else(|| parse_date_time(text, &UNAMBIGUOUS_DATES));
    if unambiguous.is_some() {
        return [unambiguous; 2];
    }
    let timestamps = [&DAY_FIRST_DATES, &MONTH_FIRST_DATES].map(|formats| parse_date_time(text, formats));
    if timestamps != [None; 2] {
        return timestamps;
    }
    let timestamps =
        [&SHORT_DAY_FIRST_DATES, &SHORT_MONTH_FIRST_DATES].map(|formats| parse_date_time(text, formats));
    if timestamps != [None; 2] && text.contains(':') {
        return timestamps;
    }
    [parse_undated_time(text); 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_equivalent_formats_to_same_timestamp() {
        let texts = [
            "2026-01-31T09:05:00Z",
            "2026-01-31 10:05+01:00",
            "2026-01-31 04:05:00.000 -0500",
            "2026/01/31 9:05 am",
            "2026-01-31 09:05:00,000",
            "Sat, 31 Jan 2026 09:05:00 GMT",
            "31/Jan/2026:09:05:00 +0000",
            "January 31, 2026 09:05 UTC",
        ];
        for text in texts {
            assert_eq!(parse_timestamp(text), [Some(1_769_850_300_000_000_000); 2], "{text}");
        }
    }

    #[test]
    fn rejects_text_that_is_not_a_time() {
        for text in ["1.2.10", "2026-01", "12", "2026-02-30", "move 2026-01-31"] {
            assert_eq!(parse_timestamp(text), [None; 2], "{text}");
        }
    }
}
