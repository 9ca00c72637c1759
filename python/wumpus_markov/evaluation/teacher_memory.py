"""Detects a teacher that DAgger cannot query, because it remembers its own moves instead of the clone's."""

import random
from collections.abc import Hashable

from ..errors import ArgumentError, Option
from ..logs.log import Log
from ..models.base import Model
from ..wumpus.agents import AgentDriver, get_agent_name
from ..wumpus.courses import CourseAgent
from ..wumpus.game import Game
from ..wumpus.seeding import seed_global_generators
from ..wumpus.simulation import Simulation

_PROBE_GAME_COUNT = 100
_MAX_PROBE_STEPS = 40


def _query_teacher(driver: AgentDriver, feature_codes: tuple[int, ...]) -> str | None:
    """Returns the teacher's action, or None if it fails."""
    # With a constant seed, the random choice of a teacher without memory is a function of the state.
    seed_global_generators(0)
    action: str | None = driver(feature_codes)
    return action


def _has_memory(simulation: Simulation) -> bool:
    """Returns whether a Python agent gives two different answers in one state, in a few short games.

    The agent first plays its own actions, because an agent with memory may not terminate in a game that
    contradicts that memory. Then random actions are played, as a clone's may be.
    """
    answers: dict[Hashable, str | None] = {}
    action_generator = random.Random(0)

    def has_conflict(driver: AgentDriver, game: Game, *, follows_teacher: bool) -> bool:
        while not game.outcome and len(game.history) < _MAX_PROBE_STEPS:
            feature_codes = game._core.get_feature_codes()
            action = _query_teacher(driver, feature_codes)
            if answers.setdefault(feature_codes, action) != action:
                return True
            if action is None:
                break
            game.step(action if follows_teacher else action_generator.choice(game.rules.actions))
        return False

    with simulation.create_driver(lambda _: None, always_forfeits=True) as driver:
        for game_number in range(2 * _PROBE_GAME_COUNT):
            driver.start(game_number)
            game = simulation.create_game(game_number)
            if has_conflict(driver, game, follows_teacher=game_number < _PROBE_GAME_COUNT):
                return True
    return False


def check_dagger_teacher(teacher: object, simulation: Simulation, rounds: int) -> None:
    """Raises `ArgumentError` unless `teacher` can label the states of another player's games.

    simulation: the simulation of `teacher`. It is not used if `teacher` is a log.
    """
    if isinstance(teacher, Log | Model):
        raise ArgumentError(
            f"rounds is {rounds}, but DAgger cannot query a teacher that is a log or a model",
            t"pass a built-in or Python agent, or {Option('rounds', 0)}",
        )
    agent = simulation.agent
    if isinstance(agent, CourseAgent):
        raise ArgumentError(
            f"rounds is {rounds}, but {get_agent_name(agent)} was written for a course: it must remember its "
            "own moves, and has no took(action) through which DAgger could report the clone's",
            t"pass {Option('rounds', 0)}, and increase {Option('games')} instead",
        )
    if not (isinstance(agent, str) or hasattr(agent, "took")) and _has_memory(simulation):
        raise ArgumentError(
            f"rounds is {rounds}, but {get_agent_name(agent)} has memory (it gave different answers in one "
            "state), and has no took(action) through which DAgger could report the clone's moves",
            t"pass {Option('rounds', 0)}, or a class with a took(action) method that updates its memory",
        )
