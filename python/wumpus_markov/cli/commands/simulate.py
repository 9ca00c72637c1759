"""The command `simulate`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ..._progress import ProgressBar
from ...reporting.table import Table
from ..agents import AGENT_HELP, list_agent_files, resolve_agent
from ..boards import expand_board_paths, read_boards
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.output import OutputFormat
from ..options.types import BoardPaths, ExtraFeatures, GameCount, Policy, Seed, Slip, ThreadCount, TryCount
from ..options.world import WorldOptions
from ..output import print_status
from ..parsing import split_commas


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(OptionGroup):
    help_section = HelpSection.GAMES

    games: GameCount = None
    tries: TryCount = 1
    agent: Annotated[str, Option(help=f"Who plays: {AGENT_HELP}.")] = "explorer"
    out: Annotated[
        Path | None,
        Option(
            help="Save the log as .csv, .tsv, .jsonl (or .gz of those) or .parquet.",
            rich_help_panel=HelpSection.OUTPUT,
        ),
    ] = None
    boards: BoardPaths = None
    seed: Seed = 0
    slip: Slip = 0
    policy: Policy = "unstuck"
    extra_features: ExtraFeatures = None
    on_error: Annotated[str, Option(help="When a Python agent fails: raise, or forfeit that game.")] = "raise"
    threads: ThreadCount = None

    def list_inputs(self) -> InputsByOption:
        return {"agent": list_agent_files(self.agent), "boards": expand_board_paths(self.boards)}

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("out", self.out)]


class _GameTotals:
    """Accumulates the results of a simulation's batches, so that their logs need not be kept."""

    def __init__(self, boards: list[wm.Board] | None, tries: int) -> None:
        self._boards = boards
        self._tries = tries
        self.game_count = 0
        self.step_count = 0
        self.score_sum = 0.0
        self.outcome_counts = Counter[str]()
        self.listed_games: list[dict[str, Any]] = []
        """With fixed boards, a row for every game. Otherwise, one for each game that the agent forfeited."""

    def add_batch(self, log: wm.Log) -> None:
        outcomes = log.outcomes
        scores = log.scores
        for index in range(log.n_episodes) if self._boards else log.errors:
            game_number = self.game_count + index
            board_number = game_number // self._tries
            self.listed_games.append(
                {
                    "game": game_number,
                    "board": self._boards[board_number % len(self._boards)].name if self._boards else None,
                    "outcome": outcomes[index],
                    "score": float(scores[index]),
                    "error": log.errors.get(index),
                }
            )
        self.game_count += log.n_episodes
        self.step_count += len(log)
        self.score_sum += float(scores.sum())
        self.outcome_counts.update(outcomes.tolist())

    @property
    def mean_score(self) -> float:
        return self.score_sum / self.game_count

    @property
    def outcome_shares(self) -> dict[str, float]:
        return {outcome: count / self.game_count for outcome, count in self.outcome_counts.most_common()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "games": self.game_count,
            "steps": self.step_count,
            "mean_score": self.mean_score,
            "outcomes": self.outcome_shares,
            "listed": self.listed_games,
        }


def _format_summary(totals: _GameTotals, options: SimulateOptions) -> str:
    outcomes = ", ".join(f"{share:.1%} {outcome}" for outcome, share in totals.outcome_shares.items())
    return (
        f"{totals.game_count:,} games of {options.agent}, seed {options.seed}: {totals.step_count:,} steps, "
        f"mean score {totals.mean_score:,.1f}\n{outcomes}"
    )


def run_simulate(options: SimulateOptions, world: WorldOptions, output_format: OutputFormat) -> None:
    """Have an agent or a model play Wumpus World."""
    from ...wumpus.simulation import Simulation

    boards = read_boards(options.boards)
    simulation = Simulation(
        agent=resolve_agent(options.agent),
        boards=boards,
        tries=options.tries,
        seed=options.seed,
        slip=options.slip,
        policy=options.policy,
        extra_features=split_commas(options.extra_features),
        on_error=options.on_error,
        threads=options.threads,
        **world.to_arguments(),
    )
    game_count = simulation.resolve_game_count(options.games)
    totals = _GameTotals(boards, simulation.tries)

    def play_batches() -> Iterator[wm.Log]:
        with ProgressBar("playing", game_count) as progress_bar:
            for log in simulation.play_batches(game_count):
                totals.add_batch(log)
                progress_bar.update(totals.game_count)
                yield log

    if options.out:
        wm.write_batches(play_batches(), options.out)
        print_status(f"wrote {options.out}")
    else:
        for _ in play_batches():
            pass
    tables = []
    if totals.listed_games and not output_format.as_json:
        tables.append(Table.from_rows(totals.listed_games, score=",.0f").to_text(max_rows=None))
    output_format.print_result(totals.to_dict, *tables, _format_summary(totals, options))
