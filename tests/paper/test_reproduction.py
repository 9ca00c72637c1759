"""The fit of `reproduce` to the published values, and its verdicts on the paper's claims."""

import pytest

import wumpus_markov as wm
from wumpus_markov.paper import published
from wumpus_markov.paper.claims import Claim, compute_verdict


@pytest.fixture(scope="module")
def reproduction():
    return wm.reproduce(seeds=10)


@pytest.mark.parametrize(
    ("cautious_effect", "gambler_effect", "expected"),
    [
        (1, 1.2, "holds"),
        (1, 3, "holds in direction only"),
        (1, 0, "holds in direction only"),
        (1, -1, "does not hold"),
        (0, 0, "does not hold"),
    ],
)
def test_verdict_depends_on_sign_and_size_of_uncalibrated_effects(cautious_effect, gambler_effect, expected):
    claim = Claim(text="", measure="", published_effect=1, is_calibrated=True)
    effects = {"explorer": (-9, 0.1), "cautious": (cautious_effect, 0.1), "gambler": (gambler_effect, 0.1)}
    assert compute_verdict(claim, effects) == expected


def test_slip_improves_fit_to_table_2(reproduction):
    without_slip, with_slip = reproduction.fit().rows()
    assert with_slip["Table 2 error"] < 2 < 5 < without_slip["Table 2 error"]
    assert with_slip["accuracy"] == pytest.approx(published.STATED_ACCURACY, abs=0.004)
    assert wm.reproduce(seeds=10, slip=0.01).table1().rows()[1]["accuracy"] == with_slip["accuracy"]


def test_qualifies_verdicts_that_depend_on_measure_or_interpretation(reproduction):
    verdicts = {row["claim"]: row["verdict"] for row in reproduction.claims.rows()}
    assert verdicts["The previous action improves prediction"] == "depends on the measure"
    assert verdicts["Merging reduces the training data needed"] == "does not hold on our reading"
    assert "depends on the measure" in str(reproduction)
