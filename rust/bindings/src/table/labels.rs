//! The label formats of numbers and times, for `wumpus_markov._labels`.
//!
//! The file and frame readers use the same Rust functions, so a value has one label whatever its source.

use half::f16;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt};
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_core::labels::{format_bool, format_float};
use wm_core::number_spellings::{format_float16, shorten_number};

/// Returns the label of a `bool`, `int` or `float`. The label of NaN is the empty string.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn format_number_label(
    #[gen_stub(override_type(type_repr = "builtins.float", imports = ("builtins")))] number: &Bound<PyAny>,
) -> PyResult<String> {
    if let Ok(boolean) = number.cast::<PyBool>() {
        Ok(format_bool(boolean.is_true()).into())
    } else if let Ok(integer) = number.cast::<PyInt>() {
        // Python's integers are unbounded, so they are converted to decimal by the interpreter.
        integer.str()?.extract()
    } else {
        number.extract::<f64>().map(format_float)
    }
}

/// Returns the label of a float of `byte_count` bytes, with the fewest digits that identify it at that
/// precision.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn format_float_label(number: f64, byte_count: usize) -> String {
    match byte_count {
        2 => format_float16(f16::from_f64(number)),
        4 => format_float(number as f32),
        _ => format_float(number),
    }
}

/// Returns the label of the number that `text` spells, such as `1.5` for `1.50`. Other text is unchanged.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn shorten_number_label(text: &str) -> String {
    shorten_number(text).as_deref().unwrap_or(text).into()
}

/// Returns the label of the time `nanoseconds` after the Unix epoch. If `has_time_zone`, the time is in UTC.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn format_timestamp_label(nanoseconds: i128, has_time_zone: bool) -> String {
    wm_io::format_timestamp(nanoseconds, has_time_zone)
}
