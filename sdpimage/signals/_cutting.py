"""Finding where the tool cuts.

A block's *activity* is the mean over the channels of a logarithm, once of the swing and
once of the level. A stretch is idle if, by either, it is both far below the rest of its
recording and well below the quietest training cut. So a steady recording loses nothing,
and neither does a light pass beside a heavy one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from .._numeric import Floats, Mask, divide_or_zero
from ._profile import Profile

#: A first sample, and the one after the last.
Span = tuple[int, int]

#: A channel is dead below this share of its usual swing; a real one still has noise.
DEAD = 0.05

_BELOW_OWN, _BELOW_TRAINING = np.log(3), np.log(2)
_HUSHED = np.log(1.3)
_MIN_PAUSE_BLOCKS = 4
# Fewer samples can lie close together by chance.
_MIN_SAMPLES = 16
_SILENT = 1e-9
# Of the training levels' range: how far beyond it an amplifier's limit may lie.
_REACH = 0.5
# Entering and leaving the work: below this share of the pass's level, and this short.
_RAMP_LEVEL, _RAMP_SHARE = np.log(0.85), 0.2
# Up to this share of the training recordings may be air cuts that were kept by mistake,
# if they are as quiet as the others' idling or this far below the rest.
_STRAYS, _BELOW_REST = 0.05, np.log(10)


@dataclass(frozen=True, eq=False)
class Cutting:
    """What cutting looked like in the training recordings."""

    #: Pauses and bursts of fewer samples are part of what surrounds them.
    shortest: int
    #: For each channel: the usual swing and root mean square while cutting.
    usual: Floats
    #: For each channel, the lowest and the highest of: the samples; the blocks' means.
    extremes: Floats
    levels: Floats
    #: The quietest training cut's two activities.
    floor: Floats

    @classmethod
    def learn(
        cls, profiles: Sequence[Profile], shortest: int, labels: ArrayLike | None = None
    ) -> Self:
        """Measure recordings that hold cutting, and maybe idle stretches.

        With `labels`, no class is taken for idle, however rare and quiet.
        """
        peaks = [_sustain(_sizes(p), p.block, shortest).max(axis=-1) for p in profiles]
        ends = np.array(
            [(p.low, p.high, p.means.min(1), p.means.max(1)) for p in profiles]
        )
        bounds = np.array([ends[:, 0].min(0), ends[:, 1].max(0)])
        levels = np.array([ends[:, 2].min(0), ends[:, 3].max(0)])
        # Without a floor yet, a recording's own contrast says what is cutting.
        own = cls(
            shortest, np.median(peaks, axis=0), bounds, levels, np.full(2, np.inf)
        )
        is_live = np.array([not own.dead_channels(p).any() for p in profiles])
        rows = np.flatnonzero(is_live) if is_live.any() else np.arange(len(profiles))
        busy, idle = np.array(
            [own._busy_and_idle(profiles[r]) for r in rows.tolist()]
        ).swapaxes(0, 1)
        floor = np.array(list(map(_quietest, busy.T, idle.T)))
        if labels is not None:
            by_class = pd.DataFrame(busy).groupby(np.asarray(labels)[rows]).median()
            floor = np.minimum(floor, by_class.min().to_numpy())
        return replace(own, floor=floor)

    def find(self, profile: Profile, n_times: int) -> list[Span]:
        """Return the stretches that are neither idle nor without one of the sensors."""
        ratios = self._ratios(profile)
        activity = self._sustained(ratios, profile)
        swings = _sustain(ratios[0], profile.block, self.shortest)
        # Rounded, so that the folds of an evaluation mostly share their windows.
        floor = np.round(4 * (self.floor - _BELOW_TRAINING)) / 4
        limits = np.minimum(activity.max(axis=1) - _BELOW_OWN, floor)
        is_idle = np.any(activity < limits[:, np.newaxis], axis=0)
        own_peaks = swings.max(axis=1, keepdims=True).clip(max=1)
        is_flat = swings < DEAD * np.minimum(own_peaks, swings.max(axis=0))
        is_cutting = ~(is_idle | is_flat.any(axis=0))
        if is_cutting.all():
            return [(0, n_times)]
        level = _activity(ratios)[1] if is_idle.any() else np.zeros(len(is_idle))
        return [
            self._steady_part(level, first, stop, profile.block, n_times)
            for first, stop in _runs(is_cutting)
            if (stop - first + 1) * profile.block >= self.shortest
        ]

    def down_to_idle(self, profile: Profile) -> Self:
        """Return a copy for which all that is well above a recording's idling cuts."""
        activity = self._sustained(self._ratios(profile), profile)
        # Digital silence is no measure of idling.
        heard = np.where(activity > np.log(_SILENT) + 1, activity, np.inf)
        floor = heard.min(axis=1) + _BELOW_OWN + _BELOW_TRAINING
        return replace(self, floor=np.minimum(floor, self.floor))

    def quietness(self, profile: Profile) -> float:
        """Return how many times quieter than any training cut a recording stays."""

        def deficit(ratios: Floats) -> float:
            swing, level = self.floor - self._sustained(ratios, profile).max(axis=1)
            # An offset can move the level either way, so that never decides alone.
            return float(max(swing, (swing + level) / 2) if swing > 0 else swing)

        ratios = self._ratios(profile)
        is_dead = self._dead(ratios, profile)
        live = deficit(ratios[:, ~is_dead])
        # A silent channel is a sign of idling only if the others are quiet too.
        return float(
            np.exp(deficit(ratios) if is_dead.any() and live > _HUSHED else live)
        )

    def dead_channels(self, profile: Profile) -> Mask:
        """Tell which channels stay flat throughout, while some other one does not."""
        return self._dead(self._ratios(profile), profile)

    def _dead(self, ratios: Floats, profile: Profile) -> Mask:
        peaks = _sustain(ratios[0], profile.block, self.shortest).max(axis=1)
        return peaks < DEAD * min(peaks.max(), 1)

    def at_limit(self, means: NDArray[np.floating]) -> Mask:
        """Tell which blocks rest at the limit of their amplifier, by their means.

        A limit lies at the loaded end of the training samples, and not far from the
        training levels. An unplugged cable rests elsewhere.
        """
        low, high = self.extremes[..., np.newaxis]
        lowest, highest = self.levels[..., np.newaxis]
        near, reach = 0.02 * (high - low), _REACH * (highest - lowest)
        at_top = (high >= -low) & (high - near <= means) & (means <= highest + reach)
        at_bottom = (high < -low) & (lowest - reach <= means) & (means <= low + near)
        return (at_top | at_bottom) & (low < high)

    def _sustained(self, ratios: Floats, profile: Profile) -> Floats:
        return _sustain(_activity(ratios), profile.block, self.shortest)

    def _ratios(self, profile: Profile) -> Floats:
        """Return each block's swing and level against the usual ones."""
        usual = self.usual[..., np.newaxis]
        ratios = divide_or_zero(_sizes(profile), usual)
        ratios[0] = np.where(self.at_limit(profile.means), ratios[0].clip(1), ratios[0])
        # A channel that never moved in training goes along with the others.
        moves = usual[0, :, 0] > 0
        if not moves.all():
            ratios[:, ~moves] = (
                ratios[:, moves].mean(1, keepdims=True) if moves.any() else 1
            )
        return ratios if profile.block >= _MIN_SAMPLES else np.ones_like(ratios)

    def _busy_and_idle(self, profile: Profile) -> Floats:
        """Return a recording's activities while cutting, and while not (or NaN)."""
        activity = self._sustained(self._ratios(profile), profile)
        figures = []
        for row in activity:
            is_busy = row >= row.max() - _BELOW_OWN
            idle = np.nan if is_busy.all() else np.median(row[~is_busy])
            figures.append((np.median(row[is_busy]), idle))
        return np.transpose(figures)

    def _steady_part(
        self, level: Floats, first: int, stop: int, block: int, n_times: int
    ) -> Span:
        """Return a run of blocks as samples, less the tool's entry and exit."""
        run = level[first:stop]
        is_steady = run >= np.median(run) + _RAMP_LEVEL
        most = int(_RAMP_SHARE * len(run))
        # The block in which a pass begins or ends is partly idle.
        head = min(is_steady.argmax(), most) + (first > 0)
        tail = min(is_steady[::-1].argmax(), most) + (stop < len(level))
        start, end = (first + head) * block, min((stop - tail) * block, n_times)
        if end - start < self.shortest:  # A pass that held a window still does.
            start = np.clip(
                (start + end - self.shortest) // 2, 0, n_times - self.shortest
            )
            end = start + self.shortest
        return int(start), int(end)


