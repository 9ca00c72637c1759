//! The caller's `time_format`, whose meaning is that of Python's `strptime`.

use wm_core::error::Result;

use crate::times::parsing::split_time_suffix;
use crate::times::timestamp::Timestamp;

/// Parses each of `texts` with `pattern`, as Python's `datetime.strptime` does, and gives `None` for a text
/// that does not match. A time without a date is on 1970-01-01, and a date without a year is in the year 4.
pub type Strptime = fn(pattern: &str, texts: &[&str]) -> Result<Vec<Option<Timestamp>>>;

/// The directives that consume part of a time of day.
const TIME_DIRECTIVES: &str = "HIklMSfpPXcTRrzZ:";

#[derive(Clone)]
pub struct TimeFormat {
    pub pattern: String,
    pub strptime: Strptime,
}

impl TimeFormat {
    fn has_time_directive(&self) -> bool {
        let pattern = self.pattern.replace("%%", "");
        let mut directives =
            pattern.split('%').skip(1).map(|text| text.trim_start_matches(['-', '_', 'E', 'O']));
        directives.any(|directive| directive.starts_with(|letter| TIME_DIRECTIVES.contains(letter)))
    }

    /// Parses each of `texts`. If the pattern describes only a date, a time of day may follow it.
    pub fn parse_texts(&self, texts: &[&str]) -> Result<Vec<Option<Timestamp>>> {
        if self.has_time_directive() || self.pattern.contains(':') {
            return (self.strptime)(&self.pattern, texts);
        }
        let (dates, times): (Vec<_>, Vec<_>) =
            texts.iter().map(|text| split_time_suffix(text).unwrap_or((text, 0))).unzip();
        let midnights = (self.strptime)(&self.pattern, &dates)?;
        Ok(midnights.into_iter().zip(times).map(|(midnight, time)| Some(midnight? + time)).collect())
    }
}
