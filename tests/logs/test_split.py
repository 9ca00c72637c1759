"""Tests of `Log.split`: complete games, chronological cuts and shuffling."""

import pytest

import wumpus_markov as wm

PLAYERS = ("ann", "bo")
# The game, player and step of each row, for 10 games in which both players take 5 steps.
GAME_LAYOUTS = {
    "alternating": [(game, player, step) for game in range(10) for step in range(5) for player in PLAYERS],
    "by game": [(game, player, step) for game in range(10) for player in PLAYERS for step in range(5)],
    "by player": [(game, player, step) for player in PLAYERS for game in range(10) for step in range(5)],
}


def create_log(rows):
    episodes, players, actions = zip(*rows, strict=True)
    return wm.Log.from_frame({"episode": episodes, "player": players, "action": actions})


def list_games(log, rows):
    return sorted({rows[row][0] for row in log.source_rows})


@pytest.mark.parametrize("rows", GAME_LAYOUTS.values(), ids=GAME_LAYOUTS)
@pytest.mark.parametrize("by", ["episode", "each_player"])
def test_game_stays_in_one_part(rows, by):
    parts = create_log(rows).split(0.65, by=by)
    assert [list_games(part, rows) for part in parts] == [list(range(7)), [7, 8, 9]]


def test_session_numbers_of_different_players_are_not_games():
    session_counts = {"ann": 4, "bo": 2, "cy": 10}
    rows = [(session, player, "a") for player, count in session_counts.items() for session in range(count)]
    training_log, _ = create_log(rows).split(0.5, by="each_player")
    assert list(training_log.players) == ["ann"] * 2 + ["bo"] + ["cy"] * 5


@pytest.mark.parametrize("rows", GAME_LAYOUTS.values(), ids=GAME_LAYOUTS)
def test_shuffled_split_depends_only_on_seed(rows):
    log = create_log(rows)

    def split_games(**options):
        training_games, test_games = (list_games(part, rows) for part in log.split(shuffle=True, **options))
        assert (len(training_games), sorted(training_games + test_games)) == (7, list(range(10)))
        return tuple(test_games)

    assert split_games() == split_games(seed=0)
    assert len({split_games(seed=seed) for seed in range(8)}) > 4


def test_shuffled_split_by_player_separates_players():
    log = create_log([(episode, f"p{episode % 10}", "a") for episode in range(40)])
    test_players = set()
    for seed in range(8):
        training_log, test_log = log.split(by="player", shuffle=True, seed=seed)
        assert (len(test_log), set(training_log.players) & set(test_log.players)) == (12, set())
        test_players |= set(test_log.players)
    assert len(test_players) > 6


def test_split_by_time_cuts_at_game_boundary():
    training_log, test_log = create_log(GAME_LAYOUTS["by game"]).split(0.65, by="time")
    assert (list(training_log.source_rows), list(test_log.source_rows)) == ([*range(70)], [*range(70, 100)])


def test_split_by_time_cuts_overlapping_episodes():
    rows = [(user, f"p{user}", step) for step in range(10) for user in range(4)]
    training_log, test_log = create_log(rows).split(0.7, by="time")
    assert (list(training_log.lengths), list(test_log.lengths)) == ([7] * 4, [3] * 4)
    assert max(training_log.source_rows) < min(test_log.source_rows)


def test_split_by_time_keeps_final_state_with_last_step():
    rows = [(0, "ann", "a"), (1, "bo", "a"), (0, "ann", None), (1, "bo", "b"), (1, "bo", "c")]
    training_log, test_log = create_log(rows).split(0.5, by="time")
    assert (list(training_log.lengths), list(test_log.lengths)) == ([1, 1], [2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "time", "shuffle": True}, "cannot be shuffled"),
        ({"seed": 3}, "shuffle=True"),
        ({"shuffle": 3}, "True or False"),
        ({"fraction": 0.95}, 'games are not divided.*by="time"'),
    ],
)
def test_invalid_split_names_cause(options, message):
    with pytest.raises(wm.ArgumentError, match=message):
        create_log(GAME_LAYOUTS["by game"]).split(**options)
