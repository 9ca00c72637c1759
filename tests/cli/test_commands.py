"""Each command gives the same result as the Python API, and reports errors in one line."""

import json
from pathlib import Path
from typing import get_type_hints

import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents
from wumpus_markov.cli import main
from wumpus_markov.cli.app import COMMANDS
from wumpus_markov.cli.command import get_option_groups


@pytest.fixture
def run_command(capsys):
    """A function that runs a command line, and returns its stderr on failure, or else its stdout or JSON."""
    wm.simulate(300).write("games.csv")

    def run_and_capture(command_line, expected_status=0):
        assert main(command_line.split()) == expected_status
        stdout, stderr = capsys.readouterr()
        if expected_status:
            return stderr
        return json.loads(stdout) if "--json" in command_line else stdout

    return run_and_capture


def test_paper_writes_report_and_matches_reproduce(run_command):
    assert "(15.56%)" in run_command("paper --out results")
    assert {"report.html", "table1.csv", "graph1.png"} <= {path.name for path in Path("results").iterdir()}
    assert "Merging reduces the training data needed" in Path("results/report.html").read_text()
    assert run_command("paper --seeds 3 --json") == wm.reproduce(seeds=3).to_dict()


def test_simulate_writes_the_simulated_log(run_command):
    summary = run_command("simulate --games 40 --agent gambler --width 7 --seed 2 --out games.csv.gz --json")
    expected = wm.simulate(40, agent="gambler", world=wm.World(width=7), seed=2)
    assert get_log_contents(wm.read_log("games.csv.gz")) == get_log_contents(expected)
    assert summary["steps"] == len(expected)


def test_simulate_lists_games_of_python_agent_on_board_file(run_command):
    Path("board.txt").write_text("size 4 wumpus 1 3 gold 2 3")
    [game] = run_command("simulate --agent climbing.py:act --rules holder --boards board.txt --json")[
        "listed"
    ]
    assert (game["board"], game["outcome"], game["score"]) == ("board.txt", "left", -1)


def test_learn_resume_predict_and_show_match_markov_model(run_command):
    log = wm.read_log("games.csv")
    model = wm.MarkovModel(merge=wm.RareMerge(alpha=70, threshold=2), arcs=True)
    fields = run_command("learn games.csv --alpha 70 --threshold 2 --arcs --save model.wm --json")
    assert fields == model.learn(log).to_dict()

    second_log = wm.simulate(100, seed=1)
    second_log.write("second.csv")
    fields = run_command("learn second.csv --resume model.wm --save model.wm --top-k 2 --json")
    assert fields == model.learn(second_log, top_k=2).to_dict()

    assert run_command("predict model.wm games.csv --out steps.csv --json") == model.evaluate(log).to_dict()
    assert len(Path("steps.csv").read_text().splitlines()) == len(log) + 1

    fields = run_command("show model.wm --dot model.dot --export-json model.js --json")
    assert fields["n_steps"] == len(log) + len(second_log)
    assert Path("model.dot").read_text().startswith("digraph")


def test_predict_and_show_explain_saved_tree(run_command):
    run_command("learn games.csv --features glitter --model tree --save tree.wm")
    assert run_command("predict tree.wm --state glitter=1 --previous move_up --json")["action"] == "grab"
    assert "then grab" in run_command("show tree.wm")


def test_learn_reads_unstreamable_log_in_full(run_command):
    Path("interleaved.csv").write_text("episode,action\n1,a\n2,b\n1,a\n")
    expected = wm.MarkovModel().learn(wm.read_log("interleaved.csv"))
    assert run_command("learn interleaved.csv --json") == expected.to_dict()


def test_learn_warns_once_when_file_is_read_twice(capsys):
    # The first batch is learned, with its warnings, before the last row returns to an earlier episode.
    rows = "".join(f"{row_index // 1000},a,0\n" for row_index in [*range(500_000), 0])
    Path("interleaved.csv").write_text("episode,action,reward\n0,A,0\n" + rows)
    assert main(["learn", "interleaved.csv"]) == 0
    excluded_column_warning, similar_labels_warning = capsys.readouterr().err.splitlines()
    assert "--after" in excluded_column_warning
    assert "--features" in excluded_column_warning
    assert "two labels" in similar_labels_warning


def test_error_hint_renders_flags_and_preserves_user_text(run_command):
    Path("unusual.csv").write_text("bins=x,move\n1,a\n")
    error_text = run_command("learn unusual.csv", expected_status=2)
    assert '--action "move"' in error_text
    assert 'The columns are "bins=x", "move".' in error_text


