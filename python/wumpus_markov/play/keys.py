"""The keys that play actions, and the key hints that the screen shows."""

from ..wumpus.world import Rules

type KeyHints = dict[str, str]
"""A description of each key or group of keys, in display order."""

HELP_KEYS = ("question_mark", "h", "f1")

GAME_OVER_HINTS: KeyHints = {"enter": "next game"}
REPLAY_HINTS: KeyHints = {
    "space": "pause",
    "left right": "step",
    "n p": "next, previous",
    "0-9 enter": "go to game",
}
EXIT_REPLAY_HINTS: KeyHints = {"esc": "play"}
GLOBAL_HINTS: KeyHints = {"v": "watch clone", "b": "watch agents", "?": "help", "q": "quit"}
MAP_SCROLL_HINTS: KeyHints = {"shift+arrows": "scroll a large map"}
HELP_PAGE_HINTS: KeyHints = {"up down": "scroll", "any other key": "back", "q": "quit"}

_PAPER_ACTION_HINTS: KeyHints = {
    "arrows": "move",
    "w a s d": "shoot",
    "g": "grab",
    "c": "climb",
    "space": "sit",
}
_TEXTBOOK_ACTION_HINTS: KeyHints = {
    "up": "forward",
    "left right": "turn",
    "s": "shoot",
    "g": "grab",
    "c": "climb",
}

# The actions of all the rule presets. No preset has two actions with the same key.
_KEY_BY_ACTION = {
    "move_up": "up",
    "move_down": "down",
    "move_left": "left",
    "move_right": "right",
    "forward": "up",
    "turn_left": "left",
    "turn_right": "right",
    "shoot_up": "w",
    "shoot_left": "a",
    "shoot_down": "s",
    "shoot_right": "d",
    "shoot": "s",
    "grab": "g",
    "climb": "c",
    "sit": "space",
}


def map_keys_to_actions(rules: Rules) -> dict[str, str]:
    """Returns the action that each key plays under `rules`."""
    return {_KEY_BY_ACTION[action]: action for action in rules.actions}


def get_action_hints(rules: Rules) -> KeyHints:
    """Returns the hints for the keys that play the actions of `rules`."""
    return _TEXTBOOK_ACTION_HINTS if "forward" in rules.actions else _PAPER_ACTION_HINTS
