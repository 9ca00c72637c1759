"""Belief features: in simulations, single games, Gymnasium and recorded logs."""

import pickle
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import wumpus_markov as wm
from wumpus_markov.gym import WumpusEnv

RULE_NAMES = ["paper", "holder", "uci"]
WORLD = wm.World(9, 6, pits=0.04, obstacles=0.1, wumpuses=3, gold=2)
PERCEPTS = ["stench", "breeze", "glitter", "bump", "scream"]


def get_rows(log):
    return log.to_frame("polars").rows(named=True)


def get_states(log):
    return [{name: str(row[name]) for name in log.features} for row in get_rows(log)]


def format_state(state):
    return {name: str(value) for name, value in state.items()}


def simulate_games(rule_name, games=30, **options):
    rules = wm.Rules(rule_name, arrows=3, max_steps=150)
    return wm.simulate(
        games, **{"agent": "gambler", "slip": 0.2, "world": WORLD, "rules": rules} | options
    ), rules


def play_script(board, rules, actions):
    game = wm.Game(board, rules=rules, extra_features=["belief"])
    for action in actions.split():
        game.step(action)
    return game.state


@pytest.mark.parametrize("rule_name", RULE_NAMES)
def test_recorded_values_equal_simulated_and_live_values(rule_name, tmp_path):
    simulated_log, rules = simulate_games(rule_name, extra_features=["belief"])
    plain_log, _ = simulate_games(rule_name)
    plain_log.write(tmp_path / "games.csv")
    recorded_log = wm.add_belief_features(wm.read_log(tmp_path / "games.csv"), rules)
    assert get_rows(recorded_log) == get_rows(simulated_log)
    assert get_rows(simulated_log.select(plain_log.features)) == get_rows(plain_log)

    game = wm.Game(WORLD, rules=rules, extra_features=["belief"])
    environment = WumpusEnv(world=WORLD, rules=rules, extra_features=["belief"])
    for game_number, episode in enumerate(simulated_log.episodes):
        game.restart(number=game_number)
        observation, _ = environment.reset(options={"seed": 0, "game": game_number})
        states = [game.state]
        for action in episode.actions:
            game.step(action)
            observation, *_ = environment.step(environment.actions.index(action))
            assert environment.observation_space.contains(observation)
            assert environment.state(observation) == game.state
            states.append(game.state)
        assert list(map(format_state, states)) == get_states(episode)
    assert pickle.loads(pickle.dumps(game)).state == game.state


@pytest.mark.parametrize("rule_name", RULE_NAMES)
def test_python_agent_receives_the_logged_values_despite_slips(rule_name):
    received_states = []

    def follow_plan(state):
        received_states.append(format_state(state))
        move = state["plan_gambler"]
        if move in ("grab", "climb"):
            return move
        if rule_name == "paper":
            return f"move_{move}"
        return {"ahead": "forward", "right": "turn_right"}.get(move, "turn_left")

    log, _ = simulate_games(rule_name, agent=follow_plan, extra_features=["belief"])
    assert received_states == [
        state for state, row in zip(get_states(log), get_rows(log), strict=True) if row["action"]
    ]


@pytest.mark.parametrize("model_class", [wm.MarkovModel, wm.TreeModel, wm.MixtureModel])
@pytest.mark.parametrize("rule_name", ["paper", "uci"])
def test_model_plays_what_it_predicts_from_the_logged_values(model_class, rule_name):
    training_log, _ = simulate_games(rule_name, slip=0, extra_features=["belief"])
    model = model_class()
    model.learn(training_log)
    options = {"agent": model, "slip": 0, "seed": 1, "policy": "greedy"}
    clone_log, _ = simulate_games(rule_name, extra_features=["belief"], **options)
    assert model.evaluate(clone_log).accuracy == 1
    assert list(simulate_games(rule_name, **options)[0].actions) == list(clone_log.actions)


