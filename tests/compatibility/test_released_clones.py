"""Models play the same games as in release 0.1.0, in which the checksums were recorded.

The simulator crate's tests check the built-in agents in the same way, with every SIMD instruction set.
"""

import json
import zlib
from pathlib import Path

import pytest

import wumpus_markov as wm

CASES = (Path(__file__).parent / "fixtures" / "released_clones.jsonl").read_text().splitlines()


def compute_checksum(case, path):
    world = wm.World(*case["size"])
    options = {"rules": wm.Rules(case["rules"], arrows=case["arrows"], max_steps=200), "world": world}
    model = getattr(wm, case["model"])(**case["settings"])
    model.learn(wm.simulate(300, agent=case["teacher"], extra_features=case["extra"], **options))
    log = wm.simulate(300, agent=model, policy=case["policy"], slip=case["slip"], seed=5, **options)
    log.write(path)
    return zlib.crc32(path.read_bytes())


@pytest.mark.parametrize("case", [json.loads(line) for line in CASES])
def test_clone_plays_the_released_games(case, tmp_path):
    assert compute_checksum(case, tmp_path / "log.csv") == case["checksum"]
