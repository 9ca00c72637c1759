//! Dense ids for labels, such as actions, players and the values of a feature.
//!
//! Each label has a *spelling*, the normalized text with which it was first interned. An interner is *numeric*
//! while all its spellings are different numbers. Each label is then the shortest form of its number, and
//! matches that number in other numeric interners: `0.50` in a CSV file is the float `0.5`. Once a word, or
//! both `1.1` and `1.10`, have been interned, each label is its spelling.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::label_table::LabelTable;
use crate::ids::{Id, NONE};
use crate::labels::{get_label_key, normalize_label};
use crate::literals::{LiteralType, parse_literal};
use crate::number_spellings::{shorten_number, widen_float16_label};

#[derive(Clone, Default)]
enum LabelForm {
    /// The interner is numeric, and every spelling is in its shortest form.
    #[default]
    ShortestNumbers,
    /// The interner is numeric. The table has the shortest form of each spelling, with the same id.
    PaddedNumbers(Box<LabelTable>),
    Text,
}

/// Labels in insertion order. Spellings with the same `get_label_key` share an id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "SerializedInterner", into = "SerializedInterner")]
pub struct LabelInterner {
    spellings: LabelTable,
    form: LabelForm,
    literal_type: LiteralType,
}

/// Returns the label of `spelling` in a numeric interner, which may also hold booleans and the empty label.
fn shorten_spelling(spelling: &str) -> Option<Cow<'_, str>> {
    shorten_number(spelling)
        .or_else(|| matches!(get_label_key(spelling), "" | "0" | "1").then_some(spelling.into()))
}

impl LabelInterner {
    pub fn len(&self) -> usize {
        self.spellings.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.texts.is_empty()
    }

    fn get_label_table(&self) -> &LabelTable {
        if let LabelForm::PaddedNumbers(table) = &self.form { table } else { &self.spellings }
    }

    /// Returns the label of `id`, for output. It can change when later labels are interned.
    pub fn get(&self, id: Id) -> &str {
        self.get_label_table().texts.get(id as usize)
    }

    /// Returns the spelling of `id`, which never changes.
    pub fn get_spelling(&self, id: Id) -> &str {
        self.spellings.texts.get(id as usize)
    }

