//! A set of texts with dense ids, in which texts are compared by `get_label_key`.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::string_arena::StringArena;
use crate::ids::Id;
use crate::labels::get_label_key;

#[derive(Clone, Default)]
pub struct LabelTable {
    pub texts: StringArena,
    /// Ids, hashed by the key of their text.
    index: HashTable<Id>,
}

fn hash_key(key: &str) -> u64 {
    FixedState::default().hash_one(key)
}

impl LabelTable {
    pub fn find(&self, text: &str) -> Option<Id> {
        let key = get_label_key(text);
        self.index.find(hash_key(key), |&id| get_label_key(self.texts.get(id as usize)) == key).copied()
    }

    /// Appends `text`, for which `find` must return `None`.
    pub fn insert_new(&mut self, text: &str) -> Id {
        let id = self.texts.push(text);
        let rehash_id = |&id: &Id| hash_key(get_label_key(self.texts.get(id as usize)));
        self.index.insert_unique(hash_key(get_label_key(text)), id, rehash_id);
        id
    }

    pub fn count_bytes(&self) -> usize {
        // Each text has an end offset in the arena, and an id and a control byte in the index.
        self.texts.as_str().len() + self.texts.len() * (size_of::<usize>() + size_of::<Id>() + 1)
    }
}
