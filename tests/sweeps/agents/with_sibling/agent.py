"""An agent whose class is defined in a sibling module."""

from sibling_walker import Walker  # noqa: F401
