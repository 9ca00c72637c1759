"""Implementations of the Augmented Model in numba and in plain Python, which the benchmarks compare with."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np
from encoding import encode_log

import wumpus_markov as wm

# The numba loop's tables are sized for Wumpus World. A row has 11 action counts, and then the argmax action.
ROW_WIDTH = 12
ARGMAX_COLUMN = 11
MAX_STATES = 1 << 14
MAX_NODES = 1 << 13


def _learn_steps(states, previous_actions, actions):
    """Predicts and then counts each step, and returns whether each prediction was correct."""
    nodes_by_context = np.zeros(MAX_STATES * ROW_WIDTH, np.uint16)
    counts = np.zeros((MAX_NODES, ROW_WIDTH), np.int32)
    is_correct = np.empty(len(actions), np.bool_)
    node_count = 0
    for step in range(len(actions)):
        context = np.int64(states[step]) * ROW_WIDTH + previous_actions[step]
        if nodes_by_context[context] == 0:
            node_count += 1
            nodes_by_context[context] = node_count
        node = nodes_by_context[context]
        action = np.int32(actions[step])
        argmax_action = counts[node, ARGMAX_COLUMN]
        is_correct[step] = argmax_action == action
        counts[node, action] += 1
        if action != argmax_action:
            margin = counts[node, action] - counts[node, argmax_action]
            if margin > 0 or (margin == 0 and action < argmax_action):
                counts[node, ARGMAX_COLUMN] = action
    return is_correct


@cache
def build_numba_baseline(log):
    """Returns a function that runs the unmerged Augmented Model without back-off on the pre-encoded `log`."""
    import numba

    encoded = encode_log(log)
    previous_actions = encoded.lag_values(encoded.actions, 1)
    _, first_visits = np.unique(encoded.states * ROW_WIDTH + previous_actions, return_index=True)
    # numba does not check array bounds.
    assert encoded.states.max() < MAX_STATES
    assert encoded.actions.max() < ARGMAX_COLUMN
    assert len(first_visits) < MAX_NODES
    arrays = (
        encoded.states.astype(np.uint16),
        previous_actions.astype(np.uint8),
        encoded.actions.astype(np.uint8),
    )
    learn_steps = numba.njit(_learn_steps)
    # The results differ only at a context's first visit, where the loop predicts action 0 and the model
    # makes no prediction.
    correct_count = np.delete(learn_steps(*arrays), first_visits).sum()
    assert correct_count == wm.MarkovModel(backoff=False).learn(log).correct
    return lambda: learn_steps(*arrays)


def build_dict_baseline(log):
    """Returns a function that runs `learn` with back-off in optimized Python, on the pre-encoded `log`."""
    encoded = encode_log(log)
    previous_actions = encoded.lag_values(encoded.actions, 1)
    steps = list(
        zip(encoded.states.tolist(), previous_actions.tolist(), encoded.actions.tolist(), strict=True)
    )

    def learn_steps():
        # For speed, a row is a list: the count of each action, the argmax action, and the maximum count.
        context_rows = {}
        state_rows = {}
        global_row = [{}, None, 0]
        predictions = []
        for state, previous_action, action in steps:
            context_row = context_rows.get((state, previous_action))
            state_row = state_rows.get(state)
            predictions.append((context_row or state_row or global_row)[1])
            if context_row is None:
                context_row = context_rows[state, previous_action] = [{}, None, 0]
                if state_row is None:
                    state_row = state_rows[state] = [{}, None, 0]
            for row in (context_row, state_row, global_row):
                count = row[0][action] = row[0].get(action, 0) + 1
                if count > row[2] or (count == row[2] and action < row[1]):
                    row[1] = action
                    row[2] = count
        return predictions

    return learn_steps


class CounterModel:
    """A straightforward live predictor: a `Counter` of actions for each state and previous action."""

    def __init__(self):
        self.counts_by_context = defaultdict(Counter)
        self.previous_action = None

    def predict_action(self, state):
        counts = self.counts_by_context.get((state, self.previous_action))
        return max(counts, key=counts.get) if counts else None

    def observe_step(self, state, action):
        self.counts_by_context[state, self.previous_action][action] += 1
        self.previous_action = action
