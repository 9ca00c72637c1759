//! Conversion of the files and frames that Python passes to a reader.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_io::sources::{self, ByteSource, FallibleIterator, LabeledInput, TableInput};

use crate::convert::extract_choice;
use crate::errors::from_py_error;
use crate::table::frame_columns::extract_frame_slice;

#[derive(FromPyObject)]
enum InputArgument<'py> {
    /// A `wumpus_markov.logs.file_inputs.ByteInput`.
    Bytes { label: String, format: Bound<'py, PyAny>, content: ContentArgument<'py> },
    /// A `FrameInput` or a `ParquetInput`. `read_slices` is a bound method.
    Frames { label: String, names: Bound<'py, PyAny>, read_slices: Py<PyAny> },
}

#[derive(FromPyObject)]
enum ContentArgument<'py> {
    Blocks(Bound<'py, PyIterator>),
    Path(PathBuf),
}

/// Wraps a Python iterable, so that Rust code can advance it while detached.
/// Each item is passed to `convert`.
pub fn wrap_iterable<T: 'static>(
    iterable: &Bound<PyAny>,
    convert: fn(Bound<PyAny>) -> PyResult<T>,
) -> PyResult<FallibleIterator<T>> {
    let iterator = iterable.try_iter()?.unbind();
    let read_next_item = move |py: Python| {
        let item = iterator.bind(py).clone().next()?;
        Some(item.and_then(convert).map_err(from_py_error))
    };
    Ok(Box::new(std::iter::from_fn(move || Python::attach(&read_next_item))))
}

fn extract_byte_source(content: ContentArgument) -> PyResult<ByteSource> {
    match content {
        ContentArgument::Path(path) => Ok(ByteSource::File(path)),
        ContentArgument::Blocks(blocks) => {
            wrap_iterable(&blocks, |block| Ok(block.extract::<&[u8]>()?.to_vec())).map(ByteSource::Stream)
        }
    }
}

pub fn extract_input(input: Bound<PyAny>) -> PyResult<LabeledInput> {
    Ok(match input.extract()? {
        InputArgument::Bytes { label, format, content } => LabeledInput {
            label,
            input: TableInput::Bytes(extract_choice(&format)?, extract_byte_source(content)?),
        },
        InputArgument::Frames { label, names, read_slices } => {
            let read_slices = Box::new(move |columns: &[usize], is_head: bool| {
                Python::attach(|py| {
                    wrap_iterable(&read_slices.bind(py).call1((columns, is_head))?, extract_frame_slice)
                })
                .map_err(from_py_error)
            });
            LabeledInput { label, input: TableInput::Frames { names: names.extract()?, read_slices } }
        }
    })
}

/// Returns whether a file that starts with `prefix` is compressed with gzip.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn is_gzip(prefix: &Bound<PyBytes>) -> bool {
    sources::is_gzip(prefix.as_bytes())
}
