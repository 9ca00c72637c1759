//! Numbers with a decimal comma, such as `1.234,5`.

use wm_core::number_spellings::{has_digit_groups, is_digits};

const THOUSANDS_SEPARATORS: [char; 5] = ['.', ' ', '\'', '\u{a0}', '\u{202f}'];

/// Converts a number such as `1.234,5`, `1 234` or `1,5E-03` to `1234.5`, `1234` or `1.5E-03`. Returns `None`
/// for any other text, including an integer that needs no conversion.
pub fn convert_decimal_comma(text: &str) -> Option<String> {
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if is_digits(unsigned) {
        return None;
    }
    let (integer_part, fraction) = unsigned.split_once(',').unwrap_or((unsigned, ""));
    if !is_digits(integer_part)
        && !THOUSANDS_SEPARATORS.iter().any(|&separator| has_digit_groups(integer_part, separator))
    {
        return None;
    }
    let mut converted = String::with_capacity(text.len());
    converted.push_str(&text[..text.len() - unsigned.len()]);
    converted.extend(integer_part.chars().filter(char::is_ascii_digit));
    if !fraction.is_empty() {
        converted.push('.');
        converted.push_str(fraction);
    }
    converted.parse::<f64>().is_ok().then_some(converted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converts_only_numbers_with_decimal_commas_or_digit_groups() {
        let converted = ["-1.234,50", "2.000", "1 234", "1,5E-03", ",5"].map(convert_decimal_comma);
        assert_eq!(converted.map(Option::unwrap), ["-1234.50", "2000", "1234", "1.5E-03", ".5"]);
        for text in ["12", "1.5", "0.125", "1,2,3", "1,234.5", "31.01.2026", ",", "a,b"] {
            assert_eq!(convert_decimal_comma(text), None, "{text}");
        }
    }
}
