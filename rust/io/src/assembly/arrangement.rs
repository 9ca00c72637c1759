//! The division of assembled rows into episodes, and their training order.

use wm_core::error::{Error, Hint, Result};
use wm_core::ids::{Id, NONE};
use wm_core::interners::TupleInterner;
use wm_core::job::JobContext;
use wm_core::memory;

use crate::assembly::assembler::{AssembledRow, LogAssembler};
use crate::assembly::episodes::{EpisodeSpan, Segmentation, segment_groups};
use crate::assembly::groups::{EPISODE_FIELD, PLAYER_FIELD};
use crate::assembly::opponents::find_opponent_rows;
use crate::assembly::sorting::{compute_training_order, create_row_comparator, sort_by_bucket};
use crate::cells::sort_keys::DAY_FIRST;
use crate::sources::create_empty_table_error;
use crate::times::Cycle;

pub struct Arrangement {
    pub episodes: Vec<EpisodeSpan>,
    /// Row indices in training order, or `None` if that is the table's order.
    pub training_order: Option<Vec<u32>>,
    /// For each row, the result of `find_opponent_rows`. Empty if there are no opponent features.
    pub opponent_rows: Vec<u32>,
}

/// Returns an upper bound on the memory that `arrange_rows` allocates.
fn estimate_arrangement_bytes(assembler: &LogAssembler) -> usize {
    // Sorting holds up to six vectors of row indices or bucket ids.
    const SORT_BYTES_PER_ROW: usize = 6 * size_of::<u32>();
    // An episode needs its span, in a vector whose capacity doubles, and its game id and index.
    const BYTES_PER_EPISODE: usize = 2 * (size_of::<EpisodeSpan>() + size_of::<Id>());
    let is_sorted = !assembler.sort_keys.is_empty() || assembler.schema.has_opponent_features();
    let sorted_row_count = if is_sorted { assembler.rows.len() } else { 0 };
    // Each boundary marker may start another episode.
    let max_episode_count = assembler.groups.group_count() + assembler.groups.markers.len();
    sorted_row_count * SORT_BYTES_PER_ROW + max_episode_count * BYTES_PER_EPISODE
}

/// Sorts the rows and splits their groups into episodes. Sets `AssembledRow::episode` to the episode index.
pub fn arrange_rows(assembler: &mut LogAssembler, job_context: &JobContext) -> Result<Arrangement> {
    if assembler.rows.is_empty() {
        return Err(if assembler.locator.source_row_count == 0 {
            create_empty_table_error()
        } else {
            Error::invalid_log(
                "no row has an action",
                Hint::from("check the column in ").add_option("action"),
            )
        });
    }
    memory::ensure_available(estimate_arrangement_bytes(assembler))?;
    let mut segmentation = segment_rows(assembler, 0..assembler.rows.len() as u32);
    let mut training_order = None;
    if !assembler.sort_keys.is_empty() {
        let is_time_column = assembler.schema.order_by[0].parser.is_time_parser();
        let cycle = assembler.sort_keys[0].find_cycle().filter(|_| is_time_column);
        if let Some(cycle) = cycle.filter(|_| segmentation.is_some()) {
            unwrap_times(assembler, segmentation.as_ref(), cycle)?;
        }
        // The markers of a step counter are computed in table order, and are valid in no other order.
        segmentation = segmentation.filter(|segmentation| {
            let compare_rows = create_row_comparator(&assembler.sort_keys, DAY_FIRST);
            assembler.schema.counter_column.is_some()
                || segmentation.is_consistent_with_order(&assembler.groups.markers, compare_rows)
        });
        if let Some(cycle) = cycle.filter(|_| segmentation.is_none()) {
            unwrap_times(assembler, None, cycle)?;
        }
        let sorted_rows = sort_rows(assembler, segmentation.as_ref(), job_context)?;
        segmentation = segmentation.or_else(|| segment_rows(assembler, sorted_rows.iter().copied()));
        training_order = Some(sorted_rows);
    }
    let opponent_rows = list_opponent_rows(assembler, segmentation.as_ref(), training_order.as_deref())?;
    assembler.sort_keys.clear();
    let mut episodes = match segmentation {
        Some(Segmentation { episode_indices, episodes }) => {
            for (row, episode_index) in assembler.rows.iter_mut().zip(episode_indices) {
                row.episode = episode_index;
            }
            episodes
        }
        None => (0..assembler.groups.group_count() as Id)
            .map(|group| EpisodeSpan { group, ..EpisodeSpan::default() })
            .collect(),
    };
    if let Some(sorted_rows) = training_order.as_ref().filter(|_| assembler.schema.sorts_full_table()) {
        episodes = renumber_episodes(&mut assembler.rows, &episodes, sorted_rows);
    }
    Ok(Arrangement { episodes, training_order, opponent_rows })
}

/// Returns `episodes` in order of their first rows in `training_order`, and updates the indices in `rows`.
fn renumber_episodes(
    rows: &mut [AssembledRow],
    episodes: &[EpisodeSpan],
    training_order: &[u32],
) -> Vec<EpisodeSpan> {
    let mut new_indices = vec![NONE; episodes.len()];
    let mut sorted_episodes = Vec::with_capacity(episodes.len());
    for &row in training_order {
        let episode = &mut rows[row as usize].episode;
        let new_index = &mut new_indices[*episode as usize];
        if *new_index == NONE {
            *new_index = sorted_episodes.len() as Id;
            sorted_episodes.push(episodes[*episode as usize]);
        }
        *episode = *new_index;
    }
    sorted_episodes
}

