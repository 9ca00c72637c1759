"""Tests that written logs read back with the same episodes and labels."""

import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

SUFFIXES = ["csv", "jsonl", "parquet"]


def create_log(episodes, **other_columns):
    actions = ["abc"[row % 3] for row in range(len(episodes))]
    return wm.Log.from_frame({"episode": episodes, **other_columns, "action": actions})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_logs_that_share_ids_are_written_as_concatenated(tmp_path, suffix):
    logs = [create_log([1, 1, 2]), create_log([2, 1]), create_log(["2#2", "1.0"])]
    wm.write_batches(logs, tmp_path / f"log.{suffix}")
    assert get_log_contents(wm.read_log(tmp_path / f"log.{suffix}")) == get_log_contents(wm.Log.concat(logs))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_simulations_of_two_seeds_stay_separate(tmp_path, suffix):
    logs = [*wm.simulate_batches(games=4, batch_size=2), wm.simulate(5, seed=1)]
    wm.write_batches(logs, tmp_path / f"log.{suffix}")
    assert list(wm.read_log(tmp_path / f"log.{suffix}").lengths) == list(wm.Log.concat(logs).lengths)


@ignore_warnings
@pytest.mark.parametrize(
    "columns",
    [{"episode": [1, 1, 1, 2, 2]}, {"done": [0, 0, 1, 0, 1]}, {"episode": [1] * 5, "player": list("aaabb")}],
)
def test_episode_continues_only_across_batches_of_one_reader(tmp_path, columns):
    frame = columns | {"action": list("abcab")}
    wm.write_batches(
        [*wm.read_batches(frame, batch_size=2), *wm.read_batches(frame, batch_size=1)], tmp_path / "log.csv"
    )
    assert list(wm.read_log(tmp_path / "log.csv").lengths) == [3, 2, 3, 2]


@pytest.mark.parametrize(
    "log", [create_log([1, 1, 2], player=list("aab")), wm.simulate(2)], ids=["read", "simulated"]
)
def test_bootstrap_sample_keeps_repeated_episodes(tmp_path, log):
    sample = log.episodes[[0, 0, 1, 0]]
    assert list(wm.Log.from_frame(sample.to_frame()).lengths) == list(sample.lengths)
    for suffix in SUFFIXES:
        sample.write(tmp_path / f"log.{suffix}")
        assert list(wm.read_log(tmp_path / f"log.{suffix}").lengths) == list(sample.lengths)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_batch_keeps_spelling_that_later_batch_distinguishes(tmp_path, suffix):
    actions = ["1.10", "1.20", "1.1"]
    wm.write_batches(wm.read_batches({"action": actions}, batch_size=2), tmp_path / f"log.{suffix}")
    assert list(wm.read_log(tmp_path / f"log.{suffix}").actions) == actions
