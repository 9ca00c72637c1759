//! The rows that a batch wrote in turn order, and their reordering by game.

use super::config::{GAME_ARRAY_LENGTH, MAX_ROUNDS, TURNS_PER_ROUND};
use crate::board_storage::MAX_SET_WORDS;
use crate::lanes::{Lanes, MAX_LANES};
use crate::outcome::GameSummary;
use crate::row_key::{RowKey, unpack_observation};

/// Rows are copied in blocks of this length, and the next game overwrites any excess. Most games fit in one
/// block, whereas the exit of a loop over single rows would be mispredicted.
const COPY_BLOCK_ROWS: usize = 16;

/// Packs the record of an ended game into two words. `final_row` is the index of the game's final state in
/// `Trace::interleaved_rows`. From the highest bit, the layout is:
///
/// - first word: `game_index` (16 bits) and `step_count` (16 bits);
/// - second word: `final_row` (20 bits), `gold_count` (8 bits) and `outcome_code` (4 bits).
#[inline(always)]
pub fn pack_end_record<L: Lanes>(
    game_index: L,
    final_row: L,
    step_count: L,
    gold_count: L,
    outcome_code: L,
) -> [L; 2] {
    const MAX_TURNS: usize = MAX_ROUNDS * TURNS_PER_ROUND;
    const MAX_CELLS: usize = 32 * MAX_SET_WORDS;
    const {
        assert!(GAME_ARRAY_LENGTH < 1 << 16 && MAX_TURNS < 1 << 16);
        assert!(MAX_TURNS * MAX_LANES < 1 << 20 && MAX_CELLS < 1 << 8);
    };
    [game_index << 16 | step_count, final_row << 12 | gold_count << 4 | outcome_code]
}

/// The numbers of a batch's games that have started and that have ended.
#[derive(Clone, Copy)]
pub struct GameCounts {
    pub started: usize,
    pub ended: usize,
}

/// Consecutive finished games of a batch, and the unfinished game that follows them, if any.
pub struct Segment<'a> {
    pub rows: &'a [RowKey],
    pub summaries: &'a [GameSummary],
    /// The index in the batch of the unfinished game.
    pub unfinished_game: Option<usize>,
}

#[derive(Default)]
pub struct Trace {
    /// The row of each lane at each turn, at the index `turn * lane_count + lane`.
    pub interleaved_rows: Vec<RowKey>,
    /// The end records of the games, in the order in which the games ended. Each word of `pack_end_record`
    /// has a separate array.
    pub end_records: Vec<[u32; GAME_ARRAY_LENGTH]>,
    /// For each game, the index of its first row in `interleaved_rows`, or `None` if it is unfinished.
    first_rows: Vec<Option<u32>>,
    /// For each game, its summary. The entry of an unfinished game is arbitrary.
    summaries: Vec<GameSummary>,
    /// The rows of the finished games in game order, followed by padding.
    sorted_rows: Vec<RowKey>,
}

impl Trace {
    /// Orders the finished games and their rows by game index, for `iter_segments`.
    #[inline(never)]
    pub fn sort_games<L: Lanes>(&mut self, counts: GameCounts) {
        let Self { interleaved_rows, end_records, first_rows, summaries, sorted_rows } = self;
        first_rows.clear();
        first_rows.resize(counts.started, None);
        summaries.resize(counts.started, GameSummary::default());
        let mut row_count = 0;
        let mut last_final_row = 0;
        for (&first_word, &second_word) in
            end_records[0][..counts.ended].iter().zip(&end_records[1][..counts.ended])
        {
            let game_index = (first_word >> 16) as usize;
            let final_row = second_word >> 12;
            let summary = GameSummary {
                step_count: first_word & 0xffff,
                outcome_code: second_word & 0xf,
                arrow_count: unpack_observation(interleaved_rows[final_row as usize])
                    .to_single_lane()
                    .arrow_count,
                gold_count: second_word >> 4 & 0xff,
            };
            first_rows[game_index] = Some(final_row - summary.step_count * L::LANE_COUNT as u32);
            summaries[game_index] = summary;
            row_count += summary.row_count() as usize;
            last_final_row = final_row as usize;
        }
        // Pad both buffers, because the last block of a game may extend past the game's final row.
        let padded_length = last_final_row + (COPY_BLOCK_ROWS + 1) * L::LANE_COUNT;
        interleaved_rows.resize(interleaved_rows.len().max(padded_length), 0);
        sorted_rows.resize(sorted_rows.len().max(row_count + COPY_BLOCK_ROWS), 0);
        self.copy_rows_in_game_order::<L>();
    }

    #[inline(always)]
    fn copy_rows_in_game_order<L: Lanes>(&mut self) {
        let interleaved_rows = &self.interleaved_rows[..];
        let sorted_rows = &mut self.sorted_rows[..];
        let mut game_start = 0;
        for (first_row, summary) in self.first_rows.iter().zip(&self.summaries) {
            let Some(first_row) = first_row.map(|row| row as usize) else { continue };
            let mut step = 0;
            while step <= summary.step_count as usize {
                let source =
                    &interleaved_rows[first_row + step * L::LANE_COUNT..][..COPY_BLOCK_ROWS * L::LANE_COUNT];
                for (offset, row) in
                    sorted_rows[game_start + step..][..COPY_BLOCK_ROWS].iter_mut().enumerate()
                {
                    *row = source[offset * L::LANE_COUNT];
                }
                step += COPY_BLOCK_ROWS;
            }
            game_start += summary.row_count() as usize;
        }
    }

    /// Yields the batch's games in order, split at each unfinished game.
    pub fn iter_segments(&self) -> impl Iterator<Item = Segment<'_>> {
        let mut remaining_rows = &self.sorted_rows[..];
        let mut start_index = 0;
        self.first_rows.split(Option::is_none).map(move |finished_games| {
            let end_index = start_index + finished_games.len();
            let summaries = &self.summaries[start_index..end_index];
            let row_count = summaries.iter().map(|summary| summary.row_count() as usize).sum();
            let (rows, later_rows) = remaining_rows.split_at(row_count);
            remaining_rows = later_rows;
            start_index = end_index + 1;
            Segment {
                rows,
                summaries,
                unfinished_game: (end_index < self.first_rows.len()).then_some(end_index),
            }
        })
    }
}
