//! `Log`, the Rust object inside `wumpus_markov.Log`.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict};
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};
use wm_io::TextWriteOptions;

use crate::actions::has_typed_actions;
use crate::convert::extract_choice;
use crate::errors::{to_py_error, to_py_warning};
use crate::job::run_job;
use crate::table::wrap_exported_column;

/// An immutable sequence of episodes. Per-step arrays list the steps episode by episode.
#[gen_stub_pyclass]
#[pyclass(frozen, module = "wumpus_markov._core")]
pub struct Log(pub wm_core::log::Log);

#[gen_stub_pymethods]
#[pymethods]
impl Log {
    /// Deserializes a log, for unpickling.
    #[new]
    fn new(py: Python, serialized: &Bound<PyBytes>) -> PyResult<Self> {
        let bytes = serialized.as_bytes();
        py.detach(|| wm_core::log::Log::from_bytes(bytes)).map(Self).map_err(to_py_error)
    }

    #[gen_stub(skip)]
    fn __reduce__<'py>(&self, py: Python<'py>) -> impl IntoPyObject<'py> + use<'py> {
        (py.get_type::<Self>(), (PyBytes::new(py, &py.detach(|| self.0.to_bytes())),))
    }

    /// The number of rows that have an action.
    #[getter]
    fn get_step_count(&self) -> usize {
        self.0.step_count()
    }

    /// The number of steps and final states.
    #[getter]
    fn get_row_count(&self) -> usize {
        self.0.row_count()
    }

    /// The number of episodes, including those that have only a final state.
    #[getter]
    fn get_episode_count(&self) -> usize {
        self.0.episode_count()
    }

    /// The number of distinct states.
    #[getter]
    fn get_state_count(&self) -> usize {
        self.0.get_vocabulary().states.len()
    }

    /// The size of the log in memory.
    #[getter]
    fn get_byte_count(&self) -> usize {
        self.0.count_bytes()
    }

    /// The number of distinct labels of each feature, by feature name.
    #[getter]
    #[gen_stub(override_return_type(type_repr = "dict[str, int]"))]
    fn get_label_counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.get_vocabulary().count_values().into_py_dict(py)
    }

    /// The names of the features that are stored as numbers.
    #[getter]
    fn get_measurements(&self) -> Vec<&str> {
        self.0.get_measurement_names()
    }

    /// Whether the training order differs from the episode-by-episode order of the rows.
    #[getter]
    fn get_is_interleaved(&self) -> bool {
        self.0.is_interleaved()
    }

    /// Whether the log lists the legal actions of its steps.
    #[getter]
    fn get_has_legal_actions(&self) -> bool {
        !self.0.get_legal_actions().list_ids.is_empty()
    }

    /// Indices into the per-step arrays, in training order.
    #[getter]
    #[gen_stub(override_return_type(
        type_repr = "numpy.typing.NDArray[numpy.uintp]",
        imports = ("numpy", "numpy.typing")
    ))]
    fn get_step_order<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        self.0.compute_step_order().to_pyarray(py)
    }

    /// The label of each action id.
    #[getter]
    fn get_actions(&self) -> Vec<&str> {
        self.0.get_vocabulary().actions.to_vec()
    }

    /// Whether the actions that spell a value were supplied as values, or None if there are no such actions.
    #[getter]
    fn get_has_typed_actions(&self) -> Option<bool> {
        has_typed_actions(&self.0.get_vocabulary().actions)
    }

    /// The action id of each step.
    #[getter]
    fn get_action_ids<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_iter(py, self.0.iter_step_actions())
    }

    /// The number of steps with each action id.
    #[getter]
    fn get_action_counts(&self, py: Python) -> Vec<u64> {
        py.detach(|| self.0.count_actions())
    }

    /// The first and the last action of a batch.
    /// Each is None unless that end of the batch is inside an episode.
    #[getter]
    fn get_boundary_actions(&self) -> (Option<&str>, Option<&str>) {
        self.0.get_boundary_actions().into()
    }

    /// The 0-based row of each step in the source table.
    #[getter]
    fn get_source_rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, self.0.iter_source_rows())
    }

    /// The name of each episode, or its number if it has no name.
    #[getter]
    fn get_episode_names(&self) -> Vec<String> {
        (0..self.0.episode_count()).map(|episode| self.0.get_episode_name(episode)).collect()
    }

    /// The number of steps in each episode.
    #[getter]
    fn get_episode_lengths<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, self.0.iter_episode_lengths())
    }

    /// For each episode, the index of the first episode of its game.
    #[getter]
    #[gen_stub(override_return_type(
        type_repr = "numpy.typing.NDArray[numpy.uintp]",
        imports = ("numpy", "numpy.typing")
    ))]
    fn get_game_ids<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        self.0.find_first_episodes_of_games().to_pyarray(py)
    }

    /// The label of each player id.
    #[getter]
    fn get_players(&self) -> Vec<&str> {
        self.0.get_vocabulary().players.to_vec()
    }

    /// The player id of each episode, or the maximum `uint32` if unknown. Empty if the log has no players.
    #[getter]
    fn get_player_ids<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        self.0.get_episodes().player_ids.to_pyarray(py)
    }

    /// The label of each outcome id.
    #[getter]
    fn get_outcomes(&self) -> Vec<&str> {
        self.0.get_episodes().outcome_labels.to_vec()
    }

    /// The outcome id of each episode, or the maximum `uint32` if unknown. Empty if the log has no outcomes.
    #[getter]
    fn get_outcome_ids<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        self.0.get_episodes().outcome_ids.to_pyarray(py)
    }

    /// The score of each episode, or NaN if unknown. Empty if the log has no scores.
    #[getter]
    fn get_scores<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.get_episodes().scores.to_pyarray(py)
    }

    /// The role and the name of each source column that has a role other than feature.
    #[getter]
    fn get_roles(&self) -> Vec<(String, String)> {
        self.0.get_provenance().roles.clone()
    }

    /// The reason why each source column was excluded from the features, by column name.
    #[getter]
    #[gen_stub(override_return_type(type_repr = "dict[str, str]"))]
    fn get_excluded_columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.get_provenance().excluded_columns.iter().into_py_dict(py)
    }

    /// A `WumpusWarning` for each warning from reading the source table. None of them has been issued.
    #[getter]
    fn get_warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0.get_provenance().warnings.iter().map(|warning| to_py_warning(py, warning)).collect()
    }

    /// The column names of the CSV or TSV file that `write_text` writes.
    #[getter]
    fn get_column_names(&self) -> Vec<String> {
        wm_io::list_column_names(&self.0)
    }

    /// The columns of the exported table, by name, with the rows in training order.
    /// Each access rebuilds them.
    #[getter]
    #[gen_stub(override_return_type(type_repr = "dict[str, ExportedColumn]"))]
    fn get_columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let columns = py.detach(|| wm_io::export_columns(&self.0)).map_err(to_py_error)?;
        columns.into_iter().map(|(name, cells)| (name, wrap_exported_column(py, cells))).into_py_dict(py)
    }

    /// Returns a log of the episodes at `episode_indices`, with only the named `features`.
    ///
    /// Unless `keeps_metadata` is true, the log has only what a model reads.
    #[pyo3(signature = (episode_indices, features, keeps_metadata=true))]
    fn select_subset(
        &self,
        #[gen_stub(override_type(
            type_repr = "numpy.typing.NDArray[numpy.uintp]",
            imports = ("numpy", "numpy.typing")
        ))]
        episode_indices: PyReadonlyArray1<usize>,
        features: Vec<String>,
        keeps_metadata: bool,
    ) -> PyResult<Self> {
        let indices = episode_indices.as_slice()?;
        run_job(episode_indices.py(), "selecting", 0, |job_context| {
            if keeps_metadata {
                self.0.select_subset(indices, &features, job_context)
            } else {
                self.0.select_steps(indices, &features, job_context)
            }
        })
        .map(Self)
    }

    /// Concatenates `logs`, which must have the same features.
    #[staticmethod]
    fn concat(py: Python, logs: Vec<Py<Log>>) -> PyResult<Self> {
        let logs: Vec<_> = logs.iter().map(|log| &log.get().0).collect();
        run_job(py, "joining", 0, |job_context| wm_core::log::Log::concat(&logs, job_context)).map(Self)
    }

    /// Returns the training and the test log, each with its episodes' indices in this log. See
    /// `wumpus_markov.Log.split`.
    #[gen_stub(override_return_type(
        type_repr = "list[tuple[Log, numpy.typing.NDArray[numpy.uintp]]]",
        imports = ("numpy", "numpy.typing")
    ))]
    fn split(
        &self,
        py: Python,
        fraction: f64,
        #[gen_stub(override_type(type_repr = "str"))] by: &Bound<PyAny>,
        shuffle_seed: Option<u64>,
    ) -> PyResult<[(Self, Py<PyArray1<usize>>); 2]> {
        let split_by = extract_choice(by)?;
        let parts = run_job(py, "splitting", 0, |job_context| {
            self.0.split(fraction, split_by, shuffle_seed, job_context)
        })?;
        Ok(parts.map(|part| (Self(part.log), part.episodes.to_pyarray(py).unbind())))
    }

    /// Appends the log to the file at `path`. `format` is "csv", "tsv" or "jsonl".
    #[pyo3(signature = (path, format, *, compresses, includes_header))]
    fn write_text(
        &self,
        #[gen_stub(override_type(type_repr = "os.PathLike[str]", imports = ("os")))] path: PathBuf,
        #[gen_stub(override_type(type_repr = "str"))] format: &Bound<PyAny>,
        compresses: bool,
        includes_header: bool,
    ) -> PyResult<()> {
        let options = TextWriteOptions { format: extract_choice(format)?, compresses, includes_header };
        run_job(format.py(), "writing", self.0.row_count(), |job_context| {
            wm_io::write_text(&self.0, &path, options, job_context)
        })
    }
}

pub fn register_exports(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Log>()
}
