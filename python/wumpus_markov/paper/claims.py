"""The paper's claims, and a verdict on each from its effect size across seeds and agents."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from .._progress import ProgressBar
from .._statistics import compute_mean_and_margin
from .._validation import resolve_thread_count
from . import published
from .effects import compute_merge_effects, measure_effects

_CALIBRATED_AGENT = "explorer"
_AGENTS = (_CALIBRATED_AGENT, "cautious", "gambler")
MAX_EFFECT_RATIO = 1.5
"""A measured effect matches the published one if they differ by at most this factor."""
_DOES_NOT_HOLD = "does not hold"


class Claim(NamedTuple):
    text: str
    measure: str
    """A description of the measured effect."""
    published_effect: float | None = None
    is_calibrated: bool = False
    """The explorer was tuned to reproduce this effect, so only the other agents are evidence."""
    is_agent_specific: bool = False
    """The claim concerns the paper's own agent, so no other agent is evidence."""
    alternative_keys: tuple[str, ...] = ()
    """The keys in `CLAIMS` of other valid measures of the same claim."""
    depends_on_interpretation: bool = False
    """Another interpretation of the paper's merging algorithm can change the verdict."""


class ClaimResult(NamedTuple):
    claim: Claim
    verdict: str
    effects_by_agent: dict[str, tuple[Any, Any]]
    """Each agent's mean effect, and the half-width of its 95% interval."""


_PUBLISHED_MERGE_EFFECTS = compute_merge_effects(
    np.array(published.STATE_REDUCTION_PERCENT) / 100, np.array(published.ACCURACY_LOSS_PERCENT) / 100
)
CLAIMS = {
    "accuracy": Claim(
        "The Augmented Model predicts about 92% of actions",
        "accuracy",
        published.AUGMENTED_MODEL.correct_count / published.STEP_COUNT,
        is_calibrated=True,
        is_agent_specific=True,
    ),
    "features": Claim("More features predict better", "accuracy with all groups, less the best one alone"),
    "coverage": Claim("More features leave more states unvisited", "fall in the share visited"),
    "history": Claim(
        "The previous action improves prediction",
        "gain in accuracy, online",
        (published.AUGMENTED_MODEL.correct_count - published.INITIAL_MODEL.correct_count)
        / published.STEP_COUNT,
        is_calibrated=True,
        alternative_keys=("history_held_out", "history_backoff"),
    ),
    "history_held_out": Claim(
        "The previous action improves prediction of held-out games",
        "gain on 2,000 more games, without learning them",
        is_calibrated=True,
    ),
    "history_backoff": Claim(
        "The previous action improves prediction with back-off",
        "gain in accuracy, online",
        is_calibrated=True,
    ),
    "growth": Claim(
        "The previous action makes the model much larger",
        "growth in states",
        published.AUGMENTED_MODEL.state_count / published.INITIAL_MODEL.state_count - 1,
        is_calibrated=True,
    ),
    "states_by_alpha": Claim(
        "Merging more often removes more states",
        "mean step along alpha in Table 2",
        _PUBLISHED_MERGE_EFFECTS["states_by_alpha"],
    ),
    "states_by_threshold": Claim(
        "A higher T removes more states",
        "mean step along T in Table 2",
        _PUBLISHED_MERGE_EFFECTS["states_by_threshold"],
    ),
    "loss": Claim("Merging costs accuracy", "mean of Table 3", _PUBLISHED_MERGE_EFFECTS["loss"]),
    "loss_by_alpha": Claim(
        "Merging less often costs less",
        "mean step along alpha in Table 3",
        _PUBLISHED_MERGE_EFFECTS["loss_by_alpha"],
    ),
    "loss_by_threshold": Claim(
        "A lower T costs less", "mean step along T in Table 3", _PUBLISHED_MERGE_EFFECTS["loss_by_threshold"]
    ),
    "net_reduction": Claim(
        "Alpha 100 and T 1 save far more states than they cost",
        "states saved less accuracy lost",
        _PUBLISHED_MERGE_EFFECTS["net_reduction"],
    ),
    "training_data": Claim(
        "Merging reduces the training data needed",
        "gain on fresh games after 100 to 500 games, at alpha 100 and T 1 and 5",
        depends_on_interpretation=True,
    ),
}


def compute_verdict(claim: Claim, effects_by_agent: Mapping[str, tuple[float, float]]) -> str:
    """Returns the verdict on `claim`, given each agent's mean effect and the half-width of its interval."""
    if claim.is_agent_specific:
        return "calibrated, so no evidence"
    effects = [
        effect
        for agent, effect in effects_by_agent.items()
        if not (claim.is_calibrated and agent == _CALIBRATED_AGENT)
    ]
    is_positive = [mean > margin for mean, margin in effects]
    is_negative = [mean < -margin for mean, margin in effects]
    if not any(is_positive) or any(is_negative):
        return "does not hold on our reading" if claim.depends_on_interpretation else _DOES_NOT_HOLD
    matches_published_size = claim.published_effect is None or all(
        1 / MAX_EFFECT_RATIO <= mean / claim.published_effect <= MAX_EFFECT_RATIO for mean, _ in effects
    )
    return "holds" if all(is_positive) and matches_published_size else "holds in direction only"


def evaluate_claims(seeds: Sequence[int], slip: float, threads: int | None) -> list[ClaimResult]:
    """Measures every effect for each seed and agent, and returns the results in the order of `CLAIMS`."""

    def measure_seed(seed: int) -> dict[str, dict[str, float]]:
        return {agent: measure_effects(agent, seed, slip) for agent in _AGENTS}

    samples = []
    with (
        ProgressBar("claims", len(seeds)) as progress_bar,
        ThreadPoolExecutor(resolve_thread_count(threads)) as pool,
    ):
        for sample in pool.map(measure_seed, seeds):
            samples.append(sample)
            progress_bar.update(len(samples))

    results = {}
    for key, claim in CLAIMS.items():
        effects_by_agent = {
            agent: compute_mean_and_margin([sample[agent][key] for sample in samples]) for agent in _AGENTS
        }
        results[key] = ClaimResult(claim, compute_verdict(claim, effects_by_agent), effects_by_agent)
    for key, result in results.items():
        alternative_verdicts = {results[alternative].verdict for alternative in result.claim.alternative_keys}
        if result.verdict == _DOES_NOT_HOLD and alternative_verdicts - {_DOES_NOT_HOLD}:
            results[key] = result._replace(verdict="depends on the measure")
    return list(results.values())
