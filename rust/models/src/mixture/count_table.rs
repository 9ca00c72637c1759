//! A hash table of action counts, keyed by a context and its input values, with a bounded number of records.

use hashbrown::HashTable;
use wm_core::ids::Id;

use crate::prediction::ACTION_BITS;

/// The maximum number of actions in one record.
pub const ENTRIES_PER_RECORD: usize = 6;
const COUNT_BITS: u32 = 32 - ACTION_BITS;
/// A record's counts are halved when its visit count reaches this value.
const MAX_VISIT_COUNT: u16 = 2047;
/// A shard of this size can be rehashed or evicted from without making a step slow.
const MAX_SHARD_RECORDS: usize = 8192;
/// The maximum number of records that one step inserts, and so the maximum excess of a shard over its limit.
const MAX_INSERTIONS_PER_STEP: usize = 33;
/// The initial capacity of a table, which is enough for the cursor of most short episodes.
const INITIAL_TABLE_CAPACITY: usize = 448;
const MIN_SHARD_CAPACITY: usize = 14;

/// An action id in the high 20 bits and its count in the low 12 bits. An entry with count 0 is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountEntry(u32);

impl CountEntry {
    fn new(action: Id, count: u32) -> Self {
        Self(action << COUNT_BITS | count)
    }

    pub fn get_action(self) -> Id {
        self.0 >> COUNT_BITS
    }

    pub fn get_count(self) -> u32 {
        self.0 & ((1 << COUNT_BITS) - 1)
    }
}

/// The action counts for one key.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountRecord {
    /// A hash of a context and of its inputs' values.
    pub key: u64,
    /// The table's `clock` at the latest visit.
    pub last_visit_time: u32,
    /// The sum of the counts, including those of actions whose entries were replaced.
    pub visit_count: u16,
    /// The repeat history, with one bit per visit and the latest visit in bit 0. A bit is set if the visit
    /// repeated the preceding action.
    pub repeat_bits: u8,
    /// The action counts, ordered from the most to the least recent action and followed by the empty entries.
    pub entries: [CountEntry; ENTRIES_PER_RECORD],
}

impl CountRecord {
    /// Yields the non-empty entries, starting with the most recent action.
    pub fn iter_entries(&self) -> impl Iterator<Item = CountEntry> {
        self.entries.iter().copied().take_while(|entry| entry.get_count() > 0)
    }

    pub fn has_one_action(&self) -> bool {
        self.entries[1].get_count() == 0
    }

    /// Increments the count of `action`, and moves its entry to the front.
    fn count_action(&mut self, action: Id) {
        if self.visit_count >= MAX_VISIT_COUNT {
            self.halve_counts();
        }
        self.visit_count += 1;
        let matching_rank =
            self.entries.iter().position(|entry| entry.get_action() == action || entry.get_count() == 0);
        let is_repeat = matching_rank == Some(0) && self.visit_count > 1;
        self.repeat_bits = self.repeat_bits << 1 | u8::from(is_repeat);
        let count = matching_rank.map_or(0, |rank| self.entries[rank].get_count());
        let rank = matching_rank.unwrap_or_else(|| self.find_rank_to_replace());
        let mut shifted_entry = CountEntry::new(action, count + 1);
        for entry in &mut self.entries[..=rank] {
            shifted_entry = std::mem::replace(entry, shifted_entry);
        }
    }

    /// Returns the rank with the lowest count. Rank 0 is exempt, so that a new action can accumulate counts.
    fn find_rank_to_replace(&self) -> usize {
        (1..ENTRIES_PER_RECORD).rev().min_by_key(|&rank| self.entries[rank].get_count()).unwrap_or(0)
    }

    /// Prevents overflow, and gives recent actions more weight than old actions.
    fn halve_counts(&mut self) {
        let halved_entries = std::mem::take(&mut self.entries)
            .into_iter()
            .map(|entry| CountEntry::new(entry.get_action(), entry.get_count() / 2))
            .filter(|entry| entry.get_count() > 0);
        for (entry, halved_entry) in self.entries.iter_mut().zip(halved_entries) {
            *entry = halved_entry;
        }
        self.visit_count /= 2;
    }

    /// Packs saved `(action, count)` pairs.
    /// Returns `None` if they are invalid for a record with `visit_count`.
    pub fn pack_entries(
        counts: &[(Id, u16)],
        visit_count: u16,
        action_count: usize,
    ) -> Option<[CountEntry; ENTRIES_PER_RECORD]> {
        let mut entries = [CountEntry::default(); ENTRIES_PER_RECORD];
        let mut remaining_visits = visit_count;
        for (rank, &(action, count)) in counts.iter().enumerate() {
            if action as usize >= action_count || count == 0 {
                return None;
            }
            remaining_visits = remaining_visits.checked_sub(count)?;
            *entries.get_mut(rank)? = CountEntry::new(action, count.into());
        }
        (visit_count <= MAX_VISIT_COUNT).then_some(entries)
    }
}

/// The position of a record in a `CountTable`. It is valid until the next `CountTable::end_step`.
#[derive(Clone, Copy, Debug)]
pub struct RecordHandle {
    shard_index: u32,
    record_index: u32,
}

/// The result of a lookup. A later update reuses it to avoid a second lookup.
#[derive(Clone, Copy, Debug)]
pub struct RecordLookup {
    pub key: u64,
    /// The handle of the record with `key`, or `None` if the table has no such record.
    pub handle: Option<RecordHandle>,
}

#[derive(Clone, Debug, Default)]
struct Shard {
    /// In insertion order.
    records: Vec<CountRecord>,
    /// Indices into `records`, hashed by the record's key.
    record_indices: HashTable<u32>,
}

