"""Fixtures for the tests of figures and reports."""

import pytest
from matplotlib import pyplot

import wumpus_markov as wm


@pytest.fixture(autouse=True)
def figure_cleanup():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def log():
    return wm.simulate(300)


@pytest.fixture(scope="module")
def study():
    return wm.replicate(
        seeds=3,
        games=200,
        alphas=[20, 50, 100],
        thresholds=[1, 4],
        agents=["explorer", "gambler"],
        histories=[1, 2],
    )
