//! The files that a model has learned.

use std::collections::BTreeMap;

use crate::log::Log;
use crate::vocabulary::Feature;

/// The first `row_count` rows of a file. `log/fingerprint.rs` defines `digest`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LearnedRows {
    pub row_count: u64,
    pub digest: u64,
}

/// The learned rows of each file, by `SourceFile::name`.
#[derive(Clone, Default)]
pub struct Manifest(pub BTreeMap<String, LearnedRows>);

impl Manifest {
    /// Records that a model with `features` has learned `log`. A batch extends a file's entry only if it follows
    /// the learned rows.
    pub fn record_log(&mut self, log: &Log, features: &[Feature]) {
        let fingerprint = &log.get_provenance().fingerprint;
        if fingerprint.files.is_empty() {
            return;
        }
        let feature_indices = log.find_shared_features(features);
        let files = if feature_indices.len() == log.get_vocabulary().features.len() {
            &fingerprint.files
        } else {
            &log.digest_files(&feature_indices, |_, _| {})
        };
        for file in files.iter().filter(|file| file.end_row > file.start_row) {
            if file.start_row == 0 {
                self.0
                    .insert(file.name.clone(), LearnedRows { row_count: file.end_row, digest: file.digest });
            } else if let Some(entry) = self.0.get_mut(&file.name)
                && entry.row_count == file.start_row
            {
                *entry =
                    LearnedRows { row_count: file.end_row, digest: entry.digest.wrapping_add(file.digest) };
            }
        }
    }
}
