"""The base class of features that describe each channel alike."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._fitting import all_or_nothing
from .._validation import check_input_features
from ..signals import WindowTransformer, split_blocks

MAX_BANDS = 4096


class ChannelFeatures(WindowTransformer, ABC):
    """Describe each channel of a window by the same named features."""

    @abstractmethod
    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Return each feature by name, shaped ``(n_windows, n_channels)``."""

    @abstractmethod
    def _check_params(self) -> None:
        """Refuse parameters that are not valid."""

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
        self._check_params()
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
