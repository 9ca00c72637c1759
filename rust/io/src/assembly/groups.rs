//! Assignment of rows to groups.
//!
//! A *group* is the set of rows with the same player, episode id, file and scope (such as a `run_id`).
//! It is one episode, unless boundary markers split it into several.

use wm_core::bins::parse_number;
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::interners::{LabelInterner, TupleInterner};
use wm_core::labels::get_label_key;

use crate::assembly::episodes::BoundaryMarker;
use crate::assembly::row_locator::RowLocator;
use crate::cells::tuples::combine_columns;
use crate::resolved_schema::ResolvedSchema;
use crate::table::chunk::Chunk;

// The indices of the fields of a group key. The fields from `EPISODE_FIELD` on identify a game.
pub const PLAYER_FIELD: usize = 0;
pub const EPISODE_FIELD: usize = 1;
pub const FILE_FIELD: usize = 2;
const KEY_FIELD_COUNT: usize = 4;

/// Interns the combined label of `columns` in each row of `chunk`, with `NONE` for an empty cell.
/// The result is empty if `columns` is.
pub fn intern_row_labels(chunk: &Chunk, columns: &[usize], labels: &mut LabelInterner) -> Vec<Id> {
    let Some(column) = combine_columns(&chunk.columns, columns) else { return Vec::new() };
    let entry_ids: Vec<_> = column
        .iter_texts()
        .map(|text| if text.trim().is_empty() { NONE } else { labels.intern(&text) })
        .collect();
    column.expand_to_rows(&entry_ids)
}

/// The group of one row.
#[derive(Clone, Copy)]
pub struct GroupMembership {
    pub group: Id,
    /// Whether the row is in the same episode as the previous row of its group, in table order.
    pub continues_episode: bool,
}

/// The boundary state of a group after its most recent row.
#[derive(Clone, Copy)]
struct GroupState {
    marker: BoundaryMarker,
    /// The most recent value of the step counter, or NaN if there has been none.
    counter_value: f64,
}

/// The group of the last row of the previous batch.
struct CarriedGroup {
    key: [String; KEY_FIELD_COUNT],
    state: GroupState,
}

/// The groups of one batch.
pub struct GroupTable {
    /// The key of each group, as ids into `labels`, with `NONE` for an empty field.
    pub keys: TupleInterner,
    pub labels: [LabelInterner; KEY_FIELD_COUNT],
    /// The marker of each row. Empty unless `ResolvedSchema::has_boundary_markers`.
    pub markers: Vec<BoundaryMarker>,
    /// Whether the batch's first row continues the episode in which the previous batch ended.
    pub continues_previous_batch: bool,
    states: Vec<GroupState>,
    /// The group of the most recent row, or `NONE` before the first row.
    last_group: Id,
    carried_group: Option<CarriedGroup>,
}

impl GroupTable {
    pub fn new() -> Self {
        Self {
            keys: TupleInterner::new(KEY_FIELD_COUNT),
            labels: Default::default(),
            markers: Vec::new(),
            continues_previous_batch: false,
            states: Vec::new(),
            last_group: NONE,
            carried_group: None,
        }
    }

    /// Returns an empty table for the batch that follows this one.
    pub fn create_successor(&self) -> Self {
        let carried_group = self
            .states
            .get(self.last_group as usize)
            .map(|&state| CarriedGroup { key: self.get_key(self.last_group).map(String::from), state });
        Self { carried_group, ..Self::new() }
    }

    pub fn group_count(&self) -> usize {
        self.keys.len()
    }

    /// Returns one field of the key of `group`, as it was first written.
    pub fn get_label(&self, group: Id, field: usize) -> &str {
        let id = self.keys.get(group)[field];
        if id == NONE { "" } else { self.labels[field].get_spelling(id) }
    }

    /// Returns the canonical text of each field of the key of `group`, which is comparable across batches.
    pub fn get_key(&self, group: Id) -> [&str; KEY_FIELD_COUNT] {
        std::array::from_fn(|field| get_label_key(self.get_label(group, field)))
    }

    /// Returns the size of the data that grows with the number of groups.
    pub fn count_bytes(&self) -> usize {
        let label_bytes: usize = self.labels.iter().map(LabelInterner::count_bytes).sum();
        self.keys.count_bytes() + label_bytes + size_of_val(&self.states[..])
    }

    /// Returns the group of each row of a non-empty `chunk`, whose action ids are `actions`.
    pub fn assign_groups(
        &mut self,
        chunk: &Chunk,
        actions: &[Id],
        schema: &ResolvedSchema,
        locator: &RowLocator,
    ) -> Result<Vec<GroupMembership>> {
        let field_columns = [
            &schema.player_columns[..],
            &schema.episode_columns,
            schema.file_column.as_slice(),
            &schema.scope_columns,
        ];
        let field_ids: [_; KEY_FIELD_COUNT] = std::array::from_fn(|field| {
            intern_row_labels(chunk, field_columns[field], &mut self.labels[field])
        });
        if let Some(row) = field_ids[EPISODE_FIELD].iter().position(|&id| id == NONE) {
            let error = Error::invalid_log("the episode id is empty", "set the episode id in every row");
            return Err(locator.add_location(error, row));
        }
        let requires_players = !schema.player_columns.is_empty()
            && !schema.episode_columns.is_empty()
            && !schema.has_format_column;
        let is_first_chunk = self.last_group == NONE;
        let mut memberships = Vec::with_capacity(actions.len());
        let mut group = self.last_group;
        // Consecutive rows usually have the same key, which is then interned only once.
        for (row, has_new_key) in find_key_changes(&field_ids, actions.len()).into_iter().enumerate() {
            let mut continues_episode = true;
            if has_new_key {
                let previous_group = group;
                group =
                    self.keys.intern(&field_ids.each_ref().map(|ids| ids.get(row).copied().unwrap_or(NONE)));
                continues_episode = (group as usize) < self.states.len() || self.open_group(group);
                if requires_players && self.has_player_gap(previous_group, group) {
                    return Err(locator.add_location(create_player_gap_error(), row));
                }
            }
            memberships.push(GroupMembership { group, continues_episode });
        }
        self.last_group = group;
        if schema.has_boundary_markers() {
            self.push_markers(chunk, actions, &mut memberships, schema, locator)?;
        }
        self.continues_previous_batch |= is_first_chunk && memberships[0].continues_episode;
        Ok(memberships)
    }

