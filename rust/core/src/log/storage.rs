//! The fields of a [`Log`], and access to its rows and episodes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::episode_table::EpisodeTable;
use super::legal_actions::LegalActionTable;
use super::provenance::{BatchBoundary, Provenance};
use crate::error::{Error, Result};
use crate::ids::{Id, NONE};
use crate::interners::LabelInterner;
use crate::labels::get_label_key;
use crate::vocabulary::Vocabulary;

/// The index of a row in training order.
pub type Timestep = u32;

/// The content of a row. A log has few distinct transitions, so each row is stored as a transition's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Transition {
    pub state: Id,
    /// `NONE` in the first row of an episode.
    pub previous_action: Id,
    /// `NONE` in a final state.
    pub action: Id,
}

/// The training order of an interleaved log. Both vectors are empty if the episodes are consecutive.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TrainingOrder {
    /// The row index at each timestep.
    pub rows: Vec<u32>,
    /// The timestep after the last row of each episode, in ascending order.
    pub episode_ends: Vec<Timestep>,
}

/// The already learned rows of the episodes that continue in a log made by `Log::select_suffix`.
#[derive(Clone, Serialize, Deserialize)]
pub struct EpisodePrefixes {
    /// Has one episode for each prefix.
    pub log: Log,
    /// For each prefix, the index of the episode of the suffix log that continues it.
    pub continued_episodes: Vec<usize>,
}

/// Episodes of steps.
///
/// Invariants: no episode is empty; only the last row of an episode may lack an action; and every label and
/// state is used, with ids assigned in order of first occurrence in training order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Log {
    pub(super) vocabulary: Vocabulary,
    pub(super) transitions: Vec<Transition>,
    /// For each row, an index into `transitions`.
    pub(super) transition_ids: Vec<Id>,
    /// For each measurement, its feature index and its value in each row. A missing value is NaN.
    pub(super) measurements: Vec<(usize, Vec<f64>)>,
    pub(super) episodes: EpisodeTable,
    pub(super) training_order: TrainingOrder,
    pub(super) legal_actions: LegalActionTable,
    pub(super) step_count: usize,
    pub(super) provenance: Provenance,
    pub(super) episode_prefixes: Option<Box<EpisodePrefixes>>,
}

impl Log {
    /// Creates a log from rows that are already interned, and whose episodes all end in a final state.
    ///
    /// The simulator uses this in place of `LogBuilder`, to avoid hashing each row again. The caller must
    /// uphold the invariants of the type.
    pub fn from_parts(
        vocabulary: Vocabulary,
        transitions: Vec<Transition>,
        transition_ids: Vec<Id>,
        episodes: EpisodeTable,
    ) -> Self {
        let step_count = transition_ids.len() - episodes.end_rows.len();
        Self { vocabulary, transitions, transition_ids, episodes, step_count, ..Self::default() }
    }

    pub fn get_vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Yields the labels of each feature, and then those of the actions, players and outcomes.
    pub fn iter_label_columns_mut(&mut self) -> impl Iterator<Item = &mut LabelInterner> {
        let Vocabulary { values, actions, players, .. } = &mut self.vocabulary;
        values.iter_mut().chain([actions, players, &mut self.episodes.outcome_labels])
    }

    /// Returns the distinct transitions, indexed by transition id.
    pub fn get_transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// Returns the transition id of each row.
    pub fn get_transition_ids(&self) -> &[Id] {
        &self.transition_ids
    }

    #[inline]
    pub fn get_transition(&self, row: usize) -> Transition {
        self.transitions[self.transition_ids[row] as usize]
    }

    /// Returns the value of a feature in each row, or `None` if that feature is not a measurement.
    pub fn get_measurement(&self, feature_index: usize) -> Option<&[f64]> {
        self.measurements.iter().find(|(index, _)| *index == feature_index).map(|(_, values)| &values[..])
    }

    /// Returns the names of the features that are stored as numbers rather than as labels.
    pub fn get_measurement_names(&self) -> Vec<&str> {
        let measurements = self.vocabulary.features.iter().filter(|feature| feature.is_measurement);
        measurements.map(|feature| feature.name.as_str()).collect()
    }

    pub fn get_episodes(&self) -> &EpisodeTable {
        &self.episodes
    }

    pub fn get_legal_actions(&self) -> &LegalActionTable {
        &self.legal_actions
    }

    pub fn get_provenance(&self) -> &Provenance {
        &self.provenance
    }

    pub fn get_provenance_mut(&mut self) -> &mut Provenance {
        &mut self.provenance
    }

    pub fn get_episode_prefixes(&self) -> Option<&EpisodePrefixes> {
        self.episode_prefixes.as_deref()
    }

    /// The number of steps plus the number of final states.
    pub fn row_count(&self) -> usize {
        self.transition_ids.len()
    }

    pub fn step_count(&self) -> usize {
        self.step_count
    }

    pub fn episode_count(&self) -> usize {
        self.episodes.end_rows.len()
    }

