"""Fixtures for the tests of the command line."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Runs each test in a temporary directory that holds a copy of each file in agents/."""
    for agent_file in (Path(__file__).parent / "agents").glob("*.py"):
        shutil.copy(agent_file, tmp_path)
    monkeypatch.chdir(tmp_path)
