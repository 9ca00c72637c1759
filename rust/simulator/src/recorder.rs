//! Accumulates the rows and summaries of simulated games, and builds a `Log` from them.

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::{EpisodeTable, Log, check_row_count};
use wm_core::{limits, memory};

use crate::fields::ObservationField;
use crate::key_interner::KeyInterner;
use crate::log_labels::{decode_transitions, intern_outcomes};
use crate::outcome::GameSummary;
use crate::row_key::{ACTIONS_MASK, RowKey};
use crate::rules::Rules;

/// Before the first game ends, rows are reserved for at most this many games of `ASSUMED_ROWS_PER_GAME` rows.
const MAX_INITIAL_GAMES: usize = 4000;
const ASSUMED_ROWS_PER_GAME: usize = 12;
/// The factor by which a reservation exceeds the row count that is extrapolated from the recorded games.
const EXTRAPOLATION_MARGIN: f64 = 1.05;
/// The maximum numbers of rows and games that are reserved on the basis of an estimate alone.
const MAX_ESTIMATED_ROWS: usize = 100_000_000;
const MAX_ESTIMATED_GAMES: usize = 10_000_000;

/// An upper bound on the memory of one distinct transition: its key and slots in the two interners while
/// their tables double, and its `Transition` and state in the log's vocabulary.
const BYTES_PER_TRANSITION: usize = 256;
const TRANSITIONS_PER_MEMORY_CHECK: usize = 1 << 15;

/// The columns of consecutive games.
#[derive(Default)]
struct GameColumns {
    /// The transition id of each row.
    transition_ids: Vec<Id>,
    /// For each game, the index after its last row.
    end_rows: Vec<u32>,
    /// For each game, the discriminant of its `Outcome`.
    outcome_codes: Vec<Id>,
    scores: Vec<f64>,
}

/// The games that a worker thread recorded, in a form that another recorder can append.
pub struct RecordedChunk {
    /// The key of each transition id in `columns`.
    transition_keys: Vec<RowKey>,
    columns: GameColumns,
}

pub struct Recorder {
    rules: Rules,
    fields: Vec<ObservationField>,
    /// The bits of a row key that are recorded: `fields` and both actions.
    key_mask: RowKey,
    transition_interner: KeyInterner,
    /// A scratch table for `build_log`.
    state_interner: KeyInterner,
    columns: GameColumns,
    expected_game_count: usize,
    /// The number of distinct transitions for which memory is known to be available.
    checked_transition_count: usize,
}

impl Recorder {
    pub fn new(rules: Rules, fields: Vec<ObservationField>) -> Self {
        Self {
            rules,
            key_mask: ObservationField::combine_masks(&fields).observation.0 | ACTIONS_MASK,
            fields,
            transition_interner: KeyInterner::default(),
            state_interner: KeyInterner::default(),
            columns: GameColumns::default(),
            expected_game_count: 0,
            checked_transition_count: 0,
        }
    }

    /// Starts a log of `expected_game_count` games, and discards any games that a failed run left behind.
    pub fn start_log(&mut self, expected_game_count: usize) {
        self.transition_interner.clear_keys();
        self.columns = GameColumns::default();
        self.expected_game_count = expected_game_count;
        self.checked_transition_count = TRANSITIONS_PER_MEMORY_CHECK;
    }

    /// Appends rows. `append_summaries` or `end_game` must later end the games that they belong to.
    #[inline(always)]
    pub fn append_rows(&mut self, keys: &[RowKey]) -> Result<()> {
        self.reserve_rows(keys.len())?;
        if self.transition_interner.key_count() > self.checked_transition_count {
            self.check_transition_memory(0)?;
        }
        self.transition_interner.append_ids(keys, self.key_mask, &mut self.columns.transition_ids);
        Ok(())
    }

    /// Ends one game for each of `summaries`. All the rows of those games must have been appended.
    #[inline(always)]
    pub fn append_summaries(&mut self, summaries: &[GameSummary]) -> Result<()> {
        self.reserve_games(summaries.len())?;
        let GameColumns { end_rows, outcome_codes, scores, .. } = &mut self.columns;
        let rules = self.rules;
        let mut end_row = end_rows.last().copied().unwrap_or(0);
        end_rows.extend(summaries.iter().map(|summary| {
            end_row += summary.row_count();
            end_row
        }));
        outcome_codes.extend(summaries.iter().map(|summary| summary.outcome_code));
        scores.extend(summaries.iter().map(|summary| summary.compute_score(&rules)));
        Ok(())
    }

    /// Ends the game that consists of all rows since the previous game. Unlike the games of
    /// `append_summaries`, it may have skipped turns.
    #[inline(always)]
    pub fn end_game(&mut self, summary: GameSummary) -> Result<()> {
        self.reserve_games(1)?;
        let GameColumns { transition_ids, end_rows, outcome_codes, scores } = &mut self.columns;
        end_rows.push(transition_ids.len() as u32);
        outcome_codes.push(summary.outcome_code);
        scores.push(summary.compute_score(&self.rules));
        Ok(())
    }

