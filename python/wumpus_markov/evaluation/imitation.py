"""`imitate`: behavioural cloning of a teacher, tested by playing both on the same unseen boards."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._validation import validate_int, validate_names, validate_optional_int
from ..errors import ArgumentError, LogError, Option, WumpusWarning, issue_warning
from ..logs.log import Log
from ..models.base import Model, require_model
from ..models.mixture import MixtureModel
from ..models.tree import TreeModel
from ..reporting.evaluation import describe_logs
from ..wumpus.agents import get_agent_name
from ..wumpus.belief import BELIEF, add_belief_features
from ..wumpus.courses import PERCEPTS
from ..wumpus.simulation import DEFAULT_GAME_COUNT, DEFAULT_POLICY, Simulation, SimulationOptions
from ..wumpus.world import Board, BoardSource, Rules, World
from .clone_selection import CloneSelection, cross_validate_candidates
from .dagger import learn_teacher_labels
from .imitation_result import Imitation, find_departures, find_first_mismatches
from .teacher_memory import check_dagger_teacher

_TRAINING_FRACTION = 0.7


@dataclass(frozen=True)
class _GameSet:
    """Consecutive games on given boards, or on the random boards of `options` if `boards` is empty."""

    options: SimulationOptions
    boards: list[Board]
    first_game: int
    game_count: int

    def create_simulation(self, agent: Any, extra_features: list[str]) -> Simulation:
        agent_options = SimulationOptions(
            agent=agent, extra_features=extra_features, boards=self.boards or None
        )
        return Simulation(**self.options | agent_options)

    def play_games(self, agent: Any, extra_features: list[str]) -> Log:
        return self.create_simulation(agent, extra_features).play_games(self.first_game, self.game_count)


def _divide_games(
    options: SimulationOptions, boards: list[Board], games: int | None, test_games: int | None
) -> tuple[_GameSet, _GameSet]:
    """Returns the training games and the test games. They share no board, unless only one is given."""
    training_boards = test_boards = boards
    if len(boards) > 1:
        has_unused_boards = games is not None and games < len(boards)
        training_count = games if has_unused_boards else int(len(boards) * _TRAINING_FRACTION)
        training_boards = boards[:training_count]
        test_boards = boards[training_count:]
    elif boards:
        message = "boards has one board, so the clone is tested on the board that it learned"
        issue_warning(WumpusWarning(message, "pass more boards to test it on unseen ones"))
    games = games or len(training_boards) or DEFAULT_GAME_COUNT
    # A game's number selects its board, so the first test game's is a multiple of the number of test boards.
    first_test_game = games + -games % (len(test_boards) or 1)
    return (
        _GameSet(options, training_boards, 0, games),
        _GameSet(options, test_boards, first_test_game, test_games or len(test_boards) or games),
    )


def _train_clone(model: Model | None, log: Log) -> tuple[Model, TreeModel | None, CloneSelection | None]:
    """Trains `model`, or the better candidate if it is None. Returns it, the tree and the selection."""
    if not len(log) and log.errors:
        raise ArgumentError(
            f"the teacher made no move in its training games: {next(iter(log.errors.values()))}",
            t"correct that error; {Option('on_error', 'raise')} shows its traceback",
        )
    selection = None
    if model is None:
        selection = cross_validate_candidates(log)
        model = selection.create_model()
    model.learn(log, keep_steps=False)
    if isinstance(model, TreeModel):
        return model, model, selection
    if selection is None:
        return model, None, None
    tree = TreeModel()
    tree.learn(log, keep_steps=False)
    return model, tree, selection


def _add_teacher_beliefs(log: Log, simulation: Simulation) -> Log:
    try:
        return add_belief_features(log, simulation.rules, threads=simulation.threads)
    except LogError as error:
        error.add_note("With extra_features=[], imitate uses no belief features.")
        raise


def imitate(
    teacher: Any = "explorer",
    model: Model | None = None,
    *,
    games: int | None = None,
    test_games: int | None = None,
    rounds: int = 0,
    world: World | None = None,
    rules: str | Rules = "paper",
    boards: BoardSource | None = None,
    seed: int = 0,
    policy: str = DEFAULT_POLICY,
    extra_features: Iterable[str] | None = None,
    on_error: str = "raise",
    threads: int | None = None,
) -> Imitation:
    """Trains a model on a teacher's games, and then compares the two on unseen boards.

    teacher: a built-in agent's name, a Python agent, or a recorded `Log`. A log cannot play new boards, so
        the clone is evaluated on the last 30% of the log, before it learns that part too.
    model: the model to train, in place. By default, a new `TreeModel` or `MixtureModel`, whichever makes
        fewer errors in a cross-validation on the training games.
    games: the number of the teacher's games to learn. By default 2,000, or one on each training board.
    test_games: the number of unseen boards that both play. By default `games`, or one on each test board.
    rounds: the number of rounds of DAgger. In each, the teacher labels `games` more of the clone's games. A
        teacher with memory needs a `took` method.
    boards: fixed boards instead of random ones. The first `games` are for training, or the first 70% if that
        would leave none, and the others are for testing.
    extra_features: the additional features of both players. By default, a tree or a mixture has the belief
        features, and any other model and the teacher have none. An empty list gives the clone none.
    world, rules, seed, policy, on_error, threads: as for `simulate`.
    """
    if model is not None:
        require_model(model)
    games = validate_optional_int("games", games, 1)
    test_games = validate_optional_int("test_games", test_games, 1)
    rounds = validate_int("rounds", rounds)
    if extra_features is None:
        has_percepts = not isinstance(teacher, Log) or set(PERCEPTS) <= set(teacher.features)
        teacher_features = []
        # The other models count whole states, so each further feature makes more states unseen.
        selects_features = model is None or isinstance(model, TreeModel | MixtureModel)
        clone_features = [BELIEF] if has_percepts and selects_features else []
    else:
        teacher_features = clone_features = validate_names("extra_features", extra_features)
    options = SimulationOptions(
        world=world, rules=rules, boards=boards, seed=seed, policy=policy, on_error=on_error, threads=threads
    )
    teacher_options = SimulationOptions(extra_features=teacher_features)
    if not isinstance(teacher, Log):
        teacher_options["agent"] = teacher
    simulation = Simulation(**options | teacher_options)
    if rounds:
        check_dagger_teacher(teacher, simulation, rounds)

    def add_clone_features(log: Log) -> Log:
        return _add_teacher_beliefs(log, simulation) if BELIEF in clone_features else log

    if isinstance(teacher, Log):
        training_log, teacher_log = add_clone_features(teacher).split(_TRAINING_FRACTION)
        model, tree, selection = _train_clone(model, training_log)
        departures = find_first_mismatches(teacher_log.lengths, model.evaluate(teacher_log).hits)
        model.learn(teacher_log, keep_steps=False)
        if tree is not None and tree is not model:
            tree.learn(teacher_log, keep_steps=False)
        game_count = test_games or games or simulation.resolve_game_count(None)
        test_set = _GameSet(
            options, simulation.boards, 0 if simulation.boards else teacher.n_episodes, game_count
        )
        clone_log = test_set.play_games(model, clone_features)
        input_description = describe_logs(teacher)
        training_description = f"a log of {teacher.n_episodes:,} games"
    else:
        training_set, test_set = _divide_games(options, simulation.boards, games, test_games)
        games = training_set.game_count
        training_log = add_clone_features(training_set.play_games(teacher, teacher_features))
        model, tree, selection = _train_clone(model, training_log)
        # Game numbers go to training, then testing, then DAgger. So the test boards are never learned, and
        # do not depend on `rounds`.
        for round_index in range(rounds):
            learn_teacher_labels(
                model,
                training_set.create_simulation(teacher, teacher_features),
                training_set.create_simulation(model, clone_features),
                first_game=test_set.first_game + test_set.game_count + round_index * games,
                game_count=games,
            )
        teacher_log = add_clone_features(test_set.play_games(teacher, teacher_features))
        clone_log = test_set.play_games(model, clone_features)
        departures = find_departures(teacher_log, clone_log)
        input_description = f"games of {get_agent_name(teacher)}"
        training_description = f"{games:,} games" + (f" and {rounds} rounds of DAgger" if rounds else "")

    board_description = (
        f"{len(simulation.boards):,} given boards" if simulation.boards else repr(simulation.world)
    )
    provenance = {
        "Input": input_description,
        "Games": f"{board_description}, {simulation.rules!r}",
        "Seeds": str(simulation.seed),
    }
    settings = f"{model!r}, {policy}, after {training_description}"
    return Imitation(model, teacher_log, clone_log, departures, settings, tree, selection, provenance)
