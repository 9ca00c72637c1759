//! An interner for packed observations and rows.

use wm_core::ids::{Id, NONE};

/// Assigns consecutive ids to 64-bit keys in order of first appearance, in a hash table with linear probing.
///
/// The load factor is low, and frequent keys tend to be inserted first. So almost every lookup ends at its
/// first slot, without a mispredicted branch.
pub struct KeyInterner {
    /// The key of each id.
    keys: Vec<u64>,
    /// An id, or `NONE` for an empty slot. The length is a power of two.
    slots: Vec<Id>,
    /// The right shift that reduces a 64-bit hash to a slot index.
    hash_shift: u32,
}

const INITIAL_SLOT_BITS: u32 = 12;
/// A table with at least this many slots exceeds the CPU cache, so a low load factor would only cost memory.
const LARGE_TABLE_SLOTS: usize = 1 << 18;
const SMALL_TABLE_SLOTS_PER_KEY: usize = 12;
const LARGE_TABLE_SLOTS_PER_KEY: usize = 2;

/// Returns the first slot of the probe sequence of `key`, by Fibonacci hashing.
#[inline(always)]
fn compute_first_slot(key: u64, hash_shift: u32) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> hash_shift) as usize
}

impl Default for KeyInterner {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            slots: vec![NONE; 1 << INITIAL_SLOT_BITS],
            hash_shift: u64::BITS - INITIAL_SLOT_BITS,
        }
    }
}

impl KeyInterner {
    /// Returns the keys in order of id.
    pub(crate) fn get_keys(&self) -> &[u64] {
        &self.keys
    }

    pub(crate) fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// Returns the id of `key`, and assigns the next id if `key` is new.
    #[inline(always)]
    pub fn intern_key(&mut self, key: u64) -> Id {
        let id = self.slots[compute_first_slot(key, self.hash_shift)];
        if self.keys.get(id as usize) == Some(&key) { id } else { self.find_or_insert_key(key) }
    }

    #[inline(always)]
    pub fn find_id(&self, key: u64) -> Option<Id> {
        Some(self.slots[self.find_slot(key)]).filter(|&id| id != NONE)
    }

    /// Interns `key & key_mask` for each of `keys`, and appends the ids to `ids`.
    #[inline(always)]
    pub(crate) fn append_ids(&mut self, keys: &[u64], key_mask: u64, ids: &mut Vec<Id>) {
        if let [key] = keys {
            return ids.push(self.intern_key(key & key_mask));
        }
        let start = ids.len();
        ids.resize(start + keys.len(), NONE);
        self.write_ids(keys, key_mask, &mut ids[start..]);
    }

    #[inline(never)]
    fn write_ids(&mut self, keys: &[u64], key_mask: u64, ids: &mut [Id]) {
        for (key, id) in keys.iter().zip(ids) {
            *id = self.intern_key(key & key_mask);
        }
    }

    /// Returns the slot that contains `key`, or the empty slot at which it would be inserted.
    #[inline(always)]
    fn find_slot(&self, key: u64) -> usize {
        let mut slot = compute_first_slot(key, self.hash_shift);
        while self.keys.get(self.slots[slot] as usize).is_some_and(|&stored_key| stored_key != key) {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    #[cold]
    fn find_or_insert_key(&mut self, key: u64) -> Id {
        let slot = self.find_slot(key);
        if self.slots[slot] != NONE {
            return self.slots[slot];
        }
        let id = self.keys.len() as Id;
        self.slots[slot] = id;
        self.keys.push(key);
        let is_large = self.slots.len() >= LARGE_TABLE_SLOTS;
        let slots_per_key = if is_large { LARGE_TABLE_SLOTS_PER_KEY } else { SMALL_TABLE_SLOTS_PER_KEY };
        if self.keys.len() * slots_per_key > self.slots.len() {
            self.double_slots();
        }
        id
    }

    fn double_slots(&mut self) {
        self.slots = vec![NONE; 2 * self.slots.len()];
        self.hash_shift -= 1;
        for (&key, id) in self.keys.iter().zip(0..) {
            let slot = self.find_slot(key);
            self.slots[slot] = id;
        }
    }

    /// Removes all the keys, and keeps the allocations.
    pub(crate) fn clear_keys(&mut self) {
        if !self.keys.is_empty() {
            self.keys.clear();
            self.slots.fill(NONE);
        }
    }
}
