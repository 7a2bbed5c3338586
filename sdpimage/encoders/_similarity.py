"""Mean correlations between images, without forming a pair of them.

Pearson's r is the dot product of two centred, normalised images. The sum of r over all
pairs from two sets is therefore the dot product of the two sets' sums.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..signals import split_blocks
from ._sdp_kernels import Pattern, add_normalised
from ._sdp_pattern import to_polar

Indices = NDArray[np.intp]
Sums = NDArray[np.float64]

_DENSE_BLOCK = 32


class Images(ABC):
    """The images of a data set under one candidate, made when they are needed."""

    n_planes: int
    #: The pixels of a plane that each cell of a sum stands for.
    area: NDArray[Any]

    @abstractmethod
    def add(self, rows: Indices, labels: Indices, sums: Sums, n_varied: Sums) -> None:
        """Add the images of `rows`, each plane over its centred norm, to their class.

        `sums` is ``(n_planes, n_classes, n_cells)``. A plane of one shade has no norm
        and correlates 0 with everything; the others are counted in `n_varied`.
        """


class SparsePatterns(Images):
    """Dot patterns, which are never made dense."""

    def __init__(
        self, unit: NDArray[np.float32], gain: float, pattern: Pattern
    ) -> None:
        self.unit, self.gain, self.pattern = unit, gain, pattern
        self.n_planes = unit.shape[1] // pattern.n_sources
        self.area = pattern.area

    def add(self, rows: Indices, labels: Indices, sums: Sums, n_varied: Sums) -> None:
        first_of_plane = np.arange(self.n_planes) * sums.shape[1]
        flat = sums.reshape(-1, sums.shape[-1]), n_varied.reshape(-1)
        for block in split_blocks(self.unit[: len(rows)]):
            polar = to_polar(self.unit[rows[block]], self.gain, self.pattern)
            target = (labels[block, np.newaxis] + first_of_plane).ravel()
            add_normalised(self.pattern, *polar, target, *flat)


class DenseImages(Images):
    """The images of any fitted transformer, a few at a time."""

    def __init__(self, transformer: BaseEstimator, X: NDArray[Any]) -> None:
        self.transformer, self.X = transformer, X
        first = np.asarray(transformer.transform(X[:1]))
        shape = getattr(transformer, "image_shape_", first.shape[1:])
        self.n_planes = shape[0] if len(shape) == 3 else 1
        self.area = np.ones(first.size // self.n_planes)

    def add(self, rows: Indices, labels: Indices, sums: Sums, n_varied: Sums) -> None:
        for start in range(0, len(rows), _DENSE_BLOCK):
            block = slice(start, start + _DENSE_BLOCK)
            images = np.asarray(self.transformer.transform(self.X[rows[block]]))
            planes = images.reshape(len(images), self.n_planes, -1)
            for image, label in zip(planes, labels[block], strict=True):
                centred = image - image.mean(axis=1, keepdims=True, dtype=np.float64)
                varied = image.min(axis=1) < image.max(axis=1)
                norm = np.where(varied, np.linalg.norm(centred, axis=1), np.inf)
                sums[:, label] += centred / norm[:, np.newaxis]
                n_varied[:, label] += varied


class Pairs:
    """The pairs of distinct windows to average over: all, or those across groups."""

    def __init__(self, labels: Indices, groups: Indices | None) -> None:
        self.labels = labels
        self.across_groups = groups is not None
        n_by_class = np.bincount(labels)
        if groups is None:
            groups = np.zeros_like(labels)
            left_out = np.diag(n_by_class)
        else:
            table = np.zeros((groups.max() + 1, len(n_by_class)), np.intp)
            np.add.at(table, (groups, labels), 1)
            left_out = table.T @ table
        #: The number of ordered pairs for each two classes.
        self.counts = np.outer(n_by_class, n_by_class) - left_out
        # In order of class, one class's sum stays in the cache.
        order = np.lexsort((labels, groups))
        self.rows_by_group = np.split(order, np.cumsum(np.bincount(groups))[:-1])

    def correlate(self, images: Images) -> tuple[float, float]:
        """Return the mean r between classes and within them; classes weigh the same."""
        n_classes = len(self.counts)
        total = np.zeros((images.n_planes, n_classes, len(images.area)))
        left_out = np.zeros((n_classes, n_classes))
        for rows in self.rows_by_group:
            present, labels = np.unique(self.labels[rows], return_inverse=True)
            sums = np.zeros((images.n_planes, len(present), len(images.area)))
            n_varied = np.zeros(sums.shape[:2])
            images.add(rows, labels, sums, n_varied)
            total[:, present] += sums
            left_out[np.ix_(present, present)] += (
                _centred_products(sums, images.area)
                if self.across_groups
                else np.diag(n_varied.mean(axis=0))
            )
        means = (_centred_products(total, images.area) - left_out) / self.counts.clip(1)
        same, paired = np.eye(n_classes, dtype=bool), self.counts > 0
        within = means[same & paired]
        return means[~same & paired].mean(), within.mean() if within.size else np.nan


def _centred_products(sums: Sums, area: NDArray[Any]) -> Sums:
    """Return the dot products of the classes' centred sums, averaged over planes."""
    # einsum keeps out of BLAS, whose threads would compete with the search's.
    weighted = sums * area
    totals = weighted.sum(axis=-1)
    products = np.einsum("pac,pbc->ab", weighted, sums)
    return (products - totals.T @ totals / area.sum(dtype=np.float64)) / len(sums)
