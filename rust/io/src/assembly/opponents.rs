//! Features that hold a column's value in the latest earlier row of another player in the same game.

use wm_core::ids::{Id, NONE};

/// The latest row of a game, and the latest row of any other player than that row's.
#[derive(Clone, Copy)]
struct LatestRows {
    player: Id,
    row: u32,
    other_player_row: u32,
}

impl LatestRows {
    const EMPTY: Self = Self { player: NONE, row: NONE, other_player_row: NONE };

    fn find_opponent_row(self, player: Id) -> u32 {
        if player == self.player { self.other_player_row } else { self.row }
    }

    fn push(&mut self, row: u32, player: Id) {
        *self = Self { player, row, other_player_row: self.find_opponent_row(player) };
    }
}

/// Returns, for each of `row_count` rows, the latest earlier row of another player in its game, or `NONE`.
///
/// `games` yields the rows of each game in training order. Adjacent rows for which `is_tie` holds are
/// simultaneous, so that none is earlier than another, unless one player has several of them.
pub fn find_opponent_rows<'a>(
    games: impl Iterator<Item = &'a [u32]>,
    row_count: usize,
    get_player: impl Fn(u32) -> Id,
    is_tie: impl Fn(u32, u32) -> bool,
) -> Vec<u32> {
    let mut opponent_rows = vec![NONE; row_count];
    let mut players = Vec::new();
    for game_rows in games {
        let mut latest_rows = LatestRows::EMPTY;
        for tied_rows in game_rows.chunk_by(|&left_row, &right_row| is_tie(left_row, right_row)) {
            players.clear();
            players.extend(tied_rows.iter().map(|&row| get_player(row)));
            players.sort_unstable();
            let are_simultaneous = players.array_windows().all(|[left, right]| left != right);
            for rows in tied_rows.chunks(if are_simultaneous { tied_rows.len() } else { 1 }) {
                for &row in rows {
                    opponent_rows[row as usize] = latest_rows.find_opponent_row(get_player(row));
                }
                for &row in rows {
                    latest_rows.push(row, get_player(row));
                }
            }
        }
    }
    opponent_rows
}
