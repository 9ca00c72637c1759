//! The container of all saved bytes: an 8-byte tag, a format version, the payload and a CRC-32.
//!
//! The version and the checksum are little-endian `u32`s. The checksum covers all the bytes before it.

use crate::error::{Error, Result};

/// The format version that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// One type of payload.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub tag: &'static [u8; 8],
    /// The payload's name in error messages, such as "model".
    pub payload_name: &'static str,
}

impl Envelope {
    /// Returns an envelope of `version` around the bytes that `write_payload` appends.
    pub fn encode(self, version: u32, write_payload: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut bytes = [&self.tag[..], &version.to_le_bytes()].concat();
        write_payload(&mut bytes);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Verifies the tag, checksum and version of `bytes`, and returns the version and the payload.
    pub fn decode(self, bytes: &[u8]) -> Result<(u32, &[u8])> {
        let name = self.payload_name;
        if !bytes.starts_with(self.tag) {
            return Err(Error::invalid_model_file(
                format!("this is not a wumpus_markov {name}"),
                format!("pass a file that was written by saving a {name}"),
            ));
        }
        let (body, checksum) = bytes.split_last_chunk().ok_or_else(|| self.create_corruption_error())?;
        let after_tag = body.get(self.tag.len()..).unwrap_or_default();
        let (version, payload) =
            after_tag.split_first_chunk().ok_or_else(|| self.create_corruption_error())?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(self.create_corruption_error());
        }
        let version = u32::from_le_bytes(*version);
        if version > FORMAT_VERSION {
            return Err(Error::invalid_model_file(
                format!(
                    "this {name} has format version {version}, and this release reads up to {FORMAT_VERSION}"
                ),
                "upgrade wumpus_markov",
            ));
        }
        Ok((version, payload))
    }

    pub fn create_corruption_error(self) -> Error {
        let name = self.payload_name;
        Error::invalid_model_file(
            format!("this {name} is corrupt or truncated"),
            "restore a backup, or save it again",
        )
    }
}
