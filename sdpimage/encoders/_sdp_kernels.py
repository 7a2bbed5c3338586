"""The compiled geometry of the Symmetrized Dot Pattern.

A pattern equals its own mirror image, so only one half or one quarter of it is worked
out: the *tile*, whose pixels are *cells*. `draw` unfolds tiles into images and
`add_normalised` sums them for the search; both get their dots from `_ink`.

numba's cache does not notice a change to a kernel called from another file, so these
stay together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compile import kernel

Floats = NDArray[np.float32]
Cells = NDArray[np.uint32]
Workspace = tuple[Cells, Cells, Cells, Floats]


class Pattern(NamedTuple):
    """What the kernels need to know about a pattern."""

    size: int
    lag: int
    dot_size: int
    density: bool
    #: The channels that share a plane.
    n_sources: int
    #: For each half of an arm that is traced: its channel among those sources,
    #: the cosine and sine of the arm's angle, and 1 or -1 for the side it is on.
    source: NDArray[np.intp]
    cos: Floats
    sin: Floats
    side: Floats
    tile_height: int
    tile_width: int
    #: How many copies of the tile make the image: 1, 2 or 4.
    n_copies: int
    #: Pixels of the image in each cell. An extra cell of none takes stray dots.
    area: Floats
    #: A shade in [0, 1] is stored as ``shade * white + rounding``.
    white: np.float32
    rounding: np.float32


@kernel
def _trace(
    pattern: Pattern,
    radius: Floats,
    cos: Floats,
    sin: Floats,
    cells: Cells,
) -> None:
    """Set the cell of each pixel of each dot, for the channels of one plane."""
    last = np.int32(pattern.size - 1)
    height, width = np.int32(pattern.tile_height), np.int32(pattern.tile_width)
    half = np.float32(last / 2)
    # Truncation rounds down only above 0, so shift there and back.
    shift = pattern.dot_size
    centre = np.float32(half + 0.5 - (pattern.dot_size - 1) / 2 + shift)
    n_dots = radius.shape[1] - pattern.lag
    start = 0
    for arm, source in enumerate(pattern.source):
        r, c, s = radius[source], cos[source, pattern.lag :], sin[source, pattern.lag :]
        arm_cos, arm_sin = half * pattern.cos[arm], half * pattern.sin[arm]
        side = pattern.side[arm]
        for pixel in range(pattern.dot_size**2):
            down, right = divmod(pixel, pattern.dot_size)
            found = cells[start : start + n_dots]
            start += n_dots
            for i in range(n_dots):
                x = r[i] * (arm_cos * c[i] - arm_sin * side * s[i])
                y = r[i] * (arm_sin * c[i] + arm_cos * side * s[i])
                row = np.int32(np.int32(centre - y) + (down - shift))
                column = np.int32(np.int32(centre + x) + (right - shift))
                row = np.int32(last - row) if row >= height else row
                column = np.int32(last - column) if column >= width else column
                inside = (row >= 0) & (column >= 0)
                found[i] = row * width + column if inside else height * width


@kernel
def _workspace(pattern: Pattern, n_times: int) -> Workspace:
    n_pixels = len(pattern.source) * pattern.dot_size**2 * (n_times - pattern.lag)
    cells = np.empty(n_pixels, np.uint32)
    counts = np.zeros(len(pattern.area), np.uint32)
    inked = np.empty(len(pattern.area) + 1, np.uint32)
    shades = np.empty(len(pattern.area), np.float32)
    return cells, counts, inked, shades


@kernel
def _ink(
    pattern: Pattern, radius: Floats, cos: Floats, sin: Floats, space: Workspace
) -> tuple[Cells, Floats]:
    """Return the distinct cells with dots in one plane, and their stored shades."""
    cells, counts, inked, shades = space
    _trace(pattern, radius, cos, sin, cells)
    n_inked = np.uint64(0)
    for i in range(len(cells)):
        cell = cells[i]
        # No branch: a cell seen before is written too, and then overwritten.
        count = counts[cell]
        counts[cell], inked[n_inked] = count + np.uint32(1), cell
        n_inked += np.uint64(count == 0)
    inked, shades = inked[:n_inked], shades[:n_inked]
    if pattern.density:
        _shade_by_count(pattern, inked, counts, shades)
    else:
        shades.fill(pattern.white)
    for i in range(len(inked)):
        counts[inked[i]] = 0
    return inked, shades


_LOG1P = np.log1p(np.arange(1024)).astype(np.float32)


@kernel
def _shade_by_count(
    pattern: Pattern,
    inked: Cells,
    counts: Cells,
    shades: Floats,
) -> None:
    top = _LOG1P[1]
    for i, cell in enumerate(inked):
        area = pattern.area[cell]
        # A cell on a fold has fewer pixels, and each gets the mirrored dots too.
        count = int(counts[cell] * pattern.n_copies / area) if area else 0
        shades[i] = _LOG1P[count] if count < len(_LOG1P) else np.log1p(count)
        top = max(top, shades[i])
    for i in range(len(shades)):
        shade = shades[i] / top * pattern.white + pattern.rounding
        shades[i] = np.floor(shade) if pattern.rounding else shade


@kernel
def _unfold(pattern: Pattern, tile: NDArray[Any], image: NDArray[Any]) -> None:
    size, width = pattern.size, pattern.tile_width
    for row in range(size):
        start = (row if row < pattern.tile_height else size - 1 - row) * width
        left, right, cells = image[row], image[row, width:], tile[start : start + width]
        for column in range(width):
            left[column] = cells[column]
        for column in range(size - width):
            # An unsigned index spares numba's test for negative ones.
            right[column] = cells[np.uint64(size - width - 1 - column)]


@kernel
def draw(
    pattern: Pattern, radius: Floats, cos: Floats, sin: Floats, images: NDArray[Any]
) -> None:
    """Draw ``(n_planes, n_sources, n_times)`` samples in ``(n_planes, size, size)``."""
    space = _workspace(pattern, radius.shape[-1])
    tile = np.zeros(len(pattern.area), images.dtype)
    for plane in range(len(images)):
        inked, shades = _ink(pattern, radius[plane], cos[plane], sin[plane], space)
        for i in range(len(inked)):
            tile[inked[i]] = shades[i]
        _unfold(pattern, tile, images[plane])
        tile[:] = 0


@kernel
def add_normalised(
    pattern: Pattern,
    radius: Floats,
    cos: Floats,
    sin: Floats,
    target: NDArray[np.intp],
    sums: NDArray[np.float64],
    n_varied: NDArray[np.float64],
) -> None:
    """Add each plane's tile, over its centred norm, to row `target` of `sums`.

    A plane of one shade has no norm. The others are counted in `n_varied`.
    """
    space = _workspace(pattern, radius.shape[-1])
    for plane, row in enumerate(target):
        inked, shades = _ink(pattern, radius[plane], cos[plane], sin[plane], space)
        total, squares = 0.0, 0.0
        for i in range(len(inked)):
            mass = np.float64(pattern.area[inked[i]]) * shades[i]
            total += mass
            squares += mass * shades[i]
        spread = squares - total**2 / pattern.size**2
        if spread > 1e-12 * squares:
            n_varied[row] += 1
            weight, summed = 1 / np.sqrt(spread), sums[row]
            for i in range(len(inked)):
                summed[inked[i]] += weight * shades[i]


@kernel
def read_dots(
    pattern: Pattern,
    radius: Floats,
    cos: Floats,
    sin: Floats,
    maps: NDArray[np.float64],
    shares: NDArray[np.float64],
) -> None:
    """Share each pixel of a map among its dots, and each dot between two samples."""
    cells = _workspace(pattern, radius.shape[-1])[0]
    n_dots, stray = radius.shape[-1] - pattern.lag, len(pattern.area) - 1
    cell_of = np.empty(maps.shape[1:], np.intp)
    _unfold(pattern, np.arange(stray), cell_of)
    for plane in range(len(maps)):
        tile = np.bincount(cell_of.ravel(), maps[plane].ravel())
        _trace(pattern, radius[plane], cos[plane], sin[plane], cells)
        counts = np.bincount(cells)
        for k, cell in enumerate(cells):
            if cell != stray:
                source = pattern.source[k // (n_dots * pattern.dot_size**2)]
                for i in (k % n_dots, k % n_dots + pattern.lag):
                    shares[plane, source, i] += tile[cell] / (2 * counts[cell])
