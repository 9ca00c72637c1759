//! The text of the cells of a workbook.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime};
use chrono::{NaiveDate, NaiveTime};
use wm_core::labels::{format_bool, format_float};

use crate::times::format_time_of_day;

/// An upper bound on Excel's serial day numbers, which end with the year 9999.
const MAX_SERIAL_DAY: f64 = 3e6;
const MILLISECONDS_PER_DAY: f64 = 86_400e3;

/// Formats a duration as seconds, and a value below two days as a time of day without a date. A time that was
/// computed past midnight exceeds one day, and is not meant as January 1, 1900.
fn format_excel_time(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() {
        return format_float((days * MILLISECONDS_PER_DAY).round() / 1e3);
    }
    if !(0.0..MAX_SERIAL_DAY).contains(&days) {
        return format_float(days);
    }
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let time_of_day =
        NaiveTime::from_hms_milli_opt(hour.into(), minute.into(), second.into(), millisecond.into());
    match (
        NaiveDate::from_ymd_opt(year.into(), month.into(), day.into()),
        time_of_day.map(format_time_of_day),
    ) {
        (Some(date), Some(time_text)) if days >= 2.0 => format!("{date} {time_text}"),
        (_, Some(time_text)) => time_text,
        (_, None) => format_float(days),
    }
}

pub fn format_cell<'a>(cell: &'a DataRef) -> Cow<'a, str> {
    match cell {
        DataRef::Empty => "".into(),
        DataRef::Int(value) => value.to_string().into(),
        DataRef::Float(value) => format_float(*value).into(),
        DataRef::Bool(value) => format_bool(*value).into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::DateTime(time) => format_excel_time(time).into(),
    }
}
