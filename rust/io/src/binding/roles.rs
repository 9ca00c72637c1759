//! Selection of the column of each role, and of the way in which its cells are parsed.

use wm_core::bins::is_missing;
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::schema::Role;

use crate::binding::legal_actions::detect_mask;
use crate::cells::flags::parse_flag;
use crate::inference::{ColumnSample, InferenceSample, Proposal};
use crate::resolved_schema::{Checks, LegalColumn, ResolvedSchema, SortColumn};
use crate::table::reserved_columns::{OUTCOME_COLUMN, SCORE_COLUMN};

/// Returns an error if the options give the action's column a second role, or give a role too many columns.
pub fn check_role_conflicts(sample: &InferenceSample, proposal: &Proposal) -> Result<()> {
    let Proposal { options, columns, .. } = proposal;
    let feature_columns =
        sample.require_columns("features", options.features.as_deref().unwrap_or_default())?;
    for column in &columns[Role::Action] {
        let name = quote_text(&sample.names[*column]);
        if feature_columns.contains(column) {
            let hint = Hint::from("remove the column from ").add_option("features");
            return Err(Error::invalid_argument(
                format!("{name} is the action, so it cannot be a feature"),
                hint,
            ));
        }
        if columns.list(&[Role::Episode, Role::Scope, Role::Player, Role::Legal]).contains(column) {
            let hint = "use a different column for each role";
            return Err(Error::invalid_argument(format!("the column {name} is given two roles"), hint));
        }
    }
    if let Some(&role) = [Role::Legal, Role::Counter].iter().find(|&&role| columns[role].len() > 1) {
        let hint = Hint::from("pass one column as ").add_option(role.into());
        return Err(Error::invalid_argument(
            format!("several columns are given as {}", <&str>::from(role)),
            hint,
        ));
    }
    Ok(())
}

/// Returns a schema with the roles of `proposal` and with `checks`, but without features.
pub fn bind_roles(
    sample: &InferenceSample,
    proposal: &Proposal,
    mut checks: Checks,
) -> Result<ResolvedSchema> {
    let Proposal { options, columns, .. } = proposal;
    let mut resolved = ResolvedSchema {
        has_format_column: sample.format.is_some(),
        may_exceed_head: sample.may_exceed_head,
        is_file: options.is_file,
        roles: options.schema.clone(),
        time_format: sample.time_format.clone(),
        ..ResolvedSchema::default()
    };
    resolved.action_columns = resolved.select_columns(&columns[Role::Action]);
    resolved.episode_columns = resolved.select_columns(&columns[Role::Episode]);
    resolved.scope_columns = resolved.select_columns(&columns[Role::Scope]);
    resolved.player_columns = resolved.select_columns(&columns[Role::Player]);
    resolved.start_columns = resolved.select_columns(&columns[Role::Start]);
    resolved.counter_column = resolved.select_columns(&columns[Role::Counter]).pop();
    resolved.end_columns = resolved.select_columns(&columns[Role::End]);
    resolved.file_column = columns.file.map(|column| resolved.select_column(column));
    resolved.outcome_column = sample.find_column(OUTCOME_COLUMN).map(|column| resolved.select_column(column));
    resolved.score_column = sample.find_column(SCORE_COLUMN).map(|column| resolved.select_column(column));
    for &column in &columns[Role::End] {
        if proposal.is_given(Role::End) && marks_by_presence(&sample.columns[column]) {
            let column = resolved.select_column(column);
            resolved.presence_columns.push(column);
        }
    }
    resolved.has_shared_ends = has_shared_ends(sample, proposal, &resolved);
    if let Some(&column) = columns[Role::Legal].first() {
        let is_mask = detect_mask(sample, column, &columns[Role::Action])?;
        resolved.legal_column = Some(LegalColumn { column: resolved.select_column(column), is_mask });
    }
    for &column in &columns[Role::OrderBy] {
        let parser = sample.infer_key_parser(column)?;
        let is_absolute = sample.has_absolute_times(column, &parser);
        let column = resolved.select_column(column);
        resolved.order_by.push(SortColumn { column, parser, is_absolute });
    }
    for checked_column in &mut checks.columns {
        checked_column.sort_column.column = resolved.select_column(checked_column.sort_column.column);
    }
    checks.scope_columns = resolved.select_columns(&checks.scope_columns);
    Ok(ResolvedSchema { checks, ..resolved })
}

