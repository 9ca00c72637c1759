//! Read-only classes that describe a model or one of its predictions.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3_stub_gen::derive::gen_stub_pyclass;
use wm_models::{markov, training};

/// The size of a model, and its totals since it was created.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
pub struct ModelSizes {
    step_count: u64,
    episode_count: u64,
    state_count: usize,
    /// The maximum of `state_count` since the model was created or loaded.
    peak_state_count: usize,
    merge_count: u64,
    /// Whether best-first merging has failed to reach `max_states`.
    is_over_budget: bool,
}

impl From<training::ModelSizes> for ModelSizes {
    fn from(sizes: training::ModelSizes) -> Self {
        let training::ModelSizes {
            step_count,
            episode_count,
            state_count,
            peak_state_count,
            merge_count,
            is_over_budget,
        } = sizes;
        Self { step_count, episode_count, state_count, peak_state_count, merge_count, is_over_budget }
    }
}

/// The definition of one of a model's features.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
pub struct Feature {
    name: String,
    /// For a lagged feature, the column whose value at the previous step it holds.
    after: Option<String>,
    bin_edges: Option<Vec<f64>>,
}

impl From<wm_core::vocabulary::Feature> for Feature {
    fn from(feature: wm_core::vocabulary::Feature) -> Self {
        Self { name: feature.name, after: feature.after, bin_edges: feature.bins.map(Vec::from) }
    }
}

/// A test of one input. `models.explanation.Condition` documents the fields.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
#[derive(Clone)]
pub struct Condition {
    subject: String,
    is_equal: Option<bool>,
    value: Option<String>,
    is_below: Option<bool>,
}

impl From<training::NamedCondition> for Condition {
    fn from(
        training::NamedCondition { subject, is_equal, value, is_below }: training::NamedCondition,
    ) -> Self {
        Self { subject, is_equal, value, is_below }
    }
}

/// The action counts under some conditions, in descending order of count.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
#[derive(Clone)]
pub struct Evidence {
    conditions: Vec<Condition>,
    counts: Vec<(String, f64)>,
}

impl From<training::NamedEvidence> for Evidence {
    fn from(training::NamedEvidence { conditions, counts }: training::NamedEvidence) -> Self {
        Self { conditions: conditions.into_iter().map(Condition::from).collect(), counts }
    }
}

/// A prediction, and the counts that it is based on.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
pub struct Explanation {
    action: Option<String>,
    probability: f64,
    /// An index into `models.evaluation.PREDICTION_SOURCES`.
    source_index: u8,
    evidence: Vec<Evidence>,
}

impl From<training::Explanation> for Explanation {
    fn from(training::Explanation { action, probability, source, evidence }: training::Explanation) -> Self {
        let evidence = evidence.into_iter().map(Evidence::from).collect();
        Self { action, probability, source_index: source as u8, evidence }
    }
}

/// The nodes and arcs of a Markov model, as flattened tables. The Rust `Listing` documents their columns.
#[gen_stub_pyclass]
#[pyclass(frozen, get_all, module = "wumpus_markov._core")]
pub struct Listing {
    labels: Vec<Vec<String>>,
    nodes: Py<PyArray1<u32>>,
    histories: Py<PyArray1<u32>>,
    counts: Py<PyArray1<u64>>,
    arcs: Py<PyArray1<u64>>,
    counts_endings: bool,
}

impl Listing {
    pub fn new(py: Python, listing: markov::Listing) -> Self {
        Self {
            labels: listing.labels,
            nodes: PyArray1::from_vec(py, listing.nodes).unbind(),
            histories: PyArray1::from_vec(py, listing.histories).unbind(),
            counts: PyArray1::from_vec(py, listing.counts).unbind(),
            arcs: PyArray1::from_vec(py, listing.arcs).unbind(),
            counts_endings: listing.counts_endings,
        }
    }
}
