//! The policies by which a Markov model merges its nodes.

#[cfg(feature = "python")]
use pyo3::{exceptions::PyValueError, prelude::*, types::PyString};
use strum::{EnumString, IntoStaticStr, VariantNames};
use wm_core::error::{Error, Result};
use wm_core::validation::{Choice, check_range};

/// The upper bound of every count in a merge policy.
const MAX_MERGE_PARAMETER: u64 = 1 << 62;

/// When a Markov model merges nodes, and which nodes it merges.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "python", derive(FromPyObject, IntoPyObject))]
pub enum MergePolicy {
    /// The paper's policy: after every `alpha` units, merge a state's nodes with at most `threshold` visits.
    Rare { alpha: u64, threshold: u64, unit: MergeUnit },
    /// The paper's merge at irregular intervals. Each of `merges` is the `unit_count` and the `threshold` of
    /// a [`RareMerge`], in ascending order of `unit_count`.
    Schedule { merges: Vec<(u64, u64)>, unit: MergeUnit },
    /// Merge the most similar nodes until at most `max_states` remain: after each episode, and after each
    /// step that leaves more than twice that number.
    BestFirst { max_states: u64 },
}

/// One run of the paper's Merging Algorithm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RareMerge {
    /// The number of steps or episodes that the model has learned when it merges.
    pub unit_count: u64,
    pub threshold: u64,
}

impl MergePolicy {
    pub fn validate(&self) -> Result<()> {
        match *self {
            Self::Rare { alpha, threshold, .. } => {
                check_range("alpha", alpha, 1, MAX_MERGE_PARAMETER)?;
                check_range("threshold", threshold, 0, MAX_MERGE_PARAMETER)
            }
            Self::Schedule { ref merges, .. } => validate_schedule(merges),
            Self::BestFirst { max_states } => check_range("max_states", max_states, 1, MAX_MERGE_PARAMETER),
        }
    }

    /// Returns the unit in which rare merges are scheduled, or `None` for best-first merging.
    #[inline]
    pub fn get_unit(&self) -> Option<MergeUnit> {
        match *self {
            Self::Rare { unit, .. } | Self::Schedule { unit, .. } => Some(unit),
            Self::BestFirst { .. } => None,
        }
    }

    /// Returns the first rare merge whose `unit_count` exceeds `elapsed_units`, if there is one.
    #[inline]
    pub fn find_next_merge(&self, elapsed_units: u64) -> Option<RareMerge> {
        let (unit_count, threshold) = match *self {
            Self::Rare { alpha, threshold, .. } => (elapsed_units - elapsed_units % alpha + alpha, threshold),
            Self::Schedule { ref merges, .. } => {
                *merges.get(merges.partition_point(|&(unit_count, _)| unit_count <= elapsed_units))?
            }
            Self::BestFirst { .. } => return None,
        };
        Some(RareMerge { unit_count, threshold })
    }
}

fn validate_schedule(merges: &[(u64, u64)]) -> Result<()> {
    if merges.is_empty() {
        let hint = "pass at least one pair of a count and a threshold, or use no merge policy";
        return Err(Error::invalid_argument("the schedule has no merges", hint));
    }
    for &(unit_count, threshold) in merges {
        check_range("the count of a merge", unit_count, 1, MAX_MERGE_PARAMETER)?;
        check_range("threshold", threshold, 0, MAX_MERGE_PARAMETER)?;
    }
    for &[(unit_count, _), (next_count, _)] in merges.array_windows() {
        if next_count <= unit_count {
            return Err(Error::invalid_argument(
                format!("the schedule has the count {next_count} after {unit_count}"),
                "pass increasing counts, each measured from the start of training",
            ));
        }
    }
    Ok(())
}

/// The unit in which a merge policy counts.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum MergeUnit {
    Episodes,
    Steps,
}

impl Choice for MergeUnit {
    const OPTION_NAME: &str = "unit";
}

#[cfg(feature = "python")]
impl FromPyObject<'_, '_> for MergeUnit {
    type Error = PyErr;

    fn extract(name: Borrowed<PyAny>) -> PyResult<Self> {
        name.extract::<&str>()?
            .parse()
            .map_err(|error: strum::ParseError| PyValueError::new_err(error.to_string()))
    }
}

#[cfg(feature = "python")]
impl<'py> IntoPyObject<'py> for MergeUnit {
    type Target = PyString;
    type Output = Bound<'py, PyString>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        <&str>::from(self).into_pyobject(py)
    }
}
