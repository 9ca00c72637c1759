"""A single game, played one action at a time."""

from collections.abc import Iterable, Sequence
from typing import Any

from .. import _core
from .._validation import validate_int, validate_names
from .states import State, get_state_cache
from .world import Board, Coordinates, Rules, World, convert_core_board, resolve_rules, resolve_world


class Game:
    """A game of Wumpus World that the caller plays with `step`.

    board: a `Board`, or a `World` from which the board is generated. By default, the world of `rules`.
    rules: "paper", "holder", "uci", or `Rules` with other settings.
    seed, number: in a `World`, the board is that of game `number` of `simulate(seed=seed)`.
    extra_features: additional features of `state`: "position", "arrows" and "belief".

    >>> game = wm.Game(wm.Board(4, 4, gold=[(2, 1)]))
    >>> game.step("move_right"), game.state["glitter"]
    (-1.0, 1)
    >>> [game.step(action) for action in ("grab", "move_left", "climb")]
    [-1.0, -1.0, 999.0]
    >>> game.outcome, game.score
    ('gold', 996.0)
    """

    def __init__(
        self,
        board: Board | World | None = None,
        *,
        rules: str | Rules = "paper",
        seed: int = 0,
        number: int = 0,
        extra_features: Iterable[str] = (),
    ) -> None:
        self.rules = resolve_rules(rules)
        # With a fixed board, the core is given the default world and does not use it.
        world = resolve_world(None if isinstance(board, Board) else board, self.rules)
        self._board_source = board if isinstance(board, Board) else world
        self._extra_features = validate_names("extra_features", extra_features)
        self._core = _core.Game(self.rules, world, self._extra_features)
        self._state_cache = get_state_cache(self.rules, *self._extra_features)
        self.restart(seed=seed, number=number)

    def restart(self, *, seed: int = 0, number: int = 0) -> None:
        """Starts a new game: on the same `Board`, or on the `World`'s board for game `number` of `seed`."""
        seed = validate_int("seed", seed)
        number = validate_int("number", number)
        self._seed = seed
        self._game_number = number
        self.history: list[str] = []
        """The actions played since the start of the game."""
        if isinstance(self._board_source, Board):
            self._core.start_on_board(self._board_source)
        else:
            self._core.start_in_world(seed, number)

    def step(self, action: str) -> float:
        """Plays `action`, which is one of `rules.actions`, and returns the change in score."""
        action = str(action)
        reward = self._core.apply_action(action)
        self.history.append(action)
        return reward

    @property
    def state(self) -> State:
        """The player's current observation, with the features and values of a simulated log."""
        return self._state_cache[self._core.get_feature_codes()].copy()

    @property
    def score(self) -> float:
        """The sum of the rewards and costs so far."""
        return self._core.score

    @property
    def outcome(self) -> str | None:
        """The result of the game ("gold", "left", "died" or "timeout"), or None until the game is over."""
        return self._core.outcome

    @property
    def position(self) -> Coordinates:
        """The player's coordinates (x, y)."""
        return self._core.get_feature_code("x"), self._core.get_feature_code("y")

    @property
    def arrows(self) -> int:
        """The number of arrows that remain."""
        return self._core.get_feature_code("arrows")

    @property
    def pots(self) -> int:
        """The number of pots of gold that the player holds."""
        return self._core.gold_count

    @property
    def board(self) -> Board:
        """The current contents of every cell, including those that the player has not observed."""
        return convert_core_board(self._core.to_board())

    def __repr__(self) -> str:
        return (
            f"<Game at {self.position} after {len(self.history)} steps: score {self.score:g}, "
            f"{self.outcome or 'in play'}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_core", "_state_cache")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Restores the core's state, which cannot be pickled, by replaying the history."""
        Game.__init__(
            self,
            attributes["_board_source"],
            rules=attributes["rules"],
            seed=attributes["_seed"],
            number=attributes["_game_number"],
            extra_features=attributes["_extra_features"],
        )
        for action in attributes["history"]:
            self.step(action)


def create_numbered_game(
    world: World,
    boards: Sequence[Board],
    rules: Rules,
    seed: int,
    game_number: int,
    extra_features: Iterable[str] = (),
) -> Game:
    """Returns game `game_number` of a simulation, which cycles through `boards`, or uses `world` if none."""
    board_source = boards[game_number % len(boards)] if boards else world
    return Game(board_source, rules=rules, seed=seed, number=game_number, extra_features=extra_features)
