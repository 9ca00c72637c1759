"""Tests of the `legal` and `legal_mask` arguments of live calls."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, ignore_warnings

MASK_FORMS = {
    "list": list,
    "tuple": tuple,
    "booleans": lambda mask: [bool(entry) for entry in mask],
    "NumPy scalars": lambda mask: list(np.array(mask, bool)),
    "int8": lambda mask: np.array(mask, np.int8),
    "strided int8": lambda mask: np.array(mask, np.int8).repeat(2)[::2],
    "bool": lambda mask: np.array(mask, bool),
    "int64": np.array,
    "float32": lambda mask: np.array(mask, np.float32),
    "series": pd.Series,
}
QUERY_METHODS = ["predict", "predict_proba", "sample", "explain"]


def learn_actions(model, actions=(0, 0, 0, 0, 1, 3, 3, 2)):
    for action in actions:
        with model.episode() as episode:
            episode.observe({"room": "hall"}, action)
    return model


@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
def test_mask_equals_the_list_of_its_actions(model_name):
    model = learn_actions(MODEL_FACTORIES[model_name]())
    state = {"room": "hall"}
    for convert_mask in MASK_FORMS.values():
        mask = convert_mask([0, 0, 1, 1, 0, 1])
        for method in QUERY_METHODS:
            masked = getattr(model.episode(seed=1), method)(state, legal_mask=mask)
            assert masked == getattr(model.episode(seed=1), method)(state, legal=[2, 3, 5])
        assert model.episode().predict_proba(state, legal_mask=mask).keys() == {2, 3}


@pytest.mark.parametrize("form", MASK_FORMS)
@pytest.mark.parametrize("method", QUERY_METHODS)
def test_mask_passed_as_legal_is_refused(form, method):
    query = getattr(learn_actions(wm.MarkovModel()).episode(), method)
    for mask in ([0, 0, 1, 1], [1, 0, 1], [1, 1], [0, 0]):
        with pytest.raises(wm.ArgumentError, match="legal_mask="):
            query({"room": "hall"}, legal=MASK_FORMS[form](mask))


@pytest.mark.parametrize("mask", [[False, True], np.array([0, 1], np.int8), np.array([True])])
def test_mask_without_repeats_is_refused_by_its_type(mask):
    with pytest.raises(wm.ArgumentError, match="legal_mask="):
        learn_actions(wm.MarkovModel()).episode().predict({"room": "hall"}, legal=mask)


@pytest.mark.parametrize(
    ("legal", "expected"),
    [([1], 1), ([1, 0], 0), (np.flatnonzero([1, 1]), 0), ([1, 1, 3], 3), ({2, 1}, 1), (range(2, 9), 3)],
)
def test_lists_of_small_integers_are_not_masks(legal, expected):
    assert learn_actions(wm.MarkovModel()).episode().predict({"room": "hall"}, legal) == expected


def test_repeated_legal_action_is_counted_once():
    episode = learn_actions(wm.MarkovModel()).episode()
    assert list(episode.predict_proba({"room": "hall"}, [3, 2, 3]).values()) == [2 / 3, 1 / 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"legal_mask": [0, 2, 3]}, r"legal_mask\[1\] is 2"),
        ({"legal_mask": np.array([0, -1], np.int8)}, r"legal_mask\[1\] is -1"),
        ({"legal_mask": [0, float("nan")]}, r"legal_mask\[1\] is nan"),
        ({"legal_mask": ["1", "0"]}, r"legal_mask\[0\] is '1'"),
        ({"legal_mask": np.ones((2, 2), np.int8)}, "a flat sequence"),
        ({"legal_mask": (np.ones(1, np.int8), np.ones(1, np.int8))}, "a flat sequence"),
        ({"legal_mask": {0: 1, 1: 1}}, "the type dict"),
        ({"legal_mask": "0011"}, "the type str"),
        ({"legal_mask": [1], "legal": [0]}, "both legal and legal_mask"),
    ],
)
def test_invalid_mask_is_refused(arguments, message):
    with pytest.raises(wm.ArgumentError, match=message):
        learn_actions(wm.MarkovModel()).episode().predict({"room": "hall"}, **arguments)


def test_mask_is_refused_for_named_actions():
    episode = learn_actions(wm.MarkovModel(), ["left", "right"]).episode()
    with pytest.raises(wm.ArgumentError, match=r"actions are .left.*legal="):
        episode.sample({"room": "hall"}, legal_mask=[0, 1])


@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
@pytest.mark.parametrize("learned_actions", [[], [0, 1]])
def test_sample_is_uniform_if_no_legal_action_was_seen(model_name, learned_actions):
    model = learn_actions(MODEL_FACTORIES[model_name](), learned_actions)
    episode = model.episode(seed=5)
    state = {"room": "hall"}
    assert episode.predict(state, ["fly", "swim"]) is None
    counts = Counter(episode.sample(state, ["fly", "swim", "fly"]) for _ in range(400))
    assert counts.keys() == {"fly", "swim"}
    assert 160 < counts["fly"] < 240
    assert {episode.sample(state, legal_mask=[0, 0, 1, 0, 1]) for _ in range(40)} == {2, 4}
    assert episode.sample(state, []) is None
    assert episode.sample(state, legal_mask=[0, 0]) is None
    assert len(model.actions) == len(learned_actions)


def test_uniform_sample_does_not_depend_on_the_order_of_legal():
    def sample_actions(legal):
        episode = wm.MarkovModel().episode(seed=2)
        return [episode.sample((), legal) for _ in range(20)]

    assert sample_actions(["a", "b", "c"]) == sample_actions(["c", "a", "b"])


@ignore_warnings
@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
def test_two_legal_actions_among_many_keep_their_odds(model_name):
    """Long rows are searched through their index, which must agree with a scan of the row."""
    actions = [f"a{index}" for index in np.random.default_rng(0).integers(0, 700, 3000)]
    model = MODEL_FACTORIES[model_name]()
    model.learn(wm.Log.from_sequences([[action] for action in actions]))
    episode = model.episode(learn=False)
    unrestricted = episode.predict_proba()
    candidates = list(unrestricted)
    for pair in zip(candidates[:20], candidates[::-1], strict=False):
        total = sum(unrestricted[action] for action in set(pair))
        expected = {action: unrestricted[action] / total for action in pair}
        assert episode.predict_proba(legal=[*pair, "unseen"]) == pytest.approx(expected, rel=0.02)
