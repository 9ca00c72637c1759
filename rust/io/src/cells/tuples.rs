//! Tuple labels such as `(left, 1)`, for a role that spans several columns.

use std::borrow::Cow;

use wm_core::interners::{StringArena, TupleInterner};
use wm_core::labels::{format_bool, get_label_key, normalize_label};

use crate::table::column::DictionaryColumn;

/// Returns the canonical text of one element of a tuple: `1.0` becomes `1`, and `TRUE` becomes `True`.
/// Interning canonicalizes only complete labels, so elements are canonicalized before they are joined.
pub fn canonicalize_element(text: &str) -> String {
    let label = normalize_label(text);
    let key = get_label_key(&label);
    let is_boolean = label.starts_with(char::is_alphabetic) && key != label;
    if is_boolean { format_bool(key == "1") } else { key }.into()
}

pub fn format_tuple(elements: &[String]) -> String {
    format!("({})", elements.join(", "))
}

/// Returns a label such as `{a: 1, b: 2}` for `entries` such as `b: 2`, which are sorted.
pub fn format_mapping(mut entries: Vec<String>) -> String {
    entries.sort();
    format!("{{{}}}", entries.join(", "))
}

/// Combines the `columns` at `indices` into one column of tuple labels. A row whose cells are all empty
/// stays empty. A single column is returned unchanged, and no columns give `None`.
pub fn combine_columns<'a>(
    columns: &'a [DictionaryColumn],
    indices: &[usize],
) -> Option<Cow<'a, DictionaryColumn>> {
    let first_column = &columns[*indices.first()?];
    if indices.len() == 1 {
        return Some(Cow::Borrowed(first_column));
    }
    let code_columns: Vec<_> = indices.iter().map(|&index| &columns[index].codes).collect();
    let mut code_tuples = TupleInterner::new(indices.len());
    let mut code_tuple = Vec::new();
    let mut codes = Vec::with_capacity(first_column.codes.len());
    for row in 0..first_column.codes.len() {
        code_tuple.clear();
        code_tuple.extend(code_columns.iter().map(|column_codes| column_codes[row]));
        codes.push(code_tuples.intern(&code_tuple));
    }
    let mut texts = StringArena::default();
    for code_tuple in code_tuples.iter() {
        let cells = indices.iter().zip(code_tuple).map(|(&index, &code)| columns[index].get_text(code));
        let elements: Vec<_> = cells.map(|cell| canonicalize_element(&cell)).collect();
        let is_empty = elements.iter().all(String::is_empty);
        texts.push(&if is_empty { String::new() } else { format_tuple(&elements) });
    }
    Some(Cow::Owned(DictionaryColumn::new(texts, codes)))
}
