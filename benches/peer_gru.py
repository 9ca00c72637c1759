"""A GRU peer, with dropout, AdamW, weight averaging, early stopping and a tuned online learning rate."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

HIDDEN_SIZE = 96
EMBEDDING_SIZE = 48
# A batch has `SEQUENCE_LENGTH` consecutive steps from each of `STREAM_COUNT` concatenations of episodes.
STREAM_COUNT = 16
SEQUENCE_LENGTH = 32
MAX_EPOCHS_WITHOUT_IMPROVEMENT = 5
MAX_UPDATES = 2500
ONLINE_LEARNING_RATES = (0, 2e-4, 1e-3)

# The columns of a step: its action, whether it continues an episode, and the embedding ids of its inputs.
# The inputs are the player, the previous action and the features.
ACTION_COLUMN = 0
CONTINUES_COLUMN = 1
FIRST_INPUT_COLUMN = 2


class TrainingState(NamedTuple):
    weights: dict
    momentum: dict
    variance: dict
    averaged_weights: dict
    update_count: float


def compute_loss(weights, hidden_state, batch, dropout_key):
    """Returns the mean log loss of `batch`, and a pair of the final hidden state and the log-probabilities.

    `batch` is indexed [step, stream, column]. A `dropout_key` of None disables dropout.
    """
    input_ids = batch[..., FIRST_INPUT_COLUMN:]
    embeddings = weights["embeddings"][input_ids]
    if dropout_key is not None:
        input_key, head_key = jax.random.split(dropout_key)
        # The player is dropped half of the time, so that the network also predicts unseen players.
        dropout_rates = np.array([0.5, 0] + [0.02] * (input_ids.shape[2] - 2))
        embeddings *= jax.random.bernoulli(input_key, 1 - dropout_rates, input_ids.shape)[..., None]
    embeddings = embeddings.sum(axis=2)

    def apply_gru_cell(hidden_state, step):
        projected_inputs, continues_episode = step
        hidden_state = hidden_state * continues_episode[:, None]
        input_reset, input_update, input_candidate = jnp.split(projected_inputs, 3, 1)
        hidden_reset, hidden_update, hidden_candidate = jnp.split(hidden_state @ weights["recurrent"], 3, 1)
        reset_gate = jax.nn.sigmoid(input_reset + hidden_reset)
        update_gate = jax.nn.sigmoid(input_update + hidden_update)
        candidate_state = jnp.tanh(input_candidate + reset_gate * hidden_candidate)
        hidden_state = update_gate * hidden_state + (1 - update_gate) * candidate_state
        return hidden_state, hidden_state

    steps = (embeddings @ weights["input"] + weights["bias"], batch[..., CONTINUES_COLUMN])
    final_state, hidden_states = jax.lax.scan(apply_gru_cell, hidden_state, steps)
    head_activations = jax.nn.relu(jnp.concatenate([hidden_states, embeddings], axis=2) @ weights["head"])
    if dropout_key is not None:
        head_activations *= jax.random.bernoulli(head_key, 0.8, head_activations.shape) / 0.8
    log_probabilities = jax.nn.log_softmax(head_activations @ weights["output"])
    loss = -jnp.take_along_axis(log_probabilities, batch[..., ACTION_COLUMN, None], axis=2).mean()
    return loss, (final_state, log_probabilities)


@jax.jit
def predict_batch(weights, hidden_state, batch):
    """Returns the final hidden state and the log-probabilities, without dropout."""
    return compute_loss(weights, hidden_state, batch, None)[1]


def update_moving_average(averages, values, rate):
    return jax.tree.map(lambda average, value: average + rate * (value - average), averages, values)


@jax.jit
def train_on_batch(training, hidden_state, batch, learning_rate, dropout_key):
    """Makes one AdamW update. Returns the new training state, and the outputs of the forward pass."""
    compute_gradient = jax.grad(compute_loss, has_aux=True)
    gradient, (final_state, log_probabilities) = compute_gradient(
        training.weights, hidden_state, batch, dropout_key
    )
    update_count = training.update_count + 1

    def apply_adamw(weights, momentum, variance):
        direction = (
            momentum / (1 - 0.9**update_count) / (jnp.sqrt(variance / (1 - 0.99**update_count)) + 1e-6)
        )
        return weights - learning_rate * (direction + 0.05 * weights)

    momentum = update_moving_average(training.momentum, gradient, 0.1)
    variance = update_moving_average(training.variance, jax.tree.map(jnp.square, gradient), 0.01)
    weights = jax.tree.map(apply_adamw, training.weights, momentum, variance)
    averaging_rate = jnp.maximum(0.01, 8 / (update_count + 8))
    averaged_weights = update_moving_average(training.averaged_weights, weights, averaging_rate)
    return (
        TrainingState(weights, momentum, variance, averaged_weights, update_count),
        final_state,
        log_probabilities,
    )


class GruTrainer:
    """The steps of a dataset in the network's input format, and the random generator of its training."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.rng = np.random.default_rng(0)
        input_columns = [
            dataset.players,
            dataset.lag_column(dataset.actions) + 1,
            *dataset.categorical_features,
        ]
        # All inputs share one embedding table, in which each input has its own range of ids.
        id_offsets = np.cumsum([0] + [column.max() + 1 for column in input_columns])
        self.embedding_count = id_offsets[-1]
        input_ids = np.column_stack(input_columns) + id_offsets[:-1]
        self.steps = np.column_stack([dataset.actions, dataset.step_indices > 0, input_ids]).astype(np.int32)

    def sample_matrix(self, row_count, column_count):
        return self.rng.normal(0, row_count**-0.5, (row_count, column_count))

    def initialize_training(self):
        # The embeddings of the players, and of the values that do not occur in training, start at 0.
        embeddings = np.zeros((self.embedding_count, EMBEDDING_SIZE))
        training_ids = np.unique(self.steps[: self.dataset.validation_start, FIRST_INPUT_COLUMN + 1 :])
        embeddings[training_ids] = self.rng.normal(0, 0.3, (len(training_ids), EMBEDDING_SIZE))
        weights = {
            "embeddings": embeddings,
            "input": self.sample_matrix(EMBEDDING_SIZE, 3 * HIDDEN_SIZE),
            "recurrent": self.sample_matrix(HIDDEN_SIZE, 3 * HIDDEN_SIZE),
            "bias": np.zeros(3 * HIDDEN_SIZE),
            "head": self.sample_matrix(HIDDEN_SIZE + EMBEDDING_SIZE, HIDDEN_SIZE),
            "output": self.sample_matrix(HIDDEN_SIZE, self.dataset.action_count) / 4,
        }
        weights = jax.tree.map(jnp.float32, weights)
        zeros = jax.tree.map(jnp.zeros_like, weights)
        return TrainingState(weights, zeros, zeros, weights, jnp.float32(0))

    def train_epoch(self, training, stop, learning_rate):
        """Trains once on the steps before `stop`, with the episodes in random order."""
        episodes = self.dataset.episodes[:stop]
        episode_ranks = self.rng.permutation(episodes[-1] + 1)
        shuffled_steps = self.steps[np.argsort(episode_ranks[episodes], kind="stable")]
        batch_count = math.ceil(stop / (STREAM_COUNT * SEQUENCE_LENGTH))
        streams = np.resize(shuffled_steps, (STREAM_COUNT, batch_count, SEQUENCE_LENGTH, self.steps.shape[1]))
        hidden_state = jnp.zeros((STREAM_COUNT, HIDDEN_SIZE))
        for batch in streams.transpose(1, 2, 0, 3):
            dropout_key = jax.random.key(self.rng.integers(2**31))
            training, hidden_state, _ = train_on_batch(
                training, hidden_state, batch, learning_rate, dropout_key
            )
        return training

    def predict_probabilities(self, training, start, stop, learning_rate):
        """Returns the action probabilities of the steps `start:stop`, starting from the averaged weights.

        If `learning_rate` is not 0, each sequence of steps is learned after it is predicted.
        """
        zero_momentum = jax.tree.map(jnp.zeros_like, training.momentum)
        training = training._replace(weights=training.averaged_weights, momentum=zero_momentum)
        hidden_state = jnp.zeros((1, HIDDEN_SIZE))
        batch_count = math.ceil((stop - start) / SEQUENCE_LENGTH)
        batch_outputs = []
        for batch in np.resize(
            self.steps[start:stop], (batch_count, SEQUENCE_LENGTH, 1, self.steps.shape[1])
        ):
            if learning_rate:
                training, hidden_state, log_probabilities = train_on_batch(
                    training, hidden_state, batch, learning_rate, None
                )
            else:
                hidden_state, log_probabilities = predict_batch(training.weights, hidden_state, batch)
            batch_outputs.append(np.asarray(log_probabilities)[:, 0])
        return np.exp(np.concatenate(batch_outputs)[: stop - start])

    def compute_validation_loss(self, training, learning_rate=0):
        start = self.dataset.validation_start
        stop = self.dataset.test_start
        probabilities = self.predict_probabilities(training, start, stop, learning_rate)
        observed_probabilities = probabilities[np.arange(stop - start), self.steps[start:stop, ACTION_COLUMN]]
        return -np.log(observed_probabilities + 1e-3).mean()

    def train_with_early_stopping(self):
        """Trains without the validation steps, and returns the state with the lowest validation loss."""
        training = self.initialize_training()
        best_training = training
        best_loss = np.inf
        epochs_without_improvement = 0
        while (
            epochs_without_improvement < MAX_EPOCHS_WITHOUT_IMPROVEMENT
            and training.update_count < MAX_UPDATES
        ):
            training = self.train_epoch(training, self.dataset.validation_start, 6e-3)
            epochs_without_improvement += 1
            loss = self.compute_validation_loss(training)
            if loss < best_loss:
                best_training = training
                best_loss = loss
                epochs_without_improvement = 0
        return best_training


def predict_test_actions(dataset):
    """Returns the predicted actions of the test steps of `dataset` in online mode, and in frozen mode."""
    trainer = GruTrainer(dataset)
    training = trainer.train_with_early_stopping()
    online_rate = min(ONLINE_LEARNING_RATES, key=lambda rate: trainer.compute_validation_loss(training, rate))
    # Two final epochs include the validation steps.
    for learning_rate in (3e-3, 1.5e-3):
        training = trainer.train_epoch(training, dataset.test_start, learning_rate)
    return [
        trainer.predict_probabilities(training, dataset.test_start, dataset.step_count, learning_rate).argmax(
            axis=1
        )
        for learning_rate in (online_rate, 0)
    ]
