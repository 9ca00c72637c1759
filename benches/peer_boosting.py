"""A tuned LightGBM peer: one booster that ranks the candidate actions of a step from running counts.

In online mode, the counts keep updating during the test steps, while the trees are fixed. In frozen mode,
only the counts within an episode keep updating, as in `evaluate`.
"""

from typing import NamedTuple

import lightgbm
import numba
import numpy as np
from peer_dataset import encode_combinations

# Pairs of a leaf count and a learning rate, tried in order until the validation loss stops improving.
SEARCH_SPACE = [(8, 0.15), (31, 0.08), (96, 0.06)]
MAX_TRAINING_ROWS = 500_000
FAST_DECAY = 0.6
SLOW_DECAY = 0.94


class Hyperparameters(NamedTuple):
    leaf_count: int
    learning_rate: float
    round_count: int


@numba.njit
def compute_running_counts(contexts, actions, candidates, selected_steps, counting_end):
    """Returns four statistics for each of the ascending `selected_steps` and each of its candidates.

    They are the candidate's relative frequency in the step's context, the context's visit count, and two
    exponentially decayed frequencies. They cover the earlier steps that are also before `counting_end`.
    """
    statistics = np.zeros((len(selected_steps), candidates.shape[1], 4), np.float32)
    visit_counts = np.zeros(contexts.max() + 1)
    # A cell has a count, the two decayed counts, and the context's visit count at its last update.
    # Cell 0 stays empty.
    cells = np.zeros((len(actions) + 1, 4))
    cell_indices = {(-1, -1): 0}
    output_index = 0
    for step, context in enumerate(contexts):
        visit_count = visit_counts[context]
        if output_index < len(selected_steps) and selected_steps[output_index] == step:
            for candidate_index, candidate in enumerate(candidates[step]):
                key = context, candidate
                cell = cell_indices[key] if key in cell_indices else 0  # noqa: SIM401
                count, fast_count, slow_count, last_update = cells[cell]
                age = visit_count - last_update
                statistics[output_index, candidate_index] = (
                    count / (visit_count + 0.5),
                    visit_count,
                    fast_count * FAST_DECAY**age * (1 - FAST_DECAY),
                    slow_count * SLOW_DECAY**age * (1 - SLOW_DECAY) / (1 - SLOW_DECAY ** (visit_count + 0.5)),
                )
            output_index += 1
        if step < counting_end:
            key = context, actions[step]
            if key not in cell_indices:
                cell_indices[key] = len(cell_indices)
            cell = cell_indices[key]
            count, fast_count, slow_count, last_update = cells[cell]
            visit_count += 1
            visit_counts[context] = visit_count
            age = visit_count - last_update
            cells[cell] = (
                count + 1,
                fast_count * FAST_DECAY**age + 1,
                slow_count * SLOW_DECAY**age + 1,
                visit_count,
            )
    return statistics


def encode_episode_prefixes(dataset, states, previous_actions):
    """Returns a code for each step, which is equal for steps whose episodes are identical up to that step."""
    codes = []
    codes_by_prefix = {}
    steps = zip(dataset.step_indices.tolist(), states.tolist(), previous_actions.tolist(), strict=True)
    for step_index, state, previous_action in steps:
        parent_code = codes[-1] if step_index else -1
        codes.append(codes_by_prefix.setdefault((parent_code, state, previous_action), len(codes_by_prefix)))
    return np.array(codes)


