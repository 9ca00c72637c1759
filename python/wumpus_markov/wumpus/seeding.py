"""Seeding of the global generators of `random` and NumPy, which makes a Python agent's games repeatable."""

import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

LOADING_SEED = 0
"""The seed under which an agent's file is executed."""
# The largest prime below 2**32, which is the bound on NumPy's legacy seeds.
_NUMPY_SEED_MODULUS = 2**32 - 5

# The key is the process id: a forked child may inherit a lock whose holder no longer exists.
_AGENT_LOCKS: dict[int, threading.RLock] = {}


def get_agent_lock() -> threading.RLock:
    """Returns the lock under which Python agents run, because all threads share the global generators."""
    return _AGENT_LOCKS.setdefault(os.getpid(), threading.RLock())


def compute_game_seed(seed: int, game_number: int) -> int:
    return seed << 32 | game_number


def seed_global_generators(seed: int) -> None:
    """Seeds `random`, and NumPy if it is imported."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % _NUMPY_SEED_MODULUS)


@contextmanager
def isolate_global_generators() -> Iterator[None]:
    """Holds the agent lock during the block, and then restores the states of both generators."""
    # This import also lets `seed_global_generators` seed NumPy for an agent that imports it during a game.
    import numpy as np

    with get_agent_lock():
        python_state = random.getstate()
        numpy_state = np.random.get_state(legacy=False)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
