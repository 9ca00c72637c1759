"""`imitate`, with built-in, Python and recorded teachers."""

import random

import pytest

import wumpus_markov as wm


@pytest.fixture(scope="module")
def markov_imitation():
    return wm.imitate(model=wm.MarkovModel())


def test_default_clone_matches_teacher_outcomes(markov_imitation):
    imitation = wm.imitate()
    teacher, clone = imitation.table().rows()
    assert clone["timeout"] <= 0.01
    for outcome in ("gold", "left", "died", "timeout"):
        assert abs(teacher[outcome] - clone[outcome]) <= 0.02
    assert 1 - imitation.alike <= (1 - markov_imitation.alike) / 2


def test_markov_clone_has_belief_features_only_on_request(markov_imitation):
    default_features = wm.simulate(1).features
    assert markov_imitation.model.features == default_features
    requested = wm.imitate(model=wm.MarkovModel(), games=20, extra_features=["belief"])
    assert requested.model.features == wm.imitate(games=20).model.features != default_features


def test_departure_is_first_differing_step(markov_imitation):
    for game_index, departure in enumerate(markov_imitation.departures[:60]):
        teacher_actions = list(markov_imitation.teacher_log.episodes[game_index].actions)
        clone_actions = list(markov_imitation.clone_log.episodes[game_index].actions)
        if departure < 0:
            assert teacher_actions == clone_actions
        else:
            assert teacher_actions[:departure] == clone_actions[:departure]
            assert teacher_actions[departure] != clone_actions[departure]


def choose_reflex_action(state):
    if state["glitter"]:
        return "grab"
    return "climb" if state["breeze"] or state["bump"] else "move_up"


@pytest.mark.parametrize("teacher", ["gambler", choose_reflex_action])
def test_dagger_improves_clone_on_same_test_games(teacher):
    arguments = {"games": 20, "test_games": 500, "rules": wm.Rules(max_steps=30)}
    without_dagger = wm.imitate(teacher, wm.MarkovModel(), rounds=0, **arguments)
    with_dagger = wm.imitate(teacher, wm.MarkovModel(), rounds=20, **arguments)
    assert list(without_dagger.teacher_log.scores) == list(with_dagger.teacher_log.scores)
    assert with_dagger.alike > without_dagger.alike


def test_accepts_recorded_log_as_teacher():
    imitation = wm.imitate(wm.simulate(500), wm.MarkovModel(), test_games=50)
    assert imitation.model.n_episodes == 500
    assert imitation.clone_log.n_episodes == 50
    assert 0.2 < imitation.alike < 0.9


@pytest.mark.parametrize("rules", ["paper", "uci"])
@pytest.mark.parametrize(("teacher", "min_share"), [("gambler", 0.97), ("cautious", 0.99)])
def test_default_clone_plays_as_a_mapping_teacher(teacher, rules, min_share):
    assert wm.imitate(teacher, rules=rules).alike >= min_share


def test_belief_features_reach_the_clone_but_not_the_teacher():
    feature_names = set()

    def teacher(state):
        feature_names.update(state)
        return choose_reflex_action(state)

    imitation = wm.imitate(teacher, games=20, rounds=1)
    assert feature_names == set(wm.Game().state)
    assert "to_safe" in imitation.model.features
    assert imitation.teacher_log.features == imitation.clone_log.features == imitation.model.features
    for extra_features in ([], ["arrows"]):
        model = wm.imitate(teacher, games=20, extra_features=extra_features).model
        assert model.features == [*wm.Game().state, *extra_features]


def test_recorded_teacher_without_percepts_gets_no_belief_features():
    log = wm.simulate(50).select(["glitter", "adj_up"])
    assert wm.imitate(log, test_games=5).model.features == ["glitter", "adj_up"]


def create_periodic_log():
    """Returns games whose actions depend on a long history, which suits the mixture."""
    actions = ["sit", "grab", "sit", "sit", "climb", "grab", "grab", "sit", "climb", "climb", "sit"]
    episodes = [[action for action in actions for _ in range(index % 3 + 9)] for index in range(30)]
    return wm.Log.from_sequences(episodes)


@pytest.mark.parametrize("create_teacher", [lambda: "gambler", create_periodic_log])
def test_selects_the_candidate_with_fewer_held_out_errors(create_teacher):
    teacher = create_teacher()
    imitation = wm.imitate(teacher, games=50, rules=wm.Rules(max_steps=100))
    selection = imitation.to_dict()["selection"]
    expected_class = wm.TreeModel if teacher == "gambler" else wm.MixtureModel
    assert type(imitation.model) is expected_class
    assert (selection["tree_errors"] < selection["mixture_errors"]) == (expected_class is wm.TreeModel)
    assert imitation.tree.n_steps == imitation.model.n_steps


