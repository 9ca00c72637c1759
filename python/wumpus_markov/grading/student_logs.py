"""The logs of graded games. A worker reports each game's turns, from which the simulator rebuilds them."""

from collections.abc import Iterator, Mapping

from .. import _core
from ..logs.log import Log
from ..wumpus.simulation import Simulation
from .protocol import GameResult, GradingConfig, map_turn_codes


class _RecordedDriver:
    """A substitute for `AgentDriver` that repeats the turns of `results`, and then forfeits."""

    def __init__(self, results: list[GameResult], config: GradingConfig) -> None:
        self._results = results
        self._turn_by_code = {code: turn for turn, code in map_turn_codes(config.rules).items()}

    def start(self, game_number: int) -> bool:
        self._turns = map(self._turn_by_code.get, self._results[game_number].turn_codes)
        return False

    def __call__(self, _feature_codes: tuple[int, ...]) -> str | None:
        return next(self._turns, None)


class StudentLogs(Mapping[str, Log]):
    """Maps each student to the log of their games. Each lookup builds a new log."""

    def __init__(self, results: dict[str, list[GameResult]], config: GradingConfig) -> None:
        self._results = results
        self._config = config

    def __getitem__(self, student: str) -> Log:
        results = self._results[student]
        config = self._config
        simulation = Simulation(
            world=None if config.boards else config.world,
            boards=config.boards or None,
            rules=config.rules,
            seed=config.seed,
            tries=config.tries,
        )
        core_log = _core.simulate_with_driver(simulation, _RecordedDriver(results, config), 0, len(results))
        errors = {
            index: str(result.error) for index, result in enumerate(results) if result.outcome == "forfeit"
        }
        return Log(core_log, errors)

    def __contains__(self, student: object) -> bool:
        return student in self._results

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<logs of {len(self):,} students>"
