//! The input and output types of a prediction.

use std::cmp::Ordering;

use wm_core::ids::Id;

use crate::numbers::{EMPTY_LABEL_NUMBERS, LabelNumbers};

/// The feature values at one step.
#[derive(Clone, Copy, Debug)]
pub struct State<'a> {
    /// The id of `values` in the vocabulary, or `UNSEEN`.
    pub id: Id,
    /// For each feature: a label id, `UNSEEN`, or a packed number if the model reads numbers.
    pub values: &'a [Id],
    pub numbers: &'a LabelNumbers,
}

impl<'a> State<'a> {
    /// Creates a state in which no label is numeric.
    pub const fn new(id: Id, values: &'a [Id]) -> Self {
        Self { id, values, numbers: &EMPTY_LABEL_NUMBERS }
    }
}

/// The counts from which a prediction was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PredictionSource {
    /// There was no prediction.
    Unpredicted,
    /// The counts of exactly this context.
    Exact,
    /// A node that was merged from this context and others.
    Merged,
    /// A coarser context, because this context had no counts.
    BackedOff,
}

/// The width of an action id that is packed into one word with other fields.
pub const ACTION_BITS: u32 = 20;
pub(crate) const ACTION_MASK: u32 = (1 << ACTION_BITS) - 1;

/// A predicted action and its source, in four bytes.
///
/// The action's bits are inverted, as in a `PackedCount`, so masking a packed count gives a prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prediction(pub(crate) u32);

impl Prediction {
    pub const NONE: Self = Self(0);
    pub(crate) const MERGED_BIT: u32 = 1 << ACTION_BITS;
    const BACKED_OFF_BIT: u32 = 2 << ACTION_BITS;

    pub fn new(action: Id, source: PredictionSource) -> Self {
        let inverted = !action & ACTION_MASK;
        match source {
            PredictionSource::Unpredicted => Self::NONE,
            PredictionSource::Exact => Self(inverted),
            PredictionSource::Merged => Self(inverted | Self::MERGED_BIT),
            PredictionSource::BackedOff => Self(inverted | Self::BACKED_OFF_BIT),
        }
    }

    /// Returns the `argmax_action` of `weights`, or `Prediction::NONE` if they are empty.
    pub fn from_weights(weights: &[(Id, f64)], source: PredictionSource) -> Self {
        argmax_action(weights).map_or(Self::NONE, |action| Self::new(action, source))
    }

    pub fn get_action(self) -> Option<Id> {
        (self != Self::NONE).then_some(!self.0 & ACTION_MASK)
    }

    /// Returns whether `action` is the predicted action. `Prediction::NONE` matches only the id `NONE`.
    #[inline(always)]
    pub fn matches_action(self, action: Id) -> bool {
        (self.0 ^ !action) & ACTION_MASK == 0
    }

    /// Returns the same predicted action, with the source `BackedOff`.
    #[inline(always)]
    pub fn to_backed_off(self) -> Self {
        if self == Self::NONE { self } else { Self(self.0 & ACTION_MASK | Self::BACKED_OFF_BIT) }
    }

    #[inline(always)]
    pub fn has_source(self, source: PredictionSource) -> bool {
        match source {
            PredictionSource::Unpredicted => self == Self::NONE,
            PredictionSource::Exact => self != Self::NONE && self.0 <= ACTION_MASK,
            PredictionSource::Merged => self.0 & Self::MERGED_BIT != 0,
            PredictionSource::BackedOff => self.0 & Self::BACKED_OFF_BIT != 0,
        }
    }

    pub fn get_source(self) -> PredictionSource {
        let mut sources =
            [PredictionSource::Exact, PredictionSource::Merged, PredictionSource::BackedOff].into_iter();
        sources.find(|&source| self.has_source(source)).unwrap_or(PredictionSource::Unpredicted)
    }
}

/// The actions that may be predicted.
#[derive(Clone, Copy, Debug)]
pub enum LegalActions<'a> {
    Any,
    /// The ids must be distinct and in ascending order.
    Only(&'a [Id]),
}

impl LegalActions<'_> {
    pub fn allows_action(self, action: Id) -> bool {
        match self {
            Self::Any => true,
            Self::Only(actions) => actions.binary_search(&action).is_ok(),
        }
    }
}

/// Actions with positive weights, in any order. An action's probability is its share of the total weight.
pub type ActionWeights = Vec<(Id, f64)>;

/// Returns the action with the highest weight. Ties go to the lowest id, which was learned first.
pub fn argmax_action(weights: &[(Id, f64)]) -> Option<Id> {
    weights.iter().max_by(|left, right| compare_weights(left, right)).map(|&(action, _)| action)
}

/// Sorts `weights` so that `argmax_action` is first.
pub fn sort_by_descending_weight(weights: &mut [(Id, f64)]) {
    weights.sort_unstable_by(|left, right| compare_weights(right, left));
}

/// Keeps only the `count` highest of `weights`, in the order of `sort_by_descending_weight`.
pub fn keep_highest_weights(weights: &mut ActionWeights, count: usize) {
    if count < weights.len() {
        weights.select_nth_unstable_by(count, |left, right| compare_weights(right, left));
        weights.truncate(count);
    }
    sort_by_descending_weight(weights);
}

/// Sorts `weights` so that `argmax_action` is first, and scales them to a sum of 1.
pub fn convert_to_probabilities(weights: &mut [(Id, f64)]) {
    // Sorting first makes the rounding of the sum independent of the model's storage order.
    sort_by_descending_weight(weights);
    let total_weight: f64 = weights.iter().map(|&(_, weight)| weight).sum();
    for (_, weight) in weights {
        *weight /= total_weight;
    }
}

fn compare_weights(
    (left_action, left_weight): &(Id, f64),
    (right_action, right_weight): &(Id, f64),
) -> Ordering {
    left_weight.total_cmp(right_weight).then(right_action.cmp(left_action))
}
