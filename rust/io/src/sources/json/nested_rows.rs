//! Diagnosis of a file that is one JSON object, in which a list holds the rows.

use jiter::{Jiter, Peek};
use wm_core::error::{Error, Result, quote_text};

use crate::inference::{ActionNameMatch, match_action_name};
use crate::options::ReadOptions;
use crate::sources::json::values::create_tokenizer;

/// Returns the key of the first non-empty list of objects in the object at the position of `tokenizer`.
/// Returns `None` if the object has the action among its keys, and is therefore itself a row.
fn find_row_list_key(tokenizer: &mut Jiter, text: &[u8], options: &ReadOptions) -> Option<String> {
    let mut list_key = None;
    let mut next_key = tokenizer.next_object().ok()?.map(String::from);
    while let Some(key) = next_key {
        let is_list = tokenizer.peek().ok()? == Peek::Array;
        if is_list && text[tokenizer.current_index() + 1..].trim_ascii_start().starts_with(b"{") {
            list_key.get_or_insert(key);
        } else if match_action_name(&key, options) != ActionNameMatch::None {
            return None;
        }
        // A long list may extend past the end of `text`.
        next_key = tokenizer.next_skip().and_then(|()| tokenizer.next_key()).ok().flatten().map(String::from);
    }
    list_key
}

/// Returns an error if `text`, the start of a file, is a single object with a list of objects in it.
pub fn check_rows_not_nested(text: &[u8], options: &ReadOptions) -> Result<()> {
    let mut tokenizer = create_tokenizer(text);
    let has_second_value = tokenizer.next_skip().is_ok() && tokenizer.finish().is_err();
    if !has_second_value && let Some(key) = find_row_list_key(&mut create_tokenizer(text), text, options) {
        let key = quote_text(&key);
        return Err(Error::invalid_log(
            format!("the file is one object, with a list of objects under the key {key}"),
            format!(
                "if those are the rows, use wm.Log.from_frame(pandas.json_normalize(json.load(open(path))[{key}]))"
            ),
        ));
    }
    Ok(())
}
