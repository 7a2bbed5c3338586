"""The migration from format version 1, which turns each step into today's."""

from .._steps import Step
from . import _encoders, _features, _models, _networks, _tracker

_MIGRATIONS = {
    name: migration
    for module in (_encoders, _features, _models, _networks, _tracker)
    for name, migration in module.MIGRATIONS.items()
}


def migrate(step: Step) -> Step:
    """Return the version 2 step for a version 1 step whose own parts are migrated."""
    return _MIGRATIONS[step.name](step) if step.name in _MIGRATIONS else step
