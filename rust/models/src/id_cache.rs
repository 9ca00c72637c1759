//! The caches from the values of live calls to a learner's ids, which save formatting and normalizing each label.

use std::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};
use wm_core::ids::Id;

/// The unit of a cache key. `live::PackedValues` defines the encoding.
pub type Word = [u8; 8];

/// A cache is cleared when it exceeds this size. Many spellings of one label can each add an entry.
const MAX_CACHE_BYTES: usize = 32 << 20;

#[derive(Clone)]
struct CacheEntry {
    words: Box<[Word]>,
    id: Id,
}

/// Keys are short, so they are hashed and compared by word, which avoids the library calls for byte slices.
#[derive(Clone, Default)]
pub struct IdCache {
    entries: HashTable<CacheEntry>,
    hash_builder: DefaultHashBuilder,
    byte_count: usize,
}

#[inline(always)]
fn hash_words(hash_builder: &DefaultHashBuilder, words: &[Word]) -> u64 {
    let mut hasher = hash_builder.build_hasher();
    let (pairs, remainder) = words.as_chunks();
    for &[low, high] in pairs {
        hasher.write_u128(u128::from(u64::from_ne_bytes(high)) << 64 | u128::from(u64::from_ne_bytes(low)));
    }
    hasher.write_u64(remainder.first().map_or(0, |&word| u64::from_ne_bytes(word)));
    hasher.finish()
}

#[inline(always)]
fn are_words_equal(left: &[Word], right: &[Word]) -> bool {
    let is_equal = |(&left, &right)| u64::from_ne_bytes(left) == u64::from_ne_bytes(right);
    left.len() == right.len() && left.iter().zip(right).all(is_equal)
}

impl IdCache {
    #[inline(always)]
    pub fn get_id(&self, words: &[Word]) -> Option<Id> {
        let hash = hash_words(&self.hash_builder, words);
        self.entries.find(hash, |entry| are_words_equal(&entry.words, words)).map(|entry| entry.id)
    }

    /// Has no effect if `words` are already cached.
    pub fn insert_id(&mut self, words: Box<[Word]>, id: Id) {
        if self.get_id(&words).is_some() {
            return;
        }
        if self.byte_count > MAX_CACHE_BYTES {
            *self = Self::default();
        }
        self.byte_count += size_of::<CacheEntry>() + size_of_val(&*words);
        let hash_entry = |entry: &CacheEntry| hash_words(&self.hash_builder, &entry.words);
        let entry = CacheEntry { words, id };
        self.entries.insert_unique(hash_entry(&entry), entry, hash_entry);
    }
}

/// The caches of one learner. They hold only ids that are in its vocabulary.
#[derive(Clone, Default)]
pub struct IdCaches {
    pub states: IdCache,
    pub actions: IdCache,
}

/// The ids that a call found under the read lock, and that it caches after releasing that lock.
#[derive(Default)]
pub struct CacheUpdates {
    pub state: Option<(Box<[Word]>, Id)>,
    pub actions: Vec<(Box<[Word]>, Id)>,
}

impl CacheUpdates {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.state.is_none() && self.actions.is_empty()
    }

    pub fn apply_to(self, caches: &mut IdCaches) {
        if let Some((words, id)) = self.state {
            caches.states.insert_id(words, id);
        }
        for (words, id) in self.actions {
            caches.actions.insert_id(words, id);
        }
    }
}
