"""The human-readable header of each column name that the package defines."""

_HEADERS = {
    "accuracy_drop": "accuracy drop",
    "accuracy_loss": "fewer correct",
    "action_cost": "action cost",
    "backed_off": "backed off",
    "backoff": "back-off",
    "byte_reduction": "fewer bytes",
    "death_cost": "death cost",
    "extra_features": "extra features",
    "f1": "F1",
    "gold_reward": "gold reward",
    "held_out_accuracy": "held-out accuracy",
    "held_out_accuracy_loss": "fewer correct, held out",
    "held_out_correct": "held-out correct",
    "held_out_log_loss": "held-out log loss",
    "high": "95% high",
    "log_loss": "log loss",
    "low": "95% low",
    "majority_baseline": "majority baseline",
    "max_deficit": "behind by at most",
    "max_steps": "max steps",
    "mean_score": "mean score",
    "mean_steps": "mean steps",
    "n_merges": "merges",
    "n_states": "states",
    "nbytes": "bytes",
    "next_node": "next node",
    "on_error": "on error",
    "paper_accuracy_loss": "paper's fewer correct",
    "paper_state_reduction": "paper's fewer states",
    "peak_reduction": "fewer peak states",
    "peak_states": "peak states",
    "repeat_baseline": "repeat baseline",
    "shot_cost": "shot cost",
    "so_far": "so far",
    "standard_error": "standard error",
    "state_reduction": "fewer states",
    "steps_a_second": "steps a second",
    "test_games": "test games",
    "threshold": "T",
    "total": "steps",
    "visited_share": "share visited",
}
# The bounds of a metric's confidence interval, such as `accuracy_low`.
_HEADERS |= {
    f"{metric}_{bound}": f"{_HEADERS.get(metric, metric)}, {_HEADERS[bound]}"
    for metric in ("accuracy", "n_states", "peak_states", "state_reduction", "accuracy_loss", "log_loss")
    for bound in ("low", "high")
}


def get_column_header(name: str) -> str:
    """Returns the header for a column name. An unknown name, such as a feature's, is returned unchanged."""
    return _HEADERS.get(name, name)
