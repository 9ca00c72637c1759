"""DAgger (Ross, Gordon and Bagnell): a teacher labels the states that its clone visits."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .. import _core
from .._progress import ProgressBar
from ..models.base import Model
from ..wumpus.agents import AgentDriver
from ..wumpus.game import Game
from ..wumpus.simulation import Simulation

# A game is truncated once the clone has repeated a (position, action, state) this often. Otherwise a clone
# that loops until the timeout would add the same training example hundreds of times.
_MAX_REPEATS = 4


class _BuiltInTeacher:
    """Queries a built-in agent about a game that the clone controls."""

    def __init__(self, simulation: Simulation) -> None:
        self._advisor = _core.Advisor(simulation.agent, simulation.create_game(0)._core)
        self._seed = simulation.seed

    def start_game(self, game_number: int) -> None:
        self._advisor.start_game(self._seed, game_number)

    def label_state(self, game: Game, clone_action: str) -> str | None:
        """Returns the teacher's action, and notifies the teacher that `clone_action` is played instead."""
        return self._advisor.recommend_action(game._core, clone_action)


class _PythonTeacher:
    """Queries a Python agent about a game that the clone controls."""

    def __init__(self, simulation: Simulation, driver: AgentDriver) -> None:
        self._driver = driver
        self._feature_count = len(simulation.create_game(0).state)
        self._has_took_callback = False

    def start_game(self, game_number: int) -> None:
        self._has_took_callback = self._driver.start(game_number)

    def label_state(self, game: Game, clone_action: str) -> str | None:
        """Returns the teacher's action, or None for a forfeit, and notifies the teacher of `clone_action`."""
        # The teacher's features are a prefix of the clone's, because belief features come last.
        teacher_action: str | None = self._driver(game._core.get_feature_codes()[: self._feature_count])
        if self._has_took_callback:
            self._driver.took(clone_action)
        return teacher_action


type _Teacher = _BuiltInTeacher | _PythonTeacher


@contextmanager
def _open_teacher(simulation: Simulation) -> Iterator[_Teacher]:
    if isinstance(simulation.agent, str):
        yield _BuiltInTeacher(simulation)
    else:
        with simulation.create_driver(lambda _: None) as driver:
            yield _PythonTeacher(simulation, driver)


def _learn_game(model: Model, teacher: _Teacher, game: Game, clone_actions: Iterable[str]) -> None:
    episode = model.episode()
    repeat_counts = Counter[object]()
    for clone_action in clone_actions:
        state = game.state
        teacher_action = teacher.label_state(game, clone_action)
        repeat_key = (game.position, clone_action, *state.values())
        repeat_counts[repeat_key] += 1
        if teacher_action is None or repeat_counts[repeat_key] > _MAX_REPEATS:
            break
        episode.observe(state, teacher_action, played=clone_action)
        game.step(clone_action)
    episode.end()


def learn_teacher_labels(
    model: Model,
    teacher_simulation: Simulation,
    clone_simulation: Simulation,
    *,
    first_game: int,
    game_count: int,
) -> None:
    """Plays games of `clone_simulation`, and trains `model` on the teacher's action at each step."""
    clone_log = clone_simulation.play_games(first_game, game_count)
    actions = clone_log.actions
    first_step = 0
    with ProgressBar("teaching", game_count) as progress_bar, _open_teacher(teacher_simulation) as teacher:
        for game_number, length in enumerate(clone_log.lengths, first_game):
            teacher.start_game(game_number)
            progress_bar.update(game_number - first_game)
            game = clone_simulation.create_game(game_number)
            _learn_game(model, teacher, game, actions[first_step : first_step + length])
            first_step += length
