"""Where a recording's signal and its label came from."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """The options of `read_manifest` that a model applies to later files too."""

    channels: tuple[str | int, ...] | None = None
    trim: bool = False
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sample_rate: float | None = None
    resample: float | None = None


@dataclass(frozen=True)
class Labelling:
    """What is known of a recording's label, other than the label itself."""

    #: The data set's states, least worn first, if their order is known.
    states: tuple[Any, ...] | None = None
    #: False if the wear was interpolated: such a cut is trained on, but never scored.
    is_measured: bool = True
