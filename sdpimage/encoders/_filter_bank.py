"""The magnitudes of a signal's response to many filters, by overlap-save.

Nearly all of the work is an inverse FFT for each filter. SciPy's takes several times as
long as the one here, which runs a band of filters side by side in the processor's
vectors. Its arrays hold, for each frequency or time, the band's real parts and then
its imaginary parts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import fft, rfft

from .._compile import kernel
from ._spectral import Real

Complex = NDArray[np.complexfloating]

#: Filters in a band.
BAND = 16
_ROW = 2 * BAND


class Band(NamedTuple):
    """Up to `BAND` filters, ready for segments whose length is a power of two."""

    #: The samples of each segment. Beyond the signal they stand for a zero at its end.
    segments: NDArray[np.intp]
    spectra: Real
    twiddles: Complex
    #: Where the inverse FFT leaves each sample of the response that a segment gives.
    order: NDArray[np.intp]


def make_band(taps: NDArray[np.inexact], precision: np.dtype[np.floating]) -> Band:
    """Prepare filters for n samples, from their taps at lags 1 - n to n - 1."""
    n_times, strength = (taps.shape[1] + 1) // 2, np.abs(taps)
    lags = np.arange(1 - n_times, n_times)
    faint = 4 * np.finfo(precision).eps * strength.max(axis=1, keepdims=True)
    reach = int(np.abs(lags[(strength >= faint).any(axis=0)]).max())
    n_bits, step = _plan(n_times, reach)
    length, near = 2**n_bits, np.abs(lags) <= reach
    wrapped = np.zeros((length, BAND), complex)
    wrapped[lags[near], : len(taps)] = taps.T[near]
    spectra = fft(wrapped, axis=0, norm="forward")
    twiddles = np.exp(2j * np.pi * np.arange(length) / length)
    radices = [4] * (n_bits // 2) + [2] * (n_bits % 2)
    digits_reversed = np.arange(length).reshape(radices).T.ravel()
    samples = np.arange(0, n_times, step)[:, np.newaxis] + np.arange(length) - reach
    return Band(
        np.where(samples < 0, n_times, samples),
        np.hstack([spectra.real, spectra.imag], dtype=precision).ravel(),
        twiddles.astype(np.result_type(precision, np.complex64)),
        digits_reversed[reach : reach + step],
    )


def _plan(n_times: int, reach: int) -> tuple[int, int]:
    """Return the power of two of the FFT and the step that take the least work."""
    # A lone segment needs one margin only, since it wraps around into the same zeros.
    most = (n_times + reach - 1).bit_length()
    steps = {k: 2**k - 2 * reach for k in range(1, most)} | {most: n_times}
    work = {k: 2**k * k * math.ceil(n_times / s) for k, s in steps.items() if s > 0}
    best = min(work, key=work.__getitem__)
    return best, steps[best]


def respond(rows: Real, bands: list[Band]) -> Real:
    """Return the magnitudes, of shape ``(n_rows, n_times, BAND * n_bands)``."""
    n_rows, n_times = rows.shape
    result = np.empty((n_rows, n_times, BAND * len(bands)), rows.dtype)
    padded = np.hstack([rows, np.zeros((n_rows, 1), rows.dtype)])
    for index, band in enumerate(bands):
        segments = padded.take(band.segments, axis=1, mode="clip")
        _filter(rfft(segments), band, index * BAND, result)
    return result


@kernel
def _filter(segments: Complex, band: Band, first: int, result: Real) -> None:
    """Set the band's columns of `result`, from the spectra of each row's segments."""
    size, length = len(band.spectra), len(band.twiddles)
    # A vector that straddles two lines of the cache takes twice as long to move.
    space = np.empty(2 * size + _ROW, result.dtype)
    start = np.intp(64 - np.intp(space.ctypes.data) % 64) // space.itemsize
    x, y = space[start : start + size], space[start + size : start + 2 * size]
    filters, order, step = band.spectra, band.order, len(band.order)
    # Short loops whose length is known would be unrolled, and then not vectorised.
    lanes = size // length // 2
    for p, k in np.ndindex(segments.shape[:2]):
        for f in range(length):
            half = segments[p, k, np.uint64(min(f, length - f))]
            weight = half if 2 * f <= length else half.conjugate()
            for j in range(lanes):
                _put(x, f * _ROW + j, _get(filters, f * _ROW + j) * weight)
        span = 1
        while 4 * span <= length:
            _stage(x, y, band.twiddles, span)
            x, y, span = y, x, span * 4
        if span < length:
            _last_stage(x, y, lanes)
            x, y = y, x
        for t in range(min(step, result.shape[1] - k * step)):
            time, source = np.uint64(k * step + t), order[t] * _ROW
            for j in range(lanes):
                z = _get(x, source + j)
                result[p, time, np.uint64(first + j)] = np.sqrt(z.real**2 + z.imag**2)


@kernel
def _stage(x: Real, y: Real, twiddles: Complex, span: int) -> None:
    """Do one stage of Pease's radix-4 FFT, whose stores are all side by side."""
    quarter = len(x) // 4
    for p in range(len(twiddles) // 4):
        k = p & -span
        w1, w2, w3 = twiddles[k], twiddles[2 * k], twiddles[3 * k]
        for j in range(BAND):
            i, o = p * _ROW + j, 4 * p * _ROW + j
            a, b = _get(x, i), _get(x, i + quarter)
            c, d = _get(x, i + 2 * quarter), _get(x, i + 3 * quarter)
            turned = complex(d.imag - b.imag, b.real - d.real)
            _put(y, o, (a + c) + (b + d))
            _put(y, o + _ROW, (a - c + turned) * w1)
            _put(y, o + 2 * _ROW, ((a + c) - (b + d)) * w2)
            _put(y, o + 3 * _ROW, (a - c - turned) * w3)


@kernel
def _last_stage(x: Real, y: Real, lanes: int) -> None:
    """Finish a length that is twice a power of four."""
    half = len(x) // 2
    for i in range(0, half, _ROW):
        for j in range(lanes):
            a, b = _get(x, i + j), _get(x, i + half + j)
            _put(y, 2 * i + j, a + b)
            _put(y, 2 * i + _ROW + j, a - b)


@kernel
def _get(x: Real, i: int) -> complex:
    return complex(x[np.uint64(i)], x[np.uint64(i + BAND)])


@kernel
def _put(x: Real, i: int, z: complex) -> None:
    x[np.uint64(i)], x[np.uint64(i + BAND)] = z.real, z.imag
