//! The columns of an exported log, from which Python builds data frames and Parquet files.

use std::borrow::Cow;

use numpy::{PyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pyfunction, gen_stub_pymethods};
use wm_io::DictionaryColumn;

/// A dictionary-encoded column. The cell of row `row` is the entry at index `codes[row]`.
#[gen_stub_pyclass]
#[pyclass(frozen, module = "wumpus_markov._core")]
pub struct ExportedColumn {
    /// Holds only the entries. Its codes have been moved to `codes`.
    dictionary: DictionaryColumn,
    /// The index of each row's entry.
    #[pyo3(get)]
    codes: Py<PyArray1<u32>>,
}

/// Wraps `column` for Python, without copying its codes.
pub fn wrap_exported_column(py: Python, mut column: DictionaryColumn) -> ExportedColumn {
    let codes = PyArray1::from_vec(py, std::mem::take(&mut column.codes)).unbind();
    ExportedColumn { dictionary: column, codes }
}

#[gen_stub_pymethods]
#[pymethods]
impl ExportedColumn {
    /// The text of each entry. A missing value is the empty string.
    #[getter]
    fn get_texts(&self) -> Vec<Cow<'_, str>> {
        self.dictionary.iter_texts().collect()
    }

    /// Each entry as an integer, with None for a missing value.
    /// It is None if any other entry is not an integer.
    #[getter]
    fn get_integers(&self) -> Option<Vec<Option<i64>>> {
        self.dictionary.parse_integers()
    }

    /// The entries of a measurement, with NaN for a missing value. It is None for any other column.
    #[getter]
    fn get_numbers<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<f64>>> {
        self.dictionary.get_numbers().map(|numbers| numbers.to_pyarray(py))
    }
}

/// Prepends an apostrophe to `text` if a spreadsheet would evaluate it, or if it starts with an apostrophe.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn escape_formula(text: &str) -> String {
    wm_io::escape_formula(text).into()
}
