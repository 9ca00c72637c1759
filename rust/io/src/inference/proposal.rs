//! The result of inference.

use wm_core::error::{Diagnostic, Hint, format_name_list};
use wm_core::schema::Role;

use crate::inference::role_columns::RoleColumns;
use crate::inference::sample::InferenceSample;
use crate::options::ReadOptions;
use crate::questions::Question;

/// The reason why a column is not a feature by default.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
pub enum ExclusionReason {
    #[strum(serialize = "known only after the action")]
    Leakage,
    #[strum(serialize = "a time")]
    Time,
    #[strum(serialize = "nearly unique")]
    NearlyUnique,
    #[strum(serialize = "empty")]
    Empty,
    #[strum(serialize = "unnamed")]
    Unnamed,
}

/// Returns one warning for each reason in `exclusions`, which are column names with the text of a reason.
pub fn create_exclusion_warnings(exclusions: &[(String, String)]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for &reason in <ExclusionReason as strum::VariantArray>::VARIANTS {
        let description: &str = reason.into();
        let names: Vec<_> =
            exclusions.iter().filter(|(_, text)| text == description).map(|(name, _)| name).collect();
        let Some(first_name) = names.first() else { continue };
        let hint = match reason {
            ExclusionReason::Leakage => Hint::from("pass ")
                .add_list_option("after", [first_name])
                .add_text(" to lag the column by one step, or "),
            ExclusionReason::NearlyUnique => {
                Hint::from("pass ").add_option("bins").add_text(" to divide numbers into ranges, or ")
            }
            ExclusionReason::Unnamed => "name the column in the header, and ".into(),
            ExclusionReason::Time | ExclusionReason::Empty => Hint::default(),
        };
        warnings.push(Diagnostic::new(
            format!("excluded from the features as {description}: {}", format_name_list(&names)),
            hint.add_text("list a column in ").add_option("features").add_text(" to use it unchanged"),
        ));
    }
    warnings
}

/// The given options, completed by inferred and proposed values. It is certain if `questions` is empty.
#[derive(Default)]
pub struct Proposal {
    pub options: ReadOptions,
    /// The columns that `options` names.
    pub columns: RoleColumns,
    /// The roles that the table's `FormatDescriptor` sets.
    pub fixed_roles: Vec<Role>,
    pub questions: Vec<Question>,
    /// Further lines for the error that asks `questions`.
    pub notes: Vec<Hint>,
    /// The name of each column that is not proposed as a feature, and the reason.
    pub excluded_columns: Vec<(String, String)>,
    /// The features that are empty in the sample. They are judged after all rows are read.
    pub undecided_features: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// Whether the table may have been written by `export`, or is read for a model that stores no inferred
    /// roles. Such a table must stay readable without options, so some questions become warnings.
    pub is_lenient: bool,
}

impl Proposal {
    /// Returns whether the caller, the model or the table's `FormatDescriptor` specified `role`.
    pub fn is_given(&self, role: Role) -> bool {
        self.options.schema.is_given(role) || self.fixed_roles.contains(&role)
    }

    /// Assigns `columns` to `role`, unless the role is given.
    pub fn assign(&mut self, sample: &InferenceSample, role: Role, columns: impl IntoIterator<Item = usize>) {
        if self.is_given(role) {
            return;
        }
        self.columns[role] = Vec::from_iter(columns);
        let schema = &mut self.options.schema;
        if schema.get_names_mut(role).replace(sample.list_names(&self.columns[role])).is_none() {
            schema.inferred_roles.push(role);
        }
    }

    /// Asks for `role`, and proposes `columns` for it. `None` means that there is no proposal.
    pub fn ask(&mut self, sample: &InferenceSample, role: Role, columns: Option<Vec<usize>>, reason: String) {
        let question =
            Question::new(role, columns.as_ref().map(|columns| sample.list_names(columns)), reason);
        self.assign(sample, role, columns.unwrap_or_default());
        self.questions.push(match role {
            Role::Episode => question.allow_empty_answer("if each file and player has one episode"),
            Role::Start | Role::End => question.allow_empty_answer("if it marks no episode boundaries"),
            _ => question,
        });
    }
}
