"""Benchmarks of cross-validation, feature importance, and the conversion of result tables."""

from functools import partial

import numpy as np
import pytest

import wumpus_markov as wm


@pytest.mark.parametrize("model_class", [wm.MarkovModel, wm.TreeModel])
def test_cross_validate(baseline_benchmark, model_class):
    log = wm.simulate(20_000, seed=111)
    folds = np.arange(log.n_episodes) % 5

    def run_loop():
        for fold in range(5):
            model = model_class()
            model.learn(log.episodes[folds != fold])
            model.evaluate(log.episodes[folds == fold], log_loss=True)

    baseline_benchmark(
        f"cross_validate, {model_class.__name__}",
        partial(wm.cross_validate, model_class(), log),
        run_loop,
        baseline_name="a loop over the folds",
        step_count=len(log),
    )


def prepare_importance_call(model_class, feature_count):
    generator = np.random.default_rng(0)
    features = {f"f{index}": generator.integers(0, 3, 1000) for index in range(feature_count)}
    columns = features | {"episode": np.arange(1000) // 20, "action": generator.integers(0, 6, 1000)}
    log = wm.Log.from_frame(columns, features=list(features))
    model = model_class()
    model.learn(log)
    return partial(wm.importance, model, log)


@pytest.mark.parametrize("model_class", [wm.MarkovModel, wm.TreeModel])
def test_importance_of_many_features(baseline_benchmark, model_class):
    baseline_benchmark(
        f"importance, {model_class.__name__}, 500 features",
        prepare_importance_call(model_class, 500),
        prepare_importance_call(model_class, 50),
        baseline_name="50 features, for each feature",
        step_count=500 * 1000,
        baseline_step_count=50 * 1000,
    )


@pytest.mark.parametrize("library_name", ["pandas", "polars", "pyarrow"])
def test_convert_table_to_frame(baseline_benchmark, large_log, library_name):
    import pandas as pd

    evaluation = wm.MarkovModel().learn(large_log, log_loss=True)
    table = evaluation.table()
    arrays = {name: table[name] for name in ("row", "correct", "probability", "prediction", "source")}
    baseline_benchmark(
        f"result to_frame, {library_name}",
        partial(evaluation.to_frame, library_name),
        partial(pd.DataFrame, arrays | {"action": large_log.actions}),
        baseline_name="pandas, from NumPy arrays",
        step_count=len(large_log),
    )


@pytest.mark.parametrize("method_name", ["by_action", "interval"])
def test_summarize_evaluation(baseline_benchmark, large_log, method_name):
    model = wm.MarkovModel()
    model.learn(large_log)
    baseline_benchmark(
        f"evaluation, {method_name}",
        lambda: getattr(model.evaluate(large_log), method_name)(),
        lambda: model.evaluate(large_log).predictions,
        baseline_name="predictions",
        step_count=len(large_log),
    )
