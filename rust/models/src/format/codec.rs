//! Conversion between saved bytes of any version and the structs of the current version.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wm_core::envelope::{Envelope, FORMAT_VERSION};
use wm_core::error::{Error, Result, quote_text};

use super::{v1, v2};

/// The top-level struct of a saved file. Every later release can read it.
pub trait Payload: Serialize + DeserializeOwned {
    const ENVELOPE: Envelope;

    /// Decodes and migrates a format-1 payload. Returns `None` if `bytes` are malformed.
    fn from_format_1(bytes: &[u8]) -> Option<Self>;
}

impl Payload for v2::Learner {
    const ENVELOPE: Envelope = Envelope { tag: b"WMMODEL\n", payload_name: "model" };

    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes_exact::<v1::Learner>(bytes).ok()?.into_v2()
    }
}

impl Payload for v2::Episode {
    const ENVELOPE: Envelope = Envelope { tag: b"WMLIVE\0\n", payload_name: "episode" };

    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes_exact::<v1::Episode>(bytes).ok()?.into_v2()
    }
}

pub fn encode_payload<T: Payload>(payload: &T) -> Vec<u8> {
    T::ENVELOPE.encode(FORMAT_VERSION, |bytes| {
        rmp_serde::encode::write_named(bytes, payload).expect("writing to memory cannot fail");
    })
}

/// Decodes `bytes` of any format version, and converts the payload with `restore`.
///
/// The checksum detects only accidental corruption, so `restore` must validate the payload, and return `None`
/// if it is invalid.
pub fn decode_payload<T: Payload, U>(bytes: &[u8], restore: impl FnOnce(T) -> Option<U>) -> Result<U> {
    let payload = match T::ENVELOPE.decode(bytes)? {
        (1, bytes) => T::from_format_1(bytes),
        (2, bytes) => decode_message_pack(bytes)?,
        _ => None,
    };
    payload.and_then(restore).ok_or_else(|| T::ENVELOPE.create_corruption_error())
}

/// No struct of `v2` is recursive or ignores unknown fields, so `bytes` cannot control the recursion depth.
fn decode_message_pack<T: Payload>(mut bytes: &[u8]) -> Result<Option<T>> {
    match rmp_serde::from_read(&mut bytes) {
        Ok(payload) => Ok(bytes.is_empty().then_some(payload)),
        // The checksum is valid, so an unknown field or variant was most likely written by a newer release.
        Err(rmp_serde::decode::Error::Syntax(cause)) => Err(Error::invalid_model_file(
            format!(
                "this {} is from a newer release, or is corrupt ({})",
                T::ENVELOPE.payload_name,
                quote_text(&cause)
            ),
            "upgrade wumpus_markov",
        )),
        Err(_) => Ok(None),
    }
}
