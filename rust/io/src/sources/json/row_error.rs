//! Errors in one JSON row, which get their line number later.

use jiter::{JiterError, JiterErrorType, JsonErrorType};
use wm_core::error::{Error, Hint, quote_text};
use wm_core::limits::MAX_JSON_DEPTH;

pub enum RowError {
    InvalidSyntax,
    /// The row is an array instead of an object.
    UnexpectedArray,
    TooDeep,
    /// The row has a key that the first `HEAD_ROWS` rows lack.
    UnknownKey(String),
    /// An error that is not specific to the row, and is reported without a line number.
    Other(Error),
}

impl From<JiterError> for RowError {
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => Self::TooDeep,
            _ => Self::InvalidSyntax,
        }
    }
}

impl RowError {
    pub fn into_error(self, line_number: u64) -> Error {
        match self {
            Self::InvalidSyntax => Error::invalid_log(
                format!("line {line_number} is not a JSON object"),
                "write one complete object per line, or one array of objects",
            ),
            Self::UnexpectedArray => Error::invalid_log(
                format!("line {line_number} has a list instead of an object"),
                "if each line is an episode, use wm.Log.from_sequences(map(json.loads, open(path)))",
            ),
            Self::TooDeep => Error::invalid_log(
                format!("line {line_number} is nested more than {MAX_JSON_DEPTH} levels deep"),
                "flatten its values",
            ),
            Self::UnknownKey(key) => Error::invalid_log(
                format!("line {line_number} has the new key {}", quote_text(&key)),
                Hint::from("add the key to the first row, or pass ").add_list_option("ignore", [key]),
            ),
            Self::Other(error) => error,
        }
    }
}
