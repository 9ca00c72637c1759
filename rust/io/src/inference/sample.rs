//! The column names and first rows of a table, and the statistics that inference computes on them.

use hashbrown::{HashMap, HashSet};
use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Error, Hint, Result, format_name_list, quote_text};
use wm_core::ids::Id;
use wm_core::interners::LabelInterner;
use wm_core::labels::{get_label_key, normalize_label};
use wm_core::slices::count_ids;

use crate::cells::flags::parse_flag;
use crate::cells::notation::CellNotation;
use crate::cells::sort_keys::{INVALID_KEY, SortKeyParser};
use crate::inference::names::{
    DURATION_WORDS, ELAPSED_TIME_WORDS, IDENTIFIER_WORDS, TIME_WORDS, find_name_index, has_word, is_id_name,
    is_time_name,
};
use crate::table::column::DictionaryColumn;
use crate::table::header::find_column;
use crate::table::reserved_columns::{FILE_COLUMN, FormatDescriptor};
use crate::times::{TimeFormat, parse_time_of_day, parse_timestamp};

/// The minimum number of rows for classifying a column as empty or nearly unique. With fewer rows, any column
/// can be either by chance.
pub const MIN_SAMPLE_ROWS: usize = 100;
/// The minimum number of steps for classifying a column as a copy of the action. With fewer steps, a feature
/// can equal the action by chance.
const MIN_COPY_STEPS: usize = 20;
/// The maximum number of labels that are parsed to decide whether a column holds times.
const MAX_TIME_LABELS: usize = 40;
/// A lower bound on recent Unix times, in seconds.
const MIN_UNIX_TIME: f64 = 1e9;
/// A lower bound on numeric dates, such as 20240131 or a spreadsheet's serial date 45322.
const MIN_NUMERIC_DATE: f64 = 1e4;

/// Returns the smallest number that is taken for a date or a Unix time in the column `name`.
fn get_min_time(name: &str) -> f64 {
    if has_word(name, &["date"]) { MIN_NUMERIC_DATE } else { MIN_UNIX_TIME }
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_digit())
}

/// The first rows of one column, dictionary-encoded.
#[derive(Default)]
pub struct ColumnSample {
    pub labels: LabelInterner,
    /// For each row, the id of its label in `labels`.
    pub codes: Vec<Id>,
    pub notation: CellNotation,
}

impl ColumnSample {
    /// Interns the cells of `column`, which are written in `notation`.
    pub fn new(column: &DictionaryColumn, notation: CellNotation) -> Self {
        let mut labels = LabelInterner::default();
        let label_ids: Vec<_> =
            column.iter_texts().map(|text| labels.intern(notation.convert_cell(&text))).collect();
        Self { labels, codes: column.expand_to_rows(&label_ids), notation }
    }

