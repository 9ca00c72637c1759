"""The state of one run of `play`, without the user interface: the model, the log and the current game."""

from .._abbreviation import format_value
from .._files import PathLike
from .._labels import format_label
from ..errors import ArgumentError, LogError, Option, WumpusError
from ..logs.log import Log
from ..models.base import Model, require_model
from ..wumpus.belief import BELIEF, add_belief_features
from ..wumpus.simulation import Simulation, SimulationOptions
from ..wumpus.world import BoardSource, Rules, World
from .game_file import FinishedGame, GameFile, find_next_game_number
from .tracked_game import AccuracyCounter, TrackedGame

CLONE = "clone"
"""The agent name that refers to the session's model."""


class Session:
    """Trains `model` on the games in `log`, and starts the game with the next number.

    The parameters are those of `play`.
    """

    def __init__(
        self,
        log: PathLike,
        *,
        model: Model,
        world: World | None = None,
        rules: str | Rules = "paper",
        boards: BoardSource | None = None,
        tries: int = 1,
        seed: int = 0,
        player: str | None = None,
    ) -> None:
        require_model(model)
        self.simulation_options = SimulationOptions(world=world, rules=rules, boards=boards, seed=seed)
        self._simulation = Simulation(
            tries=tries, **self.simulation_options | SimulationOptions(extra_features=[BELIEF])
        )
        self.rules = self._simulation.rules
        self.boards = self._simulation.boards
        self.tries = self._simulation.tries
        self.seed = self._simulation.seed
        self.model = model
        self.player = format_label(player).strip() or None
        self.game_file = GameFile(log, self.rules)
        self._check_model_compatibility()

        saved_games = self.game_file.read_games()
        self.accuracy = AccuracyCounter()
        """The model's online accuracy over the games in the file and the actions of this session."""
        if saved_games is not None and len(saved_games):
            evaluation = model.learn(self._add_beliefs(saved_games), keep_steps=False)
            self.accuracy = AccuracyCounter(evaluation.correct, evaluation.total)
        self.save_error: str | None = None
        """The error message of the latest save, or None if that save succeeded."""
        self.current_game = self.create_game(find_next_game_number(saved_games), is_replay=False)

    def _add_beliefs(self, saved_games: Log) -> Log:
        """Returns `saved_games` with the belief features, which the file does not store."""
        try:
            return add_belief_features(saved_games, self.rules)
        except LogError as error:
            message = f"{self.game_file.path.name}: {error.diagnostic.message}"
            raise LogError(message, error.diagnostic.hint) from None

    def _check_model_compatibility(self) -> None:
        """Raises `ArgumentError` if the model has a feature or an action that the rules do not have."""
        for category, model_names, rule_names in (
            ("feature", self.model.features, list(self._simulation.create_game(0).state)),
            ("action", self.model.actions, self.rules.actions),
        ):
            for name in model_names:
                if name not in rule_names:
                    raise ArgumentError(
                        f"the model has the {category} {format_value(name)}, "
                        f"which the {self.rules.name} rules lack",
                        t"pass a new model, or set {Option('rules')} to this model's training rules",
                    )

    def create_game(self, game_number: int, *, is_replay: bool) -> TrackedGame:
        """Returns a new game. In a replay, the full board is visible and the model does not learn."""
        episode = self.model.episode(player=self.player, learn=not is_replay)
        return TrackedGame(self._simulation.create_game(game_number), game_number, episode, reveal=is_replay)

    def play_action(self, action: str) -> None:
        """Plays the player's `action` in the current game, and saves the game if `action` ends it."""
        prediction = self.current_game.play_action(action)
        self.accuracy.record_prediction(prediction.is_correct)
        if self.current_game.is_over:
            self._save_current_game()

    def _save_current_game(self) -> None:
        """Saves the finished game and any earlier unsaved games. A failure is stored in `save_error`."""
        tracked_game = self.current_game
        self.game_file.pending_games.append(
            FinishedGame(tracked_game.game_number, self.player, tracked_game.game, tracked_game.states)
        )
        try:
            self.game_file.save_pending_games()
        except (OSError, WumpusError) as error:
            self.save_error = str(error)
        else:
            self.save_error = None

    def start_next_game(self) -> None:
        self.current_game = self.create_game(self.current_game.game_number + 1, is_replay=False)
