"""Confidence intervals, checked against tabulated values."""

import pytest

from wumpus_markov._statistics import compute_mean_and_margin, compute_t_quantile


@pytest.mark.parametrize(
    ("degrees_of_freedom", "expected"), [(6, 2.447), (10, 2.228), (30, 2.042), (1000, 1.962)]
)
def test_t_quantile_matches_table(degrees_of_freedom, expected):
    assert compute_t_quantile(degrees_of_freedom) == pytest.approx(expected, abs=0.002)


def test_margin_uses_students_t():
    assert compute_mean_and_margin([1, 2, 3]) == pytest.approx((2, 4.303 / 3**0.5))
