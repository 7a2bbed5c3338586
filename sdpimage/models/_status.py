"""The status of a cut: whether a verdict on it can be trusted, and why not."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from ..signals import Cut, Cutting, Profile, Setting
from ._guard import ASPECTS, Guard, Look

OK, FLAGGED, NOT_CUTTING, ERROR = "ok", "flagged", "not cutting", "error"

# Times quieter than any training cut: unlike it in other ways too, and regardless.
_IDLE, _SILENT = 2, 30
# A single window can be this much louder than its recording.
_WINDOWS_VARY = 1.25
_MAX_LISTED = 3


class DoubtWarning(UserWarning):
    """A prediction was made for a recording that is unlike the training cuts.

    ``judge`` gives such a recording the status "flagged", and no verdict.
    """


@dataclass(frozen=True)
class Inspection:
    """What a model makes of a recording before it estimates anything."""

    name: str | None
    status: str
    message: str = ""
    #: None for an error.
    cut: Cut | None = None
    settings: dict[str, Setting] = field(default_factory=dict)
    #: Times the loudest training cut.
    loudness: float = 1

    def doubted(self, *doubts: str) -> Self:
        """Return a copy that is flagged for these reasons, if there are any."""
        status = FLAGGED if doubts and self.status == OK else self.status
        return replace(self.remarked(*doubts), status=status)

    def remarked(self, *remarks: str) -> Self:
        """Return a copy whose message says this too."""
        return replace(self, message="; ".join(filter(None, [self.message, *remarks])))


def is_quiet(cutting: Cutting, profile: Profile) -> bool:
    """Tell whether a recording stays well below every training cut."""
    return cutting.quietness(profile) > _IDLE


def inspect_signal(
    guard: Guard,
    names: Sequence[str],
    profile: Profile,
    look: Look,
    *,
    single: bool = False,
) -> Inspection:
    """Return the status of a recording, or of a `single` window of a stream."""
    is_unlike = guard.is_unlike(look, single=single)[:, 0]
    quietness = guard.cutting.quietness(profile)
    # A cut that only has a lower gain still has the balance and the spectrum of a cut.
    if quietness > _SILENT or (quietness > _IDLE and is_unlike[1:].any()):
        return Inspection(None, NOT_CUTTING, "it is far quieter than any training cut")
    dead, [outside] = guard.cutting.dead_channels(profile), guard.out_of_range(look)
    doubts = [f"channel {name} looks dead" for name in compress(names, dead)]
    doubts += [
        f"channel {name} is out of the training range"
        for name in compress(names, outside & ~dead)
    ]
    is_unlike[0] |= quietness > _IDLE
    if not doubts and is_unlike.any():
        aspect, advice = list(ASPECTS.items())[is_unlike.argmax()]
        doubts.append(f"its {aspect} unlike any training cut's, so check {advice}")
    at_limit = guard.cutting.at_limit(look.means.T)[:, 0] & (
        profile.low == profile.high
    )
    clipped = compress(names, ((profile.clipped > 0) | at_limit) & ~dead)
    remarks = [f"channel {name} is clipped" for name in clipped]
    loudness = guard.loudness(look)[0] / (_WINDOWS_VARY if single else 1)
    return Inspection(None, OK, loudness=loudness).doubted(*doubts).remarked(*remarks)


def tabulate_statuses(inspections: Sequence[Inspection]) -> pd.DataFrame:
    """Return the ``name``, ``status``, ``message`` and ``cutting`` of each."""

    def share(inspection: Inspection) -> float:
        if inspection.cut is None:
            return np.nan
        return 0.0 if inspection.status == NOT_CUTTING else inspection.cut.share

    rows = [(i.name, i.status, i.message, share(i)) for i in inspections]
    return pd.DataFrame(rows, columns=["name", "status", "message", "cutting"])


def warn_of_doubts(inspections: Sequence[Inspection]) -> None:
    """Warn once of all the flagged recordings that are answered for."""
    if doubts := [f"{i.name}: {i.message}" for i in inspections if i.status == FLAGGED]:
        warnings.warn(
            f"{len(doubts)} of {len(inspections)} predictions are unsafe, and judge "
            f"would withhold them. {'. '.join(doubts[:_MAX_LISTED])}.",
            DoubtWarning,
            stacklevel=4,
        )
