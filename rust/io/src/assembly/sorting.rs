//! Sorting of the rows by the `order_by` columns, within each game or across the table.
//!
//! A *game* is the set of episodes that have the same id and differ only in their player.

use std::cmp::Ordering;

use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::slices::{compute_offsets, count_ids};

use crate::cells::sort_keys::{DATE_ORDERS, DAY_FIRST, INVALID_KEY, MISSING_KEY, MONTH_FIRST, SortKey};
use crate::times::Cycle;

/// The sort key of each row in one `order_by` column, under both date orders.
#[derive(Default)]
pub struct SortKeyColumn {
    /// For each date order, the key of each row. The month-first keys are stored only if
    /// `order_dependent_cell` is set.
    row_keys: [Vec<i128>; 2],
    /// For each date order, whether some cell is invalid under that order.
    is_ruled_out: [bool; 2],
    /// The first cell whose key depends on the date order.
    order_dependent_cell: Option<String>,
}

impl SortKeyColumn {
    pub fn reserve_rows(&mut self, row_count: usize) -> Result<()> {
        Ok(self.row_keys[DAY_FIRST].try_reserve(row_count)?)
    }

    /// Appends the `key` of one row. `get_text` returns the row's cell, for error messages.
    pub fn push(&mut self, key: SortKey, get_text: impl Fn() -> String) -> Result<()> {
        if key[DAY_FIRST] == MISSING_KEY {
            let hint = Hint::from("give every row a value in each column of ").add_option("order_by");
            return Err(Error::invalid_log("the sort key is empty", hint));
        }
        for date_order in DATE_ORDERS {
            self.is_ruled_out[date_order] |= key[date_order] == INVALID_KEY;
        }
        if self.is_ruled_out == [true; 2] {
            let hint = Hint::from("give ")
                .add_option("order_by")
                .add_text(
                    " a column of numbers or of times such as 2024-01-31 09:05, or describe the times with ",
                )
                .add_option("time_format");
            return Err(Error::invalid_log(
                format!("cannot parse the sort key {}", quote_text(&get_text())),
                hint,
            ));
        }
        let [day_first_keys, month_first_keys] = &mut self.row_keys;
        if key[DAY_FIRST] != key[MONTH_FIRST] && self.order_dependent_cell.is_none() {
            self.order_dependent_cell = Some(get_text());
            month_first_keys.try_reserve(day_first_keys.len())?;
            month_first_keys.extend_from_slice(day_first_keys);
        }
        day_first_keys.push(key[DAY_FIRST]);
        if self.order_dependent_cell.is_some() {
            month_first_keys.try_reserve(1)?;
            month_first_keys.push(key[MONTH_FIRST]);
        }
        Ok(())
    }

    /// Returns the cycle of the keys, if they are times that all lack a date or all lack a year.
    pub fn find_cycle(&self) -> Option<Cycle> {
        let mut cycles = self.row_keys[DAY_FIRST].iter().map(|&key| Cycle::from_time(key));
        cycles.next()?.filter(|&first_cycle| cycles.all(|cycle| cycle == Some(first_cycle)))
    }

    /// Applies `Cycle::unwrap_times` to the keys of the `rows` of one game.
    pub fn unwrap_times(&mut self, cycle: Cycle, rows: &[u32]) -> Result<(), u32> {
        cycle.unwrap_times(&mut self.row_keys[DAY_FIRST], rows)
    }

    /// Returns a cell that depends on the date order, if no cell has ruled out either order.
    fn get_ambiguous_cell(&self) -> Option<&str> {
        self.order_dependent_cell.as_deref().filter(|_| self.is_ruled_out == [false; 2])
    }

    /// Returns the keys under `preferred_order`, or under the other date order if a cell has ruled it out.
    fn get_row_keys(&self, preferred_order: usize) -> &[i128] {
        let date_order = match self.order_dependent_cell {
            None => DAY_FIRST,
            Some(_) if self.is_ruled_out[preferred_order] => 1 - preferred_order,
            Some(_) => preferred_order,
        };
        &self.row_keys[date_order]
    }
}

