//! Splitting of a log into a training and a test part.

use std::ops::Range;

use strum::{EnumString, VariantNames};

use super::storage::Log;
use crate::error::{Error, Hint, Result, quote_text};
use crate::ids::NONE;
use crate::job::JobContext;
use crate::random::{Rng, RngStream};
use crate::validation::Choice;

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum SplitBy {
    /// The earlier games are for training.
    Episode,
    /// All the episodes of the earlier players are for training.
    Player,
    /// The earlier episodes of each player are for training.
    EachPlayer,
    /// Every training step precedes every test step.
    Time,
}

impl Choice for SplitBy {
    const OPTION_NAME: &str = "by";
}

/// One of the two results of [`Log::split`].
pub struct SplitPart {
    pub log: Log,
    /// For each episode of `log`, its index in the log that was split.
    pub episodes: Vec<usize>,
}

/// Returns whether `preceding_count` is below `fraction` of `total`. The division is exact for 7 / 10 and 0.7,
/// whereas 0.7 * 10 could round to above 7.
fn is_below_fraction(preceding_count: usize, total: usize, fraction: f64) -> bool {
    (preceding_count as f64 / total as f64) < fraction
}

/// Returns `0..count`, permuted by a Fisher-Yates shuffle if there is a `seed`.
fn list_indices(count: usize, seed: Option<u64>) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..count);
    if let Some(seed) = seed {
        let mut rng = Rng::new(seed, RngStream::Sample, 0);
        for index in 1..count {
            indices.swap(index, rng.next_below(index + 1));
        }
    }
    indices
}

impl Log {
    /// Returns the training part, which has about `fraction` of the steps, and the test part. With a
    /// `shuffle_seed`, the games or players are assigned in a random order. Each part keeps the log's order.
    pub fn split(
        &self,
        fraction: f64,
        by: SplitBy,
        shuffle_seed: Option<u64>,
        job_context: &JobContext,
    ) -> Result<[SplitPart; 2]> {
        self.check_split_arguments(fraction, by, shuffle_seed)?;
        self.copy_parts(fraction, by, shuffle_seed, job_context)
    }

    /// Splits as [`SplitBy::Time`] does, whether or not training order is the order of a time column.
    pub fn split_in_training_order(&self, fraction: f64, job_context: &JobContext) -> Result<[Log; 2]> {
        Ok(self.copy_parts(fraction, SplitBy::Time, None, job_context)?.map(|part| part.log))
    }

    /// Returns the first `max_rows` rows in storage order, without the episodes that have no steps.
    pub fn select_prefix(&self, max_rows: usize, job_context: &JobContext) -> Result<Log> {
        let mut episodes = Vec::new();
        let mut row_count = 0;
        for episode in (0..self.episode_count()).filter(|&episode| self.count_episode_steps(episode) > 0) {
            if row_count >= max_rows {
                break;
            }
            episodes.push(episode);
            row_count += self.get_episode_rows(episode).len();
        }
        let excess_count = row_count.saturating_sub(max_rows);
        let get_rows = |episode| {
            let rows = self.get_episode_rows(episode);
            if episodes.last() == Some(&episode) { rows.start..rows.end - excess_count } else { rows }
        };
        let all_features = Vec::from_iter(0..self.vocabulary.features.len());
        self.copy_rows(&episodes, get_rows, &all_features, job_context)
    }

    fn copy_parts(
        &self,
        fraction: f64,
        by: SplitBy,
        shuffle_seed: Option<u64>,
        job_context: &JobContext,
    ) -> Result<[SplitPart; 2]> {
        // The first row of each episode that is for testing.
        let split_rows: Vec<_> = if by == SplitBy::Time {
            self.find_split_rows_by_time(fraction)
        } else {
            let is_training = match by {
                SplitBy::Player => self.assign_players(fraction, shuffle_seed),
                _ => self.assign_games(fraction, by == SplitBy::EachPlayer, shuffle_seed),
            };
            (0..self.episode_count())
                .map(|episode| self.get_first_row(episode + usize::from(is_training[episode])))
                .collect()
        };
        let all_features = Vec::from_iter(0..self.vocabulary.features.len());
        let copy_part = |get_rows: &dyn Fn(usize) -> Range<usize>| {
            let episodes: Vec<_> =
                (0..self.episode_count()).filter(|&episode| !get_rows(episode).is_empty()).collect();
            let log = self.copy_rows(&episodes, get_rows, &all_features, job_context)?;
            if log.step_count == 0 {
                return Err(create_empty_part_error(fraction, by));
            }
            Ok(SplitPart { log, episodes })
        };
        Ok([
            copy_part(&|episode| self.get_first_row(episode)..split_rows[episode])?,
            copy_part(&|episode| split_rows[episode]..self.get_first_row(episode + 1))?,
        ])
    }

    fn check_split_arguments(&self, fraction: f64, by: SplitBy, shuffle_seed: Option<u64>) -> Result<()> {
        if !(fraction > 0.0 && fraction < 1.0) {
            let hint = "pass a number between 0 and 1, such as 0.7";
            return Err(Error::invalid_argument(format!("the fraction is {fraction}"), hint));
        }
        match (by, &self.provenance.unsorted_time_column) {
            (SplitBy::Player | SplitBy::EachPlayer, _) if self.episodes.player_ids.is_empty() => {
                let hint = Hint::from("name their column with ").add_option("player");
                Err(Error::invalid_argument("the log has no players to split by", hint))
            }
            (SplitBy::Time, _) if shuffle_seed.is_some() => Err(Error::invalid_argument(
                "a split by time cannot be shuffled",
                Hint::from("omit ").add_option("shuffle"),
            )),
            (SplitBy::Time, Some(name)) => Err(Error::invalid_argument(
                format!("the rows of the log are not sorted by {} across episodes", quote_text(name)),
                Hint::from("read the table with ").add_text_option("order_by", name),
            )),
            _ => Ok(()),
        }
    }

