"""Version 1 files: models of recordings."""

from collections.abc import Callable

from .._steps import Step


def _record(step: Step) -> Step:
    return Step(step.name, step.state)


MIGRATIONS: dict[str, Callable[[Step], Step]] = {"Sensors": _record, "Levels": _record}
