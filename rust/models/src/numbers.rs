//! The representation of numbers as feature values.
//!
//! A model that reads numbers receives each value as one `Id`: either a label id, or a number packed into the
//! upper half of the id range. Packing preserves order and about seven digits, so packed numbers compare as
//! integers, and all are below `UNSEEN` and `NONE`. A numeric label has both a label id and a packed form.
//! Saved models contain packed numbers, so the packing must not change.

use hashbrown::HashSet;
use wm_core::ids::{Id, NONE, UNSEEN};
use wm_core::interners::LabelInterner;
use wm_core::labels::get_label_key;

/// Label ids are below this value. Packed numbers, `UNSEEN` and `NONE` are at or above it.
pub const FIRST_PACKED_ID: Id = 1 << 31;
const SIGN_BIT: u32 = 1 << 31;

/// The maximum numbers of non-integer and integer labels per feature. Further numbers are only packed, so
/// that a measurement does not grow the vocabulary. Integers are often category codes, so their limit is
/// higher.
const MAX_FRACTION_LABELS: usize = 32;
const MAX_INTEGER_LABELS: usize = 1 << 16;
/// A feature with more numeric labels than this is treated as a measurement, whose values rarely repeat.
pub const MAX_CATEGORICAL_NUMBERS: usize = 24;

pub fn parse_finite_number(text: &str) -> Option<f64> {
    get_label_key(text.trim()).parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn pack_number(number: f64) -> Id {
    // Adding 0 turns -0 into 0.
    let bits = ((number as f32).clamp(-1e37, 1e37) + 0.0).to_bits();
    FIRST_PACKED_ID | if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits } >> 1
}

#[inline(always)]
pub fn is_packed(value: Id) -> bool {
    (FIRST_PACKED_ID..UNSEEN).contains(&value)
}

#[inline(always)]
pub fn unpack_number(packed: Id) -> f32 {
    let ordered = packed << 1;
    f32::from_bits(if ordered & SIGN_BIT == 0 { !ordered & !1 } else { ordered & !SIGN_BIT })
}

/// Returns the number with the fewest digits whose packed form is in `low + 1..=high`, preferring the
/// midpoint.
pub fn find_shortest_between(low: Id, high: Id) -> f64 {
    let [lower, upper] = [low, high].map(|packed| f64::from(unpack_number(packed)));
    let is_in_range = |number: &f64| (low + 1..=high).contains(&pack_number(*number));
    let round_to_digits = |number: f64, digits: usize| format!("{number:.digits$e}").parse().unwrap_or(upper);
    let candidates = (0..9)
        .flat_map(|digits| [round_to_digits((lower + upper) / 2.0, digits), round_to_digits(upper, digits)]);
    std::iter::once(0.0).chain(candidates).find(is_in_range).unwrap_or(upper)
}

/// Formats the shortest number that packs to `packed`.
pub fn format_packed_number(packed: Id) -> String {
    find_shortest_between(packed - 1, packed).to_string()
}

#[derive(Clone, Debug, Default)]
struct FeatureNumbers {
    /// Indexed by label id: the packed number, or `NONE` for a non-numeric label.
    packed_by_label: Vec<Id>,
    integer_count: usize,
    fraction_count: usize,
    /// The packed forms of the labels that are not integers.
    packed_fractions: HashSet<Id>,
}

/// The packed forms of the numeric labels of each feature.
#[derive(Clone, Debug, Default)]
pub struct LabelNumbers(Vec<FeatureNumbers>);

pub static EMPTY_LABEL_NUMBERS: LabelNumbers = LabelNumbers(Vec::new());

impl LabelNumbers {
    pub fn from_labels(values: &[LabelInterner]) -> Self {
        let mut numbers = Self::default();
        for (feature_index, labels) in values.iter().enumerate() {
            numbers.parse_new_labels(feature_index, labels);
        }
        numbers
    }

    /// Returns the packed form of a feature's `value`. A non-numeric value gives `UNSEEN` or `NONE`.
    #[inline(always)]
    pub fn get_packed_number(&self, feature_index: usize, value: Id) -> Id {
        if value >= FIRST_PACKED_ID {
            return value;
        }
        self.0
            .get(feature_index)
            .and_then(|feature_numbers| feature_numbers.packed_by_label.get(value as usize))
            .copied()
            .unwrap_or(NONE)
    }

    pub fn has_measurements(&self) -> bool {
        self.0.iter().any(|feature_numbers| {
            feature_numbers.integer_count + feature_numbers.fraction_count > MAX_CATEGORICAL_NUMBERS
        })
    }

    /// Returns whether the feature is below its limit of labels for numbers like `number`.
    pub fn can_add_label(&self, feature_index: usize, number: f64) -> bool {
        self.0.get(feature_index).is_none_or(|feature_numbers| {
            if number.fract() == 0.0 {
                feature_numbers.integer_count < MAX_INTEGER_LABELS
            } else {
                feature_numbers.fraction_count < MAX_FRACTION_LABELS
            }
        })
    }

    /// Returns true only if `number` is finite, is not an integer, and equals none of the feature's labels.
    pub fn is_unlabelled_fraction(&self, feature_index: usize, number: f64) -> bool {
        let has_no_label =
            |numbers: &FeatureNumbers| !numbers.packed_fractions.contains(&pack_number(number));
        number.is_finite() && number.fract() != 0.0 && self.0.get(feature_index).is_none_or(has_no_label)
    }

    /// Returns the value of `text`, which matches none of `labels`. It is added to them, unless it is a number
    /// and the feature has reached its limit of numeric labels.
    pub fn intern_new(&mut self, feature_index: usize, labels: &mut LabelInterner, text: &str) -> Id {
        match parse_finite_number(text) {
            Some(number) if !self.can_add_label(feature_index, number) => pack_number(number),
            _ => {
                let label = labels.intern(text);
                self.parse_new_labels(feature_index, labels);
                label
            }
        }
    }

    fn parse_new_labels(&mut self, feature_index: usize, labels: &LabelInterner) {
        self.0.resize(self.0.len().max(feature_index + 1), FeatureNumbers::default());
        let feature_numbers = &mut self.0[feature_index];
        for label in feature_numbers.packed_by_label.len()..labels.len() {
            let number = parse_finite_number(labels.get_spelling(label as Id));
            feature_numbers.packed_by_label.push(number.map_or(NONE, pack_number));
            feature_numbers.integer_count += usize::from(number.is_some_and(|number| number.fract() == 0.0));
            if let Some(fraction) = number.filter(|number| number.fract() != 0.0) {
                feature_numbers.fraction_count += 1;
                feature_numbers.packed_fractions.insert(pack_number(fraction));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_preserves_order_and_digits() {
        let numbers = [-1e300, -1234.5, -1.0, -0.37, 0.0, 1e-9, 0.37, 1.0, 8_000_001.0, 1e300];
        assert!(numbers.map(pack_number).is_sorted_by(|lower, upper| lower < upper));
        assert!(numbers.map(pack_number).into_iter().all(is_packed));
        for number in &numbers[1..9] {
            assert_eq!(format_packed_number(pack_number(*number)), number.to_string());
        }
        assert_eq!(pack_number(-0.0), pack_number(0.0));
    }

    #[test]
    fn finds_the_shortest_threshold() {
        for (low, high, expected) in
            [(0.3681, 0.3712, 0.37), (-0.2, 0.7, 0.0), (3.0, 4.0, 4.0), (4.0, 5.0, 5.0)]
        {
            assert_eq!(find_shortest_between(pack_number(low), pack_number(high)), expected);
        }
    }
}
