"""Version 1 files: the features."""

from collections.abc import Callable

from .._steps import Step

MIGRATIONS: dict[str, Callable[[Step], Step]] = {}
