//! The counts of the actions that followed one history.

use wm_core::ids::Id;
use wm_core::limits;

use crate::counts::{ActionCounts, SINK_ROW};
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource};

/// Most long histories are followed by only one action, whose count is stored inline. The counts of two or
/// more actions are a row of the model's `ActionCounts`, which the methods take as `counts`.
#[derive(Clone, Copy, Debug)]
pub enum NextActions {
    Empty,
    Single { action: Id, count: u64 },
    Multiple { row: Id },
}

fn append_row(counts: &mut ActionCounts) -> Id {
    let row = counts.row_count() as Id;
    counts.ensure_row(row);
    row
}

impl NextActions {
    /// Rebuilds the counts from the output of `iter`. Returns `None` if a count is 0 or too large, or an
    /// action is not below `action_count`.
    pub fn from_saved(saved: &[(Id, u64)], action_count: usize, counts: &mut ActionCounts) -> Option<Self> {
        match *saved {
            [] => Some(Self::Empty),
            [(action, count)] => {
                let is_valid =
                    (action as usize) < action_count && (1..=limits::MAX_MODEL_STEPS).contains(&count);
                is_valid.then_some(Self::Single { action, count })
            }
            _ => {
                let row = append_row(counts);
                // `iter` yields a row in reverse order of insertion.
                counts.restore_row(row, saved.iter().rev().copied(), action_count)?;
                Some(Self::Multiple { row })
            }
        }
    }

    #[inline]
    pub fn increment_count(&mut self, action: Id, counts: &mut ActionCounts) {
        match *self {
            Self::Empty => *self = Self::Single { action, count: 1 },
            Self::Single { action: stored_action, count } if stored_action == action => {
                *self = Self::Single { action, count: count + 1 }
            }
            Self::Single { action: stored_action, count } => {
                let row = append_row(counts);
                counts.add_count(row, stored_action, count);
                counts.add_count(row, action, 1);
                *self = Self::Multiple { row };
            }
            Self::Multiple { row } => _ = counts.add_count(row, action, 1),
        }
    }

    /// Returns the row of the counts, or the empty `SINK_ROW` if they are stored inline.
    pub fn get_row(self) -> Id {
        if let Self::Multiple { row } = self { row } else { SINK_ROW }
    }

    pub fn iter(self, counts: &ActionCounts) -> impl Iterator<Item = (Id, u64)> {
        let inline_count =
            if let Self::Single { action, count } = self { Some((action, count)) } else { None };
        inline_count.into_iter().chain(counts.iter_row(self.get_row()))
    }

    pub fn predict_action(self, source: PredictionSource, counts: &ActionCounts) -> Prediction {
        match self {
            Self::Single { action, .. } => Prediction::new(action, source),
            _ => counts.predict_action(self.get_row(), source),
        }
    }

    pub fn to_weights(self, legal: LegalActions, counts: &ActionCounts) -> ActionWeights {
        let mut weights = ActionWeights::new();
        match self {
            Self::Single { action, count } if legal.allows_action(action) => {
                weights.push((action, count as f64))
            }
            _ => counts.append_weights(self.get_row(), legal, &mut weights),
        }
        weights
    }
}