@pytest.mark.parametrize("rule_name", RULE_NAMES)
def test_values_do_not_depend_on_unseen_cells_or_the_board_size(rule_name):
    log, rules = simulate_games(rule_name, extra_features=["belief"], slip=0.05)
    changed_cell_count = 0
    for game_number, episode in enumerate(log.episodes):
        game = wm.Game(WORLD, rules=rules, number=game_number)
        board = game.board
        seen_cells = set()
        for action in [None, *episode.actions]:
            if action:
                game.step(action)
            x, y = game.position
            seen_cells |= {(x, y), (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}
            if action and action.startswith("shoot"):
                seen_cells |= {(x, row) for row in range(20)} | {(column, y) for column in range(20)}
        # The board grows if its right wall is unseen, and every unseen cell gets a pit and a wumpus.
        width = board.width + 3 * all(x <= board.width for x, _ in seen_cells)
        all_cells = {(x, y) for x in range(1, width + 1) for y in range(1, board.height + 1)}
        unseen_cells = sorted(all_cells - seen_cells)
        changed_cell_count += len(unseen_cells)
        items = {
            name: [cell for cell in getattr(board, name) if cell in seen_cells]
            + (unseen_cells if name in ("pits", "wumpuses") else [])
            for name in ("pits", "wumpuses", "gold", "obstacles")
        }
        other_game = wm.Game(replace(board, width=width, **items), rules=rules, extra_features=["belief"])
        states = [other_game.state]
        for action in episode.actions:
            other_game.step(action)
            states.append(other_game.state)
        assert list(map(format_state, states)) == get_states(episode)
    assert changed_cell_count > 300


def test_deduces_hazards_in_the_textbook_example():
    board = wm.Board(4, 4, pits=[(3, 1), (3, 3), (4, 4)], wumpuses=[(1, 3)], gold=[(2, 3)])
    at_breeze = play_script(board, "holder", "forward")
    assert [at_breeze[f"cell_{side}"] for side in ("ahead", "left", "right", "behind")] == [
        "possible_pit",
        "possible_pit",
        "blocked",
        "visited",
    ]
    assert (at_breeze["to_safe"], at_breeze["plan_retreat"]) == ("behind", "behind")
    at_stench = play_script(board, "holder", "forward turn_left turn_left forward turn_right forward")
    assert (at_stench["cell_ahead"], at_stench["cell_right"]) == ("likely_wumpus", "safe")
    assert (at_stench["to_wumpus"], at_stench["to_safe"], at_stench["to_exit"]) == (
        "ahead",
        "right",
        "behind",
    )


def test_a_scream_does_not_prove_a_cell_safe():
    board = wm.Board(4, 4, wumpuses=[(2, 1), (1, 2)])
    state = play_script(board, "uci", "shoot")
    assert (state["cell_left"], state["to_safe"]) == ("likely_safe", "nowhere")
    assert (state["has_arrow"], state["has_killed"]) == (0, 1)
    # Under the paper's rules, the remaining stench shows the second wumpus.
    assert play_script(board, "paper", "shoot_right")["cell_up"] == "likely_wumpus"


def test_assumes_a_wall_until_an_obstacle_is_proved():
    actions = "forward forward turn_left forward turn_right"
    board = wm.Board(4, 4, obstacles=[(3, 1)])
    assert play_script(board, "uci", actions)["cell_ahead"] == "likely_blocked"
    assert play_script(board, "uci", f"{actions} forward")["cell_left"] == "safe"


def test_tracks_a_player_across_the_largest_board():
    state = play_script(wm.Board(250, 250), "paper", "move_up " * 250 + "move_right " * 250)
    assert (state["cell_right"], state["cell_down"], state["to_exit"]) == ("blocked", "safe", "left")


def test_log_does_not_depend_on_the_thread_count():
    logs = [wm.simulate(6000, extra_features=["belief"], threads=threads) for threads in (1, 3)]
    assert logs[0].to_frame("polars").equals(logs[1].to_frame("polars"))


def test_selects_single_belief_features_and_adds_only_missing_ones():
    log = wm.simulate(20, extra_features=["to_exit", "position"])
    assert log.features[-3:] == ["x", "y", "to_exit"]
    full_log = wm.simulate(20, extra_features=["position", "belief"])
    assert get_states(wm.add_belief_features(log)) == get_states(full_log)
    assert get_rows(wm.add_belief_features(full_log)) == get_rows(full_log)


def test_varies_belief_features_in_a_study():
    study = wm.replicate(
        seeds=2, games=300, alphas=[50], agent="gambler", vary={"extra_features": [[], ["belief"]]}
    )
    plain_row, belief_row = study.baselines().rows()
    assert belief_row["n_states"] > plain_row["n_states"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("rule_name", ["paper", "uci"])
def test_written_belief_log_reads_back(suffix, rule_name, tmp_path):
    log = wm.simulate(100, agent="cautious", rules=rule_name, extra_features=["belief"])
    log.write(tmp_path / f"games.{suffix}")
    assert get_rows(wm.read_log(tmp_path / f"games.{suffix}")) == get_rows(log)


def test_keeps_players_measurements_and_interleaved_order():
    log = wm.simulate(100, rules="uci", agent="gambler", extra_features=["belief"])
    frame = log.to_frame("pandas").dropna(subset="action")
    frame = frame.assign(step=frame.groupby("episode").cumcount(), player="ann", speed=np.sin(frame.index))
    frame = frame.sort_values("step", kind="stable").astype(dict.fromkeys(PERCEPTS, bool))
    frame = frame[["episode", "player", "action", *PERCEPTS, "speed", *log.features[9:]]]
    expected_log = wm.Log.from_frame(frame)
    actual_log = wm.add_belief_features(wm.Log.from_frame(frame.drop(columns=log.features[9:])), "uci")
    assert actual_log.measurements == ["speed"]
    assert get_rows(actual_log) == get_rows(expected_log)
    assert list(wm.TreeModel().learn(actual_log).hits) == list(wm.TreeModel().learn(expected_log).hits)


def create_log(actions, **columns):
    table = {name: [0] * len(actions) for name in PERCEPTS} | columns
    return wm.Log.from_frame(
        table | {"episode": ["a"] * len(actions), "action": actions}, features=list(table)
    )


@pytest.mark.parametrize(
    ("create_bad_log", "rules", "message"),
    [
        (lambda: wm.simulate(5).select(["stench", "glitter", "bump"]), "paper", 'lacks "breeze", "scream"'),
        (
            lambda: wm.simulate(5, rules="uci"),
            "paper",
            "not an action under the paper rules; pass the rules=",
        ),
        (lambda: create_log(["grab", "grab"], bump=["no", "yes"]), "uci", '"bump" has the value "no"'),
        (
            lambda: create_log(["move_left", "grab"]),
            "paper",
            'step 1 of episode "a", the move leaves the board',
        ),
        (lambda: create_log(["forward"] * 260), "uci", "step 250 of"),
        (
            lambda: create_log(["forward", "grab"], x=[1, 3], y=[1, 1]),
            "uci",
            "has x=3, y=1, but .* lead to x=2, y=1",
        ),
    ],
)
def test_rejects_a_log_that_is_not_of_complete_games(create_bad_log, rules, message):
    with pytest.raises(wm.LogError, match=message):
        wm.add_belief_features(create_bad_log(), rules)


def test_environment_with_belief_features_passes_gymnasiums_checker():
    from gymnasium.utils.env_checker import check_env

    environment_id = next(name for name in gymnasium.registry if "Wumpus" in name)
    check_env(gymnasium.make(environment_id, extra_features=["belief"]).unwrapped, skip_render_check=True)
