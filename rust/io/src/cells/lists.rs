//! Cells that hold a list, such as the legal actions of a step.

use crate::cells::flags::parse_flag;
use crate::cells::tuples::{canonicalize_element, format_tuple};

/// Returns the text inside the parentheses, brackets or braces that enclose `text`, if any do.
pub fn strip_brackets(text: &str) -> Option<&str> {
    let bracket_pairs = [('(', ')'), ('[', ']'), ('{', '}')];
    bracket_pairs.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close))
}

fn strip_quotes(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

/// Splits `text` at each `separator` outside brackets and quotes, and returns the non-empty trimmed items.
fn split_top_level(text: &str, separator: char) -> Vec<&str> {
    let mut items = Vec::new();
    let mut item_start = 0;
    let mut bracket_depth = 0;
    let mut open_quote = None;
    let mut previous_character = ' ';
    for (offset, character) in text.char_indices() {
        match (open_quote, character) {
            (Some(quote), _) if character == quote => open_quote = None,
            // A quote character after a letter or digit is an apostrophe, as in "don't".
            (None, '"' | '\'') if !previous_character.is_alphanumeric() => open_quote = Some(character),
            (None, '(' | '[') => bracket_depth += 1,
            (None, ')' | ']') => bracket_depth -= 1,
            _ => {}
        }
        previous_character = character;
        if bracket_depth == 0 && open_quote.is_none() && character == separator {
            items.push(text[item_start..offset].trim());
            item_start = offset + separator.len_utf8();
        }
    }
    items.push(text[item_start..].trim());
    items.retain(|item| !item.is_empty());
    items
}

/// Returns the label of one list item. A nested list becomes a tuple label.
fn parse_item(item: &str) -> String {
    let Some(nested_list) = strip_brackets(item) else { return strip_quotes(item).into() };
    let elements = split_top_level(nested_list, ',').into_iter().map(strip_quotes);
    format_tuple(&elements.map(canonicalize_element).collect::<Vec<_>>())
}

/// Parses a list in JSON, Python or NumPy syntax, or items separated by `,`, `|`, `;` or spaces.
pub fn parse_list(text: &str) -> Vec<String> {
    if let Ok(items) = serde_json::from_str(text) {
        return items;
    }
    let content = strip_brackets(text).unwrap_or(text);
    // Tuple labels are always comma-separated, so `(go on)` is one item.
    let separators = if text.starts_with('(') { "," } else { ",|; " };
    let items = separators
        .chars()
        .map(|separator| split_top_level(content, separator))
        .find(|items| items.len() > 1)
        .unwrap_or_else(|| split_top_level(content, ','));
    items.into_iter().map(parse_item).collect()
}

/// Parses one item of a mask. NumPy prints the items of a float mask as `1.` and `0.`.
pub fn parse_mask_item(item: &str) -> Option<bool> {
    parse_flag(item.trim_end_matches('.'))
}

/// Returns the actions that the cell `text` allows. If `is_mask`, they are the indices of its true items.
pub fn parse_legal_actions(text: &str, is_mask: bool) -> Vec<String> {
    let items = parse_list(text);
    if !is_mask {
        return items;
    }
    let true_indices = (0..items.len()).filter(|&index| parse_mask_item(&items[index]) == Some(true));
    true_indices.map(|index| index.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_each_list_syntax() {
        for text in [r#"["go on", "e4"]"#, "['go on', 'e4']", "['go on' 'e4']", "(go on, e4)", "go on|e4"] {
            assert_eq!(parse_list(text), ["go on", "e4"], "{text}");
        }
        assert_eq!(parse_list("[[0, 1], [2, 3.0]]"), ["(0, 1)", "(2, 3)"]);
        assert_eq!(parse_list("(go on)"), ["go on"]);
        assert!(parse_list("[]").is_empty());
    }
}
