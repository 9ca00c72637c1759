"""The options that control how a log file is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...errors import ArgumentError
from ...logs.schema import Schema
from ...reporting.text import format_settings
from ..parsing import drop_unset, split_commas
from .group import HelpSection, InputsByOption, OptionGroup
from .types import TextList


def _parse_bins(texts: list[str]) -> dict[str, int | list[float]]:
    """Parses each NAME=COUNT or NAME=EDGE,EDGE."""
    hint = "pass a count, as health=4, or edges, as health=10,50"
    bins: dict[str, int | list[float]] = {}
    for text in texts:
        column, _, value = text.rpartition("=")
        if not column:
            raise ArgumentError(f"--bins has {text!r}", hint)
        try:
            bins[column] = (
                int(value) if value.isdigit() else [float(edge) for edge in value.split(",") if edge]
            )
        except ValueError:
            raise ArgumentError(f"--bins has {text!r}", hint) from None
    return bins


def _declare_feature_option(help_text: str) -> Any:
    return Option(help=help_text, rich_help_panel=HelpSection.FEATURES)


@dataclass(frozen=True, kw_only=True)
class SchemaOption(OptionGroup):
    help_section = HelpSection.READING

    schema: Annotated[Path | None, Option(help="A schema that inspect saved. No role is then inferred.")] = (
        None
    )

    def list_inputs(self) -> InputsByOption:
        return {"schema": [self.schema.expanduser()] if self.schema else []}

    def to_arguments(self) -> dict[str, Any]:
        """Returns the options that are set, as keyword arguments of `read_log`."""
        return {"schema": Schema.load(self.schema)} if self.schema else {}


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(SchemaOption):
    action: Annotated[TextList, Option(help="The action's columns, if not named so.")] = None
    episode: Annotated[TextList, Option(help='The episode\'s columns; "" for one long episode.')] = None
    scope: Annotated[TextList, Option(help="Columns within which episode ids are unique.")] = None
    player: Annotated[str | None, Option(help="The player column.")] = None
    end: Annotated[TextList, Option(help='Columns that mark an episode\'s last step; "" for none.')] = None
    start: Annotated[TextList, Option(help="Columns of flags that mark an episode's first step.")] = None
    counter: Annotated[str | None, Option(help="A column that starts an episode where it decreases.")] = None
    features: Annotated[TextList, _declare_feature_option('The columns that make a state; "" for none.')] = (
        None
    )
    measurements: Annotated[TextList, _declare_feature_option("The features to store as numbers.")] = None
    ignore: Annotated[TextList, _declare_feature_option("Columns to exclude.")] = None
    after: Annotated[
        TextList, _declare_feature_option("Columns known only after the action, to lag by one step.")
    ] = None
    opponent: Annotated[
        TextList, _declare_feature_option("Columns to read from another player's latest row.")
    ] = None
    bins: Annotated[
        TextList, _declare_feature_option("NAME=COUNT or NAME=EDGE,EDGE for a column of measurements.")
    ] = None
    order_by: Annotated[TextList, Option(help='Columns to sort the rows by; "" for the file\'s order.')] = (
        None
    )
    missing_action: Annotated[str | None, Option(help="skip drops the rows without an action.")] = None
    time_format: Annotated[str | None, Option(help="The format of times, such as %d/%m/%Y.")] = None
    legal: Annotated[TextList, Option(help="The column of legal actions; with --state, those actions.")] = (
        None
    )
    encoding: Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")] = None

    def to_arguments(self) -> dict[str, Any]:
        return super().to_arguments() | self._list_overrides()

    def _list_overrides(self) -> dict[str, Any]:
        """Returns the options other than `--schema` that are set."""
        column_lists = drop_unset(
            action=self.action,
            episode=self.episode,
            scope=self.scope,
            start=self.start,
            end=self.end,
            measurements=self.measurements,
            opponent=self.opponent,
            features=self.features,
            ignore=self.ignore,
            after=self.after,
            order_by=self.order_by,
            legal=self.legal,
        )
        return {name: split_commas(texts) for name, texts in column_lists.items()} | drop_unset(
            player=self.player,
            counter=self.counter,
            missing_action=self.missing_action,
            time_format=self.time_format,
            encoding=self.encoding,
            bins=_parse_bins(self.bins) if self.bins else None,
        )

    def describe_source(self, paths: list[Path]) -> str:
        """Describes a log's files and these options, for the provenance in a report."""
        description = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
        schema_options = Schema.load(self.schema).to_dict() if self.schema else {}
        if arguments := schema_options | self._list_overrides():
            description += f", read with {format_settings(arguments)}"
        return description
