//! Dense ids for fixed-length tuples of ids, such as states, contexts and arcs.
//!
//! A lookup compares every element, so a hash collision never merges two tuples.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use crate::ids::Id;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "SerializedTuples", into = "SerializedTuples")]
pub struct TupleInterner {
    /// The number of elements in each tuple.
    width: usize,
    /// The concatenated tuples, in id order.
    items: Vec<Id>,
    index: HashTable<Id>,
}

#[inline(always)]
fn hash_tuple(tuple: &[Id]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    let (chunks, remainder) = tuple.as_chunks::<4>();
    let pack_ids = |ids: &[Id]| ids.iter().fold(0, |packed, &id| packed << 32 | u128::from(id));
    for chunk in chunks {
        hasher.write_u128(pack_ids(chunk));
    }
    hasher.write_u128(pack_ids(remainder));
    hasher.finish()
}

impl TupleInterner {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The inverse of `as_flat_slice`. Returns `None` unless `items` holds exactly `len` distinct tuples.
    pub fn from_flat_slice(width: usize, len: usize, items: &[Id]) -> Option<Self> {
        let mut tuples = Self::new(width);
        let is_valid = len.checked_mul(width) == Some(items.len())
            && (0..len).all(|id| tuples.intern(&items[id * width..][..width]) as usize == id);
        is_valid.then_some(tuples)
    }

    pub fn get_width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    #[inline]
    pub fn get(&self, id: Id) -> &[Id] {
        &self.items[id as usize * self.width..][..self.width]
    }

    /// Returns the concatenated tuples, in id order.
    pub fn as_flat_slice(&self) -> &[Id] {
        &self.items
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Id]> {
        (0..self.len() as Id).map(|id| self.get(id))
    }

    #[inline(always)]
    fn find_with_hash(&self, tuple: &[Id], hash: u64) -> Option<Id> {
        // Tuples are short, so an inline comparison is faster than a call to memcmp.
        let xor_elements = |id: Id| {
            let stored = &self.items[id as usize * tuple.len()..][..tuple.len()];
            stored.iter().zip(tuple).fold(0, |bits, (left, right)| bits | (left ^ right))
        };
        self.index.find(hash, |&id| xor_elements(id) == 0).copied()
    }

    #[inline(always)]
    pub fn find(&self, tuple: &[Id]) -> Option<Id> {
        if tuple.len() == self.width { self.find_with_hash(tuple, hash_tuple(tuple)) } else { None }
    }

    #[inline(always)]
    pub fn intern(&mut self, tuple: &[Id]) -> Id {
        debug_assert_eq!(tuple.len(), self.width);
        let hash = hash_tuple(tuple);
        if let Some(id) = self.find_with_hash(tuple, hash) {
            return id;
        }
        let id = self.len() as Id;
        self.items.extend(tuple.iter().copied());
        let (items, width) = (&self.items, self.width);
        self.index.insert_unique(hash, id, |&id| hash_tuple(&items[id as usize * width..][..width]));
        id
    }

    pub fn reserve(&mut self, additional: usize) {
        self.items.reserve(additional * self.width);
        let (items, width) = (&self.items, self.width);
        self.index.reserve(additional, |&id| hash_tuple(&items[id as usize * width..][..width]));
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.items[..]) + self.len() * (size_of::<Id>() + 1)
    }
}

/// The serialized form of a `TupleInterner`, which omits the index.
#[derive(Serialize, Deserialize)]
struct SerializedTuples {
    width: usize,
    len: usize,
    items: Vec<Id>,
}

impl From<TupleInterner> for SerializedTuples {
    fn from(tuples: TupleInterner) -> Self {
        Self { width: tuples.width, len: tuples.len(), items: tuples.items }
    }
}

impl TryFrom<SerializedTuples> for TupleInterner {
    type Error = &'static str;

    fn try_from(SerializedTuples { width, len, items }: SerializedTuples) -> Result<Self, Self::Error> {
        Self::from_flat_slice(width, len, &items).ok_or("duplicate tuples, or a wrong number of elements")
    }
}