def iter_contexts(dataset, lagged_actions, run_lengths, online):
    """Yields the columns that define each context, and whether the context's counts span episodes."""
    constant = np.zeros(dataset.step_count, np.int64)
    features = sorted(
        dataset.categorical_features or [constant], key=lambda column: -column[: dataset.test_start].max()
    )
    states = encode_combinations(*features)
    previous_actions = lagged_actions[0]
    short_contexts = [
        [constant],
        lagged_actions[:1],
        lagged_actions[:2],
        lagged_actions[:3],
        [states],
        [states, previous_actions],
    ]
    long_contexts = [
        lagged_actions[:5],
        [encode_episode_prefixes(dataset, states, previous_actions)],
        [states, dataset.lag_column(states), *lagged_actions[:2]],
    ]
    partial_contexts = [
        [*features[1:], previous_actions],
        [*features[2:], *lagged_actions[:2]],
        [*features[:2], previous_actions],
        [previous_actions, run_lengths],
    ]
    for columns in short_contexts + long_contexts + partial_contexts:
        yield columns, True
    single_feature_contexts = [[feature] for feature in features[:4]]
    single_feature_contexts += [[feature, previous_actions] for feature in features[-2:]]
    for columns in [*short_contexts, features[:2], features[:3], *single_feature_contexts]:
        yield [dataset.episodes, *columns], False
    if online and 0 < dataset.players.max() < dataset.episodes.max():
        for columns in [*short_contexts, [features[0], previous_actions], [*features[2:], previous_actions]]:
            yield [dataset.players, *columns], True


def build_inputs(dataset, candidates, selected_steps, online):
    """Returns the inputs, indexed [step, candidate, input], and the number of leading categorical inputs."""
    lagged_actions = [dataset.lag_column(dataset.actions, lag) for lag in range(1, 9)]
    # A run is a sequence of steps with the same previous action.
    starts_run = (lagged_actions[0] != lagged_actions[1]) | (dataset.step_indices == 0)
    run_numbers = np.cumsum(starts_run)
    run_lengths = np.arange(dataset.step_count) - np.flatnonzero(starts_run)[run_numbers - 1]
    previous_run_lengths = np.bincount(run_numbers)[run_numbers - 1]

    count_inputs = []
    context_hashes = set()
    for columns, spans_episodes in iter_contexts(dataset, lagged_actions, run_lengths, online):
        contexts = encode_combinations(*columns)
        context_hash = hash(contexts.tobytes())
        if context_hash in context_hashes:
            continue
        context_hashes.add(context_hash)
        is_frozen = spans_episodes and not online
        counting_end = dataset.test_start if is_frozen else dataset.step_count
        statistics = compute_running_counts(
            contexts, dataset.actions, candidates, selected_steps, counting_end
        )
        # The decayed frequencies measure recency, so they are omitted for counts that stop updating.
        count_inputs.append(statistics[..., :2] if is_frozen else statistics)

    selected_candidates = candidates[selected_steps, :, None]

    def broadcast_to_candidates(columns):
        shape = (*selected_candidates.shape[:2], len(columns))
        return np.broadcast_to(np.column_stack(columns)[selected_steps, None], shape)

    lagged_features = [
        dataset.lag_column(column, lag) for column in dataset.categorical_features for lag in (1, 2)
    ]
    ranks_all_actions = dataset.action_count == candidates.shape[1]
    action_columns = lagged_actions if ranks_all_actions else lagged_actions[:1]
    categorical_columns = dataset.categorical_features + lagged_features + action_columns
    differences = [column - dataset.lag_column(column) for column in dataset.numeric_features]
    numeric_columns = [
        dataset.step_indices,
        run_lengths,
        previous_run_lengths,
        *dataset.numeric_features,
        *differences,
    ]
    input_blocks = [
        selected_candidates,
        broadcast_to_candidates(categorical_columns),
        selected_candidates == broadcast_to_candidates(lagged_actions),
        broadcast_to_candidates(numeric_columns),
        *count_inputs,
    ]
    return np.concatenate(input_blocks, axis=2, dtype=np.float32), 1 + len(categorical_columns)