def test_result_hint_renders_flag_or_keyword(run_command):
    Path("ids.csv").write_text("n,action\n" + "".join(f"{row_index},a\n" for row_index in range(200)))
    assert 'try --ignore "n"' in run_command("learn ids.csv --features n")
    assert 'try ignore=["n"]' in str(wm.MarkovModel().learn(wm.read_log("ids.csv", features="n")))


def test_sweep_matches_python_api(run_command):
    grid = wm.sweep(wm.read_log("games.csv"), alphas=[20, 40, 60], thresholds=[1, 5])
    fields = run_command("sweep games.csv --alphas 20:60:20 --thresholds 1,5 --json")
    assert fields["correct"] == grid.correct.tolist()
    assert (
        run_command("sweep --seeds 3 --games 100 --alphas 50 --agents explorer,gambler --json")["n_seeds"]
        == 3
    )


@pytest.mark.filterwarnings("ignore::wumpus_markov.WumpusWarning")
def test_sweep_studies_models_along_varied_axis(run_command):
    models = [
        wm.MarkovModel(merge=wm.RareMerge(alpha=20, threshold=4)),
        wm.MarkovModel(merge=wm.BestFirstMerge(max_states=250)),
        wm.TreeModel(max_states=20),
        wm.IPAM(),
    ]
    expected = wm.replicate(seeds=[1], games=200, models=models, vary={"slip": [0, 0.1]})
    command_line = (
        "sweep --seeds 2 --games 200 --vary slip=0,0.1 "
        "--model markov:alpha=20,threshold=4,markov:max_states=250 --model tree:max_states=20,ipam"
    )
    fields = run_command(f"{command_line} --by-seed --json --out rows.csv")
    assert [
        row["correct"] for row in fields["by_seed"] if row["seed"] == 1
    ] == expected.correct.ravel().tolist()
    assert [recommendation["slip"] for recommendation in fields["best_by_games"]] == [0, 0.1]
    assert len(Path("rows.csv").read_text().splitlines()) == 1 + 2 * 2 * 4
    assert run_command(f"{command_line} --sel slip=0.1").count("within a loss of") == 1


def test_sweep_reports_held_out_metrics(run_command):
    fields = run_command("sweep --games 100 --alphas 50 --test-games 30 --json")
    expected = wm.replicate(seeds=1, games=100, alphas=[50], test_games=30)
    assert fields["held_out"] == expected.held_out.to_dict()
    assert "cross-validation" in run_command("sweep games.csv --alphas 50 --json")["evidence"]


def test_compare_recommends_model(run_command):
    assert "Use markov" in run_command("compare games.csv --models markov,ipam --out comparison.html")


def test_imitate_matches_python_api(run_command):
    expected = wm.imitate(model=wm.MarkovModel(), games=80)
    assert run_command("imitate --model markov --games 80 --json") == expected.to_dict()


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("learn missing.csv", "missing.csv: No such file"),
        ("learn games.csv --alpha 0 --threshold 1", "alpha is 0"),
        ("learn games.csv --model ipam --history 2", "--history does not apply"),
        ("learn games.csv --action move", '"move"'),
        ("learn games.csv --save games.csv", "also an input"),
        ("learn games.csv --resume games.csv", "not a wumpus_markov model"),
        ("simulate --games many", "Invalid value for '--games'"),
        ("simulate --agent nobody --out games.csv", "'nobody' is unknown"),
        ("sweep --alphas 1-5", "--alphas has '1-5'"),
    ],
)
def test_error_is_one_line_and_preserves_files(run_command, command_line, message):
    original_content = Path("games.csv").read_bytes()
    [error_line] = run_command(command_line, expected_status=2).splitlines()
    assert message in error_line
    assert Path("games.csv").read_bytes() == original_content


def test_memory_error_is_one_line(run_command):
    [error_line] = run_command("simulate --agent out_of_memory.py:act", expected_status=2).splitlines()
    assert "not enough memory; use" in error_line


def test_prints_version(run_command):
    assert run_command("--version") == f"wumpus-markov {wm.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_complete_grouped_and_fits_terminal(run_command, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert COMMANDS[command].__doc__ in " ".join(run_command("--help").split())
    help_text = run_command(f"{command} --help")
    assert max(map(len, help_text.splitlines())) <= 80
    assert max(section.count("\n  --") for section in help_text.split("\n\n")) <= 16
    for group_class in get_option_groups(COMMANDS[command]):
        for annotation in get_type_hints(group_class.__init__, include_extras=True).values():
            for declaration in getattr(annotation, "__metadata__", ()):
                assert "".join(declaration.help.split()) in "".join(help_text.split())
