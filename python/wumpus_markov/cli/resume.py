"""Selection of the rows that `learn --resume` has not yet learned."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import wumpus_markov as wm

from .._core import ResumePlanner
from .log_input import LogSource, process_log
from .output import print_status


class _FileMatch(NamedTuple):
    name: str
    row_count: int
    learned_row_count: int
    learned_name: str | None
    """The name under which the rows were learned, if it differs from `name`."""


def _scan_logs(model: wm.Model, logs: wm.Log | Iterable[wm.Log]) -> ResumePlanner:
    planner = ResumePlanner(model._core)
    for log in [logs] if isinstance(logs, wm.Log) else logs:
        planner.add_log(log._core)
    return planner


def _list_matches(planner: ResumePlanner) -> list[_FileMatch]:
    return list(map(_FileMatch._make, planner.list_matches()))


def _has_learned_rows(model: wm.Model, source: LogSource, read_options: dict[str, Any]) -> bool:
    """Returns whether a file of `source` starts with learned rows. It is read in batches, if possible."""
    # The same warnings are issued again when the log is read for training.
    with warnings.catch_warnings(action="ignore"):
        planner = process_log(source, read_options, lambda logs: _scan_logs(model, logs))
    return any(match.learned_row_count for match in _list_matches(planner))


def _report_renamed_files(matches: list[_FileMatch]) -> None:
    if renamed := [match for match in matches if match.learned_name]:
        others = f", and likewise {len(renamed) - 1:,} other files" if renamed[1:] else ""
        print_status(f"{renamed[0].name} starts with the rows learned from {renamed[0].learned_name}{others}")


def read_new_rows(model: wm.Model, source: LogSource, read_options: dict[str, Any]) -> wm.Log | None:
    """Returns the rows of `source` that `model` has not learned, and reports the number that is skipped.

    Returns None if all the rows are new, so that the caller can read them in batches.
    """
    planner = ResumePlanner(model._core)
    if not (
        planner.has_legacy_record or (planner.has_manifest and _has_learned_rows(model, source, read_options))
    ):
        return None
    # The files may have changed since they were scanned, so the rows that are kept are compared again.
    log = wm.read_log(source, **read_options)
    planner.add_log(log._core)
    new_log = wm.Log(planner.select_new_rows(log._core))
    _report_renamed_files(_list_matches(planner))
    if skipped_count := log._core.row_count - new_log._core.row_count:
        consequence = (
            f"only the other {len(new_log):,} steps are learned" if len(new_log) else "there is nothing new"
        )
        print_status(f"the model has already learned {skipped_count:,} rows of the log, so {consequence}")
    elif planner.has_legacy_record:
        print_status(
            "the model is from an earlier release, which recorded only its last log; this log does not start "
            "with that one, so all its rows are learned"
        )
    return new_log
