//! The `TrainingSession` class, which carries out one `learn` or `evaluate` call.

use std::ops::Deref;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};
use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_models::training::{self, SessionOptions, SharedModel};

use super::descriptions::ModelSizes;
use super::handle::Model;
use crate::job::run_job;
use crate::log::Log;

/// A reference to a Python `Log` that can be read without the GIL, because the class is frozen.
struct LogHandle(Py<Log>);

impl Deref for LogHandle {
    type Target = wm_core::log::Log;

    fn deref(&self) -> &Self::Target {
        &self.0.get().0
    }
}

/// Converts to the keyword arguments of `models.evaluation.Metrics`.
#[derive(IntoPyObject)]
struct MetricFields {
    step_count: u64,
    correct_count: u64,
    merged_count: u64,
    backed_off_count: u64,
    unpredicted_count: u64,
    unseen_count: u64,
    top_k_correct_count: u64,
    total_reciprocal_rank: f64,
    total_log_loss: f64,
    unseen_features: Vec<String>,
}

/// Converts to the keyword arguments of `models.evaluation.StepPredictions`.
#[derive(IntoPyObject)]
struct PredictionFields<'py> {
    action_ids: Bound<'py, PyArray1<u32>>,
    source_indices: Bound<'py, PyArray1<u8>>,
    is_correct: Bound<'py, PyArray1<bool>>,
    probabilities: Bound<'py, PyArray1<f64>>,
}

/// Runs a model over one log, or over a sequence of batches, and accumulates the results.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct TrainingSession {
    model: Py<Model>,
    session: training::TrainingSession<LogHandle>,
}

impl TrainingSession {
    /// Runs `operation` detached from the interpreter, with a progress bar of `row_count` rows.
    fn run_operation(
        &mut self,
        py: Python,
        row_count: usize,
        operation: impl FnOnce(&mut training::TrainingSession<LogHandle>, &SharedModel, &JobContext) -> Result<()>
        + Send,
    ) -> PyResult<()> {
        let label = if self.session.get_options().learns { "learning" } else { "predicting" };
        run_job(py, label, row_count, |job_context| {
            operation(&mut self.session, &self.model.get().shared, job_context)
        })
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl TrainingSession {
    #[new]
    fn new(model: Py<Model>, learns: bool, top_k: Option<usize>, keeps_steps: bool) -> Self {
        Self { model, session: training::TrainingSession::new(SessionOptions { learns, top_k, keeps_steps }) }
    }

    /// Processes a log that is the session's only input.
    fn run_log(&mut self, py: Python, log: Py<Log>) -> PyResult<()> {
        let log = LogHandle(log);
        self.run_operation(py, log.row_count(), |session, model, job_context| {
            session.run_log(model, log, job_context)
        })
    }

    /// Processes the next batch of a sequence. Call `finish` after the last batch, and also after an error.
    fn add_batch(&mut self, py: Python, log: Py<Log>) -> PyResult<()> {
        let log = LogHandle(log);
        self.run_operation(py, log.row_count(), |session, model, job_context| {
            session.add_batch(model, log, job_context)
        })
    }

    /// Processes any deferred batch, and ends the episodes that were left open in case a batch followed.
    fn finish(&mut self, py: Python) -> PyResult<()> {
        self.run_operation(py, 0, training::TrainingSession::finish)
    }

    /// The number of steps processed so far.
    #[getter]
    fn get_step_count(&self) -> u64 {
        self.session.get_metrics().counts.total
    }

    /// The sizes of the model after the latest batch.
    #[getter]
    fn get_model_sizes(&self) -> ModelSizes {
        self.session.get_model_sizes().into()
    }

    /// Returns the totals over the batches so far.
    #[gen_stub(override_return_type(type_repr = "dict[str, typing.Any]", imports = ("typing")))]
    fn collect_metrics(&self) -> MetricFields {
        let metrics = self.session.get_metrics();
        MetricFields {
            step_count: metrics.counts.total,
            correct_count: metrics.counts.correct,
            merged_count: metrics.counts.merged,
            backed_off_count: metrics.counts.backed_off,
            unpredicted_count: metrics.counts.unpredicted,
            unseen_count: metrics.unseen_step_count,
            top_k_correct_count: metrics.top_k_correct_count,
            total_reciprocal_rank: metrics
                .lower_rank_counts
                .sum_reciprocal_ranks(metrics.top_k_correct_count),
            total_log_loss: metrics.total_log_loss,
            unseen_features: metrics.unseen_features.clone(),
        }
    }

    /// Returns the number of steps with the most frequent action, and the number that repeat the previous
    /// action.
    fn count_baselines(&self, py: Python) -> (u64, u64) {
        let baselines = py.detach(|| self.session.count_baselines());
        (baselines.count_majority_action(), baselines.repeat_count)
    }

    /// Returns the ids of the ranked actions of each step of the retained batches. `top_k` must exceed 1.
    fn collect_rankings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let rankings = run_job(py, "ranking", 0, |job_context| self.session.collect_rankings(job_context))?;
        let shape = [self.get_step_count() as usize, rankings.get_width()];
        PyArray1::from_vec(py, rankings.into_flat_vec()).reshape(shape)
    }

    /// Returns arrays with one entry per step of the retained batches.
    #[gen_stub(override_return_type(type_repr = "dict[str, typing.Any]", imports = ("typing")))]
    fn collect_step_predictions<'py>(&self, py: Python<'py>) -> PyResult<PredictionFields<'py>> {
        let predictions =
            run_job(py, "predicting", 0, |job_context| self.session.collect_step_predictions(job_context))?;
        Ok(PredictionFields {
            action_ids: PyArray1::from_vec(py, predictions.actions),
            source_indices: PyArray1::from_vec(py, predictions.sources),
            is_correct: PyArray1::from_vec(py, predictions.is_correct),
            probabilities: PyArray1::from_vec(py, predictions.probabilities),
        })
    }
}