    pub fn iter_cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.codes.iter().map(|&code| self.labels.get(code))
    }

    /// Yields each distinct label of the column, except the empty string.
    pub fn iter_nonempty_labels(&self) -> impl Iterator<Item = &str> + Clone {
        self.labels.iter().filter(|label| !label.is_empty())
    }

    pub fn count_nonempty_cells(&self) -> usize {
        let label_counts = count_ids(&self.codes, self.labels.len());
        self.codes.len() - self.labels.find("").map_or(0, |empty_id| label_counts[empty_id as usize] as usize)
    }

    pub fn is_flag_column(&self) -> bool {
        self.labels.iter().all(|label| parse_flag(label).is_some())
    }

    /// Returns whether there are at least `MIN_SAMPLE_ROWS` non-empty cells, and at least 80% are distinct.
    pub fn is_nearly_unique(&self) -> bool {
        let cell_count = self.count_nonempty_cells();
        cell_count >= MIN_SAMPLE_ROWS && self.iter_nonempty_labels().count() * 5 >= cell_count * 4
    }

    /// Returns the value of each row, or `None` if a cell is not a number.
    pub fn parse_numbers(&self) -> Option<Vec<f64>> {
        let label_values: Vec<_> = self.labels.iter().map(parse_number).collect::<Option<_>>()?;
        Some(self.codes.iter().map(|&code| label_values[code as usize]).collect())
    }

    /// Returns whether this column, named `name`, holds nearly unique numbers that are not row numbers,
    /// identifiers or clock values.
    pub fn is_measurement(&self, name: &str) -> bool {
        if !(self.notation == CellNotation::Numeric && self.is_nearly_unique()) {
            return false;
        }
        let numbers: Vec<_> = self.iter_cells().filter_map(parse_number).collect();
        let nondecreasing_count = numbers.array_windows().filter(|[previous, next]| previous <= next).count();
        let is_mostly_increasing = nondecreasing_count * 10 >= numbers.len() * 9;
        if self.has_fractions() {
            let has_clock_name = has_word(name, TIME_WORDS) || has_word(name, ELAPSED_TIME_WORDS);
            !(is_mostly_increasing && has_clock_name)
        } else {
            let is_identifier = is_id_name(name)
                || has_word(name, IDENTIFIER_WORDS)
                || numbers.iter().all(|number| number.abs() >= MIN_UNIX_TIME);
            !(is_mostly_increasing || is_identifier)
        }
    }

    pub fn has_fractions(&self) -> bool {
        self.iter_nonempty_labels().filter_map(parse_number).any(|number| number.fract() != 0.0)
    }

    /// Returns whether this column equals `actions`, ignoring letter case, in every row that has an action.
    /// Returns false if there are fewer than `MIN_COPY_STEPS` such rows, or if the action is constant.
    pub fn is_copy_of(&self, actions: &Self) -> bool {
        let mut steps = actions.iter_cells().zip(self.iter_cells()).filter(|(action, _)| !action.is_empty());
        steps.all(|(action, cell)| get_label_key(action).eq_ignore_ascii_case(get_label_key(cell)))
            && actions.count_nonempty_cells() >= MIN_COPY_STEPS
            && actions.iter_nonempty_labels().count() > 1
    }
}

/// The indices of a row and of the preceding row of the same group.
pub struct RowPair {
    pub previous: usize,
    pub current: usize,
}

/// A table's column names and first rows. A column that cannot have a role has an empty `ColumnSample`.
#[derive(Default)]
pub struct InferenceSample {
    pub names: Vec<String>,
    pub columns: Vec<ColumnSample>,
    pub row_count: usize,
    pub time_format: Option<TimeFormat>,
    /// The content of the table's `FORMAT_COLUMN`, which defines the roles explicitly.
    pub format: Option<FormatDescriptor>,
    /// Whether the table may have more rows than were sampled.
    pub may_exceed_head: bool,
}

impl InferenceSample {
    pub fn find_column(&self, name: &str) -> Option<usize> {
        find_column(&self.names, name)
    }

    /// Returns the index of the column `name`, or an error that refers to `option`, which supplied the name.
    pub fn require_column(&self, option: &str, name: &str) -> Result<usize> {
        self.find_column(name).ok_or_else(|| {
            let message = format!(
                "there is no column {}: the columns are {}",
                quote_text(&normalize_label(name)),
                self.format_names()
            );
            Error::invalid_log(message, Hint::from("pass one of those as ").add_option(option))
        })
    }

