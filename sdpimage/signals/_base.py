"""The base classes of transformers that take windows."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._validation import check_input_features
from ._windows import check_windows, split_blocks

MAX_BANDS = 4096


class WindowTransformer(TransformerMixin, BaseEstimator):
    """Remember the shape of the windows in `fit`, and insist on it afterwards."""

    def _fit_windows(self, X: Any) -> NDArray[Any]:
        windows = check_windows(X)
        # For 3-D input scikit-learn counts channels as the features.
        table = X if hasattr(X, "shape") else np.asarray(X)
        validate_data(self, table, skip_check_array=True)
        self.window_shape_ = windows.shape[1:]
        return windows

    def _match_windows(self, X: Any, *, finite: bool = True) -> NDArray[Any]:
        check_is_fitted(self)
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, skip_check_array=True, reset=False)
        windows = check_windows(X, finite=finite)
        if windows.shape[1:] != self.window_shape_:
            name = type(self).__name__
            raise ValueError(
                f"X has {windows[0].size} features, but {name} is expecting "
                f"{np.prod(self.window_shape_)} features as input: its windows have "
                f"(n_channels, n_times) = {windows.shape[1:]}, and those in fit had "
                f"{self.window_shape_}."
            )
        return windows

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of rows. Images are no table, so they stay an array.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            As in scikit-learn.

        Returns
        -------
        self
        """
        if hasattr(self, "get_feature_names_out"):
            super().set_output(transform=transform)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class ChannelFeatures(WindowTransformer, ABC):
    """Describe each channel of a window by the same named features."""

    @abstractmethod
    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Return each feature by name, shaped ``(n_windows, n_channels)``."""

    def _learn(self, windows: NDArray[Any]) -> None:
        """Learn what `_describe` needs, which by default is nothing."""

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and note the shape of the windows.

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
        windows = self._fit_windows(X)
        self._learn(windows)
        self.features_ = tuple(self._describe(windows[:1]))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return the features of each window, channel by channel.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows with the length and the channels of those in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_channels * n_features)
        """
        windows = self._match_windows(X)
        blocks = [
            np.stack(list(self._describe(windows[block]).values()), axis=-1)
            for block in split_blocks(windows)
        ]
        return np.concatenate(blocks).reshape(len(windows), -1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features ``ch<channel>_<feature>``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_input_features(self, input_features)
        channels = range(self.window_shape_[0])
        return np.array(
            [f"ch{c}_{name}" for c in channels for name in self.features_], object
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
