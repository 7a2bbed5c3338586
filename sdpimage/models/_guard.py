"""Telling whether a cut is like those that a model was trained on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft

from .._numeric import Floats, Mask, divide_or_zero, spread
from ..signals import DEAD, Cutting

#: The windows of a recording that describe it.
N_WINDOWS = 16
#: In what a cut can be unlike the training cuts, and what to check then.
ASPECTS = {
    "levels are": "each sensor's gain and unit",
    "balance of channels is": "that no sensors are swapped or loose",
    "spectrum is": "the sample rate, the sensors and the spindle speed",
}

_N_BANDS, _FAINT_BAND, _N_NEIGHBOURS = 10, 1e-5, 4
_MAX_REFERENCES, _MAX_TRIALS = 1000, 400
# A cut is unlike training beyond this many times what most held-out cuts were.
_QUANTILE, _CLEARLY = 0.9, 1.75
# However alike the training cuts were, this much in logarithms is ordinary.
_LEAST_LIMITS = (0.6, 0.35, 1.2)
# A channel may swing this many times as much as it ever did, or sit this share of its
# range outside that.
_LOUD, _MARGIN = 3, 0.5


@dataclass(frozen=True, eq=False)
class Look:
    """The size and the spectrum of windows or recordings, one a row."""

    #: Shaped ``(n, n_channels)``.
    means: Floats
    swings: Floats
    #: Shaped ``(n, n_channels, n_bands)``: the logarithm of each band's share.
    spectra: Floats
    #: Shaped ``(n, n_channels, n_others)``: with each of the next few channels.
    correlations: Floats

    @classmethod
    def of_windows(cls, windows: NDArray[Any]) -> Self:
        """Describe each window."""
        centred = windows.reshape(len(windows), -1, windows.shape[-1]).astype(float)
        means, n_times = centred.mean(axis=-1), centred.shape[-1]
        centred -= means[..., np.newaxis]
        power = np.abs(rfft(centred * np.hanning(n_times))) ** 2
        edges = np.geomspace(2, max(power.shape[-1], 3), _N_BANDS, endpoint=False)
        starts = np.unique([0, *edges[1:].astype(int).clip(max=power.shape[-1] - 1)])
        bands = np.add.reduceat(power, starts, axis=-1)
        shares = divide_or_zero(bands, bands.sum(axis=-1, keepdims=True))
        swings = centred.std(axis=-1)
        standard = divide_or_zero(centred, swings[..., np.newaxis])
        n_channels = standard.shape[1]
        lags = np.arange(min(n_channels // 2, _N_NEIGHBOURS) + 1)
        correlations = np.stack(
            [(standard * np.roll(standard, lag, axis=1)).mean(axis=-1) for lag in lags],
            axis=-1,
        )[..., 1:]
        return cls(means, swings, np.log(shares + _FAINT_BAND), correlations)

    @classmethod
    def stack(cls, looks: Iterable[Self]) -> Self:
        """Return the rows of all the looks."""
        parts = zip(*(vars(look).values() for look in looks), strict=True)
        return cls(*map(np.concatenate, parts))

    def pooled(self) -> Self:
        """Return one row for a recording, from those of its windows."""
        sizes = (np.median(x, axis=0, keepdims=True) for x in (self.means, self.swings))
        shapes = (
            x.mean(axis=0, keepdims=True) for x in (self.spectra, self.correlations)
        )
        return type(self)(*sizes, *shapes)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Guard:
    """The training cuts, and how far from them the cuts of an unseen tool may lie."""

    cutting: Cutting
    #: Each channel's largest standard deviation in training.
    loudest: Floats
    #: None leaves only the checks of each channel's range.
    references: Look | None
    #: For recordings and then for single windows: the limits on each of `ASPECTS`.
    limits: Floats

    @classmethod
    def learn(
        cls, cutting: Cutting, looks: list[Look], groups: NDArray[Any], is_sound: Mask
    ) -> Self:
        """Learn from the windows of each training recording."""
        loudest = np.max([look.swings.max(axis=0) for look in looks], axis=0)
        if not loudest.any():
            return cls(cutting, loudest, None, np.array([_LEAST_LIMITS] * 2))
        rows = np.flatnonzero(is_sound) if is_sound.any() else np.arange(len(looks))
        rows = rows[spread(min(len(rows), _MAX_REFERENCES), len(rows))]
        references = Look.stack(looks[row].pooled() for row in rows)
        guard = cls(cutting, loudest, references, np.array([_LEAST_LIMITS] * 2))
        homes = groups[rows] if len(set(groups[rows].tolist())) > 1 else rows
        if len(rows) > 1:
            tried = spread(min(len(rows), _MAX_TRIALS), len(rows))
            # Some window of each, so that they come from all along the cuts.
            singles = Look.stack(
                looks[row][[turn % len(looks[row].means)]]
                for turn, row in enumerate(rows[tried])
            )
            is_other = homes[tried, np.newaxis] != homes
            for limits, look in zip(
                guard.limits, (references[tried], singles), strict=True
            ):
                nearest = np.where(is_other, guard._distances(look), np.inf).min(
                    axis=-1
                )
                usual = np.quantile(nearest, _QUANTILE, axis=1)
                np.maximum(limits, _CLEARLY * usual, out=limits)
        return guard

    def out_of_range(self, look: Look) -> Mask:
        """Tell which channels of each row lie far outside all that training had."""
        low, high = self.cutting.extremes
        margin = _MARGIN * (high - low)
        is_outside = (look.means < low - margin) | (look.means > high + margin)
        is_loud = (look.swings > _LOUD * self.loudest) & (self.loudest > 0)
        # A channel that never moved in training has no say in a verdict.
        return (is_outside | is_loud) & (margin > 0)

    def is_unlike(self, look: Look, *, single: bool = False) -> Mask:
        """Tell, for each of `ASPECTS`, which rows no training cut is near."""
        if self.references is None:
            return np.zeros((len(ASPECTS), len(look.means)), bool)
        return self._distances(look).min(axis=-1) > self.limits[int(single), :, None]

    def loudness(self, look: Look) -> Floats:
        """Return how many times each row swings as much as the loudest training cut."""
        if self.references is None:
            return np.ones(len(look.means))
        own, known = (
            self._sizes(x)[..., 0].mean(axis=1) for x in (look, self.references)
        )
        return np.exp(own - known.max())

    def _distances(self, look: Look) -> Floats:
        """Return ``(n_aspects, n_rows, n_references)``."""
        assert self.references is not None
        # Clipping hides all but a channel's level, and says nothing against a cut.
        is_heard = ~self.cutting.at_limit(look.means.T).T & (look.swings > 0)
        is_heard |= ~is_heard.any(axis=1, keepdims=True)
        own, known = self._sizes(look), self._sizes(self.references)
        heard = is_heard[..., np.newaxis]
        counted = np.concatenate([heard, np.ones_like(heard)], axis=-1)
        size = _mean_square(own, known, counted)
        # What is left of the sizes' distance once a common gain is allowed for.
        shares = (counted / counted.sum(axis=(1, 2), keepdims=True)).reshape(
            len(own), -1
        )
        gain = (shares * own.reshape(len(own), -1)).sum(axis=1, keepdims=True) - (
            shares @ known.reshape(len(known), -1).T
        )
        pairs = (
            heard
            & np.stack(
                [
                    np.roll(is_heard, lag, axis=1)
                    for lag in range(look.correlations.shape[-1] + 1)
                ],
                axis=-1,
            )[..., 1:]
        )
        balance = size - gain**2
        balance += _mean_square(look.correlations, self.references.correlations, pairs)
        spectrum = _mean_square(look.spectra, self.references.spectra, heard)
        return np.sqrt(np.clip([size, balance, spectrum], 0, None))

    def _sizes(self, look: Look) -> Floats:
        sizes = np.stack([look.swings, np.hypot(look.means, look.swings)], axis=-1)
        return np.log(divide_or_zero(sizes, self.cutting.usual.T) + DEAD / 5)


def _mean_square(a: Floats, b: Floats, is_counted: Mask) -> Floats:
    """Return the mean squared difference of each row of `a` from each row of `b`."""
    size = math.prod(a.shape[1:])
    counted = np.broadcast_to(is_counted, a.shape).reshape(len(a), size)
    shares = divide_or_zero(counted, counted.sum(axis=1, keepdims=True))
    a, b = a.reshape(len(a), size), b.reshape(len(b), size)
    squares = (shares * a**2).sum(axis=1, keepdims=True) - 2 * (shares * a) @ b.T
    return squares + shares @ (b**2).T
