//! Comparison of the files of a table with a model's manifest.
//!
//! A file matches an entry if it starts with the entry's rows. It may match under another name, after it was
//! moved, copied or rotated. A file that has an entry's name but not its rows has changed, which is an error
//! unless another file has those rows.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::manifest::{LearnedRows, Manifest};
use crate::error::{Error, Result, quote_text};
use crate::log::{Log, PIPE_NAME_PREFIX};
use crate::vocabulary::Feature;

/// Two games of fewer rows can be equal by chance, so a file is not considered a copy of such a short one.
const MIN_COPIED_ROWS: u64 = 20;

/// The result for one file of the table.
pub struct FileMatch {
    pub name: String,
    pub row_count: u64,
    pub learned_row_count: u64,
    /// The name under which those rows were learned, if it differs from `name`.
    pub learned_name: Option<String>,
}

/// The rows of a file that have been added so far.
#[derive(Default)]
struct ScannedFile {
    name: String,
    rows: LearnedRows,
    /// The file's prefixes that equal an entry.
    learned_prefixes: Vec<LearnedRows>,
}

pub struct FileMatcher {
    manifest: Manifest,
    features: Vec<Feature>,
    names_by_rows: HashMap<LearnedRows, Vec<String>>,
    files: Vec<ScannedFile>,
}

impl FileMatcher {
    /// `features` are those of the model that has `manifest`.
    pub fn new(manifest: Manifest, features: Vec<Feature>) -> Self {
        let mut names_by_rows = HashMap::<_, Vec<_>>::new();
        for (name, &rows) in &manifest.0 {
            names_by_rows.entry(rows).or_default().push(name.clone());
        }
        Self { manifest, features, names_by_rows, files: Vec::new() }
    }

    /// Scans the full table, or its next batch.
    pub fn add_log(&mut self, log: &Log) {
        let source_files = &log.get_provenance().fingerprint.files;
        // Only the first file of a batch can continue from the previous batch.
        let continues_file = source_files.first().is_some_and(|file| file.start_row > 0);
        let first_index = self.files.len().saturating_sub(continues_file.into());
        self.files.resize_with(first_index + source_files.len(), ScannedFile::default);
        let scanned_files = &mut self.files[first_index..];
        let digested_files = log.digest_files(&log.find_shared_features(&self.features), |index, file| {
            let scanned = &mut scanned_files[index];
            let prefix = LearnedRows {
                row_count: file.end_row,
                digest: scanned.rows.digest.wrapping_add(file.digest),
            };
            if self.names_by_rows.contains_key(&prefix) {
                scanned.learned_prefixes.push(prefix);
            }
        });
        for (scanned, file) in scanned_files.iter_mut().zip(digested_files) {
            scanned.rows = LearnedRows {
                row_count: file.end_row,
                digest: scanned.rows.digest.wrapping_add(file.digest),
            };
            scanned.name = file.name;
        }
    }

    /// Returns the result for each scanned file, or an error if learned rows have changed. `file_exists` tests
    /// the name of an entry.
    pub fn match_files(&self, file_exists: impl Fn(&str) -> bool) -> Result<Vec<FileMatch>> {
        let mut matches = Vec::new();
        let mut matched_names = HashSet::new();
        for file in &self.files {
            let own_rows =
                self.manifest.0.get(&file.name).filter(|rows| file.learned_prefixes.contains(rows));
            matched_names.extend(own_rows.map(|_| &file.name));
            let learned_row_count = own_rows.map_or(0, |rows| rows.row_count);
            let name = file.name.clone();
            matches.push(FileMatch {
                name,
                row_count: file.rows.row_count,
                learned_row_count,
                learned_name: None,
            });
        }

        let scanned_names: HashSet<_> = self.files.iter().map(|file| &file.name).collect();
        let mut prefixes: Vec<_> = (self.files.iter().enumerate())
            .flat_map(|(index, file)| file.learned_prefixes.iter().map(move |&prefix| (index, prefix)))
            .collect();
        prefixes
            .sort_by_key(|&(index, prefix)| (Reverse(prefix.row_count), self.files[index].rows.row_count));
        let mut unmatched_names: HashMap<_, Vec<_>> = HashMap::new();
        for (rows, names) in &self.names_by_rows {
            let may_have_moved = |name: &String| {
                rows.row_count >= MIN_COPIED_ROWS || scanned_names.contains(name) || !file_exists(name)
            };
            let names = names.iter().filter(|name| !matched_names.contains(name) && may_have_moved(name));
            unmatched_names.insert(rows, names.rev().collect());
        }
        // First, each unmatched file takes one entry. Then the others are assigned to files that contain them.
        for requires_unmatched_file in [true, false] {
            for (index, prefix) in &prefixes {
                let file_match = &mut matches[*index];
                if (file_match.learned_row_count == 0 || !requires_unmatched_file)
                    && let Some(name) = unmatched_names.get_mut(prefix).and_then(Vec::pop)
                {
                    matched_names.insert(name);
                    if prefix.row_count > file_match.learned_row_count {
                        file_match.learned_row_count = prefix.row_count;
                        file_match.learned_name = Some(name.clone());
                    }
                }
            }
        }

        for FileMatch { name, learned_row_count, .. } in &matches {
            if let Some(rows) = self.manifest.0.get(name)
                && *learned_row_count == 0
                && !matched_names.contains(name)
                && !name.starts_with(PIPE_NAME_PREFIX)
            {
                return Err(create_changed_file_error(name, rows.row_count));
            }
        }
        Ok(matches)
    }
}

fn create_changed_file_error(name: &str, row_count: u64) -> Error {
    Error::invalid_log(
        format!(
            "{} no longer starts with the {row_count} rows that the model learned from it: some were edited or \
             removed, or an added row sorts before them",
            quote_text(name)
        ),
        "omit --resume to learn the log from the start, or pass only the new rows, in a file with another name",
    )
}

/// Returns the number of learned rows of each episode of `log`, a full table whose files have `matches`.
pub fn count_learned_episode_rows(log: &Log, matches: &[FileMatch]) -> Vec<usize> {
    let episode_sources = &log.get_provenance().fingerprint.episodes;
    let mut remaining_counts: Vec<_> = matches.iter().map(|file| file.learned_row_count as usize).collect();
    let mut learned_counts = vec![0; log.episode_count()];
    for (episode, rows) in log.iter_episode_runs(0..log.row_count()) {
        let Some(source) = episode_sources.get(episode) else { break };
        let remaining_count = &mut remaining_counts[source.file_index as usize];
        let learned_count = rows.len().min(*remaining_count);
        learned_counts[episode] += learned_count;
        *remaining_count -= learned_count;
    }
    learned_counts
}
