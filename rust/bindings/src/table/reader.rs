//! `Reader`, and the conversion of its options.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pyfunction, gen_stub_pymethods};
use wm_core::parallel::resolve_thread_count;
use wm_io::{ReadOptions, Timestamp};

use crate::bridge::get_bridge;
use crate::errors::{from_py_error, to_py_error};
use crate::job::run_job;
use crate::log::Log;
use crate::model::Model;
use crate::table::inputs::{extract_input, wrap_iterable};

/// Implements `wm_io::Strptime` with `wumpus_markov._time_formats`. It may run on any thread.
fn call_strptime(pattern: &str, texts: &[&str]) -> wm_core::error::Result<Vec<Option<Timestamp>>> {
    Python::attach(|py| get_bridge(py).call_method1(py, "parse_times", (pattern, texts))?.extract(py))
        .map_err(from_py_error)
}

/// The attributes of a `wumpus_markov.logs.options.ValidatedOptions`.
#[derive(FromPyObject)]
pub struct OptionsArgument {
    json: String,
    like: Option<Py<Model>>,
}

impl OptionsArgument {
    fn into_read_options(self) -> PyResult<ReadOptions> {
        let mut options = ReadOptions::from_json(&self.json).map_err(to_py_error)?;
        options.strptime = Some(call_strptime);
        if let Some(model) = self.like {
            let result = model.get().shared.with_read_lock(|bundle| {
                options.model_features = bundle.learner.get_features().map(<[_]>::to_vec);
                options.model_schema = bundle.source.schema.clone();
            });
            result.map_err(to_py_error)?;
        }
        Ok(options)
    }
}

/// Returns the proposed schema of the table in `inputs`, as the JSON form of `wm_io::SchemaReport`.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn infer_schema(
    #[gen_stub(override_type(type_repr = "typing.Iterable[object]", imports = ("typing")))] inputs: &Bound<
        PyAny,
    >,
    #[gen_stub(override_type(type_repr = "object"))] options: OptionsArgument,
) -> PyResult<String> {
    let py = inputs.py();
    let options = options.into_read_options()?;
    let inputs = wrap_iterable(inputs, extract_input)?;
    Ok(py.detach(|| wm_io::infer_schema(inputs, &options)).map_err(to_py_error)?.to_json())
}

/// Reads one table, which may consist of several files or frames, as one log or in batches.
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct Reader(wm_io::Reader);

#[gen_stub_pymethods]
#[pymethods]
impl Reader {
    /// Opens `inputs` and resolves the table's schema. If `batch_size` is None, the table is read as one log.
    #[new]
    fn new(
        #[gen_stub(override_type(type_repr = "typing.Iterable[object]", imports = ("typing")))]
        inputs: &Bound<PyAny>,
        #[gen_stub(override_type(type_repr = "object"))] options: OptionsArgument,
        batch_size: Option<usize>,
    ) -> PyResult<Self> {
        let py = inputs.py();
        let options = options.into_read_options()?;
        let inputs = wrap_iterable(inputs, extract_input)?;
        py.detach(|| wm_io::Reader::open(inputs, &options, batch_size)).map(Self).map_err(to_py_error)
    }

    /// Sets the name that the input with `label` has in a model's manifest.
    fn set_file_name(&mut self, label: &str, name: String) {
        self.0.set_file_name(label, name);
    }

    /// Returns the next log, or None at the end of the table. If `threads` is None, every core is used.
    fn read_next_log(&mut self, py: Python, threads: Option<u64>) -> PyResult<Option<Log>> {
        let log = run_job(py, "reading", 0, |job_context| {
            self.0.read_next_log(resolve_thread_count(threads)?, job_context)
        })?;
        Ok(log.map(Log))
    }
}
