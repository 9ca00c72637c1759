"""Observation of the random generators that a Python agent holds, without affecting its games."""

import copy
import hashlib
import json
import random
from contextlib import suppress
from typing import Any

import numpy as np


def compute_generator_digest(agent: Any) -> str | None:
    """Returns a digest of the states of the generators in a deep copy of `agent`, or None if there are none.

    Each seed is played by such a copy. So an unseeded generator among the agent's attributes gives the same
    games every time within a process, and other games in the next process.
    """
    copies_by_id: dict[int, Any] = {}
    with suppress(Exception):  # An uncopyable agent is played without being copied.
        copy.deepcopy(agent, copies_by_id)
    states: list[object] = []
    for value in copies_by_id.values():
        if isinstance(value, random.Random):
            states.append(value.getstate())
        elif isinstance(value, np.random.BitGenerator):
            states.append(value.state)
    if not states:
        return None
    return hashlib.sha256(json.dumps(states, default=np.ndarray.tolist).encode()).hexdigest()
