//! The questions for a *foreign* table: one that is not in the documented layout, and has a column without
//! a role. Its conventional names are only proposals.

use wm_core::bins::parse_number;
use wm_core::error::{Hint, quote_text};
use wm_core::schema::Role;

use crate::inference::features::{Verdict, judge_column};
use crate::inference::names::{
    DURATION_WORDS, LITERAL_ACTION_NAMES, has_word, is_action_like_name, is_flag_name, is_unnamed,
    matches_name, may_have_conventional_role,
};
use crate::inference::proposal::{ExclusionReason, Proposal};
use crate::inference::sample::InferenceSample;
use crate::questions::Question;

pub fn is_foreign_table(proposal: &Proposal, sample: &InferenceSample) -> bool {
    use ExclusionReason::{Empty, Time, Unnamed};
    let columns = &proposal.columns;
    let is_documented = |&column: &usize| matches_name(&sample.names[column], LITERAL_ACTION_NAMES);
    let lacks_role = |column| match judge_column(sample, columns, column) {
        Verdict::Excluded(Empty) => sample.may_exceed_head,
        verdict => !matches!(verdict, Verdict::Skipped | Verdict::Excluded(Time | Unnamed)),
    };
    sample.format.is_none()
        && !columns[Role::Action].iter().any(is_documented)
        && (!proposal.questions.is_empty()
            || sample.iter_columns_except(&columns.list_used()).any(lacks_role))
}

/// Asks for the action. A column is proposed if it alone has an action-like name, or is the only candidate.
pub fn ask_for_action(proposal: &mut Proposal, sample: &InferenceSample) {
    let names = &sample.names;
    let mut candidates: Vec<_> = sample.iter_columns_except(&proposal.columns.list_unavailable()).collect();
    candidates.retain(|&column| !sample.columns[column].codes.is_empty() && !names[column].starts_with('_'));
    let nested_columns: Vec<_> =
        candidates.iter().copied().filter(|&column| names[column].starts_with("action.")).collect();
    candidates.retain(|&column| {
        let has_other_role = may_have_conventional_role(&names[column]) || is_flag_name(&names[column]);
        !has_other_role
            && !sample.columns[column].is_nearly_unique()
            && sample.find_time_parser(column).is_none()
    });
    if candidates.iter().any(|&column| is_action_like_name(&names[column])) {
        candidates.retain(|&column| is_action_like_name(&names[column]));
    }
    let is_value = |&column: &usize| {
        let name = &names[column];
        parse_number(name).is_some() || !name.is_empty() && sample.columns[column].labels.find(name).is_some()
    };
    let mut reason = String::from("no column is named \"action\"");
    let mut columns = (candidates.len() == 1).then_some(candidates);
    if sample.row_count == 1 && sample.find_column("action.0").is_some() {
        proposal.notes.push("If each object is a column, use Log.from_frame(pandas.read_json(path)).".into());
    } else if nested_columns.len() > 1 {
        columns = Some(nested_columns);
    } else if let Some(column) = (0..names.len()).find(is_value) {
        let name = quote_text(&names[column]);
        reason += &format!(", and {name} may be a cell value; if the header is missing, add one");
        columns = None;
    }
    proposal.ask(sample, Role::Action, columns, reason);
}

/// Asks to confirm the conventional action column, and the flags that would cut given episodes. Also adds the
/// notes on the optional roles.
pub fn confirm_conventional_roles(proposal: &mut Proposal, sample: &InferenceSample) {
    let is_action_open = proposal.questions.is_empty();
    let has_given_episodes = proposal.is_given(Role::Episode);
    for (role, is_open) in
        [(Role::Action, is_action_open), (Role::Start, has_given_episodes), (Role::End, has_given_episodes)]
    {
        if is_open && !proposal.is_given(role) && !proposal.columns[role].is_empty() {
            let reason = "only the column's name suggests this role".into();
            proposal.ask(sample, role, Some(proposal.columns[role].clone()), reason);
        }
    }
    let mut note = Hint::from(format!("The columns are {}. Other options:", sample.format_names()));
    for (option, effect) in [
        ("player", "names the column that identifies the player"),
        ("after", "lags columns that are known only after the action"),
        ("order_by", "sorts rows that are not in order"),
    ] {
        note = note.add_text("\n  ").add_option(option).add_text(format!(" {effect}"));
    }
    proposal.notes.push(note.add_text(
        "\nIf a row is not one step, reshape the table with Polars or pandas, for Log.from_frame or \
         Log.from_sequences.",
    ));
}

/// Asks for the order if a column of any name decreases by 1 in most steps, and none increases so. Such a
/// column is either a countdown or the counter of a reversed table, so there is no proposal.
pub fn ask_about_descending_column(proposal: &mut Proposal, sample: &InferenceSample) {
    let row_pairs = sample.list_row_pairs(&proposal.columns.list_game_keys());
    let changes_by = |column: usize, difference: f64| {
        let name = &sample.names[column];
        let Some(values) = sample.columns[column].parse_numbers() else { return false };
        let steps =
            row_pairs.iter().filter(|pair| values[pair.current] - values[pair.previous] == difference);
        steps.count() * 3 > row_pairs.len() * 2 && !has_word(name, DURATION_WORDS) && !is_unnamed(name)
    };
    let candidates: Vec<_> = sample.iter_columns_except(&proposal.columns.list_used()).collect();
    if proposal.options.schema.order_by.is_none()
        && !candidates.iter().any(|&column| changes_by(column, 1.0))
        && let Some(&column) = candidates.iter().find(|&&column| changes_by(column, -1.0))
    {
        let name = quote_text(&sample.names[column]);
        let reason = format!("{name} decreases by 1 in most steps, so the rows may be reversed");
        let question = Question::new(Role::OrderBy, None, reason);
        proposal.questions.push(question.allow_empty_answer("if they are in order"));
    }
}
