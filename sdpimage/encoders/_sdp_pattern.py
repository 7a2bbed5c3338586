"""From SDP's parameters and windows to the arguments of its kernels."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._validation import check_count, check_number, check_option
from ._blocks import check_dtype, check_image_size, quantisation
from ._sdp_kernels import Floats, Pattern


def make_pattern(
    window_shape: tuple[int, ...],
    *,
    lag: int,
    n_arms: int,
    render: str,
    dot_size: int,
    layout: str,
    image_size: int,
    dtype: DTypeLike,
) -> Pattern:
    """Check the parameters, and work out the pattern's symmetry."""
    n_channels, n_times = window_shape
    lag = check_count(lag, "lag", low=0)
    n_arms = check_count(n_arms, "n_arms", high=360)
    size = check_image_size(image_size)
    dot_size = check_count(dot_size, "dot_size", high=size)
    check_option(render, "render", ("dots", "density"))
    check_option(layout, "layout", ("planes", "arms"))
    if lag >= n_times:
        raise ValueError(
            f"lag must be below the window length; got lag={lag} for windows with "
            f"{n_times} feature(s)."
        )
    n_sources = n_channels if layout == "arms" else 1
    if n_arms % n_sources:
        raise ValueError(
            f"layout='arms' needs n_arms to be a multiple of the {n_channels} "
            f"channels; got n_arms={n_arms}."
        )
    white, rounding = quantisation(check_dtype(dtype))
    return Pattern(
        size=size,
        lag=lag,
        dot_size=dot_size,
        density=render == "density",
        n_sources=n_sources,
        white=white,
        rounding=rounding,
        **_fold(size, n_arms, n_sources),
    )


@lru_cache(maxsize=8)
def _fold(size: int, n_arms: int, n_sources: int) -> dict[str, Any]:
    """Return the fields of `Pattern` that give the arms to trace and the tile."""
    # Flipping the rows swaps arm k for arm -k and one side for the other. Flipping the
    # columns too swaps it for the opposite arm. Either must meet the same channel.
    fold_rows = n_sources <= 2
    fold_columns = fold_rows and n_arms % (2 * n_sources) == 0
    arms = np.arange(n_arms // 2 if fold_columns else n_arms)
    sides = np.array([1] if fold_rows else [1, -1], np.float32)
    arms, sides = np.repeat(arms, len(sides)), np.tile(sides, len(arms))
    angles = 2 * np.pi * arms / n_arms

    pixels = np.arange(size)
    folded = np.bincount(np.minimum(pixels, size - 1 - pixels))
    rows = folded if fold_rows else np.ones(size)
    columns = folded if fold_columns else np.ones(size)
    return {
        "source": arms % n_sources,
        "cos": np.cos(angles).astype(np.float32),
        "sin": np.sin(angles).astype(np.float32),
        "side": sides,
        "tile_height": len(rows),
        "tile_width": len(columns),
        "n_copies": 2 ** (fold_rows + fold_columns),
        "area": np.append(np.outer(rows, columns), 0).astype(np.float32),
    }


def check_gain(gain: float) -> float:
    """Return `gain` if it is an angle in degrees."""
    return check_number(gain, "gain", high=360, closed="both")


def to_polar(
    unit: NDArray[Any], gain: float, pattern: Pattern
) -> tuple[Floats, Floats, Floats]:
    """Return each sample as a radius, and as the cosine and sine of a deflection."""
    radius = unit.astype(np.float32, copy=False)
    radius = radius.reshape(-1, pattern.n_sources, unit.shape[-1])
    # NumPy vectorises these two, which numba does not.
    deflection = radius * np.float32(np.radians(gain))
    return radius, np.cos(deflection), np.sin(deflection, out=deflection)
