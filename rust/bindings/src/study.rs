//! The bindings of studies: sweeps of one log, or of the simulated logs of many seeds.

use std::time::Duration;

use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pyfunction, gen_stub_pymethods};
use wm_core::error::Result;
use wm_core::parallel::resolve_thread_count;
use wm_models::config::{MergePolicy, MergeUnit};
use wm_sweep::analysis::{Analysis, LogPair};
use wm_sweep::engine::Grid;
use wm_sweep::metrics::{BaselineMetrics, CellMetrics};
use wm_sweep::study::{self, GameSource};

use crate::convert::extract_choice;
use crate::errors::to_py_error;
use crate::job::run_job;
use crate::log::Log;
use crate::model::Model;
use crate::wumpus::run_simulation_job;

/// The attributes of a Python `Analysis` that describe its grid.
#[derive(FromPyObject)]
struct GridArguments<'py> {
    alphas: Vec<u64>,
    thresholds: Vec<u64>,
    history: u64,
    backoff: bool,
    /// Converted later, because the derived extraction would wrap the error for an unknown unit in a
    /// `TypeError`.
    unit: Bound<'py, PyAny>,
    merge_policies: Vec<MergePolicy>,
}

/// The other attributes of a Python `Analysis`.
#[derive(FromPyObject)]
struct AnalysisArguments {
    features: Option<Vec<String>>,
    learners: Vec<Py<Model>>,
}

fn extract_grid(analysis: &Bound<PyAny>) -> PyResult<Grid> {
    let GridArguments { alphas, thresholds, history, backoff, unit, merge_policies } = analysis.extract()?;
    let grid = Grid {
        alphas,
        thresholds,
        history,
        backoff,
        unit: extract_choice::<MergeUnit>(&unit)?,
        schedules: merge_policies,
    };
    grid.validate().map_err(to_py_error)?;
    Ok(grid)
}

fn extract_analysis(analysis: &Bound<PyAny>) -> PyResult<Analysis> {
    let AnalysisArguments { features, learners } = analysis.extract()?;
    let models: Result<Vec<_>> = learners
        .iter()
        .map(|model| model.get().shared.with_detached_read_lock(|bundle| bundle.learner.clone()))
        .collect();
    Ok(Analysis { features, grid: extract_grid(analysis)?, models: models.map_err(to_py_error)? })
}

/// Raises an error unless the `alphas`, `thresholds`, `history`, `backoff` and `unit` of `analysis` form a
/// valid grid.
#[gen_stub_pyfunction(module = "wumpus_markov._core")]
#[pyfunction]
fn check_grid(#[gen_stub(override_type(type_repr = "object"))] analysis: &Bound<PyAny>) -> PyResult<()> {
    extract_grid(analysis).map(drop)
}

/// A list of analyses, and their metrics on the logs that have been measured so far.
///
/// Each array is ordered by log, then by analysis. `correct`, `n_states`, `peak_states`, `nbytes`,
/// `test_correct` and `test_log_loss` are then ordered by cell.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct Study(study::Study);

