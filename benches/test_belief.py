"""The speed of the belief features, and their effect on clones of third-party agents."""

import numpy as np
import pytest

import wumpus_markov as wm

GAME_COUNT = 50_000
LIVE_GAME_COUNT = 1000
# The path of each recorded agent in the data directory, and the rules of its course.
RECORDED_AGENTS = {
    "agent_logs/uci_alex_mulligan.csv.gz": "uci",
    "agent_logs/uci_dayuebai.csv.gz": "uci",
    "agent_logs/uci_jiangk3.csv.gz": "uci",
    "logs/uci_truong.csv.gz": "uci",
    "logs/holder_daymare.csv.gz": "holder",
}


@pytest.mark.parametrize(("side", "game_count"), [(5, GAME_COUNT), (16, 300), (250, 5)])
def test_simulate_with_belief_features(baseline_benchmark, side, game_count):
    world = wm.World() if side == 5 else wm.World(side, side, pits=0.01, obstacles=0.02)

    def simulate_games(**options):
        return wm.simulate(game_count, agent="gambler", world=world, threads=1, **options)

    baseline_benchmark(
        f"belief, simulate {side} x {side}",
        lambda: simulate_games(extra_features=["belief"]),
        simulate_games,
        baseline_name="simulating without them",
        step_count=len(simulate_games()),
    )


@pytest.mark.parametrize("rules", ["paper", "uci"])
def test_add_belief_features(baseline_benchmark, rules):
    def simulate_games():
        return wm.simulate(GAME_COUNT, agent="gambler", rules=rules, threads=1)

    log = simulate_games()
    baseline_benchmark(
        f"belief, add to a log of {rules} games",
        lambda: wm.add_belief_features(log, rules, threads=1),
        simulate_games,
        baseline_name="simulating that log",
        step_count=len(log),
    )


def test_play_live_with_belief_features(baseline_benchmark):
    log = wm.simulate(LIVE_GAME_COUNT, agent="gambler")
    action_lists = [episode.actions.tolist() for episode in log.episodes]

    def replay_games(extra_features):
        game = wm.Game(extra_features=extra_features)
        states = []
        for game_number, actions in enumerate(action_lists):
            game.restart(number=game_number)
            for action in actions:
                game.step(action)
                states.append(game.state)

    baseline_benchmark(
        "belief, Game.step and Game.state",
        lambda: replay_games(["belief"]),
        lambda: replay_games([]),
        baseline_name="playing without them",
        step_count=len(log),
    )


def test_imitate_with_model_selection(baseline_benchmark):
    baseline_benchmark(
        "belief, imitate with the default model",
        lambda: wm.imitate("gambler", threads=1),
        lambda: wm.imitate("gambler", wm.MixtureModel(), extra_features=[], threads=1),
        baseline_name="a mixture without them",
        step_count=len(wm.simulate(agent="gambler")),
    )


def measure_error_rate(log, training_game_count):
    """Returns the error rate of the better of the tree and the mixture, on the last 30% of the games."""
    test_log = log.episodes[int(0.7 * log.n_episodes) :]
    error_rates = []
    for model in (wm.TreeModel(), wm.MixtureModel()):
        model.learn(log.episodes[:training_game_count])
        error_rates.append(1 - model.evaluate(test_log).accuracy)
    return min(error_rates)


def test_report_accuracy_on_recorded_agents(summary_lines, data_directory):
    error_ratios = []
    for path, rules in RECORDED_AGENTS.items():
        log = wm.read_log(data_directory / path)
        belief_log = wm.add_belief_features(log, rules)
        error_rates = np.array(
            [[measure_error_rate(each_log, count) for each_log in (log, belief_log)] for count in (50, 1400)]
        )
        error_ratios.append(error_rates[:, 1] / error_rates[:, 0])
        plain_share, belief_share = (
            wm.imitate(log, rules=rules, extra_features=features).alike for features in ([], None)
        )
        changes = [f"{before:.2%} -> {after:.2%}" for before, after in error_rates]
        summary_lines.append(
            f"{path}: errors after 50 games {changes[0]}, after 1,400 games {changes[1]}; "
            f"games alike {plain_share:.1%} -> {belief_share:.1%}"
        )
    after_few_games, after_many_games = np.median(error_ratios, axis=0)
    summary_lines.append(
        f"median share of the errors that remain: {after_few_games:.0%} after 50 games, "
        f"{after_many_games:.0%} after 1,400"
    )
