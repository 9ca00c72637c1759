"""Adapters for agents that were written for the simulators of two courses: Holder's at WSU, and UCI's."""

import inspect
import operator
from collections.abc import Callable
from enum import Enum
from typing import Any

from .._abbreviation import format_value
from ..errors import ArgumentError, WumpusWarning, issue_warning
from .states import State

PERCEPTS = ("stench", "breeze", "glitter", "bump", "scream")
"""The percepts in the order in which both courses pass them."""
SKIP = "skip"
"""The answer of a `CourseAgent` that uses a turn without an action. The extension has the same constant."""
UCI_ACTION_HINT = "return an Agent.Action, such as FORWARD"

# The name of each of Holder's action codes, in this package and in the course's `Action` module.
_HOLDER_ACTIONS = ("forward", "turn_left", "turn_right", "grab", "shoot", "climb")
_HOLDER_ACTION_CONSTANTS = ("GOFORWARD", "TURNLEFT", "TURNRIGHT", "GRAB", "SHOOT", "CLIMB")
_HOLDER_ORIENTATIONS = ("RIGHT", "UP", "LEFT", "DOWN")
_UCI_ACTIONS = ("TURN_LEFT", "TURN_RIGHT", "FORWARD", "SHOOT", "GRAB", "CLIMB")


class Percept:
    """The argument of `Agent.Process` in Holder's course, with a boolean for each of `PERCEPTS`."""

    def __init__(self, *percept_values: bool) -> None:
        self.set_percept(*(percept_values or [False] * len(PERCEPTS)))

    def set_percept(self, *percept_values: bool) -> None:
        vars(self).update(zip(PERCEPTS, percept_values, strict=True))

    def __repr__(self) -> str:
        return f"[{','.join(f'{name.title()}={value}' for name, value in vars(self).items())}]"


class _UciBase:
    """The base class that agents of the UCI course import as `Agent.Agent`."""

    Action = Enum("Action", _UCI_ACTIONS, qualname="_UciBase.Action")  # type: ignore[misc]


COURSE_MODULES: dict[str, dict[str, Any]] = {
    "Action": {name: code for code, name in enumerate(_HOLDER_ACTION_CONSTANTS)},
    "Orientation": {name: code for code, name in enumerate(_HOLDER_ORIENTATIONS)},
    "Percept": {"Percept": Percept},
    "Agent": {"Agent": _UciBase},
}
"""The attributes of each course module that students import but usually do not submit."""


def _do_nothing(*_: object) -> None:
    """The default for a callback that an agent does not define."""


def _decode_holder_action(action_code: Any) -> str:
    is_integer = hasattr(action_code, "__index__") and not isinstance(action_code, bool)
    if not (is_integer and 0 <= operator.index(action_code) < len(_HOLDER_ACTIONS)):
        raise ArgumentError(f"the agent chose {format_value(action_code)}", "return an action from 0 to 5")
    return _HOLDER_ACTIONS[action_code]


class CourseAgent:
    """Adapts a course's agent to `reset` and `act`.

    A trial consists of the consecutive games, or tries, on one board. The driver calls `start_trial` before
    the first, `reset` before each, and `end_trial` after the last.

    source: the student's class or instance, or a dict of the functions of the student's module.
    name: the agent's name in reports.
    """

    rules = "holder"
    """The rules of the agent's course."""
    is_deterministic = True
    """The student's attribute of this name. If it is false, a checkpoint accepts a replay that differs."""
    receives_score = True
    """Whether the driver must call `end_game`."""

    def __init__(self, source: Any, name: str) -> None:
        self._source = source
        self.__qualname__ = name

    def start_trial(self) -> None:
        self._player = self._source() if isinstance(self._source, type) else self._source

    def end_trial(self) -> None:
        """Releases the student's instance, so that its `__del__` runs before the next is constructed."""
        self._player = None

    def end_game(self, score: float) -> None:
        """Passes the final `score` to the student's agent."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_player"}


class _HolderClass(CourseAgent):
    """A class of Holder's course, with the methods `Initialize`, `Process` and `GameOver`."""

    def reset(self) -> None:
        getattr(self._player, "Initialize", _do_nothing)()

    def act(self, state: State) -> str:
        percept = Percept(*(bool(state[name]) for name in PERCEPTS))
        return _decode_holder_action(self._player.Process(percept))

    def end_game(self, score: float) -> None:
        getattr(self._player, "GameOver", _do_nothing)(score)


