//! Statistics on how a column of times or counters changes from row to row.

use wm_core::ids::{Id, NONE};

use crate::assembly::groups::{EPISODE_FIELD, GroupMembership, GroupTable};
use crate::cells::sort_keys::{DATE_ORDERS, DAY_FIRST, INVALID_KEY, MISSING_KEY, MONTH_FIRST, SortKey};
use crate::resolved_schema::CheckedColumn;
use crate::times::Cycle;

/// A column is in order if it decreases in at most this percentage of the steps.
const MAX_BACKWARD_PERCENT: u64 = 1;
/// The minimum number of decreases that shows a table to be newest first, if they predominate.
const MIN_DECREASES: u64 = 3;

/// Returns whether the time decreases. A time of day that decreases by over 12 hours has passed midnight.
fn is_backward_step(previous_key: i128, key: i128) -> bool {
    key < previous_key && !Cycle::is_wrapping_step(previous_key, key)
}

/// The counts under one date order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct DirectionCounts {
    /// The cells that are valid only under the other date order.
    invalid_cells: u64,
    /// The decreases between consecutive rows of an episode.
    backward_steps: u64,
    /// The decreases between consecutive rows of the table.
    backward_rows: u64,
    /// The decreases and the increases between the first rows of consecutive episodes.
    earlier_episodes: u64,
    later_episodes: u64,
}

#[derive(Clone)]
pub struct OrderStatistics {
    /// The most recent valid key of each group.
    last_keys: Vec<SortKey>,
    /// The most recent valid key of the table, and that of the first row of an episode.
    last_row_key: SortKey,
    last_start_key: SortKey,
    /// The key to which a counter restarts, or `MISSING_KEY` if restarts are not checked.
    initial_key: i128,
    /// Whether the keys are comparable across episodes, so that the order of the table is recorded too.
    is_absolute: bool,
    counts: [DirectionCounts; 2],
    restart_count: u64,
    /// The number of restarts that directly follow a row of another game.
    reused_id_count: u64,
    row_count: u64,
    pub step_count: u64,
    /// The number of steps at which the key differs from that of the episode's previous row.
    pub changing_step_count: u64,
}

impl OrderStatistics {
    pub fn new(checked: &CheckedColumn) -> Self {
        Self {
            last_keys: Vec::new(),
            last_row_key: [MISSING_KEY; 2],
            last_start_key: [MISSING_KEY; 2],
            initial_key: checked.restart.map_or(MISSING_KEY, |check| check.initial_key),
            is_absolute: checked.sort_column.is_absolute,
            counts: Default::default(),
            restart_count: 0,
            reused_id_count: 0,
            row_count: 0,
            step_count: 0,
            changing_step_count: 0,
        }
    }