def test_prints_the_rules_of_a_tree_only():
    imitation = wm.imitate(choose_reflex_action, games=300)
    assert imitation.to_dict()["rules"] == str(imitation.tree.rules()).splitlines()
    assert imitation.to_dict()["rules"][0] in str(imitation)
    assert "then grab" in str(imitation)
    assert "rules of a tree" not in str(wm.imitate(model=wm.MarkovModel(), games=20))


def test_reports_agreement_by_game_length():
    imitation = wm.imitate("cautious", wm.MarkovModel(), games=100, extra_features=[])
    one_move_row, *longer_rows = imitation.by_length().rows()
    is_longer = imitation.teacher_log.lengths > 1
    assert one_move_row == {"teacher's moves": "1", "games": (~is_longer).sum(), "alike": 1}
    assert sum(row["games"] for row in longer_rows) == is_longer.sum()
    longer_share = (imitation.departures[is_longer] < 0).mean()
    assert longer_share < imitation.alike
    assert f"{longer_share:.1%} of those with more than one move" in " ".join(str(imitation).split())


@pytest.mark.parametrize(
    ("games", "training_count", "game_count"), [(None, 7, 7), (4, 4, 4), (10, 7, 10), (25, 7, 25)]
)
def test_divides_boards_between_training_and_testing(games, training_count, game_count):
    boards = [wm.Game(number=number).board for number in range(10)]
    imitation = wm.imitate("gambler", boards=boards, games=games)
    training_log = wm.simulate(game_count, agent="gambler", boards=boards[:training_count])
    test_log = wm.simulate(agent="gambler", boards=boards[training_count:])
    assert imitation.model.n_steps == len(training_log)
    assert list(imitation.teacher_log.actions) == list(test_log.actions)
    assert imitation.clone_log.n_episodes == test_log.n_episodes


def test_dagger_uses_the_training_boards():
    boards = [wm.Board(3, 3), wm.Board(3, 3), wm.Board(3, 3, gold=[(1, 2)])]
    imitation = wm.imitate(choose_reflex_action, boards=boards, rounds=2)
    assert imitation.model.n_episodes == 6
    assert "grab" in imitation.teacher_log.actions
    assert "grab" not in imitation.model.actions


def test_warns_that_a_single_board_is_not_unseen():
    with pytest.warns(wm.WumpusWarning, match="one board"):
        assert wm.imitate(boards=[wm.Board(3, 3)], games=5).clone_log.n_episodes == 1


def fail_on_stench(state):
    return 1 / 0 if state["stench"] else choose_reflex_action(state)


def test_forfeits_only_the_games_in_which_the_teacher_fails():
    with pytest.raises(ZeroDivisionError):
        wm.imitate(fail_on_stench, games=50)
    imitation = wm.imitate(fail_on_stench, games=50, rounds=1, on_error="forfeit")
    assert imitation.table().rows()[0]["forfeit"] == len(imitation.teacher_log.errors) / 50 > 0
    assert sum(imitation.by_length()["games"]) == (imitation.teacher_log.lengths > 0).sum() < 50
    assert "ZeroDivisionError" in str(imitation)
    with pytest.raises(wm.ArgumentError, match=r"made no move.*ZeroDivisionError"):
        wm.imitate(lambda state: 1 / 0, games=5, on_error="forfeit")


class Patroller:
    """Walks along the bottom row and back, by counting its own moves."""

    def __init__(self):
        self.plan = ["move_right", "sit", "move_left", "climb"]

    def act(self, state):
        return self.plan.pop(0)


class DeadReckoner:
    """Its own games are consistent with a function of the state, but a clone's are not."""

    def __init__(self):
        self.has_moved = False

    def act(self, state):
        has_moved = self.has_moved
        self.has_moved = True
        return "climb" if has_moved else "move_left"


class NotifiedPatroller(Patroller):
    def act(self, state):
        return self.plan[0] if self.plan else "climb"

    def took(self, action):
        del self.plan[:1]


class ConfiguredReflex:
    def __init__(self):
        self.moves = ["move_up", "move_right", "climb"]

    def act(self, state):
        return "grab" if state["glitter"] else random.choice(self.moves)


@pytest.mark.parametrize("teacher", [Patroller, DeadReckoner])
def test_refuses_dagger_before_training_if_the_teacher_has_memory(teacher):
    model = wm.MarkovModel()
    with pytest.raises(wm.ArgumentError, match=r"has memory.*took\(action\).*rounds=0"):
        wm.imitate(teacher, model, games=10**8, rounds=1, rules=wm.Rules(max_steps=2))
    assert model.n_steps == 0


@pytest.mark.parametrize("teacher", [NotifiedPatroller, ConfiguredReflex])
def test_allows_dagger_if_the_teacher_has_took_or_no_memory(teacher):
    assert wm.imitate(teacher, games=10, rounds=1, rules=wm.Rules(max_steps=20)).model.n_episodes == 20
