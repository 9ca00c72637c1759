"""The base class of the models."""

from collections.abc import Iterable
from copy import deepcopy
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._files import PathLike, atomic_write_bytes
from .._progress import ProgressBar
from .._validation import check_type, validate_int, validate_names
from ..errors import ArgumentError, LogError
from ..logs.actions import Action, convert_actions
from ..logs.log import Log, require_log
from .evaluation import Evaluation

if TYPE_CHECKING:
    from ..logs.schema import Schema


class Model:
    """An online predictor of the next action. Threads may share a model.

    This is the base class of the five models, and is not instantiated itself. Each of them takes `features`,
    the names of the features to use. The default is all the features of the first log or state learned.

    >>> training_log, test_log = wm.simulate(games=200).split(0.7)
    >>> model = wm.MarkovModel()
    >>> model.learn(training_log).total
    1337
    >>> round(model.evaluate(test_log).accuracy, 3)
    0.916
    >>> model.n_steps, model.n_episodes
    (1337, 143)
    """

    _kind: ClassVar[str]
    """The name of the model's variant in the Rust `ModelConfig`."""

    def __init__(self, config: dict[str, Any], features: Iterable[str] | None) -> None:
        feature_names = None if features is None else validate_names("features", features)
        self._core = _core.Model.from_config(self._kind, config, feature_names)

    @classmethod
    def _from_core(cls, core_model: _core.Model) -> Self:
        model = cls.__new__(cls)
        model._core = core_model
        return model

    def _get_options(self) -> dict[str, Any]:
        """Returns the constructor's arguments other than `features`, in alphabetical order."""
        return dict(sorted(self._core.config.items()))

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments for an untrained model with the same configuration."""
        options = self._get_options()
        if self._core.has_explicit_features:
            options["features"] = self.features
        return options

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({arguments})"

    @property
    def features(self) -> list[str]:
        """The names of the features, in the order of the values of a tuple state."""
        return [feature.name for feature in self._core.features]

    @property
    def schema(self) -> Schema:
        """The schema of the learned table, with the model's features. An unknown role is None."""
        from ..logs.schema_reports import parse_stored_schema

        return parse_stored_schema(_core.format_model_schema(self._core), {})

    @property
    def actions(self) -> list[Action]:
        """The learned actions, in order of first occurrence, and in the type in which they were learned."""
        return convert_actions(self._core.actions, self._core.has_typed_actions)

    @property
    def n_steps(self) -> int:
        """The number of steps learned since the model was created."""
        return self._core.sizes.step_count

    @property
    def n_episodes(self) -> int:
        """The number of episodes learned to their end since the model was created."""
        return self._core.sizes.episode_count

    @property
    def n_states(self) -> int:
        """The size of the model: its number of nodes, leaves or contexts."""
        return self._core.sizes.state_count

    @property
    def nbytes(self) -> int:
        """The memory that the model's tables and labels use, in bytes."""
        return self._core.nbytes

    def learn(
        self,
        log: Log | Iterable[Log],
        *,
        top_k: int | None = None,
        log_loss: bool = False,
        keep_steps: bool | None = None,
    ) -> Evaluation:
        """Predicts each step and then learns it. Learning continues from earlier calls.

        log: a log, or an iterable of the batches of a log.
        top_k: also rank this many most probable actions at each step, and measure `top_k_accuracy`,
            `mean_reciprocal_rank` and the log loss.
        log_loss: also measure the log loss. Like `top_k`, this takes longer.
        keep_steps: whether to keep each step's prediction. The default is True for a log, and False for
            batches.
        """
        try:
            evaluation = self._run_session(
                log, learns=True, top_k=top_k, log_loss=log_loss, keep_steps=keep_steps
            )
        except (KeyboardInterrupt, MemoryError) as error:
            error.add_note(f"The model is usable, and has learned {self.n_steps:,} steps.")
            raise
        self._issue_training_warnings()
        return evaluation

    def evaluate(
        self,
        log: Log | Iterable[Log],
        *,
        top_k: int | None = None,
        log_loss: bool = False,
        keep_steps: bool | None = None,
    ) -> Evaluation:
        """Predicts each step without changing the model.

        log, top_k, log_loss, keep_steps: as for `learn`.
        """
        return self._run_session(log, learns=False, top_k=top_k, log_loss=log_loss, keep_steps=keep_steps)

    def predict_proba(self, log: Log) -> NDArray[np.float64]:
        """Returns the probability of every action at each step of `log`, without changing the model.

        The array has a row for each step, in the order of `log.actions`, and a column for each of `actions`.
        A row has the values of `Episode.predict_proba`, restricted to the log's legal actions. It sums to 1,
        or to 0 if the model has no prediction.

        log: a log with the model's features.
        """
        return self._core.compute_probability_matrix(require_log(log)._core)

    def _issue_training_warnings(self) -> None:
        """Called after `learn`. A subclass warns here if its settings did not suit the log."""

    def _run_session(
        self,
        logs: Log | Iterable[Log],
        *,
        learns: bool,
        top_k: int | None = None,
        log_loss: bool = False,
        keep_steps: bool | None = None,
    ) -> Evaluation:
        """Carries out `learn` or `evaluate`, without warnings."""
        if top_k is not None:
            top_k = validate_int("top_k", top_k, 1)
        is_scored = bool(log_loss or top_k)
        keep_steps = isinstance(logs, Log) if keep_steps is None else bool(keep_steps)
        session = _core.TrainingSession(self._core, learns, (top_k or 1) if is_scored else None, keep_steps)
        if isinstance(logs, Log):
            session.run_log(logs._core)
            batches = [logs]
        else:
            batches = _run_batches(session, logs, "learning" if learns else "predicting", keep_steps)
        return Evaluation(
            self, session, batches, learned=learns, top_k=top_k, is_scored=is_scored, keeps_steps=keep_steps
        )

    def episode(self, *, player: Any = None, learn: bool = True, seed: int | None = None) -> _core.Episode:
        """Opens an episode for live prediction.

        player: the player's name, for a model that distinguishes players.
        learn: whether the observed steps are learned. If False, the episode never changes the model.
        seed: determines the actions that `sample` returns. By default, each episode has a different seed.
        """
        # The default comes from the clock, because drawing from `random` would affect a game that has seeded
        # it.
        seed = perf_counter_ns() if seed is None else validate_int("seed", seed)
        return _core.Episode(self._core, player, bool(learn), seed)

    def save(self, path: PathLike) -> None:
        """Writes the model in the format that `load` opens.

        path: the file to write. If writing fails, an existing file is unchanged.
        """
        atomic_write_bytes(path, self._core.to_bytes())

    def copy(self) -> Self:
        """Returns an independent model with the same learned content, and deep copies of its attributes."""
        duplicate = self._from_core(_core.Model(self._core.to_bytes()))
        # During a study, `_run_session` may be an instance attribute that is bound to this model.
        excluded_names = ("_core", "_run_session")
        attributes = {name: value for name, value in vars(self).items() if name not in excluded_names}
        vars(duplicate).update(deepcopy(attributes, {id(self): duplicate}))
        return duplicate

    __copy__ = copy


def _run_batches(
    session: _core.TrainingSession, logs: Iterable[Log], progress_label: str, keeps_steps: bool
) -> list[Log]:
    """Passes `logs` to `session`. Returns the non-empty batches if `keeps_steps`, or else the last."""
    # Strings, dicts and data frames are iterable, but are not batches.
    if isinstance(logs, str | dict) or hasattr(logs, "columns") or not isinstance(logs, Iterable):
        require_log(logs)
    batches: list[Log] = []
    try:
        with ProgressBar(progress_label) as progress_bar:
            for log in logs:
                session.add_batch(require_log(log)._core)
                progress_bar.update(session.step_count)
                if log.n_episodes:
                    if not keeps_steps:
                        batches.clear()
                    batches.append(log)
    finally:
        session.finish()
    if not session.step_count:
        raise LogError("the log has no steps", "pass a log with at least one action")
    return batches


def require_model(model: object) -> None:
    """Raises `ArgumentError` unless `model` is an instance of a model class."""
    if isinstance(model, type) and issubclass(model, Model):
        raise ArgumentError(f"the model is the class {model.__name__}", f"call it: {model.__name__}()")
    check_type("the model", model, Model, "one such as MarkovModel()")
