"""Hints are rendered in the syntax of Python or of the command line."""

import pickle

import pytest

import wumpus_markov as wm
from wumpus_markov.errors import Diagnostic, Option


@pytest.mark.parametrize(
    ("option", "python_text", "command_line_text"),
    [
        (Option("order_by"), "order_by=", "--order-by"),
        (Option("rounds", 0), "rounds=0", "--rounds 0"),
        (Option("end", ""), 'end=""', '--end ""'),
        (Option("ignore", ["a b", "é"]), 'ignore=["a b", "é"]', '--ignore "a b,é"'),
    ],
)
def test_renders_an_option_in_both_syntaxes(option, python_text, command_line_text):
    diagnostic = Diagnostic("cause", t"pass {option} for {1234:,} rows")
    assert diagnostic.render("python") == f"cause; pass {python_text} for 1,234 rows"
    assert diagnostic.render("command_line") == f"cause; pass {command_line_text} for 1,234 rows"


def test_does_not_interpret_user_text_as_an_option():
    user_text = "\0bins=\0--bins\0"
    diagnostic = Diagnostic(user_text, t"remove {user_text}")
    assert diagnostic.render("command_line") == str(diagnostic) == f"{user_text}; remove {user_text}"


def test_keeps_the_structured_hint_of_a_rust_error_through_pickling():
    with pytest.raises(wm.ArgumentError, match=r"column with player=$") as caught:
        wm.simulate(5).split(by="player")
    restored = pickle.loads(pickle.dumps(caught.value))
    assert restored.diagnostic.render("command_line").endswith("column with --player")
