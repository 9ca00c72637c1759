//! The IPAM model and its implementation of [`Model`].

use std::collections::BTreeMap;

use wm_core::error::Result;
use wm_core::ids::{Id, NONE, UNSEEN};

use super::weight_row::WeightRow;
use crate::config::IpamConfig;
use crate::counts::Histogram;
use crate::evidence::{Condition, Evidence, ModelInput};
use crate::model::Model;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

/// A model that predicts from a player's previous action, with more weight on recent steps. It ignores the
/// state.
#[derive(Clone, Debug)]
pub struct Ipam {
    pub(super) decay: f64,
    pub(super) player_rows: BTreeMap<Id, PlayerRows>,
    /// The action counts of all players, which are used if a player's rows have no legal action.
    pub(super) action_totals: Histogram,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PlayerRows {
    pub default_row: WeightRow,
    /// The previous action is `NONE` at the start of an episode.
    pub rows_by_previous_action: BTreeMap<Id, WeightRow>,
}

/// The state that IPAM keeps for one open episode.
#[derive(Clone, Debug)]
pub struct Cursor {
    pub(super) player: Id,
    pub(super) previous_action: Id,
}

impl PlayerRows {
    /// Yields each row with its previous action. The default row is first, and has `None`.
    pub fn iter(&self) -> impl Iterator<Item = (Option<Id>, &WeightRow)> {
        let action_rows = self.rows_by_previous_action.iter().map(|(&action, row)| (Some(action), row));
        std::iter::once((None, &self.default_row)).chain(action_rows)
    }
}

impl Ipam {
    /// Creates an untrained model, or returns an error if `config` is invalid.
    pub fn from_config(config: IpamConfig) -> Result<Self> {
        config.validate()?;
        Ok(Self { decay: config.decay, player_rows: BTreeMap::new(), action_totals: Histogram::default() })
    }

    pub fn get_config(&self) -> IpamConfig {
        IpamConfig { decay: self.decay }
    }

    /// Yields the rows that apply to `cursor`, in back-off order: the previous action's row, then the default
    /// row.
    fn iter_matching_rows(&self, cursor: &Cursor) -> impl Iterator<Item = (&WeightRow, PredictionSource)> {
        let player_rows = self.player_rows.get(&cursor.player);
        let action_row = player_rows
            .and_then(|rows| rows.rows_by_previous_action.get(&cursor.previous_action))
            .map(|row| (row, PredictionSource::Exact));
        let default_row = player_rows.map(|rows| (&rows.default_row, PredictionSource::BackedOff));
        action_row.into_iter().chain(default_row)
    }

    /// Returns the legal weights of the first matching row that has any, or else those of `action_totals`.
    fn find_evidence(&self, cursor: &Cursor, legal: LegalActions) -> Option<(Evidence, PredictionSource)> {
        for (row, source) in self.iter_matching_rows(cursor) {
            let counts = row.to_weights(legal);
            if counts.is_empty() {
                continue;
            }
            let mut conditions = Vec::new();
            if cursor.player != NONE {
                conditions.push(Condition::Is(ModelInput::Player, cursor.player));
            }
            if source == PredictionSource::Exact {
                conditions.push(Condition::Is(ModelInput::Action { lag: 1 }, cursor.previous_action));
            }
            return Some((Evidence { conditions, counts }, source));
        }
        let counts = self.action_totals.to_weights(legal);
        (!counts.is_empty())
            .then_some((Evidence { conditions: Vec::new(), counts }, PredictionSource::BackedOff))
    }
}

impl Model for Ipam {
    type Cursor = Cursor;

    fn start_episode(&self, player: Id) -> Cursor {
        Cursor { player, previous_action: NONE }
    }

    fn compute_weights(
        &self,
        cursor: &Cursor,
        _state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource {
        let Some((evidence, source)) = self.find_evidence(cursor, legal) else {
            return PredictionSource::Unpredicted;
        };
        weights.extend(evidence.counts);
        source
    }

    fn predict_action(&self, cursor: &Cursor, _state: State) -> Prediction {
        let player_prediction =
            self.iter_matching_rows(cursor).find_map(|(row, source)| row.predict_action(source));
        player_prediction.unwrap_or_else(|| self.action_totals.predict_action(PredictionSource::BackedOff))
    }

    fn score_action(&self, cursor: &Cursor, _state: State, action: Id, scorer: &mut Scorer) -> ActionScore {
        let score = match self.iter_matching_rows(cursor).find(|(row, _)| !row.as_slice().is_empty()) {
            Some((row, _)) => scorer.score_weights(action, |weights| weights.extend(row.as_slice())),
            None => scorer.score_row(self.action_totals.as_row(), action),
        };
        scorer.record_count(self.action_totals.as_row(), action);
        score
    }

    fn learn_step(&mut self, cursor: &Cursor, state: State, action: Id) -> Prediction {
        let prediction = self.predict_action(cursor, state);
        let PlayerRows { default_row, rows_by_previous_action } =
            self.player_rows.entry(cursor.player).or_default();
        default_row.update_weights(action, self.decay);
        if cursor.previous_action != UNSEEN {
            let action_row =
                rows_by_previous_action.entry(cursor.previous_action).or_insert_with(|| default_row.clone());
            action_row.update_weights(action, self.decay);
        }
        self.action_totals.add_count(action, 1);
        prediction
    }

    fn advance_cursor(&self, cursor: &mut Cursor, _state: State, action: Id) {
        cursor.previous_action = action;
    }

    fn explain_prediction(&self, cursor: &Cursor, _state: State, legal: LegalActions) -> Vec<Evidence> {
        self.find_evidence(cursor, legal).map(|(evidence, _)| evidence).into_iter().collect()
    }

    fn state_count(&self) -> usize {
        self.player_rows.values().map(|rows| rows.rows_by_previous_action.len() + 1).sum()
    }

    fn count_bytes(&self) -> usize {
        let rows = self.player_rows.values().flat_map(PlayerRows::iter);
        let row_bytes = rows.map(|(_, row)| size_of::<(Id, WeightRow)>() + size_of_val(row.as_slice()));
        row_bytes.sum::<usize>() + self.action_totals.count_bytes()
    }
}