    /// Returns the first row of `episode`, or `row_count()` if `episode` equals `episode_count()`.
    pub fn get_first_row(&self, episode: usize) -> usize {
        episode.checked_sub(1).map_or(0, |previous| self.episodes.end_rows[previous] as usize)
    }

    pub fn get_episode_rows(&self, episode: usize) -> Range<usize> {
        self.get_first_row(episode)..self.get_first_row(episode + 1)
    }

    /// Returns the index of the episode that contains `row`.
    pub fn find_episode(&self, row: usize) -> usize {
        self.episodes.end_rows.partition_point(|&end_row| end_row as usize <= row)
    }

    pub fn has_final_state(&self, episode: usize) -> bool {
        self.get_transition(self.get_episode_rows(episode).end - 1).action == NONE
    }

    pub fn count_episode_steps(&self, episode: usize) -> usize {
        self.get_episode_rows(episode).len() - usize::from(self.has_final_state(episode))
    }

    /// Returns the player id of `episode`, or `NONE` if it has no named player.
    pub fn get_player(&self, episode: usize) -> Id {
        self.episodes.player_ids.get(episode).copied().unwrap_or(NONE)
    }

    /// Returns the label key of the player of `episode`, or `""` if it has no named player.
    pub(super) fn get_player_key(&self, episode: usize) -> &str {
        match self.get_player(episode) {
            NONE => "",
            player => get_label_key(self.vocabulary.players.get_spelling(player)),
        }
    }

    pub fn get_episode_name(&self, episode: usize) -> String {
        match self.episodes.name_ids.get(episode) {
            Some(&name_id) => self.episodes.name_labels.get(name_id).into(),
            None => self.episodes.first_number.wrapping_add(episode as u64).to_string(),
        }
    }

    /// Returns the name of `episode` as its table spelled it.
    pub(super) fn get_episode_spelling(&self, episode: usize) -> String {
        match self.episodes.name_ids.get(episode) {
            Some(&name_id) => self.episodes.name_labels.get_spelling(name_id).into(),
            None => self.get_episode_name(episode),
        }
    }

    /// Returns the player and the episode name, which identify `episode` across logs. Returns `None` if the
    /// log has no episode names.
    pub fn get_episode_key(&self, episode: usize) -> Option<[&str; 2]> {
        let name = self.episodes.name_labels.get_spelling(*self.episodes.name_ids.get(episode)?);
        Some([self.get_player_key(episode), get_label_key(name)])
    }

    /// Returns the index that `row` had in the table that the log was read from.
    pub fn get_source_row(&self, row: usize) -> u64 {
        let Provenance { source_rows, first_source_row, .. } = &self.provenance;
        source_rows.get(row).copied().unwrap_or(first_source_row.wrapping_add(row as u64))
    }

    /// Yields the indices of the rows that have an action.
    pub fn iter_step_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.row_count()).filter(|&row| self.get_transition(row).action != NONE)
    }

    /// Yields `get_source_row` of each step.
    pub fn iter_source_rows(&self) -> impl Iterator<Item = i64> {
        self.iter_step_rows().map(|row| self.get_source_row(row) as i64)
    }

    /// Yields the step count of each episode.
    pub fn iter_episode_lengths(&self) -> impl Iterator<Item = i64> {
        (0..self.episode_count()).map(|episode| self.count_episode_steps(episode) as i64)
    }

    pub fn iter_step_actions(&self) -> impl Iterator<Item = Id> {
        (0..self.row_count()).map(|row| self.get_transition(row).action).filter(|&action| action != NONE)
    }

    /// Returns the actions of the first and last rows. Each is `None` unless the batch boundary on that side
    /// falls inside an episode.
    pub fn get_boundary_actions(&self) -> [Option<&str>; 2] {
        let boundaries = [
            (self.provenance.start_boundary, self.transition_ids.first()),
            (self.provenance.end_boundary, self.transition_ids.last()),
        ];
        boundaries.map(|(boundary, transition_id)| {
            let action = self.transitions[*transition_id? as usize].action;
            let is_inside_episode = matches!(boundary, BatchBoundary::InsideEpisode(_));
            (is_inside_episode && action != NONE).then(|| self.vocabulary.actions.get_spelling(action))
        })
    }

    /// Returns an error if the log has no steps.
    pub fn require_steps(&self) -> Result<()> {
        if self.step_count == 0 {
            return Err(Error::invalid_log("the log has no steps", "pass a log with at least one action"));
        }
        Ok(())
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.transition_ids[..])
            + size_of_val(&self.transitions[..])
            + size_of_val(&self.provenance.source_rows[..])
            + size_of_val(&self.provenance.fingerprint.episodes[..])
            + size_of_val(&self.training_order.rows[..])
            + size_of_val(&self.training_order.episode_ends[..])
            + self.measurements.len() * self.row_count() * size_of::<f64>()
            + self.episodes.count_bytes()
            + self.legal_actions.count_bytes()
            + self.vocabulary.count_bytes()
    }
}