    /// Removes and returns the games since `start_log`.
    pub fn take_chunk(&mut self) -> RecordedChunk {
        let transition_keys = self.transition_interner.get_keys().to_vec();
        RecordedChunk { transition_keys, columns: std::mem::take(&mut self.columns) }
    }

    /// Appends the games of another recorder, and translates their transition ids to this recorder's.
    pub fn append_chunk(&mut self, RecordedChunk { transition_keys, columns }: RecordedChunk) -> Result<()> {
        self.reserve_games(columns.end_rows.len())?;
        let row_offset = self.columns.transition_ids.len() as u32;
        self.columns.end_rows.extend(columns.end_rows.iter().map(|end_row| row_offset + end_row));
        self.columns.outcome_codes.extend(columns.outcome_codes);
        self.columns.scores.extend(columns.scores);
        self.reserve_rows(columns.transition_ids.len())?;
        if self.transition_interner.key_count() + transition_keys.len() > self.checked_transition_count {
            self.check_transition_memory(transition_keys.len())?;
        }
        let id_map: Vec<_> =
            transition_keys.into_iter().map(|key| self.transition_interner.intern_key(key)).collect();
        self.columns.transition_ids.extend(columns.transition_ids.iter().map(|&id| id_map[id as usize]));
        Ok(())
    }

    /// Removes the games since `start_log`, and returns them as a log. `first_game` is the first game's
    /// number.
    pub fn build_log(&mut self, first_game: u64, job_context: &JobContext) -> Result<Log> {
        memory::ensure_available(self.transition_interner.key_count() * BYTES_PER_TRANSITION)?;
        let GameColumns { mut transition_ids, end_rows, outcome_codes, scores } =
            std::mem::take(&mut self.columns);
        // Releasing less than a quarter would only make the allocator request new pages for the next log.
        if transition_ids.capacity() > transition_ids.len() / 4 * 5 {
            transition_ids.shrink_to_fit();
        }
        let mut outcome_ids = outcome_codes;
        let outcome_labels = intern_outcomes(&mut outcome_ids);
        let transition_keys = self.transition_interner.get_keys();
        let (vocabulary, transitions) =
            decode_transitions(transition_keys, &self.fields, &mut self.state_interner, job_context)?;
        let episodes = EpisodeTable {
            end_rows,
            first_number: first_game,
            outcome_ids,
            outcome_labels,
            scores,
            ..EpisodeTable::default()
        };
        Ok(Log::from_parts(vocabulary, transitions, transition_ids, episodes))
    }

    #[inline(always)]
    fn reserve_rows(&mut self, additional_rows: usize) -> Result<()> {
        let transition_ids = &self.columns.transition_ids;
        if transition_ids.capacity() - transition_ids.len() < additional_rows {
            self.grow_row_column(additional_rows)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn reserve_games(&mut self, additional_games: usize) -> Result<()> {
        let end_rows = &self.columns.end_rows;
        if end_rows.capacity() - end_rows.len() < additional_games {
            self.grow_game_columns(additional_games)?;
        }
        Ok(())
    }

    /// Reserves at least `additional_rows`, and the estimated rows of all the remaining games. Growth by
    /// doubling would copy a long log several times.
    #[cold]
    fn grow_row_column(&mut self, additional_rows: usize) -> Result<()> {
        let GameColumns { transition_ids, end_rows, .. } = &mut self.columns;
        let row_count = transition_ids.len();
        check_row_count(row_count + additional_rows)?;
        let estimated_rows = match end_rows.last() {
            None => self.expected_game_count.min(MAX_INITIAL_GAMES) * ASSUMED_ROWS_PER_GAME,
            Some(&end_row) => {
                let total_rows = f64::from(end_row) / end_rows.len() as f64 * self.expected_game_count as f64;
                ((total_rows * EXTRAPOLATION_MARGIN) as usize).saturating_sub(row_count)
            }
        };
        let reserved_rows = estimated_rows.min(MAX_ESTIMATED_ROWS).max(additional_rows).max(row_count / 4);
        Ok(transition_ids.try_reserve_exact(reserved_rows.min(limits::MAX_LOG_ROWS - row_count))?)
    }

    #[cold]
    fn grow_game_columns(&mut self, additional_games: usize) -> Result<()> {
        let GameColumns { end_rows, outcome_codes, scores, .. } = &mut self.columns;
        let remaining_games = self.expected_game_count - end_rows.len();
        let reserved_games =
            remaining_games.min(MAX_ESTIMATED_GAMES.max(end_rows.len())).max(additional_games);
        end_rows.try_reserve_exact(reserved_games)?;
        outcome_codes.try_reserve_exact(reserved_games)?;
        scores.try_reserve_exact(reserved_games)?;
        Ok(())
    }

    /// Returns an error unless memory is available for `additional_transitions` and for those that may be
    /// added before the next check. The interners allocate infallibly.
    #[cold]
    fn check_transition_memory(&mut self, additional_transitions: usize) -> Result<()> {
        self.checked_transition_count =
            self.transition_interner.key_count() + additional_transitions + TRANSITIONS_PER_MEMORY_CHECK;
        memory::ensure_available(self.checked_transition_count * BYTES_PER_TRANSITION)
    }
}
