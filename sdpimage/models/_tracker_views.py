"""What the tracker knows about each recording."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features import SignalFeatures
from ._history import Floats, Histories

# Standard deviations, past which a feature is a fault and not wear.
_CLIP = 3
# The share of a value that may be rounding, in float64 and in a network's float32.
_ROUNDING, _SINGLE_ROUNDING = 1e-12, 1e-6


class TrackerViews:
    """Views of equal variance, side by side. The first call learns their scales."""

    def __init__(
        self,
        pieces: Sequence[NDArray[Any]],
        features: Any,
        *,
        amplitudes: bool,
        cut_number: bool,
    ) -> None:
        windows = np.concatenate(pieces)
        self.features = None if features is None else features.fit(windows)
        self.statistics = SignalFeatures(n_bands=0, log=True).fit(windows)
        self.amplitudes, self.cut_number = amplitudes, cut_number
        self.scales: dict[str, ViewScale] = {}

    def __call__(self, pieces: Sequence[NDArray[Any]], histories: Histories) -> Floats:
        """Return a row for each recording, given the windows of each."""
        views = []
        if self.features is not None:
            means = _means(self.features, pieces)
            views.append(self._change("features", means, histories, _SINGLE_ROUNDING))
        if self.amplitudes:
            names = self.statistics.get_feature_names_out()
            wanted = [name.endswith(("_mean", "_std", "_rms")) for name in names]
            levels = _means(self.statistics, pieces)[:, wanted]
            views.append(self._change("change", levels, histories, _ROUNDING))
            views.append(self._scaled("level", levels, clip=_CLIP))
            if self.cut_number:
                views.append(self._scaled("load", histories.accumulate(views[-1])))
        if self.cut_number:
            ages = np.column_stack([histories.order, np.sqrt(histories.order)])
            views.append(self._scaled("cut_number", ages))
        return np.hstack(views) / np.sqrt(len(views))

    def _change(
        self, name: str, values: Floats, histories: Histories, rounding: float
    ) -> Floats:
        change, least = histories.change(values), rounding * np.abs(values).max(axis=0)
        return self._scaled(name, change, centre=False, clip=_CLIP, least=least)

    def _scaled(self, name: str, values: Floats, **options: Any) -> Floats:
        if name not in self.scales:
            self.scales[name] = ViewScale(values, **options)
        return self.scales[name](values)


def _means(transformer: Any, pieces: Sequence[NDArray[Any]]) -> Floats:
    # One recording at a time, so that none affects another's rounding.
    return np.array(
        [np.asarray(transformer.transform(p), float).mean(0) for p in pieces]
    )


class ViewScale:
    """Give a view's features one size each, and the view a total variance of 1."""

    def __init__(
        self,
        values: Floats,
        *,
        centre: bool = True,
        clip: float = np.inf,
        least: Any = 0,
    ) -> None:
        self.mean = values.mean(axis=0) * centre
        size = np.sqrt(np.mean((values - self.mean) ** 2, axis=0))
        # What differs only by rounding is constant.
        varies = size > least + _ROUNDING * np.abs(self.mean)
        self.size = np.where(varies, size, np.inf)
        self.clip, self.total = clip, 1.0
        self.total = float(np.sqrt(self(values).var(axis=0).sum())) or 1.0

    def __call__(self, values: Floats) -> Floats:
        return ((values - self.mean) / self.size).clip(
            -self.clip, self.clip
        ) / self.total
