"""Accuracy and speed compared with tuned peer libraries. Run with `pytest --benchmark --peers`."""

import time
from functools import partial
from itertools import product

import numpy as np
import pytest
from encoding import encode_log
from timing import time_call

import wumpus_markov as wm

pytestmark = pytest.mark.filterwarnings("ignore")

REAL_LOG_NAMES = [
    "maze_search",
    "prisoners_dilemma",
    "rock_paper_scissors",
    "overcooked",
    "unix_greenberg",
    "helpdesk",
    "holder_daymare",
    "uci_truong",
    "nfl_plays",
    "street_fighter",
]
MODEL_CLASSES = [wm.MixtureModel, wm.TreeModel, wm.MarkovModel, wm.IPAM, wm.LongestMatch]

time_cpu = partial(time_call, clock=time.process_time)


def build_design_matrix(log):
    """Returns a matrix with a row for each step of `log`, and the action of each step.

    The columns are the features of the current and 2 previous states, 8 previous actions, the player, and
    the step's index in its episode.
    """
    encoded = encode_log(log)
    _, episode_players = np.unique(log.players.astype(str), return_inverse=True)
    columns = [
        *encoded.features,
        *(encoded.lag_values(feature, lag) for lag in (1, 2) for feature in encoded.features),
        *(encoded.lag_values(encoded.actions, lag) for lag in range(1, 9)),
        np.repeat(episode_players, log.lengths),
        np.minimum(encoded.step_indices, 200),
    ]
    return np.column_stack(columns), encoded.actions


def format_vowpal_examples(design_matrix, actions):
    """Returns the text of a Vowpal Wabbit data file, in which every column is categorical."""
    lines = []
    for row, action in zip(design_matrix.tolist(), actions.tolist(), strict=True):
        features = " ".join(f"{index}={value}" for index, value in enumerate(row))
        lines.append(f"{action + 1} | {features}\n")
    return "".join(lines)


def test_report_clone_outcomes(summary_lines):
    clones = {
        "mixture": (wm.MixtureModel, None),
        "Markov": (wm.MarkovModel, None),
        "Markov with belief features": (wm.MarkovModel, ["belief"]),
    }
    for name, policy in product(clones, ("unstuck", "greedy", "sample")):
        model_class, extra_features = clones[name]
        results = [
            wm.imitate(model=model_class(), policy=policy, seed=seed, extra_features=extra_features)
            for seed in range(3)
        ]
        metrics = []
        for column in ("mean_score", "gold", "left", "died", "timeout"):
            teacher_mean, clone_mean = np.mean([result.table()[column] for result in results], axis=0)
            metrics.append(f"{column} {clone_mean:.3f} (teacher {teacher_mean:.3f})")
        divergence_rate = 1 - np.mean([result.alike for result in results])
        summary_lines.append(
            f"{name}, {policy}: diverges in {divergence_rate:.1%} of games; " + ", ".join(metrics)
        )


def test_report_clone_agreement_for_each_agent(summary_lines):
    for teacher in ("explorer", "cautious", "gambler"):
        agreement_rate = np.mean([wm.imitate(teacher, seed=seed).alike for seed in range(3)])
        summary_lines.append(
            f"the default clone reproduces every action in {agreement_rate:.1%} of {teacher}'s games"
        )


@pytest.mark.parametrize("environment_id", ["CartPole-v1", "MountainCar-v0", "Acrobot-v1", "LunarLander-v3"])
def test_report_clone_returns_on_continuous_observations(summary_lines, environment_id):
    import gymnasium
    from gymnasium.envs.box2d.lunar_lander import heuristic

    from wumpus_markov.gym import rollout

    env = gymnasium.make(environment_id)
    teacher = {
        "CartPole-v1": lambda observation, _: int(observation @ [0.1, 0.5, 10, 2] > 0),
        "MountainCar-v0": lambda observation, _: 2 if observation[1] >= 0 else 0,
        "Acrobot-v1": lambda observation, _: 0 if observation[4] > 0.3 * observation[5] else 2,
        "LunarLander-v3": lambda observation, _: heuristic(env, observation),
    }[environment_id]
    demonstrations = rollout(env, teacher, episodes=70)
    clones = {"mixture": wm.MixtureModel(), "tree": wm.TreeModel()}
    for model in clones.values():
        model.learn(demonstrations)
    mean_returns = [
        f"{name} {rollout(env, agent, episodes=100, seed=1000).scores.mean():.0f}"
        for name, agent in ({"teacher": teacher} | clones).items()
    ]
    summary_lines.append(f"{environment_id}, mean return: {', '.join(mean_returns)}")