/// Returns a function that compares two rows lexicographically by `columns`. A column whose date order is
/// ambiguous uses `preferred_order`.
pub fn create_row_comparator(
    columns: &[SortKeyColumn],
    preferred_order: usize,
) -> impl Fn(u32, u32) -> Ordering {
    let key_columns: Vec<_> = columns.iter().map(|column| column.get_row_keys(preferred_order)).collect();
    move |left_row, right_row| {
        let mut orderings =
            key_columns.iter().map(|keys| keys[left_row as usize].cmp(&keys[right_row as usize]));
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// Returns `rows` after a stable counting sort by `get_bucket`, whose values are below `bucket_count`.
pub fn sort_by_bucket(rows: &[u32], get_bucket: impl Fn(u32) -> Id, bucket_count: usize) -> Vec<u32> {
    let buckets: Vec<_> = rows.iter().map(|&row| get_bucket(row)).collect();
    let mut next_positions = compute_offsets(count_ids(&buckets, bucket_count));
    let mut sorted_rows = vec![0; rows.len()];
    for (&row, bucket) in rows.iter().zip(buckets) {
        sorted_rows[next_positions[bucket as usize] as usize] = row;
        next_positions[bucket as usize] += 1;
    }
    sorted_rows
}

/// Returns whether the rows of `games` are in descending order. Rows with equal keys are then assumed to be
/// reversed too.
fn are_games_descending<'a>(
    games: impl Iterator<Item = &'a [u32]> + Clone,
    compare_rows: impl Fn(u32, u32) -> Ordering,
) -> bool {
    let mut step_orderings =
        games.flat_map(<[u32]>::array_windows).map(|&[previous, row]| compare_rows(previous, row));
    step_orderings.clone().all(Ordering::is_ge) && step_orderings.any(Ordering::is_gt)
}

/// Sorts each of the sets of rows in `games` within the positions that it occupies, and returns the row at each
/// position. If `is_descending`, ties are reversed.
fn sort_within_games<'a>(
    games: impl Iterator<Item = &'a [u32]>,
    row_count: usize,
    is_descending: bool,
    compare_rows: impl Fn(u32, u32) -> Ordering,
    job_context: &JobContext,
) -> Result<Vec<u32>> {
    let mut training_order = vec![0; row_count];
    let mut sorted_rows = Vec::new();
    for (game_index, positions) in games.enumerate() {
        positions.clone_into(&mut sorted_rows);
        if is_descending {
            sorted_rows.reverse();
        }
        sorted_rows.sort_by(|&left_row, &right_row| compare_rows(left_row, right_row));
        for (&position, &row) in positions.iter().zip(&sorted_rows) {
            training_order[position as usize] = row;
        }
        job_context.check_cancelled_periodically(game_index)?;
    }
    Ok(training_order)
}

/// Returns row indices in training order. The rows are sorted by `columns`: all together if
/// `sorts_full_table`, and otherwise each game's within their input positions. It is an error if the result
/// depends on an ambiguous date order.
pub fn compute_training_order(
    columns: &[SortKeyColumn],
    get_game: impl Fn(u32) -> Id,
    game_count: usize,
    sorts_full_table: bool,
    job_context: &JobContext,
) -> Result<Vec<u32>> {
    let row_count = columns[0].row_keys[DAY_FIRST].len();
    let all_rows = Vec::from_iter(0..row_count as u32);
    let rows_by_game = sort_by_bucket(&all_rows, &get_game, game_count);
    let sort_rows = |date_order| {
        let games = rows_by_game.chunk_by(|&left_row, &right_row| get_game(left_row) == get_game(right_row));
        let compare_rows = create_row_comparator(columns, date_order);
        let is_descending = are_games_descending(games.clone(), &compare_rows);
        if sorts_full_table {
            sort_within_games(
                std::iter::once(&all_rows[..]),
                row_count,
                is_descending,
                compare_rows,
                job_context,
            )
        } else {
            sort_within_games(games, row_count, is_descending, compare_rows, job_context)
        }
    };
    let training_order = sort_rows(DAY_FIRST)?;
    if let Some(date) = columns.iter().find_map(SortKeyColumn::get_ambiguous_cell)
        && training_order != sort_rows(MONTH_FIRST)?
    {
        return Err(create_ambiguous_date_error(date));
    }
    Ok(training_order)
}

/// Returns an error that suggests both formats of a `date` such as 01/02/2024. The formats omit the time of
/// day, which the parser accepts after any date format.
fn create_ambiguous_date_error(date: &str) -> Error {
    let is_separator = |character: char| !character.is_ascii_digit();
    let separator = date.chars().find(|&character| is_separator(character)).unwrap_or('/');
    let has_short_year = date.split(is_separator).nth(2).is_some_and(|year| year.len() <= 2);
    let year = if has_short_year { "%y" } else { "%Y" };
    let hint = Hint::from("pass ")
        .add_text_option("time_format", &format!("%d{separator}%m{separator}{year}"))
        .add_text(" if the day is first, or else ")
        .add_text_option("time_format", &format!("%m{separator}%d{separator}{year}"));
    Error::invalid_log(format!("the date {} may have the day or the month first", quote_text(date)), hint)
}
