"""Means and proportions with 95% confidence intervals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The 97.5% quantiles of Student's t, indexed by degrees of freedom, and of the normal distribution.
_T_QUANTILES = (np.nan, 12.706, 4.303, 3.182, 2.776, 2.571)
_NORMAL_QUANTILE = 1.959964
_SEGMENT_COUNT = 10


class ClusterCounts(NamedTuple):
    """The numbers of successes and of trials in each cluster. Only the clusters are independent."""

    successes: NDArray[np.int64]
    trials: NDArray[np.int64]

    @property
    def cluster_count(self) -> int:
        return len(self.trials)

    @property
    def proportion(self) -> float:
        return float(self.successes.sum() / self.trials.sum())


def assign_segments(step_count: int) -> NDArray[np.int64]:
    """Returns each step's index among 10 consecutive segments, which are the clusters of a single episode."""
    return np.arange(step_count) * min(_SEGMENT_COUNT, step_count) // step_count


def compute_t_quantile(degrees_of_freedom: int) -> float:
    """Returns the 97.5% quantile of Student's t, from a table or else from Fisher's asymptotic expansion."""
    if degrees_of_freedom < len(_T_QUANTILES):
        return _T_QUANTILES[degrees_of_freedom]
    z = _NORMAL_QUANTILE
    coefficients = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return float(
        sum(coefficient / degrees_of_freedom**power for power, coefficient in enumerate(coefficients))
    )


def compute_mean_and_margin(values: Any, axis: int = 0) -> tuple[Any, Any]:
    """Returns the mean along `axis`, and the half-width of its interval, which is NaN for a single value."""
    count = np.shape(values)[axis]
    mean = np.mean(values, axis)
    standard_deviation = np.std(values, axis, ddof=1) if count > 1 else mean * np.nan
    return mean, compute_t_quantile(count - 1) * standard_deviation / np.sqrt(count)


def _compute_jackknife_error(counts: ClusterCounts) -> float:
    """Returns the leave-one-cluster-out standard error of the proportion. It needs at least two clusters."""
    successes, trials = counts
    leave_one_out_proportions = (successes.sum() - successes) / (trials.sum() - trials)
    return float(np.sqrt((counts.cluster_count - 1) * leave_one_out_proportions.var()))


def _compute_effective_cluster_count(counts: ClusterCounts) -> float:
    """Returns Kish's effective sample size: the number of equal clusters with the same precision."""
    return float(counts.trials.sum() ** 2 / (counts.trials.astype(float) ** 2).sum())


def _compute_clustered_margin(counts: ClusterCounts, reference: ClusterCounts) -> float:
    """Returns the half-width of a Student's t interval from `reference`, scaled to the size of `counts`."""
    scale = np.sqrt(_compute_effective_cluster_count(reference) / _compute_effective_cluster_count(counts))
    return float(
        compute_t_quantile(reference.cluster_count - 1) * _compute_jackknife_error(reference) * scale
    )


def compute_clustered_interval(counts: ClusterCounts, reference: ClusterCounts) -> tuple[float, float]:
    """Returns a 95% Student's t interval for the proportion of successes in `counts`.

    A few clusters can agree by chance. So the jackknife error is estimated from `reference`, which may hold
    more clusters from the same source, and is then scaled to the size of `counts`. The result always
    contains Wilson's interval.
    """
    if reference.cluster_count == 1:
        return 0.0, 1.0
    proportion = counts.proportion
    t_margin = _compute_clustered_margin(counts, reference)

    z = _NORMAL_QUANTILE
    trial_count = counts.trials.sum()
    wilson_centre = (counts.successes.sum() + z**2 / 2) / (trial_count + z**2)
    wilson_margin = z * np.sqrt(trial_count * proportion * (1 - proportion) + z**2 / 4) / (trial_count + z**2)

    low = min(proportion - t_margin, wilson_centre - wilson_margin)
    high = max(proportion + t_margin, wilson_centre + wilson_margin)
    return max(float(low), 0.0), min(float(high), 1.0)


def compute_difference_bound(
    differences: ClusterCounts, reference: ClusterCounts, discordant_count: int
) -> float:
    """Returns the upper end of a 95% interval for the difference of two proportions on the same trials.

    differences: each cluster's trials, and the first proportion's successes less the second's.
    reference: the same for a set of clusters that may be larger, as in `compute_clustered_interval`.
    discordant_count: the number of trials in which exactly one of the two succeeded.

    The result is the highest of three bounds: across the clusters of `differences`, across those of
    `reference`, and across trials with one discordant trial of each kind added, as Bonett and Price do. So a
    few clusters or trials that agree by chance are not taken as proof of equality.
    """
    if reference.cluster_count == 1:
        return 1.0
    samples = [sample for sample in (differences, reference) if sample.cluster_count > 1]
    clustered_margin = max(_compute_clustered_margin(differences, sample) for sample in samples)

    adjusted_count = differences.trials.sum() + 2
    adjusted_difference = differences.successes.sum() / adjusted_count
    variance = ((discordant_count + 2) / adjusted_count - adjusted_difference**2) / adjusted_count
    trial_bound = adjusted_difference + _NORMAL_QUANTILE * np.sqrt(variance)
    return min(max(differences.proportion + clustered_margin, float(trial_bound)), 1.0)
