//! The roles of the columns of a table.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// A role that a column has in defining the steps and episodes. Its name is that of its read option.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Action,
    Episode,
    /// A column such as `run_id`: an episode id is unique only among rows with equal values in it.
    Scope,
    Player,
    /// A flag that marks the first step of an episode.
    Start,
    /// A step counter, which starts a new episode whenever its value decreases.
    Counter,
    /// A column that marks the last step of an episode.
    End,
    OrderBy,
    Legal,
}

/// The treatment of a row that has no action.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissingAction {
    /// The row is a final state if it is the last of its episode, and an error otherwise.
    Error,
    Skip,
}

/// The read options that define the rows of a table. They are saved beside a model that learns the table.
///
/// Each [`Role`] lists its column names. `None` leaves the role to inference, and an empty list states that
/// the table has no such column. If `order_by` is `None`, the table's order is kept and checked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    pub action: Option<Vec<String>>,
    pub episode: Option<Vec<String>>,
    pub scope: Option<Vec<String>>,
    pub player: Option<Vec<String>>,
    pub start: Option<Vec<String>>,
    pub counter: Option<Vec<String>>,
    pub end: Option<Vec<String>>,
    pub order_by: Option<Vec<String>>,
    pub legal: Option<Vec<String>>,
    /// The roles whose columns were inferred. A later table infers them again.
    pub inferred_roles: Vec<Role>,
    pub ignore: Vec<String>,
    /// The columns from which features are derived with `format_opponent_name`.
    pub opponent: Vec<String>,
    pub missing_action: Option<MissingAction>,
    pub time_format: Option<String>,
    /// The name of the text encoding. The caller decodes the text, so this is only stored.
    pub encoding: Option<String>,
}

/// Returns the name of the feature that holds another player's latest value of `column_name`.
pub fn format_opponent_name(column_name: &str) -> String {
    format!("opponent_{column_name}")
}

impl Schema {
    pub fn get_names(&self, role: Role) -> Option<&Vec<String>> {
        match role {
            Role::Action => self.action.as_ref(),
            Role::Episode => self.episode.as_ref(),
            Role::Scope => self.scope.as_ref(),
            Role::Player => self.player.as_ref(),
            Role::Start => self.start.as_ref(),
            Role::Counter => self.counter.as_ref(),
            Role::End => self.end.as_ref(),
            Role::OrderBy => self.order_by.as_ref(),
            Role::Legal => self.legal.as_ref(),
        }
    }

    pub fn get_names_mut(&mut self, role: Role) -> &mut Option<Vec<String>> {
        match role {
            Role::Action => &mut self.action,
            Role::Episode => &mut self.episode,
            Role::Scope => &mut self.scope,
            Role::Player => &mut self.player,
            Role::Start => &mut self.start,
            Role::Counter => &mut self.counter,
            Role::End => &mut self.end,
            Role::OrderBy => &mut self.order_by,
            Role::Legal => &mut self.legal,
        }
    }

    /// Returns whether the caller specified `role`.
    pub fn is_given(&self, role: Role) -> bool {
        self.get_names(role).is_some() && !self.inferred_roles.contains(&role)
    }

    /// Returns this schema without its `inferred_roles`.
    pub fn get_given(&self) -> Self {
        let mut given = Self { inferred_roles: Vec::new(), ..self.clone() };
        for &role in &self.inferred_roles {
            *given.get_names_mut(role) = None;
        }
        given
    }

    pub fn skips_missing_actions(&self) -> bool {
        self.missing_action == Some(MissingAction::Skip)
    }

    /// Yields the name of each column that has a [`Role`].
    pub fn iter_role_names(&self) -> impl Iterator<Item = &String> {
        Role::VARIANTS.iter().filter_map(|&role| self.get_names(role)).flatten()
    }

    /// Replaces this stored schema with `log_schema`, unless that would discard given options for a log that
    /// was read without any.
    pub fn update(&mut self, log_schema: &Self) {
        let has_given_options = |schema: &Self| schema.get_given() != Self::default();
        if has_given_options(log_schema) || !has_given_options(self) && log_schema.action.is_some() {
            self.clone_from(log_schema);
        }
    }

    /// The command line splits an option's value at commas. If the pieces of a role spell one of
    /// `column_names` when joined, this replaces them with that name.
    pub fn rejoin_split_names(&mut self, column_names: &[String]) {
        for &role in Role::VARIANTS {
            let Some(pieces) = self.get_names_mut(role) else { continue };
            let matches_pieces =
                |name: &&String| pieces.len() > 1 && name.split(',').map(str::trim).eq(pieces.iter());
            if let Some(name) = column_names.iter().find(matches_pieces) {
                *pieces = vec![name.clone()];
            }
        }
    }

    /// Copies each unspecified option from the given options of `defaults`, unless it names a column for
    /// which `has_column` is false.
    pub fn apply_defaults(&mut self, defaults: &Self, has_column: impl Fn(&str) -> bool) {
        for &role in Role::VARIANTS {
            if self.get_names(role).is_none() && defaults.is_given(role) {
                let default_names = defaults.get_names(role).cloned();
                *self.get_names_mut(role) =
                    default_names.filter(|names| names.iter().all(|name| has_column(name)));
            }
        }
        for (names, default_names) in
            [(&mut self.ignore, &defaults.ignore), (&mut self.opponent, &defaults.opponent)]
        {
            for name in default_names {
                if has_column(name) && !names.contains(name) {
                    names.push(name.clone());
                }
            }
        }
        self.missing_action = self.missing_action.or(defaults.missing_action);
        self.time_format = self.time_format.take().or(defaults.time_format.clone());
        self.encoding = self.encoding.take().or(defaults.encoding.clone());
    }
}