    /// Returns the statistics for the next batch, whose group 0 may continue `last_group`.
    pub fn create_successor(&self, last_group: Id) -> Self {
        Self { last_keys: Vec::from_iter(self.last_keys.get(last_group as usize).copied()), ..*self }
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.last_keys[..])
    }

    /// Adds the rows with `codes`. `previous_group` is the group of the row before them, or `NONE`.
    pub fn push(
        &mut self,
        codes: &[Id],
        entry_keys: &[SortKey],
        memberships: &[GroupMembership],
        groups: &GroupTable,
        previous_group: Id,
    ) {
        self.last_keys.resize(groups.group_count(), [MISSING_KEY; 2]);
        let get_game = |group: Id| &groups.keys.get(group)[EPISODE_FIELD..];
        let mut rows = 0..codes.len();
        while let Some(row) = rows.next() {
            let membership = &memberships[row];
            let key = entry_keys[codes[row] as usize];
            let group_key = &mut self.last_keys[membership.group as usize];
            if !membership.continues_episode {
                *group_key = [MISSING_KEY; 2];
            }
            if key[DAY_FIRST].max(key[MONTH_FIRST]) <= INVALID_KEY {
                continue;
            }
            let last_key = std::mem::replace(group_key, key);
            if last_key[DAY_FIRST] == MISSING_KEY {
                if self.is_absolute {
                    self.record_episode_start(key);
                }
            } else {
                self.step_count += 1;
                self.changing_step_count += u64::from(key != last_key);
            }
            // Most rows of a counter are in order, and change no other count.
            let is_forward = |date_order: usize| key[date_order] >= last_key[date_order].max(INVALID_KEY + 1);
            if !self.is_absolute && is_forward(DAY_FIRST) && is_forward(MONTH_FIRST) {
                rows.start += self.add_ascending_rows(&codes[row..], entry_keys, &memberships[row..]);
                continue;
            }
            self.row_count += 1;
            for date_order in DATE_ORDERS {
                let counts = &mut self.counts[date_order];
                counts.invalid_cells += u64::from(key[date_order] == INVALID_KEY);
                counts.backward_steps += u64::from(is_backward_step(last_key[date_order], key[date_order]));
                counts.backward_rows += u64::from(key[date_order] < self.last_row_key[date_order]);
            }
            self.last_row_key = key;
            if key[DAY_FIRST] == self.initial_key && key[DAY_FIRST] < last_key[DAY_FIRST] {
                let preceding_group = row.checked_sub(1).map_or(previous_group, |row| memberships[row].group);
                self.restart_count += 1;
                self.reused_id_count += u64::from(
                    preceding_group != NONE && get_game(preceding_group) != get_game(membership.group),
                );
            }
        }
    }

    /// Adds the rows after the first that continue its episode without a decrease, and returns their number. The
    /// first row must have been added, and its key must be valid under both date orders.
    fn add_ascending_rows(
        &mut self,
        codes: &[Id],
        entry_keys: &[SortKey],
        memberships: &[GroupMembership],
    ) -> usize {
        let group = memberships[0].group;
        let mut last_key = &entry_keys[codes[0] as usize];
        let mut row_count = 0;
        let mut change_count = 0;
        for (membership, &code) in memberships[1..].iter().zip(&codes[1..]) {
            let key = &entry_keys[code as usize];
            let is_decrease =
                key[DAY_FIRST] < last_key[DAY_FIRST] || key[MONTH_FIRST] < last_key[MONTH_FIRST];
            if membership.group != group || !membership.continues_episode || is_decrease {
                break;
            }
            change_count += u64::from(key != last_key);
            last_key = key;
            row_count += 1;
        }
        self.last_keys[group as usize] = *last_key;
        self.step_count += row_count as u64;
        self.changing_step_count += change_count;
        row_count
    }

    fn record_episode_start(&mut self, key: SortKey) {
        let last_key = std::mem::replace(&mut self.last_start_key, key);
        for date_order in DATE_ORDERS.into_iter().filter(|_| last_key[DAY_FIRST] != MISSING_KEY) {
            self.counts[date_order].earlier_episodes += u64::from(key[date_order] < last_key[date_order]);
            self.counts[date_order].later_episodes += u64::from(key[date_order] > last_key[date_order]);
        }
    }

    /// Returns the counts under the date order that has fewer invalid cells or, in a tie, fewer decreases.
    fn get_counts(&self) -> DirectionCounts {
        self.counts[DAY_FIRST].min(self.counts[MONTH_FIRST])
    }

    pub fn count_backward_steps(&self) -> u64 {
        self.get_counts().backward_steps
    }

    /// A coarse column, such as a date, changes in few steps even if the table is reversed. It is out of order
    /// if several of those changes, and most of them, are decreases.
    pub fn is_in_order(&self) -> bool {
        let backward_count = self.count_backward_steps();
        backward_count * 100 <= self.step_count * MAX_BACKWARD_PERCENT
            && (backward_count < MIN_DECREASES || backward_count * 5 <= self.changing_step_count * 4)
    }

    /// Returns whether at least three in four changes, but not all, are decreases, as in a game clock that is
    /// reset in each period. Fewer than `MIN_COUNTDOWN_CHANGES` could be so in a shuffled table.
    pub fn is_periodic_countdown(&self) -> bool {
        const MIN_COUNTDOWN_CHANGES: u64 = 20;
        let change_count = self.changing_step_count;
        change_count >= MIN_COUNTDOWN_CHANGES
            && (change_count * 3 / 4..change_count).contains(&self.count_backward_steps())
    }

    /// Returns whether the column is in order across episodes too. With few episodes of many rows, few rows
    /// go backward in any order of the episodes, so the episodes' starts are also compared.
    pub fn is_table_in_order(&self) -> bool {
        let DirectionCounts { backward_rows, earlier_episodes, later_episodes, .. } = self.get_counts();
        backward_rows * 100 <= self.row_count * MAX_BACKWARD_PERCENT
            && earlier_episodes * 100 <= later_episodes * MAX_BACKWARD_PERCENT
    }

    pub fn has_ascending_episodes(&self) -> bool {
        self.get_counts().later_episodes > 4 * self.get_counts().earlier_episodes
    }

    /// Returns whether over four in five episodes start before the episode that precedes them in the table.
    pub fn has_descending_episodes(&self) -> bool {
        let DirectionCounts { earlier_episodes, later_episodes, .. } = self.get_counts();
        earlier_episodes >= MIN_DECREASES && earlier_episodes > 4 * later_episodes
    }

    /// Returns whether the column decreases, and always to its initial value. With `requires_reused_id`,
    /// each decrease must also directly follow a row of another game.
    pub fn only_restarts(&self, requires_reused_id: bool) -> bool {
        let restart_count = if requires_reused_id { self.reused_id_count } else { self.restart_count };
        restart_count > 0 && restart_count == self.count_backward_steps()
    }
}
