"""The base class of transformers that take windows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._window_arrays import check_windows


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
