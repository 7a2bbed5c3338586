"""The recurrence plot."""

import math
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._compile import kernel
from .._memory import check_fits
from .._validation import check_count, check_number, check_option
from ..signals import check_windows
from ._base import BaseEncoder, Shared
from ._bins import bin_members, field_size, field_to_points
from ._blocks import paint_images, quantisation
from ._resize import credit
from ._scaling import Floats64, Scale, resolve_range, to_unit


def recurrence_images(
    X: ArrayLike,
    *,
    dimension: int = 1,
    time_delay: int = 1,
    threshold: float | str | None = None,
    percentage: float = 10.0,
    image_size: int | None = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Compute the recurrence plot of each window.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    dimension, time_delay, threshold, percentage, image_size, dtype, flatten, n_jobs
        See :class:`RecurrenceTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels, 2)
        As for :func:`sdp_images`.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, height, width)
        The distances or, with a threshold, the share of them that are below it.

    See Also
    --------
    RecurrenceTransformer : The same as a scikit-learn transformer.

    Examples
    --------
    >>> from sdpimage import recurrence_images
    >>> recurrence_images([[0, 1, 4]], image_size=None)[0, 0]
    array([[0.  , 0.25, 1.  ],
           [0.25, 0.  , 0.75],
           [1.  , 0.75, 0.  ]], dtype=float32)
    """
    windows = check_windows(X, finite=False)
    states = _state_samples(windows.shape[-1], dimension, time_delay)
    percentage = check_number(percentage, "percentage", high=100, closed="both")
    if isinstance(threshold, str):
        check_option(threshold, "threshold", ("point", "distance"))
    elif threshold is not None:
        check_number(threshold, "threshold")
    size = field_size(image_size, states.shape[1])
    members, shares = bin_members(states.shape[1], size)
    binned, limits = states[:, members], resolve_range(scale, windows)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        if threshold is None:
            rows = to_unit(block, limits).reshape(-1, block.shape[-1])
            rows, radii = (rows / math.sqrt(dimension)).astype(np.float32), None
        else:
            rows, spans = _exact_rows(block, limits)
            if isinstance(threshold, str):
                find = _point_radius if threshold == "point" else _distance_radius
                radii = np.array([find(row[states], percentage) for row in rows])
            else:
                radii = (threshold * spans) ** 2
        planes = images.reshape(-1, size, size)
        _plot(rows.take(binned, 1), shares, radii, *quantisation(images.dtype), planes)

    shape = (windows.shape[1], size, size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


def _state_samples(n_times: int, dimension: int, time_delay: int) -> NDArray[np.intp]:
    """Return the samples of each state, as a column."""
    check_count(dimension, "dimension")
    n_states = n_times - (dimension - 1) * check_count(time_delay, "time_delay")
    if n_states < 1:
        raise ValueError(
            "(dimension - 1) * time_delay must be below the window length; got "
            f"dimension={dimension} and time_delay={time_delay} for windows with "
            f"{n_times} feature(s)."
        )
    return np.arange(dimension)[:, np.newaxis] * time_delay + np.arange(n_states)


def _exact_rows(
    windows: NDArray[Any], limits: Floats64 | None
) -> tuple[Floats64, Floats64]:
    """Return each channel and its range, scaled by a power of two.

    That rounds nothing, so distances that tie at a threshold stay tied.
    """
    rows = windows.astype(np.float64)
    if limits is None:
        spans = np.ptp(rows, axis=-1, keepdims=True)
    else:
        rows.clip(limits[:, :1], limits[:, 1:], out=rows)
        spans = np.broadcast_to(np.diff(limits), (*rows.shape[:2], 1))
    spans, exponents = np.frexp(spans)
    return np.ldexp(rows, -exponents).reshape(spans.size, -1), spans.ravel()


def _point_radius(states: Floats64, percentage: float) -> float:
    """Return the squared distance that `percentage` of the plot lies below."""
    n_states = states.shape[1]
    # Sorted, the plot holds the zeros of its diagonal, and then every pair twice.
    rank = (math.ceil(percentage / 100 * (n_states**2 - 1)) - n_states) // 2
    if rank < 0:
        return 0.0
    n_pairs = n_states * (n_states - 1) // 2
    check_fits((n_pairs,), 8, "Distances", "Use shorter windows or another threshold.")
    squares = np.zeros(n_pairs)
    _all_pairs(states, squares)
    squares.partition(rank)
    return float(squares[rank])


def _distance_radius(states: Floats64, percentage: float) -> float:
    """Return the square of `percentage` of the largest distance."""
    return float(percentage / 100 * math.sqrt(_farthest(states))) ** 2


@kernel
def _add_squares(states: Floats64, i: int, squares: Floats64) -> None:
    """Add the squared distance from state `i` to each of those before it."""
    for d in range(len(states)):
        own = states[d, i]
        for j in range(i):
            squares[j] += (own - states[d, j]) ** 2


@kernel
def _all_pairs(states: Floats64, squares: Floats64) -> None:
    for i in range(states.shape[1]):
        _add_squares(states, i, squares[i * (i - 1) // 2 :])


@kernel
def _farthest(states: Floats64) -> float:
    squares, largest = np.zeros(states.shape[1]), np.zeros(states.shape[1])
    for i in range(len(squares)):
        _add_squares(states, i, squares)
        for j in range(i):
            largest[j], squares[j] = max(largest[j], squares[j]), 0
    return largest.max()


@kernel
def _plot(
    states: NDArray[np.floating],
    shares: NDArray[np.float32],
    radii: Floats64 | None,
    white: np.float32,
    rounding: np.float32,
    planes: NDArray[Any],
) -> None:
    """Average each plane's plot over pairs of bins, without building it.

    `states` is ``(n_planes, dimension, n_members, n_bins)``, so that the inner loops
    run along a row of the image. `radii` are the squared thresholds.
    """
    last, size = states.shape[1] - 1, shares.shape[1]
    earlier, row = np.zeros(size, states.dtype), np.zeros(size, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for p in range(len(planes)):
        for i in range(size):
            for a in range(len(shares)):
                for b in range(len(shares) if shares[a, i] else 0):
                    for d in range(last):
                        own = states[p, d, a, i]
                        for j in range(size):
                            so_far = earlier[j] if d else zero
                            earlier[j] = so_far + (own - states[p, d, b, j]) ** 2
                    own, share = states[p, last, a, i], shares[a, i]
                    for j in range(size):
                        gap = own - states[p, last, b, j]
                        if radii is not None:
                            shade = one if earlier[j] + gap * gap < radii[p] else zero
                        else:
                            shade = (
                                np.sqrt(earlier[j] + gap * gap) if last else abs(gap)
                            )
                        row[j] += share * shares[b, j] * shade
            for j in range(size):
                planes[p, i, j], row[j] = min(row[j], one) * white + rounding, zero


class RecurrenceTransformer(BaseEncoder):
    """Turn windows into recurrence plots.

    With the window scaled to u in [0, 1], state i is ``u[i], u[i + time_delay], ...``.
    Pixel (i, j) is the distance between states i and j, over ``sqrt(dimension)``.

    Parameters
    ----------
    dimension : int, default=1
        Samples in a state.
    time_delay : int, default=1
        The step between the samples of a state.
    threshold : float, {"point", "distance"} or None, default=None
        Make a pixel 1 if the distance is below a threshold, and 0 otherwise. A number
        is in units of u. "point" is the distance that `percentage` of the plot lies
        below, and "distance" is `percentage` of the largest one.
    percentage : float, default=10.0
        From 0 to 100, for the two named thresholds.
    image_size : int or None, default=224
        The height and width, at most 2048. The whole plot is averaged down to it, so
        time grows with the square of the window length. None keeps every state.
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
    recurrence_images : The same as a function.
    GASFTransformer, MTFTransformer : Other images of every pair of moments.

    References
    ----------
    .. [1] J.-P. Eckmann, S. Oliffson Kamphorst and D. Ruelle, "Recurrence Plots of
       Dynamical Systems", Europhysics Letters, 1987.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import RecurrenceTransformer
    >>> windows = np.random.default_rng(0).normal(size=(4, 512))
    >>> RecurrenceTransformer(dimension=3, image_size=64).fit_transform(windows).shape
    (4, 1, 64, 64)
    """

    def __init__(
        self,
        *,
        dimension: int = 1,
        time_delay: int = 1,
        threshold: float | str | None = None,
        percentage: float = 10.0,
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.dimension = dimension
        self.time_delay = time_delay
        self.threshold = threshold
        self.percentage = percentage
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        return recurrence_images(
            windows,
            dimension=self.dimension,
            time_delay=self.time_delay,
            threshold=self.threshold,
            percentage=self.percentage,
            image_size=self.image_size,
            **shared,
        )

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        n_times = windows.shape[-1]
        states = _state_samples(n_times, self.dimension, self.time_delay).T
        return credit(field_to_points(maps, len(states)), states, 1.0, n_times)
