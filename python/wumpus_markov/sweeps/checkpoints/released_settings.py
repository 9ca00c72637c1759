"""Resumption of a study that was stored under the defaults of an earlier release.

Those releases ended a UCI game after 1,000 steps, and sorted a directory's boards as text. Such a study keeps
both, so that its stored seeds stay valid and its new seeds are comparable with them.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

from ...wumpus.simulation import Simulation
from ...wumpus.world import DEFAULT_MAX_STEPS, build_natural_key
from .store import KeyedJob
from .variants import Variant, build_settings


def _create_released_simulation(simulation: Simulation) -> Simulation:
    """Returns the simulation that the same arguments gave in an earlier release."""
    released = copy.copy(simulation)
    if simulation.rules.max_steps is None:
        released.rules = replace(simulation.rules, max_steps=DEFAULT_MAX_STEPS)
    board_names = [board.name for board in simulation.boards]
    if board_names == sorted(board_names, key=build_natural_key):
        released.boards = sorted(simulation.boards, key=lambda board: board.name)
    return released


def adopt_released_settings(keyed_job: KeyedJob, stored_variants: Sequence[Variant]) -> None:
    """Changes the rules and boards of `keyed_job` in place, if only their released forms are stored."""
    job = keyed_job.job
    released = _create_released_simulation(job.simulation)
    released_settings = build_settings(released, job.game_count, job.analyses[0])
    for name in ("rules", "boards"):
        stored_values = [variant.settings[name] for variant in stored_variants]
        if keyed_job.settings[0][name] not in stored_values and released_settings[name] in stored_values:
            setattr(job.simulation, name, getattr(released, name))
            for settings in keyed_job.settings:
                settings[name] = released_settings[name]
