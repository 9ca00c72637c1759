"""`Runs`: the result of `replicate`, or of a sweep with additional axes."""

from typing import Any

from .result import SweepResult


class Runs(SweepResult):
    """The result of `replicate`, or of a `sweep` with additional axes.

    Its arrays are indexed by each of `axes`, and then by [seed, threshold, alpha]. With schedules or models,
    that axis replaces the last two. The sweep of one log has no seed axis, and `sel` removes axes.

    >>> runs = wm.replicate(seeds=4, games=200, alphas=[50, 100], thresholds=[1, 3, 5])
    >>> runs.correct.shape
    (4, 3, 2)
    >>> runs.mean("n_states").tolist()
    [[219.5, 222.75], [203.25, 208.0], [197.25, 200.5]]
    """

    _title = "Sweeps"

    def to_dict(self) -> dict[str, Any]:
        fields = dict(self._description.settings)
        if self._selected_labels:
            fields["selected"] = self._selected_labels
        if self.has_held_out:
            fields["held_out"] = self.held_out.to_dict()
        return fields | {
            "axes": self.axes,
            "n_seeds": len(self.seeds or ()),
            "baselines": self.baselines().rows(),
            "cells": self.table().rows(),
        }
