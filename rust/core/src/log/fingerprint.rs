//! Digests that detect whether a file starts with the rows that a model has already learned.
//!
//! The digest of a file is the wrapping sum, over its rows in training order, of `hash(row number)` times the
//! hash of the row's player, episode id, features and action. So it depends neither on batch boundaries nor on
//! the other files of the table. Saved models store digests, so the hash functions and salts must not change.

use super::provenance::{EpisodeSource, Fingerprint, SourceFile};
use super::storage::Log;
use crate::bins::{is_missing, parse_number};
use crate::labels::get_label_key;
use crate::vocabulary::Feature;

// Salts, so that equal labels in different columns have different hashes.
pub(crate) const PLAYER_SALT: u64 = 1;
pub(crate) const ACTION_SALT: u64 = 2;
pub(crate) const FEATURE_SALT: u64 = 3;

pub(crate) fn hash_word(word: u64) -> u64 {
    let word = (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) ^ word >> 32
}

/// Returns an odd hash, so that multiplying by it loses no bits.
pub(crate) fn hash_label(label: &str, salt: u64) -> u64 {
    let pack_bytes = |bytes: &[u8]| bytes.iter().fold(1, |word, &byte| word << 8 ^ u64::from(byte));
    let words = get_label_key(label).as_bytes().chunks(8).map(pack_bytes);
    words.fold(hash_word(salt), |hash, word| hash_word(hash ^ word)) | 1
}

fn hash_number(number: f64, salt: u64) -> u64 {
    // Adding 0 turns -0 into 0.
    hash_word(if number.is_nan() { u64::MAX } else { (number + 0.0).to_bits() } ^ salt)
}

/// Hashes a number by its value, and every marker of a missing value alike. The hash is then the same for a
/// measurement and a label, and does not change if added rows make a numeric column text.
fn hash_cell(label: &str, salt: u64) -> u64 {
    match parse_number(get_label_key(label)) {
        Some(number) => hash_number(number, salt),
        None if is_missing(label) => hash_number(f64::NAN, salt),
        None => hash_label(label, salt),
    }
}

impl EpisodeSource {
    /// `player` and `episode_id` are empty if the table has no such column.
    pub fn new(file_index: u32, player: &str, episode_id: &str) -> Self {
        let key_hash = hash_word(hash_label(episode_id, hash_label(player, PLAYER_SALT))) as u32;
        Self { file_index, key_hash }
    }
}

impl Log {
    /// Returns, for each transition, the sum of the hashes of its action and of its labels of the features at
    /// `feature_indices`.
    pub(crate) fn hash_transitions(
        &self,
        feature_indices: &[usize],
        hash: impl Fn(&str, u64) -> u64,
    ) -> Vec<u64> {
        let vocabulary = &self.vocabulary;
        let mut state_hashes = vec![0_u64; vocabulary.states.len()];
        for &index in feature_indices {
            let salt = hash_label(&vocabulary.features[index].name, FEATURE_SALT);
            let label_hashes: Vec<_> =
                vocabulary.values[index].iter_spellings().map(|label| hash(label, salt)).collect();
            for (state_hash, state) in state_hashes.iter_mut().zip(vocabulary.states.iter()) {
                *state_hash = state_hash.wrapping_add(label_hashes[state[index] as usize]);
            }
        }
        let action_hashes: Vec<_> =
            vocabulary.actions.iter_spellings().map(|label| hash(label, ACTION_SALT)).collect();
        let transition_hashes = self.transitions.iter().map(|transition| {
            let action_hash = action_hashes.get(transition.action as usize).copied().unwrap_or(0);
            state_hashes[transition.state as usize].wrapping_add(action_hash)
        });
        transition_hashes.collect()
    }

    /// Returns the indices of this log's features that have the name of one of `features`.
    pub(crate) fn find_shared_features(&self, features: &[Feature]) -> Vec<usize> {
        let names = self.vocabulary.iter_feature_names().enumerate();
        names
            .filter(|(_, name)| features.iter().any(|feature| feature.name == *name))
            .map(|(index, _)| index)
            .collect()
    }

    /// Returns the source files, with digests of only the features at `feature_indices`. After each row, calls
    /// `visit_row` with the index of its file, and that file's rows so far.
    pub(crate) fn digest_files(
        &self,
        feature_indices: &[usize],
        mut visit_row: impl FnMut(usize, &SourceFile),
    ) -> Vec<SourceFile> {
        let Fingerprint { files, episodes } = &self.provenance.fingerprint;
        let mut files: Vec<_> = files
            .iter()
            .map(|file| SourceFile { end_row: file.start_row, digest: 0, ..file.clone() })
            .collect();
        let mut label_features = Vec::new();
        let mut measurements = Vec::new();
        for &index in feature_indices {
            match self.get_measurement(index) {
                Some(values) => {
                    measurements
                        .push((values, hash_label(&self.vocabulary.features[index].name, FEATURE_SALT)));
                }
                None => label_features.push(index),
            }
        }
        let transition_hashes = self.hash_transitions(&label_features, hash_cell);
        for (episode, rows) in self.iter_episode_runs(0..self.row_count()) {
            let Some(&EpisodeSource { file_index, key_hash }) = episodes.get(episode) else { break };
            let file = &mut files[file_index as usize];
            for row in rows {
                let mut row_hash =
                    transition_hashes[self.transition_ids[row] as usize].wrapping_add(key_hash.into());
                for &(values, salt) in &measurements {
                    row_hash = row_hash.wrapping_add(hash_number(values[row], salt));
                }
                file.end_row += 1;
                file.digest = file.digest.wrapping_add(hash_word(file.end_row).wrapping_mul(row_hash));
                visit_row(file_index as usize, file);
            }
        }
        files
    }

    /// Records the files that this log was read from, and computes the `end_row` and `digest` of each.
    pub fn set_fingerprint(&mut self, fingerprint: Fingerprint) {
        self.provenance.fingerprint = fingerprint;
        let all_features = Vec::from_iter(0..self.vocabulary.features.len());
        self.provenance.fingerprint.files = self.digest_files(&all_features, |_, _| {});
    }
}
