//! `ResumePlanner`, which finds the rows of a table that a model has already learned.

use std::path::Path;

use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};
use wm_core::resume::{FileMatch, FileMatcher, LegacyRecord, count_learned_episode_rows};
use wm_core::source_metadata::SourceMetadata;
use wm_core::vocabulary::Feature;
use wm_models::training::ModelBundle;

use super::handle::Model;
use crate::errors::to_py_error;
use crate::job::run_job;
use crate::log::Log;

/// A file's name, its row count, its learned row count, and any other name under which those rows were learned.
type FileMatchFields = (String, u64, u64, Option<String>);

/// Compares one table with the files that a model has learned.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct ResumePlanner {
    matcher: FileMatcher,
    legacy_record: Option<LegacyRecord>,
    features: Vec<Feature>,
    /// Whether the model has a manifest with at least one file.
    #[pyo3(get)]
    has_manifest: bool,
}

impl ResumePlanner {
    fn match_files(&self) -> PyResult<Vec<FileMatch>> {
        self.matcher.match_files(|name| Path::new(name).exists()).map_err(to_py_error)
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl ResumePlanner {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        let create_planner = |bundle: &ModelBundle| {
            let SourceMetadata { manifest, legacy_record, .. } = bundle.source.clone();
            let features = bundle.learner.get_vocabulary().features.clone();
            let has_manifest = !manifest.0.is_empty();
            Self {
                matcher: FileMatcher::new(manifest, features.clone()),
                legacy_record,
                features,
                has_manifest,
            }
        };
        model.shared.with_read_lock(create_planner).map_err(to_py_error)
    }

    /// Whether the model was saved before manifests, with one digest of its last table.
    #[getter]
    fn get_has_legacy_record(&self) -> bool {
        self.legacy_record.is_some()
    }

    /// Scans the full table, or its next batch.
    fn add_log(&mut self, py: Python, log: &Log) {
        py.detach(|| self.matcher.add_log(&log.0));
    }

    /// Returns the match of each scanned file. Raises `LogError` if learned rows have changed.
    fn list_matches(&self) -> PyResult<Vec<FileMatchFields>> {
        let matches = self.match_files()?.into_iter();
        Ok(matches
            .map(|file| (file.name, file.row_count, file.learned_row_count, file.learned_name))
            .collect())
    }

    /// Returns the unlearned rows of `log`, which must be the full table and the only log that was scanned.
    fn select_new_rows(&self, py: Python, log: &Log) -> PyResult<Log> {
        let matches = self.match_files()?;
        let new_rows = run_job(py, "selecting", 0, |job_context| {
            let legacy_counts =
                self.legacy_record.map(|record| record.count_learned_episode_rows(&log.0, &self.features));
            let learned_counts = legacy_counts
                .transpose()?
                .flatten()
                .unwrap_or_else(|| count_learned_episode_rows(&log.0, &matches));
            log.0.select_suffix(&learned_counts, job_context)
        })?;
        Ok(Log(new_rows))
    }
}
