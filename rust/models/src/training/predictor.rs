//! The interface through which one evaluation loop drives both a learning model and a frozen model.

use wm_core::error::Result;
use wm_core::ids::Id;
use wm_core::job::JobContext;

use crate::bulk::{BulkInput, PredictionRecord};
use crate::model::Model;
use crate::prediction::{Prediction, State};
use crate::registry::RegisteredModel;

/// `&mut M` learns each step after predicting it. `&M` is frozen: it only predicts.
pub(super) trait Predictor {
    type Model: RegisteredModel;
    const IS_FROZEN: bool;

    fn get_model(&self) -> &Self::Model;

    fn open_episode(&self, player: Id) -> CursorOf<Self>;

    /// Returns the prediction that was made before `action` was known. It does not advance `cursor`.
    fn process_step(&mut self, cursor: &CursorOf<Self>, state: State, action: Id) -> Prediction;

    fn close_episode(
        &mut self,
        cursor: &CursorOf<Self>,
        final_state: Option<State>,
        job_context: &JobContext,
    );

    /// Processes complete episodes with the model's bulk method, or returns `None` if it has none.
    fn process_bulk(
        &mut self,
        input: &BulkInput,
        record: &mut PredictionRecord,
        job_context: &JobContext,
    ) -> Option<Result<()>>;
}

type CursorOf<P> = <<P as Predictor>::Model as Model>::Cursor;

impl<M: RegisteredModel> Predictor for &mut M {
    type Model = M;
    const IS_FROZEN: bool = false;

    fn get_model(&self) -> &M {
        self
    }

    fn open_episode(&self, player: Id) -> M::Cursor {
        self.start_episode(player)
    }

    fn process_step(&mut self, cursor: &M::Cursor, state: State, action: Id) -> Prediction {
        self.learn_step(cursor, state, action)
    }

    fn close_episode(&mut self, cursor: &M::Cursor, final_state: Option<State>, job_context: &JobContext) {
        self.end_episode(cursor, final_state, job_context);
    }

    fn process_bulk(
        &mut self,
        input: &BulkInput,
        record: &mut PredictionRecord,
        job_context: &JobContext,
    ) -> Option<Result<()>> {
        self.learn_bulk(input, record, job_context)
    }
}

impl<M: RegisteredModel> Predictor for &M {
    type Model = M;
    const IS_FROZEN: bool = true;

    fn get_model(&self) -> &M {
        self
    }

    fn open_episode(&self, player: Id) -> M::Cursor {
        self.start_frozen_episode(player)
    }

    fn process_step(&mut self, cursor: &M::Cursor, state: State, _: Id) -> Prediction {
        self.predict_action(cursor, state)
    }

    fn close_episode(&mut self, _: &M::Cursor, _: Option<State>, _: &JobContext) {}

    fn process_bulk(
        &mut self,
        input: &BulkInput,
        record: &mut PredictionRecord,
        job_context: &JobContext,
    ) -> Option<Result<()>> {
        self.predict_bulk(input, record, job_context)
    }
}
