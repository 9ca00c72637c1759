//! The cells of an exported log.
//!
//! The column order is: episode, player, features, action, legal actions, outcome, score, format descriptor.
//! A column for which the log has no data is omitted.

use std::ops::Range;

use hashbrown::HashMap;
use wm_core::ids::{Id, NONE};
use wm_core::interners::{LabelInterner, StringArena};
use wm_core::log::Log;

use crate::table::column::{Dictionary, DictionaryColumn};
use crate::table::reserved_columns::FormatDescriptor;

/// Returns the labels of each column before the format descriptor, or `None` for a column of numbers.
pub fn list_column_labels(log: &Log) -> Vec<Option<&LabelInterner>> {
    let vocabulary = log.get_vocabulary();
    let episodes = log.get_episodes();
    let legal_actions = log.get_legal_actions();
    let mut column_labels = vec![(!episodes.name_ids.is_empty()).then_some(&episodes.name_labels)];
    if !episodes.player_ids.is_empty() {
        column_labels.push(Some(&vocabulary.players));
    }
    for (feature, labels) in vocabulary.features.iter().zip(&vocabulary.values) {
        column_labels.push((!feature.is_measurement).then_some(labels));
    }
    column_labels.push(Some(&vocabulary.actions));
    if !legal_actions.list_ids.is_empty() {
        column_labels.push(Some(&legal_actions.lists));
    }
    if !episodes.outcome_ids.is_empty() {
        column_labels.push(Some(&episodes.outcome_labels));
    }
    if !episodes.scores.is_empty() {
        column_labels.push(None);
    }
    column_labels
}

/// Returns a column with one row for each of `label_ids`, where `NONE` is an empty cell.
fn build_label_column(
    labels: &LabelInterner,
    label_ids: impl ExactSizeIterator<Item = Id>,
) -> DictionaryColumn {
    let mut texts: StringArena = [""].into_iter().collect();
    // If there are more rows than labels, copying every label is cheaper than hashing every row's id.
    if labels.len() <= label_ids.len() {
        for label in labels.iter() {
            texts.push(label);
        }
        // `NONE` wraps to 0, the code of the empty entry.
        return DictionaryColumn::new(texts, label_ids.map(|id| id.wrapping_add(1)).collect());
    }
    let mut codes_by_id = HashMap::<Id, Id>::from([(NONE, 0)]);
    let codes =
        label_ids.map(|id| *codes_by_id.entry(id).or_insert_with(|| texts.push(labels.get(id)))).collect();
    DictionaryColumn::new(texts, codes)
}

/// The episodes of a range of timesteps. A *run* is a maximal sequence of timesteps in one episode.
struct EpisodeRuns {
    /// The episode of each run.
    episodes: Vec<usize>,
    /// The run of each timestep.
    run_indices: Vec<Id>,
}

impl EpisodeRuns {
    fn new(log: &Log, timesteps: Range<usize>) -> Self {
        let mut episodes = Vec::new();
        let mut run_indices = Vec::with_capacity(timesteps.len());
        for (episode, rows) in log.iter_episode_runs(timesteps) {
            run_indices.resize(run_indices.len() + rows.len(), episodes.len() as Id);
            episodes.push(episode);
        }
        Self { episodes, run_indices }
    }

    /// Converts a column with one row per run to a column with one row per timestep.
    fn expand_runs(&self, mut column: DictionaryColumn) -> DictionaryColumn {
        column.codes = self.run_indices.iter().map(|&run| column.codes[run as usize]).collect();
        column
    }

    /// Returns the column for an attribute that has one of `label_ids` per episode, or `None` if it has no
    /// ids.
    fn build_attribute_column(&self, labels: &LabelInterner, label_ids: &[Id]) -> Option<DictionaryColumn> {
        let run_label_ids = self.episodes.iter().map(|&episode| label_ids[episode]);
        (!label_ids.is_empty()).then(|| self.expand_runs(build_label_column(labels, run_label_ids)))
    }

    fn build_episode_column(&self, log: &Log) -> DictionaryColumn {
        let table = log.get_episodes();
        self.build_attribute_column(&table.name_labels, &table.name_ids).unwrap_or_else(|| {
            let numbers = self.episodes.iter().map(|&episode| log.get_episode_name(episode)).collect();
            DictionaryColumn::new(numbers, self.run_indices.clone())
        })
    }

    fn build_score_column(&self, scores: &[f64]) -> DictionaryColumn {
        let mut texts = StringArena::default();
        let mut codes_by_bits = HashMap::new();
        let mut codes = Vec::with_capacity(self.episodes.len());
        for score in self.episodes.iter().map(|&episode| scores[episode]) {
            let add_entry = || texts.push(&if score.is_nan() { String::new() } else { score.to_string() });
            codes.push(*codes_by_bits.entry(score.to_bits()).or_insert_with(add_entry));
        }
        self.expand_runs(DictionaryColumn::new(texts, codes))
    }
}

/// Returns the columns for `timesteps`, which may extend past the end of `log`.
/// The rows are in training order.
pub fn build_columns(
    log: &Log,
    timesteps: Range<usize>,
    descriptor: Option<&FormatDescriptor>,
) -> Vec<DictionaryColumn> {
    let timesteps = timesteps.start..timesteps.end.min(log.row_count());
    let vocabulary = log.get_vocabulary();
    let episodes = log.get_episodes();
    let legal_actions = log.get_legal_actions();
    let rows = timesteps.clone().map(|timestep| log.get_row_at(timestep));
    let transitions: Vec<_> = rows.clone().map(|row| log.get_transition(row)).collect();
    let runs = EpisodeRuns::new(log, timesteps.clone());

    let mut columns = vec![runs.build_episode_column(log)];
    columns.extend(runs.build_attribute_column(&vocabulary.players, &episodes.player_ids));
    let state_labels = vocabulary.states.as_flat_slice();
    let feature_count = vocabulary.features.len();
    for (feature_index, labels) in vocabulary.values.iter().enumerate() {
        columns.push(match log.get_measurement(feature_index) {
            Some(values) => DictionaryColumn {
                is_typed: true,
                dictionary: Dictionary::Numbers(rows.clone().map(|row| values[row]).collect()),
                codes: (0..rows.len() as Id).collect(),
            },
            None => {
                let get_label_id = |state: Id| state_labels[state as usize * feature_count + feature_index];
                build_label_column(
                    labels,
                    transitions.iter().map(|transition| get_label_id(transition.state)),
                )
            }
        });
    }
    columns.push(build_label_column(
        &vocabulary.actions,
        transitions.iter().map(|transition| transition.action),
    ));
    if !legal_actions.list_ids.is_empty() {
        columns.push(build_label_column(&legal_actions.lists, rows.map(|row| legal_actions.list_ids[row])));
    }
    columns.extend(runs.build_attribute_column(&episodes.outcome_labels, &episodes.outcome_ids));
    if !episodes.scores.is_empty() {
        columns.push(runs.build_score_column(&episodes.scores));
    }
    if let Some(json) = descriptor.and_then(|descriptor| serde_json::to_string(descriptor).ok()) {
        let codes = timesteps.map(|timestep| Id::from(timestep == 0)).collect();
        columns.push(DictionaryColumn::new(["", &json].into_iter().collect(), codes));
    }
    columns
}
