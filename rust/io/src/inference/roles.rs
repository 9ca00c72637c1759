//! The entry point of inference, which decides by the table's layout whether roles are inferred or asked for.

use strum::VariantArray;
use wm_core::error::Result;
use wm_core::schema::{MissingAction, Role};

use crate::inference::boundaries::{infer_boundaries, propose_episode};
use crate::inference::features::infer_features;
use crate::inference::foreign_tables::{
    ask_about_descending_column, ask_for_action, confirm_conventional_roles, is_foreign_table,
};
use crate::inference::names::ACTION_NAMES;
use crate::inference::proposal::Proposal;
use crate::inference::role_columns::RoleColumns;
use crate::inference::sample::InferenceSample;
use crate::options::ReadOptions;
use crate::questions::Question;
use crate::table::reserved_columns::LEGAL_COLUMN;

/// Completes `options` for the table of `sample`. If rows without an action are skipped, they are removed
/// from `sample`.
pub fn infer_roles(sample: &mut InferenceSample, options: ReadOptions) -> Result<Proposal> {
    let names: Vec<_> = sample.names.iter().filter(|name| !name.starts_with('_')).collect();
    let has_export_order = matches!(names[..], [first, .., last] if first == "episode" && last == "action");
    let is_trained = options.model_features.is_some();
    let is_lenient = has_export_order || options.has_model_without_roles();
    let columns = RoleColumns::new(sample, &options)?;
    let mut proposal = Proposal { columns, options, is_lenient, ..Proposal::default() };
    proposal.assign(sample, Role::Legal, sample.find_column(LEGAL_COLUMN));
    if proposal.options.is_explicit {
        close_optional_roles(&mut proposal);
    } else {
        assign_format_roles(&mut proposal, sample)?;
        infer_action(&mut proposal, sample);
    }
    if proposal.options.schema.skips_missing_actions() && !proposal.columns[Role::Action].is_empty() {
        sample.retain_rows(&sample.list_step_rows(&proposal.columns[Role::Action]));
    }
    if proposal.options.is_explicit {
        return Ok(proposal);
    }
    infer_boundaries(&mut proposal, sample);
    let is_foreign = !is_trained && is_foreign_table(&proposal, sample);
    if is_foreign {
        confirm_conventional_roles(&mut proposal, sample);
    }
    propose_episode(&mut proposal, sample, is_foreign);
    if !proposal.options.has_explicit_features() {
        infer_features(&mut proposal, sample, is_foreign);
        if is_foreign {
            ask_about_descending_column(&mut proposal, sample);
        }
    }
    Ok(proposal)
}

/// Gives no columns to the roles that explicit options omit, and asks for the required ones.
fn close_optional_roles(Proposal { options, questions, columns, .. }: &mut Proposal) {
    let required_options = [
        ("action", !columns[Role::Action].is_empty()),
        ("episode", options.schema.episode.is_some()),
        ("features", options.has_explicit_features()),
    ];
    for (option, _) in required_options.into_iter().filter(|(_, is_set)| !is_set) {
        questions.push(Question::new(option, None, "the schema does not set it".into()));
    }
    for &role in Role::VARIANTS.iter().filter(|&&role| role != Role::OrderBy) {
        options.schema.get_names_mut(role).get_or_insert_default();
    }
}

/// Assigns the roles of the table's `FormatDescriptor`. Such a table has no end flags, and is in order.
fn assign_format_roles(proposal: &mut Proposal, sample: &InferenceSample) -> Result<()> {
    let Some(format) = &sample.format else { return Ok(()) };
    for (role, names) in [
        (Role::Action, std::slice::from_ref(&format.action)),
        (Role::Episode, std::slice::from_ref(&format.episode)),
        (Role::Player, format.player.as_slice()),
        (Role::End, &[]),
        (Role::OrderBy, &[]),
    ] {
        if !proposal.is_given(role) {
            proposal.assign(sample, role, sample.require_columns(role.into(), names)?);
            proposal.fixed_roles.push(role);
        }
    }
    Ok(())
}

fn infer_action(proposal: &mut Proposal, sample: &InferenceSample) {
    let columns = &proposal.columns;
    let mut candidates = sample.find_conventional_columns(ACTION_NAMES, &columns.list_assigned());
    // `check_role_conflicts` reports a feature that is named `action`.
    candidates.retain(|&column| !columns.features.contains(&column) || sample.names[column] == "action");
    proposal.assign(sample, Role::Action, candidates.first().copied());
    if proposal.columns[Role::Action].is_empty() {
        ask_for_action(proposal, sample);
    }
}

/// Proposes to skip the rows without an action, if `sample` has one that is not the last of its episode.
pub fn propose_skipping(proposal: &mut Proposal, sample: &InferenceSample) {
    let columns = &proposal.columns;
    let step_rows = sample.list_step_rows(&columns[Role::Action]);
    let is_open = proposal.options.schema.missing_action.is_none() && !columns.has_boundary_markers();
    let row_pairs = sample.list_row_pairs(&columns.list_group_keys());
    let row_count = row_pairs.iter().filter(|pair| step_rows.binary_search(&pair.previous).is_err()).count();
    if is_open && row_count > 0 && !step_rows.is_empty() {
        let reason = format!("{row_count} sampled rows have no action, and do not end an episode");
        proposal.questions.push(Question::new("missing_action", Some(vec!["skip".into()]), reason));
        proposal.options.schema.missing_action = Some(MissingAction::Skip);
    }
}
