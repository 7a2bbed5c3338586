"""What the images of time and frequency share: decibels, axes and the way back."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._compile import kernel
from .._memory import check_fits
from .._validation import check_number
from ..signals import split_blocks
from ._base import BaseEncoder, Shared
from ._blocks import check_image_size, paint_images
from ._resize import centres, gather, resize_transposed
from ._scaling import TAIL, Floats64, resolve_scale

# Deeper than this many decibels, the rounding of float32 would show in the image.
_FLOAT32_RANGE = 100
# In one unit of a natural logarithm.
_DECIBELS = 20 / np.log(10)
# A sum vectorises only as several sums side by side.
_LANES = 128

Real: TypeAlias = NDArray[np.floating]


class Spectra(ABC):
    """A transform of windows of one length into time and frequency."""

    #: The number of frequencies and of times.
    shape: tuple[int, int]

    @abstractmethod
    def magnitude(self, rows: Real) -> Real:
        """Return ``(n_rows, n_times, n_frequencies)``, in the precision of `rows`."""

    @abstractmethod
    def frequencies(self) -> Floats64:
        """Return the frequencies, in cycles a sample."""

    @abstractmethod
    def times(self) -> Floats64:
        """Return the times, in samples."""

    @abstractmethod
    def to_samples(self, columns: Floats64) -> Floats64:
        """Give each sample the mean value of the times that it has part in."""

    def measure(self, windows: NDArray[Any], precision: type) -> tuple[Real, Floats64]:
        """Return each channel's magnitudes less its mean, and the unit they are in."""
        n_rows = len(windows) * windows.shape[1]
        check_fits((n_rows, *self.shape), 16, "A window's spectra", "Use fewer rows.")
        is_exact = np.can_cast(windows.dtype, np.float32)
        rows = np.ascontiguousarray(windows, np.float32 if is_exact else np.float64)
        rows = rows.reshape(n_rows, -1)
        low = rows.min(axis=1).astype(np.float64)
        unit = rows.max(axis=1) - low
        unit[unit == 0] = 1
        centred: Real = np.empty(rows.shape, precision)
        _centre(rows, low, unit, centred)
        return self.magnitude(centred), unit.reshape(windows.shape[:2])

    def split(self, windows: NDArray[Any]) -> list[slice]:
        """Split windows into blocks whose magnitudes stay in the cache."""
        return split_blocks(np.broadcast_to(0, (*windows.shape[:2], *self.shape)))

    def dataset_top(self, windows: NDArray[Any]) -> Floats64:
        """Return a high percentile of each channel's peak magnitudes."""
        peaks = np.empty(windows.shape[:2])
        for block in self.split(windows):
            magnitude, unit = self.measure(windows[block], np.float32)
            peaks[block] = magnitude.max(axis=(1, 2)).reshape(unit.shape) * unit
        return np.quantile(peaks, 1 - TAIL, axis=0)


def decibel_images(
    windows: NDArray[Any],
    spectra: Spectra,
    *,
    dynamic_range: float,
    image_size: int | None,
    **shared: Unpack[Shared],
) -> NDArray[Any]:
    """Return the images of `spectra`, from `dynamic_range` below the top up to it."""
    dynamic_range = check_number(dynamic_range, "dynamic_range", high=300)
    precision = np.float32 if dynamic_range <= _FLOAT32_RANGE else np.float64
    slope = precision(_DECIBELS / dynamic_range)
    size = spectra.shape if image_size is None else (check_image_size(image_size),) * 2
    tops = resolve_scale(shared["scale"], windows, (), spectra.dataset_top)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        for part in spectra.split(block):
            magnitude, unit = spectra.measure(block[part], precision)
            top = magnitude.max(axis=(1, 2)) if tops is None else (tops / unit).ravel()
            with np.errstate(divide="ignore"):
                shades = np.log(magnitude, out=magnitude)
            log_top = np.log(np.where(top > 0, top, np.inf)).astype(precision)
            _shade(shades.reshape(len(top), -1), log_top, slope)
            planes = shades.astype(np.float32, copy=False)
            resize_transposed(planes, images[part].reshape(-1, *size))

    return paint_images(
        paint,
        windows,
        (windows.shape[1], *size),
        dtype=shared["dtype"],
        flatten=shared["flatten"],
        n_jobs=shared["n_jobs"],
    )


@kernel
def _centre(rows: Real, low: Floats64, unit: Floats64, centred: Real) -> None:
    """Set each row less its mean and over its unit."""
    n_times, sums = rows.shape[1], np.empty(_LANES)
    for p in range(len(rows)):
        # The mean of a constant is not exact, but the mean of zeros is.
        sums[:], floor = 0, low[p]
        for start in range(0, n_times, _LANES):
            for i in range(min(_LANES, n_times - start)):
                sums[i] += rows[p, np.uint64(start + i)] - floor
        mean, scale = sums.sum() / n_times, 1 / unit[p]
        for i in range(n_times):
            centred[p, i] = (rows[p, i] - floor - mean) * scale


@kernel
def _shade(logs: Real, log_top: Real, slope: np.floating) -> None:
    """Turn each plane's log magnitudes into shades, in place."""
    zero, one = np.float32(0), np.float32(1)
    for p, top in enumerate(log_top):
        for i in range(logs.shape[1]):
            logs[p, i] = min(max(one + slope * (logs[p, i] - top), zero), one)


class SpectralEncoder(BaseEncoder, ABC):
    """An encoder with frequency down the rows and time along the columns."""

    dynamic_range: float

    @abstractmethod
    def _spectra(self) -> Spectra:
        """Return the transform for the windows of `fit`."""

    def get_frequencies(self, sample_rate: float) -> Floats64:
        """Return the frequency of each row of the images.

        Parameters
        ----------
        sample_rate : float
            Samples a second.

        Returns
        -------
        ndarray of shape (height,)
            In Hz.
        """
        check_is_fitted(self)
        rows = _resample(self._spectra().frequencies(), self.image_shape_[1])
        return rows * check_number(sample_rate, "sample_rate")

    def get_times(self, sample_rate: float) -> Floats64:
        """Return the time of each column of the images.

        Parameters
        ----------
        sample_rate : float
            Samples a second.

        Returns
        -------
        ndarray of shape (width,)
            In seconds from the start of the window.
        """
        check_is_fitted(self)
        columns = _resample(self._spectra().times(), self.image_shape_[2])
        return columns / check_number(sample_rate, "sample_rate")

    def _learn_scale(self, windows: NDArray[Any]) -> Floats64:
        return self._spectra().dataset_top(windows)

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        return decibel_images(
            windows,
            self._spectra(),
            dynamic_range=self.dynamic_range,
            image_size=self.image_size,
            **shared,
        )

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        spectra = self._spectra()
        return spectra.to_samples(gather(maps.mean(axis=2), spectra.shape[1]))


def _resample(axis: Floats64, size: int) -> Floats64:
    return np.interp(centres(len(axis), size), np.arange(len(axis)), axis)
