"""The options that define the rules and the random boards of Wumpus World."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Option

from ...wumpus.world import Rules, resolve_world
from ..parsing import drop_unset
from .group import HelpSection, OptionGroup


@dataclass(frozen=True, kw_only=True)
class WorldOptions(OptionGroup):
    help_section = HelpSection.WORLD

    rules: Annotated[str, Option(help="The rule set: paper, holder or uci.")] = "paper"
    width: Annotated[int | None, Option(help="Columns: 5, or 4 under holder and uci.")] = None
    height: Annotated[int | None, Option(help="Rows: 5, or 4 under holder and uci.")] = None
    pits: Annotated[float | None, Option(help="The probability of a pit in a cell.")] = None
    obstacles: Annotated[float | None, Option(help="The probability of an obstacle in a cell.")] = None
    wumpuses: Annotated[int | None, Option(help="Wumpuses: 4, or 1 under holder and uci.")] = None
    gold: Annotated[int | None, Option(help="Pots of gold: 2, or 1 under holder and uci.")] = None
    arrows: Annotated[int | None, Option(help="The player's arrows; by default 1.")] = None
    max_steps: Annotated[
        int | None,
        Option(help="Steps until a game times out: 1,000, or under uci until the score is below -1,000."),
    ] = None

    def to_arguments(self) -> dict[str, Any]:
        """Returns the `rules` and `world` arguments of `simulate`. `world` is None for the default."""
        rules = Rules(self.rules, **drop_unset(arrows=self.arrows, max_steps=self.max_steps))
        world_changes = drop_unset(
            width=self.width,
            height=self.height,
            pits=self.pits,
            obstacles=self.obstacles,
            wumpuses=self.wumpuses,
            gold=self.gold,
        )
        world = replace(resolve_world(None, rules), **world_changes) if world_changes else None
        return {"rules": rules, "world": world}
