//! A format-1 tuple interner.

use serde::Deserialize;
use wm_core::ids::Id;

/// `len` concatenated tuples of `width` ids each.
#[derive(Deserialize)]
pub struct Tuples {
    pub width: usize,
    pub len: usize,
    pub items: Vec<Id>,
}
