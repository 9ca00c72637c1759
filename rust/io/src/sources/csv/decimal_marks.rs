//! Detection of the decimal mark of delimited text, and conversion of decimal commas to points.
//!
//! The mark is a property of the file: whether `2.000` is 2 or 2000 follows from its other cells, in any
//! column. Later stages see only decimal points.

use memchr::{memchr, memchr_iter};
use wm_core::bins::{is_missing, parse_number};
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::number_spellings::is_digits;

use crate::cells::decimal_commas::convert_decimal_comma;
use crate::cells::notation::{MIN_MEASUREMENT_VALUES, are_counts_numeric};
use crate::options::ReadOptions;
use crate::table::chunk::Chunk;
use crate::table::column::DictionaryColumn;
use crate::table::header::find_column;

/// The counts of the distinct cells of a column, by the decimal marks under which they are numbers.
#[derive(Default)]
struct CellCounts {
    /// Cells such as `12` that have one value under both marks.
    neutral: usize,
    comma_only: usize,
    point_only: usize,
    /// Cells such as `1.250` or `1,250` whose value depends on the mark.
    ambiguous: usize,
    /// The code of the first ambiguous cell.
    first_ambiguous_code: Option<u32>,
    /// Whether an ambiguous cell has a comma, and whether one has a point and ends in 0.
    has_ambiguous_comma: bool,
    has_padded_point: bool,
    non_numeric: usize,
}

impl CellCounts {
    fn from_column(column: &DictionaryColumn) -> Self {
        let mut counts = Self::default();
        for (text, code) in column.iter_texts().zip(0..).filter(|(text, _)| !is_missing(text)) {
            let text = text.trim();
            let has_mark = text.contains(['.', ',']);
            match (parse_number(text).is_some(), has_mark && convert_decimal_comma(text).is_some()) {
                (true, _) if !has_mark => counts.neutral += 1,
                (true, false) => counts.point_only += 1,
                (false, true) => counts.comma_only += 1,
                (false, false) => counts.non_numeric += 1,
                (true, true) => {
                    counts.ambiguous += 1;
                    counts.first_ambiguous_code.get_or_insert(code);
                    counts.has_ambiguous_comma |= text.contains(',');
                    counts.has_padded_point |= text.contains('.') && text.ends_with('0');
                }
            }
        }
        counts
    }

    fn count_numbers(&self) -> usize {
        self.neutral + self.comma_only + self.point_only + self.ambiguous
    }

    fn is_numeric(&self) -> bool {
        are_counts_numeric(self.count_numbers(), self.non_numeric)
    }

    /// A writer that pads a fraction to `2.000` would also write `750` as `750.000`.
    fn has_grouping_points(&self) -> bool {
        self.has_padded_point && self.neutral > 0
    }

    /// Returns whether the column alone shows that the mark is a comma.
    fn shows_comma(&self, delimiter: u8) -> bool {
        let has_evidence = self.comma_only > 0
            || delimiter == b';' && (self.has_ambiguous_comma || self.has_grouping_points());
        has_evidence && self.point_only == 0 && self.is_numeric()
    }

