"""`Schema`, the explicit description of how a table is read."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from .._files import PathLike, atomic_write_bytes, to_path
from .._validation import (
    check_type,
    validate_choice,
    validate_float,
    validate_int,
    validate_names,
    validate_text,
)
from ..errors import ArgumentError, Call, Diagnostic, Option
from ..reporting.blocks import Block
from ..reporting.result import Printable
from ..reporting.table import Table

ROLES = ("action", "episode", "scope", "player", "start", "counter", "end", "order_by", "legal")
"""The options that name the columns which define the steps and episodes."""

_REQUIRED_OPTIONS = ("action", "episode", "features")
_NAME_LIST_OPTIONS = ("after", "opponent", "ignore")
_NO_ROLE = "left out"


class ColumnRole(NamedTuple):
    """The use of one column of a table."""

    role: str
    """The options that name the column, such as "action" or "feature, counter", or "left out"."""
    reason: str


def list_role_columns(value: str | list[str] | None) -> list[str] | None:
    """Converts a validated role to a list of column names, which is empty for ""."""
    return ([value] if value else []) if isinstance(value, str) else value


def _validate_role(role: str, value: object) -> str | list[str] | None:
    """Returns one column as its name, no column as "", and several columns as a list."""
    if value is None:
        return None
    if value is ...:
        raise ArgumentError(f"{role} is still the placeholder ...", "replace it with a column's name")
    names = [name for name in validate_names(role, value if isinstance(value, Iterable) else [value]) if name]
    if role == "action" and not names:
        raise ArgumentError("action names no column", "pass the column that holds the actions")
    return names if len(names) > 1 else "".join(names)


def _validate_binning(column: object, value: Any) -> int | list[float]:
    """Returns the number of bins or the list of edges for `column`."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [validate_float(f"an edge in bins[{column!r}]", edge) for edge in value]
    return validate_int(f"bins[{column!r}]", value)


