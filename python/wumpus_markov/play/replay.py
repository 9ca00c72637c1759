"""The replay of an agent's game, which the player can step through in both directions."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._validation import validate_choice, validate_int
from ..errors import ArgumentError, Option
from ..logs.log import Log, decode_labels
from ..wumpus.agents import BUILTIN_AGENT_NAMES
from ..wumpus.game import Game
from ..wumpus.simulation import Simulation, SimulationOptions
from .session import CLONE, Session

_AGENT_TIMEOUT_SECONDS = 5


@contextmanager
def _enforce_agent_timeout() -> Iterator[None]:
    """Raises `ArgumentError` inside the block after `_AGENT_TIMEOUT_SECONDS`.

    The interface handles no keys while an agent runs, not even Ctrl-C, so an infinite loop would freeze it.
    The timeout uses SIGALRM, so it has no effect on Windows or outside the main thread.
    """

    def raise_timeout(*_: object) -> None:
        raise ArgumentError(
            f"the agent was still playing after {_AGENT_TIMEOUT_SECONDS} seconds",
            "check it for an infinite loop",
        )

    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    # The timer repeats, because a timeout forfeits only one of the tries that a replay may have to play.
    previous_timer = signal.setitimer(signal.ITIMER_REAL, _AGENT_TIMEOUT_SECONDS, _AGENT_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *previous_timer)
        signal.signal(signal.SIGALRM, previous_handler)


def _play_episode(session: Session, agent: Any, game_number: int) -> Log:
    """Returns the log of one game of `agent`, which first plays the earlier tries on that game's board."""
    if isinstance(agent, str) and validate_choice("watch", agent, (CLONE, *BUILTIN_AGENT_NAMES)) == CLONE:
        agent = session.model
        if not agent.n_steps:
            raise ArgumentError("the clone has not learned any moves", "play first")
    agent_options = SimulationOptions(agent=agent, on_error="forfeit", threads=1)
    simulation = Simulation(tries=session.tries, **session.simulation_options | agent_options)
    try_index = game_number % session.tries
    with _enforce_agent_timeout():
        log = simulation.play_games(game_number - try_index, try_index + 1)
    return log.episodes[try_index]


def _is_played_on_board(episode: Log, game: Game) -> bool:
    """Plays the actions of `episode` in `game`, and returns whether they give the recorded states."""
    columns = episode._core.columns
    labels_by_feature = {
        name: decode_labels(columns[name].texts, columns[name].codes)
        for name in game.state
        if name in episode.features and name not in episode.measurements
    }

    def matches_row(row_index: int) -> bool:
        return all(str(game.state[name]) == labels[row_index] for name, labels in labels_by_feature.items())

    for row_index, action in enumerate(episode.actions):
        if game.outcome or action not in game.rules.actions or not matches_row(row_index):
            return False
        game.step(action)
    has_final_state = episode._core.row_count > len(episode)
    # A game that timed out may have had skipped turns, which a log omits.
    expected_outcome = (
        episode.outcomes[0] if episode.outcomes[0] in ("gold", "left", "died") else game.outcome
    )
    return game.outcome == expected_outcome and (not has_final_state or matches_row(len(episode)))


def _select_episode(session: Session, log: Log, game_number: int) -> Log:
    """Returns episode `game_number` of `log`, provided that it was played on the session's board."""
    if game_number >= log.n_episodes:
        raise ArgumentError(
            f"the log has no game {game_number}", f"choose a game from 0 to {log.n_episodes - 1}"
        )
    episode = log.episodes[game_number]
    if not _is_played_on_board(episode, session.create_game(game_number, is_replay=True).game):
        raise ArgumentError(
            f"game {game_number} of the log was played on another board, or under other rules",
            t"pass the {Option('rules')}, {Option('seed')}, {Option('tries')} and world or boards of the log",
        )
    return episode


class Replay:
    """The game that `simulate` produces for an agent, or a game of a log, with a current step.

    session: supplies the world, the rules, the seed and the model that predicts the agent's actions.
    display_name: the agent name that the screen shows.
    agent: `CLONE`, any agent that `simulate` accepts, or a `Log` whose episode i is game i.
    game_number: the number that selects the game's board.
    """

    def __init__(self, session: Session, display_name: str, agent: Any, game_number: int) -> None:
        get_episode = _select_episode if isinstance(agent, Log) else _play_episode
        log = get_episode(session, agent, validate_int("game", game_number))
        self._recorded_outcome = log.outcomes[0]
        self._recorded_score = float(log.scores[0])
        self._session = session
        self.display_name = display_name
        self.actions: list[str] = log.actions.tolist()
        self.forfeit_reason = next(iter(log.errors.values()), None)
        """The error with which the agent forfeited the game after `actions`, or None."""
        self.current_game = session.create_game(game_number, is_replay=True)

    @property
    def step_index(self) -> int:
        """The number of `actions` that have been played in `current_game`."""
        return len(self.current_game.game.history)

    def describe_recorded_result(self) -> str:
        """At the last step, returns the game's result if a forfeit or skipped turns changed its score."""
        if math.isnan(self._recorded_score) or self._recorded_score == self.current_game.game.score:
            return ""
        cause = "" if self._recorded_outcome == "forfeit" else ", including skipped turns"
        return f"Final score {self._recorded_score:,.10g} ({self._recorded_outcome or 'unfinished'}){cause}."

    def seek_step(self, step_index: int) -> None:
        """Moves to `step_index`, clamped to the game's length. Moving backward restarts the game."""
        if step_index < self.step_index:
            self.current_game = self._session.create_game(self.current_game.game_number, is_replay=True)
        for action in self.actions[self.step_index : max(step_index, 0)]:
            self.current_game.play_action(action)
