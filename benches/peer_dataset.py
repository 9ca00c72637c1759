"""Conversion of a log to the arrays that the peer models, LightGBM and the GRU, learn from."""

import numpy as np
import pandas as pd
from encoding import compute_step_indices

# With more actions than `MAX_RANKED_ACTIONS`, a peer ranks only `CANDIDATE_COUNT` candidates at each step.
MAX_RANKED_ACTIONS = 30
CANDIDATE_COUNT = 12
# A numeric column with more distinct values than this is a numeric feature, and not a categorical one.
MAX_NUMERIC_CATEGORIES = 20
VALIDATION_START_FRACTION = 0.85


def encode_combinations(*columns):
    """Returns a dense code for each row's combination of values in `columns`. Values must be at least -1."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, _ = pd.factorize(codes * (column.max() + 2) + column + 1)
    return codes


class StepDataset:
    """The steps of a log as arrays of codes.

    The steps before `test_start` are the training steps. Those of them from `validation_start` on are held
    out while hyperparameters are tuned.
    """

    def __init__(self, log, test_start):
        self.step_count = len(log)
        self.test_start = test_start
        self.validation_start = int(VALIDATION_START_FRACTION * test_start)
        self.actions, action_labels = pd.factorize(log.actions)
        self.action_count = len(action_labels)
        self.episodes = np.repeat(np.arange(log.n_episodes), log.lengths)
        self.players = np.repeat(pd.factorize(log.players.astype(str))[0], log.lengths)
        self.step_indices = compute_step_indices(log)
        self.numeric_features = []
        self.categorical_features = []
        frame = log.to_frame("pandas").dropna(subset="action")
        for name in log.features:
            numbers = pd.to_numeric(frame[name], errors="coerce")
            if numbers.notna().all() and numbers.nunique() > MAX_NUMERIC_CATEGORIES:
                self.numeric_features.append(numbers.to_numpy(float))
            else:
                self.categorical_features.append(pd.factorize(frame[name], use_na_sentinel=False)[0])

    def lag_column(self, column, lag=1):
        """Returns the value of `column` from `lag` steps earlier, or -1 before the start of the episode."""
        return np.where(self.step_indices >= lag, np.roll(column, lag), -1)

    def select_candidates(self, online):
        """Returns a row of candidate actions for each step.

        If there are too many actions to rank, the candidates are the actions that recently followed the same
        previous actions, and then the most frequent actions. Recency is tracked per player if `online` is
        true, and otherwise per episode.
        """
        if self.action_count <= MAX_RANKED_ACTIONS:
            return np.tile(np.arange(self.action_count), (self.step_count, 1))
        previous_actions = self.lag_column(self.actions, 1)
        second_previous_actions = self.lag_column(self.actions, 2)
        training_actions = pd.Series(self.actions[: self.test_start])
        frequent_actions = training_actions.value_counts().index[:CANDIDATE_COUNT].tolist()
        # A frozen peer cannot use a player's other test episodes, so the training steps supply more.
        frequent_successors = {}
        if not online:
            for action, successors in training_actions.groupby(previous_actions[: self.test_start]):
                frequent_successors[action] = successors.value_counts().index[:4].tolist()

        scopes = self.players if online else self.episodes
        steps = np.column_stack([scopes, previous_actions, second_previous_actions, self.actions]).tolist()
        recent_actions_by_context = {}
        candidate_rows = []
        for scope, previous_action, second_previous_action, action in steps:
            contexts = [(scope, previous_action, second_previous_action), (scope, previous_action), scope]
            recent_lists = [recent_actions_by_context.setdefault(context, []) for context in contexts]
            second_order_actions, first_order_actions, scope_actions = recent_lists
            ranked_actions = [
                *second_order_actions[:3],
                *first_order_actions[:6],
                *frequent_successors.get(previous_action, []),
                *scope_actions,
                *frequent_actions,
            ]
            candidate_rows.append(list(dict.fromkeys(ranked_actions))[:CANDIDATE_COUNT])
            for recent_actions in recent_lists:
                older_actions = [older for older in recent_actions[:CANDIDATE_COUNT] if older != action]
                recent_actions[:] = [action, *older_actions]
        return np.array(candidate_rows)
