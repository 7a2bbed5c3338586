"""How a recording's file was read."""

from dataclasses import dataclass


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
