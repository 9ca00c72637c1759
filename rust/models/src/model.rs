//! The trait that every model implements.

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::log::Log;

use crate::bulk::{BulkInput, PredictionRecord};
use crate::evidence::Evidence;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

/// An online predictor of the next action.
///
/// A model receives only ids. Its results must not depend on the number of labels in the vocabulary, but only
/// on the ids that it has received, so that learning live, in batches and in one call give the same model.
pub trait Model: Clone + Send + Sync {
    /// The history of one episode. It holds no index into the model's tables, because learning rearranges
    /// them.
    type Cursor: Clone + Send + Sync;

    /// Returns whether states may contain packed numbers. If so, the model must not depend on `State::id`.
    fn reads_numbers(&self) -> bool {
        false
    }

    /// Returns the cursor of a new episode. `player` may be `NONE` or `UNSEEN`.
    fn start_episode(&self, player: Id) -> Self::Cursor;

    /// Returns the cursor of a new episode whose steps will not be learned.
    fn start_frozen_episode(&self, player: Id) -> Self::Cursor {
        self.start_episode(player)
    }

    /// Fills the empty `weights` with the learned actions that `legal` allows. If the exact context has none,
    /// the model backs off to coarser contexts.
    fn compute_weights(
        &self,
        cursor: &Self::Cursor,
        state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource;

    /// Returns the argmax of `compute_weights`. An override must return the same result, faster.
    fn predict_action(&self, cursor: &Self::Cursor, state: State) -> Prediction {
        let mut weights = ActionWeights::new();
        let source = self.compute_weights(cursor, state, LegalActions::Any, &mut weights);
        Prediction::from_weights(&weights, source)
    }

    /// Scores the true `action` of a step under `compute_weights`, before that step is learned. An override
    /// must return the same result, faster.
    fn score_action(
        &self,
        cursor: &Self::Cursor,
        state: State,
        action: Id,
        scorer: &mut Scorer,
    ) -> ActionScore {
        scorer.score_weights(action, |weights| {
            _ = self.compute_weights(cursor, state, LegalActions::Any, weights)
        })
    }

    /// Learns that the player chose `action` in `state`. Returns the result of `predict_action` before
    /// learning.
    fn learn_step(&mut self, cursor: &Self::Cursor, state: State, action: Id) -> Prediction;

    /// Learns complete episodes faster than `learn_step` would, or returns `None` if the model cannot. It scores
    /// the steps if `record.scoring` is set. On an error, it ends the episodes that it has started.
    fn learn_bulk(
        &mut self,
        _input: &BulkInput,
        _record: &mut PredictionRecord,
        _job_context: &JobContext,
    ) -> Option<Result<()>> {
        None
    }

    /// Predicts complete episodes faster than `predict_action` would, or returns `None` if the model cannot.
    fn predict_bulk(
        &self,
        _input: &BulkInput,
        _record: &mut PredictionRecord,
        _job_context: &JobContext,
    ) -> Option<Result<()>> {
        None
    }

    /// Returns an upper bound on the bytes that `learn_bulk` or `predict_bulk` allocates for the log.
    fn estimate_bulk_bytes(&self, _log: &Log) -> usize {
        0
    }

    /// Appends a step to the history in `cursor`. `action` may be `UNSEEN`, or differ from the learned
    /// action.
    fn advance_cursor(&self, cursor: &mut Self::Cursor, state: State, action: Id);

    /// Ends an episode whose steps were learned. If this starts a merge, cancelling the job leaves that merge
    /// incomplete, and the caller reports the cancellation.
    fn end_episode(
        &mut self,
        _cursor: &Self::Cursor,
        _final_state: Option<State>,
        _job_context: &JobContext,
    ) {
    }

    /// Returns the counts from which `compute_weights` is derived, in descending order of influence.
    fn explain_prediction(&self, cursor: &Self::Cursor, state: State, legal: LegalActions) -> Vec<Evidence>;

    fn state_count(&self) -> usize;

    /// Returns the maximum of `state_count` since the model was created or loaded. A model whose
    /// `state_count` can decrease must override it.
    fn peak_state_count(&self) -> usize {
        self.state_count()
    }

    /// Returns the size of the learned tables.
    fn count_bytes(&self) -> usize;
}