def split_at(spans: Sequence[Span], gaps: Sequence[int]) -> list[Span]:
    """Return the spans, parted at each gap."""
    return [
        part
        for start, stop in spans
        for part in pairwise(
            [start, *(gap for gap in gaps if start < gap < stop), stop]
        )
    ]


def _sizes(profile: Profile) -> Floats:
    return np.array([profile.swings, np.hypot(profile.means, profile.swings)], float)


def _activity(ratios: Floats) -> Floats:
    # One dead sensor must not outweigh all the others.
    least = (DEAD * ratios.max(axis=1, keepdims=True)).clip(_SILENT)
    return np.log(np.maximum(ratios, least)).mean(axis=1)


def _sustain(values: Floats, block: int, shortest: int) -> Floats:
    """Fill the short dips along the last axis, and then cut off the short peaks."""
    size = max(shortest // block, _MIN_PAUSE_BLOCKS) | 1
    if values.shape[-1] < size:
        return np.broadcast_to(values.max(axis=-1, keepdims=True), values.shape)
    filled = minimum_filter1d(maximum_filter1d(values, size), size)
    return maximum_filter1d(minimum_filter1d(filled, size), size)


def _quietest(busy: Floats, idle: Floats) -> float:
    """Return the lowest activity of the recordings that really hold cutting."""
    least_sound = np.sort(busy)[int(_STRAYS * len(busy))]
    seen, limit = idle[~np.isnan(idle)], least_sound - _BELOW_REST
    if 2 * len(seen) >= len(idle):
        limit = max(limit, min(np.median(seen) + _BELOW_TRAINING, least_sound))
    return float(busy[busy >= limit].min())


def _runs(mask: Mask) -> list[Span]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
