"""A shortened list or value in a message says that it is shortened."""

import pytest

import wumpus_markov as wm
from wumpus_markov._abbreviation import format_list, format_value
from wumpus_markov.cli import main


def test_marks_only_what_was_shortened():
    assert [format_list("abc", count) for count in (2, 3)] == ["a, b and 1 more", "a, b, c"]
    assert [format_value("abc", length) for length in (4, 5)] == ["'abc...", "'abc'"]


def test_warning_counts_unlisted_alphas():
    with pytest.warns(wm.WumpusWarning, match=r"alpha 100, .* and \d+ more never merged"):
        wm.sweep(wm.simulate(20), alphas=range(100, 200))


def test_errors_count_unlisted_labels_and_mark_long_values():
    log = wm.simulate(100)
    with pytest.raises(wm.ArgumentError, match="25 and 15 more"):
        wm.sweep(log, alphas=range(1, 41)).sel(alpha=99)
    with pytest.raises(wm.ArgumentError, match=r"invalid episode index \[.*\.\.\. \("):
        log.episodes[list(range(1000))]


@pytest.mark.parametrize(
    ("model", "expected"), [(wm.MarkovModel(), "busiest nodes (2 of "), (wm.TreeModel(), " more rules")]
)
def test_show_counts_unlisted_actions_nodes_and_rules(model, expected, tmp_path, capsys):
    model.learn(wm.Log.from_sequences([[f"a{index}" for index in range(40)] * 50]))
    model.save(tmp_path / "model.wm")
    assert main(["show", str(tmp_path / "model.wm"), "--top", "2"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "a29 and 10 more" in output
    assert expected in output
