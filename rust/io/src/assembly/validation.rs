//! Streaming checks that the rows agree with the order and the episodes that the schema implies.

use wm_core::error::{Hint, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::interners::LabelInterner;
use wm_core::schema::Role;

use crate::assembly::groups::{GroupMembership, GroupTable};
use crate::assembly::order_statistics::OrderStatistics;
use crate::assembly::prepared_chunk::PreparedChunk;
use crate::inference::is_start_time_name;
use crate::questions::Question;
use crate::resolved_schema::{CheckedColumn, ResolvedSchema, Severity};
use crate::table::column::DictionaryColumn;

/// Evidence on whether episode ids are reused under different values of one candidate scope column.
#[derive(Clone, Default)]
struct ScopeCheck {
    labels: LabelInterner,
    /// The label in the most recent row of each group.
    last_labels: Vec<Id>,
    /// Whether the label changed where a group resumed after the rows of other groups.
    changes_on_resumption: bool,
    /// Whether the label changed between adjacent rows of an episode, which rules out a scope column.
    changes_within_episode: bool,
}

impl ScopeCheck {
    /// `previous_group` is the group of the row before the first of `memberships`.
    fn push(&mut self, column: &DictionaryColumn, memberships: &[GroupMembership], mut previous_group: Id) {
        let entry_labels: Vec<_> = column.iter_texts().map(|text| self.labels.intern(&text)).collect();
        for (&GroupMembership { group, continues_episode }, &code) in memberships.iter().zip(&column.codes) {
            let label = entry_labels[code as usize];
            let last_label = std::mem::replace(&mut self.last_labels[group as usize], label);
            if last_label != label && continues_episode {
                self.changes_within_episode |= group == previous_group;
                self.changes_on_resumption |= group != previous_group;
            }
            previous_group = group;
        }
    }
}

/// A failed check, as the question that resolves it.
pub type Violation = (Question, Severity);

/// One of `Checks::columns`, with its name and the statistics of the rows so far.
#[derive(Clone, Copy)]
struct ColumnEvidence<'a> {
    name: &'a String,
    checked: &'a CheckedColumn,
    statistics: &'a OrderStatistics,
}

pub struct TableValidator {
    /// The statistics of each of `Checks::columns`.
    order_statistics: Vec<OrderStatistics>,
    /// One check for each of `Checks::scope_columns`.
    scope_checks: Vec<ScopeCheck>,
    last_group: Id,
}

impl TableValidator {
    pub fn new(schema: &ResolvedSchema) -> Self {
        Self {
            order_statistics: schema.checks.columns.iter().map(OrderStatistics::new).collect(),
            scope_checks: vec![ScopeCheck::default(); schema.checks.scope_columns.len()],
            last_group: NONE,
        }
    }

    /// Returns the validator for the next batch, whose group 0 may continue this batch's last group.
    pub fn create_successor(&self) -> Self {
        let order_statistics =
            self.order_statistics.iter().map(|statistics| statistics.create_successor(self.last_group));
        // Scope checks are dropped, because `BatchReader` rejects every group that resumes.
        Self { order_statistics: order_statistics.collect(), scope_checks: Vec::new(), last_group: NONE }
    }

    /// Returns the size of the per-group time keys.
    pub fn count_bytes(&self) -> usize {
        self.order_statistics.iter().map(OrderStatistics::count_bytes).sum()
    }

    /// Updates the checks with the rows of `prepared`, whose `memberships` refer to `groups`.
    pub fn push(
        &mut self,
        prepared: &PreparedChunk,
        memberships: &[GroupMembership],
        groups: &GroupTable,
        schema: &ResolvedSchema,
    ) {
        let columns = &prepared.chunk.columns;
        let checked_keys = schema.checks.columns.iter().zip(&prepared.sort_keys[schema.order_by.len()..]);
        for (statistics, (checked, entry_keys)) in self.order_statistics.iter_mut().zip(checked_keys) {
            statistics.push(
                &columns[checked.sort_column.column].codes,
                entry_keys,
                memberships,
                groups,
                self.last_group,
            );
        }
        for (check, &column) in self.scope_checks.iter_mut().zip(&schema.checks.scope_columns) {
            if !check.changes_within_episode {
                check.last_labels.resize(groups.group_count(), NONE);
                check.push(&columns[column], memberships, self.last_group);
            }
        }
        self.last_group = memberships.last().map_or(self.last_group, |membership| membership.group);
    }

    /// Returns the checks that the rows so far have failed. Joined episodes also look unordered, so a failed
    /// check of the episodes hides that of the order within them.
    pub fn list_violations(&self, schema: &ResolvedSchema) -> Vec<Violation> {
        let evidence = self.list_evidence(schema);
        let episode_violation =
            self.find_scope_violation(schema).or_else(|| find_restart_violation(&evidence, schema));
        let hides_order =
            episode_violation.as_ref().is_some_and(|(_, severity)| *severity == Severity::Error);
        let order_violation = find_order_violation(&evidence, schema).filter(|_| !hides_order);
        episode_violation.into_iter().chain(order_violation).collect()
    }

