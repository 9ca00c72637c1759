"""`pytest --benchmark` runs benches/ instead of tests/."""

import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_addoption(parser):
    parser.addoption("--benchmark", action="store_true", help="run the benchmarks instead of the tests")
    parser.addoption("--peers", action="store_true", help="with --benchmark: also run the slow peers")
    parser.addoption("--scale", action="store_true", help="with --benchmark: also run the largest inputs")


def pytest_collection_modifyitems(config, items):
    def is_selected(item):
        required_options = [name for name in ("peers", "scale") if item.path.stem == f"test_{name}"]
        is_benchmark = item.path.parent.name == "benches"
        return is_benchmark == config.getoption("benchmark") and all(map(config.getoption, required_options))

    config.hook.pytest_deselected(items=[item for item in items if not is_selected(item)])
    items[:] = filter(is_selected, items)


@pytest.fixture(scope="session")
def data_directory():
    """The directory of real logs, recorded games and exact results, which is not part of the project."""
    if not os.environ.get("WUMPUS_MARKOV_DATA"):
        pytest.skip("set WUMPUS_MARKOV_DATA to a directory with logs/, classic/ and expected/")
    return Path(os.environ["WUMPUS_MARKOV_DATA"])
