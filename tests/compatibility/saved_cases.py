"""The models in fixtures/, the batch that continues each, and the behaviour that is recorded on that batch.

`python -m tests.compatibility.saved_cases` adds fixtures for the format that the installed build writes.
It replaces no existing fixture.
"""

import gzip
import json
import random
from collections.abc import Callable
from functools import cache
from pathlib import Path
from string import ascii_letters
from typing import NamedTuple

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, build_columns, generate_episodes, load_from_bytes, save_to_bytes

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
DIRECTIONS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
OPPOSITES = {"north": "south", "south": "north", "east": "west", "west": "east"}


def generate_maze_rows(row_count):
    """Three players who explore a grid, bump into its walls, and retrace their path when fuel is low."""
    # Only `random()` is guaranteed to give the same numbers in every version of Python.
    draw_uniform = random.Random(1).random
    rows = []
    episode = 0
    while len(rows) < row_count:
        episode += 1
        position = (int(5 * draw_uniform()), int(5 * draw_uniform()))
        bump = 0
        path = []
        visited = {position}
        preference_order = list(DIRECTIONS)[episode % 3 :] + list(DIRECTIONS)[: episode % 3]
        for step in range(36 + int(8 * draw_uniform())):
            neighbours = {name: (position[0] + x, position[1] + y) for name, (x, y) in DIRECTIONS.items()}
            unexplored = [name for name in preference_order if neighbours[name] not in visited]
            action = (unexplored or preference_order)[0]
            if path and (step > 28 or not unexplored):
                action = OPPOSITES[path[-1]]
            if draw_uniform() < 0.08:
                action = preference_order[int(4 * draw_uniform())]
            reward = int(neighbours[action] not in visited)
            rows.append((episode, f"p{episode % 3}", *position, bump, 100 - 2.5 * step, reward, action))
            visited.add(neighbours[action])
            bump = int(not all(0 <= coordinate < 5 for coordinate in neighbours[action]))
            if not bump:
                position = neighbours[action]
                path = path[:-1] if path[-1:] == [OPPOSITES[action]] else [*path, action]
    return rows[:row_count]


@cache
def build_maze_batches(training_row_count):
    names = ("episode", "player", "x", "y", "bump", "fuel", "reward", "action")
    rows = generate_maze_rows(training_row_count + min(training_row_count, 2000))
    columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    return list(
        wm.read_batches(columns, batch_size=training_row_count, bins={"fuel": [40, 62.5]}, after=["reward"])
    )


def build_small_batches():
    return list(wm.read_batches(build_columns(generate_episodes(11, episodes=60)), batch_size=201))


class Case(NamedTuple):
    create_model: Callable[[], wm.Model]
    build_batches: Callable[[], list[wm.Log]]
    """Returns two logs that are split inside an episode. The fixture has learned the first."""


def create_maze_case(create_model, training_row_count=2400):
    return Case(create_model, lambda: build_maze_batches(training_row_count))


CASES = {name: Case(create_model, build_small_batches) for name, create_model in MODEL_FACTORIES.items()} | {
    "maze_rare": create_maze_case(
        lambda: wm.MarkovModel(history=2, merge=wm.RareMerge(alpha=7, threshold=2))
    ),
    "maze_rare_by_steps": create_maze_case(
        lambda: wm.MarkovModel(backoff=False, merge=wm.RareMerge(alpha=333, threshold=3, unit="steps"))
    ),
    "maze_best_first": create_maze_case(lambda: wm.MarkovModel(merge=wm.BestFirstMerge(max_states=300))),
    "maze_per_player": create_maze_case(
        lambda: wm.MarkovModel(per_player=True, arcs=True, merge=wm.RareMerge(alpha=9, threshold=1))
    ),
    # The tree's window of steps has been halved once, and is halved again during the second batch.
    "maze_tree": create_maze_case(
        lambda: wm.TreeModel(max_states=100, history=3, state_history=1), training_row_count=48_000
    ),
    # The mixture uses an undo rule and a map. Its fourth search for contexts occurs during the second batch.
    "maze_mixture": create_maze_case(lambda: wm.MixtureModel(max_bytes=8 << 20)),
    "maze_ipam": create_maze_case(lambda: wm.IPAM(decay=0.9)),
    "maze_longest_match": create_maze_case(lambda: wm.LongestMatch(max_length=4)),
}


def read_fixture(version, name):
    path = FIXTURE_DIRECTORY / f"format{version}_{name}.wm"
    return path.read_bytes() if path.exists() else gzip.decompress(path.with_suffix(".wm.gz").read_bytes())


def measure_sizes(model):
    sizes = [model.n_steps, model.n_episodes, model.n_states]
    if isinstance(model, wm.MarkovModel):
        sizes.append(model.n_merges)
        if model.settings.get("arcs"):
            sizes += [len(model.transitions()["count"]), int(model.transitions()["count"].sum())]
    return sizes


def record_behaviour(content, second_batch):
    """Returns the results of the saved model `content` on `second_batch`, with a letter per prediction."""
    model = load_from_bytes(content)
    record = {"model": repr(model), "features": model.features, "sizes": measure_sizes(model)}
    for mode in ("evaluate", "learn"):
        result = getattr(model, mode)(second_batch)
        letters = dict(zip(model.actions, ascii_letters, strict=False)) | {None: "-"}
        record[f"{mode}_predictions"] = "".join(letters[action] for action in result.predictions)
        record[f"{mode}_sources"] = [round(share * result.total) for share in result.source_shares.values()]
        record[f"{mode}_log_loss"] = getattr(load_from_bytes(content), mode)(
            second_batch, log_loss=True
        ).log_loss
    return record | {"sizes_after": measure_sizes(model)}


def add_fixtures():
    version = int.from_bytes(save_to_bytes(wm.IPAM())[8:12], "little")
    expected_path = FIXTURE_DIRECTORY / f"format{version}_expected.json"
    expected = json.loads(expected_path.read_text()) if expected_path.exists() else {}
    for name, case in CASES.items():
        if name in expected:
            continue
        first_batch, second_batch = case.build_batches()
        if not list(FIXTURE_DIRECTORY.glob(f"format{version}_{name}.wm*")):
            model = case.create_model()
            model.learn(first_batch)
            compressed_bytes = gzip.compress(save_to_bytes(model), mtime=0)
            (FIXTURE_DIRECTORY / f"format{version}_{name}.wm.gz").write_bytes(compressed_bytes)
        expected[name] = record_behaviour(read_fixture(version, name), second_batch)
    expected_path.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    add_fixtures()
