"""Tests of the rules by which a table is read, or its open options are asked for."""

import random
import warnings

import pytest

import wumpus_markov as wm
from tests.logs.test_inference import (
    ACTIONS,
    compute_time,
    format_cases,
    format_csv,
    list_episode_actions,
    read_with_proposed_call,
    reverse_rows,
    shuffle_rows,
)
from tests.samples import get_log_contents, ignore_warnings

pytestmark = ignore_warnings


def format_random_steps(header, build_cells, step_count=120):
    """Returns CSV text with 10 steps per episode. `build_cells` takes the episode, the action and an RNG."""
    rng = random.Random(0)
    return format_csv(header, [build_cells(step // 10, rng.choice("abc"), rng) for step in range(step_count)])


def list_open_options(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return list(wm.infer_schema(tmp_path / "log.csv", **options).questions)


# Given options are final.


@pytest.mark.parametrize("name", ["terminal", "done", "is_first", "run_id", "player", "game"])
def test_listed_feature_gets_no_other_role(read_log_text, name):
    text = format_random_steps(f"{name},action", lambda episode, action, rng: (rng.randrange(2), action))
    log = read_log_text(text, features=[name])
    assert (log.n_episodes, log.features, list(log.players)) == (1, [name], [None])
    model = wm.MarkovModel()
    model.learn(log)
    assert get_log_contents(read_log_text(text, like=model)) == get_log_contents(log)


def test_ignoring_column_keeps_one_that_differs_in_letter_case(read_log_text):
    text = format_random_steps("x,X,action", lambda episode, action, rng: (0, rng.randrange(2), action))
    assert read_log_text(text, ignore=["x"]).n_values == {"X": 2}


def test_given_episode_is_not_refused(read_log_text):
    text = format_cases("seed,episode,action", lambda case, step, action: (case // 5, case % 5, action))
    with pytest.warns(wm.WumpusWarning, match=r'unintended, pass episode=\["seed", "episode"\]'):
        assert read_log_text(text, episode="episode").n_episodes == 5


def test_listed_counter_that_runs_backward_is_only_a_warning(read_log_text):
    text = format_cases("game_id,turn,action", lambda case, step, action: (case, 4 - step, action))
    with pytest.warns(wm.WumpusWarning, match='order_by="turn"'):
        assert list_episode_actions(read_log_text(text, features=["turn"])) == [ACTIONS] * 30


# The documented layout.

AMBIGUOUS_COLUMNS = {
    "action_name": lambda action, rng: [action.upper() * 2],
    "step_reward": lambda action, rng: [rng.randrange(2)],
    "RoundWinner": lambda action, rng: [rng.randrange(2)],
    "task": lambda action, rng: [action],
    "key": lambda action, rng: [ord(action)],
    "is_a,is_b": lambda action, rng: [action == "a", action == "b"],
    "amount": lambda action, rng: [rng.randrange(9) if action == "a" else ""],
}


@pytest.mark.parametrize("names", AMBIGUOUS_COLUMNS)
def test_column_that_may_follow_from_action_is_asked_about(read_log_text, names):
    text = format_random_steps(
        f"game_id,wind,{names},action",
        lambda episode, action, rng: (
            episode,
            rng.choice("NS"),
            *AMBIGUOUS_COLUMNS[names](action, rng),
            action,
        ),
    )
    assert read_with_proposed_call(read_log_text, text).features == ["wind"]
    assert read_log_text(text, features=names.split(",")).features == names.split(",")
    assert read_log_text(text, ignore=names.split(",")).features == ["wind"]


def test_sound_features_are_not_asked_about(read_log_text):
    names = ["glitter", "prev_outcome", "opponent_action", "time_left"]
    text = format_random_steps(
        ",".join(["game_id", *names, "action"]),
        lambda episode, action, rng: (episode, action == "a", *rng.choices("012", k=3), action),
    )
    assert read_log_text(text).features == names


@pytest.mark.parametrize("name", ["game_result", "key", "card_number", "step"])
def test_written_log_is_read_without_question(read_log_text, tmp_path, name):
    cells = {
        "game_result": lambda step: step % 2,
        "key": lambda step: step,
        "card_number": lambda step: -step,
    }
    get_cell = cells.get(name, lambda step: step % 2)
    # This is the text that an earlier release wrote, without a `_format` column.
    log = read_log_text(
        format_cases(f"episode,{name},action", lambda case, step, action: (case, get_cell(step), action))
    )
    assert (log.features, list_episode_actions(log)) == ([name], [ACTIONS] * 30)
    log.write(tmp_path / "written.csv")
    with warnings.catch_warnings(action="error"):
        assert get_log_contents(wm.read_log(tmp_path / "written.csv")) == get_log_contents(log)


def test_ids_that_start_again_separate_episodes(read_log_text):
    text = format_cases("game_id,step,action", lambda case, step, action: (case % 15, step, action))
    assert list_episode_actions(read_log_text(text)) == [ACTIONS] * 30


@pytest.mark.parametrize(
    "text",
    [
        format_cases("game_id,turn,action", lambda case, step, action: (case % 15, step, action)),
        format_cases("game_id,step,action", lambda case, step, action: (case // 2, step, action)),
        format_cases("turn,action", lambda case, step, action: (step + 1, action)),
        format_cases("game_id,step,action", lambda case, step, action: (case % 1400, step, action), 1401),
    ],
    ids=["reused ids", "adjacent episodes", "no ids", "after the sample"],
)
def test_counter_that_starts_again_is_asked_about(read_log_text, text):
    log = read_with_proposed_call(read_log_text, text)
    assert set(log.lengths) == {4}
    assert read_log_text(text, counter="", order_by="").n_episodes < log.n_episodes


def test_counter_may_start_again_within_game(read_log_text):
    text = format_cases("game_id,shot_number,action", lambda case, step, action: (case // 2, step, action))
    assert read_log_text(text).n_episodes == 15


def test_column_of_subjects_is_asked_about(read_log_text):
    text = format_cases("subject,action", lambda case, step, action: (case, action), case_count=3)
    assert list_episode_actions(read_with_proposed_call(read_log_text, text)) == [ACTIONS] * 3


@pytest.mark.parametrize(
    "units", ["id,points,label\n", ",(m),\n", "Which game?,How far?,What next?\n{a},{b},{c}\n"]
)
def test_row_of_units_is_rejected(read_log_text, units):
    text = format_cases("episode,distance,action", lambda case, step, action: (case, step % 2, action))
    with pytest.raises(wm.LogError, match="units or descriptions"):
        read_log_text(text.replace("action\n", f"action\n{units}"))


def test_columns_of_one_name_must_be_identical(read_log_text):
    text = "side,action,side\n" + "ann,a,ann\n" * 6000
    assert list(read_log_text(text, player="side").players) == ["ann"]
    with pytest.raises(wm.LogError, match='line 6002: two columns are named "side"'):
        read_log_text(text + "ann,a,bo\n", player="side")


# Other tables.


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("case_id,room,activity", {}, ["action", "episode", "features"]),
        ("case_id,room,activity", {"features": ["room"]}, []),
        ("case_id,room,activity", {"ignore": ["room"]}, []),
        ("game_id,room,move", {"action": "move"}, ["episode", "features"]),
        ("game_id,room,move", {"action": "move", "features": []}, ["episode"]),
        ("episode,room,move", {"action": "move"}, ["features"]),
        ("who,room,move", {"action": "move", "player": "who", "after": ["room"]}, []),
    ],
)
def test_other_table_needs_options_unless_every_column_has_role(tmp_path, header, options, expected):
    text = format_cases(header, lambda case, step, action: (case, (case + step) % 3, action))
    assert list_open_options(tmp_path, text, **options) == expected


def test_flag_in_other_table_does_not_silently_cut_given_episodes(read_log_text):
    text = format_cases(
        "user,truncated,lang,kind", lambda case, step, action: (case, step == 1, "en", action)
    )
    options = {"action": "kind", "episode": "user", "features": []}
    with pytest.raises(wm.LogError, match='end="truncated"'):
        read_log_text(text, **options)
    assert read_log_text(text, **options, end="").n_episodes == 30


def test_proposal_withholds_column_that_nearly_equals_action(tmp_path):
    (tmp_path / "log.csv").write_text(
        format_random_steps(
            "game_id,side,code,choice",
            lambda episode, action, rng: (
                episode,
                rng.choice("LR"),
                ord(action) * (rng.random() > 0.02),
                action,
            ),
            step_count=400,
        )
    )
    schema = wm.infer_schema(tmp_path / "log.csv")
    assert (schema.action, schema.features) == ("choice", ["side"])


def test_round_is_not_proposed_as_episode(tmp_path):
    rows = [(f"p{player}", number, (number + player) % 3) for number in range(10) for player in range(6)]
    (tmp_path / "log.csv").write_text(format_csv("code,round_number,offer", rows))
    assert wm.infer_schema(tmp_path / "log.csv", action="offer").episode is None


def test_list_of_actions_in_one_cell_is_rejected(read_log_text):
    text = format_csv("game_id,moves", [(game, " ".join(ACTIONS * game)) for game in range(2, 9)])
    with pytest.raises(wm.LogError, match="from_sequences"):
        read_log_text(text, action="moves")


def test_action_is_proposed_beside_given_features(read_log_text):
    log = read_with_proposed_call(read_log_text, "episode,x,move\n1,0,a\n1,1,b\n", features=[])
    assert list(log.actions) == ["a", "b"]


def test_missing_header_is_named(read_log_text):
    with pytest.raises(wm.LogError, match="if the header is missing"):
        read_log_text("cam0.jpg,0.0,lob\ncam1.jpg,1.5,drive\ncam2.jpg,3.0,lob\n")


# Order.


@pytest.mark.parametrize(
    "name", ["shot_number", "turn", "tick", "timeframe", "EVENTNUM", "trial_index", "ball_round"]
)
@pytest.mark.parametrize("reorder", [reverse_rows, shuffle_rows])
def test_unordered_counter_is_asked_about(read_log_text, name, reorder):
    text = format_cases(f"game_id,{name},action", lambda case, step, action: (case, case + 3 * step, action))
    assert read_log_text(text).features == [name]
    log = read_with_proposed_call(read_log_text, reorder(text))
    assert (list_episode_actions(log), log.features) == ([ACTIONS] * 30, [])


def test_repeating_counter_that_only_decreases_is_asked_about(read_log_text):
    text = format_cases("game_id,at_bat_number,action", lambda case, step, action: (case, step // 2, action))
    assert list_episode_actions(read_with_proposed_call(read_log_text, reverse_rows(text))) == [ACTIONS] * 30


def test_descending_column_of_other_table_is_asked_about(tmp_path):
    for name, expected in [("stroke", ["order_by"]), ("strokes_left", [])]:
        text = format_cases(f"game_id,{name},shot", lambda case, step, action: (case, 4 - step, action))
        assert list_open_options(tmp_path, text, action="shot") == ["episode", "features", *expected]


def test_dates_that_rarely_change_do_not_confirm_reversed_rows(read_log_text):
    rows = [(1, f"2026-03-0{1 + step // 200}", ACTIONS[step % 4]) for step in range(1000)]
    log = read_with_proposed_call(read_log_text, reverse_rows(format_csv("game_id,date,action", rows)))
    assert list(log.actions) == ACTIONS * 250


def test_sorting_by_date_of_game_warns_about_reversed_rows(read_log_text):
    with pytest.warns(wm.WumpusWarning, match=r'order_by=\["date", "turn"\]'):
        read_log_text(
            format_cases(
                "game_id,date,turn,action",
                lambda case, step, action: (case, compute_time(case, 0), -step, action),
            ),
            order_by="date",
        )


def test_game_clock_is_not_proposed_as_sort_key(read_log_text):
    rows = [
        (game, f"{11 - step % 10}:{game:02}", ACTIONS[step % 4]) for game in range(3) for step in range(40)
    ]
    with pytest.raises(wm.LogError, match=r"(?s)either a countdown.*order_by=\.\.\."):
        read_log_text(format_csv("game_id,time,action", rows))


def test_row_number_does_not_confirm_order(read_log_text):
    text = format_cases(
        "line_number,case,time,action",
        lambda case, step, action: (4 * case + step, case, compute_time(case, -step), action),
    )
    assert list_episode_actions(read_with_proposed_call(read_log_text, text)) == [ACTIONS[::-1]] * 30


def test_unlisted_time_column_checks_order(read_log_text):
    text = format_cases(
        "who,began,x,kind", lambda case, step, action: (case, compute_time(case, -step), 0, action)
    )
    with pytest.raises(wm.LogError, match='order_by="began"'):
        read_log_text(text, action="kind", episode="who", features=[])


@pytest.mark.parametrize(
    "format_time", [str, lambda time: int(time.timestamp())], ids=["dates", "Unix times"]
)
def test_times_sort_rows_across_episodes(read_log_text, format_time):
    text = format_cases(
        "game_id,player,timestamp,action",
        lambda case, step, action: (case, "ann", format_time(compute_time(case, step)), action),
    )
    log = read_log_text(shuffle_rows(text), order_by="timestamp")
    assert get_log_contents(log) == get_log_contents(read_log_text(text))
    for by in ("episode", "each_player", "time"):
        assert set(get_log_contents(log.split(0.7, by=by)[1])["episode"]) == set(range(21, 30))


@pytest.mark.parametrize("step_minutes", [0, 1])
def test_episodes_listed_newest_first_are_asked_about(read_log_text, step_minutes):
    text = format_cases(
        "game_id,date,action",
        lambda case, step, action: (case, compute_time(-case, step * step_minutes), action),
    )
    log = read_with_proposed_call(read_log_text, text)
    assert (list_episode_actions(log), get_log_contents(log)["episode"][0]) == ([ACTIONS] * 30, 29)


@pytest.mark.parametrize("format_key", [str, lambda step: f"9:0{step}"], ids=["numbers", "times of day"])
def test_relative_keys_sort_only_within_games(read_log_text, format_key):
    text = format_cases("game_id,t,action", lambda case, step, action: (case, format_key(3 - step), action))
    assert get_log_contents(read_log_text(text, order_by="t"))["action"] == ACTIONS[::-1] * 30


@pytest.mark.parametrize("options", [{}, {"order_by": "step"}])
def test_split_by_time_refuses_log_that_is_not_sorted_by_time(read_log_text, options):
    text = format_cases(
        "game_id,step,time,action",
        lambda case, step, action: (case, step, compute_time(case * 7 % 30, step), action),
    )
    with pytest.raises(wm.ArgumentError, match='order_by="time"'):
        read_log_text(text, **options).split(by="time")


# Rows without an action, end columns and opponents.

SCREENS_CSV = """session_id,screen,reward,choice
,welcome,,
1,cross,,
1,pick,1,f
1,feedback,,null
1,pick,0,j
2,cross,,NA
2,pick,1,j
2,goodbye,,
"""


@pytest.mark.parametrize("batch_size", [1, 2, 9])
def test_skips_rows_without_action(read_log_text, tmp_path, batch_size):
    options = {"action": "choice", "episode": "session_id", "features": [], "after": ["reward"]}
    assert "missing_action" in list_open_options(tmp_path, SCREENS_CSV, **options)
    log = read_log_text(SCREENS_CSV, **options, missing_action="skip")
    assert (list_episode_actions(log), list(log.source_rows)) == ([["f", "j"], ["j"]], [2, 4, 6])
    assert get_log_contents(log)["prev_reward"] == [None, 1, None]
    batches = list(
        wm.read_batches(tmp_path / "log.csv", batch_size=batch_size, **options, missing_action="skip")
    )
    assert get_log_contents(wm.Log.concat(batches)) == get_log_contents(log)
    assert [row for batch in batches for row in batch.source_rows] == [2, 4, 6]


def test_row_without_action_suggests_skipping(read_log_text):
    with pytest.raises(wm.LogError, match=r'line 2 has no action.*missing_action="skip"'):
        read_log_text("x,action\n1,\n2,a\n")
    with pytest.raises(wm.LogError, match="no row has an action"):
        read_log_text("x,action\n1,\n2,\n", missing_action="skip")


def test_skipping_keeps_end_flag_of_row_without_action(read_log_text):
    log = read_log_text("action,done\na,0\n,0\nb,0\n,1\n,0\nc,1\n", missing_action="skip")
    assert list_episode_actions(log) == [["a", "b"], ["c"]]


@pytest.mark.parametrize("marks", [["ace", "net"], [0, 1], ["NA", "x"]], ids=str)
def test_filled_cells_end_episodes(read_log_text, marks):
    text = format_cases(
        "action,ending", lambda case, step, action: (action, marks[case % 2] if step == 3 else "")
    )
    assert read_log_text(text, end="ending").n_episodes == (15 if "NA" in marks else 30)


def test_end_column_that_is_always_filled_must_hold_flags(read_log_text):
    with pytest.raises(wm.LogError, match='marks episode boundaries, but holds "running"'):
        read_log_text("action,status\na,running\nb,over\n", end="status")


RALLIES_CSV = "rally,player,action\n1,ann,serve\n1,bo,lob\n2,bo,serve\n1,ann,smash\n1,ann,drop\n2,cy,net\n"


def test_opponent_feature_holds_latest_earlier_row_of_other_player(read_log_text, tmp_path):
    log = read_log_text(RALLIES_CSV, episode="rally", opponent=["action"])
    assert get_log_contents(log)["opponent_action"] == [None, "serve", None, "lob", "lob", "serve"]
    model = wm.MarkovModel()
    model.learn(log)
    model.save(tmp_path / "m.wm")
    model = wm.load(tmp_path / "m.wm")
    log.write(tmp_path / "written.csv")
    for reread_log in (
        read_log_text(RALLIES_CSV, like=model),
        read_log_text(RALLIES_CSV, schema=log.schema),
        wm.read_log(tmp_path / "written.csv", like=model),
    ):
        assert get_log_contents(reread_log) == get_log_contents(log)


@pytest.mark.parametrize("sort_key", [lambda row: row[1], lambda row: row[2]], ids=["by round", "by player"])
def test_opponent_feature_hides_simultaneous_move(read_log_text, sort_key):
    rows = [(1, number, player, f"{player}{number}") for number in range(3) for player in "ab"]
    text = format_csv("game_id,round,player,action", sorted(rows, key=sort_key))
    log = read_with_proposed_call(read_log_text, text, opponent=["action"])
    assert get_log_contents(log)["opponent_action"] == [None, None, "b0", "a0", "b1", "a1"]


def test_end_mark_of_one_player_ends_game_for_all(read_log_text):
    rows = [
        (1, "ab"[(rally + shot) % 2], f"shot{shot}", "out" if shot == 2 + rally % 2 else "")
        for rally in range(6)
        for shot in range(3 + rally % 2)
    ]
    log = read_log_text(format_csv("match_id,player,action,ending", rows), end="ending", opponent=["action"])
    expected = [f"shot{int(shot[-1]) - 1}" if shot != "shot0" else None for _, _, shot, _ in rows]
    assert (log.n_episodes, get_log_contents(log)["opponent_action"]) == (12, expected)


def test_opponent_feature_needs_players(read_log_text):
    with pytest.raises(wm.LogError, match="needs players; name their column with player="):
        read_log_text("episode,action\n1,a\n", opponent=["action"])
    with pytest.raises(wm.LogError, match="no game has two players"):
        read_log_text("episode,player,action\n1a,ann,x\n1b,bo,y\n", opponent=["action"])


# Columns that are empty in the sample.


def create_late_frame(name, get_cell):
    rng = random.Random(0)
    actions = rng.choices("abc", k=5400)
    return {name: [None] * 5100 + [get_cell(action, rng) for action in actions[5100:]], "action": actions}


def test_late_column_of_numbers_is_measurement():
    frame = create_late_frame("speed", lambda action, rng: "NA" if rng.random() < 0.05 else str(rng.random()))
    log = wm.Log.from_frame(frame)
    assert log.measurements == ["speed"]
    assert get_log_contents(log) == get_log_contents(wm.Log.from_frame(frame, schema=log.schema))


def test_late_copy_of_action_is_asked_about():
    with pytest.raises(wm.LogError, match=r'(?s)features=\[\].*a function of the action: "key"'):
        wm.Log.from_frame(create_late_frame("key", lambda action, rng: ord(action)))


def test_late_column_of_other_table_is_asked_about():
    frame = create_late_frame("amount", lambda action, rng: rng.randrange(3))
    with pytest.raises(wm.LogError, match="features="):
        wm.Log.from_frame({"amount": frame["amount"], "activity": frame["action"]})


def test_late_marks_end_episodes():
    assert (
        wm.Log.from_frame(create_late_frame("ending", lambda action, rng: "out"), end="ending").n_episodes
        == 300
    )


def test_late_column_of_times_is_excluded():
    frame = create_late_frame("closed", lambda action, rng: f"2026-03-0{rng.randrange(1, 9)}")
    assert wm.Log.from_frame(frame).left_out == {"closed": "a time"}


def test_from_episodes_rejects_components_with_same_name():
    with pytest.raises(wm.LogError, match="two observation components with the feature name 'x'"):
        wm.Log.from_episodes([{"observations": {"observation": {"x": [1, 2]}, "x": [8, 9]}, "actions": [0]}])