    pub fn to_vec(&self) -> Vec<&str> {
        self.iter().collect()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as Id).map(|id| self.get(id))
    }

    pub fn iter_spellings(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as Id).map(|id| self.get_spelling(id))
    }

    pub fn is_numeric(&self) -> bool {
        !matches!(self.form, LabelForm::Text)
    }

    /// Returns whether some label differs from its spelling.
    pub fn has_shortened_labels(&self) -> bool {
        matches!(self.form, LabelForm::PaddedNumbers(_))
    }

    /// Makes each label its spelling, because other rows of the same column are not distinct numbers.
    pub fn mark_as_text(&mut self) {
        self.form = LabelForm::Text;
    }

    pub fn get_literal_type(&self) -> LiteralType {
        self.literal_type
    }

    /// Records that the literal labels were supplied as values, rather than as text.
    pub fn mark_literals_as_values(&mut self) {
        self.literal_type = LiteralType::Value;
    }

    /// Runs `intern_labels`, whose labels were supplied as values if `is_typed`, and otherwise as text.
    pub fn intern_with_type<T>(&mut self, is_typed: bool, intern_labels: impl FnOnce(&mut Self) -> T) -> T {
        let was_undecided = self.literal_type == LiteralType::Undecided;
        let result = intern_labels(self);
        if is_typed && was_undecided && self.literal_type == LiteralType::Text {
            self.mark_literals_as_values();
        }
        result
    }

    /// Returns the id whose spelling or label is `text`.
    pub fn find(&self, text: &str) -> Option<Id> {
        let text = normalize_label(text);
        self.spellings.find(&text).or_else(|| match &self.form {
            LabelForm::PaddedNumbers(table) => table.find(&text),
            _ => None,
        })
    }

    /// Returns the id of the number `text` in any spelling, if this interner is numeric.
    pub fn find_number(&self, text: &str) -> Option<Id> {
        self.get_label_table().find(&shorten_number(text).filter(|_| self.is_numeric())?)
    }

    /// Returns the id of the label that has `source_id` in `source`. Labels match by spelling or, if both
    /// interners are numeric, by value.
    pub fn find_match(&self, source: &Self, source_id: Id) -> Option<Id> {
        self.spellings.find(source.get_spelling(source_id)).or_else(|| {
            let label = (self.is_numeric() && source.is_numeric()).then(|| source.get(source_id))?;
            self.get_label_table().find(label)
        })
    }

    /// Like `find_match`, for the labels of a model, which an earlier release may have saved.
    pub fn find_saved_match(&self, source: &Self, source_id: Id) -> Option<Id> {
        self.find_match(source, source_id)
            .or_else(|| self.spellings.find(&widen_float16_label(source.get(source_id))?))
    }

    /// Returns the id of the spelling `text`, and inserts its normalized form if it is new.
    pub fn intern(&mut self, text: &str) -> Id {
        let spelling = normalize_label(text);
        self.spellings.find(&spelling).unwrap_or_else(|| self.insert_new(&spelling))
    }

    /// Interns a single value, such as that of a live call, which may be the label of another spelling.
    pub fn intern_value(&mut self, text: &str) -> Id {
        self.find(text).unwrap_or_else(|| self.intern(text))
    }

    /// Returns `find_match`, or else inserts the label. If `source` is not numeric, neither is the result.
    pub fn intern_match(&mut self, source: &Self, source_id: Id) -> Id {
        if !source.is_numeric() {
            self.mark_as_text();
        }
        self.find_match(source, source_id).unwrap_or_else(|| {
            let shortest_form = self.is_numeric().then(|| source.get(source_id));
            self.intern_with_type(source.literal_type == LiteralType::Value, |labels| {
                labels.insert_with_form(source.get_spelling(source_id), shortest_form)
            })
        })
    }

    fn insert_new(&mut self, spelling: &str) -> Id {
        let shortest_form = if self.is_numeric() { shorten_spelling(spelling) } else { None };
        self.insert_with_form(spelling, shortest_form.as_deref())
    }

    /// `shortest_form` is `None` if `spelling` is not a number, or if this interner is not numeric.
    fn insert_with_form(&mut self, spelling: &str, shortest_form: Option<&str>) -> Id {
        if self.literal_type == LiteralType::Undecided
            && parse_literal(shortest_form.unwrap_or(spelling)).is_some()
        {
            self.literal_type = LiteralType::Text;
        }
        if matches!(self.form, LabelForm::ShortestNumbers)
            && shortest_form.is_some_and(|form| form != spelling)
        {
            self.form = LabelForm::PaddedNumbers(Box::new(self.spellings.clone()));
        }
        match (&mut self.form, shortest_form) {
            (LabelForm::ShortestNumbers, Some(_)) => {}
            (LabelForm::PaddedNumbers(table), Some(form)) if table.find(form).is_none() => {
                table.insert_new(form);
            }
            _ => self.mark_as_text(),
        }
        self.spellings.insert_new(spelling)
    }

    /// Removes all but the first `length` labels.
    pub fn truncate(&mut self, length: usize) {
        if length < self.len() {
            let original = std::mem::take(self);
            self.intern_with_type(original.literal_type == LiteralType::Value, |labels| {
                for spelling in original.iter_spellings().take(length) {
                    labels.insert_new(spelling);
                }
            });
        }
    }

    /// Returns the first two labels that differ only in letter case.
    pub fn find_case_collision(&self) -> Option<[&str; 2]> {
        if !self.spellings.texts.as_str().chars().any(char::is_uppercase) {
            return None;
        }
        let mut labels_by_lowercase = HashMap::new();
        self.iter().find_map(|label| Some([labels_by_lowercase.insert(label.to_lowercase(), label)?, label]))
    }

    pub fn count_bytes(&self) -> usize {
        let shortened_bytes =
            if self.has_shortened_labels() { self.get_label_table().count_bytes() } else { 0 };
        self.spellings.count_bytes() + shortened_bytes
    }
}

impl<'a> FromIterator<&'a str> for LabelInterner {
    fn from_iter<T: IntoIterator<Item = &'a str>>(texts: T) -> Self {
        let mut interner = Self::default();
        for text in texts {
            interner.intern(text);
        }
        interner
    }
}

/// An interner in a pickled log.
#[derive(Serialize, Deserialize)]
struct SerializedInterner {
    spellings: Vec<String>,
    is_numeric: bool,
    literal_type: LiteralType,
}

impl From<LabelInterner> for SerializedInterner {
    fn from(interner: LabelInterner) -> Self {
        let spellings = interner.iter_spellings().map(String::from).collect();
        Self { spellings, is_numeric: interner.is_numeric(), literal_type: interner.literal_type }
    }
}

impl TryFrom<SerializedInterner> for LabelInterner {
    type Error = &'static str;

