"""One game, together with its map and a model's prediction of each action."""

from dataclasses import dataclass

from .._core import Episode
from ..wumpus.drawing import MapRenderer
from ..wumpus.game import Game


@dataclass
class AccuracyCounter:
    """The numbers of correct predictions and of all predictions."""

    correct_count: int = 0
    total_count: int = 0

    def record_prediction(self, is_correct: bool) -> None:
        self.correct_count += is_correct
        self.total_count += 1


@dataclass(frozen=True)
class StepPrediction:
    """The model's prediction for one step, and the action that was played."""

    predicted_action: str | None
    """The most probable action, or None if the model has not learned any action."""
    probabilities: dict[str, float]
    """The probability of each action, in descending order."""
    played_action: str

    @property
    def is_correct(self) -> bool:
        return self.predicted_action == self.played_action


class TrackedGame:
    """A game whose map, states and predictions are updated at each step.

    game: a game in which no action has been played yet.
    game_number: the number that selects the game's board.
    episode: the model's episode, which predicts each action and then observes it.
    reveal: whether the map shows the full board from the start.
    """

    def __init__(self, game: Game, game_number: int, episode: Episode, *, reveal: bool) -> None:
        self.game = game
        self.game_number = game_number
        self._episode = episode
        self.map_renderer = MapRenderer(game, reveal=reveal)
        self.states = [game.state]
        """The state before each action, followed by the current state."""
        self.accuracy = AccuracyCounter()
        self.last_prediction: StepPrediction | None = None

    @property
    def is_over(self) -> bool:
        return bool(self.game.outcome)

    def play_action(self, action: str) -> StepPrediction:
        """Plays `action`, and returns the prediction that the model made before observing it."""
        state = self.states[-1]
        prediction = StepPrediction(self._episode.predict(state), self._episode.predict_proba(state), action)
        self.last_prediction = prediction
        self.game.step(action)
        self._episode.observe(state, action)
        self.accuracy.record_prediction(prediction.is_correct)
        self.states.append(self.game.state)
        self.map_renderer.record_step()
        if self.is_over:
            self._episode.end(self.states[-1])
        return prediction
