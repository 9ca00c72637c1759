//! The bytes of a pickled log: its fields in postcard, for transfer between processes of one release.

use super::storage::Log;
use crate::envelope::{Envelope, FORMAT_VERSION};
use crate::error::{Error, Result};

const ENVELOPE: Envelope = Envelope { tag: b"WMLOG\0\0\n", payload_name: "log" };

impl Log {
    pub fn to_bytes(&self) -> Vec<u8> {
        ENVELOPE.encode(FORMAT_VERSION, |bytes| {
            postcard::to_extend(self, bytes).expect("writing to memory cannot fail");
        })
    }

    /// Decodes the result of `to_bytes`. Only the vocabulary is validated, since a pickle is trusted input.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (version, payload) = ENVELOPE.decode(bytes)?;
        if version != FORMAT_VERSION {
            return Err(Error::invalid_model_file(
                "this log was pickled by an older release",
                "read its source file again, and store logs with Log.write",
            ));
        }
        let log = postcard::from_bytes_exact(payload).ok();
        log.filter(|log: &Self| log.vocabulary.is_valid()).ok_or_else(|| ENVELOPE.create_corruption_error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_only_the_current_version() {
        let decode_version = |version| {
            let bytes =
                ENVELOPE.encode(version, |bytes| postcard::to_extend(&Log::default(), bytes).unwrap());
            Log::from_bytes(&bytes).map(|log| log.row_count()).map_err(|error| error.to_string())
        };
        assert_eq!(decode_version(FORMAT_VERSION), Ok(0));
        assert!(decode_version(FORMAT_VERSION - 1).unwrap_err().contains("older release"));
        assert!(decode_version(FORMAT_VERSION + 1).unwrap_err().contains("upgrade"));
    }
}
