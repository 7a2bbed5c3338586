"""Scoring one candidate of the search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import delayed

from ..signals import split_blocks
from ._scaling import resolve_range, to_unit
from ._sdp import SDPTransformer
from ._sdp_pattern import check_gain, make_pattern
from ._similarity import DenseImages, Images, Pairs, SparsePatterns

Criterion = str | Callable[..., float]


def drop_lone_channel(windows: NDArray[Any]) -> NDArray[Any]:
    """Drop a lone channel axis, which other libraries' encoders refuse."""
    return windows[:, 0] if windows.shape[1] == 1 else windows


class Judge:
    """Score candidates on one data set, which is scaled once for all of them."""

    def __init__(
        self,
        windows: NDArray[Any],
        y: NDArray[Any],
        groups: ArrayLike | None,
        pairs: Pairs,
        criterion: Criterion,
    ) -> None:
        self.windows, self.y, self.groups = windows, y, groups
        self.pairs, self.criterion = pairs, criterion
        self.unit_by_scale: dict[str, NDArray[np.float32]] = {}

    def job(self, encoder: BaseEstimator) -> tuple[Any, ...]:
        """Return the delayed call that gives the score and the two correlations."""
        if type(encoder) is SDPTransformer and not callable(self.criterion):
            return delayed(_score)(self._patterns(encoder), self.pairs, self.criterion)
        return delayed(self._score_dense)(encoder)

    def _patterns(self, encoder: SDPTransformer) -> SparsePatterns:
        encoder._check_params()
        if encoder.scale not in self.unit_by_scale:
            limits = resolve_range(encoder.scale, self.windows)
            unit = np.empty(self.windows.shape, np.float32)
            for block in split_blocks(self.windows):
                unit[block] = to_unit(self.windows[block], limits)
            self.unit_by_scale[encoder.scale] = unit
        pattern = make_pattern(
            self.windows.shape[1:],
            dtype=encoder.dtype,
            **encoder._pattern_params(),
        )
        gain = check_gain(encoder.gain)
        return SparsePatterns(self.unit_by_scale[encoder.scale], gain, pattern)

    def _score_dense(self, encoder: BaseEstimator) -> tuple[float, float, float]:
        X = drop_lone_channel(self.windows)
        images = DenseImages(encoder.fit(X, self.y), X)
        score, between, within = _score(images, self.pairs, self.criterion)
        if callable(self.criterion):
            score = float(self.criterion(encoder.transform(X), self.y, self.groups))
        return score, between, within


def _score(
    images: Images, pairs: Pairs, criterion: Criterion
) -> tuple[float, float, float]:
    between, within = pairs.correlate(images)
    return within - between if criterion == "contrast" else -between, between, within
