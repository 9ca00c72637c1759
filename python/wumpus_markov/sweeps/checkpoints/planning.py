"""Division of the metrics that a checkpoint lacks into jobs that compute them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..analysis import Analysis
from ..jobs import Job
from .records import IndexArray, Mask, RecordLayout
from .store import Coverage, KeyedJob

type _CellIndices = tuple[tuple[int, ...], ...]
"""The selected indices along each cell axis. The selected cells are their Cartesian product."""


@dataclass(frozen=True)
class PartialJob:
    """Some seeds, analyses and cells of the study's job at `job_index`."""

    job_index: int
    seed_indices: IndexArray
    analysis_indices: list[int]
    job: Job
    layout: RecordLayout


def _group_seeds(seed_count: int, coverages: Sequence[Coverage]) -> list[IndexArray]:
    """Partitions the seed indices, so that each coverage includes either all or none of a group."""
    groups = [np.arange(seed_count)]
    for coverage in coverages:
        subgroups = []
        for group in groups:
            is_covered = coverage.seed_mask[group]
            subgroups += [group[is_covered], group[~is_covered]]
        groups = [group for group in subgroups if len(group)]
    return groups


def _list_true_indices(mask: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())


def _split_into_subgrids(is_missing: Mask) -> Iterator[_CellIndices]:
    """Yields disjoint selections whose union is the true cells of a mask with one or two dimensions."""
    if is_missing.ndim == 1:
        if is_missing.any():
            yield (_list_true_indices(is_missing),)
        return
    rows_by_columns = defaultdict(list)
    for row_index in _list_true_indices(np.any(is_missing, axis=1)):
        rows_by_columns[_list_true_indices(is_missing[row_index])].append(row_index)
    for column_indices, row_indices in rows_by_columns.items():
        yield tuple(row_indices), column_indices


def _expand_to_product(is_missing: Mask) -> Mask:
    """Returns the smallest Cartesian product of indices that includes every true element."""
    expanded = np.zeros_like(is_missing)
    expanded[np.ix_(*map(np.unique, np.nonzero(is_missing)))] = True
    return expanded


def _select_cells(analysis: Analysis, cell_indices: _CellIndices) -> Analysis:
    if analysis.models:
        items = list(analysis.models.items())
        return replace(analysis, models=dict(items[index] for index in cell_indices[0]))
    if analysis.schedules:
        schedules = list(analysis.schedules.items())
        return replace(analysis, schedules=dict(schedules[index] for index in cell_indices[0]))
    threshold_indices, alpha_indices = cell_indices
    return replace(
        analysis,
        thresholds=[analysis.thresholds[index] for index in threshold_indices],
        alphas=[analysis.alphas[index] for index in alpha_indices],
    )


def _build_partial_jobs(
    job_index: int, job: KeyedJob, seed_indices: IndexArray, is_missing: Mask
) -> Iterator[PartialJob]:
    """`is_missing` is indexed [analysis, cell axes...]. Analyses that lack the same cells share a job."""
    analyses_by_cells = defaultdict(list)
    for analysis_index, cell_mask in enumerate(is_missing):
        for cell_indices in _split_into_subgrids(cell_mask):
            analyses_by_cells[cell_indices].append(analysis_index)
    for cell_indices, analysis_indices in analyses_by_cells.items():
        analyses = [_select_cells(job.job.analyses[index], cell_indices) for index in analysis_indices]
        cell_axes = {
            axis: [values[index] for index in indices]
            for (axis, values), indices in zip(job.layout.cell_axes.items(), cell_indices, strict=True)
        }
        layout = replace(job.layout, cell_axes=cell_axes)
        yield PartialJob(
            job_index, seed_indices, analysis_indices, replace(job.job, analyses=analyses), layout
        )


def plan_full_job(job_index: int, job: KeyedJob, seed_indices: IndexArray) -> PartialJob:
    """Returns a job that computes every analysis and cell of some seeds."""
    return PartialJob(job_index, seed_indices, list(range(len(job.settings))), job.job, job.layout)


def plan_missing_metrics(
    job_index: int, job: KeyedJob, seed_count: int, coverages: Sequence[Coverage], is_deterministic: bool
) -> Iterator[PartialJob]:
    """Yields jobs that compute the metrics of `job` that `coverages` do not include.

    Unless `is_deterministic`, an incomplete seed is computed in full, because its games cannot be repeated.
    """
    for seed_indices in _group_seeds(seed_count, coverages):
        is_missing = np.ones((len(job.settings), *job.layout.cell_shape), dtype=bool)
        for coverage in coverages:
            if coverage.seed_mask[seed_indices[0]]:
                is_missing[coverage.analysis_index] &= ~coverage.cell_mask
        if not is_missing.any():
            continue
        if not is_deterministic:
            yield plan_full_job(job_index, job, seed_indices)
            continue
        if job.job.has_python_agent:
            # Each partial job plays the games again, which for a Python agent costs more than extra cells.
            is_missing = _expand_to_product(is_missing)
        yield from _build_partial_jobs(job_index, job, seed_indices, is_missing)
