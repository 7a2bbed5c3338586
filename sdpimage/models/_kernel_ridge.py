"""Kernel ridge regression of classes, in time linear in the rows."""

import numpy as np
from numpy.typing import NDArray

from .._numeric import Floats
from ..features import Sources
from ._calibration import balance

_N_FOLDS = 5
# Far from every landmark the Gaussian is 0, and this linear part still says which way.
_LINEAR = 0.1
# Equal landmarks would leave the equations singular.
_JITTER = 1e-6


def kernel(X: Floats, landmarks: Floats, gamma: float) -> Floats:
    """Return each row's likeness to each landmark; both are centred and scaled."""
    products = X @ landmarks.T
    likeness = 2 * products
    likeness -= np.einsum("ij,ij->i", X, X)[:, np.newaxis]
    likeness -= np.einsum("ij,ij->i", landmarks, landmarks)
    likeness *= gamma
    return np.exp(likeness, out=likeness) + _LINEAR * products


class KernelRidge:
    """The equations of one table, to solve on all recordings or on some.

    The solution is a sum of kernels around a fixed number of rows, the landmarks.
    """

    def __init__(
        self,
        X: Floats,
        labels: NDArray[np.intp],
        sources: Sources,
        *,
        alpha: float,
        gamma: float,
        n_landmarks: int,
    ) -> None:
        self.sources, self.labels = sources, labels[sources.first]
        n_classes = labels.max() + 1
        self.targets = np.eye(n_classes)[labels] - 1 / n_classes
        chosen = self._choose_landmarks(labels, n_landmarks)
        self.landmarks = X[chosen]
        self.design = kernel(X, self.landmarks, gamma)
        self.penalty = alpha * (self.design[chosen] + _JITTER * np.eye(len(chosen)))

    def _weights(self, recordings: NDArray[np.bool_]) -> Floats:
        """Weigh the rows of those recordings so that classes count alike."""
        weights = np.zeros(len(recordings))
        weights[recordings] = balance(self.labels[recordings])
        source = self.sources.recording
        return (weights / np.bincount(source))[source]

    def _choose_landmarks(
        self, labels: NDArray[np.intp], count: int
    ) -> NDArray[np.intp]:
        """Return rows spread evenly over each class."""
        if len(labels) <= count:
            return np.arange(len(labels))
        order = np.lexsort([self.sources.recording, labels])
        reached = np.cumsum(self._weights(np.ones(len(self.labels), bool))[order])
        marks = (np.arange(count) + 0.5) / count
        return order[np.unique(np.searchsorted(reached, marks))]

    def solve(self, recordings: NDArray[np.bool_] | None = None) -> Floats:
        """Return each landmark's coefficient for each class."""
        if recordings is None:
            recordings = np.ones(len(self.labels), bool)
        rows = recordings[self.sources.recording]
        roots = np.sqrt(self._weights(recordings)[rows, np.newaxis])
        design = self.design[rows] * roots
        moments = design.T @ (self.targets[rows] * roots)
        # SciPy's solvers bring a second pool of BLAS threads, which fights NumPy's.
        return np.linalg.solve(design.T @ design + self.penalty, moments)

    def held_out_scores(self) -> Floats:
        """Score each row without its group, or give NaN if that loses a class."""
        scores = np.full(self.targets.shape, np.nan)
        for held_out in self.sources.folds(_N_FOLDS):
            if len(np.unique(self.labels[~held_out])) == self.targets.shape[1]:
                rows = held_out[self.sources.recording]
                scores[rows] = self.design[rows] @ self.solve(~held_out)
        return scores