    /// Returns the column of dates or Unix times by which the log is not known to be sorted, if any.
    pub fn find_unsorted_time_column(&self, schema: &ResolvedSchema) -> Option<String> {
        let is_sorted = |column: &ColumnEvidence| {
            column.checked.sort_column.is_absolute && column.statistics.is_table_in_order()
        };
        let is_chronological = schema.sorts_full_table() || self.list_evidence(schema).iter().any(is_sorted);
        schema.checks.time_column.clone().filter(|_| !is_chronological)
    }

    fn list_evidence<'a>(&'a self, schema: &'a ResolvedSchema) -> Vec<ColumnEvidence<'a>> {
        let columns = schema.checks.columns.iter().zip(&self.order_statistics);
        let create_evidence = |(checked, statistics): (&'a CheckedColumn, _)| ColumnEvidence {
            name: &schema.column_names[checked.sort_column.column],
            checked,
            statistics,
        };
        columns.map(create_evidence).collect()
    }

    fn find_scope_violation(&self, schema: &ResolvedSchema) -> Option<Violation> {
        let is_violated = |check: &ScopeCheck| check.changes_on_resumption && !check.changes_within_episode;
        let scope_column = schema.checks.scope_columns[self.scope_checks.iter().position(is_violated)?];
        let id_columns = [&schema.scope_columns[..], &[scope_column], &schema.episode_columns].concat();
        let scope_name = &schema.column_names[scope_column];
        let reason = format!(
            "a value of {} is reused with a different value of {}",
            quote_text(&schema.column_names[schema.episode_columns[0]]),
            quote_text(scope_name)
        );
        let proposal = id_columns.into_iter().map(|column| schema.column_names[column].clone()).collect();
        let alternative =
            Hint::from("pass ").add_list_option("ignore", [scope_name]).add_text(" to join those episodes");
        Some((
            Question { alternative, ..Question::new(Role::Episode, Some(proposal), reason) },
            schema.checks.scope_severity,
        ))
    }
}

/// Fails if a counter decreases only to its initial value, as it does where a new episode starts.
fn find_restart_violation(evidence: &[ColumnEvidence], schema: &ResolvedSchema) -> Option<Violation> {
    evidence.iter().find_map(|&ColumnEvidence { name, checked, statistics }| {
        let check = checked.restart.filter(|check| statistics.only_restarts(check.requires_reused_id))?;
        let reason = format!(
            "{} resets to its initial value in {} of {} steps, and each reset may start an episode",
            quote_text(name),
            statistics.count_backward_steps(),
            statistics.step_count
        );
        let mut question = Question::new(Role::Counter, Some(vec![name.clone()]), reason)
            .allow_empty_answer("if resets are not episode boundaries");
        if schema.episode_columns.is_empty() {
            question.alternative =
                question.alternative.add_text(", or name an id column with ").add_option("episode");
        }
        Some((question, check.severity))
    })
}

/// Fails if every column that varies within episodes is out of order, or if the episodes are newest first.
fn find_order_violation(evidence: &[ColumnEvidence], schema: &ResolvedSchema) -> Option<Violation> {
    let order_columns = evidence.iter().filter(|column| column.checked.order.is_some());
    let varying_columns = order_columns.clone().filter(|column| column.statistics.changing_step_count > 0);
    // The proposal is the first column of start times, or else of absolute times, or else the first column.
    let backward_column = varying_columns
        .clone()
        .min_by_key(|column| {
            (column.checked.order, !is_start_time_name(column.name), !column.checked.sort_column.is_absolute)
        })
        .filter(|_| !varying_columns.clone().any(|column| column.statistics.is_in_order()));
    let mut date_columns = order_columns.filter(|column| column.checked.sort_column.is_absolute);
    let has_ascending_dates = date_columns.clone().any(|column| column.statistics.has_ascending_episodes());
    let descending_column =
        date_columns.find(|column| column.statistics.has_descending_episodes() && !has_ascending_dates);

    if let Some(&ColumnEvidence { name, checked, statistics }) = backward_column
        && !checked.sort_column.is_absolute
        && statistics.is_periodic_countdown()
    {
        let reason = format!(
            "the column {} mostly decreases but sometimes resets, so it is either a countdown or a reversed \
             clock, and cannot sort the rows alone",
            quote_text(name)
        );
        let question = Question::new(Role::OrderBy, None, reason);
        return Some((question.allow_empty_answer("if the rows are in order"), checked.order?));
    }
    let (names, reason, severity) = if let Some(&ColumnEvidence { name, checked, statistics }) =
        backward_column
    {
        let date_name =
            descending_column.filter(|_| !checked.sort_column.is_absolute).map(|column| column.name);
        let reason = format!(
            "the column {} decreases in {} of {} steps",
            quote_text(name),
            statistics.count_backward_steps(),
            statistics.step_count
        );
        (
            schema.roles.order_by.iter().flatten().chain(date_name).chain([name]).cloned().collect(),
            reason,
            checked.order?,
        )
    } else {
        let name = descending_column?.name;
        let mut reason =
            format!("the column {} shows that the episodes are listed newest first", quote_text(name));
        if varying_columns.count() == 0 {
            reason += "; if the rows of each episode are reversed too, also list a column that orders them";
        }
        (vec![name.clone()], reason, schema.checks.episode_order_severity)
    };
    Some((
        Question::new(Role::OrderBy, Some(names), reason).allow_empty_answer("to keep the table's order"),
        severity,
    ))
}
