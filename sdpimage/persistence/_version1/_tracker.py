"""Version 1 files: the tracker."""

from collections.abc import Callable

from .._steps import Step

MIGRATIONS: dict[str, Callable[[Step], Step]] = {}
