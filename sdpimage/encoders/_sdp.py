"""The Symmetrized Dot Pattern."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._numeric import divide_or_zero
from ..signals import check_windows
from ._base import BaseEncoder, Shared
from ._blocks import paint_images
from ._scaling import Floats64, Scale, resolve_range, to_unit
from ._sdp_kernels import draw, read_dots
from ._sdp_pattern import check_gain, make_pattern, to_polar


def sdp_images(
    X: ArrayLike,
    *,
    lag: int = 1,
    gain: float = 30.0,
    n_arms: int = 6,
    render: str = "dots",
    dot_size: int = 1,
    layout: str = "planes",
    image_size: int = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Draw the Symmetrized Dot Pattern of each window.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    lag, gain, n_arms, render, dot_size, layout, image_size, dtype, flatten, n_jobs
        See :class:`SDPTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels, 2)
        The range that maps to [0, 1]: each window's, that of all of `X`, or a given
        low and high end for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_planes, image_size, image_size)
        Bright dots on a background of 0.

    See Also
    --------
    SDPTransformer : The same as a scikit-learn transformer.

    Examples
    --------
    >>> from sdpimage import sdp_images
    >>> sdp_images([[0, 1, 1]], gain=90, n_arms=1, image_size=3)[0, 0]
    array([[0., 1., 0.],
           [0., 1., 0.],
           [0., 1., 0.]], dtype=float32)
    """
    windows = check_windows(X, finite=False)
    gain = check_gain(gain)
    pattern = make_pattern(
        windows.shape[1:],
        lag=lag,
        n_arms=n_arms,
        render=render,
        dot_size=dot_size,
        layout=layout,
        image_size=image_size,
        dtype=dtype,
    )
    limits = resolve_range(scale, windows)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        polar = to_polar(to_unit(block, limits), gain, pattern)
        draw(pattern, *polar, images.reshape(-1, image_size, image_size))

    shape = (windows.shape[1] // pattern.n_sources, image_size, image_size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


class SDPTransformer(BaseEncoder):
    """Turn windows into Symmetrized Dot Patterns.

    With the window scaled to u in [0, 1], sample i puts two dots on each arm k, at
    radius ``u[i]`` and at ``360 * k / n_arms ± gain * u[i + lag]`` degrees,
    counter-clockwise from the x axis.

    Parameters
    ----------
    lag : int, default=1
        Samples between the one that sets a dot's radius and the one that sets its
        angle. It must be below the window length.
    gain : float, default=30.0
        The largest angle between a dot and its arm, from 0 to 360 degrees.
    n_arms : int, default=6
        The number of arms.
    render : {"dots", "density"}, default="dots"
        With "dots" a pixel is 1 if it holds a dot. With "density" it is
        ``log(1 + count)`` over the plane's largest such value, so that long windows
        do not saturate.
    dot_size : int, default=1
        The side of each square dot, in pixels.
    layout : {"planes", "arms"}, default="planes"
        Give each channel a plane, or draw the channels in one plane, in turn around
        the arms. "arms" needs `n_arms` to be a multiple of the channel count.
    image_size : int, default=224
        The height and width, at most 2048.
    scale : {"window", "dataset"}, default="window"
        "window" maps each window's minimum and maximum to 0 and 1, which erases
        amplitude. "dataset" maps each channel's 0.1 and 99.9 percentiles in `fit`,
        and clips. A constant channel becomes 0.
    dtype : {"float32", "uint8"}, default="float32"
        Images run from 0 to 1 in float32, and from 0 to 255 in uint8.
    flatten : bool, default=False
        Return one row of pixels for each window.
    n_jobs : int, default=None
        The number of threads, at most one a core. None means one, and -1 all cores.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels, 2) or None
        Each channel's low and high end, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    sdp_images : The same as a function.
    SDPSearch : Choose `lag` and `gain` from the images.

    References
    ----------
    .. [1] "Tool Wear Condition Monitoring Based on Improved Symmetrized Dot Pattern
       Enhanced Resnet18 Under Small Samples", equations 1 and 2.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import SDPTransformer
    >>> windows = np.random.default_rng(0).normal(size=(10, 3, 512))
    >>> SDPTransformer(image_size=64).fit_transform(windows).shape
    (10, 3, 64, 64)
    """

    image_size: int

    def __init__(
        self,
        *,
        lag: int = 1,
        gain: float = 30.0,
        n_arms: int = 6,
        render: str = "dots",
        dot_size: int = 1,
        layout: str = "planes",
        image_size: int = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.lag = lag
        self.gain = gain
        self.n_arms = n_arms
        self.render = render
        self.dot_size = dot_size
        self.layout = layout
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _pattern_params(self) -> dict[str, Any]:
        names = ("lag", "n_arms", "render", "dot_size", "layout", "image_size")
        return {name: getattr(self, name) for name in names}

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        return sdp_images(windows, gain=self.gain, **self._pattern_params(), **shared)

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        pattern = make_pattern(
            self.window_shape_, dtype=self.dtype, **self._pattern_params()
        )
        polar = to_polar(to_unit(windows, self.scale_), self.gain, pattern)
        shares = np.zeros(polar[0].shape)
        read_dots(pattern, *polar, np.concatenate(maps), shares)
        # Evidence may lie where dots are missing, and a plane must not lose that part.
        levels = np.concatenate(maps).mean(axis=(1, 2), keepdims=True)
        shares *= divide_or_zero(levels, shares.mean(axis=(1, 2), keepdims=True))
        return shares.reshape(windows.shape)
