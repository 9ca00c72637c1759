"""Fixtures for the tests of grading."""

from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    """Changes to a temporary directory, and returns a function that writes dedented texts by path."""
    monkeypatch.chdir(tmp_path)

    def write_texts(texts_by_path):
        for path, text in texts_by_path.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(dedent(text), "utf-8")

    return write_texts
