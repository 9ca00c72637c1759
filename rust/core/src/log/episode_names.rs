//! Detection and renaming of duplicate episode names.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::HashMap;

use crate::labels::get_label_key;

/// A set of episode names. A run of names with consecutive numeric suffixes takes the memory of one name.
///
/// Names are distinct only within a `scope`, such as a player.
#[derive(Default)]
pub struct NameSet {
    /// Maps a prefix hash and the first suffix of a run to the last suffix of that run.
    runs: BTreeMap<(u64, u64), u64>,
}

impl NameSet {
    /// Returns a hash of `scope`, the name's prefix and its length; and the name's numeric suffix, or 0.
    fn split_name(scope: &[&str], name: &str) -> (u64, u64) {
        let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let (prefix, suffix) = name[prefix.len()..].parse().map_or((name, 0), |suffix: u64| (prefix, suffix));
        (FixedState::default().hash_one((scope, prefix, name.len())), suffix)
    }

    pub fn contains(&self, scope: &[&str], name: &str) -> bool {
        let (prefix_hash, suffix) = Self::split_name(scope, name);
        let preceding_run = self.runs.range((prefix_hash, 0)..=(prefix_hash, suffix)).next_back();
        preceding_run.is_some_and(|(_, &last_suffix)| suffix <= last_suffix)
    }

    /// Adds `name` to the set, and returns whether it was absent.
    pub fn insert(&mut self, scope: &[&str], name: &str) -> bool {
        let (prefix_hash, suffix) = Self::split_name(scope, name);
        match self.runs.range_mut((prefix_hash, 0)..=(prefix_hash, suffix)).next_back() {
            Some((_, last_suffix)) if suffix <= *last_suffix => return false,
            Some((_, last_suffix)) if suffix - 1 == *last_suffix => *last_suffix = suffix,
            _ => _ = self.runs.insert((prefix_hash, suffix), suffix),
        }
        true
    }
}

/// Makes each player's episode names unique (`7`, `7#2`, `7#3`), so that a written log reads back with the
/// same episodes.
#[derive(Default)]
pub struct UniqueNameGenerator {
    used_names: NameSet,
    /// The last `#` suffix that was tried for each player and requested name.
    last_suffixes: HashMap<(String, String), u64>,
}

impl UniqueNameGenerator {
    /// Returns `requested_name`, with a suffix if `player` already has an episode of that name.
    pub fn generate_name(&mut self, player: &str, requested_name: &str) -> String {
        let mut name = requested_name.to_owned();
        while !self.used_names.insert(&[player], get_label_key(&name)) {
            let suffix = self.last_suffixes.entry((player.into(), requested_name.into())).or_insert(1);
            *suffix += 1;
            name = format!("{requested_name}#{suffix}");
        }
        name
    }
}