    fn try_from(serialized: SerializedInterner) -> Result<Self, Self::Error> {
        let mut interner = Self::try_from(serialized.spellings)?;
        interner.literal_type = serialized.literal_type;
        if !serialized.is_numeric {
            interner.mark_as_text();
        }
        Ok(interner)
    }
}

/// Restores saved spellings, each with its saved id.
///
/// Format 1 did not normalize padded numbers, so it may have both `1.00` and `1`. A label that is not in
/// normal form is normalized, unless another label already has that form.
impl TryFrom<Vec<String>> for LabelInterner {
    type Error = &'static str;

    fn try_from(saved_labels: Vec<String>) -> Result<Self, Self::Error> {
        let mut verbatim = Self::default();
        for label in &saved_labels {
            if verbatim.spellings.find(label).is_some() {
                return Err("a duplicate label");
            }
            verbatim.insert_new(label);
        }
        if saved_labels.iter().all(|label| normalize_label(label) == *label) {
            return Ok(verbatim);
        }
        let mut migrated = Self::default();
        for label in &saved_labels {
            let normalized = normalize_label(label);
            let is_unused =
                [&verbatim, &migrated].iter().all(|interner| interner.spellings.find(&normalized).is_none());
            migrated.insert_new(if is_unused { &normalized } else { label });
        }
        Ok(migrated)
    }
}

/// Copies labels from one interner to another on first use, and caches their new ids.
pub struct LabelCopier<'a> {
    source: &'a LabelInterner,
    /// Indexed by source id. `NONE` for a label that has not been copied.
    target_ids: Vec<Id>,
}

impl<'a> LabelCopier<'a> {
    pub fn new(source: &'a LabelInterner) -> Self {
        Self { source, target_ids: vec![NONE; source.len()] }
    }

    /// Returns the id in `target` of the label `source_id`. `NONE` gives `NONE`.
    #[inline]
    pub fn copy_label(&mut self, source_id: Id, target: &mut LabelInterner) -> Id {
        let Some(target_id) = self.target_ids.get_mut(source_id as usize) else { return NONE };
        if *target_id == NONE {
            *target_id = target.intern_match(self.source, source_id);
        }
        *target_id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interns_spellings_of_one_value_as_one_label() {
        let interner = LabelInterner::from_iter(["TRUE", "1", " 1.0", "true", "caf\u{e9}", "cafe\u{301} "]);
        assert_eq!(interner.to_vec(), ["TRUE", "caf\u{e9}"]);
    }

    #[test]
    fn keeps_saved_ids_when_normalized_labels_collide() {
        let saved_labels = ["1.00", "2.00", "2.000", "1"].map(String::from).to_vec();
        let interner = LabelInterner::try_from(saved_labels).unwrap();
        assert_eq!(interner.to_vec(), ["1.00", "2", "2.000", "1"]);
        assert_eq!(["1", "2.00"].map(|text| interner.find(text)), [Some(3), Some(1)]);
    }

    #[test]
    fn shortens_numbers_until_two_spellings_collide() {
        let mut interner = LabelInterner::from_iter(["2.0", "1.10", ""]);
        assert_eq!(interner.to_vec(), ["2", "1.1", ""]);
        assert_eq!(["1.10", "1.1"].map(|text| interner.find(text)), [Some(1); 2]);
        assert_eq!(interner.intern("1.1"), 3);
        assert_eq!(interner.to_vec(), ["2.0", "1.10", "", "1.1"]);
        interner.truncate(2);
        assert_eq!(interner.to_vec(), ["2", "1.1"]);
    }

    #[test]
    fn matches_by_value_only_between_numeric_interners() {
        let floats = LabelInterner::from_iter(["1.1"]);
        let padded = LabelInterner::from_iter(["1.10"]);
        let versions = LabelInterner::from_iter(["1.1", "1.10"]);
        assert_eq!([floats.find_match(&padded, 0), padded.find_match(&floats, 0)], [Some(0); 2]);
        assert_eq!(versions.find_match(&padded, 0), Some(1));
        assert_eq!([floats.find_match(&versions, 1), padded.find_match(&versions, 0)], [None; 2]);
    }

    #[test]
    fn keeps_similar_but_distinct_labels_separate() {
        let texts = ["7", "007", "007.0", "1.1", "1.10", "None", "NA", "", ".0", "Up", "up"];
        let interner = LabelInterner::from_iter(texts);
        assert_eq!(interner.len(), texts.len());
        assert_eq!(interner.find_case_collision(), Some(["Up", "up"]));
    }
}
