//! The spellings of numbers: `0.50`, `.5` and `5e-1` are spellings of `0.5`, and `1,200` is one of `1200`.

use std::borrow::Cow;

use half::f16;

use crate::labels::format_float;

const THOUSANDS_SEPARATORS: [char; 6] = [',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// The number of significant digits that identifies any `f64`.
const MAX_FLOAT_DIGITS: usize = 17;

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns whether `text` is an unsigned integer whose digits `separator` divides into several groups of
/// three, as in `12,345`.
pub fn has_digit_groups(text: &str, separator: char) -> bool {
    text.split_once(separator).is_some_and(|(first_group, other_groups)| {
        (1..=3).contains(&first_group.len())
            && !first_group.starts_with('0')
            && is_digits(first_group)
            && other_groups.split(separator).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// Converts a number such as `-1,234.5` or `1 234` to `-1234.5` or `1234`. Returns `None` for any other text.
pub fn remove_thousands_separators(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let separator = unsigned.chars().take(4).find(|character| !character.is_ascii_digit())?;
    if !THOUSANDS_SEPARATORS.contains(&separator) {
        return None;
    }
    let (integer_part, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    (has_digit_groups(integer_part, separator) && is_digits(fraction)).then(|| text.replace(separator, ""))
}

/// Returns the label that `format_float` gives the number `text`, or `None` if `text` is not a number.
///
/// Text with a plus sign or leading zeros may be an identifier, and is not a number. A number with more
/// digits than an `f64` holds loses only its trailing zeros.
pub fn shorten_number(text: &str) -> Option<Cow<'_, str>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (integer_part, suffix) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    if integer_part.len() > 1 && integer_part.starts_with('0') {
        return None;
    }
    if suffix.is_empty() || unsigned == "inf" {
        return (!unsigned.is_empty()).then_some(text.into());
    }
    let reformat = || {
        let value = text.parse::<f64>().ok()?;
        let is_zero = unsigned.trim_start_matches(['0', '.']).starts_with(['e', 'E']);
        (value.is_normal() || is_zero).then(|| format_float(value).into())
    };
    let Some(fraction) = suffix.strip_prefix('.').filter(|fraction| is_digits(fraction)) else {
        if let Some(ungrouped) = remove_thousands_separators(text) {
            return Some(shorten_number(&ungrouped)?.into_owned().into());
        }
        // Only one digit may precede an exponent, because text such as `1234e5` may be a hexadecimal id.
        return if integer_part.len() == 1 { reformat() } else { None };
    };
    let fraction = fraction.trim_end_matches('0');
    let integer_end = text.len() - suffix.len();
    if fraction.is_empty() {
        let integer = if integer_part == "0" { integer_part } else { &text[..integer_end] };
        return (!integer_part.is_empty()).then_some(integer.into());
    }
    let is_below_one = matches!(integer_part, "" | "0");
    let digit_count = if is_below_one {
        fraction.trim_start_matches('0').len()
    } else {
        integer_part.len() + fraction.len()
    };
    let is_shortest = digit_count <= f64::DIGITS as usize
        && !integer_part.is_empty()
        && !(is_below_one && fraction.starts_with("0000"));
    if is_shortest || digit_count > MAX_FLOAT_DIGITS {
        return Some(text[..integer_end + 1 + fraction.len()].into());
    }
    reformat()
}

/// Formats a 16-bit float with the fewest digits that identify it at that precision.
pub fn format_float16(number: f16) -> String {
    let value = number.to_f64();
    if !value.is_finite() || value.fract() == 0.0 {
        return format_float(value);
    }
    let mut roundings = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
    format_float(roundings.find(|&rounded| f16::from_f64(rounded) == number).unwrap_or(value))
}

/// If `label` is that of a 16-bit float, returns the label of its exact value: `0.0999755859375` for `0.1`.
/// Models of earlier releases have that label for a float16 cell of a Parquet file.
pub fn widen_float16_label(label: &str) -> Option<String> {
    const MAX_FLOAT16_LABEL_BYTES: usize = "-0.0001001".len();
    if label.len() > MAX_FLOAT16_LABEL_BYTES || !label.contains('.') {
        return None;
    }
    let number = f16::from_f64(label.parse().ok()?);
    let widened = format_float(number.to_f64());
    // A short label, such as 0.15625, is more likely a number of its own.
    (widened.len() > MAX_FLOAT16_LABEL_BYTES && format_float16(number) == label).then_some(widened)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::create_proptest_config;

    #[test]
    fn shortens_each_spelling() {
        let spellings = [
            ("0.50", "0.5"),
            ("-.5", "-0.5"),
            ("3.0", "3"),
            ("-0.0", "0"),
            ("100", "100"),
            ("0.000010", "1e-05"),
            ("1.5E7", "15000000"),
            ("1,200.50", "1200.5"),
            ("0.10000000000000001", "0.1"),
            ("1700000000.1234567890", "1700000000.123456789"),
        ];
        for (spelling, expected) in spellings {
            assert_eq!(shorten_number(spelling).as_deref(), Some(expected));
        }
        for text in ["", "-", ".", "007", "+1", "1.2.3", "1,5", "0,125", "1234e5", "1e999", "1e-999", "nan"] {
            assert_eq!(shorten_number(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(create_proptest_config(2000))]

        #[test]
        fn agrees_with_format_float(mantissa in -99_999..99_999_i32, exponent in -9..4_i32) {
            let value: f64 = format!("{mantissa}e{exponent}").parse().unwrap();
            let expected = format_float(value);
            for spelling in [format!("{value:.9}"), format!("{value:e}"), expected.clone()] {
                prop_assert_eq!(shorten_number(&spelling).unwrap(), &expected[..]);
            }
        }
    }
}
