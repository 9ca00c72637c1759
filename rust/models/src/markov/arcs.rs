//! Counts of the paper's arcs: how often each action led from each context to each next state.
//!
//! Arcs are keyed by context and not by node, so a merge does not have to update them.

use wm_core::ids::{Id, NONE};
use wm_core::interners::TupleInterner;

use super::cursor::Cursor;

/// The number of ids in an arc's key, excluding the history: the source state, the action and the target
/// state.
const FIXED_KEY_WIDTH: usize = 3;

/// The fields of an arc's key.
pub struct ArcKey<'a> {
    pub source_state: Id,
    pub source_history: &'a [Id],
    pub action: Id,
    pub target_state: Id,
    pub target_history: &'a [Id],
}

impl<'a> ArcKey<'a> {
    /// Decodes `key`, which holds the source state, the action, the source history and the target state.
    pub fn from_ids(key: &'a [Id]) -> Self {
        let history_length = key.len() - FIXED_KEY_WIDTH;
        Self {
            source_state: key[0],
            source_history: &key[2..][..history_length],
            action: key[1],
            target_state: key[key.len() - 1],
            target_history: &key[1..][..history_length],
        }
    }
}

/// The occurrences of one arc.
#[derive(Clone, Copy, Default)]
pub struct ArcCount {
    pub total: u64,
    /// The part of `total` in which the target was the final state of an episode.
    pub ending: u64,
}

#[derive(Clone)]
pub struct ArcCounts {
    /// The key of each arc, in the layout that `ArcKey::from_ids` decodes.
    pub keys: TupleInterner,
    pub counts: Vec<ArcCount>,
    /// False for a model that was loaded from a file without `ArcCount::ending`. Those counts then stay 0.
    pub counts_endings: bool,
    key_buffer: Vec<Id>,
}

impl ArcCounts {
    pub fn new(history_length: usize) -> Self {
        let keys = TupleInterner::new(history_length + FIXED_KEY_WIDTH);
        Self { keys, counts: Vec::new(), counts_endings: true, key_buffer: Vec::new() }
    }

    /// Adds `count` to an arc. `actions` has its action, followed by the history of its source. `is_ending` is
    /// set if its target is a final state.
    pub fn add_count(
        &mut self,
        source_state: Id,
        actions: &[Id],
        target_state: Id,
        is_ending: bool,
        count: u64,
    ) {
        self.key_buffer.clear();
        self.key_buffer.push(source_state);
        self.key_buffer.extend(actions);
        self.key_buffer.push(target_state);
        let arc = self.keys.intern(&self.key_buffer);
        self.counts.resize(self.keys.len(), ArcCount::default());
        let arc_count = &mut self.counts[arc as usize];
        arc_count.total += count;
        arc_count.ending += if is_ending && self.counts_endings { count } else { 0 };
    }

    /// Counts the arc from the last step of `cursor` to `target_state`. An episode's first state has no such
    /// arc.
    pub fn increment_arc(&mut self, cursor: &Cursor, target_state: Id, is_ending: bool) {
        if cursor.previous_state != NONE {
            self.add_count(cursor.previous_state, &cursor.recent_actions, target_state, is_ending, 1);
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ArcKey<'_>, ArcCount)> {
        self.keys.iter().map(ArcKey::from_ids).zip(self.counts.iter().copied())
    }

    pub fn count_bytes(&self) -> usize {
        self.keys.count_bytes() + size_of_val(&self.counts[..])
    }
}
