"""The cutting settings that a model was trained under."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..signals import Recording, Setting, describe, plain

# A number is far off beyond half the training range, or a quarter of the range's end.
_OF_RANGE, _OF_END = 0.5, 0.25


@dataclass(frozen=True)
class KnownSettings:
    """Each setting's lowest and highest number, or else its categories."""

    ranges: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self | None:
        """Note the settings of the training recordings, if they have any."""
        names = {name: None for r in recordings for name in r.settings or ()}
        ranges, categories = {}, {}
        for name in names:
            values = [_given(r, name, describe(r, i)) for i, r in enumerate(recordings)]
            numbers = [value for value in values if isinstance(value, float)]
            if len(numbers) == len(values):
                ranges[name] = min(numbers), max(numbers)
            else:
                spellings = {plain(text): text for text in map(_as_text, values[::-1])}
                categories[name] = sorted(spellings.values())
        return cls(ranges, categories) if names else None

    @property
    def names(self) -> list[str]:
        """The settings that a recording must have."""
        return [*self.ranges, *self.categories]

    def read(self, recording: Recording, title: str) -> dict[str, Setting]:
        """Return a recording's settings, typed and spelt as in training."""
        settings: dict[str, Setting] = {}
        for name in self.ranges:
            value = _given(recording, name, title)
            try:
                settings[name] = float(value)
            except ValueError:
                raise ValueError(
                    f"{title} has {value!r} for the setting {name!r}, which must be a "
                    "number with a decimal point."
                ) from None
        for name, known in self.categories.items():
            text = _as_text(_given(recording, name, title))
            settings[name] = next((k for k in known if plain(k) == plain(text)), text)
        return settings

    def doubts(self, settings: dict[str, Setting]) -> list[str]:
        """Say which of the settings from `read` are unlike those in training."""
        doubts = [
            f"{name} is {settings[name]!r}, and training had only {', '.join(known)}"
            for name, known in self.categories.items()
            if settings[name] not in known
        ]
        for name, (low, high) in self.ranges.items():
            value, reach = float(settings[name]), _OF_RANGE * (high - low)
            below, above = (max(reach, _OF_END * abs(end)) for end in (low, high))
            if not low - below <= value <= high + above:
                doubts.append(
                    f"{name} is {value:g}, and training had {low:g} to {high:g}"
                )
        return doubts


def _given(recording: Recording, name: str, title: str) -> Setting:
    if name not in (settings := recording.settings or {}):
        raise ValueError(f"{title} lacks the setting {name!r}, which the model uses.")
    return settings[name]


def _as_text(value: Setting) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
