"""The cutting in one recording, found without a model."""

import numpy as np
from scipy.ndimage import median_filter

from .._validation import check_count
from ._collection import as_recording
from ._cutting import Cutting, Span, split_at
from ._profile import Profile
from ._recording import Recording
from ._windows import choose_window

_FINE_BLOCKS = 2**20
_N_BLOCKS = 100
_MIN_BLOCK = 32
# A cut shakes some sensor at least this many times as much as idling does.
_CONTRAST = 3


def find_passes(
    recording: Recording, *, shortest: int | None = None
) -> list[Recording]:
    """Return the cutting passes of a long recording, without the air between them.

    The recording's quietest lasting stretch is taken for idling if some other one is at
    least three times as strong. Otherwise all of it is one pass.

    Parameters
    ----------
    recording : Recording or array-like
        The recording.
    shortest : int, default=None
        A pause of fewer samples does not end a pass, and a burst of fewer is no pass.
        None means 512, or 2,048 above 5 kHz.

    Returns
    -------
    list of Recording
        The steady part of each pass. If the recording has an ``order``, theirs rise
        from it in fractions, and stay below the next cut's.

    See Also
    --------
    trim_idle : Drops only the idle start and end.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import Recording, find_passes
    >>> signal = np.sin(np.arange(10_000)) * np.repeat([0.02, 1, 0.02, 0.3, 0.02], 2000)
    >>> [part.name for part in find_passes(Recording(signal, name="shift"))]
    ['shift, pass 1', 'shift, pass 2']
    """
    recording = as_recording(recording).load()
    spans = locate_passes(recording, shortest=shortest)
    order, prefix = recording.order, f"{recording.name}, " if recording.name else ""
    return [
        recording.crop(*span).replace(
            name=f"{prefix}pass {index + 1}",
            order=None if order is None else order + index / len(spans),
        )
        for index, span in enumerate(spans)
    ]


def locate_passes(recording: Recording, *, shortest: int | None = None) -> list[Span]:
    """Return the samples at which each pass of `find_passes` begins and ends."""
    shortest = choose_window([recording]) if shortest is None else shortest
    check_count(shortest, "shortest")
    profile = Profile.of(recording.signal, max_blocks=_FINE_BLOCKS)
    if not profile.is_finite.all():
        raise ValueError("The recording contains NaN or infinity; repair the values.")
    cutting = Cutting.learn([profile], shortest).down_to_idle(profile)
    return split_at(cutting.find(profile, recording.n_times), recording.gaps)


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

    See Also
    --------
    find_passes : Leaves out the pauses between passes too.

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
    stop = (
        recording.n_times if cutting[-1] == n_blocks - 1 else (cutting[-1] + 1) * size
    )
    return recording.crop(int(cutting[0] * size), int(stop))
