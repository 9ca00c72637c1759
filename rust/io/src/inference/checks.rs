//! Selection of the columns against which assembly checks the row order and the episode ids.

use std::cmp::Ordering;

use wm_core::bins::parse_number;
use wm_core::error::{Hint, quote_text};
use wm_core::schema::Role;

use crate::cells::sort_keys::{DAY_FIRST, SortKeyParser};
use crate::inference::names::{
    AMBIGUOUS_SCOPE_NAMES, SCOPE_NAMES, STEP_NUMBER_NAMES, TIMESTAMP_WORDS, has_time_prefix, has_word,
    is_counter_name, is_id_name, matches_name,
};
use crate::inference::proposal::Proposal;
use crate::inference::sample::{InferenceSample, has_digit};
use crate::questions::Question;
use crate::resolved_schema::{CheckedColumn, Checks, RestartCheck, Severity, SortColumn};

/// Returns the checks for the table of `proposal`, with indices into the table's header. Adds a question if
/// the sample shows that the order cannot be checked, or is not sufficient for opponent features.
pub fn select_checks(proposal: &mut Proposal, sample: &InferenceSample) -> Checks {
    let columns = &proposal.columns;
    let group_columns = columns.list_group_keys();
    let is_unordered = proposal.options.schema.order_by.is_none();
    let mut checks = Checks {
        scope_severity: Severity::error_unless(proposal.is_given(Role::Episode)),
        episode_order_severity: Severity::error_unless(proposal.is_lenient),
        ..Checks::default()
    };
    let mut used_columns = columns.list_assigned();
    if sample.format.is_none() && !columns[Role::Episode].is_empty() {
        let candidates = sample.iter_columns_except(&used_columns);
        checks
            .scope_columns
            .extend(candidates.filter(|&column| may_be_scope(sample, column, &group_columns)));
    }
    // `order_by=""` turns off the checks of the order.
    if !is_unordered && columns[Role::OrderBy].is_empty() {
        return checks;
    }
    // Sort keys that are constant within episodes leave the rows of each in the table's order.
    let count_pairs = |columns: &[usize]| sample.list_row_pairs(&[&group_columns, columns].concat()).len();
    let keeps_row_order = is_unordered || count_pairs(&columns[Role::OrderBy]) == count_pairs(&[]);
    used_columns.retain(|column| !columns[Role::OrderBy].contains(column));
    for column in sample.iter_columns_except(&used_columns) {
        // A time that is a given feature may be a countdown.
        let parser = sample.find_clock_parser(column, &group_columns);
        let Some(parser) = parser.filter(|_| !columns.features.contains(&column)) else {
            checks.columns.extend(check_counter(proposal, sample, column, keeps_row_order));
            continue;
        };
        let is_absolute = sample.has_absolute_times(column, &parser);
        if is_absolute {
            checks.time_column.get_or_insert_with(|| sample.names[column].clone());
        }
        if is_unordered {
            let sort_column = SortColumn { column, parser, is_absolute };
            checks.columns.push(CheckedColumn { sort_column, order: Some(Severity::Error), restart: None });
        }
    }
    let mut order_columns = checks.columns.iter().filter(|checked| checked.order.is_some()).peekable();
    let question = match order_columns.peek() {
        _ if !is_unordered => None,
        None => ask_for_time_format(proposal, sample),
        Some(_) if proposal.options.schema.opponent.is_empty() => None,
        Some(_) => {
            order_columns.find_map(|checked| ask_for_turn_order(proposal, sample, &checked.sort_column))
        }
    };
    proposal.questions.extend(question);
    checks
}

/// Returns a question if an unused column is named like a timestamp, but holds neither times nor numbers.
fn ask_for_time_format(proposal: &Proposal, sample: &InferenceSample) -> Option<Question> {
    sample.iter_columns_except(&proposal.columns.list_unavailable()).find_map(|column| {
        let name = Some(&sample.names[column]).filter(|name| has_word(name, TIMESTAMP_WORDS))?;
        let cell = sample.columns[column].iter_nonempty_labels().find(|cell| has_digit(cell))?;
        let [name, quoted_cell] = [name, cell].map(quote_text);
        let reason =
            format!("the row order cannot be checked, because {name} holds times such as {quoted_cell}");
        let alternative =
            Hint::from("pass ").add_text_option("order_by", "").add_text(" if the rows are in order");
        parse_number(cell)
            .is_none()
            .then(|| Question { alternative, ..Question::new("time_format", None, reason) })
    })
}