    /// Returns the index of each of `names`, or an error that refers to `option`, which supplied the names.
    pub fn require_columns(&self, option: &str, names: &[String]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.require_column(option, name)).collect()
    }

    pub fn list_names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.names[column].clone()).collect()
    }

    pub fn format_names(&self) -> String {
        format_name_list(self.names.iter().filter(|name| *name != FILE_COLUMN))
    }

    /// Yields the index of each column that does not have the name of one of `excluded_columns`.
    pub fn iter_columns_except(&self, excluded_columns: &[usize]) -> impl Iterator<Item = usize> {
        let excluded_names: HashSet<_> = excluded_columns.iter().map(|&column| &self.names[column]).collect();
        (0..self.names.len()).filter(move |&column| !excluded_names.contains(&self.names[column]))
    }

    /// Returns the columns that have one of `conventional_names`, in the order of that list. Skips
    /// `excluded_columns` and columns whose names start with an underscore.
    pub fn find_conventional_columns(
        &self,
        conventional_names: &[&str],
        excluded_columns: &[usize],
    ) -> Vec<usize> {
        let mut ranked_columns: Vec<_> = self
            .iter_columns_except(excluded_columns)
            .filter(|&column| !self.names[column].starts_with('_'))
            .filter_map(|column| Some((find_name_index(&self.names[column], conventional_names)?, column)))
            .collect();
        ranked_columns.sort_unstable();
        ranked_columns.into_iter().map(|(_, column)| column).collect()
    }

    /// Returns a group id for each row. Rows have the same id if they are equal in all `group_columns`. Ids
    /// are numbered from 0 in order of first appearance.
    pub fn compute_group_ids(&self, group_columns: &[usize]) -> Vec<usize> {
        let mut group_ids = vec![0; self.row_count];
        for &column in group_columns {
            let mut subgroup_ids = HashMap::new();
            for (group_id, &code) in group_ids.iter_mut().zip(&self.columns[column].codes) {
                let next_id = subgroup_ids.len();
                *group_id = *subgroup_ids.entry((*group_id, code)).or_insert(next_id);
            }
        }
        group_ids
    }

    /// Groups the rows by `group_columns`, and returns each pair of consecutive rows within a group.
    pub fn list_row_pairs(&self, group_columns: &[usize]) -> Vec<RowPair> {
        let mut last_rows = HashMap::new();
        let mut row_pairs = Vec::new();
        for (current, group_id) in self.compute_group_ids(group_columns).into_iter().enumerate() {
            if let Some(previous) = last_rows.insert(group_id, current) {
                row_pairs.push(RowPair { previous, current });
            }
        }
        row_pairs
    }

    /// Returns the rows in which at least one of `action_columns` has a value.
    pub fn list_step_rows(&self, action_columns: &[usize]) -> Vec<usize> {
        let has_value = |column: &ColumnSample, row: usize| !is_missing(column.labels.get(column.codes[row]));
        let has_action =
            |&row: &usize| action_columns.iter().any(|&index| has_value(&self.columns[index], row));
        (0..self.row_count).filter(has_action).collect()
    }

    /// Keeps only `rows`, and the labels that they use.
    pub fn retain_rows(&mut self, rows: &[usize]) {
        for column in self.columns.iter_mut().filter(|column| !column.codes.is_empty()) {
            let old_labels = std::mem::take(&mut column.labels);
            column.codes = rows
                .iter()
                .map(|&row| column.labels.intern(old_labels.get_spelling(column.codes[row])))
                .collect();
        }
        self.row_count = rows.len();
    }

    /// Returns the parser for sorting by `column`.
    pub fn infer_key_parser(&self, column: usize) -> Result<SortKeyParser> {
        let cells: Vec<_> =
            self.columns[column].labels.iter_spellings().filter(|cell| !is_missing(cell)).collect();
        SortKeyParser::from_cells(&cells, self.time_format.as_ref())
    }

    /// Returns the parser for `column` if the column holds times. A name with one of `DURATION_WORDS` is no
    /// evidence of times, because it denotes a countdown or a duration.
    pub fn find_time_parser(&self, column: usize) -> Option<SortKeyParser> {
        let name = &self.names[column];
        let sample = &self.columns[column];
        let stride = sample.labels.len().div_ceil(MAX_TIME_LABELS).max(1);
        let labels: Vec<_> =
            sample.iter_nonempty_labels().step_by(stride).filter(|label| !is_missing(label)).collect();
        if labels.is_empty() {
            return None;
        }
        let has_time_name = is_time_name(name);
        let name_suggests_time =
            has_time_name || has_word(name, TIME_WORDS) && !has_word(name, DURATION_WORDS);
        let time_parser = SortKeyParser::for_times(&labels, self.time_format.as_ref()).ok()?;
        let is_valid_time = |label: &str| {
            label.len() >= 4
                && time_parser.parse_cell(label) > [INVALID_KEY; 2]
                && (name_suggests_time || parse_time_of_day(label).is_none())
        };

        let numbers: Option<Vec<_>> = labels.iter().map(|label| parse_number(label)).collect();
        if let Some(numbers) = numbers {
            let is_time_column = has_time_name
                || name_suggests_time && numbers.iter().all(|&number| number >= get_min_time(name));
            if !is_time_column {
                return None;
            }
            return Some(if is_valid_time(labels[0]) { time_parser } else { SortKeyParser::Numbers });
        }

        // The cells that contradict `time_format` are reported when the rows are read.
        if matches!(time_parser, SortKeyParser::FormattedTimes(_)) && name_suggests_time {
            return Some(time_parser);
        }
        // A time column may contain placeholders without digits, such as "unknown".
        let (candidates, placeholders): (Vec<&str>, Vec<&str>) =
            labels.iter().partition(|label| has_digit(label));
        let is_date = |label: &str| {
            self.time_format.is_some()
                && label.len() >= 6
                && parse_time_of_day(label).is_none()
                && parse_timestamp(label) != [None; 2]
        };
        let valid_count = candidates.iter().filter(|label| is_valid_time(label) || is_date(label)).count();
        (valid_count > placeholders.len() * 2 && valid_count * 10 >= candidates.len() * 9)
            .then_some(time_parser)
    }

    /// Returns the parser for `column`, if the column holds times and is not a countdown within the groups of
    /// `group_columns`.
    pub fn find_clock_parser(&self, column: usize, group_columns: &[usize]) -> Option<SortKeyParser> {
        self.find_time_parser(column).filter(|parser| !self.is_countdown(column, group_columns, parser))
    }

    /// Returns whether `column` is a game clock, which decreases from the same value in every episode.
    /// Timestamps that are listed newest first also decrease, but from a different value in each episode.
    pub fn is_countdown(&self, column: usize, group_columns: &[usize], parser: &SortKeyParser) -> bool {
        let ColumnSample { labels, codes, .. } = &self.columns[column];
        // The label ids in the first and the last row of each group.
        let mut endpoints = Vec::new();
        for (group_id, &code) in self.compute_group_ids(group_columns).into_iter().zip(codes) {
            endpoints.resize(endpoints.len().max(group_id + 1), [code; 2]);
            endpoints[group_id][1] = code;
        }
        let parse_key = |code| parser.parse_cell(labels.get(code));
        let is_common = |index: usize| endpoints.iter().all(|codes| codes[index] == endpoints[0][index]);
        is_common(0)
            && !is_common(1)
            && endpoints.iter().all(|&[first, last]| first == last || parse_key(first) > parse_key(last))
    }

    /// Returns whether `column` holds dates or Unix times, which are comparable across episodes.
    pub fn has_absolute_times(&self, column: usize, parser: &SortKeyParser) -> bool {
        let mut labels = self.columns[column].iter_nonempty_labels().filter(|label| has_digit(label));
        let Some(label) = labels.next() else { return false };
        match parser {
            SortKeyParser::FormattedTimes(format) => {
                ["%Y", "%y", "%G", "%x", "%c"].iter().any(|field| format.pattern.contains(field))
            }
            _ if parser.is_time_parser() => parse_time_of_day(label).is_none(),
            _ => parse_number(label).is_some_and(|number| number >= get_min_time(&self.names[column])),
        }
    }
}
