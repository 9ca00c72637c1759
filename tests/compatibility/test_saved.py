"""Files of released formats behave as they did when saved, and corrupt files are rejected."""

import json
import os
import pickle
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.compatibility.saved_cases import CASES, FIXTURE_DIRECTORY, read_fixture, record_behaviour
from tests.samples import MODEL_FACTORIES, ignore_warnings, load_from_bytes, save_to_bytes

VERSIONS = [1, 2]
EXPECTED = {
    (version, name): record
    for version in VERSIONS
    for name, record in json.loads((FIXTURE_DIRECTORY / f"format{version}_expected.json").read_text()).items()
}


@ignore_warnings
@pytest.mark.parametrize("is_saved_again", [False, True], ids=["as_stored", "is_saved_again"])
@pytest.mark.parametrize(("version", "name"), EXPECTED)
def test_saved_model_predicts_and_learns_as_when_saved(version, name, is_saved_again):
    content = read_fixture(version, name)
    (_, second_batch) = CASES[name].build_batches()
    assert content[8] == version
    if is_saved_again:
        content = save_to_bytes(load_from_bytes(content))
    actual = record_behaviour(content, second_batch)
    expected = dict(EXPECTED[version, name])
    if version == 1 and name.endswith(("tree", "mixture")):
        # A format-1 tree or mixture continues learning with the current algorithm.
        assert actual["learn_log_loss"] < 1.05 * expected["learn_log_loss"]
        expected = {key: value for key, value in expected.items() if not key.startswith(("learn", "sizes_"))}
    # The last bit of a logarithm differs between platforms, and a migrated mixture's sums round differently.
    tolerance = 1e-6 if version == 1 and name.endswith("mixture") else 1e-11
    assert {key: actual[key] for key in expected} == {
        key: pytest.approx(value, rel=tolerance) if isinstance(value, float) else value
        for key, value in expected.items()
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_saved_model_keeps_its_bins_and_lags(version):
    episode = load_from_bytes(read_fixture(version, "maze_rare")).episode(learn=False)
    state = {"x": 2, "y": 2, "bump": 0, "fuel": 99.5}
    episode.observe(state, "north", after={"reward": 1})
    explanation = str(episode.explain(state | {"y": 3}))
    assert ">= 62.5" in explanation
    assert "prev_reward = 1" in explanation


def test_reads_a_log_written_by_release_0_1_0():
    log = wm.read_log(FIXTURE_DIRECTORY / "format1_log.csv")
    assert (log.features, list(log.actions), list(log.players), list(log.scores)) == (
        ["hp", "prev_reward"],
        ["=go", "wait"],
        ["ann"],
        [2.5],
    )


def update_checksum(content):
    """Returns `content` with a valid CRC-32 in its last four bytes."""
    return bytes(content[:-4]) + zlib.crc32(content[:-4]).to_bytes(4, "little")


@pytest.mark.parametrize("version", VERSIONS)
def test_rejects_corrupt_foreign_and_newer_files(version):
    valid_bytes = read_fixture(version, "rare")
    cases = [(valid_bytes[:length], "corrupt|not a") for length in range(0, len(valid_bytes), 7)]
    cases += [
        (
            valid_bytes[:offset] + bytes([valid_bytes[offset] ^ 1 << offset % 8]) + valid_bytes[offset + 1 :],
            "corrupt|not a",
        )
        for offset in range(len(valid_bytes))
    ]
    cases += [
        (pickle.dumps(1), "not a wumpus_markov model"),
        (update_checksum(valid_bytes[:8] + b"\0" + valid_bytes[9:]), "corrupt"),
        (update_checksum(valid_bytes[:-4] + b"\0" + valid_bytes[-4:]), "corrupt"),
        (update_checksum(valid_bytes[:8] + b"\x63" + valid_bytes[9:]), "version 99.*upgrade"),
    ]
    for content, message in cases:
        with pytest.raises(wm.ModelFileError, match=message):
            load_from_bytes(content)


def test_rejects_a_field_from_a_newer_release():
    valid_bytes = read_fixture(2, "ipam")
    # The payload starts with its field count. This adds one, named "extra", with the value 1.
    newer = valid_bytes[:12] + bytes([valid_bytes[12] + 1]) + b"\xa5extra\x01" + valid_bytes[13:]
    with pytest.raises(wm.ModelFileError, match=r"newer release.*extra.*upgrade"):
        load_from_bytes(update_checksum(newer))


# Small integers, any byte, and the varints of NONE, UNSEEN and the largest u64.
PATCHES = st.one_of(
    st.integers(0, 3).map(lambda value: bytes([value])),
    st.binary(min_size=1, max_size=1),
    st.sampled_from([b"\xff\xff\xff\xff\x0f", b"\xfe\xff\xff\xff\x0f", b"\xff" * 9 + b"\1"]),
)


@ignore_warnings
@pytest.mark.parametrize("name", MODEL_FACTORIES)
@pytest.mark.parametrize("version", VERSIONS)
def test_corrupt_model_with_a_valid_checksum_never_panics(version, name):
    valid_bytes = read_fixture(version, name)
    _, second_batch = CASES[name].build_batches()
    outcomes = set()
    # An edit is an offset in the payload, a patch, and whether the patch replaces one byte or its own length.
    edits = st.tuples(st.sampled_from(range(12, len(valid_bytes) - 4)), PATCHES, st.booleans())

    @settings(max_examples=int(os.environ.get("WUMPUS_MARKOV_FUZZ", 300)))
    @given(st.lists(edits, min_size=1, max_size=2))
    def exercise_edited_model(edit_list):
        content = bytearray(valid_bytes)
        for offset, patch, replaces_one_byte in edit_list:
            content[offset : offset + (1 if replaces_one_byte else len(patch))] = patch
        try:
            model = load_from_bytes(update_checksum(content))
            str(model.episode().explain((0, "x")))
            model.learn(second_batch, top_k=2)
            for method_name in ("table", "transitions", "rules"):
                if hasattr(model, method_name):
                    str(getattr(model, method_name)())
            outcomes.add("usable")
        except wm.WumpusError:
            outcomes.add("rejected")

    exercise_edited_model()
    assert outcomes == {"usable", "rejected"}
