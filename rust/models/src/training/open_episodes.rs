//! Episodes that continue from one batch into the next.
//!
//! A reader's batch marks a boundary inside an episode with a `StreamPosition`, which the next batch repeats.
//! Such an [`OpenEpisode`] is stored in the learner, so any number of streams may alternate, even across a
//! save. A log that the caller sliced has no such mark, so its episodes continue only within one training
//! session, where they are matched by player and episode name.

use hashbrown::HashMap;
use wm_core::log::{BatchBoundary, Log, StreamPosition};

use crate::registry::AnyCursor;

/// Cursors, keyed by the index of their episode in the current batch.
pub(super) type CursorMap = HashMap<usize, AnyCursor>;

/// An episode that a reader's batch ended inside.
#[derive(Clone)]
pub(super) struct OpenEpisode {
    /// `None` if the saved model did not record the position. The episode then continues in the next batch if
    /// that batch starts inside an episode, and otherwise ends.
    pub position: Option<StreamPosition>,
    pub cursor: AnyCursor,
}

impl OpenEpisode {
    /// Ranks this episode as the one that continues at `position`, or returns `None` if it cannot be.
    ///
    /// Two readers of one file have equal digests, and a loaded model has no reader ids.
    fn rank_match(&self, position: StreamPosition) -> Option<u8> {
        match self.position {
            None => Some(0),
            Some(stored) if stored.digest != position.digest => None,
            Some(stored) if stored.reader_id != position.reader_id => Some(1),
            Some(_) => Some(2),
        }
    }
}

/// An episode at the end of a log without boundary marks. It continues if the next log starts with its key.
pub(super) struct TentativeEpisode {
    /// See `Log::get_episode_key`.
    key: [String; 2],
    pub cursor: AnyCursor,
}

/// The episodes that can continue in the next batch.
pub(super) struct SuspendedEpisodes<'a> {
    pub open: &'a mut Vec<OpenEpisode>,
    pub tentative: &'a mut Vec<TentativeEpisode>,
}

/// A log, and what is known about the log that follows it in the session.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub log: &'a Log,
    pub may_have_successor: bool,
    /// The following log. It is needed only if `log` is interleaved.
    pub successor: Option<&'a Log>,
}

/// Returns the episode of the row at `timestep` and, if `includes_other_players` is true, the other episodes
/// with the same name. Returns none if the log has no episode names.
fn find_game_episodes(log: &Log, timestep: usize, includes_other_players: bool) -> Vec<usize> {
    let name_ids = &log.get_episodes().name_ids;
    if name_ids.is_empty() {
        return Vec::new();
    }
    let episode = log.find_episode(log.get_row_at(timestep));
    let candidates = if includes_other_players { 0..log.episode_count() } else { episode..episode + 1 };
    candidates.filter(|&candidate| name_ids[candidate] == name_ids[episode]).collect()
}

impl SuspendedEpisodes<'_> {
    /// Removes and returns the cursors of the episodes that continue in `log`.
    pub fn take_continued(&mut self, log: &Log) -> CursorMap {
        let mut cursors = CursorMap::new();
        match log.get_provenance().start_boundary {
            BatchBoundary::InsideEpisode(position) => {
                // `max_by_key` returns the last maximum, so reversing makes the oldest episode win a tie.
                let candidates = self.open.iter().enumerate().rev();
                let matches =
                    candidates.filter_map(|(index, episode)| Some((episode.rank_match(position)?, index)));
                if let Some((_, index)) = matches.max_by_key(|&(rank, _)| rank) {
                    cursors.insert(0, self.open.remove(index).cursor);
                }
            }
            BatchBoundary::Unknown if !self.tentative.is_empty() => {
                for episode in find_game_episodes(log, 0, log.is_interleaved() || self.tentative.len() > 1) {
                    let key = log.get_episode_key(episode);
                    let has_key = |candidate: &TentativeEpisode| key.is_some_and(|key| candidate.key == key);
                    if let Some(index) = self.tentative.iter().position(has_key) {
                        cursors.insert(episode, self.tentative.remove(index).cursor);
                    }
                }
            }
            _ => {}
        }
        cursors
    }

    /// Removes and returns the cursors that could continue only in the current batch. Call it after
    /// `take_continued`.
    pub fn take_expired(&mut self) -> Vec<AnyCursor> {
        let without_position = self.open.extract_if(.., |episode| episode.position.is_none());
        let cursors = without_position.map(|episode| episode.cursor);
        cursors.chain(self.tentative.drain(..).map(|episode| episode.cursor)).collect()
    }

    /// Stores the cursors of the episodes that are unfinished at the end of `log`.
    pub fn store_unfinished(&mut self, log: &Log, cursors: CursorMap) {
        let mut cursors = Vec::from_iter(cursors);
        cursors.sort_unstable_by_key(|&(episode, _)| episode);
        for (episode, cursor) in cursors {
            if let BatchBoundary::InsideEpisode(position) = log.get_provenance().end_boundary {
                self.open.push(OpenEpisode { position: Some(position), cursor });
            } else if let Some(key) = log.get_episode_key(episode) {
                self.tentative.push(TentativeEpisode { key: key.map(String::from), cursor });
            }
        }
    }
}

impl Batch<'_> {
    /// Returns the episodes that must stay open at the end of the batch.
    pub fn find_unfinished_episodes(self) -> Vec<usize> {
        let log = self.log;
        let last_timestep = log.row_count() - 1;
        let last_episode = log.find_episode(log.get_row_at(last_timestep));
        let mut episodes = match log.get_provenance().end_boundary {
            BatchBoundary::InsideEpisode(_) => vec![last_episode],
            BatchBoundary::Unknown if self.may_have_successor => {
                find_game_episodes(log, last_timestep, log.is_interleaved())
            }
            _ => Vec::new(),
        };
        // Ending `last_episode` can be deferred until the next batch. Any other episode must end at its own
        // last row, to keep the training order, unless the successor is known to continue it.
        let mut continued_keys = Vec::new();
        if let Some(successor) =
            self.successor.filter(|successor| episodes.len() > 1 && successor.episode_count() > 0)
        {
            let first_game = find_game_episodes(successor, 0, true);
            continued_keys.extend(first_game.into_iter().map(|episode| successor.get_episode_key(episode)));
        }
        episodes.retain(|&episode| {
            let may_continue =
                episode == last_episode || continued_keys.contains(&log.get_episode_key(episode));
            may_continue && !log.has_final_state(episode)
        });
        episodes
    }
}
