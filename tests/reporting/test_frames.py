"""Conversion of tables to data frames, Arrow streams and Parquet files."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import wumpus_markov as wm
from wumpus_markov.reporting.column import CodedColumn
from wumpus_markov.reporting.table import Table


def list_pandas_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def read_written_parquet(table, directory):
    table.write(directory / "table.parquet")
    return parquet.read_table(directory / "table.parquet", page_checksum_verification=True).to_pylist()


CONVERSIONS = {
    "to_frame pandas": lambda table, _: list_pandas_rows(table.to_frame("pandas")),
    "to_frame polars": lambda table, _: table.to_frame("polars").to_dicts(),
    "to_frame pyarrow": lambda table, _: table.to_frame("pyarrow").to_pylist(),
    "pandas constructor": lambda table, _: list_pandas_rows(pd.DataFrame(table)),
    "polars constructor": lambda table, _: pl.DataFrame(table).to_dicts(),
    "arrow stream": lambda table, _: pa.RecordBatchReader.from_stream(table).read_all().to_pylist(),
    "parquet": read_written_parquet,
}


@pytest.fixture(scope="module")
def tables(log, study):
    model = wm.MarkovModel(arcs=True)
    evaluation = model.learn(log, log_loss=True)
    varied = wm.replicate(
        seeds=[1, 2**64 - 1], games=50, alphas=[20], vary={"slip": [0, 0.1], "backoff": [True]}
    )
    return [
        evaluation.table(),
        evaluation.by_episode(),
        evaluation.confusion(),
        model.table(),
        model.transitions(),
        study.table(),
        varied.table(by_seed=True),
        wm.sweep(log, alphas=[20, 50]).find_pareto_front(),
        wm.compare(log, [wm.IPAM(), wm.TreeModel()]).table(),
        wm.cross_validate(wm.IPAM(), log).table(),
    ]


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_conversion_keeps_every_value(tables, conversion, tmp_path):
    for table in tables:
        assert CONVERSIONS[conversion](table, tmp_path) == table.rows()


@pytest.mark.parametrize("conversion", [name for name in CONVERSIONS if name != "pandas constructor"])
def test_converts_mixed_and_undecodable_values(conversion, tmp_path):
    table = Table({"mixed": [3, "numbers"], "name": ["é", "a\udcff"], "missing": [None, None]})
    assert CONVERSIONS[conversion](table, tmp_path) == [
        {"mixed": "3", "name": "é", "missing": None},
        {"mixed": "numbers", "name": "a\\udcff", "missing": None},
    ]


def test_empty_table_keeps_its_columns():
    assert pl.DataFrame(Table({"feature": [], "accuracy_drop": []})).columns == ["feature", "accuracy_drop"]


def test_arrow_stream_needs_only_polars(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert pl.DataFrame(Table({"a": ["x", None]})).to_dicts() == [{"a": "x"}, {"a": None}]
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(wm.MissingExtraError, match="pyarrow or polars"):
        Table({"a": [1]}).__arrow_c_stream__()


def test_stored_arrays_behave_like_lists(tmp_path):
    ids = np.array([1, 2**32 - 1, 0], np.uint32)
    stored = Table({"label": CodedColumn.from_ids(["a", "b"], ids), "count": np.array([1, 2, 3000])})
    listed = Table({"label": ["b", None, "a"], "count": [1, 2, 3000]})
    assert (str(stored), stored.to_text(2), stored.columns) == (
        str(listed),
        listed.to_text(2),
        listed.columns,
    )
    assert stored["label"].tolist() == ["b", None, "a"]
    assert type(stored.rows()[0]["count"]) is int
    assert "count" in stored


def test_editing_a_column_or_frame_leaves_table_unchanged():
    table = Table({"count": np.array([1, 2])})
    table["count"][0] = 9
    frame = table.to_frame("pandas")
    frame.loc[1, "count"] = 9
    assert table["count"].tolist() == [1, 2]
