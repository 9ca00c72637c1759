"""Runs agents that are written in Python."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from .. import _core
from .._abbreviation import format_value
from ..errors import ArgumentError, Option
from .courses import SKIP, CourseAgent, wrap_course_agent
from .game import Game
from .python2 import PYTHON2_HINT, is_python2_error
from .seeding import compute_game_seed, isolate_global_generators, seed_global_generators
from .states import State, StateCache
from .world import Rules

BUILTIN_AGENT_NAMES = tuple(_core.BUILTIN_AGENT_NAMES)


def get_agent_name(agent: Any) -> str:
    """Returns the name under which reports and checkpoints list `agent`."""
    if isinstance(agent, ModuleType):
        return Path(getattr(agent, "__file__", None) or agent.__name__).stem
    if isinstance(agent, str):
        return agent
    return getattr(agent, "__qualname__", type(agent).__qualname__)


def adapt_agent(agent: Any, rules: Rules) -> Any:
    """Wraps `agent` if it was written for a course, and raises if such an agent cannot play `rules`."""
    agent = wrap_course_agent(agent, get_agent_name(agent))
    if isinstance(agent, CourseAgent) and "forward" not in rules.actions:
        raise ArgumentError(
            f"{get_agent_name(agent)} was written for a course, and cannot play the {rules.name} rules",
            t"pass {Option('rules', agent.rules)}",
        )
    return agent


class AgentDriver:
    """Calls a Python agent for the Rust simulator, and validates the agent's actions.

    The driver seeds the global random generators before each game. As a context manager, it restores them on
    exit, and ends the last trial: the consecutive games on one board.

    agent: a function from a state to an action, or a class or object with such an `act` method. A class is
        instantiated for each trial. An optional `reset()` is called before each game, and an optional
        `took(action)` receives the action that was applied, which a slip or a clone may have changed.
    actions: the names of the legal actions.
    state_cache: decodes the core's feature codes.
    create_game: returns the game with a given number. A Holder agent receives its final score, so the driver
        replays that agent's actions in a copy of the game.
    seed: determines, with the game number, the seed of the global generators.
    tries: the number of games in a trial.
    forfeits_on_error: whether an exception from the agent forfeits the game instead of propagating.
    on_start: called with the number of each game, before the first call to the agent in that game.
    """

    def __init__(
        self,
        agent: Any,
        *,
        actions: list[str],
        state_cache: StateCache,
        create_game: Callable[[int], Game],
        seed: int,
        tries: int,
        forfeits_on_error: bool = False,
        on_start: Callable[[int], None] = lambda _: None,
    ) -> None:
        if not (callable(agent) or hasattr(agent, "act")):
            raise ArgumentError(
                f"the agent is {format_value(agent)}",
                f"pass {', '.join(BUILTIN_AGENT_NAMES)}, a model, a function, or a class with act(state)",
            )
        self._agent = agent
        self._is_course_agent = isinstance(agent, CourseAgent)
        self._actions = actions
        self._state_cache = state_cache
        self._create_game = create_game
        self._seed = seed
        self._tries = tries
        self._forfeits_on_error = forfeits_on_error
        self._on_start = on_start
        self._agent_instance: Any = None
        """The object that plays the current trial, or None between trials."""
        self._game_copy: Game | None = None
        self._game_number = 0
        self._exit_stack = ExitStack()
        self.errors: dict[int, str] = {}
        """The error message of each forfeited game, by game number."""

    def __enter__(self) -> Self:
        self._exit_stack.enter_context(isolate_global_generators())
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        with self._exit_stack:
            if exception_type is None:
                self.end_trial()

    def start(self, game_number: int) -> bool:
        """Resets the agent for a game, and returns whether the caller must call `took` after each action."""
        if game_number % self._tries == 0:
            self.end_trial()
        self._game_number = game_number
        self._on_start(game_number)
        seed_global_generators(compute_game_seed(self._seed, game_number))
        return bool(self._call_agent_code(self._reset_agent))

    def __call__(self, feature_codes: tuple[int, ...]) -> Any:
        """Returns the agent's action in the state with `feature_codes`, `SKIP`, or None to forfeit."""
        if self._game_number in self.errors:
            return None
        return self._call_agent_code(self._choose_action, self._state_cache[feature_codes].copy())

    def took(self, action: str) -> None:
        """Reports the applied `action` to the agent, or to the copy of a course agent's game."""
        if self._game_number in self.errors:
            return
        game = self._game_copy
        if game is None:
            self._call_agent_code(self._agent_instance.took, action)
            return
        game.step(action)
        if game.outcome:
            score = int(game.score) if game.score.is_integer() else game.score
            self._call_agent_code(self._agent_instance.end_game, score)

    def end_trial(self) -> None:
        """Destroys the agent's instance, if there is one."""
        if self._agent_instance is not None:
            self._agent_instance = None
            if self._is_course_agent:
                self._call_agent_code(self._agent.end_trial)

    def _call_agent_code(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Returns `function(*arguments)`, or None if the call raises and so forfeits the game."""
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            hints = [PYTHON2_HINT] if is_python2_error(error) else []
            if self._forfeits_on_error:
                self.errors.setdefault(
                    self._game_number, "; ".join([f"{type(error).__name__}: {error}", *hints])
                )
                return None
            # A propagated `SystemExit` would terminate the caller's process, possibly with exit status 0.
            if isinstance(error, SystemExit):
                raise ArgumentError(
                    f"the agent called exit in game {self._game_number}",
                    t"return an action, or pass {Option('on_error', 'forfeit')}",
                ) from error
            location = "; ".join([f"In game {self._game_number}", *hints])
            error.add_note(f'{location}. With on_error="forfeit" only that game is lost.')
            raise

    def _reset_agent(self) -> bool:
        if self._agent_instance is None:
            if self._is_course_agent:
                self._agent.start_trial()
            self._agent_instance = self._agent() if isinstance(self._agent, type) else self._agent
        if hasattr(self._agent_instance, "reset"):
            self._agent_instance.reset()
        if self._is_course_agent and self._agent.receives_score:
            self._game_copy = self._create_game(self._game_number)
        return self._game_copy is not None or hasattr(self._agent_instance, "took")

    def _choose_action(self, state: State) -> str:
        action = getattr(self._agent_instance, "act", self._agent_instance)(state)
        if isinstance(action, str) and (
            action in self._actions or (self._is_course_agent and action == SKIP)
        ):
            return action
        raise ArgumentError(
            f"the agent chose {format_value(action)}", f"return one of {', '.join(self._actions)}"
        )
