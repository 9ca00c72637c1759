"""Training of models whose class overrides `learn`, which the core cannot run by itself."""

from typing import Any

from ..errors import ArgumentError
from ..logs.log import Log
from ..models.base import Model
from ..models.evaluation import Evaluation


def has_custom_learn(model: Model) -> bool:
    return type(model).learn is not Model.learn


def run_custom_learn(model: Model, log: Log, *, scores_steps: bool = False) -> list[Evaluation]:
    """Calls `model.learn(log)`, and returns the evaluation of each call that it makes to `Model.learn`.

    An override often learns the log in parts and returns only the last evaluation, so its result is not used.
    With `scores_steps`, the evaluations have the prediction and the probability of each step.
    """
    evaluations: list[Evaluation] = []
    run_session = model._run_session

    def record_session(logs: Any, *, learns: bool, **options: Any) -> Evaluation:
        if learns and scores_steps:
            options |= {"log_loss": True, "keep_steps": True}
        evaluation = run_session(logs, learns=learns, **options)
        if learns:
            evaluations.append(evaluation)
        return evaluation

    vars(model)["_run_session"] = record_session
    try:
        model.learn(log)
    finally:
        del vars(model)["_run_session"]
    step_count = sum(evaluation.total for evaluation in evaluations)
    if step_count != len(log):
        raise ArgumentError(
            f"{type(model).__name__}.learn passed {step_count:,} steps to Model.learn for a log of "
            f"{len(log):,} steps, so its online accuracy is undefined",
            "pass each step to super().learn exactly once",
        )
    return evaluations