    fn shows_point(&self) -> bool {
        self.point_only > 0 && self.comma_only == 0 && self.is_numeric()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    None,
    /// Every cell that is a number with a decimal comma is converted.
    AllNumbers,
    /// In a column of text, only integers such as `2.000` are converted. A cell such as `1,5` may be a list.
    GroupedIntegers,
    /// The file's first rows do not show the mark, so each chunk of the column must show it.
    Undecided,
}

/// The conversion of each column of a file. It is empty if no column needs one.
#[derive(Default)]
pub struct DecimalMarks {
    conversions: Vec<Conversion>,
    names: Vec<String>,
    delimiter: u8,
}

/// Returns whether `text` may have decimal commas. It is a fast test that avoids parsing a sample.
pub fn may_have_decimal_commas(text: &[u8], delimiter: u8) -> bool {
    let starts_with_comma_number = |field: &[u8]| {
        let integer_length =
            field.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')).count();
        integer_length > 0 && matches!(field[integer_length..], [b',', b'0'..=b'9', ..])
    };
    match delimiter {
        b';' => true,
        b',' => memchr_iter(b'"', text).any(|quote| starts_with_comma_number(&text[quote + 1..])),
        _ => memchr(b',', text).is_some(),
    }
}

/// Returns whether `options` use the values of the column `name` as numbers.
fn requires_numbers(name: &str, options: &ReadOptions) -> bool {
    let model_features = options.model_features.iter().flatten();
    let numeric_features = model_features.filter(|feature| feature.is_measurement || feature.bins.is_some());
    let names: Vec<_> = numeric_features
        .map(|feature| feature.after.as_ref().unwrap_or(&feature.name))
        .chain(options.bins.keys())
        .chain(
            [&options.schema, &options.model_schema]
                .into_iter()
                .flat_map(|schema| &schema.order_by)
                .flatten(),
        )
        .cloned()
        .collect();
    find_column(&names, name).is_some()
}

fn is_list_column(name: &str, options: &ReadOptions) -> bool {
    let mut legal_names =
        [&options.schema, &options.model_schema].into_iter().flat_map(|schema| &schema.legal);
    legal_names.any(|names| find_column(names, name).is_some())
}

/// The marks that the columns of a file show.
#[derive(Default)]
struct FileEvidence {
    has_comma: bool,
    /// Whether a column of labels has cells such as `1,5`, which may be pairs.
    may_have_comma: bool,
    has_point: bool,
}

impl FileEvidence {
    /// `has_labels` is true if the commas of the column may separate pairs.
    fn choose_conversion(&self, counts: &CellCounts, has_labels: bool, delimiter: u8) -> Conversion {
        let has_only_commas = self.has_comma && !self.has_point;
        let may_have_pairs = has_labels && counts.comma_only > 0;
        if counts.point_only > 0 {
            return Conversion::None;
        }
        if !may_have_pairs && (counts.shows_comma(delimiter) || has_only_commas && counts.is_numeric()) {
            return Conversion::AllNumbers;
        }
        if may_have_pairs && counts.shows_comma(delimiter) {
            return Conversion::GroupedIntegers;
        }
        if !counts.is_numeric() {
            return if has_only_commas { Conversion::GroupedIntegers } else { Conversion::None };
        }
        match (self.has_comma, self.has_point) {
            (true, _) => Conversion::Undecided,
            (false, true) => Conversion::None,
            _ if delimiter == b';' => Conversion::Undecided,
            _ if self.may_have_comma && counts.has_grouping_points() => Conversion::AllNumbers,
            _ if self.may_have_comma && counts.ambiguous > 0 => Conversion::Undecided,
            // `1,250` has a thousands separator in a comma-separated file, or beside `750`.
            _ if counts.has_ambiguous_comma && !has_labels && delimiter != b',' && counts.neutral == 0 => {
                Conversion::Undecided
            }
            _ => Conversion::None,
        }
    }
}

impl DecimalMarks {
    /// `sample` has the first rows of all the columns, whose names are `names`.
    pub fn from_sample(sample: &Chunk, names: &[String], delimiter: u8, options: &ReadOptions) -> Self {
        let mut evidence = FileEvidence::default();
        let mut columns = Vec::new();
        for (column, name) in sample.columns.iter().zip(names) {
            if is_list_column(name, options) {
                columns.push(None);
                continue;
            }
            let counts = CellCounts::from_column(column);
            let has_labels = delimiter != b';'
                && counts.count_numbers() < MIN_MEASUREMENT_VALUES
                && !requires_numbers(name, options);
            evidence.may_have_comma |= counts.shows_comma(delimiter);
            evidence.has_comma |= counts.shows_comma(delimiter) && !has_labels;
            evidence.has_point |= counts.shows_point();
            columns.push(Some((counts, has_labels)));
        }
        let conversions = columns.into_iter().map(|column| match column {
            Some((counts, has_labels)) => evidence.choose_conversion(&counts, has_labels, delimiter),
            None => Conversion::None,
        });
        Self { conversions: conversions.collect(), names: names.into(), delimiter }
    }

    /// Converts `chunk`, which has the file's `columns`. If the mark of a column is ambiguous, converts the
    /// other columns and returns an error.
    pub fn convert_chunk(&self, chunk: &mut Chunk, columns: &[usize]) -> Result<()> {
        let mut status = Ok(());
        for (column, &index) in chunk.columns.iter_mut().zip(columns) {
            match self.conversions.get(index).unwrap_or(&Conversion::None) {
                Conversion::None => {}
                Conversion::AllNumbers => column.replace_texts(convert_decimal_comma),
                Conversion::GroupedIntegers => column.replace_texts(|text| {
                    let has_one_point =
                        text.trim().split_once('.').is_some_and(|(_, group)| is_digits(group));
                    has_one_point.then(|| convert_decimal_comma(text))?
                }),
                Conversion::Undecided if column.iter_texts().all(|text| !text.contains(['.', ','])) => {}
                Conversion::Undecided => {
                    let counts = CellCounts { non_numeric: 0, ..CellCounts::from_column(column) };
                    if counts.shows_comma(self.delimiter) {
                        column.replace_texts(convert_decimal_comma);
                    } else if let Some(code) = counts.first_ambiguous_code.filter(|_| !counts.shows_point()) {
                        let row = column.codes.iter().position(|&row_code| row_code == code).unwrap_or(0);
                        let cell = column.get_text(code);
                        status =
                            Err(create_ambiguity_error(chunk.line_numbers[row], &self.names[index], &cell));
                    }
                }
            }
        }
        status
    }
}

fn create_ambiguity_error(line_number: u64, name: &str, cell: &str) -> Error {
    Error::invalid_log(
        format!(
            "line {line_number}: {} in the column {} may have a decimal mark or a thousands separator",
            quote_text(cell),
            quote_text(name)
        ),
        Hint::from("save the column without thousands separators and with another number of decimals, ")
            .add_text(
                "use wm.Log.from_frame(pandas.read_csv(path, sep=..., decimal=..., thousands=...)), or pass ",
            )
            .add_list_option("ignore", [name]),
    )
}
