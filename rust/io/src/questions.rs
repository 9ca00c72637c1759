//! The options that a table leaves open, and the one error that asks for all of them.

use serde::Serialize;
use wm_core::error::{Diagnostic, Hint, OptionValue};
use wm_core::schema::{Role, Schema};

/// A read option whose value cannot be inferred with certainty.
#[derive(Clone, Serialize)]
pub struct Question {
    pub option: &'static str,
    /// Why the option is open. It uses no option syntax.
    pub reason: String,
    /// The proposed column names, or `None` if the table offers no evidence.
    #[serde(skip)]
    pub proposal: Option<Vec<String>>,
    /// The other answers to consider.
    #[serde(skip)]
    pub alternative: Hint,
    /// The features of `proposal` that are measurements.
    #[serde(skip)]
    pub measurements: Vec<String>,
}

impl Question {
    pub fn new(option: impl Into<&'static str>, proposal: Option<Vec<String>>, reason: String) -> Self {
        Self {
            option: option.into(),
            reason,
            proposal,
            alternative: Hint::default(),
            measurements: Vec::new(),
        }
    }

    /// Adds the empty string as an alternative answer. `effect` completes "pass option="" ...".
    pub fn allow_empty_answer(self, effect: &str) -> Self {
        let alternative = Hint::from("pass ").add_text_option(self.option, "").add_text(format!(" {effect}"));
        Self { alternative, ..self }
    }

    /// Returns the warning that replaces this question where an error would refuse a given option.
    pub fn into_warning(self) -> Diagnostic {
        let option =
            Hint::from("if that is unintended, pass ").add_option_part(self.option, self.get_value());
        Diagnostic::new(self.reason, option)
    }

    fn get_value(&self) -> Option<OptionValue> {
        self.proposal.as_deref().map(|names| to_option_value(self.option, names))
    }
}

fn to_option_value(option: &str, names: &[String]) -> OptionValue {
    match names {
        [] | [_] if !["features", "measurements"].contains(&option) => OptionValue::Text(names.concat()),
        _ => OptionValue::Names(names.to_vec()),
    }
}

/// Returns the options that answer `questions` with their proposals, for a table whose roles are `schema`.
fn list_call_options(questions: &[Question], schema: &Schema) -> Vec<(String, Option<OptionValue>)> {
    let is_asked = |option: &str| questions.iter().any(|question| question.option == option);
    let mut options = Vec::new();
    for question in questions {
        options.push((question.option.to_owned(), question.get_value()));
        if !question.measurements.is_empty() {
            options.push(("measurements".into(), Some(OptionValue::Names(question.measurements.clone()))));
        }
    }
    // A given episode or feature list changes the inference of these roles, so the call states them.
    let dependent_roles = match (is_asked("episode"), is_asked("features")) {
        (true, _) => &[Role::Player, Role::Start, Role::Counter, Role::End][..],
        (false, true) => &[Role::Counter],
        (false, false) => &[],
    };
    for &role in dependent_roles {
        if let Some(names) = schema.get_names(role).filter(|names| !names.is_empty())
            && !schema.is_given(role)
            && !is_asked(role.into())
        {
            options.push((<&str>::from(role).to_owned(), Some(to_option_value(role.into(), names))));
        }
    }
    options
}

/// Returns the text of the error that asks `questions`: a line for each, then a line for each of `notes`, and
/// then the call that answers them. `schema` holds the given and the inferred roles.
pub fn describe_questions(questions: &[Question], notes: &[Hint], schema: &Schema) -> Diagnostic {
    let mut hint = Hint::from(if questions.len() == 1 { "pass this option:" } else { "pass these options:" });
    for question in questions {
        hint = hint.add_text("\n  ").add_option_part(question.option, question.get_value());
        hint = hint.add_text(format!("\n      {}", question.reason));
        if !question.alternative.is_empty() {
            hint = hint.add_text("; ").add_hint(question.alternative.clone());
        }
    }
    for note in notes {
        hint = hint.add_text("\n").add_hint(note.clone());
    }
    let hint = hint.add_text("\nCheck the proposed values, and run:\n  ");
    Diagnostic::new("the table is ambiguous", hint.add_call(list_call_options(questions, schema)))
}
