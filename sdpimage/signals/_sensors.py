"""Making recordings agree on their channels, units and sample rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._numeric import Floats
from ._profile import Profile
from ._recording import Recording
from ._units import conversion, without_unit

# Rates worked out from time stamps differ a little between files.
RATE_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where the sensors' channels are in a recording, and how to convert each."""

    order: list[int]
    #: Columns with a row for each channel.
    gain: Floats
    offset: Floats

    def apply(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Return samples shaped ``(..., n_channels, n_times)`` as the sensors'."""
        if self.order != list(range(samples.shape[-2])):
            samples = samples[..., self.order, :]
        is_same = np.all(self.gain == 1) and not self.offset.any()
        return samples if is_same else samples * self.gain + self.offset

    def apply_to_profile(self, profile: Profile) -> Profile:
        """Return the profile that the aligned samples would have."""
        low, high = self.apply(np.column_stack([profile.low, profile.high])).T
        swings = Alignment(self.order, self.gain, 0 * self.offset).apply(profile.swings)
        clipped = profile.clipped[self.order]
        return Profile(
            profile.block, self.apply(profile.means), swings, low, high, clipped
        )


@dataclass(frozen=True)
class Sensors:
    """The channels, units and sample rate that the recordings of a data set share."""

    n_channels: int
    channels: Sequence[str] | None
    sample_rate: float | None
    has_channel_axis: bool
    units: Sequence[str] | None

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Take each fact from the first recording that states it."""
        count = recordings[0].n_channels
        channels = next((r.channels for r in recordings if r.channels), None)
        units = [""] * count
        for recording in recordings:
            order = find_channels(channels, recording)
            if recording.units and order and len(order) == count:
                stated = [recording.units[index] for index in order]
                units = [a or b for a, b in zip(units, stated, strict=True)]
        return cls(
            count,
            channels,
            next((r.sample_rate for r in recordings if r.sample_rate), None),
            any(len(r.shape) == 2 for r in recordings),
            tuple(units) if any(units) else None,
        )

    @property
    def names(self) -> list[str]:
        """What messages call each channel."""
        return list(self.channels or map(str, range(self.n_channels)))

    @property
    def names_without_units(self) -> tuple[str, ...] | None:
        """The channels' names, less their units in brackets; None without both."""
        if not (self.channels and self.units):
            return None
        pairs = zip(self.channels, self.units, strict=True)
        return tuple(without_unit(name) if unit else name for name, unit in pairs)

    def match(
        self, recording: Recording, title: str, *, exact: bool = False
    ) -> tuple[Alignment, Profile]:
        """Return how a recording lines up with the sensors, and its profile then.

        Unless `exact`, it may have more named channels than the sensors.
        """
        self._check_rate(recording.sample_rate, title)
        order = find_channels(self.channels, recording)
        if order is None or (exact and len(order) < recording.n_channels):
            raise ValueError(
                f"{title} has the channels {recording.channels}, but {self.channels} "
                "are expected."
            )
        if len(order) != self.n_channels:
            raise ValueError(
                f"{title} has {len(order)} channels (shape {recording.shape}), but "
                f"{self.n_channels} are expected, with time on the last axis."
            )
        gain, offset = self._convert(recording, order, title).T[..., np.newaxis]
        alignment = Alignment(order, gain, offset)
        profile = alignment.apply_to_profile(recording.samples.profile())
        if not profile.is_finite.all():
            index = int(profile.is_finite.argmin())
            sample = np.isfinite(np.atleast_2d(recording.signal)[order[index]]).argmin()
            channel = self.channels[index] if self.channels else index
            raise ValueError(
                f"{title}, channel {channel!r} contains NaN or infinity at sample "
                f"{sample}; repair the values or leave that recording out."
            )
        return alignment, profile

    def _convert(self, recording: Recording, order: list[int], title: str) -> Floats:
        conversions = []
        for index, place in enumerate(order):
            unit = recording.units[place] if recording.units else ""
            wanted = self.units[index] if self.units else ""
            if (found := conversion(unit, wanted)) is None:
                raise ValueError(
                    f"{title} has the channel {self.names[index]!r} in {unit}, which "
                    f"cannot be converted to the {wanted} that is expected."
                )
            conversions.append(found)
        return np.array(conversions)

    def _check_rate(self, rate: float | None, title: str) -> None:
        expected = self.sample_rate
        if (
            rate
            and expected
            and not math.isclose(rate, expected, rel_tol=RATE_TOLERANCE)
        ):
            raise ValueError(
                f"{title} has a sample rate of {rate:g} Hz, but {expected:g} Hz is "
                f"expected; read it with resample={expected:g}."
            )


def find_channels(
    wanted: Sequence[str] | None, recording: Recording
) -> list[int] | None:
    """Return where each wanted channel is, or None if one is not there."""
    own = recording.channels
    if not (wanted and own):
        return list(range(recording.n_channels))
    order = []
    for name in wanted:
        found = [i for i, other in enumerate(own) if other == name] or [
            i
            for i, other in enumerate(own)
            if other not in wanted and _is_renamed(name, other, recording, i)
        ]
        if len(found) != 1:
            return None
        order += found
    return order if len(set(order)) == len(order) else None


def _is_renamed(name: str, other: str, recording: Recording, place: int) -> bool:
    """Tell whether two names differ only by letter case, or by a stated unit."""
    has_unit = bool(recording.units and recording.units[place])
    return name.casefold() == other.casefold() or (
        has_unit and without_unit(name).casefold() == without_unit(other).casefold()
    )
