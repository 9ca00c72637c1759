//! Selection of episodes, features or rows from a log.

use std::ops::Range;

use super::builder::LogBuilder;
use super::copiers::StepCopier;
use super::provenance::{BatchBoundary, Provenance};
use super::storage::{EpisodePrefixes, Log};
use crate::error::{Error, Result};
use crate::ids::NONE;
use crate::interners::LabelCopier;
use crate::job::JobContext;

/// Hashing one row costs about as much as initializing this many entries of a map of transition ids.
const TRANSITIONS_PER_HASHED_ROW: usize = 32;

/// A row of a selection from an interleaved log.
struct SelectedRow {
    source_row: usize,
    target_row: u32,
}

impl Log {
    /// Returns a log of `episodes`, in the given order, with only the features named in `feature_names`.
    pub fn select_subset(
        &self,
        episodes: &[usize],
        feature_names: &[String],
        job_context: &JobContext,
    ) -> Result<Log> {
        let feature_indices = self.validate_selection(episodes, feature_names)?;
        self.copy_rows(episodes, |episode| self.get_episode_rows(episode), &feature_indices, job_context)
    }

    /// Does the same as `select_subset` several times faster, by omitting what a model does not read: the
    /// episodes' names, outcomes and scores, and the source rows.
    pub fn select_steps(
        &self,
        episodes: &[usize],
        feature_names: &[String],
        job_context: &JobContext,
    ) -> Result<Log> {
        let feature_indices = self.validate_selection(episodes, feature_names)?;
        let get_rows = |episode| self.get_episode_rows(episode);
        let builder = self.copy_steps(episodes, get_rows, &feature_indices, job_context)?;
        builder.build(self.derive_provenance(episodes, get_rows))
    }

    /// Returns the indices of `feature_names`, or an error if a feature or one of `episodes` does not exist.
    fn validate_selection(&self, episodes: &[usize], feature_names: &[String]) -> Result<Vec<usize>> {
        let episode_count = self.episode_count();
        if let Some(episode) = episodes.iter().find(|&&episode| episode >= episode_count) {
            return Err(Error::invalid_argument(
                format!("episode index {episode} is out of range for a log of {episode_count} episodes"),
                "pass indices that count from 0",
            ));
        }
        self.vocabulary.find_feature_indices(feature_names.iter().map(String::as_str))
    }

    /// Returns the rows after the first `prefix_lengths[episode]` of each episode. For episodes that are split,
    /// the result also holds their [`EpisodePrefixes`], so that learning continues them with the right history.
    pub fn select_suffix(&self, prefix_lengths: &[usize], job_context: &JobContext) -> Result<Log> {
        let split_rows: Vec<_> = prefix_lengths
            .iter()
            .enumerate()
            .map(|(episode, length)| self.get_first_row(episode) + length)
            .collect();
        let get_prefix_rows = |episode| self.get_first_row(episode)..split_rows[episode];
        let get_suffix_rows = |episode: usize| split_rows[episode]..self.get_episode_rows(episode).end;
        let all_features = Vec::from_iter(0..self.vocabulary.features.len());

        let episodes: Vec<_> =
            (0..self.episode_count()).filter(|&episode| !get_suffix_rows(episode).is_empty()).collect();
        let mut suffix = self.copy_rows(&episodes, get_suffix_rows, &all_features, job_context)?;
        let (continued_episodes, prefix_episodes): (Vec<usize>, Vec<usize>) = episodes
            .into_iter()
            .enumerate()
            .filter(|&(_, episode)| !get_prefix_rows(episode).is_empty())
            .unzip();
        let log = self.copy_rows(&prefix_episodes, get_prefix_rows, &all_features, job_context)?;
        suffix.episode_prefixes = Some(Box::new(EpisodePrefixes { log, continued_episodes }));
        suffix.provenance.fingerprint.files.clone_from(&self.provenance.fingerprint.files);
        Ok(suffix)
    }

    /// Returns a log that has the rows `get_rows(episode)` of each of `episodes`.
    pub(super) fn copy_rows(
        &self,
        episodes: &[usize],
        get_rows: impl Fn(usize) -> Range<usize>,
        feature_indices: &[usize],
        job_context: &JobContext,
    ) -> Result<Log> {
        let mut builder = self.copy_steps(episodes, &get_rows, feature_indices, job_context)?;
        let source = &self.episodes;
        let target = builder.get_episodes_mut();
        let mut name_copier = LabelCopier::new(&source.name_labels);
        let mut outcome_copier = LabelCopier::new(&source.outcome_labels);
        let first_episode = episodes.first().copied().unwrap_or(0);
        target.first_number = source.first_number.wrapping_add(first_episode as u64);
        let are_consecutive =
            episodes.array_windows().all(|&[episode, next_episode]| next_episode == episode + 1);
        let mut provenance = self.derive_provenance(episodes, &get_rows);
        for (index, &episode) in episodes.iter().enumerate() {
            job_context.check_cancelled_periodically(index)?;
            if !are_consecutive || !self.provenance.source_rows.is_empty() {
                provenance.source_rows.extend(get_rows(episode).map(|row| self.get_source_row(row)));
            }
            match source.name_ids.get(episode) {
                Some(&name) => target.name_ids.push(name_copier.copy_label(name, &mut target.name_labels)),
                None if are_consecutive => {}
                None => target.name_ids.push(target.name_labels.intern(&self.get_episode_name(episode))),
            }
            if let Some(&outcome) = source.outcome_ids.get(episode) {
                target.outcome_ids.push(outcome_copier.copy_label(outcome, &mut target.outcome_labels));
            }
            target.scores.extend(source.scores.get(episode));
        }
        builder.build(provenance)
    }

