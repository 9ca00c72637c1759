"""Seeded random logs, and helpers that pass them to a model."""

import random
import tempfile
from pathlib import Path

import pytest

import wumpus_markov as wm

ignore_warnings = pytest.mark.filterwarnings("ignore::wumpus_markov.WumpusWarning")

MODEL_FACTORIES = {
    "markov": wm.MarkovModel,
    "rare": lambda: wm.MarkovModel(history=2, merge=wm.RareMerge(alpha=3, threshold=2)),
    "rare_by_steps": lambda: wm.MarkovModel(merge=wm.RareMerge(alpha=7, threshold=3, unit="steps")),
    "best_first": lambda: wm.MarkovModel(merge=wm.BestFirstMerge(max_states=25)),
    "per_player": lambda: wm.MarkovModel(
        per_player=True, arcs=True, merge=wm.RareMerge(alpha=5, threshold=1)
    ),
    "tree": lambda: wm.TreeModel(max_states=12),
    "mixture": wm.MixtureModel,
    "ipam": wm.IPAM,
    "longest_match": wm.LongestMatch,
}


def generate_episodes(seed, episodes=40, longest=9):
    """Returns `episodes` random episodes of at most `longest` steps, plus one that has only a final state.

    An episode is a list of (state, action) pairs, and a final state or None. A state has two features, and
    the action depends on the first. The saved fixtures were trained on this output, so it must not change.
    """
    rng = random.Random(seed)
    size_count = rng.choice([1, 2, 3])
    actions = [f"a{index}" for index in range(rng.choice([2, 3, 5, 14]))]
    noise_rate = rng.choice([0.1, 0.5, 1])
    final_state_rate = rng.choice([0, 0.5, 1])

    def generate_state():
        return rng.randrange(size_count), rng.choice("xxxy")

    def generate_step():
        state = generate_state()
        return state, rng.choice(actions) if rng.random() < noise_rate else actions[state[0] % 2]

    generated = []
    for _ in range(episodes):
        steps = [generate_step() for _ in range(rng.randint(1, longest))]
        generated.append((steps, generate_state() if rng.random() < final_state_rate else None))
    generated.insert(rng.randrange(episodes), ([], generate_state()))
    return generated


def build_columns(episodes):
    """Returns `episodes` as a dict of columns. Three players take turns at playing the episodes."""
    rows = []
    for index, (steps, final_state) in enumerate(episodes):
        rows += [(index, f"p{index % 3}", *state, action) for state, action in steps]
        if final_state is not None:
            rows.append((index, f"p{index % 3}", *final_state, None))
    columns = map(list, zip(*rows, strict=True))
    return dict(zip(("episode", "player", "size", "colour", "action"), columns, strict=True))


def build_log(episodes):
    return wm.Log.from_frame(build_columns(episodes))


def predict_live(model, episodes, learn=True):
    """Returns the predictions of live calls, for the steps of `build_log(episodes)`."""
    predictions = []
    for index, (steps, final_state) in enumerate(episodes):
        episode = model.episode(player=f"p{index % 3}", learn=learn)
        for (size, colour), action in steps:
            predictions.append(episode.predict({"size": size, "colour": colour}))
            episode.observe({"size": size, "colour": colour}, action)
        episode.end(final_state and dict(zip(("size", "colour"), final_state, strict=True)))
    return predictions


def get_log_contents(log):
    """Returns the columns of `log` as lists, for comparison."""
    return log.to_frame("polars").to_dict(as_series=False)


def save_to_bytes(model):
    with tempfile.TemporaryDirectory() as directory:
        model.save(Path(directory) / "model.wm")
        return (Path(directory) / "model.wm").read_bytes()


def load_from_bytes(content):
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "model.wm").write_bytes(content)
        return wm.load(Path(directory) / "model.wm")
