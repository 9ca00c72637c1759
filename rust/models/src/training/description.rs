//! A model's evidence, rules and nodes, with labels in place of ids.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::interners::LabelInterner;
use wm_core::job::JobContext;
use wm_core::memory::{self, GROWTH_FACTOR};

use super::learner::Learner;
use crate::evidence::{Condition, Evidence, ModelInput};
use crate::markov::Listing;
use crate::numbers::{format_packed_number, is_packed};
use crate::prediction::{PredictionSource, sort_by_descending_weight};

/// A test of one input: an equality, a threshold, or a free-text condition.
#[derive(Clone, Default)]
pub struct NamedCondition {
    /// The input, such as `action[-1]`; or the full text of a free-text condition.
    pub subject: String,
    /// For an equality test, whether the subject equals `value`.
    pub is_equal: Option<bool>,
    /// `None` if the subject refers to a step before the start of the episode.
    pub value: Option<String>,
    /// For a threshold, whether the subject is a number below `value`; or, with no `value`, any number.
    pub is_below: Option<bool>,
}

/// The action counts under some conditions.
#[derive(Clone)]
pub struct NamedEvidence {
    pub conditions: Vec<NamedCondition>,
    /// In descending order of count.
    pub counts: Vec<(String, f64)>,
}

/// A prediction, and the counts that it is based on.
pub struct Explanation {
    pub action: Option<String>,
    pub probability: f64,
    pub source: PredictionSource,
    /// In descending order of influence on the prediction.
    pub evidence: Vec<NamedEvidence>,
}

/// Returns the label of `id`, or `None` for a sentinel or a packed number.
fn find_label(labels: &LabelInterner, id: Id) -> Option<String> {
    ((id as usize) < labels.len()).then(|| labels.get(id).into())
}

impl Learner {
    /// Returns the name of `input`, and the labels that its values refer to.
    fn describe_input(&self, input: ModelInput) -> (String, &LabelInterner) {
        let vocabulary = &self.vocabulary;
        let (name, lag, labels) = match input {
            ModelInput::Feature { index, lag } => {
                (vocabulary.features[index].name.as_str(), lag, &vocabulary.values[index])
            }
            ModelInput::Action { lag } => ("action", lag, &vocabulary.actions),
            ModelInput::Player => ("player", 0, &vocabulary.players),
        };
        (if lag == 0 { name.into() } else { format!("{name}[-{lag}]") }, labels)
    }

    fn describe_condition(&self, condition: Condition) -> NamedCondition {
        let describe_operands = |input, value: Id| {
            let (subject, labels) = self.describe_input(input);
            let format_unlabelled =
                || if is_packed(value) { format_packed_number(value) } else { "(unseen)".into() };
            let value = (value != NONE).then(|| find_label(labels, value).unwrap_or_else(format_unlabelled));
            NamedCondition { subject, value, ..NamedCondition::default() }
        };
        match condition {
            Condition::Is(input, value) => {
                NamedCondition { is_equal: Some(true), ..describe_operands(input, value) }
            }
            Condition::IsNot(input, value) => {
                NamedCondition { is_equal: Some(false), ..describe_operands(input, value) }
            }
            Condition::IsBelow(input, threshold, is_below) => {
                let threshold = if threshold == UNSEEN { NONE } else { threshold };
                NamedCondition { is_below: Some(is_below), ..describe_operands(input, threshold) }
            }
            Condition::About(input, predicate) => {
                let subject = format!("{} {predicate}", self.describe_input(input).0);
                NamedCondition { subject, ..NamedCondition::default() }
            }
            Condition::Note(subject) => NamedCondition { subject, ..NamedCondition::default() },
        }
    }

    pub(crate) fn describe_evidence(&self, Evidence { conditions, mut counts }: Evidence) -> NamedEvidence {
        sort_by_descending_weight(&mut counts);
        let name_action = |(action, count)| Some((find_label(&self.vocabulary.actions, action)?, count));
        NamedEvidence {
            conditions: conditions.into_iter().map(|condition| self.describe_condition(condition)).collect(),
            counts: counts.into_iter().filter_map(name_action).collect(),
        }
    }

    /// Returns the if-then rules of a tree. Other models have none.
    pub fn list_rules(&self) -> Vec<NamedEvidence> {
        self.model.list_rules().into_iter().map(|rule| self.describe_evidence(rule)).collect()
    }

    /// Returns the nodes of a Markov model and, if `includes_arcs` is true, its arcs.
    pub fn list_nodes(&self, includes_arcs: bool, job_context: &JobContext) -> Result<Listing> {
        // A listing holds the model's tables, and also each node's feature values.
        let value_bytes = self.state_count() * self.vocabulary.values.len() * size_of::<Id>();
        memory::ensure_available(GROWTH_FACTOR * (self.count_bytes() + value_bytes))?;
        self.model.list_nodes(&self.vocabulary, includes_arcs, job_context)
    }
}