/// Returns whether an end column marks rows by being filled, rather than by flags. If it is empty in most
/// rows, even a 0 is such a mark, as in a column of the winner's number.
fn marks_by_presence(cells: &ColumnSample) -> bool {
    let filled_count = cells.iter_cells().filter(|cell| !is_missing(cell)).count();
    let has_false_value = cells.iter_nonempty_labels().any(|label| parse_flag(label) == Some(false));
    if cells.is_flag_column() && filled_count > 0 {
        has_false_value && filled_count * 2 < cells.codes.len()
    } else {
        filled_count < cells.codes.len()
    }
}

/// Returns whether one row marks the end of a game for all its players, as the last shot of a rally does.
///
/// That holds if the players take turns, the game's id is used again after a mark, and most marks are not
/// adjacent to another player's. Without ids or opponent features, the players are independent.
fn has_shared_ends(sample: &InferenceSample, proposal: &Proposal, resolved: &ResolvedSchema) -> bool {
    let Proposal { options, columns, .. } = proposal;
    let are_players_related = !options.schema.opponent.is_empty() || !columns[Role::Episode].is_empty();
    if !are_players_related || columns[Role::Player].is_empty() || columns[Role::End].is_empty() {
        return false;
    }
    let is_marked = |row: usize| {
        columns[Role::End].iter().zip(&resolved.end_columns).any(|(&column, &selected_column)| {
            let cells = &sample.columns[column];
            resolved.parse_marker(selected_column, cells.labels.get(cells.codes[row])) == Some(true)
        })
    };
    let players = sample.compute_group_ids(&columns[Role::Player]);
    let reuses_ids = sample
        .list_row_pairs(&columns.list_group_keys())
        .iter()
        .any(|pair| is_marked(pair.previous) && !is_marked(pair.current));
    let mut row_pairs = sample.list_row_pairs(&columns.list_game_keys());
    let pair_count = row_pairs.len();
    row_pairs.retain(|pair| players[pair.previous] != players[pair.current]);
    let joint_mark_count =
        row_pairs.iter().filter(|pair| is_marked(pair.previous) && is_marked(pair.current)).count();
    let mark_count = (0..sample.row_count).filter(|&row| is_marked(row)).count();
    reuses_ids && row_pairs.len() * 2 >= pair_count && joint_mark_count * 4 < mark_count
}

/// Records the names and notations of the selected columns. A second column with a selected name is an error
/// unless it has the same cells, which assembly verifies for the rows after the sample.
pub fn finish_selection(resolved: &mut ResolvedSchema, sample: &InferenceSample) -> Result<()> {
    for (index, column) in resolved.table_indices.clone().into_iter().enumerate() {
        let name = &sample.names[column];
        for duplicate in
            (0..sample.names.len()).filter(|&other| other != column && sample.names[other] == *name)
        {
            if !sample.columns[duplicate].iter_cells().eq(sample.columns[column].iter_cells()) {
                return Err(Error::invalid_log(
                    format!("two columns are named {}", quote_text(name)),
                    "rename or remove one",
                ));
            }
            let duplicate = resolved.select_column(duplicate);
            resolved.duplicate_columns.push([index, duplicate]);
        }
    }
    resolved.column_names = sample.list_names(&resolved.table_indices);
    resolved.notations =
        resolved.table_indices.iter().map(|&column| sample.columns[column].notation).collect();
    Ok(())
}