def _validate_option(name: str, value: Any) -> Any:
    """Returns the value of the option `name` in the type of the `Schema` field."""
    if name in ROLES:
        return _validate_role(name, value)
    if name in _NAME_LIST_OPTIONS:
        return [] if value is None else validate_names(name, value)
    if value is None:
        return {} if name == "bins" else None
    match name:
        case "features" | "measurements":
            return validate_names(name, value)
        case "bins":
            check_type("bins", value, Mapping, 'a dict, such as {"health": 4} or {"health": [10, 50]}')
            return {
                validate_text(name, column): _validate_binning(column, item) for column, item in value.items()
            }
        case "missing_action":
            return validate_choice(name, value, ("error", "skip"))
        case _:
            return validate_text(name, value)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Schema(Printable):
    """The role of each column of a table. `read_log(path, schema=schema)` applies it, and infers no role.

    action, episode, scope, player, start, counter, end, order_by, legal: the columns with each role of
        `read_log`, as one name, a list of names, or "" for no column.
    features, measurements, after, opponent, bins, ignore: as for `read_log`.
    missing_action, time_format, encoding: as for `read_log`.

    Reading requires `action`, `episode` and `features`. For any other role, None means that it has no column.
    If `order_by` is None, the table's order is checked.

    Get a schema from `infer_schema`, `Log.schema`, `Model.schema` or `Schema.load`, and a changed copy from
    `copy.replace(schema, episode="game")`.

    >>> schema = wm.Schema(action="move", episode="match", features=["room"])
    >>> frame = {"match": [1, 1], "room": ["hall", "vault"], "move": ["north", "take"], "damage": [0, 5]}
    >>> wm.Log.from_frame(frame, schema=schema).features
    ['room']
    >>> schema.to_dict()
    {'action': 'move', 'episode': 'match', 'features': ['room']}
    """

    action: str | list[str] | None = None
    episode: str | list[str] | None = None
    scope: str | list[str] | None = None
    player: str | list[str] | None = None
    start: str | list[str] | None = None
    counter: str | list[str] | None = None
    end: str | list[str] | None = None
    order_by: str | list[str] | None = None
    legal: str | list[str] | None = None
    features: list[str] | None = None
    measurements: list[str] | None = None
    after: list[str] = field(default_factory=list)
    opponent: list[str] = field(default_factory=list)
    bins: dict[str, int | list[float]] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    missing_action: str | None = None
    time_format: str | None = None
    encoding: str | None = None

    __hash__ = None  # type: ignore[assignment]

    # The evidence of inference, which affects only what is displayed.
    _inferred_columns: dict[str, ColumnRole] = field(default_factory=dict)
    _questions: dict[str, tuple[Any, str]] = field(default_factory=dict)
    """The proposed value and the reason for each option that inference left open."""
    _call: Call = field(default=Call([], "wm.read_log", ("path",)))
    """A call that reads the table, without options."""

    def __post_init__(self) -> None:
        for name in OPTION_NAMES:
            object.__setattr__(self, name, _validate_option(name, getattr(self, name)))

    def __eq__(self, other: object) -> bool:
        """Compares the options. For an optional role, None and "" both mean that it has no column."""
        if not isinstance(other, Schema):
            return NotImplemented
        absent_roles = dict.fromkeys(set(ROLES) - {*_REQUIRED_OPTIONS, "order_by"}, "")
        return absent_roles | self.to_dict() == absent_roles | other.to_dict()

    @property
    def columns(self) -> dict[str, ColumnRole]:
        """The `role` and `reason` of each column, by name."""
        roles_by_column: dict[str, list[str]] = {name: [] for name in self._inferred_columns}
        for option in ("features", *ROLES, *_NAME_LIST_OPTIONS):
            for name in list_role_columns(getattr(self, option)) or ():
                feature_role = "measurement" if name in (self.measurements or ()) else "feature"
                roles_by_column.setdefault(name, []).append(feature_role if option == "features" else option)
        columns = {}
        for name, roles in roles_by_column.items():
            role = ", ".join(roles) or _NO_ROLE
            inferred = self._inferred_columns.get(name)
            default_reason = "given" if roles else "not among the features"
            columns[name] = (
                inferred if inferred and inferred.role == role else ColumnRole(role, default_reason)
            )
        return columns

    @property
    def questions(self) -> dict[str, str]:
        """The options whose values are only proposals, each with the reason. `read_log` asks for them."""
        return {
            name: reason
            for name, (proposal, reason) in self._questions.items()
            if getattr(self, name) == proposal
        }

    def to_dict(self) -> dict[str, Any]:
        """Returns the options that are set, as keyword arguments of `read_log`."""
        options = {name: getattr(self, name) for name in OPTION_NAMES}
        return {
            name: value
            for name, value in options.items()
            if value or value == "" or (name == "features" and value is not None)
        }

    def to_json(self) -> str:
        """Returns `to_dict()` as JSON text, which `from_json` reads."""
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Reads the result of `to_json`.

        text: a JSON object whose keys are options of `read_log`.
        """
        try:
            options = json.loads(text)
        except (ValueError, TypeError, RecursionError) as error:
            raise ArgumentError(
                f"the schema is not valid JSON ({error})", "correct it, or save it again"
            ) from None
        check_type("the schema's JSON", options, dict, 'an object, such as {"action": "move"}')
        for name in options:
            validate_choice("a key of the schema", name, OPTION_NAMES)
        return cls(**options)

    def save(self, path: PathLike) -> None:
        """Writes the schema as JSON, for `Schema.load` and for `--schema`.

        path: the file to write.
        """
        atomic_write_bytes(path, (self.to_json() + "\n").encode())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Reads a file that `save` wrote.

        path: the file to read.
        """
        return cls.from_json(to_path(path).read_bytes())

    def _build_blocks(self) -> list[Block]:
        columns = self.columns
        table = {
            "column": [name or "(unnamed)" for name in columns],
            "role": [column.role for column in columns.values()],
            "reason": [column.reason for column in columns.values()],
        }
        blocks: list[Block] = [Table(table, max_display_rows=None)] if columns else []
        blocks += [f"{name} is open: {reason}." for name, reason in self.questions.items()]
        values = dict.fromkeys(_REQUIRED_OPTIONS[:2]) | self.to_dict()
        # Any column that `features` omits is ignored.
        values.pop("ignore", None)
        options = [Option(name, value) for name, value in values.items()]
        instruction = "Check the proposed values, and run:" if self.questions else "To read the table, run:"
        return [*blocks, instruction, Diagnostic("", ["  ", self._call._replace(options=options)])]


OPTION_NAMES = tuple(option.name for option in fields(Schema) if not option.name.startswith("_"))
