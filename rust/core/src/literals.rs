//! Labels that spell a number, a boolean or a tuple of those, and so can be converted back to that value.

use crate::labels::format_float;

/// Bounds the recursion on labels from untrusted files.
const MAX_TUPLE_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Tuple(Vec<Literal>),
}

/// The type in which the literal labels of one interner were supplied. The first such label decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum LiteralType {
    /// No label is a literal.
    #[default]
    Undecided,
    Text,
    /// Numbers, booleans or tuples.
    Value,
}

/// Returns the value whose label is exactly `label`. For example, `007` and `1.50` have none.
#[inline]
pub fn parse_literal(label: &str) -> Option<Literal> {
    if !matches!(label.as_bytes().first()?, b'0'..=b'9' | b'-' | b'(' | b'T' | b'F') {
        return None;
    }
    let (literal, remainder) = parse_prefix(label, MAX_TUPLE_DEPTH)?;
    remainder.is_empty().then_some(literal)
}

/// Returns the literal at the start of `text`, and the text after it.
fn parse_prefix(text: &str, max_depth: usize) -> Option<(Literal, &str)> {
    let Some(mut remainder) = text.strip_prefix('(') else {
        let (scalar, remainder) = text.split_at(text.find([',', ')']).unwrap_or(text.len()));
        return Some((parse_scalar(scalar)?, remainder));
    };
    let mut items = Vec::new();
    loop {
        let (item, after_item) = parse_prefix(remainder, max_depth.checked_sub(1)?)?;
        items.push(item);
        match after_item.strip_prefix(", ") {
            Some(next_items) => remainder = next_items,
            None => return Some((Literal::Tuple(items), after_item.strip_prefix(')')?)),
        }
    }
}

fn parse_scalar(text: &str) -> Option<Literal> {
    if let "True" | "False" = text {
        return Some(Literal::Boolean(text == "True"));
    }
    if let Ok(integer) = text.parse::<i128>() {
        return (integer.to_string() == text).then_some(Literal::Integer(integer));
    }
    let number = text.parse::<f64>().ok()?;
    (number.is_finite() && format_float(number) == text).then_some(Literal::Float(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_only_the_exact_labels_of_values() {
        let pair = Literal::Tuple(vec![Literal::Integer(-1), Literal::Float(0.5)]);
        let nested = Literal::Tuple(vec![pair, Literal::Boolean(true)]);
        assert_eq!(parse_literal("((-1, 0.5), True)"), Some(nested));
        let too_deep = format!("{}1{}", "(".repeat(9), ")".repeat(9));
        for label in
            ["", "007", "-0", "1.50", "-inf", "1, 2", "(1,2)", "(1, a)", "()", "(1))", "TRUE", &too_deep]
        {
            assert_eq!(parse_literal(label), None, "{label}");
        }
    }
}
