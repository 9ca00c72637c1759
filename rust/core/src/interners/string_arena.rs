//! Many short strings in one allocation.

use crate::ids::Id;

/// Strings stored contiguously, so that a column of unique cells needs no allocation per cell.
#[derive(Clone, Default)]
pub struct StringArena {
    buffer: String,
    /// The exclusive end offset of each string in `buffer`.
    end_offsets: Vec<usize>,
}

impl StringArena {
    pub fn len(&self) -> usize {
        self.end_offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.end_offsets.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.buffer
            [index.checked_sub(1).map_or(0, |previous| self.end_offsets[previous])..self.end_offsets[index]]
    }

    /// Appends `text`, and returns its index.
    #[inline]
    pub fn push(&mut self, text: &str) -> Id {
        self.buffer.push_str(text);
        self.end_offsets.push(self.buffer.len());
        self.end_offsets.len() as Id - 1
    }

    /// Returns the concatenation of all the strings.
    pub fn as_str(&self) -> &str {
        &self.buffer
    }
}

impl<T: AsRef<str>> FromIterator<T> for StringArena {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut arena = Self::default();
        for text in items {
            arena.push(text.as_ref());
        }
        arena
    }
}
