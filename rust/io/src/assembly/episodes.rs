//! Segmentation of groups into episodes, at the boundaries that flag and counter columns mark.

use std::cmp::Ordering;

use wm_core::ids::{Id, NONE};

/// The episode boundaries that the flag and counter columns mark at one row.
#[derive(Clone, Copy, Default)]
pub struct BoundaryMarker {
    /// Whether the row has a start flag, or the step counter decreased at this row.
    pub starts_episode: bool,
    pub ends_episode: bool,
    pub has_action: bool,
}

impl BoundaryMarker {
    /// Returns whether this row is in the same episode as the `previous` row of its group.
    /// A final state, which has no action, may follow the step that has the end flag.
    pub fn continues_from(self, previous: Self) -> bool {
        !self.starts_episode && (!previous.ends_episode || previous.has_action && !self.has_action)
    }

    /// Returns this marker, with the end flag of the `previous` row if this row is that row's final state.
    pub fn inherit_end(self, previous: Self) -> Self {
        let inherits_end = previous.ends_episode && self.continues_from(previous);
        Self { ends_episode: self.ends_episode || inherits_end, ..self }
    }
}

/// One episode of a group. Only `group` is set if the table has no boundary markers.
#[derive(Clone, Copy, Default)]
pub struct EpisodeSpan {
    pub group: Id,
    /// The number of earlier episodes in the same group or, if ends are shared, of earlier games with its id.
    pub index_in_group: Id,
    pub first_row: u32,
    pub last_row: u32,
    /// The marker of `last_row`, after `inherit_end`.
    pub last_marker: BoundaryMarker,
}

/// A partition of the rows into episodes.
pub struct Segmentation {
    /// For each row, an index into `episodes`.
    pub episode_indices: Vec<Id>,
    pub episodes: Vec<EpisodeSpan>,
}

/// Visits `rows` in the given order, and starts a new episode wherever `markers` show a boundary in a group.
///
/// Groups with the same entry in `shared_ids` are all ended by an end mark in any of them.
pub fn segment_groups(
    rows: impl Iterator<Item = u32>,
    get_group: impl Fn(u32) -> Id,
    markers: &[BoundaryMarker],
    shared_ids: &[Id],
) -> Segmentation {
    let mut episode_indices = vec![0; markers.len()];
    let mut episodes = Vec::<EpisodeSpan>::new();
    let mut current_episodes = vec![NONE; shared_ids.len()];
    // For each shared id, the lowest `index_in_group` that no mark has ended.
    let mut open_indices = vec![0; shared_ids.len()];
    for row in rows {
        let group = get_group(row);
        let marker = markers[row as usize];
        let episode_index = &mut current_episodes[group as usize];
        let open_index = &mut open_indices[shared_ids[group as usize] as usize];
        let is_open = |episode: &EpisodeSpan| episode.index_in_group >= *open_index || !marker.has_action;
        match episodes.get_mut(*episode_index as usize) {
            Some(episode) if marker.continues_from(episode.last_marker) && is_open(episode) => {
                episode.last_row = row;
                episode.last_marker = marker.inherit_end(episode.last_marker);
            }
            previous_episode => {
                let index_in_group =
                    previous_episode.map_or(0, |episode| episode.index_in_group + 1).max(*open_index);
                *episode_index = episodes.len() as Id;
                episodes.push(EpisodeSpan {
                    group,
                    index_in_group,
                    first_row: row,
                    last_row: row,
                    last_marker: marker,
                });
            }
        }
        if marker.ends_episode {
            *open_index = (*open_index).max(episodes[*episode_index as usize].index_in_group + 1);
        }
        episode_indices[row as usize] = *episode_index;
    }
    Segmentation { episode_indices, episodes }
}

impl Segmentation {
    /// Returns whether this segmentation of the unsorted rows agrees with the `order_by` order,
    /// `compare_rows`.
    ///
    /// It agrees if the `order_by` values restart in each episode. In a shuffled or reversed table, a flagged
    /// row is not first or last in its episode's order, or several episodes have neither flag.
    pub fn is_consistent_with_order(
        &self,
        markers: &[BoundaryMarker],
        compare_rows: impl Fn(u32, u32) -> Ordering,
    ) -> bool {
        let has_start_flag = |episode: &EpisodeSpan| markers[episode.first_row as usize].starts_episode;
        let is_unflagged_remainder = |episode: &EpisodeSpan| {
            episode.index_in_group > 0 && !episode.last_marker.ends_episode && !has_start_flag(episode)
        };
        if self.episodes.iter().filter(|episode| is_unflagged_remainder(episode)).count() > 1 {
            return false;
        }
        for (row, &episode_index) in (0..).zip(&self.episode_indices) {
            let episode = &self.episodes[episode_index as usize];
            let has_fixed_end = episode.last_marker.ends_episode || is_unflagged_remainder(episode);
            if has_fixed_end && compare_rows(row, episode.last_row).is_gt()
                || has_start_flag(episode) && compare_rows(row, episode.first_row).is_lt()
            {
                return false;
            }
        }
        // In a reversed table, the start flag is on a group's last row, so all its other rows form a first
        // episode in descending order.
        let is_reversed_first_episode = |episode: &EpisodeSpan| {
            episode.index_in_group == 0
                && !has_start_flag(episode)
                && compare_rows(episode.first_row, episode.last_row).is_gt()
        };
        let uses_start_flags = markers.iter().any(|marker| marker.starts_episode);
        !(uses_start_flags && self.episodes.iter().any(is_reversed_first_episode))
    }
}
