//! Conversion of IPAM to and from its saved form, with validation of the loaded values.

use wm_core::ids::UNSEEN;
use wm_core::job::JobContext;

use super::model::{Cursor, Ipam};
use super::weight_row::WeightRow;
use crate::config::IpamConfig;
use crate::counts::Histogram;
use crate::format::v2::baselines as v2;
use crate::persist::{IdBounds, Persist, find_common_length, is_label_or_sentinel};

impl Persist for Ipam {
    type Saved = v2::Ipam;
    type SavedCursor = v2::IpamCursor;

    fn to_saved(&self) -> v2::Ipam {
        let mut saved = v2::Ipam {
            decay: self.decay,
            action_totals: self.action_totals.iter().collect(),
            ..Default::default()
        };
        for (&player, player_rows) in &self.player_rows {
            for (previous_action, row) in player_rows.iter() {
                saved.players.push(player);
                saved.previous_actions.push(previous_action);
                saved.weights.push(row.as_slice().iter().copied());
            }
        }
        saved
    }

    fn from_saved(saved: v2::Ipam, bounds: &IdBounds, job_context: &JobContext) -> Option<Self> {
        let mut model = Self::from_config(IpamConfig { decay: saved.decay }).ok()?;
        model.action_totals = Histogram::from_saved(&saved.action_totals, bounds.action_count)?;
        let row_count = find_common_length([saved.players.len(), saved.previous_actions.len()])?;
        for (index, weights) in saved.weights.iter_rows(row_count)?.enumerate() {
            job_context.check_cancelled_periodically(index).ok()?;
            let player = saved.players[index];
            if !is_label_or_sentinel(player, bounds.player_count) {
                return None;
            }
            let row = WeightRow::from_saved(weights, bounds.action_count)?;
            let player_rows = model.player_rows.entry(player).or_default();
            match saved.previous_actions[index] {
                None => player_rows.default_row = row,
                Some(action) if action != UNSEEN && is_label_or_sentinel(action, bounds.action_count) => {
                    player_rows.rows_by_previous_action.insert(action, row);
                }
                Some(_) => return None,
            }
        }
        Some(model)
    }

    fn save_cursor(cursor: &Cursor) -> v2::IpamCursor {
        v2::IpamCursor { player: cursor.player, previous_action: cursor.previous_action }
    }

    fn restore_cursor(&self, saved: v2::IpamCursor, bounds: &IdBounds) -> Option<Cursor> {
        let v2::IpamCursor { player, previous_action } = saved;
        let is_valid = is_label_or_sentinel(player, bounds.player_count)
            && is_label_or_sentinel(previous_action, bounds.action_count);
        is_valid.then_some(Cursor { player, previous_action })
    }
}
