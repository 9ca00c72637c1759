//! The steps from a table's header and the caller's options to a `ResolvedSchema`, or to its questions.

use std::sync::Arc;

use serde::Serialize;
use wm_core::error::{Error, ErrorKind, Hint, Result};
use wm_core::schema::Role;

use crate::assembly::{LogAssembler, PreparedChunk};
use crate::binding::{
    bind_features, bind_roles, check_no_units_row, check_one_step_per_row, check_role_conflicts,
    finish_selection,
};
use crate::inference::{
    ExclusionReason, InferenceSample, Proposal, create_exclusion_warnings, infer_roles, propose_skipping,
    read_sample, select_checks,
};
use crate::options::ReadOptions;
use crate::questions::{Question, describe_questions};
use crate::resolved_schema::{Checks, ResolvedSchema, Severity};
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::TableHeader;
use crate::table::reserved_columns::FILE_COLUMN;

/// A proposed schema for a table, with the evidence for it.
#[derive(Serialize)]
pub struct SchemaReport {
    /// Complete options. A role is `None` if it is open and has no proposal.
    pub options: ReadOptions,
    pub column_names: Vec<String>,
    /// The name of each column that is not proposed as a feature, and the reason.
    pub excluded_columns: Vec<(String, String)>,
    /// The columns against which the row order is checked.
    pub checked_columns: Vec<String>,
    pub questions: Vec<Question>,
}

impl SchemaReport {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

/// The result of inference on the first rows of one table.
pub struct Resolution {
    sample: InferenceSample,
    /// The unconverted cells of the sample, by column.
    cells: Vec<DictionaryColumn>,
    proposal: Proposal,
    checks: Checks,
    infers_features: bool,
}

impl Resolution {
    /// Samples the table of `header` and infers its roles. `read_head` decodes the columns at the given
    /// indices, for at least the first `HEAD_ROWS` rows.
    pub fn new(
        header: &TableHeader,
        read_head: impl FnOnce(&[usize]) -> Result<Chunk>,
        options: &ReadOptions,
    ) -> Result<Self> {
        options.validate()?;
        let infers_features = !options.has_explicit_features();
        let mut options = options.clone();
        let (mut sample, cells) = read_sample(header, read_head, &mut options)?;
        check_no_units_row(&sample)?;
        let mut proposal = infer_roles(&mut sample, options)?;
        check_role_conflicts(&sample, &proposal)?;
        check_one_step_per_row(&sample, &proposal.columns)?;
        let checks = select_checks(&mut proposal, &sample);
        proposal.warnings.extend(header.warnings.iter().cloned());
        proposal.notes.extend(
            header.warnings.iter().map(|warning| Hint::from(format!("Note that {}.", warning.message))),
        );
        Ok(Self { sample, cells, proposal, checks, infers_features })
    }

    /// Returns the schema for assembly, or the error that asks every open question.
    pub fn into_schema(mut self) -> Result<ResolvedSchema> {
        if !self.proposal.questions.is_empty() {
            self.add_row_questions();
            let Proposal { questions, notes, options, .. } = &self.proposal;
            return Err(Error::new(ErrorKind::Log, describe_questions(questions, notes, &options.schema)));
        }
        let Self { sample, proposal, checks, .. } = self;
        let mut resolved = bind_roles(&sample, &proposal, checks)?;
        bind_features(&mut resolved, &sample, &proposal.options)?;
        finish_selection(&mut resolved, &sample)?;
        let is_undecided =
            |&index: &usize| proposal.undecided_features.contains(&resolved.features[index].name);
        resolved.undecided_features = (0..resolved.features.len()).filter(is_undecided).collect();
        resolved.warnings =
            [create_exclusion_warnings(&proposal.excluded_columns), proposal.warnings].concat();
        resolved.excluded_columns = proposal.excluded_columns;
        Ok(resolved)
    }

    pub fn into_report(mut self) -> SchemaReport {
        self.add_row_questions();
        let Self { sample, proposal, checks, .. } = self;
        let Proposal { mut options, questions, mut excluded_columns, undecided_features, .. } = proposal;
        if let Some(model_features) = &options.model_features {
            options = ReadOptions::from_features(&options.schema, model_features);
        }
        if let Some(features) = &mut options.features {
            features.retain(|name| !undecided_features.contains(name));
        }
        excluded_columns.extend(
            undecided_features.into_iter().map(|name| (name, <&str>::from(ExclusionReason::Empty).into())),
        );
        for question in &questions {
            if let Ok(role) = question.option.parse() {
                options.schema.get_names_mut(role).clone_from(&question.proposal);
            }
        }
        let order_checks = checks.columns.iter().filter(|checked| checked.order.is_some());
        let checked_columns =
            order_checks.map(|checked| sample.names[checked.sort_column.column].clone()).collect();
        let column_names = sample.names.into_iter().filter(|name| name != FILE_COLUMN).collect();
        SchemaReport { options, column_names, excluded_columns, checked_columns, questions }
    }

    /// Adds the questions that assembly would raise for the sampled rows, so that one error asks them all.
    fn add_row_questions(&mut self) {
        propose_skipping(&mut self.proposal, &self.sample);
        let questions = self.check_sampled_rows().unwrap_or_default();
        for (question, _) in questions.into_iter().filter(|(_, severity)| *severity == Severity::Error) {
            let asked_questions = &mut self.proposal.questions;
            let lacks_episodes =
                asked_questions.iter().any(|asked| asked.option == "episode" && asked.proposal.is_none());
            match asked_questions.iter_mut().find(|asked| asked.option == question.option) {
                Some(asked_question) => *asked_question = question,
                // A counter restarts in every episode, so it is no evidence while the episodes are unknown.
                None if lacks_episodes && question.option == "counter" => {}
                None => asked_questions.push(question),
            }
            if asked_questions.iter().any(|asked| asked.option == "episode") {
                self.proposal.assign(&self.sample, Role::Scope, []);
            }
        }
        // An `order_by` column is not a feature by default.
        let Proposal { questions, options, .. } = &mut self.proposal;
        let role_questions =
            questions.iter().filter(|question| ["order_by", "episode"].contains(&question.option));
        let role_names: Vec<_> =
            role_questions.filter_map(|question| question.proposal.clone()).flatten().collect();
        let remove_role_names = |names: &mut Vec<String>| names.retain(|name| !role_names.contains(name));
        if self.infers_features {
            options.features.iter_mut().chain(&mut options.measurements).for_each(remove_role_names);
        }
        for question in questions.iter_mut().filter(|question| question.option == "features") {
            question.proposal.iter_mut().chain([&mut question.measurements]).for_each(remove_role_names);
        }
    }

    /// Returns the checks that the sampled rows fail under the proposed roles.
    pub fn check_sampled_rows(&self) -> Result<Vec<(Question, Severity)>> {
        let mut resolved = bind_roles(&self.sample, &self.proposal, self.checks.clone())?;
        if resolved.checks.columns.is_empty() && resolved.checks.scope_columns.is_empty() {
            return Ok(Vec::new());
        }
        if resolved.action_columns.is_empty() {
            // The checks do not depend on the actions, so any selected column can stand in for them.
            resolved.action_columns.push(0);
        }
        finish_selection(&mut resolved, &self.sample)?;
        let chunk = Chunk::from_columns(
            resolved.table_indices.iter().map(|&column| self.cells[column].clone()).collect(),
        );
        let mut assembler = LogAssembler::new(Arc::new(resolved));
        assembler.push(&PreparedChunk::new(chunk, &assembler.schema)?)?;
        Ok(assembler.validator.list_violations(&assembler.schema))
    }
}