/// Splits the groups into episodes, visiting `rows` in order.
/// Returns `None` if there are no boundary markers.
fn segment_rows(assembler: &LogAssembler, rows: impl Iterator<Item = u32>) -> Option<Segmentation> {
    let groups = &assembler.groups;
    if groups.markers.is_empty() {
        return None;
    }
    let mut shared_ids = Vec::from_iter(0..groups.group_count() as Id);
    if assembler.schema.has_shared_ends {
        let mut games = TupleInterner::new(groups.keys.get_width() - EPISODE_FIELD);
        shared_ids = groups.keys.iter().map(|key| games.intern(&key[EPISODE_FIELD..])).collect();
    }
    Some(segment_groups(rows, |row| assembler.rows[row as usize].episode, &groups.markers, &shared_ids))
}

/// Returns a function from a row to its game, and the number of games.
/// A game consists of episodes of `segmentation` or, without one, of groups.
fn index_games(assembler: &LogAssembler, segmentation: Option<&Segmentation>) -> (impl Fn(u32) -> Id, usize) {
    let groups = &assembler.groups;
    let mut games = TupleInterner::new(groups.keys.get_width());
    // A game's key is a group key in which `index_in_group` replaces the player.
    let mut intern_game = |group, index_in_group| {
        games.intern(&[&[index_in_group], &groups.keys.get(group)[EPISODE_FIELD..]].concat())
    };
    let game_ids: Vec<_> = match segmentation {
        Some(Segmentation { episodes, .. }) => {
            episodes.iter().map(|episode| intern_game(episode.group, episode.index_in_group)).collect()
        }
        None => (0..groups.group_count() as Id).map(|group| intern_game(group, 0)).collect(),
    };
    let get_game = move |row: u32| match segmentation {
        Some(Segmentation { episode_indices, .. }) => game_ids[episode_indices[row as usize] as usize],
        None => game_ids[assembler.rows[row as usize].episode as usize],
    };
    (get_game, games.len())
}

/// Adjusts the keys of the first `order_by` column, so that each game sorts across the end of `cycle`.
fn unwrap_times(
    assembler: &mut LogAssembler,
    segmentation: Option<&Segmentation>,
    cycle: Cycle,
) -> Result<()> {
    let mut keys = std::mem::take(&mut assembler.sort_keys[0]);
    {
        let (get_game, game_count) = index_games(assembler, segmentation);
        let rows_by_game =
            sort_by_bucket(&Vec::from_iter(0..assembler.rows.len() as u32), &get_game, game_count);
        for rows in rows_by_game.chunk_by(|&left_row, &right_row| get_game(left_row) == get_game(right_row)) {
            keys.unwrap_times(cycle, rows)
                .map_err(|row| cycle.create_ambiguity_error(&assembler.locator.describe_row(row as usize)))?;
        }
    }
    assembler.sort_keys[0] = keys;
    Ok(())
}

/// Returns row indices in training order.
fn sort_rows(
    assembler: &LogAssembler,
    segmentation: Option<&Segmentation>,
    job_context: &JobContext,
) -> Result<Vec<u32>> {
    let (get_game, game_count) = index_games(assembler, segmentation);
    compute_training_order(
        &assembler.sort_keys,
        get_game,
        game_count,
        assembler.schema.sorts_full_table(),
        job_context,
    )
}

/// Returns `Arrangement::opponent_rows`. `AssembledRow::episode` must still hold each row's group.
fn list_opponent_rows(
    assembler: &LogAssembler,
    segmentation: Option<&Segmentation>,
    training_order: Option<&[u32]>,
) -> Result<Vec<u32>> {
    if !assembler.schema.has_opponent_features() {
        return Ok(Vec::new());
    }
    let LogAssembler { rows, groups, sort_keys, .. } = assembler;
    let (get_game, game_count) = index_games(assembler, segmentation);
    let table_order = Vec::from_iter(0..rows.len() as u32);
    let rows_by_game = sort_by_bucket(training_order.unwrap_or(&table_order), &get_game, game_count);
    let compare_rows = create_row_comparator(sort_keys, DAY_FIRST);
    let games = rows_by_game.chunk_by(|&left_row, &right_row| get_game(left_row) == get_game(right_row));
    let get_player = |row: u32| groups.keys.get(rows[row as usize].episode)[PLAYER_FIELD];
    let has_one_player =
        |game_rows: &[u32]| game_rows.iter().all(|&row| get_player(row) == get_player(game_rows[0]));
    if game_count > 1 && games.clone().all(has_one_player) {
        let hint = Hint::from("pass a column that the players of a game share as ").add_option("episode");
        return Err(Error::invalid_log(
            "no game has two players, so every opponent feature would be empty",
            hint,
        ));
    }
    let is_tie = |left_row, right_row| !sort_keys.is_empty() && compare_rows(left_row, right_row).is_eq();
    Ok(find_opponent_rows(games, rows.len(), get_player, is_tie))
}
