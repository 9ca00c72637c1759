"""Fixtures and settings that all tests share."""

import pytest
from hypothesis import HealthCheck, settings

import wumpus_markov as wm

# Property tests generate the same examples on every run, and never fail because of timing.
settings.register_profile(
    "deterministic",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("deterministic")


@pytest.fixture
def read_log_text(tmp_path):
    """A function that writes `text` (a string or bytes) to a file and reads the file as a log."""

    def write_and_read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return wm.read_log(tmp_path / name, **options)

    return write_and_read
