//! Escapes of unpaired UTF-16 surrogates, such as `\ud83d`.
//!
//! JSON's grammar allows them, and JavaScript writes one for a string that was truncated inside an emoji. They
//! have no UTF-8 encoding, so the tokenizer rejects them.

use memchr::memchr;

const ESCAPE_BYTES: usize = r"\ud83d".len();

fn parse_code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Replaces each unpaired surrogate with U+FFFD. Unless `is_last`, the end of `text` may be an incomplete pair.
pub fn replace_lone_surrogates(text: &mut [u8], is_last: bool) {
    let mut offset = 0;
    while let Some(distance) = text.get(offset..).and_then(|remainder| memchr(b'\\', remainder)) {
        offset += distance;
        let escape = &mut text[offset..];
        let is_low_surrogate = |code_unit| (0xdc00..0xe000).contains(&code_unit);
        offset += match parse_code_unit(escape) {
            Some(0xd800..0xdc00)
                if parse_code_unit(&escape[ESCAPE_BYTES..]).is_some_and(is_low_surrogate) =>
            {
                2 * ESCAPE_BYTES
            }
            Some(0xd800..0xdc00)
                if !is_last && escape.len() < 2 * ESCAPE_BYTES && !escape.contains(&b'"') =>
            {
                return;
            }
            Some(0xd800..0xe000) => {
                escape[..ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                ESCAPE_BYTES
            }
            // This also skips the second backslash of `\\`.
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_unpaired_surrogates() {
        let mut text = br#""\ud83d\ude00 \ud83d \ude00 \\ud83d \u00e9" "\ud83d\ud"#.to_vec();
        replace_lone_surrogates(&mut text, false);
        assert_eq!(text, br#""\ud83d\ude00 \ufffd \ufffd \\ud83d \u00e9" "\ud83d\ud"#);
    }
}
