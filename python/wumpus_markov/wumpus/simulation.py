"""Plays many games into a log."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypedDict, Unpack

from .. import _core
from .._progress import ProgressBar
from .._validation import validate_choice, validate_float, validate_int, validate_names, validate_optional_int
from ..errors import ArgumentError
from ..logs.log import Log
from ..models.base import Model, require_model
from .agents import AgentDriver, adapt_agent
from .game import Game, create_numbered_game
from .states import get_state_cache
from .world import BoardSource, Rules, World, load_boards, resolve_rules, resolve_world

DEFAULT_POLICY = "unstuck"
DEFAULT_GAME_COUNT = 2000
DEFAULT_BATCH_SIZE = 100_000
_TRY_COUNT_BITS = 20


class SimulationOptions(TypedDict, total=False):
    """The keyword arguments of `simulate`, which documents them."""

    agent: Any
    world: World | None
    rules: str | Rules
    boards: BoardSource | None
    seed: int
    slip: float
    policy: str
    extra_features: Iterable[str]
    on_error: str
    threads: int | None


class Simulation:
    """Validated `SimulationOptions`, from which any range of games can be played.

    The core reads the attributes by name. Game number i is played on board number `i // tries`.
    """

    def __init__(self, *, tries: int = 1, **options: Unpack[SimulationOptions]) -> None:
        for name in options:
            validate_choice("an option", name, SimulationOptions.__annotations__)
        self.rules = resolve_rules(options.get("rules", "paper"))
        self.world = resolve_world(options.get("world"), self.rules)
        boards = options.get("boards")
        self.boards = [] if boards is None else load_boards(boards)
        if self.boards and options.get("world") is not None:
            raise ArgumentError("both world and boards were given", "pass one of them")
        self.tries = validate_int("tries", tries, 1, bits=_TRY_COUNT_BITS)
        self.seed = validate_int("seed", options.get("seed", 0))
        self.agent_seed: int | None = None
        """The seed of a Python agent's global generators, if it differs from `seed`."""
        self.extra_features: list[str] = []
        if "extra_features" in options:
            self.extra_features = validate_names("extra_features", options["extra_features"])
        self.slip = validate_float("slip", options.get("slip", 0))
        self.policy = options.get("policy", DEFAULT_POLICY)
        _core.validate_policy(self.policy)
        self.on_error = validate_choice("on_error", options.get("on_error", "raise"), ("raise", "forfeit"))
        self.threads = validate_optional_int("threads", options.get("threads"))
        self.agent = adapt_agent(options.get("agent", "explorer"), self.rules)
        if isinstance(self.agent, str):
            _core.validate_agent_name(self.agent)
        elif isinstance(self.agent, type) and issubclass(self.agent, Model):
            # This raises the error for a model class that was passed instead of an instance.
            require_model(self.agent)

    def resolve_game_count(self, games: int | None) -> int:
        """Validates the `games` argument. Returns the number of games, counting each try."""
        if games is None:
            games = len(self.boards) or DEFAULT_GAME_COUNT
        return validate_int("games", validate_int("games", games) * self.tries)

    def create_game(self, game_number: int) -> Game:
        """Returns a new `Game` on the board of game `game_number`."""
        board_number = game_number // self.tries
        return create_numbered_game(
            self.world, self.boards, self.rules, self.seed, board_number, self.extra_features
        )

    def create_driver(self, on_start: Callable[[int], None], *, always_forfeits: bool = False) -> AgentDriver:
        """Returns the driver of a Python agent. `on_start` is called with the number of each game.

        With `always_forfeits`, an exception forfeits the game whatever `on_error` is.
        """
        return AgentDriver(
            self.agent,
            actions=self.rules.actions,
            state_cache=get_state_cache(self.rules, *self.extra_features),
            create_game=self.create_game,
            seed=self.seed if self.agent_seed is None else self.agent_seed,
            tries=self.tries,
            forfeits_on_error=always_forfeits or self.on_error == "forfeit",
            on_start=on_start,
        )

    def play_games(self, first_game: int, game_count: int) -> Log:
        """Plays `game_count` consecutive games, starting at the game number `first_game`."""
        if isinstance(self.agent, str):
            return Log(_core.simulate_games(self, self.agent, first_game, game_count))
        if isinstance(self.agent, Model):
            return Log(_core.simulate_games(self, self.agent._core, first_game, game_count))
        with (
            ProgressBar("playing", game_count) as progress_bar,
            self.create_driver(lambda game_number: progress_bar.update(game_number - first_game)) as driver,
        ):
            core_log = _core.simulate_with_driver(self, driver, first_game, game_count)
        errors = {game_number - first_game: message for game_number, message in driver.errors.items()}
        return Log(core_log, errors)

    def play_batches(self, game_count: int, batch_size: int = DEFAULT_BATCH_SIZE) -> Iterator[Log]:
        """Validates `game_count` immediately, and plays each batch when the iterator reaches it."""
        # A batch holds whole trials, because a Python agent's instance lasts for one call of `play_games`.
        batch_size = max(batch_size // self.tries, 1) * self.tries
        first_games = range(0, validate_int("games", game_count, 1), batch_size)
        return (
            self.play_games(first_game, min(batch_size, game_count - first_game))
            for first_game in first_games
        )


def simulate(games: int | None = None, *, tries: int = 1, **options: Unpack[SimulationOptions]) -> Log:
    """Plays games of Wumpus World, and returns their log.

    games: the number of games. By default 2,000, or one on each of `boards`.
    tries: the number of consecutive times that each game's board is played, by one instance of a Python
        agent. The log has `games * tries` episodes.
    agent: "explorer" (the default), "cautious", "gambler", "random", a model, or a Python agent,
        which may be one written for Holder's course or for UCI's.
    world: the `World` from which boards are generated. By default `World()` under the paper's rules, and
        `World.textbook()` under the others.
    rules: "paper" (the default), "holder", "uci", or `Rules` with other settings.
    boards: fixed boards to cycle through instead of random ones: a list, a file or a directory.
    seed: the random seed. Game i of a seed has the same board for every agent and thread count. It
        also seeds `random` and `numpy.random` for each game of a Python agent; their states are restored.
    slip: the probability that an action is replaced by a random one.
    policy: how a model chooses its action: "unstuck" (the default), "greedy" or "sample".
    extra_features: additional features to record: "position", "arrows" and "belief".
    on_error: with "forfeit", a Python agent that raises an exception loses only that game; see `Log.errors`.
    threads: the number of threads. By default, one per core.
    """
    simulation = Simulation(tries=tries, **options)
    return simulation.play_games(0, simulation.resolve_game_count(games))


def simulate_batches(
    games: int | None = None,
    *,
    tries: int = 1,
    batch_size: int = DEFAULT_BATCH_SIZE,
    **options: Unpack[SimulationOptions],
) -> Iterator[Log]:
    """Plays the same games as `simulate`, and returns them as an iterator of logs.

    batch_size: the maximum number of games in each log. A board's tries are never divided between logs.
    games, tries, options: as for `simulate`.
    """
    simulation = Simulation(tries=tries, **options)
    batch_size = validate_int("batch_size", batch_size, 1)
    return simulation.play_batches(simulation.resolve_game_count(games), batch_size)
