//! Renaming of episodes that share a player and a name, which a reader would join.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashSet;

use super::episode_names::UniqueNameGenerator;
use super::provenance::BatchBoundary;
use super::storage::Log;
use crate::error::Result;
use crate::interners::LabelInterner;
use crate::memory;

/// Prepares the logs that are written to one file. Episodes get the names that `Log::concat` gives them.
#[derive(Default)]
pub struct EpisodeRenamer {
    name_generator: UniqueNameGenerator,
    /// The numbers of the episodes so far, while those are consecutive and have neither names nor players. They
    /// are not yet in `name_generator`, so that simulated batches need no work per episode.
    initial_numbers: Range<u64>,
    has_names: bool,
    last_name: String,
    last_boundary: BatchBoundary,
}

impl EpisodeRenamer {
    /// Returns the next `log`, with a suffix such as `#2` on each name that its player has already used.
    fn rename_episodes<'a>(&mut self, log: &'a Log) -> Result<Cow<'a, Log>> {
        let episodes = &log.episodes;
        let continues_episode = matches!(self.last_boundary, BatchBoundary::InsideEpisode(_))
            && self.last_boundary == log.provenance.start_boundary;
        self.last_boundary = log.provenance.end_boundary;
        if !self.has_names && episodes.name_ids.is_empty() && episodes.player_ids.is_empty() {
            if self.initial_numbers.is_empty() {
                self.initial_numbers = episodes.first_number..episodes.first_number;
            }
            if episodes.first_number.checked_add(continues_episode.into()) == Some(self.initial_numbers.end)
                && let Some(end) = episodes.first_number.checked_add(log.episode_count() as u64)
            {
                self.initial_numbers.end = end;
                return Ok(Cow::Borrowed(log));
            }
        }
        self.has_names = true;
        for number in std::mem::take(&mut self.initial_numbers) {
            self.last_name = self.name_generator.generate_name("", &number.to_string());
        }
        memory::ensure_available(log.estimate_copy_bytes())?;
        let mut names = Vec::with_capacity(log.episode_count());
        let mut has_new_names = false;
        for episode in 0..log.episode_count() {
            let name = log.get_episode_spelling(episode);
            if episode > 0 || !continues_episode {
                self.last_name = self.name_generator.generate_name(log.get_player_key(episode), &name);
            }
            has_new_names |= self.last_name != name;
            names.push(self.last_name.clone());
        }
        if !has_new_names {
            return Ok(Cow::Borrowed(log));
        }
        let mut renamed = log.clone();
        let mut name_labels = LabelInterner::default();
        renamed.episodes.name_ids = names.iter().map(|name| name_labels.intern(name)).collect();
        renamed.episodes.name_labels = name_labels;
        Ok(Cow::Owned(renamed))
    }

    /// Renames the episodes of the next `batch`, and makes each label its spelling: `1.10` must not be written as
    /// `1.1` if a later batch has that label.
    pub fn prepare_batch<'a>(&mut self, batch: &'a Log) -> Result<Cow<'a, Log>> {
        let mut batch = self.rename_episodes(batch)?;
        let vocabulary = &batch.vocabulary;
        let episodes = &batch.episodes;
        let other_columns =
            [&vocabulary.actions, &vocabulary.players, &episodes.outcome_labels, &episodes.name_labels];
        if vocabulary.values.iter().chain(other_columns).any(LabelInterner::has_shortened_labels) {
            memory::ensure_available(batch.estimate_copy_bytes())?;
            let batch = batch.to_mut();
            batch.iter_label_columns_mut().for_each(LabelInterner::mark_as_text);
            batch.episodes.name_labels.mark_as_text();
        }
        Ok(batch)
    }
}

impl Log {
    /// Returns this log, with distinct names for episodes that share a player and a name, as in a bootstrap
    /// sample.
    pub fn rename_duplicate_episodes(&self) -> Result<Cow<'_, Self>> {
        let name_ids = &self.episodes.name_ids;
        let mut keys = HashSet::new();
        let are_distinct = name_ids.is_sorted_by(|previous, next| previous < next)
            || name_ids
                .iter()
                .enumerate()
                .all(|(episode, name_id)| keys.insert((self.get_player(episode), name_id)));
        if are_distinct { Ok(Cow::Borrowed(self)) } else { EpisodeRenamer::default().rename_episodes(self) }
    }
}
