//! Raw input bytes: a file, which is decompressed if it is gzip, or a stream that the caller supplies.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use wm_core::error::{Error, Result};

use crate::sources::table_source::FallibleIterator;

/// The number of bytes that are read at a time, and the approximate size of the text of one chunk.
pub const BLOCK_BYTES: usize = 1 << 19;

pub enum ByteSource {
    /// A plain or gzip file.
    File(PathBuf),
    /// Non-empty blocks of uncompressed bytes.
    Stream(FallibleIterator<Vec<u8>>),
}

/// Appends the next bytes of the input to a buffer. It appends nothing at the end of the input.
pub type ByteReader = Box<dyn FnMut(&mut Vec<u8>) -> Result<()> + Send + Sync>;

/// Returns whether a file that starts with `prefix` is compressed with gzip.
pub fn is_gzip(prefix: &[u8]) -> bool {
    prefix.starts_with(&[0x1f, 0x8b])
}

/// Converts a read error. An error without an OS error code comes from the gzip decoder.
fn convert_read_error(path: &Path, error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(_) => Error::from_io(path, error),
        None => Error::invalid_log(
            format!("the file is corrupt or truncated ({error})"),
            "restore it from a copy",
        ),
    }
}

fn open_file(path: PathBuf) -> Result<ByteReader> {
    let mut file = BufReader::new(File::open(&path).map_err(|error| Error::from_io(&path, error))?);
    let prefix = file.fill_buf().map_err(|error| Error::from_io(&path, error))?;
    let mut reader: Box<dyn Read + Send + Sync> =
        if is_gzip(prefix) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(Box::new(move |buffer| {
        let result = (&mut reader).take(BLOCK_BYTES as u64).read_to_end(buffer);
        result.map(drop).map_err(|error| convert_read_error(&path, error))
    }))
}

impl ByteSource {
    /// Returns a source that yields `buffer` in blocks of `BLOCK_BYTES`.
    pub fn from_buffer(buffer: Vec<u8>) -> Self {
        let block_starts = (0..buffer.len()).step_by(BLOCK_BYTES);
        let copy_block = move |start| Ok(buffer[start..buffer.len().min(start + BLOCK_BYTES)].to_vec());
        Self::Stream(Box::new(block_starts.map(copy_block)))
    }

    pub(crate) fn into_reader(self) -> Result<ByteReader> {
        match self {
            Self::File(path) => open_file(path),
            Self::Stream(mut blocks) => Ok(Box::new(move |buffer| {
                buffer.extend(blocks.next().transpose()?.unwrap_or_default());
                Ok(())
            })),
        }
    }
}
