"""Tests of the terminal game, which press keys through Textual's pilot and inspect the screen and the log."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main
from wumpus_markov.play import app as app_module
from wumpus_markov.play import play
from wumpus_markov.play import replay as replay_module
from wumpus_markov.play.app import WumpusApp
from wumpus_markov.play.keys import map_keys_to_actions
from wumpus_markov.play.session import Session

SCRIPT_DIRECTORY = Path(__file__).parent / "scripts"
EMPTY_WORLD = wm.World(3, 3, pits=0, obstacles=0, wumpuses=0, gold=0)
SIDE_PANEL_WIDTH = 33


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "games.csv"


@pytest.fixture
def board_path(tmp_path):
    path = tmp_path / "board.txt"
    path.write_text("size 4 wumpus 2 1 gold 2 3")
    return path


@pytest.fixture(autouse=True)
def _disabled_replay_timer(monkeypatch):
    monkeypatch.setattr(app_module, "_REPLAY_STEP_SECONDS", 1e6)


def create_session(log_path, **options):
    return Session(log_path, **{"model": wm.MarkovModel(), "world": EMPTY_WORLD, **options})


def capture_screens(session, *inputs, size=(80, 24), **app_options):
    """Runs the app, and returns the text of the screen after each of `inputs`.

    An input is a list of keys to press, or a function that is called with the app.
    """

    async def run_app():
        app = WumpusApp(session, **app_options)
        screens = []
        async with app.run_test(size=size) as pilot:
            for keys_or_function in inputs:
                if callable(keys_or_function):
                    keys_or_function(app)
                else:
                    await pilot.press(*keys_or_function)
                await pilot.pause()
                screens.append("\n".join(strip.text for strip in app.screen._compositor.render_strips()))
        return screens

    return asyncio.run(run_app())


def finish_game(session, *actions):
    """Plays `actions` and then climbs out, which saves the game, and starts the next game."""
    for action in (*actions, "climb"):
        session.play_action(action)
    session.start_next_game()


def get_rows(log):
    return log.to_frame("polars").to_dicts()


@pytest.mark.parametrize("preset", ["paper", "holder", "uci"])
def test_saves_same_log_as_simulation_for_same_actions(log_path, preset):
    rules = wm.Rules(preset, max_steps=8)
    expected_log = wm.simulate(1, rules=rules, seed=3)
    session = create_session(log_path, world=None, rules=rules, seed=3)
    key_by_action = {action: key for key, action in map_keys_to_actions(session.rules).items()}
    assert sorted(key_by_action) == sorted(session.rules.actions)
    [screen] = capture_screens(session, [key_by_action[action] for action in expected_log.actions])
    assert get_rows(wm.read_log(log_path)) == get_rows(expected_log)
    assert "Saved to games.csv" in screen


def test_shows_prediction_and_accuracy_after_each_action(log_path):
    initial_screen, unpredicted_screen, correct_screen, incorrect_screen = capture_screens(
        create_session(log_path), [], ["right"], ["left", "c", "up", "enter", "right"], ["up"]
    )
    # One question mark is the hint for the help key, and the others are unvisited cells.
    assert initial_screen.count(" ? ") == 9
    assert unpredicted_screen.count(" ? ") == 8
    assert "Goal: find gold" in initial_screen
    assert "Guess  none" in unpredicted_screen
    assert "game 1 of seed 0" in correct_screen
    assert "Guess  move_right  hit" in correct_screen
    assert "Guess  move_left  miss" in incorrect_screen
    assert "this game    50% 1/2" in incorrect_screen
    assert "all games    20% 1/5" in incorrect_screen
    assert wm.read_log(log_path).n_episodes == 1


def test_hides_board_until_game_is_over(log_path):
    world = wm.World(3, 3, pits=1, obstacles=0, wumpuses=0, gold=0)
    initial_screen, final_screen = capture_screens(create_session(log_path, world=world), [], ["up"])
    # The legend contains one "P".
    assert initial_screen.count("P ") == 1
    assert final_screen.count("P ") == 9
    assert "Fell into a pit." in final_screen


def test_restores_model_and_accuracy_from_log(log_path):
    first_session = create_session(log_path, player="ann")
    for actions in (["move_up", "move_down"], ["move_up", "sit", "move_down"], ["grab"]):
        finish_game(first_session, *actions)
    second_session = create_session(log_path, player="ann")
    assert second_session.current_game.game_number == 3
    assert second_session.accuracy == first_session.accuracy
    assert second_session.model.table().rows() == first_session.model.table().rows()


def test_appends_games_to_simulated_log(log_path):
    wm.simulate(5).write(log_path)
    original_content = log_path.read_bytes()
    finish_game(create_session(log_path))
    assert log_path.read_bytes().startswith(original_content)
    finish_game(create_session(log_path, player="bo"))
    assert wm.read_log(log_path).players.tolist() == [None] * 6 + ["bo"]


def test_keeps_games_of_two_sessions_with_same_file(log_path):
    first_session = create_session(log_path)
    second_session = create_session(log_path)
    finish_game(first_session, "sit")
    finish_game(second_session, "grab")
    saved_actions = [list(episode.actions) for episode in wm.read_log(log_path).episodes]
    assert saved_actions == [["sit", "climb"], ["grab", "climb"]]


@pytest.mark.parametrize("player", ["[red]ann[/b]", '=SUM(1,"2")', "007", "a\x1b[2Jb"])
def test_treats_player_name_as_literal_text(log_path, player):
    [screen] = capture_screens(create_session(log_path, player=player), ["c"])
    assert player.replace("\x1b", "\\x1b") + ": game 0" in screen
    finish_game(create_session(log_path, player=player))
    assert wm.read_log(log_path).players.tolist() == [player, player]


def test_preserves_file_and_retries_after_failed_save(log_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError("the disk is full")

    session = create_session(log_path)
    finish_game(session)
    original_content = log_path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        [screen] = capture_screens(session, ["c", "enter"])
    assert "the disk is full" in screen
    assert log_path.read_bytes() == original_content
    assert list(log_path.parent.iterdir()) == [log_path]
    finish_game(session)
    assert wm.read_log(log_path).n_episodes == 3
    assert session.save_error is None


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: "name,price\ntea,3\n", "not a log of games"),
        (lambda text: "\0\xff\xfe", "not a log of games"),
        (lambda text: text.replace("breeze", "wind"), "lacks the feature 'breeze'"),
        (lambda text: text.replace("_outcome", "_notes"), "has the column '_notes'"),
        (lambda text: text.replace("climb", "dance"), "has the action 'dance'"),
        (lambda text: text + "1,0,0\n", "games.csv: line 4"),
    ],
)
def test_rejects_incompatible_file_without_modifying_it(log_path, corrupt_text, expected_message):
    finish_game(create_session(log_path))
    content = corrupt_text(log_path.read_text()).encode("latin-1")
    log_path.write_bytes(content)
    with pytest.raises(wm.LogError, match=expected_message):
        create_session(log_path)
    assert log_path.read_bytes() == content


def test_treats_empty_file_as_new_log(log_path):
    log_path.touch()
    finish_game(create_session(log_path))
    assert wm.read_log(log_path).n_episodes == 1


def test_rejects_invalid_options_before_app_starts(log_path):
    with pytest.raises(wm.ArgumentError, match="plain CSV"):
        create_session(log_path.with_suffix(".parquet"))
    with pytest.raises(wm.ArgumentError, match="feature 'facing'"):
        create_session(log_path, model=wm.MarkovModel(features=["facing"]))
    with pytest.raises(wm.ArgumentError, match="choose from clone, explorer"):
        WumpusApp(create_session(log_path), watch="wizard")
    with pytest.raises(wm.ArgumentError, match="play first"):
        WumpusApp(create_session(log_path), watch="clone")


@pytest.mark.usefixtures("capsys")
def test_rejects_redirected_streams(log_path):
    with pytest.raises(wm.ArgumentError, match="needs a terminal"):
        play(log_path, model=wm.MarkovModel())
    assert not log_path.exists()


def test_reports_missing_textual_extra():
    command = [sys.executable, SCRIPT_DIRECTORY / "play_without_textual.py"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "MissingExtraError: the optional package textual" in process.stderr


def test_replays_simulated_game_without_learning(log_path):
    expected_log = wm.simulate(14, agent="gambler", seed=2, world=EMPTY_WORLD)
    session = create_session(log_path, seed=2)
    histories = []
    inputs = {
        "advanced": WumpusApp.advance_replay,
        "paused": ["space"],
        "advanced while paused": WumpusApp.advance_replay,
        "stepped": ["right", "right", "left"],
        "last step": ["end"],
        "history recorded": lambda app: histories.append(app.visible_game.game.history),
        "game 12": ["1", "2", "enter", "space"],
        "next game": ["n"],
        "next agent": ["b"],
        "exited": ["escape"],
    }
    captured_screens = capture_screens(session, *inputs.values(), watch="gambler", game_number=5)
    screens = dict(zip(inputs, captured_screens, strict=True))
    lengths = expected_log.lengths
    assert f"Watching gambler: game 5 of seed 2, paper rules, step 1 of {lengths[5]}" in screens["advanced"]
    assert "step 1 of" in screens["advanced while paused"]
    assert "step 2 of" in screens["stepped"]
    assert f"score {expected_log.scores[5]:,.0f}," in screens["last step"]
    assert histories == [expected_log.episodes[5].actions.tolist()]
    assert f"game 12 of seed 2, paper rules, step 0 of {lengths[12]}, paused" in screens["game 12"]
    assert "gambler: game 13" in screens["next game"]
    assert "random: game 13" in screens["next agent"]
    assert "You: game 0" in screens["exited"]
    assert session.model.n_steps == 0
    assert not log_path.exists()


def test_replays_clone_with_learned_actions(log_path):
    untrained_screen, _, replay_screen, resumed_screen = capture_screens(
        create_session(log_path), ["v"], ["up", "down", "c", "enter", "right"], ["v", "end"], ["escape"]
    )
    assert "play first" in untrained_screen
    assert "Watching clone: game 0 of seed 0, paper rules, step 3 of 3" in replay_screen
    assert "Out, with no gold." in replay_screen
    assert "Move   move_right" in resumed_screen


def test_scrolls_large_map_to_player(log_path):
    session = create_session(log_path, world=wm.World(64, 64, pits=0, obstacles=0, wumpuses=0, gold=0))

    def cross_board(app):
        for action in ["move_up", "move_right"] * 62:
            session.play_action(action)

    initial_screen, _, corner_screen, scrolled_screen = capture_screens(
        session, [], cross_board, ["up", "right"], ["shift+down", "shift+down"]
    )
    assert "│   @   │" in initial_screen
    assert "  1 │" in initial_screen
    assert "│   @   │" in corner_screen
    assert "at (64, 64)" in corner_screen
    assert "│   @   │" not in scrolled_screen


def test_keeps_all_games_of_concurrent_processes(log_path):
    players = ["ann", "bob", "cat"]
    game_count = 30
    processes = [
        subprocess.Popen(
            [sys.executable, SCRIPT_DIRECTORY / "save_games.py", log_path, player, str(game_count)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for player in players
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    for process in processes:
        process.communicate()
    assert sorted(wm.read_log(log_path).players) == sorted(players * game_count)
    assert list(log_path.parent.iterdir()) == [log_path]


def test_shows_and_closes_help_without_playing_action(log_path):
    session = create_session(log_path, rules=wm.Rules(death_cost=77))
    help_screen, game_screen = capture_screens(session, ["question_mark"], ["c"])
    for expected_text in ["Goal:", "dying 77", "a breeze: a pit", "w a s d", "esc play"]:
        assert expected_text in help_screen
    assert "Accuracy" in game_screen
    assert session.current_game.game.history == []


def test_plays_board_file_and_shows_cause_of_death(log_path, board_path):
    [screen] = capture_screens(create_session(log_path, world=None, boards=board_path), ["right"])
    assert "game 0 on board.txt" in screen
    assert "Eaten by a wumpus." in screen


@pytest.mark.parametrize(
    ("board_side", "terminal_size", "expected_cell_width"),
    [(5, (80, 24), 7), (5, (120, 30), 10), (5, (200, 60), 19), (8, (80, 24), 4)],
)
def test_scales_map_to_terminal_size(log_path, board_side, terminal_size, expected_cell_width):
    board = wm.Board(board_side, board_side, pits=[(1, 2)], wumpuses=[(2, 1)])
    [screen] = capture_screens(create_session(log_path, world=None, boards=board), [], size=terminal_size)
    map_width = terminal_size[0] - SIDE_PANEL_WIDTH
    # The slice omits the heading, the status line and the two lines of hints.
    map_text = "\n".join(line[:map_width] for line in screen.splitlines()[1:-3])
    expected_counts = {"@": 1, "s": 1, "b": 1, "?": board_side**2 - 1, "┼": (board_side + 1) ** 2}
    assert {glyph: map_text.count(glyph) for glyph in expected_counts} == expected_counts
    assert len(map_text.split("┼")[1]) == expected_cell_width


def test_replays_python_agent_and_shows_its_exception(log_path):
    def fail_on_move(state):
        return "move_up" if state["adj_down"] == "unknown" else 1 / 0

    initial_screen, final_screen, next_agent_screen, full_cycle_screen = capture_screens(
        create_session(log_path), [], ["end"], ["b"], ["b"] * 4, watch=fail_on_move
    )
    assert "fail_on_move: game 0" in initial_screen
    assert "Forfeited: ZeroDivisionError" in final_screen
    assert "Watching explorer" in next_agent_screen
    assert "fail_on_move: game 0" in full_cycle_screen


@pytest.mark.skipif(os.name != "posix", reason="the timeout uses SIGALRM")
def test_forfeits_agent_after_timeout(log_path, monkeypatch):
    def loop_forever(state):
        while True:
            pass

    monkeypatch.setattr(replay_module, "_AGENT_TIMEOUT_SECONDS", 0.05)
    [screen] = capture_screens(create_session(log_path), [], watch=loop_forever)
    assert "still playing after" in screen


def test_passes_board_and_agent_from_command_line(log_path, board_path, monkeypatch):
    play_options = {}
    monkeypatch.chdir(log_path.parent)
    monkeypatch.setattr("wumpus_markov.play.play", lambda log, **options: play_options.update(options))
    shutil.copy(SCRIPT_DIRECTORY / "climbing_agent.py", "agent.py")
    assert main(["play", "--board", board_path.name, "--watch", "agent.py"]) == 0
    session = create_session(log_path, world=None, boards=play_options["boards"])
    [screen] = capture_screens(session, ["end"], watch=play_options["watch"])
    assert "Watching agent.py: game 0 on board.txt, paper rules, step 1 of 1" in screen
