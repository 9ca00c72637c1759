//! Resuming a model that was saved before manifests, with one digest of the last table that it learned.
//!
//! That digest is the wrapping sum of `hash(timestep + 1) * hash(row)`. Its release sorted the rows of each
//! game within the positions that they had in the table, and numbered unnamed episodes in table order.

use std::collections::{BTreeMap, VecDeque};

use crate::error::{Error, Result};
use crate::ids::Id;
use crate::log::Log;
use crate::log::fingerprint::{PLAYER_SALT, hash_label, hash_word};
use crate::vocabulary::Feature;

const MEASUREMENT_SALT: u64 = 4;

#[derive(Clone, Copy)]
pub struct LegacyRecord {
    pub row_count: u64,
    pub digest: u64,
}

/// Returns the hash of each row of `log`, in storage order.
fn hash_rows(log: &Log, features: &[Feature]) -> Vec<u64> {
    let feature_indices = log.find_shared_features(features);
    let transition_hashes = log.hash_transitions(&feature_indices, hash_label);
    let mut row_hashes: Vec<_> =
        log.get_transition_ids().iter().map(|&id| transition_hashes[id as usize]).collect();
    let mut episodes = Vec::from_iter(0..log.episode_count());
    episodes.sort_by_cached_key(|&episode| {
        log.get_episode_rows(episode).map(|row| log.get_source_row(row)).min()
    });
    for (number, episode) in (0..).zip(episodes) {
        let episode_hash = match log.get_episode_key(episode) {
            Some([player, name]) => hash_label(name, hash_label(player, PLAYER_SALT)),
            None => hash_word(number),
        };
        for row_hash in &mut row_hashes[log.get_episode_rows(episode)] {
            *row_hash = row_hash.wrapping_add(episode_hash);
        }
    }
    for index in feature_indices {
        let salt = hash_label(&log.get_vocabulary().features[index].name, MEASUREMENT_SALT);
        for (row_hash, value) in row_hashes.iter_mut().zip(log.get_measurement(index).unwrap_or_default()) {
            *row_hash = row_hash.wrapping_add(hash_word(value.to_bits() ^ salt));
        }
    }
    row_hashes
}

/// Returns the rows whose source row is below `source_row_count`, with the rows of each game in training order
/// within their positions in the table. Without episode names, a game is an episode or, if `joins_episodes`,
/// the table.
fn sort_within_games(log: &Log, source_row_count: u64, joins_episodes: bool) -> Vec<usize> {
    let get_game = |row| {
        let episode = log.find_episode(row);
        log.get_episodes().name_ids.get(episode).copied().unwrap_or(if joins_episodes {
            0
        } else {
            episode as Id
        })
    };
    let mut rows: Vec<_> =
        log.iter_training_rows().filter(|&row| log.get_source_row(row) < source_row_count).collect();
    let mut rows_by_game = BTreeMap::<_, VecDeque<usize>>::new();
    for &row in &rows {
        rows_by_game.entry(get_game(row)).or_default().push_back(row);
    }
    rows.sort_unstable_by_key(|&row| log.get_source_row(row));
    rows.into_iter().filter_map(|row| rows_by_game.get_mut(&get_game(row))?.pop_front()).collect()
}

impl LegacyRecord {
    /// If `rows` are the learned ones with a block of new rows at the end of a file, returns the learned ones.
    fn find_learned_rows(self, log: &Log, rows: &[usize], row_hashes: &[u64]) -> Option<Vec<usize>> {
        let added_count = rows.len().checked_sub(self.row_count as usize)?;
        let episode_sources = &log.get_provenance().fingerprint.episodes;
        let get_file =
            |index: usize| Some(episode_sources.get(log.find_episode(*rows.get(index)?))?.file_index);
        let compute_term =
            |timestep: usize, row: usize| hash_word(timestep as u64 + 1).wrapping_mul(row_hashes[row]);
        let learned_count = rows.len() - added_count;
        let mut digest = (0..learned_count)
            .map(|timestep| compute_term(timestep, rows[timestep]))
            .fold(0, u64::wrapping_add);
        // Moving the block back by one row changes the row at one timestep.
        for block_start in (0..=learned_count).rev() {
            let block_end = block_start + added_count;
            if block_start < learned_count {
                digest = digest
                    .wrapping_sub(compute_term(block_start, rows[block_start]))
                    .wrapping_add(compute_term(block_start, rows[block_end]));
            }
            if digest == self.digest && get_file(block_end - 1) != get_file(block_end) {
                return Some([&rows[..block_start], &rows[block_end..]].concat());
            }
            if added_count == 0 {
                break;
            }
        }
        None
    }

    /// Returns the number of learned rows of each episode of `log`, a full table, or `None` if it does not have
    /// the learned rows. `features` are the model's.
    pub fn count_learned_episode_rows(self, log: &Log, features: &[Feature]) -> Result<Option<Vec<usize>>> {
        let row_hashes = hash_rows(log, features);
        let is_sorted =
            log.get_provenance().schema.order_by.as_ref().is_some_and(|columns| !columns.is_empty());
        let find_sorted_rows = |source_row_count| {
            [false, true].into_iter().find_map(|joins_episodes| {
                let rows = is_sorted.then(|| sort_within_games(log, source_row_count, joins_episodes))?;
                self.find_learned_rows(log, &rows, &row_hashes)
            })
        };
        let learned_rows = self
            .find_learned_rows(log, &Vec::from_iter(log.iter_training_rows()), &row_hashes)
            .or_else(|| find_sorted_rows(u64::MAX));
        let Some(learned_rows) = learned_rows else {
            if find_sorted_rows(self.row_count).is_some() {
                return Err(Error::invalid_log(
                    "an added row sorts before rows that the model has learned, so those would be learned twice",
                    "omit --resume to learn the log from the start, or pass a file of only the new rows",
                ));
            }
            return Ok(None);
        };
        let mut learned_counts = vec![0; log.episode_count()];
        for row in learned_rows {
            learned_counts[log.find_episode(row)] += 1;
        }
        Ok(Some(learned_counts))
    }
}
