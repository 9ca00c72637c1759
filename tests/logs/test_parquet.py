"""Tests of Parquet files and data sets, and of the column types of data frames."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings


@ignore_warnings
def test_flipped_bit_never_changes_log(tmp_path):
    path = tmp_path / "log.parquet"
    log = wm.Log.from_frame({"episode": [1, 1, 2, 2], "room": list("xyyx"), "action": list("abab")})
    log.write(path)
    content = path.read_bytes()
    expected = get_log_contents(log)
    error_count = 0
    for offset in range(len(content)):
        corrupted = bytearray(content)
        corrupted[offset] ^= 1 << offset % 8
        path.write_bytes(corrupted)
        try:
            assert get_log_contents(wm.read_log(path)) == expected, offset
        except wm.LogError:
            error_count += 1
    assert error_count > len(content) / 4


def test_verifies_page_checksums_of_other_writers(tmp_path):
    path = tmp_path / "log.parquet"
    table = pa.table({"action": ["north", "south"]})
    pq.write_table(table, path, write_page_checksum=True, compression="none", write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"north", b"nurth"))
    with pytest.raises(wm.LogError, match=r"not a valid Parquet file.*CRC"):
        wm.read_log(path)


def test_reads_written_file_after_another_program_edits_it(tmp_path):
    path = tmp_path / "log.parquet"
    wm.simulate(3).write(path)
    pq.write_table(pq.ParquetFile(path).read().slice(0, 1), path)
    assert len(wm.read_log(path)) == 1


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_partition_directories_are_columns(tmp_path, pattern):
    columns = {"game_id": [1, 1, 2], "player": ["a/n", "a/n", "bo"], "level": [None, None, "7"]}
    pd.DataFrame(columns | {"action": list("abc")}).to_parquet(tmp_path, partition_cols=["player", "level"])
    contents = get_log_contents(wm.read_log(tmp_path / pattern))
    assert (contents["player"], contents["level"]) == (columns["player"], [None, None, 7])


def test_single_file_has_no_partition_columns(tmp_path):
    (tmp_path / "seed=1").mkdir()
    pq.write_table(pa.table({"action": ["a"]}), tmp_path / "seed=1" / "log.parquet")
    assert wm.read_log(tmp_path / "seed=1" / "log.parquet").features == []


def test_named_range_index_is_column(tmp_path):
    frame = pd.DataFrame({"action": list("abc")}, index=pd.RangeIndex(5, 8, name="episode"))
    frame.to_parquet(tmp_path / "log.parquet")
    assert get_log_contents(wm.read_log(tmp_path / "log.parquet"))["episode"] == [5, 6, 7]


def test_map_has_label_of_dict(tmp_path):
    dictionaries = [{"k": 1, "j": 2}, {}]
    tags = pa.array([list(entries.items()) for entries in dictionaries], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"tags": tags, "action": ["a", "b"]}), tmp_path / "log.parquet")
    expected = get_log_contents(wm.Log.from_frame({"tags": dictionaries, "action": ["a", "b"]}))
    assert get_log_contents(wm.read_log(tmp_path / "log.parquet")) == expected
    assert len(wm.read_log(tmp_path / "log.parquet", ignore=["tags"])) == 2


def test_subclass_reads_like_its_base_class():
    class SeriesSubclass(pd.Series):
        _constructor = property(lambda _: SeriesSubclass)

    class FrameSubclass(pd.DataFrame):
        _constructor = property(lambda _: FrameSubclass)
        _constructor_sliced = property(lambda _: SeriesSubclass)

    frame = pd.DataFrame({"episode": [1, 1, 2], "x": [0.1, 0.2, 0.3], "action": list("abc")})
    frame = frame.astype({"x": "float32"}).set_index("episode")
    assert get_log_contents(wm.Log.from_frame(FrameSubclass(frame))) == get_log_contents(
        wm.Log.from_frame(frame)
    )
