"""The Pareto front of a set of models, by size and score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_pareto_indices(sizes: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.intp]:
    """Returns the indices whose score exceeds that of every smaller model, in ascending order of size."""
    order = np.lexsort((-scores, sizes))
    previous_max_scores = np.maximum.accumulate(np.r_[-np.inf, scores[order]])[:-1]
    return np.asarray(order[scores[order] > previous_max_scores])
