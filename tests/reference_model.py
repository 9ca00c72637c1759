"""A short and unoptimized implementation of the paper's model, which is the oracle of the property tests.

An episode is a pair `(steps, final_state)`. Each step is a pair `(state, action)`, and `final_state` may be
None. A context is a pair `(state, history)`, where `history` has the previous actions, the most recent first.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations


class Node:
    """The action counts of one context, or of several merged contexts of the same state."""

    def __init__(self, context):
        self.state = context[0]
        self.contexts = {context}
        self.counts = Counter()


def compute_log_likelihood(counts):
    return sum(count * math.log(count / counts.total()) for count in counts.values())


def compute_merge_loss(node_pair):
    """Returns the log-likelihood that merging two nodes loses, rounded so that equal losses compare equal."""
    left_counts, right_counts = (node.counts for node in node_pair)
    separate_likelihood = compute_log_likelihood(left_counts) + compute_log_likelihood(right_counts)
    return round(separate_likelihood - compute_log_likelihood(left_counts + right_counts), 6)


@dataclass
class ReferenceModel:
    """A Markov model.

    `alpha` and `threshold`, or else `merges`, configure rare merging in `unit`, and `max_states` best-first.
    """

    history: int = 1
    backoff: bool = True
    alpha: int | None = None
    threshold: int | None = None
    merges: list[tuple[int, int]] = field(default_factory=list)
    unit: str = "episodes"
    max_states: int | None = None

    nodes: list[Node] = field(default_factory=list, init=False)
    """In order of creation."""
    known_actions: list = field(default_factory=list, init=False)
    """In order of first occurrence, which breaks ties between counts."""
    unit_counts: Counter = field(default_factory=Counter, init=False)
    peak_node_count: int = field(default=0, init=False)

    def find_node(self, context):
        return next((node for node in self.nodes if context in node.contexts), None)

    def find_or_create_node(self, context):
        if self.find_node(context) is None:
            self.nodes.append(Node(context))
            self.peak_node_count = max(self.peak_node_count, len(self.nodes))
        return self.find_node(context)

    def predict_action(self, context):
        """Returns the most frequent action of the context's node, or else of its state, or of all nodes."""
        backoff_levels = [[node for node in self.nodes if context in node.contexts]]
        if self.backoff:
            backoff_levels.append([node for node in self.nodes if node.state == context[0]])
            backoff_levels.append(self.nodes)
        for nodes in backoff_levels:
            if counts := sum((node.counts for node in nodes), Counter()):
                return max(self.known_actions, key=lambda action: counts[action])
        return None

    def merge_nodes(self, target, *sources):
        for source in sources:
            target.contexts |= source.contexts
            target.counts += source.counts
            self.nodes.remove(source)

    def remove_leaves(self):
        self.nodes = [node for node in self.nodes if node.counts]

    def merge_rare_nodes(self, threshold):
        """Applies the paper's Merging Algorithm to the nodes with at most `threshold` visits."""
        self.remove_leaves()
        rare_nodes = [node for node in self.nodes if node.counts.total() <= threshold]
        for state in {node.state for node in rare_nodes}:
            self.merge_nodes(*[node for node in rare_nodes if node.state == state])

    def merge_best_first(self):
        """Merges the pair with the lowest loss until `max_states` nodes remain, or one node per state."""
        self.remove_leaves()
        while len(self.nodes) > self.max_states:
            pairs = [
                (left, right) for left, right in combinations(self.nodes, 2) if left.state == right.state
            ]
            if not pairs:
                break
            self.merge_nodes(*min(pairs, key=compute_merge_loss))

    def advance_schedule(self, unit):
        """Counts one step or episode, and merges if a merge is due."""
        self.unit_counts[unit] += 1
        count = self.unit_counts[unit]
        if unit == self.unit and self.alpha and count % self.alpha == 0:
            self.merge_rare_nodes(self.threshold)
        if unit == self.unit and count in dict(self.merges):
            self.merge_rare_nodes(dict(self.merges)[count])
        if self.max_states:
            step_limit = 2 * max(self.max_states, len({node.state for node in self.nodes}))
            if len(self.nodes) > (step_limit if unit == "steps" else self.max_states):
                self.merge_best_first()

    def learn_step(self, context, action):
        if action not in self.known_actions:
            self.known_actions.append(action)
        self.find_or_create_node(context).counts[action] += 1
        self.advance_schedule("steps")

    def end_episode(self, final_state, history):
        if final_state is not None:
            self.find_or_create_node((final_state, history))
        self.advance_schedule("episodes")

    def predict_episodes(self, episodes, *, learn):
        """Returns the prediction for each step. If `learn` is true, the model then learns the step."""
        predictions = []
        for steps, final_state in episodes:
            history = (None,) * self.history
            for state, action in steps:
                predictions.append(self.predict_action((state, history)))
                if learn:
                    self.learn_step((state, history), action)
                history = (action, *history)[: self.history]
            if learn:
                self.end_episode(final_state, history)
        return predictions