impl Study {
    fn collect_baseline_metric<'py, T: Element>(
        &self,
        py: Python<'py>,
        get_metric: impl Fn(&BaselineMetrics) -> T,
    ) -> Bound<'py, PyArray1<T>> {
        PyArray1::from_iter(py, self.0.get_metrics().baselines.iter().map(get_metric))
    }

    fn collect_cell_metric<'py, T: Element>(
        &self,
        py: Python<'py>,
        get_metric: impl Fn(&CellMetrics) -> T,
    ) -> Bound<'py, PyArray1<T>> {
        PyArray1::from_iter(py, self.0.get_metrics().cells.iter().map(get_metric))
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl Study {
    /// Creates a study without results. Each of `analyses` has the attributes of a grid, `features` and
    /// `learners`.
    #[new]
    fn new(
        #[gen_stub(override_type(type_repr = "typing.Sequence[object]", imports = ("typing")))] analyses: Vec<
            Bound<PyAny>,
        >,
    ) -> PyResult<Self> {
        let analyses = analyses.iter().map(extract_analysis).collect::<PyResult<_>>()?;
        Ok(Self(study::Study::new(analyses)))
    }

    /// Runs every analysis on `log`, and appends the results. If `threads` is `None`, all cores are used.
    ///
    /// With a `test_log`, each final model is also frozen and scored on that log. Unless
    /// `measures_training` is true, only those scores are valid.
    fn measure_log(
        &mut self,
        py: Python,
        log: &Log,
        threads: Option<u64>,
        test_log: Option<&Log>,
        measures_training: bool,
    ) -> PyResult<()> {
        let logs = LogPair {
            training_log: &log.0,
            test_log: test_log.map(|test_log| &test_log.0),
            measures_training,
        };
        run_job(py, "sweeping", 0, |job_context| {
            self.0.measure_logs(logs, resolve_thread_count(threads)?, job_context)
        })
    }

    /// For each of `seeds`, simulates `games` games of `agent` under `plan`, and appends the results of their
    /// log.
    ///
    /// After `seconds`, no further seed is started. The next `test_game_count` games of each seed are its
    /// test log. With 0, there is no test log.
    fn measure_seeds(
        &mut self,
        #[gen_stub(override_type(type_repr = "object"))] plan: &Bound<PyAny>,
        #[gen_stub(override_type(type_repr = "str | Model"))] agent: &Bound<PyAny>,
        games: u64,
        seeds: Vec<u64>,
        seconds: f64,
        test_game_count: u64,
    ) -> PyResult<()> {
        run_simulation_job(plan, agent, 0, |simulation, player, thread_count, job_context| {
            let game_source = GameSource { simulation, player, game_count: games, test_game_count };
            self.0.measure_seeds(
                &game_source,
                &seeds,
                Duration::from_secs_f64(seconds),
                thread_count,
                job_context,
            )
        })
    }

    /// The number of steps.
    #[getter]
    fn get_total<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.step_count)
    }

    /// The number of steps that took the most frequent action.
    #[getter]
    fn get_majority<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.majority_count)
    }

    /// The number of steps that repeated the action of the previous step.
    #[getter]
    fn get_repeats<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.repeat_count)
    }

    /// The number of steps that the unmerged model predicted correctly.
    #[getter]
    fn get_baseline_correct<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.correct_count)
    }

    /// The final number of nodes of the unmerged model.
    #[getter]
    fn get_baseline_states<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.state_count)
    }

    /// The number of steps that the unmerged model predicted by backing off.
    #[getter]
    fn get_baseline_backed_off<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.backed_off_count)
    }

    /// The number of steps for which the unmerged model had no prediction.
    #[getter]
    fn get_baseline_unpredicted<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.unpredicted_count)
    }

    /// The number of steps that each cell predicted correctly.
    #[getter]
    fn get_correct<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_cell_metric(py, |metrics| metrics.correct_count)
    }

    /// The final number of nodes of each cell.
    #[getter]
    fn get_n_states<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_cell_metric(py, |metrics| metrics.state_count)
    }

    /// The maximum number of nodes of each cell.
    #[getter]
    fn get_peak_states<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_cell_metric(py, |metrics| metrics.peak_state_count)
    }

    /// The bytes of the final unmerged model.
    #[getter]
    fn get_baseline_nbytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        self.collect_baseline_metric(py, |metrics| metrics.byte_count)
    }

    /// The bytes of the final model of each cell.
    #[getter]
    fn get_nbytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        self.collect_cell_metric(py, |metrics| metrics.byte_count)
    }

    /// The number of test steps, or 0 without a test log.
    #[getter]
    fn get_test_total<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.test_step_count)
    }

    /// The number of test steps that the unmerged model predicted correctly.
    #[getter]
    fn get_baseline_test_correct<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_baseline_metric(py, |metrics| metrics.test.correct_count)
    }

    /// The mean log loss of the unmerged model in nats a test step, or NaN without a test log.
    #[getter]
    fn get_baseline_test_log_loss<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.collect_baseline_metric(py, |metrics| metrics.test.log_loss)
    }

    /// The number of test steps that each cell predicted correctly.
    #[getter]
    fn get_test_correct<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        self.collect_cell_metric(py, |metrics| metrics.test.correct_count)
    }

    /// The mean log loss of each cell in nats a test step, or NaN without a test log.
    #[getter]
    fn get_test_log_loss<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.collect_cell_metric(py, |metrics| metrics.test.log_loss)
    }
}

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Study>()?;
    module.add_function(wrap_pyfunction!(check_grid, module)?)?;
    Ok(())
}
