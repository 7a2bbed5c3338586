"""The estimator interface that all encoders share."""

from operator import attrgetter
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.utils.metaestimators import available_if

from .._fitting import all_or_nothing
from .._validation import check_finite, check_input_features, check_option
from ..signals import WindowTransformer
from ._blocks import check_image_size, paint_images
from ._resize import resize_transposed
from ._scaling import SCALES, Floats64, Scale, dataset_range, resolve_range, to_unit


class Shared(TypedDict):
    """The options that every encoder hands to its function in the same way."""

    scale: Scale
    dtype: DTypeLike
    flatten: bool
    n_jobs: int | None


class BaseEncoder(WindowTransformer):
    """The base class of encoders, which turn windows into images.

    To write an encoder of your own, define ``_draw(self, windows)``. It gets a batch
    of shape ``(n_windows, n_channels, n_times)``, scaled to [0, 1], and returns shades
    in [0, 1], of shape ``(n_windows, n_planes, height, width)``. The base class checks
    the input, learns the scale, resizes, converts and shares the work among threads.

    For :func:`explain`, also define ``_backproject(self, windows, maps)``, which does
    the work of `backproject` on checked arrays. An encoder with parameters of its own
    lists them in its ``__init__`` beside those below, and extends ``_check_params``.

    Parameters
    ----------
    image_size : int or None, default=224
        The height and width, at most 2048. None keeps the size that is drawn.
    scale, dtype, flatten, n_jobs
        See :class:`SDPTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels, 2) or None
        Each channel's low and high end, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    SDPSearch : Tune any encoder without training a classifier.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import BaseEncoder
    >>> class Stacked(BaseEncoder):
    ...     def _draw(self, windows):
    ...         return windows.reshape(*windows.shape[:2], 16, -1)
    >>> windows = np.random.default_rng(0).normal(size=(4, 3, 512))
    >>> Stacked(image_size=64, dtype="uint8").fit_transform(windows).shape
    (4, 3, 64, 64)
    """

    def __init__(
        self,
        *,
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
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
        self._check_params()
        windows = self._fit_windows(X)
        self._learn(windows)
        self.image_shape_ = self._images(windows[:1], flatten=False).shape[1:]
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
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

    def backproject(self, X: ArrayLike, maps: ArrayLike) -> Floats64:
        """Carry maps over the images back to the samples that drew them.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows with the length and the channels of those in `fit`.
        maps : array-like of shape (n_windows, n_planes, height, width)
            A number of 0 or more for each pixel, such as a network's attention.

        Returns
        -------
        ndarray of shape (n_windows, n_channels, n_times)
            For each sample, the mean of the map over the pixels that it helps to
            draw, or 0 if there are none. In a dot pattern, each pixel is instead
            shared out among the samples whose dots fall on it, and the shares are
            scaled to have the map's mean.
        """
        windows, maps = self._match_windows(X), np.asarray(maps, np.float64)
        if maps.shape != (expected := (len(windows), *self.image_shape_)):
            raise ValueError(
                f"maps must have the shape of the images, {expected}; got {maps.shape}."
            )
        return self._backproject(windows, maps)

    @available_if(attrgetter("flatten"))
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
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

    def _check_params(self) -> None:
        """Check what the function cannot; it checks the rest when `fit` calls it."""
        check_option(self.scale, "scale", SCALES)
        check_option(self.flatten, "flatten", (False, True))

    def _learn(self, windows: NDArray[Any]) -> None:
        self.scale_ = self._learn_scale(windows) if self.scale == "dataset" else None

    def _learn_scale(self, windows: NDArray[Any]) -> Floats64:
        return dataset_range(windows)

    def _images(self, windows: NDArray[Any], *, flatten: bool) -> NDArray[Any]:
        return self._encode(
            windows,
            scale="window" if self.scale_ is None else self.scale_,
            dtype=self.dtype,
            flatten=flatten,
            n_jobs=self.n_jobs,
        )

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        """Return the finished images; the library's encoders call their functions."""
        limits = resolve_range(shared["scale"], windows)

        def draw(block: NDArray[Any]) -> NDArray[np.float32]:
            shades = np.asarray(self._draw(to_unit(block, limits)), np.float32)
            name = f"{type(self).__name__}._draw"
            if shades.ndim != 4 or len(shades) != len(block):
                raise ValueError(
                    f"{name} must return (n_windows, n_planes, height, width); it "
                    f"gave {shades.shape} for windows of shape {block.shape}."
                )
            low, high = shades.min(), shades.max()
            if not 0 <= low <= high <= 1:
                raise ValueError(
                    f"{name} must return shades in [0, 1]; it gave {low} to {high}."
                )
            return shades

        def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
            planes = np.concatenate(draw(block)).swapaxes(1, 2)
            out = images.reshape(-1, height, width)
            resize_transposed(np.ascontiguousarray(planes), out)

        check_finite(windows[:1], "window")
        n_planes, height, width = draw(windows[:1]).shape[1:]
        if self.image_size is not None:
            height = width = check_image_size(self.image_size)
        return paint_images(
            paint,
            windows,
            (n_planes, height, width),
            dtype=shared["dtype"],
            flatten=shared["flatten"],
            n_jobs=shared["n_jobs"],
        )

    def _draw(self, windows: Floats64) -> ArrayLike:
        raise NotImplementedError(f"{type(self).__name__} must define _draw(windows).")

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        raise NotImplementedError(
            f"{type(self).__name__} does not say which samples draw each pixel; "
            "define _backproject(windows, maps)."
        )
