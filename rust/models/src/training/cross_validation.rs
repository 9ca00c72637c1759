//! Training and held-out evaluation of several models on several folds, in parallel.

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::parallel::parallel_map_ordered;

use super::learner::Learner;
use super::metrics::Metrics;

#[derive(Clone, Copy)]
pub struct Fold<'a> {
    pub training_log: &'a Log,
    pub test_log: &'a Log,
}

/// Trains a clone of each of `learners` on each fold. Returns its metrics on that fold's test log, ordered by
/// fold and then by learner.
pub fn evaluate_folds(
    learners: &[Learner],
    folds: &[Fold],
    thread_count: usize,
    job_context: &JobContext,
) -> Result<Vec<Metrics>> {
    let evaluate_task = |(): &mut (), task_index: usize| {
        let fold = folds[task_index / learners.len()];
        let mut learner = learners[task_index % learners.len()].clone();
        learner.learn_log(fold.training_log, job_context)?;
        learner.evaluate_log(fold.test_log, job_context)
    };
    let mut all_metrics = Vec::new();
    let store_metrics = |metrics| {
        all_metrics.push(metrics);
        Ok(())
    };
    let task_indices = 0..folds.len() * learners.len();
    parallel_map_ordered(job_context, thread_count, task_indices, || (), evaluate_task, store_metrics)?;
    Ok(all_metrics)
}