    /// Returns the player id of `episode`, or the number of players if it has none.
    fn get_player_index(&self, episode: usize) -> usize {
        match self.get_player(episode) {
            NONE => self.vocabulary.players.len(),
            player => player as usize,
        }
    }

    /// Returns the number of steps in each group. `get_group` returns at most the number of players.
    fn count_group_steps(&self, get_group: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut step_counts = vec![0; self.vocabulary.players.len() + 1];
        for episode in 0..self.episode_count() {
            step_counts[get_group(episode)] += self.count_episode_steps(episode);
        }
        step_counts
    }

    /// Returns whether each episode is for training, if all the episodes of a player are in one part.
    fn assign_players(&self, fraction: f64, shuffle_seed: Option<u64>) -> Vec<bool> {
        let step_counts = self.count_group_steps(|episode| self.get_player_index(episode));
        let mut is_training_player = vec![false; step_counts.len()];
        let mut preceding_step_count = 0;
        for player in list_indices(step_counts.len(), shuffle_seed) {
            is_training_player[player] = is_below_fraction(preceding_step_count, self.step_count, fraction);
            preceding_step_count += step_counts[player];
        }
        (0..self.episode_count()).map(|episode| is_training_player[self.get_player_index(episode)]).collect()
    }

    /// Returns whether each episode is for training. One player's actions reveal another's in the same game,
    /// so a game follows its first episode. If `is_per_player`, `fraction` applies to each player's steps.
    fn assign_games(&self, fraction: f64, is_per_player: bool, shuffle_seed: Option<u64>) -> Vec<bool> {
        let first_episodes = self.find_first_episodes_of_games();
        let ranks = list_indices(self.episode_count(), shuffle_seed);
        let mut episodes = Vec::from_iter(0..self.episode_count());
        episodes.sort_by_key(|&episode| ranks[first_episodes[episode]]);

        let get_group = |episode| if is_per_player { self.get_player_index(episode) } else { 0 };
        let step_counts = self.count_group_steps(get_group);
        let mut preceding_step_counts = vec![0; step_counts.len()];
        let mut is_training = vec![false; self.episode_count()];
        for episode in episodes {
            let group = get_group(episode);
            is_training[episode] =
                is_below_fraction(preceding_step_counts[group], step_counts[group], fraction);
            preceding_step_counts[group] += self.count_episode_steps(episode);
        }
        first_episodes.into_iter().map(|first_episode| is_training[first_episode]).collect()
    }

    /// Returns the first row of each episode that follows one cut in training order.
    ///
    /// The cut is the first timestep after `fraction` of the steps at which no game is in progress, if that
    /// leaves half of the requested test steps. Otherwise it is directly after `fraction` of the steps.
    fn find_split_rows_by_time(&self, fraction: f64) -> Vec<usize> {
        let first_episodes = self.find_first_episodes_of_games();
        let mut game_ends = vec![0; self.episode_count()];
        for (span, &first_episode) in self.compute_episode_spans().iter().zip(&first_episodes) {
            game_ends[first_episode] = game_ends[first_episode].max(span.end as usize);
        }
        let mut exact_cut = None;
        let mut game_boundary = None;
        let mut open_until = 0;
        let mut step_count = 0;
        let runs = self.iter_episode_runs(0..self.row_count());
        for (timestep, (episode, row)) in
            runs.flat_map(|(episode, rows)| rows.map(move |row| (episode, row))).enumerate()
        {
            if !is_below_fraction(step_count, self.step_count, fraction) {
                exact_cut.get_or_insert(timestep);
                if step_count as f64 > self.step_count as f64 * (1.0 + fraction) / 2.0 {
                    break;
                }
                if timestep >= open_until {
                    game_boundary = Some(timestep);
                    break;
                }
            }
            open_until = open_until.max(game_ends[first_episodes[episode]]);
            step_count += usize::from(self.get_transition(row).action != NONE);
        }
        let mut split_rows: Vec<_> =
            (0..self.episode_count()).map(|episode| self.get_first_row(episode)).collect();
        for (episode, rows) in
            self.iter_episode_runs(0..game_boundary.or(exact_cut).unwrap_or(self.row_count()))
        {
            let end_row = self.get_first_row(episode + 1);
            // A final state stays with the last step of its episode.
            let precedes_final_state = rows.end + 1 == end_row && self.has_final_state(episode);
            split_rows[episode] = if precedes_final_state { end_row } else { rows.end };
        }
        split_rows
    }
}

fn create_empty_part_error(fraction: f64, by: SplitBy) -> Error {
    let (unit, alternative) = match by {
        SplitBy::Player => ("players", Hint::default()),
        SplitBy::Time => ("steps", Hint::default()),
        _ => ("games", Hint::from(", or ").add_text_option("by", "time").add_text(" to cut inside a game")),
    };
    Error::invalid_argument(
        format!("splitting at {fraction} leaves one part empty, because {unit} are not divided"),
        Hint::from(format!("pass a lower fraction, or a log with more {unit}")).add_hint(alternative),
    )
}
