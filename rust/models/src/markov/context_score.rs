//! Scoring of an action in a given context, for callers that have counts of transitions instead of episodes.

use wm_core::ids::{Id, NONE};

use super::model::Markov;
use crate::counts::{LONG_ROW_LENGTH, unpack_action};
use crate::score::{ActionScore, Scorer};

impl Markov {
    /// Returns the result of `score_action` for an episode without a player, whose previous actions are
    /// `history`, the most recent first. The model must be frozen.
    #[inline]
    pub fn score_in_context(
        &self,
        state: Id,
        history: &[Id],
        action: Id,
        scorer: &mut Scorer,
    ) -> ActionScore {
        let node_row = (&self.nodes.counts, self.find_node(NONE, state, history));
        // The back-off rows are empty unless `config.backoff` is set.
        let [state_row, global_row] = self.backoff.get_rows(state);
        let mut rows = [node_row, state_row, global_row].into_iter();
        let Some((counts, row)) = rows.find(|&(counts, row)| counts.get_argmax(row) != 0) else {
            return ActionScore::default();
        };
        if scorer.top_k > 1 || counts.action_count(row) >= LONG_ROW_LENGTH {
            return scorer.score_row((counts, row), action);
        }
        let mut action_count = 0;
        let mut total_count = 0;
        for (row_action, count) in counts.iter_row(row) {
            action_count += u64::from(row_action == action) * count;
            total_count += count;
        }
        ActionScore {
            weight: action_count as f64,
            total_weight: total_count as f64,
            is_in_top_k: unpack_action(counts.get_argmax(row)) == action,
        }
    }
}
