"""Renders the text around the map: the side panel, the key hints and the help page.

Every function returns a `Text` object and never markup, so that brackets in a name are not interpreted.
"""

from itertools import batched

from rich.text import Text

from ..reporting.text import escape_control_characters
from ..wumpus.drawing import format_status, get_transient_percepts
from ..wumpus.tiles import MARKS
from ..wumpus.world import Rules
from . import keys
from .styles import ERROR_STYLE, HIGHLIGHT_STYLE, MUTED_STYLE, SUCCESS_STYLE, get_map_style
from .tracked_game import AccuracyCounter, StepPrediction, TrackedGame

GOAL_MESSAGE = "Goal: find gold, grab it, and climb out at (1, 1). Avoid pits and wumpuses."

_PROBABILITY_BAR_WIDTH = 12
_MAX_LISTED_ACTIONS = 3
# The played action, the predicted action, the listed probabilities, and a blank line.
_PREDICTION_LINE_COUNT = 2 + _MAX_LISTED_ACTIONS + 1
_LEGEND_ENTRIES_PER_LINE = 3
_LEGEND_LINE_COUNT = 2

_OUTCOME_MESSAGES = {
    "gold": Text("Out with the gold!", SUCCESS_STYLE),
    "left": Text("Out, with no gold.", "bold"),
    "timeout": Text("Out of time.", ERROR_STYLE),
}
_DEATH_MESSAGES = {
    "pit": Text("Fell into a pit.", ERROR_STYLE),
    "wumpus": Text("Eaten by a wumpus.", ERROR_STYLE),
}
_MARK_DESCRIPTIONS = {
    "player": "you; ^ v < > show the way that you face",
    "breeze": "a breeze: a pit is in a cell beside this one",
    "stench": "a stench: a wumpus is in a cell beside this one",
    "gold": "gold, which you see only from its cell",
    "pit": "a pit, which kills",
    "wumpus": "a wumpus, which kills. An arrow kills it, and you hear a scream",
    "unvisited": "not visited; # is an obstacle that you bumped into",
}


def render_side_panel(tracked_game: TrackedGame, session_accuracy: AccuracyCounter | None) -> Text:
    """Renders the game's status, the last prediction, the accuracy and the legend.

    The line for `session_accuracy` is omitted if that is None.
    """
    prediction_lines = _render_prediction(tracked_game.last_prediction)
    # Padding keeps the accuracy on the same screen line at every step.
    padding = [Text()] * (_PREDICTION_LINE_COUNT - len(prediction_lines))
    lines = [
        Text(format_status(tracked_game.game)),
        Text.assemble(f"at {tracked_game.game.position}  ", _render_last_event(tracked_game)),
        Text(),
        *prediction_lines,
        *padding,
        Text("Accuracy"),
        _render_accuracy("this game", tracked_game.accuracy),
    ]
    if session_accuracy is not None:
        lines.append(_render_accuracy("all games", session_accuracy))
    return Text("\n").join([*lines, Text(), *_render_legend()])


def _render_last_event(tracked_game: TrackedGame) -> Text:
    """Renders the game's outcome if it is over, and otherwise the percepts that the map does not show."""
    outcome = tracked_game.game.outcome
    if outcome == "died":
        return _DEATH_MESSAGES[tracked_game.map_renderer.hazards[0]]
    if outcome:
        return _OUTCOME_MESSAGES[outcome]
    return Text(", ".join(get_transient_percepts(tracked_game.game)), HIGHLIGHT_STYLE)


def _render_prediction(prediction: StepPrediction | None) -> list[Text]:
    if prediction is None:
        return [Text("The model guesses each move.", MUTED_STYLE)]
    prediction_line = Text(f"Guess  {prediction.predicted_action or 'none'}")
    if prediction.is_correct:
        prediction_line.append("  hit", SUCCESS_STYLE)
    elif prediction.predicted_action:
        prediction_line.append("  miss", ERROR_STYLE)
    lines = [Text(f"Move   {prediction.played_action}"), prediction_line]
    for action, probability in list(prediction.probabilities.items())[:_MAX_LISTED_ACTIONS]:
        bar = "━" * round(probability * _PROBABILITY_BAR_WIDTH)
        lines.append(Text(f" {action:<12}{probability:>4.0%} {bar}", MUTED_STYLE))
    return lines


def _render_accuracy(label: str, accuracy: AccuracyCounter) -> Text:
    percentage = f"{accuracy.correct_count / accuracy.total_count:.0%}" if accuracy.total_count else "-"
    counts = f"{accuracy.correct_count:,}/{accuracy.total_count:,}"
    return Text.assemble(f" {label:<12}", (f"{percentage:>4}", "bold"), f" {counts}")


def _render_mark(name: str) -> Text:
    mark = MARKS[name]
    return Text(mark.glyph, get_map_style(mark.colour))


def _render_legend() -> list[Text]:
    entries = [Text.assemble(_render_mark(name), (f" {name:<8}", MUTED_STYLE)) for name in MARKS]
    lines = [
        Text().join(line_entries) for line_entries in batched(entries, _LEGEND_ENTRIES_PER_LINE, strict=False)
    ]
    return lines[:_LEGEND_LINE_COUNT]


def render_untrusted_text(content: str, style: str = "") -> Text:
    """Renders `content`, which may include names and error messages, with its control characters escaped."""
    return Text(escape_control_characters(content), style)


def render_key_hints(hint_lines: list[keys.KeyHints]) -> Text:
    """Renders each element of `hint_lines` on one line, with the keys highlighted."""
    lines = []
    for hints in hint_lines:
        entries = [
            Text.assemble((key, HIGHLIGHT_STYLE), f" {description}") for key, description in hints.items()
        ]
        lines.append(Text("  ").join(entries))
    return Text("\n").join(lines)


def render_help_page(rules: Rules) -> Text:
    """Renders the goal, the scoring of `rules`, the map's marks and all the keys."""
    scoring = (
        f"Each pot of gold that you carry out earns {rules.gold_reward:,g}. An action costs "
        f"{rules.action_cost:,g}, a shot {rules.shot_cost:,g} and dying {rules.death_cost:,g}. "
        "A model guesses each of your moves and learns from it. Your clone is that model, playing."
    )
    mark_lines = [
        Text.assemble(_render_mark(name), f"  {description}")
        for name, description in _MARK_DESCRIPTIONS.items()
    ]
    game_hints = [
        keys.get_action_hints(rules),
        keys.GAME_OVER_HINTS | keys.MAP_SCROLL_HINTS,
        keys.GLOBAL_HINTS,
    ]
    lines = [
        Text(GOAL_MESSAGE, "bold"),
        Text(scoring),
        Text(),
        *mark_lines,
        Text(),
        render_key_hints(game_hints),
        Text("In a replay:"),
        render_key_hints([keys.REPLAY_HINTS, keys.EXIT_REPLAY_HINTS]),
    ]
    return Text("\n").join(lines)
