"""Tests of the inference of column roles, episode boundaries and row order."""

import json
import random
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

pytestmark = ignore_warnings

ACTIONS = ["grind", "boil", "pour", "sip"]


def format_csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def format_cases(header, build_row, case_count=30):
    """Returns CSV text in which each case takes `ACTIONS`. `build_row` takes a case, step and action."""
    rows = [
        build_row(case, step, action) for case in range(case_count) for step, action in enumerate(ACTIONS)
    ]
    return format_csv(header, rows)


def compute_time(case, step):
    return datetime(2026, 3, 1, 7) + timedelta(hours=case, minutes=step)


def shuffle_rows(text):
    header, *rows = text.splitlines()
    random.Random(0).shuffle(rows)
    return "\n".join([header, *rows])


def reverse_rows(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


def list_episode_actions(log):
    return [list(episode.actions) for episode in log.episodes]


def read_with_proposed_call(read_log_text, text, **options):
    """Asserts that reading fails, and evaluates the call with which the error ends."""
    with pytest.raises(wm.LogError) as error:
        read_log_text(text, **options)
    return eval(str(error.value).splitlines()[-1])


# Tables of 30 episodes that each take `ACTIONS`, with different conventions for marking the episodes.
ORDERED_TABLES = {
    "XES": format_cases(
        "case:concept:name,concept:name,time:timestamp",
        lambda case, step, action: (case, action, compute_time(case, step)),
    ),
    "event log": format_cases("Case ID,Activity", lambda case, step, action: (case, action)),
    "camel case": format_cases("sessionId,eventName", lambda case, step, action: (case, action)),
    "is_done": format_cases("action,is_done", lambda case, step, action: (action, step == 3)),
    "is_first": format_cases("is_first,action", lambda case, step, action: (int(step == 0), action)),
    "timeouts": format_cases(
        "actions,terminals,timeouts",
        lambda case, step, action: (action, int(step == 3) * (case % 2), int(step == 3) * (1 - case % 2)),
    ),
    "reused ids": format_cases(
        "episode,action,done", lambda case, step, action: (case % 2, action, int(step == 3))
    ),
    "a flag for the whole episode": format_cases(
        "episode,action,truncated", lambda case, step, action: (case, action, case % 2)
    ),
    "a ball game's timeouts": format_cases(
        "game_id,action,timeout", lambda case, step, action: (case, action, int(step == 1))
    ),
    "a counter": format_cases("tick,action", lambda case, step, action: (step * 5, action)),
    "a time that starts again": format_cases("time,action", lambda case, step, action: (step / 2, action)),
    "sessions of users": format_cases(
        "user_id,session_id,action", lambda case, step, action: (f"u{case // 3}", case % 3, action)
    ),
    "users alone": format_cases("userId,event", lambda case, step, action: (case, action)),
    "a case with several users": format_cases(
        "case_id,user_id,action", lambda case, step, action: (case, step % 2, action)
    ),
    "runs": format_cases("run_id,episode,action", lambda case, step, action: (case // 5, case % 5, action)),
    "games of runs": format_cases(
        "run_id,game,action", lambda case, step, action: (case // 5, case % 5, action)
    ),
    "matches of one game": format_cases(
        "game_id,match_id,action", lambda case, step, action: (7, case, action)
    ),
    "past midnight": format_cases(
        "case,time,action", lambda case, step, action: (case, f"{(22 + step) % 24}:00", action)
    ),
    "a day for each step": format_cases(
        "case,action,date", lambda case, step, action: (case, action, f"2026-03-0{1 + step // 2}")
    ),
    "one of two times in order": format_cases(
        "case,action,start,end",
        lambda case, step, action: (case, action, compute_time(case, step), compute_time(case, 9 - step)),
    ),
}


@pytest.mark.parametrize("text", ORDERED_TABLES.values(), ids=ORDERED_TABLES)
def test_infers_same_episodes_in_batches_and_after_writing(read_log_text, tmp_path, text):
    log = read_log_text(text)
    assert list_episode_actions(log) == [ACTIONS] * 30
    for batch_size in (1, 7):
        batches = wm.read_batches(tmp_path / "log.csv", batch_size=batch_size)
        assert get_log_contents(wm.Log.concat(batches)) == get_log_contents(log)
    log.write(tmp_path / "again.csv")
    assert get_log_contents(wm.read_log(tmp_path / "again.csv")) == get_log_contents(log)


def test_options_override_inference(read_log_text):
    assert read_log_text(ORDERED_TABLES["reused ids"], end="").n_episodes == 2
    assert read_log_text(ORDERED_TABLES["runs"], ignore=["run_id"]).n_episodes == 5
    assert read_log_text(ORDERED_TABLES["a counter"], episode="").n_episodes == 1
    assert read_log_text(ORDERED_TABLES["sessions of users"], player="", ignore=["user_id"]).n_episodes == 3
    assert (
        read_log_text(
            format_cases("action,over", lambda case, step, action: (action, step == 3)), end="over"
        ).n_episodes
        == 30
    )


def test_accepts_final_state_after_end_flag(read_log_text):
    log = read_log_text("episode,x,action,done\n1,0,a,0\n1,1,b,1\n1,2,,0\n1,0,a,1\n1,1,,1\n")
    assert (list(log.lengths), get_log_contents(log)["episode"]) == ([2, 1], ["1", "1", "1", "1#2", "1#2"])


@pytest.mark.parametrize("batch_size", [1, 2, 3])
def test_batch_may_start_with_final_state_after_end_flag(read_log_text, tmp_path, batch_size):
    log = read_log_text("x,action,done,_score\n0,a,0,5\n1,b,1,\n2,,0,\n0,a,1,7\n")
    assert get_log_contents(
        wm.Log.concat(wm.read_batches(tmp_path / "log.csv", batch_size=batch_size))
    ) == get_log_contents(log)


def test_reused_episode_ids_suggest_scope_column(read_log_text):
    text = format_cases("seed,episode,action", lambda case, step, action: (case // 5, case % 5, action))
    assert list_episode_actions(read_with_proposed_call(read_log_text, text)) == [ACTIONS] * 30


def test_separates_interleaved_environments(read_log_text):
    rows = [(env, ACTIONS[step % 4], int(step % 4 == 3)) for step in range(8) for env in range(3)]
    assert list_episode_actions(read_log_text(format_csv("env_id,action,done", rows))) == [ACTIONS] * 6


def test_suggests_case_id_of_interleaved_event_log(read_log_text):
    text = format_csv("customer_id,activity", [(case, name) for name in ACTIONS for case in range(30)])
    assert list_episode_actions(read_with_proposed_call(read_log_text, text)) == [ACTIONS] * 30


def test_keeps_game_clock_as_feature(read_log_text):
    log = read_log_text(
        format_cases(
            "game_id,time,action", lambda case, step, action: (case, 900 - step * (1 + case % 2), action)
        )
    )
    assert (list_episode_actions(log), log.features) == ([ACTIONS] * 30, ["time"])


def test_rejects_gap_in_player_column(read_log_text):
    with pytest.raises(wm.LogError, match="line 3: the player is empty"):
        read_log_text("episode,player,action\n1,kim,a\n1,,b\n")


def test_reads_named_index_as_column():
    frame = pd.DataFrame({"case_id": [5, 5, 6], "action": list("abc")}).set_index("case_id")
    assert list(wm.Log.from_frame(frame).lengths) == [2, 1]


# Tables of the same 30 episodes, whose rows are out of order.
UNORDERED_TABLES = {
    "shuffled": shuffle_rows(ORDERED_TABLES["XES"]),
    "Unix times": reverse_rows(
        format_cases(
            "episode,saved_at,action", lambda case, step, action: (case, 1.8e9 + case * 9 + step, action)
        )
    ),
    "the start comes second": shuffle_rows(
        format_cases(
            "case,action,end_time,start_time",
            lambda case, step, action: (case, action, compute_time(case, 9 - step), compute_time(case, step)),
        )
    ),
    "numbered steps": shuffle_rows(
        format_cases("episode,step,action", lambda case, step, action: (case, step, action))
    ),
    "equal days": reverse_rows(ORDERED_TABLES["a day for each step"]),
    "flags": reverse_rows(
        format_cases(
            "episode,time,action,done",
            lambda case, step, action: (case, compute_time(case, step), action, int(step == 3)),
        )
    ),
    "flags alone": shuffle_rows(
        format_cases(
            "time,action,done", lambda case, step, action: (compute_time(case, step), action, int(step == 3))
        )
    ),
    "American": shuffle_rows(
        format_cases(
            "case,when,action",
            lambda case, step, action: (
                case,
                f"3/{case + 1}/2026 {(11 + step - 1) % 12 + 1}:00 {'PA'[step == 0]}M",
                action,
            ),
        )
    ),
}


@pytest.mark.parametrize("text", UNORDERED_TABLES.values(), ids=UNORDERED_TABLES)
def test_unordered_rows_suggest_working_order_by(read_log_text, tmp_path, text):
    log = read_with_proposed_call(read_log_text, text)
    assert (list_episode_actions(log), log.features) == ([ACTIONS] * 30, [])
    assert len(read_log_text(text, order_by="")) == 120
    with pytest.raises(wm.NotStreamableError):
        list(wm.read_batches(tmp_path / "log.csv", batch_size=50))


def test_tolerates_few_backward_steps(read_log_text):
    text = format_cases(
        "case,action,time",
        lambda case, step, action: (case, action, compute_time(case, step - 9 * ((case, step) == (7, 2)))),
        case_count=40,
    )
    assert list_episode_actions(read_log_text(text)) == [ACTIONS] * 40


def test_splits_at_flags_before_sorting_restarting_counter(read_log_text):
    text = format_cases(
        "episode,step,action,done", lambda case, step, action: (0, step, action, int(step == 3))
    )
    assert list_episode_actions(read_log_text(text, order_by="step")) == [ACTIONS] * 30


@pytest.mark.parametrize(
    "times",
    [
        ["2026-10-25T02:50:00+02:00", "2026-10-25T02:10:00+01:00", "2026-10-25T01:20:00Z"],
        ["2026-01-05T09:00:00", "2026-01-05 09:00:00.05", "2026-01-05 09:00:00.5"],
        ["30.01.2026 9:05", "01.02.2026 08:00", "01.02.2026 10:00"],
        ["01/30/2026", "02/01/2026", "01/02/2027"],
        ["5 Dec 2025", "4 January 2026", "03-Apr-2026 10:00"],
        ["9:59", "10:00", "1:00 PM"],
        ["1800000000000000001", "1800000000000000002", "1800000000000000003"],
        ["-2", "0.5", "10"],
        ["t9", "t10", "t11"],
    ],
    ids=lambda times: times[0],
)
def test_sorts_time_formats_chronologically(read_log_text, times):
    rows = list(zip(times, "abc", strict=True))
    assert list_episode_actions(
        read_log_text(format_csv("t,action", [rows[1], rows[2], rows[0]]), order_by="t")
    ) == [list("abc")]


def test_sorts_typed_timestamps_chronologically(tmp_path):
    instants = [
        datetime(2026, 10, 25, 0, 50, tzinfo=UTC) + timedelta(minutes=20 * rank) for rank in (2, 0, 1)
    ]
    zoned = pa.array(instants, pa.timestamp("us", "Europe/Berlin"))
    for times in (zoned, pa.array([3, 1, 2], pa.timestamp("ns"))):
        frame = pa.table({"time": times, "action": list("cab")})
        pl.from_arrow(frame).write_parquet(tmp_path / "log.parquet")
        logs = [
            wm.Log.from_frame(source, order_by="time")
            for source in (frame, frame.to_pandas(), pl.from_arrow(frame))
        ]
        logs.append(wm.read_log(tmp_path / "log.parquet", order_by="time"))
        assert list(map(list_episode_actions, logs)) == [[list("abc")]] * 4


def test_ambiguous_times_suggest_time_format(read_log_text):
    text = "t,action\n03/04/2026 10:00,april\n04/03/2026 10:00,march\n"
    assert list_episode_actions(read_log_text(text, order_by="t", time_format="%d/%m/%Y %H:%M")) == [
        ["march", "april"]
    ]
    with pytest.raises(wm.LogError, match="day is first"):
        read_log_text(text, order_by="t")
    with pytest.raises(
        wm.LogError, match=r'line 2: cannot parse the sort key "Feb".*order_by=.*time_format='
    ):
        read_log_text("t,action\nFeb,b\nJan,a\n", order_by="t")
    assert list_episode_actions(
        read_log_text("t,action\nFeb,b\nJan,a\n", order_by="t", time_format="%b")
    ) == [["a", "b"]]
    with pytest.raises(wm.LogError, match="cannot be checked"):
        read_log_text("timestamp,action\n2026w5d1,b\n2026w4d1,a\n")


def test_proposes_no_leak_or_time_as_feature(read_log_text):
    features = ["prev_reward", "lastAction", "opponent_move", "time_left", "duration", "cohort"]
    excluded = ["move_name", "step.reward", "newState_x", "hp_next", "task", "due", "seen_at"]
    rng = random.Random(0)
    rows = []
    for row in range(40):
        move = rng.choice("ab")
        feature_cells = [*rng.choices("012", k=5), "2026-03"]
        excluded_cells = [*rng.choices("012", k=4), move, "2026-03-01", row]
        rows.append((row // 10, move, *feature_cells, *excluded_cells))
    text = format_csv(",".join(["episode", "move", *features, *excluded]), rows)
    assert read_with_proposed_call(read_log_text, text, action="move").features == features


@pytest.mark.parametrize(
    ("header", "hint"),
    [
        ("case,command,timestamp", 'action="command"'),
        ("case,page,timestamp", 'action="page"'),
        ("page,shelf,timestamp", r"action=\.\.\."),
        ("last_move,shelf,timestamp", r"action=\.\.\."),
    ],
)
def test_suggests_action_column_only_with_evidence(read_log_text, header, hint):
    with pytest.raises(wm.LogError, match=hint):
        read_log_text(
            format_cases(header, lambda case, step, action: (case, action, compute_time(case, step)))
        )


def test_normalizes_number_notations(read_log_text):
    assert read_log_text("action\n2.000000e+00\n2.0000\n2\n5.0e-01\n0.5\n").action_counts == {
        "2": 3,
        "0.5": 2,
    }
    for text in ("hp;action\n7,5;a\n1,25;a\nNA;a\n", "hp,action\n7.5,a\n1.25,a\nnull,a\n"):
        assert get_log_contents(read_log_text(text, bins={"hp": [5]}))["hp"] == [">= 5", "< 5", None]
    assert list(read_log_text("episode,action\n1,3\n1,NA\n2,4\n").lengths) == [1, 1]


def test_parses_thousands_separators_with_decimal_commas(read_log_text):
    assert list(read_log_text("action;x\n1.200;a\n2,5;a\n1 000,25;a\n").actions) == ["1200", "2.5", "1000.25"]
    assert list(read_log_text("action;x\n1.25;a\n1,200;a\n").actions) == ["1.25", "1200"]


def test_rejects_totals_row(read_log_text):
    with pytest.raises(wm.LogError, match="line 3 is a row of totals"):
        read_log_text("episode,hp,action\n1,5,a\nTotal,5,\n")


def test_missing_value_labels_survive_writing(tmp_path):
    log = wm.Log.from_sequences([[1, "NA", 2], ["null"]])
    log.write(tmp_path / "log.csv")
    assert list_episode_actions(wm.read_log(tmp_path / "log.csv")) == [["1", "NA", "2"], ["null"]]


def test_step_that_equals_header_survives_writing(tmp_path):
    wm.Log.from_frame({"episode": ["episode"], "action": ["action"]}).write(tmp_path / "log.csv")
    assert list_episode_actions(wm.read_log(tmp_path / "log.csv")) == [["action"]]


def test_computes_quantiles_from_full_table(read_log_text, tmp_path):
    text = format_csv("hp,action", [(hp, "a") for hp in range(20_000)])
    for log in (
        read_log_text(text, bins={"hp": 2}),
        wm.Log.from_frame(pd.read_csv(tmp_path / "log.csv").astype({"hp": float}), bins={"hp": 2}),
    ):
        assert get_log_contents(log)["hp"] == ["< 10000"] * 10_000 + [">= 10000"] * 10_000
    with pytest.raises(wm.NotStreamableError, match="quantiles"):
        wm.read_batches(tmp_path / "log.csv", bins={"hp": 2})


def test_classifies_initially_empty_column_from_all_rows():
    empty_head = [None] * 6000
    frame = {
        "blank": empty_head + [None] * 200,
        "boss": empty_head + [1, 2] * 100,
        "note": empty_head + [f"n{row}" for row in range(200)],
    }
    frame |= {"x": [row * 7919 % 6200 / 7 for row in range(6200)], "action": ["a"] * 6200}
    log = wm.Log.from_frame(frame)
    assert (log.features, log.left_out) == (["boss", "x"], {"note": "nearly unique", "blank": "empty"})
    assert get_log_contents(log)["x"] == frame["x"]
    with pytest.raises(wm.NotStreamableError, match='"boss" was excluded as empty'):
        list(wm.read_batches(frame, batch_size=1000))
    assert next(wm.read_batches(frame, ignore=["boss", "note"])).features == ["x"]


def test_combines_several_columns_for_one_role(read_log_text):
    text = "match,set,day,n,pad,fire\n1,1,2,1,up,1.0\n1,1,1,2,up,0\n1,2,1,1,down,true\n1,2,1,2,,\n"
    log = read_log_text(text, action=["pad", "fire"], episode=["match", "set"], order_by=["day", "n"])
    assert (list_episode_actions(log), log.features) == ([["(up, 0)", "(up, 1)"], ["(down, True)"]], [])


def test_validates_only_selected_columns(read_log_text, tmp_path):
    assert read_log_text("action,x,z,z\na,0,1,1\n", features=["x"]).features == ["x"]
    assert read_log_text("action,x,z,z\na,0,1,1\n", ignore=["z"]).features == ["x"]
    pl.DataFrame({"shot": [b"\xff\xd8"], "action": ["a"]}).write_parquet(tmp_path / "log.parquet")
    for options in ({"ignore": ["shot"]}, {"features": []}):
        assert len(wm.read_log(tmp_path / "log.parquet", **options)) == 1


def generate_card_games():
    """Returns 600 steps in which the player always plays the lowest of four cards."""
    rng = random.Random(0)
    rows = []
    for step in range(600):
        hand = sorted(rng.sample(range(12), 4))
        rows.append({"episode": step // 10, "suit": rng.randrange(2), "hand": hand, "action": hand[0]})
    return rows


@pytest.mark.parametrize(
    "create_model", [wm.MarkovModel, wm.TreeModel, wm.MixtureModel, wm.IPAM, wm.LongestMatch]
)
def test_legal_column_matches_live_legal_argument(create_model):
    rows = generate_card_games()
    live_model = create_model()
    predictions = []
    for start in range(0, 600, 10):
        with live_model.episode() as episode:
            for row in rows[start : start + 10]:
                predictions.append(episode.predict({"suit": row["suit"]}, legal=row["hand"]))
                episode.observe({"suit": row["suit"]}, row["action"])
    log = wm.Log.from_frame(pl.DataFrame(rows), legal="hand")
    result = create_model().learn(log, top_k=1)
    assert (list(result.predictions), result.top_k_accuracy) == (predictions, result.accuracy)
    assert (
        result.accuracy
        > create_model().learn(wm.Log.from_frame(pl.DataFrame(rows), ignore="hand")).accuracy + 0.1
    )


@pytest.mark.parametrize(
    "format_hand",
    [
        str,
        lambda hand: " ".join(map(str, hand)),
        lambda hand: "|".join(map(str, hand)),
        lambda hand: str([str(card) for card in hand]),
        lambda hand: [card in hand for card in range(12)],
        lambda hand: f"[{' '.join('1.' if card in hand else '0.' for card in range(12))}]",
    ],
)
def test_legal_action_notations_survive_writing(format_hand, tmp_path):
    rows = generate_card_games()
    expected_log = wm.Log.from_frame(pd.DataFrame(rows), legal="hand")
    log = wm.Log.from_frame(
        pd.DataFrame([row | {"hand": format_hand(row["hand"])} for row in rows]), legal="hand"
    )
    wm.Log.concat(log.split(0.5)).write(tmp_path / "log.csv")
    assert get_log_contents(wm.read_log(tmp_path / "log.csv")) == get_log_contents(expected_log)
    assert get_log_contents(expected_log)["_legal"][0] == json.dumps(
        list(map(str, rows[0]["hand"])), separators=",:"
    )


def test_rejects_legal_column_without_the_actions():
    with pytest.raises(wm.LogError, match="most actions are not among"):
        wm.Log.from_frame({"moves": ["x y"] * 3, "action": list("abc")}, legal="moves")


def test_model_stores_read_options(read_log_text, tmp_path):
    text = shuffle_rows(
        format_cases("who,n,café", lambda case, step, action: (f"p{case}", step, action))
    ).encode("cp1252")
    model = wm.MarkovModel()
    model.learn(read_log_text(text, episode="who", order_by="n", action="café", encoding="cp1252"))
    model.save(tmp_path / "m.wm")
    model = wm.load(tmp_path / "m.wm")
    assert model.evaluate(read_log_text(text, like=model)).accuracy == 1
    assert list_episode_actions(read_log_text(ORDERED_TABLES["event log"], like=model)) == [ACTIONS] * 30
    with pytest.raises(wm.LogError, match='with the episode column "who"'):
        read_log_text("action\ngrind\n", like=model)
