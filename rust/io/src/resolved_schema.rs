//! The role of each column of a table: the output of binding and the input of assembly.

use wm_core::bins::is_missing;
use wm_core::error::Diagnostic;
use wm_core::schema::Schema;
use wm_core::vocabulary::Feature;

use crate::cells::flags::parse_flag;
use crate::cells::notation::CellNotation;
use crate::cells::sort_keys::SortKeyParser;
use crate::times::TimeFormat;

/// A column whose cells define an order of the rows.
#[derive(Clone)]
pub struct SortColumn {
    pub column: usize,
    pub parser: SortKeyParser,
    /// Whether the cells are dates or Unix times, which are comparable across episodes.
    pub is_absolute: bool,
}

/// The consequence of a failed check.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

impl Severity {
    pub fn error_unless(is_advisory: bool) -> Self {
        if is_advisory { Self::Warning } else { Self::Error }
    }
}

/// A check that a counter does not return to its initial value within an episode.
#[derive(Clone, Copy)]
pub struct RestartCheck {
    pub initial_key: i128,
    /// Whether the check fails only if every restart directly follows a row of another game.
    pub requires_reused_id: bool,
    pub severity: Severity,
}

/// A column of times or counters, against which the rows are checked.
#[derive(Clone)]
pub struct CheckedColumn {
    pub sort_column: SortColumn,
    /// The severity of values that decrease within episodes, or `None` if that is not checked.
    pub order: Option<Severity>,
    pub restart: Option<RestartCheck>,
}

/// The checks that the rows agree with the order and the episodes that the schema implies.
#[derive(Clone, Default)]
pub struct Checks {
    pub columns: Vec<CheckedColumn>,
    /// The severity of episodes that are listed newest first.
    pub episode_order_severity: Severity,
    /// Columns under whose different values an episode id must not be reused.
    pub scope_columns: Vec<usize>,
    pub scope_severity: Severity,
    /// The name of the first column of dates or Unix times.
    pub time_column: Option<String>,
}

/// The column that lists each step's legal actions.
#[derive(Clone, Copy)]
pub struct LegalColumn {
    pub column: usize,
    /// Whether each cell is a mask over the actions 0, 1, 2 and so on, rather than a list of actions.
    pub is_mask: bool,
}

/// The row from which a feature takes its value.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceRow {
    Current,
    /// The previous row of the episode.
    Previous,
    /// The latest earlier row of another player in the same game.
    Opponent,
}

/// How one feature is derived from a column.
#[derive(Clone, Copy)]
pub struct FeatureSource {
    pub column: usize,
    pub row: SourceRow,
    /// The number of bins, if their edges are quantiles of the full column. Until all rows are read,
    /// `Feature::bins` holds the quantiles of the first `HEAD_ROWS` rows.
    pub quantile_count: Option<usize>,
}