def measure_model_accuracies(model_class, training_log, test_log):
    """Returns the online and the frozen accuracy on `test_log` of a model that has learned `training_log`."""
    model = model_class()
    model.learn(training_log)
    frozen_accuracy = model.evaluate(test_log).accuracy
    return np.array([model.learn(test_log).accuracy, frozen_accuracy])


def measure_peer_accuracies(peer_module, dataset):
    """Returns the online and the frozen accuracy of a peer on the test steps of `dataset`."""
    test_actions = dataset.actions[dataset.test_start :]
    return np.array(
        [np.mean(predictions == test_actions) for predictions in peer_module.predict_test_actions(dataset)]
    )


def test_report_accuracy_on_real_logs(summary_lines, data_directory):
    import peer_boosting
    import peer_gru
    from peer_dataset import MAX_RANKED_ACTIONS, StepDataset

    summary_lines.append("online accuracy (%), frozen accuracy (%), and CPU seconds for both")
    error_reductions = []
    for log_name in REAL_LOG_NAMES:
        log = wm.read_log(data_directory / "logs" / f"{log_name}.csv.gz")
        training_log, test_log = log.split(0.7)
        dataset = StepDataset(log, len(training_log))
        peers = {"LightGBM": peer_boosting}
        if dataset.action_count <= MAX_RANKED_ACTIONS and not dataset.numeric_features:
            peers["GRU"] = peer_gru

        cpu_seconds = {}
        accuracies = {}
        for model_class in MODEL_CLASSES:
            name = model_class.__name__
            cpu_seconds[name], accuracies[name] = time_cpu(
                measure_model_accuracies, model_class, training_log, test_log
            )
        for name, peer_module in peers.items():
            cpu_seconds[name], accuracies[name] = time_cpu(measure_peer_accuracies, peer_module, dataset)

        best_peer_accuracies = np.max([accuracies[name] for name in peers], axis=0)
        online_reduction, frozen_reduction = 1 - (1 - accuracies["MixtureModel"]) / (1 - best_peer_accuracies)
        error_reductions.append((online_reduction, frozen_reduction))
        summary_lines.append(
            f"{log_name}: the mixture makes {online_reduction:+.1%} and {frozen_reduction:+.1%} fewer errors"
        )
        for name, (online_accuracy, frozen_accuracy) in accuracies.items():
            percentages = f"{100 * online_accuracy:6.2f} {100 * frozen_accuracy:6.2f}"
            summary_lines.append(f"    {name:<14} {percentages} {cpu_seconds[name]:8.2f}")
    online_median, frozen_median = np.median(error_reductions, axis=0)
    summary_lines.append(
        f"median reduction in errors: {online_median:+.1%} online, {frozen_median:+.1%} frozen"
    )


@pytest.mark.parametrize("game_count", [2000, 20_000, 200_000])
def test_learn_tree(baseline_benchmark, game_count):
    from sklearn.tree import DecisionTreeClassifier

    log = wm.simulate(game_count, seed=107)
    design_matrix, actions = build_design_matrix(log)
    classifier = DecisionTreeClassifier(max_leaf_nodes=150)
    baseline_benchmark(
        f"TreeModel.learn, {len(log):,} steps",
        lambda: wm.TreeModel(max_states=150).learn(log),
        partial(classifier.fit, design_matrix.astype(np.float32), actions),
        baseline_name="scikit-learn's fit",
        step_count=len(log),
        min_rounds=1,
    )


@pytest.mark.parametrize("game_count", [2000, 20_000, 200_000])
def test_learn_mixture(baseline_benchmark, game_count, tmp_path):
    import vowpalwabbit

    log = wm.simulate(game_count, seed=107)
    design_matrix, actions = build_design_matrix(log)

    def train_vowpal_wabbit(*data_arguments):
        arguments = ["--quiet", "--oaa", str(actions.max() + 1), "--cache_file", str(tmp_path / "cache")]
        workspace = vowpalwabbit.Workspace(arg_list=[*arguments, *data_arguments])
        workspace.run_parser()
        assert workspace.get_weighted_examples() == len(log)
        workspace.finish()

    # The first run parses the text file and writes the binary cache, which the timed runs read.
    data_path = tmp_path / "steps.vw"
    data_path.write_text(format_vowpal_examples(design_matrix, actions))
    train_vowpal_wabbit("--data", str(data_path))
    baseline_benchmark(
        f"MixtureModel.learn, {len(log):,} steps",
        lambda: wm.MixtureModel().learn(log),
        train_vowpal_wabbit,
        baseline_name="Vowpal Wabbit",
        step_count=len(log),
        min_rounds=1,
    )
