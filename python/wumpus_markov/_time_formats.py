"""The option `time_format`, which the Rust core implements by calling `datetime.strptime`."""

import re
from datetime import UTC, datetime, timedelta

from .errors import ArgumentError, Option

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_YEAR_DIRECTIVES = frozenset("YyGcxDF")
_DAY_DIRECTIVES = frozenset("mbBhdejUWV")
# The core recognizes a date without a year by this leap year, and a time without a date by the epoch's year.
_YEAR_OF_PARTIAL_DATES = 4
_EXAMPLE_TIME = datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC)


def _validate_pattern(pattern: str, completed_pattern: str) -> None:
    try:
        datetime.strptime(_EXAMPLE_TIME.strftime(completed_pattern), completed_pattern)
    except (ValueError, re.PatternError) as error:
        # `strftime` is the platform's, and may format a valid directive differently.
        if not str(error).startswith(("time data", "unconverted data")):
            reason = str(error).replace(completed_pattern, pattern)
            raise ArgumentError(
                f"the time format {pattern!r} is invalid ({reason})",
                t"pass a format of Python's strptime as {Option('time_format')}",
            ) from None


def parse_times(pattern: str, texts: list[str]) -> list[int | None]:
    """Returns the Unix time in nanoseconds of each of `texts`, or None if it does not match `pattern`.

    A time without an offset is interpreted as UTC. With no `texts`, this only validates `pattern`.
    """
    directives = set(re.findall(r"%[-_0^#:EO]*(.)", pattern))
    suffix = ""
    completed_pattern = pattern
    if directives.isdisjoint(_YEAR_DIRECTIVES):
        # Without a year, `strptime` rejects February 29.
        year = _UNIX_EPOCH.year if directives.isdisjoint(_DAY_DIRECTIVES) else _YEAR_OF_PARTIAL_DATES
        suffix = f"|{year:04}"
        completed_pattern += "|%Y"
    if not texts:
        _validate_pattern(pattern, completed_pattern)
    # `%Z` also matches the names of the local time zone, but gives no offset for them.
    requires_utc_name = "Z" in directives and "z" not in directives

    def parse_time(text: str) -> int | None:
        if requires_utc_name and not re.search("UTC|GMT", text, re.IGNORECASE):
            return None
        try:
            time = datetime.strptime(text + suffix, completed_pattern)
        except ValueError:
            return None
        return (time.replace(tzinfo=time.tzinfo or UTC) - _UNIX_EPOCH) // _MICROSECOND * 1000

    timestamps = {text: parse_time(text) for text in set(texts)}
    return [timestamps[text] for text in texts]
