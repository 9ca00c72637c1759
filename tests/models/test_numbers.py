"""Numbers as features: thresholds, magnitudes, and identical learning through every interface."""

import pickle
import random

import gymnasium
import pytest

import wumpus_markov as wm
from tests.samples import load_from_bytes, save_to_bytes
from wumpus_markov.gym import rollout

NUMERIC_MODELS = [wm.TreeModel, wm.MixtureModel]


def generate_driving_columns(step_count, seed=0):
    """The driver brakes above a speed threshold. `gear` is an integer, and `noise` may be missing."""
    draw_uniform = random.Random(seed).random
    speeds = [draw_uniform() for _ in range(step_count)]
    return {
        "episode": [step // 50 for step in range(step_count)],
        "speed": speeds,
        "gear": [int(6 * draw_uniform()) for _ in speeds],
        "noise": [None if draw_uniform() < 0.1 else 1000 * draw_uniform() - 500 for _ in speeds],
        "action": ["go" if speed < 0.37 else "brake" for speed in speeds],
    }


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl.gz", "log.parquet"])
def test_preserves_measurements_exactly(name, tmp_path):
    columns = generate_driving_columns(400) | {"episode": [step % 3 for step in range(400)]}
    log = wm.Log.from_frame(columns)
    log.write(tmp_path / name)
    for restored_log in (
        wm.read_log(tmp_path / name),
        pickle.loads(pickle.dumps(log)),
        wm.Log.from_frame(log.to_frame("pandas")),
    ):
        assert (restored_log.features, restored_log.measurements) == (
            ["speed", "gear", "noise"],
            ["speed", "noise"],
        )
        frame = restored_log.to_frame("polars")
        assert (frame["speed"].to_list(), frame["noise"].to_list()) == (columns["speed"], columns["noise"])
    assert log.episodes[1].to_frame("pyarrow")["speed"].to_pylist() == columns["speed"][1::3]


def test_excludes_counters_ids_and_clocks():
    shuffled = random.Random(0).sample(range(10**6), 300)
    unique_columns = {"n": list(range(300)), "row_id": shuffled, "t": [step / 60 for step in range(300)]}
    with pytest.warns(wm.WumpusWarning, match="nearly unique"):
        log = wm.Log.from_frame(generate_driving_columns(300) | unique_columns | {"distance": shuffled})
    assert (list(log.left_out), log.measurements) == (list(unique_columns), ["speed", "noise", "distance"])


def test_treats_late_text_in_a_measurement_as_missing():
    columns = generate_driving_columns(5100)
    columns["speed"][5050] = "stalled"
    with pytest.warns(wm.WumpusWarning, match="stalled.*missing"):
        assert wm.Log.from_frame(columns).to_frame("polars")["speed"].null_count() == 1


@pytest.mark.parametrize("create_model", [wm.MarkovModel, wm.IPAM, wm.LongestMatch])
def test_categorical_models_omit_and_report_measurements(create_model):
    model = create_model()
    log = wm.Log.from_frame(generate_driving_columns(500))
    result = model.learn(log)
    assert model.features == ["gear"]
    assert list(result.predictions) == list(create_model().learn(log.select(["gear"])).predictions)
    assert "numbers left out: 'speed', 'noise'" in str(result)
    assert wm.sweep(log, alphas=[5], thresholds=[1]).baseline.correct == wm.MarkovModel().learn(log).correct


def test_bins_apply_to_measurements():
    columns = generate_driving_columns(500)
    model = wm.MarkovModel(history=0, features=["speed"])
    model.learn(wm.Log.from_frame(columns, bins={"speed": [0.37]}))
    assert model.evaluate(wm.Log.from_frame(columns)).accuracy == 1


@pytest.mark.parametrize("create_model", NUMERIC_MODELS)
def test_learns_a_measurement_like_its_labels(create_model):
    columns = generate_driving_columns(1500) | {"episode": [step % 3 for step in range(1500)]}
    logs = wm.Log.from_frame(columns), wm.Log.from_frame(columns, features=["speed", "gear", "noise"])
    assert [len(log.measurements) for log in logs] == [2, 0]
    assert len({create_model().learn(log, log_loss=True).log_loss for log in logs}) == 1
    assert (
        wm.importance(create_model(), wm.Log.from_frame(generate_driving_columns(1500))).rows[0]["feature"]
        == "speed"
    )


def test_tree_prints_a_threshold():
    model = wm.TreeModel()
    model.learn(wm.Log.from_frame(generate_driving_columns(4200)))
    assert [str(rule.conditions[0]) for rule in model.rules()] == ["speed >= 0.37", "speed < 0.37"]
    assert model.episode().predict({"speed": -5, "gear": 9, "noise": "?"}) == "go"


def test_orders_numeric_labels():
    columns = generate_driving_columns(2100)
    columns["action"] = ["low" if gear < 3 else "high" for gear in columns["gear"]]
    model = wm.TreeModel()
    model.learn(wm.Log.from_frame(columns))
    assert {str(rule.conditions[0]) for rule in model.rules()} == {"gear < 3", "gear >= 3"}


def test_tree_tests_for_a_missing_number():
    columns = generate_driving_columns(2100)
    columns["action"] = ["wait" if noise is None else "go" for noise in columns["noise"]]
    with pytest.warns(wm.WumpusWarning, match='"noise" is non-empty for only some actions'):
        log = wm.Log.from_frame(columns)
    model = wm.TreeModel()
    model.learn(log)
    assert model.evaluate(log).accuracy == 1


@pytest.mark.parametrize("create_model", NUMERIC_MODELS)
def test_predicts_new_numbers_without_storing_labels(create_model):
    model = create_model()
    model.learn(wm.Log.from_frame(generate_driving_columns(3000)))
    assert model.evaluate(wm.Log.from_frame(generate_driving_columns(1000, seed=1))).accuracy > 0.98
    assert str(generate_driving_columns(3000)["speed"][-1]).encode() not in save_to_bytes(model)


@pytest.mark.parametrize("create_model", NUMERIC_MODELS)
def test_logs_batches_live_calls_and_saving_agree(create_model):
    columns = generate_driving_columns(1500)
    single_call_model = create_model()
    batched_model = create_model()
    live_model = create_model()
    expected = list(single_call_model.learn(wm.Log.from_frame(columns)).predictions)
    for batch in wm.read_batches(columns, batch_size=257):
        batched_model.learn(batch)
        batched_model = load_from_bytes(save_to_bytes(batched_model))
    predictions = []
    for start in range(0, 1500, 50):
        with live_model.episode() as episode:
            for row in range(start, start + 50):
                state = {name: columns[name][row] for name in single_call_model.features}
                predictions.append(episode.predict(state))
                episode.observe(state, columns["action"][row])
    assert predictions == expected
    later_log = wm.Log.from_frame(generate_driving_columns(300, seed=2))
    assert (
        len(
            {
                model.learn(later_log, log_loss=True).log_loss
                for model in (single_call_model, batched_model, live_model)
            }
        )
        == 1
    )


@pytest.mark.parametrize("create_model", NUMERIC_MODELS)
def test_clones_a_teacher_from_box_observations(create_model):
    env = gymnasium.make("MountainCar-v0")

    def choose_teacher_action(observation, info):
        return 2 if observation[1] >= 0 else 0

    model = create_model()
    teacher_log = rollout(env, choose_teacher_action, episodes=15)
    assert teacher_log.measurements == ["observation_0", "observation_1"]
    model.learn(teacher_log)
    teacher_score, clone_score = (
        rollout(env, agent, episodes=5, seed=99).scores.mean() for agent in (choose_teacher_action, model)
    )
    assert clone_score > 1.1 * teacher_score


def test_smallest_mixture_reads_numbers_within_its_budget():
    rng = random.Random(0)
    columns = generate_driving_columns(6000)
    columns |= {f"x{index}": [rng.random() for _ in range(6000)] for index in range(8)}
    model = wm.MixtureModel(max_bytes=1 << 20)
    assert model.learn(wm.Log.from_frame(columns)).accuracy > 0.9
    assert model.nbytes < 1 << 20
