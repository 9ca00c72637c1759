"""The Textual application, which lays out the screen and handles the keys."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import Key
from textual.widgets import Static

from .._validation import validate_int
from ..errors import ArgumentError
from ..wumpus.agents import BUILTIN_AGENT_NAMES, get_agent_name
from . import keys
from .game_file import MAX_GAME_NUMBER_DIGITS
from .map_view import MapView
from .replay import Replay
from .session import CLONE, Session
from .styles import ERROR_STYLE
from .text import GOAL_MESSAGE, render_help_page, render_key_hints, render_side_panel, render_untrusted_text
from .tracked_game import TrackedGame

_REPLAY_STEP_SECONDS = 0.4
_HELP_SCROLL_LINES = 3
# The number of cells by which each key scrolls the map to the right and down.
_MAP_SCROLL_OFFSETS = {
    "shift+up": (0, -1),
    "shift+down": (0, 1),
    "shift+left": (-1, 0),
    "shift+right": (1, 0),
}


def _name_watched_agents(watch: Any) -> dict[str, Any]:
    """Converts the `watch` argument of `play` to a dict of agents by display name."""
    if watch is None:
        return {}
    if isinstance(watch, Mapping):
        return dict(watch)
    unqualified_name = get_agent_name(watch).rpartition(".")[2]
    return {unqualified_name: watch}


class WumpusApp(App[None]):
    """Shows the player's game, or a replay while that game is suspended.

    session: the model, the log and the player's game.
    watch: the agent or agents to replay first, as for `play`. With None, the player's game is shown first.
    game_number: the number of the game to replay first.
    """

    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,Q,ctrl+c", "quit", priority=True)]
    TITLE = "Wumpus World"
    CSS = """
    Screen { background: #12141a; }
    #heading { height: 1; padding: 0 1; background: #364054; text-style: bold; }
    MapView { width: 1fr; overflow: auto auto; scrollbar-size: 1 1; }
    #panel { width: 33; padding: 1 0 0 1; }
    #help { display: none; padding: 0 1; scrollbar-size: 1 1; }
    #status { padding: 0 1; max-height: 4; }
    #hints { padding: 0 1; background: #1c1f28; }
    """

    def __init__(self, session: Session, *, watch: Any = None, game_number: int = 0) -> None:
        super().__init__()
        self.session = session
        self._action_by_key = keys.map_keys_to_actions(session.rules)
        self._replay_game_number = validate_int("game", game_number)
        """The game of the next replay: the latest game that was replayed or that the player finished."""
        watched_agents = _name_watched_agents(watch)
        self._agent_by_name = {name: name for name in (CLONE, *BUILTIN_AGENT_NAMES)} | watched_agents
        self._replay: Replay | None = None
        if watched_agents:
            display_name, agent = next(iter(watched_agents.items()))
            self._replay = Replay(session, display_name, agent, game_number)
        else:
            session.game_file.check_write_permission()
        self._is_replay_paused = False
        self._is_help_visible = False
        self._typed_game_number = ""
        """The digits typed during a replay, until enter jumps to that game."""
        self._replay_error = ""
        """The reason why the latest key could not start a replay."""

    @property
    def visible_game(self) -> TrackedGame:
        return (self._replay or self.session).current_game

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with VerticalScroll(id="help", can_focus=False):
            yield Static(render_help_page(self.session.rules))
        with Horizontal(id="game"):
            yield MapView(self.visible_game.map_renderer)
            yield Static(id="panel")
        yield Static(id="status")
        yield Static(id="hints")

    def on_mount(self) -> None:
        self._replay_timer = self.set_interval(_REPLAY_STEP_SECONDS, self.advance_replay)
        self._update_widgets()

    def advance_replay(self) -> None:
        """Plays the next step of the replay, unless it is paused, over or hidden by the help page."""
        if self._replay and not (
            self._is_replay_paused or self._is_help_visible or self.visible_game.is_over
        ):
            self._replay.seek_step(self._replay.step_index + 1)
            self._update_widgets()

    def on_key(self, event: Key) -> None:
        key = event.key.lower()
        self._replay_error = ""
        if key in _MAP_SCROLL_OFFSETS:
            self.query_one(MapView).scroll_by_cells(*_MAP_SCROLL_OFFSETS[key])
            # Updating the widgets would scroll back to the player.
            return
        if self._is_help_visible and key in ("up", "down"):
            line_offset = -_HELP_SCROLL_LINES if key == "up" else _HELP_SCROLL_LINES
            self.query_one("#help").scroll_relative(y=line_offset, animate=False)
        elif self._is_help_visible or key in keys.HELP_KEYS:
            self._is_help_visible = not self._is_help_visible
        elif key == "v":
            self._start_replay(CLONE, self._replay_game_number)
        elif key == "b":
            self._start_replay(self._get_next_agent_name(), self._replay_game_number)
        elif self._replay:
            self._handle_replay_key(self._replay, key)
        else:
            self._handle_game_key(key)
        self._update_widgets()

    def _get_next_agent_name(self) -> str:
        """Returns the name that follows the replayed agent in the cycle of all agents but the clone."""
        names = [name for name in self._agent_by_name if name != CLONE]
        if self._replay is None or self._replay.display_name == CLONE:
            return names[0]
        return names[(names.index(self._replay.display_name) + 1) % len(names)]

    def _handle_game_key(self, key: str) -> None:
        tracked_game = self.session.current_game
        if tracked_game.is_over:
            if key in ("enter", "n"):
                self.session.start_next_game()
        elif key in self._action_by_key:
            self.session.play_action(self._action_by_key[key])
            if tracked_game.is_over:
                self._replay_game_number = tracked_game.game_number

    def _start_replay(self, display_name: str, game_number: int) -> None:
        try:
            self._replay = Replay(self.session, display_name, self._agent_by_name[display_name], game_number)
        except ArgumentError as error:
            self._replay_error = str(error)
            return
        self._replay_game_number = game_number
        self._is_replay_paused = False
        self._typed_game_number = ""
        self._replay_timer.reset()

    def _handle_replay_key(self, replay: Replay, key: str) -> None:
        step_index_by_key = {
            "left": replay.step_index - 1,
            "right": replay.step_index + 1,
            "home": 0,
            "end": len(replay.actions),
        }
        game_number = replay.current_game.game_number
        if key in step_index_by_key:
            self._is_replay_paused = True
            replay.seek_step(step_index_by_key[key])
        elif key == "space":
            self._is_replay_paused = not self._is_replay_paused
        elif key == "n":
            self._start_replay(replay.display_name, game_number + 1)
        elif key == "p":
            self._start_replay(replay.display_name, max(game_number - 1, 0))
        elif key.isdecimal():
            self._typed_game_number = (self._typed_game_number + key)[:MAX_GAME_NUMBER_DIGITS]
        elif key == "backspace":
            self._typed_game_number = self._typed_game_number[:-1]
        elif key == "enter" and self._typed_game_number:
            self._start_replay(replay.display_name, int(self._typed_game_number))
        elif key == "escape":
            self._replay = None
            self._typed_game_number = ""

    def _format_heading(self) -> str:
        game_number = self.visible_game.game_number
        if boards := self.session.boards:
            board_source = (
                f"on {boards[game_number // self.session.tries % len(boards)].name or 'a given board'}"
            )
        else:
            board_source = f"of seed {self.session.seed}"
        game_description = f"game {game_number} {board_source}, {self.session.rules.name} rules"
        if self._replay is None:
            return f"{self.session.player or 'You'}: {game_description}"
        progress = f"step {self._replay.step_index} of {len(self._replay.actions)}"
        paused_suffix = ", paused" if self._is_replay_paused else ""
        return f"Watching {self._replay.display_name}: {game_description}, {progress}{paused_suffix}"

    def _render_status(self) -> Text:
        """Renders the applicable message with the highest priority."""
        if self._replay_error:
            return render_untrusted_text(self._replay_error, "bold")
        if self._typed_game_number:
            return render_untrusted_text(f"Go to game {self._typed_game_number}", "bold")
        if save_error := self.session.save_error:
            return render_untrusted_text(f"Not saved; the save will be retried: {save_error}", ERROR_STYLE)
        if replay := self._replay:
            if replay.step_index < len(replay.actions):
                return Text()
            if replay.forfeit_reason:
                return render_untrusted_text(f"Forfeited: {replay.forfeit_reason}", ERROR_STYLE)
            return render_untrusted_text(replay.describe_recorded_result())
        if self.visible_game.is_over:
            return render_untrusted_text(f"Saved to {self.session.game_file.path.name}.")
        return Text(GOAL_MESSAGE)

    def _get_hint_lines(self) -> list[keys.KeyHints]:
        if self._is_help_visible:
            return [keys.HELP_PAGE_HINTS]
        if self._replay:
            return [keys.REPLAY_HINTS, keys.EXIT_REPLAY_HINTS | keys.GLOBAL_HINTS]
        if self.visible_game.is_over:
            return [keys.GAME_OVER_HINTS, keys.GLOBAL_HINTS]
        return [keys.get_action_hints(self.session.rules), keys.GLOBAL_HINTS]

    def _update_widgets(self) -> None:
        self.query_one("#help").display = self._is_help_visible
        self.query_one("#game").display = not self._is_help_visible
        self.query_one("#status").display = not self._is_help_visible
        self.query_one(MapView).show_map(self.visible_game.map_renderer)
        session_accuracy = None if self._replay else self.session.accuracy
        self.query_one("#heading", Static).update(render_untrusted_text(self._format_heading()))
        self.query_one("#panel", Static).update(render_side_panel(self.visible_game, session_accuracy))
        self.query_one("#status", Static).update(self._render_status())
        self.query_one("#hints", Static).update(render_key_hints(self._get_hint_lines()))