def compute_softmax(scores, candidate_count):
    """Converts flat `scores` to a row of probabilities for each step."""
    scores = scores.reshape(-1, candidate_count)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class CandidateRanker:
    """The inputs and labels of one mode. `inputs` has a sample of the training steps, then all test steps."""

    def __init__(self, dataset, online):
        self.candidates = dataset.select_candidates(online)
        self.candidate_count = self.candidates.shape[1]
        is_observed_action = self.candidates == dataset.actions[:, None]
        # A step whose action is not among its candidates has no positive label.
        labeled_steps = np.flatnonzero(is_observed_action[: dataset.test_start].any(axis=1))
        shuffled_steps = np.random.default_rng(0).permutation(labeled_steps)
        training_steps = np.sort(shuffled_steps[: MAX_TRAINING_ROWS // self.candidate_count])
        self.labels = is_observed_action[training_steps]
        self.validation_start = np.searchsorted(training_steps, dataset.validation_start)
        selected_steps = np.r_[training_steps, dataset.test_start : dataset.step_count]
        self.inputs, self.categorical_input_count = build_inputs(
            dataset, self.candidates, selected_steps, online
        )
        self.options = {
            "num_threads": 1,
            "verbose": -1,
            "metric": "None",
            "force_col_wise": True,
            "max_bin": 255 if dataset.numeric_features else 63,
            "feature_fraction": 0.7 if dataset.numeric_features else 0.3,
            "lambda_l2": 10,
            "min_data_in_leaf": 30,
            "min_data_per_group": 30,
            "cat_smooth": 20,
            "max_cat_to_onehot": 10,
        }

    def build_lightgbm_dataset(self, start, stop, reference=None):
        """Returns a dataset with a row for each candidate of the training steps `start:stop`."""
        return lightgbm.Dataset(
            self.inputs[start:stop].reshape(-1, self.inputs.shape[2]),
            self.labels[start:stop].ravel(),
            reference=reference,
            categorical_feature=list(range(self.categorical_input_count)),
            params=self.options,
        )

    def fit_booster(self, training_set, hyperparameters, **train_options):
        """Trains a booster that minimizes the softmax cross-entropy over the candidates of each step."""

        def compute_gradient_and_hessian(scores, lightgbm_dataset):
            probabilities = compute_softmax(scores, self.candidate_count).ravel()
            return probabilities - lightgbm_dataset.get_label(), probabilities * (1 - probabilities) + 1e-6

        options = self.options | {
            "objective": compute_gradient_and_hessian,
            "num_leaves": hyperparameters.leaf_count,
            "learning_rate": hyperparameters.learning_rate,
        }
        return lightgbm.train(options, training_set, hyperparameters.round_count, **train_options)

    def tune_hyperparameters(self):
        """Returns the hyperparameters with the lowest loss on the validation steps."""

        def compute_validation_loss(scores, _):
            probabilities = compute_softmax(scores, self.candidate_count)[
                self.labels[self.validation_start :]
            ]
            is_higher_better = False
            return "loss", -np.log(probabilities + 1e-3).mean(), is_higher_better

        training_set = self.build_lightgbm_dataset(0, self.validation_start)
        validation_set = self.build_lightgbm_dataset(self.validation_start, len(self.labels), training_set)
        best_loss = np.inf
        best_hyperparameters = None
        for leaf_count, learning_rate in SEARCH_SPACE:
            booster = self.fit_booster(
                training_set,
                Hyperparameters(leaf_count, learning_rate, round_count=500),
                valid_sets=[validation_set],
                feval=compute_validation_loss,
                callbacks=[lightgbm.early_stopping(20, verbose=False, min_delta=1e-4)],
            )
            loss = booster.best_score["valid_0"]["loss"]
            if loss >= best_loss:
                break
            best_loss = loss
            # The final booster also trains on the validation steps, so it gets 10% more rounds.
            best_hyperparameters = Hyperparameters(
                leaf_count, learning_rate, int(1.1 * booster.best_iteration)
            )
        return best_hyperparameters

    def predict_actions(self, hyperparameters):
        """Trains on all training steps, and returns the predicted action of each test step."""
        booster = self.fit_booster(self.build_lightgbm_dataset(0, len(self.labels)), hyperparameters)
        test_inputs = self.inputs[len(self.labels) :]
        scores = booster.predict(test_inputs.reshape(-1, test_inputs.shape[2]), num_threads=1)
        best_candidates = scores.reshape(-1, self.candidate_count).argmax(axis=1)
        return self.candidates[-len(test_inputs) :][np.arange(len(test_inputs)), best_candidates]


def predict_test_actions(dataset):
    """Returns the predicted actions of the test steps of `dataset` in online mode, and in frozen mode."""
    online_ranker = CandidateRanker(dataset, online=True)
    hyperparameters = online_ranker.tune_hyperparameters()
    online_predictions = online_ranker.predict_actions(hyperparameters)
    return online_predictions, CandidateRanker(dataset, online=False).predict_actions(hyperparameters)
