//! Detection of the delimiter and of the header row, which may follow a title or comments.

use std::cmp::Reverse;

use wm_core::bins::parse_number;

use crate::inference::{ActionNameMatch, match_action_name};
use crate::options::ReadOptions;
use crate::sources::csv::records::RecordCursor;

/// The number of leading non-blank rows that are searched for the header.
const MAX_CANDIDATE_ROWS: usize = 30;

/// A row that may be the header, split at one possible delimiter.
#[derive(Clone)]
pub struct HeaderCandidate {
    pub names: Vec<String>,
    pub delimiter: u8,
    /// The number of non-blank rows above this row.
    pub row_index: usize,
    /// The offset of the first byte after the row.
    pub end_offset: usize,
    /// The 1-based number of the line on which the row ends.
    pub line_number: u64,
    /// The strongest match of any of `names` with the name of the action column.
    action_match: ActionNameMatch,
    is_comment: bool,
    nonempty_name_count: usize,
    /// The number of fields, up to the last that is not empty.
    width: usize,
    /// Whether there are later rows, and most of them have as many fields as `width`, ignoring trailing
    /// empty ones.
    fits_later_rows: bool,
    has_later_rows: bool,
}

impl HeaderCandidate {
    fn from_record(record: &RecordCursor, delimiter: u8, row_index: usize, options: &ReadOptions) -> Self {
        let mut names: Vec<_> =
            (0..record.field_count).map(|index| decode_name(record.get_field(index))).collect();
        // `numpy.savetxt` writes its header as a comment.
        let is_comment = names[0].starts_with("# ") || delimiter == b' ' && names[0] == "#";
        if is_comment && delimiter == b' ' {
            names.remove(0);
        } else if is_comment {
            names[0].drain(.."# ".len());
        }
        Self {
            delimiter,
            row_index,
            end_offset: record.offset,
            line_number: record.get_line_index() + 1,
            action_match: names.iter().map(|name| match_action_name(name, options)).max().unwrap_or_default(),
            is_comment,
            nonempty_name_count: names.iter().filter(|name| !name.trim().is_empty()).count(),
            width: names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |index| index + 1),
            fits_later_rows: false,
            has_later_rows: false,
            names,
        }
    }

    pub fn has_action_name(&self) -> bool {
        self.action_match != ActionNameMatch::None
    }

    /// Returns whether this row is a title above `later_row`, although it contains a name for the action.
    fn is_title_of(&self, later_row: &Self) -> bool {
        let is_title_cell = self.action_match == ActionNameMatch::Conventional
            && !self.fits_later_rows
            && self.delimiter == later_row.delimiter;
        // At another delimiter, a title can have more fields than the header.
        let is_narrower = self.nonempty_name_count < later_row.nonempty_name_count
            || self.delimiter != later_row.delimiter && !self.fits_later_rows && later_row.width > 1;
        later_row.line_number > self.line_number
            && later_row.fits_later_rows
            && is_narrower
            && (later_row.has_action_name() && (!self.fits_later_rows || self.width == 1) || is_title_cell)
            && later_row.names.iter().all(|name| parse_number(name).is_none())
    }

    /// Returns whether this row is one cell of the single column that `earlier_row` names.
    fn is_cell_of(&self, earlier_row: &Self) -> bool {
        earlier_row.line_number < self.line_number
            && earlier_row.action_match == ActionNameMatch::Certain
            && earlier_row.width == 1
            && self.has_later_rows
            && !self.fits_later_rows
    }

    /// Returns a key that is highest for the most likely header: the first row that names the action column,
    /// or else the first row that is neither a one-cell title nor a comment.
    fn compute_rank(&self) -> impl Ord + use<> {
        let has_several_names = self.nonempty_name_count > 1;
        (
            self.action_match,
            has_several_names,
            !self.is_comment,
            Reverse(self.row_index),
            self.nonempty_name_count,
        )
    }
}

/// Decodes a header field. csv-core does not unquote a field that starts with a space, so this function does.
fn decode_name(field: &[u8]) -> String {
    let text = String::from_utf8_lossy(field);
    if text.starts_with(' ')
        && let Some(unquoted) = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
    {
        return unquoted.to_owned();
    }
    text.into_owned()
}

/// Returns the leading rows of `text`, split at `delimiter`.
fn list_candidates(text: &[u8], delimiter: u8, options: &ReadOptions) -> Vec<HeaderCandidate> {
    let mut record = RecordCursor::new(text, delimiter);
    let mut candidates = Vec::<HeaderCandidate>::new();
    while candidates.len() < MAX_CANDIDATE_ROWS && record.read_next_record() {
        let mut candidate = HeaderCandidate::from_record(&record, delimiter, candidates.len(), options);
        // Below a row that is at least as wide, a word such as "event" is more likely a value than a name.
        let follows_wider_row = candidates.iter().any(|earlier| {
            !earlier.is_comment && earlier.nonempty_name_count >= candidate.nonempty_name_count
        });
        if candidate.action_match == ActionNameMatch::Conventional && follows_wider_row {
            candidate.action_match = ActionNameMatch::None;
        }
        candidates.push(candidate);
    }
    for index in 0..candidates.len() {
        let width = candidates[index].width;
        let later_rows = &candidates[index + 1..];
        let fit_count =
            later_rows.iter().filter(|row| (row.width..=row.names.len()).contains(&width)).count();
        let later_count = later_rows.len();
        candidates[index].fits_later_rows = 2 * fit_count > later_count;
        candidates[index].has_later_rows = later_count > 0;
    }
    candidates
}

/// Returns the most likely header among the leading rows of `text`, split at any of `delimiters`. A tie
/// selects the last delimiter.
fn find_best_candidate(text: &[u8], delimiters: &[u8], options: &ReadOptions) -> Option<HeaderCandidate> {
    let candidates: Vec<_> =
        delimiters.iter().flat_map(|&delimiter| list_candidates(text, delimiter, options)).collect();
    let is_false_match = |candidate: &HeaderCandidate| {
        candidate.has_action_name()
            && candidates.iter().any(|other| candidate.is_title_of(other) || candidate.is_cell_of(other))
    };
    let headers = candidates.iter().filter(|candidate| !is_false_match(candidate));
    headers.max_by_key(|candidate| candidate.compute_rank()).cloned()
}

/// Returns the most likely header of `text`, or `None` if `text` is blank.
pub fn detect_header(text: &[u8], options: &ReadOptions) -> Option<HeaderCandidate> {
    let best = find_best_candidate(text, b"|\t;,", options)?;
    // Spaces also occur in names and titles, so they delimit fields only if no other delimiter works.
    if !best.has_action_name()
        && best.nonempty_name_count == 1
        && let Some(space_delimited) = find_best_candidate(text, b" ", options)
        && space_delimited.has_action_name()
    {
        return Some(space_delimited);
    }
    Some(best)
}
