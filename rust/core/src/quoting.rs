//! Quoting of user-supplied text in error messages.

const MAX_QUOTED_CHARS: usize = 60;
const MAX_LISTED_NAMES: usize = 25;

/// Returns `text` in double quotes, with control characters escaped, truncated to `MAX_QUOTED_CHARS`.
pub fn quote_text(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Returns the first `MAX_LISTED_NAMES` names, quoted and comma-separated, and the count of the others.
pub fn format_name_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let listed: Vec<_> =
        names.by_ref().take(MAX_LISTED_NAMES).map(|name| quote_text(name.as_ref())).collect();
    match (listed.len(), names.count()) {
        (0, _) => "none".into(),
        (_, 0) => listed.join(", "),
        (_, omitted_count) => format!("{} and {omitted_count} more", listed.join(", ")),
    }
}
