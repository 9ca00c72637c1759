//! The rules that decide which of the remaining columns are features, and which are ambiguous.

use hashbrown::HashMap;
use wm_core::error::{Diagnostic, Hint, format_name_list, quote_text};
use wm_core::ids::Id;
use wm_core::schema::Role;
use wm_core::slices::count_ids;

use crate::inference::names::{
    END_FLAG_NAMES, LEAKAGE_NAMES, has_leakage_word, has_outcome_word, is_counter_name, is_id_name,
    is_unnamed, matches_name,
};
use crate::inference::proposal::{ExclusionReason, Proposal};
use crate::inference::role_columns::RoleColumns;
use crate::inference::sample::{InferenceSample, MIN_SAMPLE_ROWS};
use crate::questions::Question;

/// The minimum number of steps for concluding that a column is derived from the action.
const MIN_DERIVATION_STEPS: usize = 50;
/// The minimum number of those steps that differ from the majority.
const MIN_MINORITY_STEPS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Feature,
    Measurement,
    /// The column is reserved or blank, and is omitted without a warning.
    Skipped,
    Excluded(ExclusionReason),
    /// The column may follow from the action, for this reason.
    Ambiguous(&'static str),
    /// Like `Ambiguous`, but a written log may have such a feature without a `FORMAT_COLUMN`.
    Suspicious(&'static str),
}

/// Applies the rules that examine `column` alone.
pub fn judge_column(sample: &InferenceSample, columns: &RoleColumns, column: usize) -> Verdict {
    let name = &sample.names[column];
    let cells = &sample.columns[column];
    let mut action_columns = columns[Role::Action].iter().copied();
    let is_empty = !cells.codes.is_empty() && cells.count_nonempty_cells() == 0;
    if name.starts_with('_') || name.is_empty() && is_empty {
        Verdict::Skipped
    } else if is_unnamed(name) {
        Verdict::Excluded(ExclusionReason::Unnamed)
    } else if matches_name(name, LEAKAGE_NAMES)
        || matches_name(name, END_FLAG_NAMES)
        || columns[Role::End].contains(&column)
    {
        Verdict::Excluded(ExclusionReason::Leakage)
    } else if sample.find_clock_parser(column, &columns.list_group_keys()).is_some() {
        Verdict::Excluded(ExclusionReason::Time)
    } else if cells.is_nearly_unique() && !cells.is_measurement(name) {
        Verdict::Excluded(ExclusionReason::NearlyUnique)
    } else if action_columns.clone().any(|action_column| has_leakage_word(name, &sample.names[action_column]))
    {
        Verdict::Ambiguous("named after the action or its result")
    } else if action_columns.any(|action_column| cells.is_copy_of(&sample.columns[action_column])) {
        Verdict::Ambiguous("equal to the action")
    } else if is_empty && sample.row_count >= MIN_SAMPLE_ROWS {
        Verdict::Excluded(ExclusionReason::Empty)
    } else if has_outcome_word(name) {
        Verdict::Suspicious("named after the action or its result")
    } else if cells.is_nearly_unique() {
        Verdict::Measurement
    } else {
        Verdict::Feature
    }
}

/// Returns whether `get_output` is a function of `inputs` on `rows`. `inputs` are ids below their count.
fn is_function<T: Copy + PartialEq>(
    rows: &[usize],
    inputs: &[usize],
    get_output: impl Fn(usize) -> T,
) -> bool {
    let mut outputs = vec![None; inputs.len()];
    rows.iter().all(|&row| *outputs[inputs[row]].get_or_insert(get_output(row)) == get_output(row))
}

fn is_constant<T: PartialEq>(rows: &[usize], get_value: impl Fn(usize) -> T) -> bool {
    rows.iter().all(|&row| get_value(row) == get_value(rows[0]))
}

/// Returns the number of `rows` whose action is not the most frequent one for their `get_key`.
fn count_errors(rows: &[usize], actions: &[usize], get_key: impl Fn(usize) -> u32) -> usize {
    let mut pair_counts = HashMap::<_, usize>::new();
    let mut max_counts = HashMap::<_, usize>::new();
    for &row in rows {
        let pair_count = pair_counts.entry((get_key(row), actions[row])).or_default();
        *pair_count += 1;
        let max_count = max_counts.entry(get_key(row)).or_default();
        *max_count = (*max_count).max(*pair_count);
    }
    rows.len() - max_counts.values().sum::<usize>()
}

/// Returns the verdict on each of `candidates`. `is_foreign` adds the rules that only narrow a proposal.
pub fn judge_columns(
    sample: &InferenceSample,
    columns: &RoleColumns,
    candidates: &[usize],
    is_foreign: bool,
) -> Vec<Verdict> {
    let mut verdicts: Vec<_> =
        candidates.iter().map(|&column| judge_column(sample, columns, column)).collect();
    let steps = sample.list_step_rows(&columns[Role::Action]);
    let actions = sample.compute_group_ids(&columns[Role::Action]);
    let step_actions: Vec<_> = steps.iter().map(|&row| actions[row] as Id).collect();
    let max_action_count = count_ids(&step_actions, actions.len()).into_iter().max().unwrap_or(0);
    let baseline_error_count = steps.len() - max_action_count as usize;
    // If most actions occur once, or nearly all steps have one action, a column is their function by chance.
    let has_evidence = steps.len() >= MIN_DERIVATION_STEPS
        && actions.iter().all(|&action| action * 2 < steps.len())
        && baseline_error_count >= MIN_MINORITY_STEPS;
    let mut derived_indices = Vec::new();
    for (index, &column) in candidates.iter().enumerate() {
        let cells = &sample.columns[column];
        let name = &sample.names[column];
        if !matches!(verdicts[index], Verdict::Feature | Verdict::Measurement) || is_counter_name(name) {
            continue;
        }
        let get_code = |row: usize| cells.codes[row];
        let empty_code = cells.labels.find("");
        let is_empty = |row| Some(get_code(row)) == empty_code;
        let has_enough_steps =
            |expected| steps.iter().filter(|&&row| is_empty(row) == expected).count() >= MIN_MINORITY_STEPS;
        if is_foreign && is_id_name(name) {
            verdicts[index] = Verdict::Ambiguous("an id");
        } else if !has_evidence || is_constant(&steps, get_code) {
            continue;
        } else if empty_code.is_some()
            && has_enough_steps(true)
            && has_enough_steps(false)
            && is_function(&steps, &actions, is_empty)
        {
            verdicts[index] = Verdict::Suspicious("non-empty for only some actions");
        } else if is_function(&steps, &actions, get_code) {
            derived_indices.push(index);
        } else if is_foreign
            && cells.labels.len() * 5 <= steps.len()
            && count_errors(&steps, &actions, get_code) * 10 < baseline_error_count
        {
            verdicts[index] = Verdict::Ambiguous("nearly equivalent to the action");
        }
    }
    let derived_columns: Vec<_> = derived_indices.iter().map(|&index| candidates[index]).collect();
    if is_foreign || is_function(&steps, &sample.compute_group_ids(&derived_columns), |row| actions[row]) {
        for index in derived_indices {
            verdicts[index] = Verdict::Suspicious("a function of the action");
        }
    }
    verdicts
}

/// Sets the features and measurements of `proposal`, and asks for them if `is_foreign` or if one is ambiguous.
pub fn infer_features(proposal: &mut Proposal, sample: &InferenceSample, is_foreign: bool) {
    let Proposal { options, columns, .. } = &*proposal;
    let find_columns =
        |names: Vec<&String>| Vec::from_iter(names.into_iter().filter_map(|name| sample.find_column(name)));
    // A column with bins, or that is listed as a measurement, is a feature unless it only has another use.
    let selected_columns =
        find_columns(options.bins.keys().chain(options.measurements.iter().flatten()).collect());
    let mut used_columns =
        columns.list(&[Role::Action, Role::Episode, Role::Scope, Role::Player, Role::Start, Role::Legal]);
    used_columns.extend(columns[Role::OrderBy].iter().filter(|column| !selected_columns.contains(column)));
    used_columns.extend(find_columns(options.after.iter().collect()).iter().chain(&columns.ignored));
    let candidates: Vec<_> = sample.iter_columns_except(&used_columns).collect();
    let exported_features = sample.format.as_ref().map_or(&[][..], |format| &format.features);

    let mut features = Vec::new();
    let mut measurements = Vec::new();
    let mut ambiguous_columns = Vec::new();
    let verdicts = judge_columns(sample, columns, &candidates, is_foreign);
    // A written log has no excluded column.
    let has_exclusion =
        verdicts.iter().any(|verdict| matches!(verdict, Verdict::Excluded(_) | Verdict::Ambiguous(_)));
    proposal.is_lenient &= !has_exclusion;
    for (column, verdict) in candidates.into_iter().zip(verdicts) {
        let name = sample.names[column].clone();
        let is_selected =
            selected_columns.contains(&column) && verdict != Verdict::Excluded(ExclusionReason::Leakage);
        match verdict {
            _ if features.contains(&name) => continue,
            _ if is_selected || exported_features.iter().any(|feature| feature.name == name) => {}
            Verdict::Skipped => continue,
            Verdict::Feature => {}
            Verdict::Measurement => measurements.push(name.clone()),
            Verdict::Suspicious(reason) if proposal.is_lenient && !is_foreign => {
                measurements.extend(sample.columns[column].is_nearly_unique().then(|| name.clone()));
                proposal.warnings.push(create_leakage_warning(&name, reason));
            }
            Verdict::Excluded(ExclusionReason::Empty) if sample.may_exceed_head => {
                proposal.undecided_features.push(name.clone());
            }
            Verdict::Excluded(reason) => {
                proposal.excluded_columns.push((name, <&str>::from(reason).into()));
                continue;
            }
            Verdict::Ambiguous(reason) | Verdict::Suspicious(reason) => {
                proposal.excluded_columns.push((name.clone(), reason.into()));
                ambiguous_columns.push((name, reason));
                continue;
            }
        }
        features.push(name);
    }
    if proposal.options.measurements.is_some() {
        measurements.clear();
    }
    if is_foreign || !ambiguous_columns.is_empty() {
        let mut certain_features = features.clone();
        certain_features.retain(|name| !proposal.undecided_features.contains(name));
        let question = create_features_question(certain_features, &ambiguous_columns);
        proposal.questions.push(Question { measurements: measurements.clone(), ..question });
    }
    proposal.options.features = Some(features);
    proposal.options.measurements.get_or_insert(measurements);
}

fn create_leakage_warning(name: &str, reason: &str) -> Diagnostic {
    let hint = Hint::from("if it is known only after the action, pass ").add_list_option("ignore", [name]);
    Diagnostic::new(format!("the feature {} is {reason}", quote_text(name)), hint)
}

/// Returns the question that proposes `features`. `ambiguous_columns` are the withheld names, with reasons.
pub fn create_features_question(features: Vec<String>, ambiguous_columns: &[(String, &str)]) -> Question {
    let mut reason = String::from("list only the columns whose values were known before the action");
    let mut columns = ambiguous_columns.to_vec();
    columns.sort_by_key(|&(_, reason)| reason);
    for group in columns.chunk_by(|(_, left_reason), (_, right_reason)| left_reason == right_reason) {
        let names = format_name_list(group.iter().map(|(name, _)| name));
        reason += &format!("; omitted as {}: {names}", group[0].1);
    }
    Question::new("features", Some(features), reason)
}