class _HolderModule(CourseAgent):
    """A module of Holder's course. `_source` holds its functions, because a module cannot be pickled."""

    def _get_function(self, name_suffix: str) -> Callable[..., Any]:
        function: Callable[..., Any] = self._source.get(f"PyAgent_{name_suffix}", _do_nothing)
        return function

    def start_trial(self) -> None:
        self._get_function("Constructor")()

    def end_trial(self) -> None:
        self._get_function("Destructor")()

    def reset(self) -> None:
        self._get_function("Initialize")()

    def act(self, state: State) -> str:
        return _decode_holder_action(self._get_function("Process")(*(state[name] for name in PERCEPTS)))

    def end_game(self, score: float) -> None:
        self._get_function("GameOver")(score)


class _Uci(CourseAgent):
    """A class of the UCI course, with the method `getAction`."""

    rules = "uci"
    receives_score = False

    def start_trial(self) -> None:
        """Does nothing. The course has no callback between tries, so `reset` constructs an instance."""

    def reset(self) -> None:
        self.end_trial()
        super().start_trial()
        self._has_skipped = False
        """Whether the previous turn was skipped."""

    def act(self, state: State) -> str:
        """Returns `SKIP` for an answer that is no action. The course charges that turn, and plays on."""
        if self._has_skipped:
            # A bump and a scream last one turn, but a skipped turn leaves the recorded state unchanged.
            state = state | {"bump": 0, "scream": 0}
        answer = self._player.getAction(*(bool(state[name]) for name in PERCEPTS))
        if getattr(answer, "name", None) in _UCI_ACTIONS:
            self._has_skipped = False
            return str(answer.name).lower()
        if answer is not None and not self._has_skipped:
            message = f"the agent returned a value of type {type(answer).__name__}, which skips a turn"
            issue_warning(WumpusWarning(message, UCI_ACTION_HINT))
        self._has_skipped = True
        return SKIP


def has_uci_interface(agent: Any) -> bool:
    """Returns whether the class or object `agent` has a method `getAction` that accepts the percepts."""
    try:
        self_arguments = [None] if isinstance(agent, type) else []
        inspect.signature(agent.getAction).bind(*self_arguments, *PERCEPTS)
    except AttributeError, TypeError, ValueError:
        return False
    return True


def has_holder_interface(agent: Any) -> bool:
    """Returns whether the class or object `agent` has `Process`, and another name from Holder's course."""
    agent_class = agent if isinstance(agent, type) else type(agent)
    has_callback = hasattr(agent, "Initialize") or hasattr(agent, "GameOver")
    return hasattr(agent, "Process") and (has_callback or agent_class.__name__ == "Agent")


def wrap_course_agent(agent: Any, name: str) -> Any:
    """Returns a `CourseAgent` called `name` if `agent` has a course's interface, and otherwise `agent`.

    An agent that also has `act` is wrapped only if its interface is unambiguously a course's.
    """
    lacks_act = not hasattr(agent, "act")
    adapter: CourseAgent
    if hasattr(agent, "PyAgent_Process"):
        functions = {key: getattr(agent, key) for key in dir(agent) if key.startswith("PyAgent_")}
        adapter = _HolderModule(functions, name)
    elif has_uci_interface(agent) or (lacks_act and hasattr(agent, "getAction")):
        adapter = _Uci(agent, name)
    elif has_holder_interface(agent) or (lacks_act and hasattr(agent, "Process")):
        adapter = _HolderClass(agent, name)
    else:
        return agent
    adapter.is_deterministic = getattr(agent, "is_deterministic", True)
    return adapter
