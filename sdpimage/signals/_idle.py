"""Cutting away the idle stretches before and after a cut."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from ._recording import Recording

_N_BLOCKS = 100
_MIN_BLOCK = 32
# A cut shakes some sensor at least this many times as much as idling does.
_CONTRAST = 3


def trim_idle(recording: Recording) -> Recording:
    """Return the recording from where cutting starts to where it ends.

    The signal is split into up to 100 blocks. The channel whose busy blocks swing the
    most against its quiet ones decides, and a block is cutting if its swing is a third
    of the way from quiet to busy. Pauses in between are kept. If no channel's busy
    blocks swing three times as much as its quiet ones, nothing is trimmed.

    Parameters
    ----------
    recording : Recording
        The recording.

    Returns
    -------
    Recording

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import Recording, trim_idle
    >>> signal = np.sin(np.arange(10_000)) * np.repeat([0.1, 1, 1, 1, 0.1], 2000)
    >>> trim_idle(Recording(signal)).n_times
    6000
    """
    signal = np.atleast_2d(recording.signal)
    size = max(recording.n_times // _N_BLOCKS, _MIN_BLOCK)
    n_blocks = recording.n_times // size
    if n_blocks < 5:
        return recording
    blocks = signal[:, : n_blocks * size].reshape(len(signal), n_blocks, size)
    # The median passes over a knock, which would otherwise start the cut.
    swing = median_filter(blocks.std(axis=-1, dtype=np.float64), (1, 5), mode="mirror")
    quiet, busy = np.percentile(swing, [2, 90], axis=1)
    contrast = np.divide(
        busy, quiet + 1e-6 * busy, out=np.zeros_like(busy), where=busy > 0
    )
    best = contrast.argmax()
    if not contrast[best] >= _CONTRAST:
        return recording
    cutting = np.flatnonzero(swing[best] > quiet[best] + (busy[best] - quiet[best]) / 3)
    stop = None if cutting[-1] == n_blocks - 1 else (cutting[-1] + 1) * size
    return replace(recording, signal=recording.signal[..., cutting[0] * size : stop])
