//! The named bit fields of an observation and of a belief. Each becomes one feature of a log.

use std::borrow::Cow;

use wm_core::error::{Error, Result, format_name_list, quote_text};
use wm_core::labels::get_label_key;

use crate::belief::{Belief, BeliefField, iter_belief_fields};
use crate::cell::Direction;
use crate::observation::Observation;
use crate::rules::Rules;

/// The name in `extra_features` that selects all the belief features.
const BELIEF_GROUP_NAME: &str = "belief";

/// The values of every field at one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FeatureState {
    pub observation: Observation,
    /// It is zero in a game that does not track beliefs.
    pub belief: Belief,
}

impl From<Observation> for FeatureState {
    #[inline(always)]
    fn from(observation: Observation) -> Self {
        Self { observation, belief: Belief::default() }
    }
}

impl FeatureState {
    /// Returns the bits of the observation and of the belief that are set in `masks`, which comes from
    /// `ObservationField::combine_masks`.
    #[inline(always)]
    pub fn to_keys(self, masks: Self) -> [u64; 2] {
        [self.observation.0 & masks.observation.0, self.belief.0 & masks.belief.0]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum FieldSource {
    Observation,
    Belief,
}

#[derive(Clone, Copy)]
pub struct ObservationField {
    pub name: &'static str,
    source: FieldSource,
    /// The contiguous bits of the source that hold the field's code.
    pub(crate) mask: u64,
    /// The label of each code. It is empty for a numeric field, whose value is the code itself.
    pub labels: &'static [&'static str],
}

/// The fields that every variant records.
const COMMON_FIELDS: [ObservationField; 6] = [
    ObservationField::from_number_mask("stench", Observation::STENCH as u64),
    ObservationField::from_number_mask("breeze", Observation::BREEZE as u64),
    ObservationField::from_number_mask("glitter", Observation::GLITTER as u64),
    ObservationField::from_number_mask("bump", Observation::BUMP as u64),
    ObservationField::from_number_mask("scream", Observation::SCREAM as u64),
    ObservationField::from_number_mask("has_gold", Observation::HAS_GOLD as u64),
];
const ADJACENT_FIELDS: [ObservationField; 4] = [
    ObservationField::from_direction("adj_up", Direction::UP),
    ObservationField::from_direction("adj_down", Direction::DOWN),
    ObservationField::from_direction("adj_right", Direction::RIGHT),
    ObservationField::from_direction("adj_left", Direction::LEFT),
];
const POSITION_FIELDS: [ObservationField; 2] = [
    ObservationField::from_number_mask("x", 0xff << Observation::CELL_SHIFT),
    ObservationField::from_number_mask("y", 0xff00 << Observation::CELL_SHIFT),
];
/// This field exists only under the textbook rules.
const FACING_FIELD: ObservationField = ObservationField {
    name: "facing",
    source: FieldSource::Observation,
    mask: 3 << Observation::FACING_SHIFT,
    labels: &["up", "down", "right", "left"],
};
const ARROWS_FIELD: ObservationField =
    ObservationField::from_number_mask("arrows", 0xffff << Observation::ARROWS_SHIFT);

impl ObservationField {
    const fn from_number_mask(name: &'static str, mask: u64) -> Self {
        Self { name, source: FieldSource::Observation, mask, labels: &[] }
    }

    const fn from_direction(name: &'static str, direction: Direction) -> Self {
        let mask = Observation::get_adjacent_mask(direction) as u64;
        Self { name, source: FieldSource::Observation, mask, labels: &["unknown", "visited", "obstacle"] }
    }

    /// Returns the field called `name`, or an error if it does not exist under `rules`.
    pub fn from_name(rules: &Rules, name: &str) -> Result<Self> {
        iter_available_fields(rules).find(|field| field.name == name).ok_or_else(|| {
            // A list of every belief feature would be too long for a hint.
            let observation_fields = iter_available_fields(rules).filter(|field| !field.is_belief());
            let field_names = format_name_list(observation_fields.map(|field| field.name));
            Error::invalid_argument(
                format!("the game has no feature {}", quote_text(name)),
                format!("choose from {field_names} and the {BELIEF_GROUP_NAME:?} features"),
            )
        })
    }

    /// Returns whether the field is part of a `Belief` rather than of an `Observation`.
    pub fn is_belief(&self) -> bool {
        self.source == FieldSource::Belief
    }

    /// Returns the field's value in `state`: a number, or an index into `labels`.
    #[inline(always)]
    pub fn extract_code(&self, state: FeatureState) -> u64 {
        let bits = if self.is_belief() { state.belief.0 } else { state.observation.0 };
        (bits & self.mask) >> self.mask.trailing_zeros()
    }

    /// Returns the field's value in `state` as the label that a log stores.
    pub fn format_label(&self, state: FeatureState) -> Cow<'static, str> {
        match self.extract_code(state) {
            code if let Some(&label) = self.labels.get(code as usize) => label.into(),
            // Most fields are flags, which need no allocation.
            0 => "0".into(),
            1 => "1".into(),
            code => code.to_string().into(),
        }
    }

    /// Returns the bits within `mask` that represent `label`, or `None` if the field has no such value.
    pub(crate) fn parse_label(&self, label: &str) -> Option<u64> {
        let code = if self.labels.is_empty() {
            get_label_key(label).parse().ok()?
        } else {
            self.labels.iter().position(|&candidate| candidate == label)? as u64
        };
        let shift = self.mask.trailing_zeros();
        (code <= self.mask >> shift).then(|| code << shift)
    }

    /// Returns a state in which exactly the bits of `fields` are set.
    pub fn combine_masks(fields: &[Self]) -> FeatureState {
        let mut masks = FeatureState::default();
        for field in fields {
            *(if field.is_belief() { &mut masks.belief.0 } else { &mut masks.observation.0 }) |= field.mask;
        }
        masks
    }
}

pub fn iter_belief_features(rules: &Rules) -> impl Iterator<Item = ObservationField> + use<> {
    iter_belief_fields(rules.is_textbook()).map(|BeliefField { name, mask, labels }| ObservationField {
        name,
        source: FieldSource::Belief,
        mask,
        labels,
    })
}

fn iter_available_fields(rules: &Rules) -> impl Iterator<Item = ObservationField> {
    COMMON_FIELDS
        .into_iter()
        .chain(ADJACENT_FIELDS)
        .chain(POSITION_FIELDS)
        .chain(rules.is_textbook().then_some(FACING_FIELD))
        .chain([ARROWS_FIELD])
        .chain(iter_belief_features(rules))
}

/// Returns the default fields of `rules`, followed by those of `extra_features` that are not among them.
///
/// The name `"position"` expands to `x` and `y`, and `"belief"` to all the belief features. Belief features
/// are placed last.
pub fn select_fields(rules: &Rules, extra_features: &[String]) -> Result<Vec<ObservationField>> {
    let mut fields = COMMON_FIELDS.to_vec();
    if rules.is_textbook() {
        fields.extend(POSITION_FIELDS);
        fields.push(FACING_FIELD);
    } else {
        fields.extend(ADJACENT_FIELDS);
    }
    for feature_name in extra_features {
        let extra_fields = match feature_name.as_str() {
            "position" => POSITION_FIELDS.to_vec(),
            BELIEF_GROUP_NAME => iter_belief_features(rules).collect(),
            name => vec![ObservationField::from_name(rules, name)?],
        };
        for extra_field in extra_fields {
            if fields.iter().all(|field| field.name != extra_field.name) {
                fields.push(extra_field);
            }
        }
    }
    fields.sort_by_key(ObservationField::is_belief);
    Ok(fields)
}
