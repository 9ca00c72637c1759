//! The bindings of cross-validation and permutation importance.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_core::error::Result;
use wm_core::parallel::resolve_thread_count;
use wm_models::training::{self, Fold};

use crate::job::run_job;
use crate::log::Log;
use crate::model::Model;

/// Trains a copy of each of `models` on each (training log, test log) pair of `folds`. Returns the number of
/// correct predictions and the total log loss on each test log, ordered by fold and then by model.
#[gen_stub_pyfunction(module = "wumpus_markov._core")]
#[pyfunction]
fn evaluate_folds(
    py: Python,
    models: Vec<Py<Model>>,
    folds: Vec<(Py<Log>, Py<Log>)>,
    threads: Option<u64>,
) -> PyResult<Vec<(u64, f64)>> {
    let folds: Vec<_> = folds
        .iter()
        .map(|(training_log, test_log)| Fold {
            training_log: &training_log.get().0,
            test_log: &test_log.get().0,
        })
        .collect();
    let step_count = folds.iter().map(|fold| fold.training_log.step_count() + fold.test_log.step_count());
    let all_metrics =
        run_job(py, "cross-validating", models.len() * step_count.sum::<usize>(), |job_context| {
            let learners = models
                .iter()
                .map(|model| model.get().shared.with_blocking_read_lock(|bundle| bundle.learner.clone()))
                .collect::<Result<Vec<_>>>()?;
            training::evaluate_folds(&learners, &folds, resolve_thread_count(threads)?, job_context)
        })?;
    Ok(all_metrics.iter().map(|metrics| (metrics.counts.correct, metrics.total_log_loss)).collect())
}

/// Returns, for each feature of `model`, the number of correct predictions on `log` if it is permuted.
#[gen_stub_pyfunction(module = "wumpus_markov._core")]
#[pyfunction]
fn evaluate_permuted_features(py: Python, model: &Model, log: &Log, seed: u64) -> PyResult<Vec<u64>> {
    let feature_count = log.0.get_vocabulary().features.len();
    run_job(py, "permuting features", feature_count * log.0.step_count(), |job_context| {
        model.shared.with_blocking_read_lock(|bundle| {
            bundle.learner.evaluate_permuted_features(&log.0, seed, job_context)
        })?
    })
}

/// Returns about the first `fraction` of the steps of `log` in training order, and the remaining steps.
#[gen_stub_pyfunction(module = "wumpus_markov._core")]
#[pyfunction]
fn split_in_training_order(py: Python, log: &Log, fraction: f64) -> PyResult<(Log, Log)> {
    let [training_log, test_log] =
        run_job(py, "splitting", 0, |job_context| log.0.split_in_training_order(fraction, job_context))?;
    Ok((Log(training_log), Log(test_log)))
}

/// Returns the first `max_rows` rows of the episodes of `log` that have steps.
#[gen_stub_pyfunction(module = "wumpus_markov._core")]
#[pyfunction]
fn select_prefix(py: Python, log: &Log, max_rows: usize) -> PyResult<Log> {
    run_job(py, "selecting", 0, |job_context| log.0.select_prefix(max_rows, job_context)).map(Log)
}

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(evaluate_folds, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate_permuted_features, module)?)?;
    module.add_function(wrap_pyfunction!(select_prefix, module)?)?;
    module.add_function(wrap_pyfunction!(split_in_training_order, module)?)
}
