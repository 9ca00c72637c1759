//! The text of labels: how values are formatted, and when two spellings are the same label.

use std::borrow::Cow;
use std::fmt::{Display, LowerExp};

use unicode_normalization::{UnicodeNormalization, is_nfc};

const NON_BREAKING_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// Trims `text`, converts it to Unicode NFC, and replaces non-breaking spaces with plain ones. A padded
/// number, such as `1.0000` or `5.000e-01`, is rewritten in its shortest form.
pub fn normalize_label(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() {
        return shorten_padded_number(text).unwrap_or(text.into());
    }
    if is_nfc(text) && !text.contains(NON_BREAKING_SPACES) {
        return text.into();
    }
    let replace_space = |character| if NON_BREAKING_SPACES.contains(&character) { ' ' } else { character };
    text.nfc().map(replace_space).collect::<String>().into()
}

/// Returns the shortest form of an integer with a fraction of zeros, or of a number in scientific notation.
/// Returns `None` for any other text, including a number with leading zeros, which may be an identifier.
fn shorten_padded_number(text: &str) -> Option<Cow<'_, str>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|character: char| character.is_ascii_digit());
    let digit_count = unsigned.len() - suffix.len();
    if suffix.len() < 3 || digit_count == 0 || digit_count > 1 && unsigned.starts_with('0') {
        return None;
    }
    if suffix.strip_prefix('.').is_some_and(|fraction| fraction.bytes().all(|byte| byte == b'0')) {
        let integer_part = &text[..text.len() - suffix.len()];
        return Some(if integer_part == "-0" { "0" } else { integer_part }.into());
    }
    // The exponent must have a sign, because text such as `1e5` may be an identifier.
    let is_scientific = digit_count == 1 && suffix.contains(['+', '-']);
    let value = is_scientific.then(|| text.parse::<f64>().ok())??;
    (value.is_normal() || unsigned.starts_with('0')).then(|| format_float(value).into())
}

pub fn format_bool(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

/// Formats a float as Python's `repr` does, except that an integral value has no fraction and NaN is `""`.
pub fn format_float<T: Copy + Into<f64> + Display + LowerExp>(number: T) -> String {
    let value: f64 = number.into();
    if value.is_nan() {
        String::new()
    } else if value.fract() == 0.0 && value.abs() < 1e16 {
        (value as i64).to_string()
    } else if (1e-4..1e16).contains(&value.abs()) || value.is_infinite() {
        number.to_string()
    } else {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
    }
}

/// Returns the key by which normalized labels are compared: `1`, `1.0` and `TRUE` all have the key `1`.
pub fn get_label_key(label: &str) -> &str {
    if let Some(integer_part) = label.strip_suffix(".0") {
        return match integer_part.strip_prefix('-').unwrap_or(integer_part).as_bytes() {
            [b'0'] => "0",
            [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => integer_part,
            _ => label,
        };
    }
    match label.len() {
        4 if label.eq_ignore_ascii_case("true") => "1",
        5 if label.eq_ignore_ascii_case("false") => "0",
        _ => label,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizes_padded_numbers_and_non_breaking_spaces() {
        let padded = ["1.000e+00", "12.0000", "-0.00", "5.000E-01", "1e-7", "0.0e+00", "a\u{a0}b"];
        assert_eq!(padded.map(normalize_label), ["1", "12", "0", "0.5", "1e-07", "0", "a b"]);
        for text in ["1e5", "007.00", "1.000.000", "1-23", "1e+999", "2.50"] {
            assert_eq!(normalize_label(text), text);
        }
    }
}
