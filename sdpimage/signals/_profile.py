"""A small summary of a signal, from which it is checked and its cutting is found."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._numeric import Floats

_MIN_BLOCK = 64
_STRETCH = 2**17
_CLIPPED_SHARE, _CLIPPED_COUNT = 0.01, 5
# Fewer distinct values make a switch or a coarse sensor, which rests at its ends.
_ANALOGUE_LEVELS = 16


@dataclass(frozen=True, eq=False)
class Profile:
    """Each channel's mean and standard deviation block by block, and its extremes."""

    block: int
    #: Shaped ``(n_channels, n_blocks)``. The last block may overlap the one before.
    means: NDArray[np.floating]
    swings: NDArray[np.floating]
    #: Shaped ``(n_channels,)``, and not finite if a sample is not.
    low: Floats
    high: Floats
    #: The share of the samples that rest at a limit.
    clipped: Floats

    @classmethod
    def of(cls, signal: NDArray[Any], *, max_blocks: int = 4096) -> Self:
        """Measure a signal, in constant memory."""
        signal = np.atleast_2d(signal)
        n_times = signal.shape[1]
        block = min(max(_MIN_BLOCK, -(-n_times // max_blocks)), n_times)
        whole, size = n_times // block * block, max(_STRETCH // block, 1) * block
        parts = [signal[:, at : min(at + size, whole)] for at in range(0, whole, size)]
        if whole < n_times:
            parts.append(signal[:, -block:])
        with np.errstate(invalid="ignore", over="ignore"):
            means, swings = np.concatenate([_moments(p, block) for p in parts], axis=-1)
        low, high = signal.min(axis=1), signal.max(axis=1)
        clipped = np.array(list(map(_clipped_share, signal, low, high)))
        return cls(block, means, swings, low.astype(float), high.astype(float), clipped)

    @property
    def is_finite(self) -> NDArray[np.bool_]:
        """Whether each channel is free of NaN and infinity."""
        return np.isfinite(self.low) & np.isfinite(self.high)

    @property
    def swing(self) -> Floats:
        """Each channel's standard deviation over all the blocks."""
        return np.sqrt(np.mean(self.swings**2, axis=1) + self.means.var(axis=1))


def _moments(signal: NDArray[Any], block: int) -> Floats:
    blocks = signal.astype(np.float64, order="C").reshape(len(signal), -1, block)
    # The mean of a constant is not exact, but the mean of zeros is.
    first = blocks[..., 0].copy()
    blocks -= first[..., np.newaxis]
    mean = blocks.mean(axis=-1)
    variance = np.einsum("cbt,cbt->cb", blocks, blocks) / block - mean**2
    return np.array([first + mean, np.sqrt(variance.clip(0))])


def _clipped_share(samples: NDArray[Any], low: Any, high: Any) -> float:
    samples = samples[:: -(-len(samples) // _STRETCH)]
    least = max(_CLIPPED_COUNT, _CLIPPED_SHARE * len(samples))
    # Sorting is dear, and only a channel that often is at an extreme needs it.
    if np.count_nonzero(samples == low) + np.count_nonzero(samples == high) < least:
        return 0.0
    counts = np.unique(samples, return_counts=True)[1]
    if len(counts) < _ANALOGUE_LEVELS:
        return 0.0
    # A limit collects far more samples than the values next to it.
    at_limit = sum(c[0] for c in (counts, counts[::-1]) if c[0] > 3 * c[1:4].max())
    return at_limit / len(samples) if at_limit >= least else 0.0
