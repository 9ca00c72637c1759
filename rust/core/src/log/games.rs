//! Grouping of episodes into games. A *game* is the set of episodes that several players play together.

use super::storage::Log;
use crate::ids::{Id, NONE};
use crate::slices::count_ids;

impl Log {
    /// For each episode, returns the index of the first episode of its game.
    ///
    /// Episodes with the same name are one game. If the names only number each player's episodes, those of a
    /// game must also overlap or be adjacent in training order.
    pub fn find_first_episodes_of_games(&self) -> Vec<usize> {
        let name_ids = &self.episodes.name_ids;
        let mut first_episodes = Vec::from_iter(0..self.episode_count());
        let name_counts = count_ids(name_ids, self.episodes.name_labels.len());
        if name_counts.iter().all(|&count| count <= 1) {
            return first_episodes;
        }
        let requires_adjacency = self.are_names_per_player(&name_counts);
        let spans = self.compute_episode_spans();
        let mut episodes_by_start = first_episodes.clone();
        episodes_by_start.sort_by_key(|&episode| spans[episode].start);
        // For each name, the first episode and the end timestep of the latest game.
        let mut latest_games = vec![None; self.episodes.name_labels.len()];
        for episode in episodes_by_start {
            let span = &spans[episode];
            let latest_game = &mut latest_games[name_ids[episode] as usize];
            let (first_episode, end_timestep) = latest_game
                .filter(|&(_, end_timestep)| !requires_adjacency || span.start <= end_timestep)
                .unwrap_or((episode, 0));
            *latest_game = Some((first_episode, span.end.max(end_timestep)));
            first_episodes[episode] = first_episode;
        }
        first_episodes
    }

    /// Returns whether the names number each player's episodes, as session numbers do: every player starts
    /// with the same name, but some player lacks one of the names.
    fn are_names_per_player(&self, name_counts: &[u32]) -> bool {
        let name_ids = &self.episodes.name_ids;
        let mut first_names: Vec<Id> = vec![NONE; self.vocabulary.players.len()];
        for (&player, &name) in self.episodes.player_ids.iter().zip(name_ids).rev() {
            if let Some(first_name) = first_names.get_mut(player as usize) {
                *first_name = name;
            }
        }
        first_names.len() > 1
            && first_names.iter().all(|&name| name == first_names[0])
            && name_counts.iter().any(|&count| (1..first_names.len()).contains(&(count as usize)))
    }
}
