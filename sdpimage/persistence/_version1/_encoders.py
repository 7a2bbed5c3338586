"""Version 1 files: the encoders."""

from collections.abc import Callable

from .._steps import Step

MIGRATIONS: dict[str, Callable[[Step], Step]] = {}