/// The selected columns of a table, and the role of each.
///
/// Only the selected columns are decoded. Every column index in this struct is an index into
/// `table_indices`, and therefore also into the columns of a decoded `Chunk`.
#[derive(Default)]
pub struct ResolvedSchema {
    /// The index of each selected column in the table's header.
    pub table_indices: Vec<usize>,
    pub column_names: Vec<String>,
    pub notations: Vec<CellNotation>,
    pub action_columns: Vec<usize>,
    pub episode_columns: Vec<usize>,
    pub player_columns: Vec<usize>,
    /// The synthetic column that names each row's file, if the table consists of several files.
    pub file_column: Option<usize>,
    /// Columns such as `run_id`: an episode id is unique only among rows with equal values in them.
    pub scope_columns: Vec<usize>,
    /// Columns that mark the last step of an episode.
    pub end_columns: Vec<usize>,
    /// The `end_columns` in which any filled cell is a mark. The others hold flags.
    pub presence_columns: Vec<usize>,
    /// Whether a mark in `end_columns` ends the episodes of all the players of its game.
    pub has_shared_ends: bool,
    /// Flag columns that mark the first step of an episode.
    pub start_columns: Vec<usize>,
    /// A step counter, which starts a new episode whenever its value decreases.
    pub counter_column: Option<usize>,
    pub order_by: Vec<SortColumn>,
    pub checks: Checks,
    pub time_format: Option<TimeFormat>,
    /// Pairs of columns that have the same name, and must have the same cells.
    pub duplicate_columns: Vec<[usize; 2]>,
    pub legal_column: Option<LegalColumn>,
    pub outcome_column: Option<usize>,
    pub score_column: Option<usize>,
    pub features: Vec<Feature>,
    /// The source of each of `features`.
    pub feature_sources: Vec<FeatureSource>,
    /// Indices of the features that are empty in the first `HEAD_ROWS` rows. Whether to exclude them is
    /// decided after all rows are read.
    pub undecided_features: Vec<usize>,
    /// Whether the table has a valid `FORMAT_COLUMN`, which defines the roles explicitly.
    pub has_format_column: bool,
    /// Whether the table may have more than `HEAD_ROWS` rows.
    pub may_exceed_head: bool,
    /// Whether the table is a file, as in `ReadOptions::is_file`.
    pub is_file: bool,
    /// The given and the inferred roles, by column name.
    pub roles: Schema,
    /// The name of each column that is excluded from the features, and the reason.
    pub excluded_columns: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl ResolvedSchema {
    /// Yields the indices of the quantile-binned features whose edges need more than the first `HEAD_ROWS`
    /// rows.
    pub fn iter_deferred_bin_features(&self) -> impl Iterator<Item = usize> {
        (0..self.features.len()).filter(|&index| {
            self.feature_sources[index].quantile_count.is_some()
                && (self.may_exceed_head || self.features[index].bins.is_none())
        })
    }

    /// Yields the indices of the features whose cells are collected as numbers rather than as labels.
    pub fn iter_numeric_features(&self) -> impl Iterator<Item = usize> {
        let measurements = (0..self.features.len()).filter(|&index| self.features[index].is_measurement);
        self.iter_deferred_bin_features().chain(measurements)
    }

    /// Returns the name of the column from which the feature at `feature_index` is derived.
    pub fn get_source_name(&self, feature_index: usize) -> &str {
        &self.column_names[self.feature_sources[feature_index].column]
    }

    /// Returns whether a flag or counter column marks episode boundaries.
    pub fn has_boundary_markers(&self) -> bool {
        !self.end_columns.is_empty() || !self.start_columns.is_empty() || self.counter_column.is_some()
    }

    /// Returns whether the cell `text` of the start or end `column` marks a boundary, or `None` if it is not a
    /// valid flag.
    pub fn parse_marker(&self, column: usize, text: &str) -> Option<bool> {
        if self.presence_columns.contains(&column) { Some(!is_missing(text)) } else { parse_flag(text) }
    }

    /// Returns the role and the name of each column that has a role other than feature, for display.
    pub fn list_roles(&self) -> Vec<(String, String)> {
        let columns_by_role = [
            ("action", self.action_columns.clone()),
            ("episode", [&self.scope_columns[..], &self.episode_columns].concat()),
            ("player", self.player_columns.clone()),
            ("order_by", self.order_by.iter().map(|sort_column| sort_column.column).collect()),
            ("legal", self.legal_column.iter().map(|legal| legal.column).collect()),
            ("episode's start", self.start_columns.iter().copied().chain(self.counter_column).collect()),
            ("episode's end", self.end_columns.clone()),
        ];
        let mut roles = Vec::new();
        for (role, columns) in columns_by_role {
            roles.extend(columns.iter().map(|&column| (role.to_owned(), self.column_names[column].clone())));
        }
        roles
    }

    /// Adds the column at `table_index` to the selection if necessary, and returns its index in the
    /// selection.
    pub fn select_column(&mut self, table_index: usize) -> usize {
        self.table_indices.iter().position(|&selected| selected == table_index).unwrap_or_else(|| {
            self.table_indices.push(table_index);
            self.table_indices.len() - 1
        })
    }

    pub fn select_columns(&mut self, table_indices: &[usize]) -> Vec<usize> {
        table_indices.iter().map(|&table_index| self.select_column(table_index)).collect()
    }

    /// Returns whether `order_by` sorts the rows across games, rather than within each.
    pub fn sorts_full_table(&self) -> bool {
        self.order_by.first().is_some_and(|sort_column| sort_column.is_absolute)
    }

    /// Yields the `order_by` columns, and then the checked columns.
    pub fn iter_sort_columns(&self) -> impl Iterator<Item = &SortColumn> {
        self.order_by.iter().chain(self.checks.columns.iter().map(|checked| &checked.sort_column))
    }

    pub fn has_opponent_features(&self) -> bool {
        self.feature_sources.iter().any(|source| source.row == SourceRow::Opponent)
    }
}