impl Shard {
    /// Keeps at most `retained_count` records: those with the lowest age per visit.
    fn evict_records(&mut self, clock: u32, retained_count: usize) {
        let compute_age_per_visit = |record: &CountRecord| {
            clock.wrapping_sub(record.last_visit_time) / u32::from(record.visit_count.max(1))
        };
        let mut ages_per_visit: Vec<u32> = self.records.iter().map(compute_age_per_visit).collect();
        let (_, &mut threshold, _) = ages_per_visit.select_nth_unstable(retained_count);
        self.records.retain(|record| compute_age_per_visit(record) < threshold);
        self.record_indices.clear();
        for (index, record) in (0..).zip(&self.records) {
            self.record_indices.insert_unique(record.key, index, |&index| self.records[index as usize].key);
        }
    }
}

/// Count records, partitioned by key into shards that grow and evict independently.
#[derive(Clone, Debug)]
pub struct CountTable {
    /// The number of steps counted. Only differences are used, so it may wrap.
    pub clock: u32,
    shards: Vec<Shard>,
    max_shard_records: usize,
    /// The indices of the shards that have exceeded `max_shard_records` during this step.
    overfull_shards: Vec<u32>,
    record_count: usize,
}

impl CountTable {
    /// The size of a record, plus its part of `Shard::record_indices` at the lowest load factor.
    pub const BYTES_PER_RECORD: usize = size_of::<CountRecord>() + 12;

    pub fn new(max_records: usize) -> Self {
        let shard_count = max_records.div_ceil(MAX_SHARD_RECORDS).next_power_of_two();
        Self {
            clock: 0,
            shards: vec![Shard::default(); shard_count],
            max_shard_records: max_records / shard_count,
            overfull_shards: Vec::new(),
            record_count: 0,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &CountRecord> {
        self.shards.iter().flat_map(|shard| &shard.records)
    }

    pub fn len(&self) -> usize {
        self.record_count
    }

    /// Uses the middle bits of `key`, because a shard's hash table uses the lowest and the highest bits.
    #[inline(always)]
    fn get_shard_index(&self, key: u64) -> usize {
        (key >> 32) as usize & (self.shards.len() - 1)
    }

    #[inline(always)]
    pub fn find_handle(&self, key: u64) -> Option<RecordHandle> {
        let shard_index = self.get_shard_index(key);
        let Shard { records, record_indices } = &self.shards[shard_index];
        let record_index = *record_indices.find(key, |&index| records[index as usize].key == key)?;
        Some(RecordHandle { shard_index: shard_index as u32, record_index })
    }

    #[inline(always)]
    pub fn look_up_key(&self, key: u64) -> RecordLookup {
        RecordLookup { key, handle: self.find_handle(key) }
    }

    #[inline(always)]
    pub fn get(&self, handle: RecordHandle) -> &CountRecord {
        &self.shards[handle.shard_index as usize].records[handle.record_index as usize]
    }

    #[inline(always)]
    pub fn find_record(&self, key: u64) -> Option<&CountRecord> {
        Some(self.get(self.find_handle(key)?))
    }

    /// Returns the number of steps since the latest visit to `record`.
    pub fn get_age(&self, record: &CountRecord) -> u32 {
        self.clock.wrapping_sub(record.last_visit_time)
    }

    /// Counts `action` in the record of `lookup`, and first inserts that record if the lookup found none.
    #[inline(always)]
    pub fn count_action(&mut self, lookup: RecordLookup, action: Id) {
        let handle = match lookup.handle {
            Some(handle) => handle,
            None => self.insert_record(CountRecord { key: lookup.key, ..CountRecord::default() }),
        };
        let record = &mut self.shards[handle.shard_index as usize].records[handle.record_index as usize];
        record.last_visit_time = self.clock;
        record.count_action(action);
    }

    /// Inserts `record`, whose key must not be in the table.
    pub fn insert_record(&mut self, record: CountRecord) -> RecordHandle {
        let shard_index = self.get_shard_index(record.key);
        let initial_capacity = (INITIAL_TABLE_CAPACITY / self.shards.len()).max(MIN_SHARD_CAPACITY);
        let Shard { records, record_indices } = &mut self.shards[shard_index];
        let record_index = records.len();
        if records.is_empty() {
            *record_indices = HashTable::with_capacity(initial_capacity);
        }
        if records.len() == records.capacity() {
            // The capacity is capped, because unconditional doubling could exceed the memory budget.
            let capacity = (2 * records.len()).max(initial_capacity).min(self.max_shard_records);
            let growth =
                if capacity > records.len() { capacity - records.len() } else { MAX_INSERTIONS_PER_STEP };
            records.reserve_exact(growth);
        }
        records.push(record);
        record_indices.insert_unique(record.key, record_index as u32, |&index| records[index as usize].key);
        if record_index >= self.max_shard_records {
            self.overfull_shards.push(shard_index as u32);
        }
        self.record_count += 1;
        RecordHandle { shard_index: shard_index as u32, record_index: record_index as u32 }
    }

    /// Inserts a record of a saved table.
    /// Its shard does not evict until a later step inserts into that shard.
    pub fn restore_record(&mut self, record: CountRecord) {
        self.insert_record(record);
        self.overfull_shards.clear();
    }

    /// Advances the clock, and evicts a quarter of each overfull shard.
    /// This invalidates every `RecordHandle`.
    pub fn end_step(&mut self) {
        self.clock = self.clock.wrapping_add(1);
        while let Some(shard_index) = self.overfull_shards.pop() {
            let shard = &mut self.shards[shard_index as usize];
            if shard.records.len() > self.max_shard_records {
                self.record_count -= shard.records.len();
                shard.evict_records(self.clock, self.max_shard_records * 3 / 4);
                self.record_count += shard.records.len();
            }
        }
    }
}
