"""The package's imports, public names and optional dependencies."""

import pickle
import sys

import pytest

import wumpus_markov as wm
from tests.subprocesses import run_script


def test_sweeping_imports_no_large_dependency():
    module_names = set(run_script("list_imported_modules").stdout.split())
    assert "wumpus_markov._core" in module_names
    assert not {"matplotlib", "typer", "rich", "pandas", "polars", "pyarrow"} & module_names


def test_defines_every_public_name():
    assert all(getattr(wm, name) for name in wm.__all__)


@pytest.mark.parametrize(
    "settings",
    [
        wm.World(),
        wm.Rules("uci"),
        wm.Board(2, 2, pits=[(2, 2)]),
        wm.RareMerge(alpha=1, threshold=1),
        wm.BestFirstMerge(max_states=9),
    ],
)
def test_pickles_settings(settings):
    assert pickle.loads(pickle.dumps(settings)) == settings


def test_names_the_install_command_of_a_missing_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(wm.MissingExtraError, match="pip install pyarrow"):
        wm.simulate(5).write(tmp_path / "log.parquet")
