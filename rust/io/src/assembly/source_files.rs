//! The file that each episode comes from, for a model's manifest.

use wm_core::ids::NONE;
use wm_core::log::{EpisodeSource, Fingerprint, SourceFile};

use crate::assembly::episodes::EpisodeSpan;
use crate::assembly::groups::{EPISODE_FIELD, FILE_FIELD, GroupTable, PLAYER_FIELD};

/// Returns the argument of `Log::set_fingerprint`, in which each file's name is its label. `previous_file` is
/// the last file of the previous batch.
pub fn list_source_files(
    groups: &GroupTable,
    episodes: &[EpisodeSpan],
    previous_file: Option<SourceFile>,
) -> Fingerprint {
    let labels = groups.labels[FILE_FIELD].iter_spellings();
    let mut files: Vec<_> =
        labels.map(|label| SourceFile { name: label.into(), ..SourceFile::default() }).collect();
    // A table of one file has no labels.
    files.resize(files.len().max(1), SourceFile::default());
    if let Some(previous_file) = previous_file.filter(|file| file.name == files[0].name) {
        files[0].start_row = previous_file.end_row;
    }
    let find_source = |&EpisodeSpan { group, .. }: &EpisodeSpan| {
        let file_id = groups.keys.get(group)[FILE_FIELD];
        let [player, episode_id] = [PLAYER_FIELD, EPISODE_FIELD].map(|field| groups.get_label(group, field));
        EpisodeSource::new(if file_id == NONE { 0 } else { file_id }, player, episode_id)
    };
    Fingerprint { files, episodes: episodes.iter().map(find_source).collect() }
}
