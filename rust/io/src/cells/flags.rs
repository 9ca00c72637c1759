//! Cells that hold a boolean.

use wm_core::labels::{get_label_key, normalize_label};

/// Parses `true`, `1`, `yes`, `y` or `t`, and their opposites, in any letter case. An empty cell is false.
pub fn parse_flag(text: &str) -> Option<bool> {
    match get_label_key(&normalize_label(text)).to_lowercase().as_str() {
        "1" | "yes" | "y" | "t" => Some(true),
        "0" | "no" | "n" | "f" | "" => Some(false),
        _ => None,
    }
}
