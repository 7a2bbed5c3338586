"""The estimator interface that the three encoders share."""

from abc import ABC, abstractmethod
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils.metaestimators import available_if

from .._fitting import all_or_nothing
from .._validation import check_input_features, check_option
from ..signals import WindowTransformer
from ._scaling import SCALES, dataset_range


class BaseEncoder(WindowTransformer, ABC):
    """Learn the scale in `fit`, and leave the drawing to a subclass's function."""

    image_size: int | None
    scale: str
    dtype: DTypeLike
    flatten: bool
    n_jobs: int | None

    @abstractmethod
    def _encode(self, windows: NDArray[Any], **shared: Any) -> NDArray[Any]:
        """Call the plain function with `shared` and the encoder's own parameters."""

    def _learn_scale(self, windows: NDArray[Any]) -> NDArray[np.float64]:
        return dataset_range(windows)

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and, with ``scale="dataset"``, learn the scale.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        check_option(self.scale, "scale", SCALES)
        check_option(self.flatten, "flatten", (False, True))
        windows = self._fit_windows(X)
        self.scale_ = self._learn_scale(windows) if self.scale == "dataset" else None
        self.image_shape_ = self._images(windows[:1], flatten=False).shape[1:]
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Turn windows into images.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows with the length and the channels of those in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_planes, height, width)
            The images or, with ``flatten=True``, one row of pixels for each.
        """
        # `paint_images` looks for NaN.
        return self._images(self._match_windows(X, finite=False), flatten=self.flatten)

    def _images(self, windows: NDArray[Any], *, flatten: bool) -> NDArray[Any]:
        return self._encode(
            windows,
            image_size=self.image_size,
            scale="window" if self.scale_ is None else self.scale_,
            dtype=self.dtype,
            flatten=flatten,
            n_jobs=self.n_jobs,
        )

    @available_if(attrgetter("flatten"))
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the pixels by plane, row and column; only with ``flatten=True``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_input_features(self, input_features)
        prefix = type(self).__name__.lower()
        names = [f"{prefix}_{p}_{r}_{c}" for p, r, c in np.ndindex(self.image_shape_)]
        return np.array(names, dtype=object)