    /// Returns a builder with the rows `get_rows(episode)` and the player of each of `episodes`.
    fn copy_steps(
        &self,
        episodes: &[usize],
        get_rows: impl Fn(usize) -> Range<usize>,
        feature_indices: &[usize],
        job_context: &JobContext,
    ) -> Result<LogBuilder> {
        let (mut step_copier, mut builder) = StepCopier::new(&self.vocabulary, feature_indices);
        let mut player_copier = LabelCopier::new(&self.vocabulary.players);
        let selected_row_count = episodes.iter().map(|&episode| get_rows(episode).len()).sum();
        builder.reserve(selected_row_count)?;

        // Labels get their ids in training order, which differs from the order of copying if it is
        // interleaved.
        let training_order = self.select_training_order(episodes, &get_rows);
        let omits_first_rows =
            episodes.iter().any(|&episode| get_rows(episode).start > self.get_first_row(episode));
        for (timestep, &SelectedRow { source_row, .. }) in training_order.iter().enumerate() {
            let transition = self.get_transition(source_row);
            step_copier.copy_labels(transition.state, transition.action, &mut builder);
            if transition.previous_action == NONE || omits_first_rows {
                let player = self.get_player(self.find_episode(source_row));
                player_copier.copy_label(player, &mut builder.get_vocabulary_mut().players);
            }
            job_context.check_cancelled_periodically(timestep)?;
        }

        // Without the other rows of its episode, a row may have another transition. For a small selection,
        // hashing each row costs less than a map of all transitions.
        if selected_row_count * TRANSITIONS_PER_HASHED_ROW >= self.transitions.len()
            && episodes.iter().all(|&episode| get_rows(episode) == self.get_episode_rows(episode))
        {
            let translate = |transition, builder: &mut _| step_copier.copy_transition(transition, builder);
            builder.copy_episodes(self, episodes, translate, job_context)?;
        } else {
            for &episode in episodes {
                for row in get_rows(episode) {
                    job_context.check_cancelled_periodically(builder.row_count())?;
                    let transition = self.get_transition(row);
                    step_copier.copy_step(transition.state, transition.action, &mut builder);
                }
                builder.end_episode();
            }
        }
        for &player in episodes.iter().map_while(|&episode| self.episodes.player_ids.get(episode)) {
            let player = player_copier.copy_label(player, &mut builder.get_vocabulary_mut().players);
            builder.get_episodes_mut().player_ids.push(player);
        }

        for (target_index, &source_index) in feature_indices.iter().enumerate() {
            if let Some(values) = self.get_measurement(source_index) {
                let selected_values = episodes.iter().flat_map(|&episode| &values[get_rows(episode)]);
                builder.add_measurement(target_index, selected_values.copied().collect());
            }
        }
        *builder.get_legal_actions_mut() =
            self.legal_actions.select_rows(episodes.iter().flat_map(|&episode| get_rows(episode)));
        builder.set_training_order(training_order.into_iter().map(|row| row.target_row).collect());
        Ok(builder)
    }

    /// Returns the selected rows in training order. Returns no rows if the selection is not interleaved,
    /// which includes any selection that reorders or repeats episodes.
    fn select_training_order(
        &self,
        episodes: &[usize],
        get_rows: impl Fn(usize) -> Range<usize>,
    ) -> Vec<SelectedRow> {
        if !self.is_interleaved() || episodes.len() <= 1 || !episodes.is_sorted_by(|left, right| left < right)
        {
            return Vec::new();
        }
        let mut target_rows = vec![NONE; self.row_count()];
        for (target_row, source_row) in (0..).zip(episodes.iter().flat_map(|&episode| get_rows(episode))) {
            target_rows[source_row] = target_row;
        }
        self.iter_training_rows()
            .map(|source_row| SelectedRow { source_row, target_row: target_rows[source_row] })
            .filter(|row| row.target_row != NONE)
            .collect()
    }

    /// Returns the provenance of a selection, without its `source_rows`.
    fn derive_provenance(&self, episodes: &[usize], get_rows: impl Fn(usize) -> Range<usize>) -> Provenance {
        let source = &self.provenance;
        let keeps_start = episodes.first() == Some(&0);
        let keeps_end = episodes.last().is_some_and(|last_episode| last_episode + 1 == self.episode_count());
        Provenance {
            first_source_row: self
                .get_source_row(episodes.first().map_or(0, |&episode| get_rows(episode).start)),
            roles: source.roles.clone(),
            schema: source.schema.clone(),
            excluded_columns: source.excluded_columns.clone(),
            unsorted_time_column: source.unsorted_time_column.clone(),
            start_boundary: if keeps_start { source.start_boundary } else { BatchBoundary::Unknown },
            end_boundary: if keeps_end { source.end_boundary } else { BatchBoundary::Unknown },
            ..Provenance::default()
        }
    }
}
