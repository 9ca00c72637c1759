//! Validation of option values.

use std::str::FromStr;

use strum::VariantNames;

use crate::error::{Error, Result};

/// Returns an error unless the integer option `name` is within `min..=max`.
pub fn check_range(name: &str, value: u64, min: u64, max: u64) -> Result<()> {
    if (min..=max).contains(&value) {
        return Ok(());
    }
    Err(Error::invalid_argument(format!("{name} is {value}"), format!("pass an integer from {min} to {max}")))
}

/// Returns an error unless the option `name` is within `0.0..=1.0`.
pub fn check_probability(name: &str, value: f64) -> Result<()> {
    if (0.0..=1.0).contains(&value) {
        return Ok(());
    }
    Err(Error::invalid_argument(format!("{name} is {value}"), "pass a probability from 0 to 1"))
}

/// An enum whose variants users select by name. strum derives the names.
pub trait Choice: FromStr + VariantNames {
    /// The name of the option that takes this enum, for error messages.
    const OPTION_NAME: &str;

    /// Returns the error for a value that names no variant. `value_repr` is the value in the caller's syntax.
    fn create_unknown_value_error(value_repr: &str) -> Error {
        let hint = format!("choose from {}", Self::VARIANTS.join(", "));
        Error::invalid_argument(format!("{} is {value_repr}", Self::OPTION_NAME), hint)
    }
}
