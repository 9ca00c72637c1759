//! Tests of decoding payloads of each format version.

use serde_json::{Value, json};
use wm_core::error::Result;

use super::codec::Payload;
use super::{decode_payload, v2};

fn decode_episode(version: u32, payload: &[u8]) -> Result<v2::Episode> {
    decode_payload(&v2::Episode::ENVELOPE.encode(version, |bytes| bytes.extend(payload)), Some)
}

fn decode_fields(fields: Value) -> Result<v2::Episode> {
    decode_episode(2, &rmp_serde::to_vec(&fields).unwrap())
}

fn get_error_message<T>(result: Result<T>) -> String {
    result.err().expect("decoding should fail").to_string()
}

#[test]
fn matches_fields_by_name_and_defaults_absent_fields() {
    let episode =
        decode_fields(json!({"player": "ann", "cursor": {"ipam": {"previous_action": 3}}})).unwrap();
    assert_eq!((episode.player.as_deref(), episode.rng_state), (Some("ann"), 0));
    assert!(matches!(episode.cursor, Some(v2::Cursor::Ipam(cursor)) if cursor.previous_action == 3));
}

#[test]
fn requests_an_upgrade_for_an_unknown_field_or_model() {
    for fields in [
        json!({"unknown": 1}),
        json!({"cursor": {"ipam": {"unknown": 1}}}),
        json!({"cursor": {"unknown": {}}}),
    ] {
        let message = get_error_message(decode_fields(fields));
        assert!(message.contains("`unknown`") && message.contains("upgrade"), "{message}");
    }
}

#[test]
fn rejects_deep_nesting_and_invalid_lengths() {
    let one_element_array = 0x91;
    let huge_array = b"\xdd\xff\xff\xff\xff";
    let huge_bytes = b"\xc6\xff\xff\xff\xff";
    let prefix = b"\x81\xa6cursor\x81\xa4tree\x81\xadlagged_inputs";
    let decode_column = |column: &[u8]| decode_episode(2, &[prefix, column].concat());
    assert!(decode_column(b"\xc4\x02\x01\x07").is_ok());
    let huge_column = b"\xc4\x09\xff\xff\xff\xff\xff\xff\xff\x7f\x07";
    for column in [&vec![one_element_array; 1 << 20][..], huge_array, huge_bytes, huge_column] {
        assert!(decode_column(column).is_err());
    }
}

#[test]
fn migrates_a_format_1_episode() {
    // A Markov cursor for player 4 after state 5 and actions 6 and 7; no player name; generator state 9.
    let episode = decode_episode(1, &[1, 0, 4, 3, 5, 6, 7, 0, 9]).unwrap();
    let Some(v2::Cursor::Markov(cursor)) = episode.cursor else { panic!("another model's cursor") };
    assert_eq!((cursor.player, cursor.previous_state, cursor.actions), (4, 5, vec![6, 7]));
    assert_eq!((episode.player, episode.rng_state), (None, 9));
}
