//! Scores the true action of a step without computing a weight for every learned action.
//!
//! The weight of an action that is not a candidate is proportional to its total, up to a cap. So only the
//! most frequent of those actions can be in the top k or be capped, and the other actions contribute only a
//! sum.

use wm_core::ids::Id;

use super::activations::Activations;
use super::cursor::Cursor;
use super::model::Mixture;
use crate::prediction::{ActionWeights, LegalActions, State};
use crate::score::{ActionScore, Scorer};

impl Mixture {
    pub(super) fn compute_sparse_score(
        &self,
        cursor: &Cursor,
        state: State,
        action: Id,
        scorer: &mut Scorer,
    ) -> ActionScore {
        let mut listed_weights = ActionWeights::new();
        let escape = Activations::with_thread_local(|activations| {
            let fast_path = self.compute_activations(cursor, state, LegalActions::Any, activations);
            self.write_candidate_weights(fast_path, activations, LegalActions::Any, &mut listed_weights)
        });

        // The scorer caches the sorted totals.
        // Only new actions and the previously scored action can have changed.
        let (cached_totals, last_scored_action) = &mut scorer.action_totals;
        let changed_action =
            last_scored_action.replace(action).filter(|&previous| (previous as usize) < self.action_count);
        let new_actions = cached_totals.action_count() as Id..self.action_count as Id;
        for stale_action in new_actions.chain(changed_action) {
            cached_totals.set_count(stale_action, self.get_action_total(stale_action).into());
        }

        let candidate_step_count: u64 =
            listed_weights.iter().map(|&(candidate, _)| u64::from(self.get_action_total(candidate))).sum();
        let mut unlisted_step_count = cached_totals.total_count - candidate_step_count;
        let other_totals = cached_totals
            .iter_descending()
            .filter(|&(other_action, total)| total > 0 && !escape.is_candidate(other_action));
        for (rank, (other_action, total)) in other_totals.enumerate() {
            if rank >= scorer.top_k && !escape.is_capped(total) {
                break;
            }
            listed_weights.push((other_action, escape.compute_weight(total)));
            unlisted_step_count -= total;
        }
        let action_total = self.get_action_total(action).into();
        if action_total > 0 && listed_weights.iter().all(|&(listed_action, _)| listed_action != action) {
            listed_weights.push((action, escape.compute_weight(action_total)));
            unlisted_step_count -= action_total;
        }
        let score = scorer.score_weights(action, |weights| *weights = listed_weights);
        ActionScore {
            total_weight: score.total_weight + escape.weight_per_step * unlisted_step_count as f64,
            ..score
        }
    }
}