/// Returns a question unless `sort_column` is constant or strictly increasing within games. Otherwise, a row
/// above a player's may be simultaneous or later, and an opponent feature would leak it.
fn ask_for_turn_order(
    proposal: &Proposal,
    sample: &InferenceSample,
    sort_column: &SortColumn,
) -> Option<Question> {
    let SortColumn { column, parser, .. } = sort_column;
    let keys: Vec<_> = sample.columns[*column].iter_cells().map(|cell| parser.parse_cell(cell)).collect();
    let row_pairs = sample.list_row_pairs(&proposal.columns.list_game_keys());
    let mut orderings = row_pairs.iter().map(|pair| keys[pair.previous].cmp(&keys[pair.current]));
    if orderings.clone().all(Ordering::is_lt) || orderings.all(Ordering::is_eq) {
        return None;
    }
    let reason = "an opponent's row counts as earlier only if it is earlier in this column".into();
    let question = Question::new(Role::OrderBy, Some(sample.list_names(&[*column])), reason);
    Some(question.allow_empty_answer("if each player saw every preceding row"))
}

/// Returns the checks for `column`, if it holds numbers and is named like a counter or a time.
fn check_counter(
    proposal: &Proposal,
    sample: &InferenceSample,
    column: usize,
    keeps_row_order: bool,
) -> Option<CheckedColumn> {
    let name = &sample.names[column];
    let is_feature = proposal.columns.features.contains(&column);
    let is_counter = is_counter_name(name) && !sample.columns[column].has_fractions();
    if !is_counter && (is_feature || !has_time_prefix(name)) {
        return None;
    }
    let values = sample.columns[column].parse_numbers().filter(|values| !values.is_empty())?;
    let columns = &proposal.columns;
    let group_columns = columns.list_group_keys();
    let is_step_number = matches_name(name, STEP_NUMBER_NAMES);
    let has_ids = !columns[Role::Episode].is_empty();

    let is_distinct = sample.list_row_pairs(&[&group_columns[..], &[column]].concat()).is_empty();
    let row_pairs = sample.list_row_pairs(&group_columns);
    let never_increases = row_pairs.iter().all(|pair| values[pair.current] <= values[pair.previous]);
    // A row number is in order however the episodes' rows are, so it is no evidence.
    let is_row_number = has_ids
        && values.is_sorted_by(|previous, value| previous < value)
        && row_pairs.len() + 1 < values.len();
    let checks_order = keeps_row_order
        && !is_row_number
        && if is_counter {
            is_distinct || never_increases
        } else {
            is_distinct && !sample.is_countdown(column, &group_columns, &SortKeyParser::Numbers)
        };
    let order_severity = Severity::error_unless(
        is_feature || proposal.is_given(Role::OrderBy) || proposal.is_lenient && !(is_step_number && has_ids),
    );

    let checks_restarts = is_counter
        && values.iter().all(|&value| value >= values[0])
        && !columns.has_boundary_markers()
        && (has_ids || !proposal.is_given(Role::Episode))
        && (proposal.options.is_explicit
            || !proposal.is_given(Role::Counter) && !proposal.is_given(Role::End));
    let restart = checks_restarts.then(|| RestartCheck {
        initial_key: SortKeyParser::Numbers.parse_cell(sample.columns[column].labels.get(0))[DAY_FIRST],
        requires_reused_id: has_ids && !is_step_number,
        severity: Severity::error_unless(proposal.is_lenient || proposal.is_given(Role::Episode)),
    });
    let sort_column = SortColumn { column, parser: SortKeyParser::Numbers, is_absolute: false };
    (checks_order || checks_restarts).then_some(CheckedColumn {
        sort_column,
        order: checks_order.then_some(order_severity),
        restart,
    })
}

/// Returns whether `column` is named like an id, and is constant within each run of adjacent rows of one
/// group. Unless the column has one of `SCOPE_NAMES`, at least half of the rows must also continue a run.
fn may_be_scope(sample: &InferenceSample, column: usize, group_columns: &[usize]) -> bool {
    let name = &sample.names[column];
    let codes = &sample.columns[column].codes;
    if codes.is_empty() || !is_id_name(name) && !matches_name(name, AMBIGUOUS_SCOPE_NAMES) {
        return false;
    }
    let group_ids = sample.compute_group_ids(group_columns);
    let mut continuing_rows = (1..codes.len()).filter(|&row| group_ids[row] == group_ids[row - 1]);
    (matches_name(name, SCOPE_NAMES) || continuing_rows.clone().count() * 2 >= codes.len())
        && continuing_rows.all(|row| codes[row] == codes[row - 1])
}