    /// Initializes the state of a new `group`, and returns whether it is the previous batch's last group.
    fn open_group(&mut self, group: Id) -> bool {
        let carried_state = self
            .carried_group
            .as_ref()
            .filter(|carried| group == 0 && carried.key == self.get_key(group))
            .map(|carried| carried.state);
        let initial_state = GroupState { marker: BoundaryMarker::default(), counter_value: f64::NAN };
        self.states.push(carried_state.unwrap_or(initial_state));
        carried_state.is_some()
    }

    /// Returns whether the groups of two consecutive rows are in the same game, and exactly one has a player.
    /// Such a gap in the player column would split an episode in two.
    fn has_player_gap(&self, previous_group: Id, group: Id) -> bool {
        let previous_key = match &self.carried_group {
            _ if previous_group != NONE => self.get_key(previous_group),
            Some(carried) => carried.key.each_ref().map(String::as_str),
            None => return false,
        };
        let key = self.get_key(group);
        key[EPISODE_FIELD..] == previous_key[EPISODE_FIELD..]
            && key[PLAYER_FIELD].is_empty() != previous_key[PLAYER_FIELD].is_empty()
    }

    /// Appends the markers of the rows of `chunk`, and clears `continues_episode` at each episode boundary.
    fn push_markers(
        &mut self,
        chunk: &Chunk,
        actions: &[Id],
        memberships: &mut [GroupMembership],
        schema: &ResolvedSchema,
        locator: &RowLocator,
    ) -> Result<()> {
        let start_flags = parse_row_flags(chunk, &schema.start_columns, schema, locator)?;
        let end_flags = parse_row_flags(chunk, &schema.end_columns, schema, locator)?;
        let mut counter_values = Vec::new();
        if let Some(column) = schema.counter_column.map(|index| &chunk.columns[index]) {
            let entry_values: Vec<_> =
                column.iter_texts().map(|text| parse_number(&text).unwrap_or(f64::NAN)).collect();
            counter_values = column.expand_to_rows(&entry_values);
        }
        self.markers.try_reserve(memberships.len())?;
        for (row, membership) in memberships.iter_mut().enumerate() {
            let state = &mut self.states[membership.group as usize];
            let counter_value = counter_values.get(row).copied().unwrap_or(f64::NAN);
            let marker = BoundaryMarker {
                starts_episode: start_flags[row] || counter_value < state.counter_value,
                ends_episode: end_flags[row],
                has_action: actions[row] != NONE,
            };
            membership.continues_episode &= marker.continues_from(state.marker);
            state.marker = marker.inherit_end(state.marker);
            if !counter_value.is_nan() {
                state.counter_value = counter_value;
            }
            // The first row of a batch may be a final state whose end flag is in the previous batch.
            self.markers.push(if self.markers.is_empty() { state.marker } else { marker });
        }
        Ok(())
    }
}

/// Returns, for each row, whether it is the first row or differs from the previous row in a key field.
fn find_key_changes(field_ids: &[Vec<Id>], row_count: usize) -> Vec<bool> {
    let mut changes = vec![false; row_count];
    changes[0] = true;
    for ids in field_ids {
        for (has_changed, [previous_id, id]) in changes[1..].iter_mut().zip(ids.array_windows()) {
            *has_changed |= previous_id != id;
        }
    }
    changes
}

fn create_player_gap_error() -> Error {
    let hint = Hint::from("set the player in every row, or for a log without players, pass ")
        .add_text_option("player", "")
        .add_text(" and list the column in ")
        .add_option("ignore");
    Error::invalid_log("the player is empty in only some rows of an episode", hint)
}

/// Returns, for each row of `chunk`, whether any of the flag `columns` is true.
fn parse_row_flags(
    chunk: &Chunk,
    columns: &[usize],
    schema: &ResolvedSchema,
    locator: &RowLocator,
) -> Result<Vec<bool>> {
    let mut row_flags = vec![false; chunk.row_count()];
    for &column_index in columns {
        let column = &chunk.columns[column_index];
        let entry_flags = locator.convert_entries(column, |text| {
            schema.parse_marker(column_index, text).ok_or_else(|| {
                let name = quote_text(&schema.column_names[column_index]);
                Error::invalid_log(
                    format!("the column {name} marks episode boundaries, but holds {}", quote_text(text)),
                    Hint::from("write true or false in that column, or fill it only in the last row of each episode and name it in ")
.add_option("end").add_text(", or pass ").add_text_option("end", ""),
                )
            })
        })?;
        for (row_flag, &code) in row_flags.iter_mut().zip(&column.codes) {
            *row_flag |= entry_flags[code as usize];
        }
    }
    Ok(row_flags)
}
