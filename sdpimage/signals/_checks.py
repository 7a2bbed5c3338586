"""What looks wrong with a set of recordings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import check_one_each
from ._levels import DEAD
from ._recording import Recording
from ._sensors import RATE_TOLERANCE, as_recordings

#: The recording, the channel, the problem and its detail.
Finding = tuple[int, Any, str, str]

_CLIPPED_SHARE = 0.01
_CLIPPED_COUNT = 5
# Fewer distinct values make a switch or a coarse sensor, which rests at its ends.
_ANALOGUE_LEVELS = 16
_ABSURD = 100


def check_recordings(recordings: Any, wear: ArrayLike | None = None) -> pd.DataFrame:
    """List what looks wrong with the sensors, the files and the measured wear.

    ============================  ==================================================
    ``problem``                   Meaning
    ============================  ==================================================
    not finite                    NaN or infinity
    constant                      Constant within each recording, like a label
    dead                          Under 5% of the channel's usual standard deviation
    absurd values                 Over 100 times the channel's usual range away
    clipping                      1% of the samples rest at the highest or lowest
    duplicate channel             Equal to another channel
    duplicate recording           Equal to another recording
    other channels                Not the channels that most recordings have
    other sample rate             Over 1% off the rate that most recordings have
    wear falls                    Below the tool's previous measurement
    ============================  ==================================================

    Parameters
    ----------
    recordings : list of Recording or array-like
        The recordings.
    wear : array-like of shape (n_recordings,), default=None
        Measured wear, NaN where there is none.

    Returns
    -------
    DataFrame
        A row for each finding: the index of the ``recording``, its ``name``, the
        ``channel``, the ``problem`` and a ``detail``. Empty if nothing looks wrong.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import check_recordings
    >>> signals = np.random.default_rng(0).normal(size=(5, 2, 1000))
    >>> signals[3, 1] /= 100
    >>> check_recordings(signals)[["recording", "channel", "problem"]].values.tolist()
    [[3, 1, 'dead']]
    """
    recordings = as_recordings(recordings)
    by_channel: dict[Any, dict[int, NDArray[Any]]] = defaultdict(dict)
    for index, recording in enumerate(recordings):
        for name, samples in _channels(recording).items():
            by_channel[name][index] = samples
    findings = [
        *(
            f
            for name, series in by_channel.items()
            for f in _check_channel(name, series)
        ),
        *_duplicates(recordings),
        *_odd_ones(recordings),
        *(() if wear is None else _falling_wear(recordings, wear)),
    ]
    table = pd.DataFrame(
        findings, columns=["recording", "channel", "problem", "detail"], dtype=object
    )
    table.insert(1, "name", [recordings[index].name for index in table["recording"]])
    return table.astype({"recording": int}).sort_values(
        "recording", kind="stable", ignore_index=True
    )


def _channels(recording: Recording) -> dict[Any, NDArray[Any]]:
    names = recording.channels or range(recording.n_channels)
    return dict(zip(names, np.atleast_2d(recording.signal), strict=True))


def _check_channel(name: Any, series: dict[int, NDArray[Any]]) -> Iterator[Finding]:
    rows = {}
    for index, samples in series.items():
        if np.isfinite(samples).all():
            x = samples.astype(np.float64)
            rows[index] = x.min(), x.max(), np.median(x), x.std()
        else:
            yield (
                index,
                name,
                "not finite",
                f"from sample {np.isfinite(samples).argmin()}",
            )
    stats = pd.DataFrame.from_dict(
        rows, "index", columns=["low", "high", "middle", "swing"]
    )
    if (stats.low == stats.high).all():
        for index, value in stats.low.items():
            yield index, name, "constant", f"always {value:g}: a label or a setting?"
        return
    ceiling = stats.high.max()
    usual, middle = stats.swing.median(), stats.middle.median()
    reach = _ABSURD * (stats.high - stats.low).median()
    for index, low, high, _, swing in stats.itertuples():
        if low == ceiling:
            yield (
                index,
                name,
                "clipping",
                f"every sample rests at the limit of {high:g}",
            )
        elif low == high or swing < DEAD * usual:
            yield index, name, "dead", f"swings by {swing:.3g}, usually by {usual:.3g}"
        elif reach and max(middle - low, high - middle) > reach:
            yield index, name, "absurd values", f"runs from {low:.3g} to {high:.3g}"
        elif share := _clipped_share(series[index]):
            yield index, name, "clipping", f"{share:.0%} of the samples rest at a limit"


def _clipped_share(samples: NDArray[Any]) -> float:
    counts = np.unique(samples, return_counts=True)[1]
    if len(counts) < _ANALOGUE_LEVELS:
        return 0
    # A limit collects far more samples than the values next to it.
    at_limit = sum(c[0] for c in (counts, counts[::-1]) if c[0] > 3 * c[1:4].max())
    is_clipped = at_limit >= max(_CLIPPED_COUNT, _CLIPPED_SHARE * len(samples))
    return at_limit / len(samples) if is_clipped else 0


def _duplicates(recordings: Sequence[Recording]) -> Iterator[Finding]:
    first_with: dict[frozenset[bytes], int] = {}
    for index, recording in enumerate(recordings):
        seen: dict[bytes, Any] = {}
        for name, samples in _channels(recording).items():
            digest = sha256(samples.astype(np.float32).tobytes()).digest()
            if seen.setdefault(digest, name) != name and samples.min() < samples.max():
                yield index, name, "duplicate channel", f"equals channel {seen[digest]}"
        if (first := first_with.setdefault(frozenset(seen), index)) != index:
            twin = recordings[first].name or f"recording {first}"
            yield index, None, "duplicate recording", f"equals {twin}"


def _odd_ones(recordings: Sequence[Recording]) -> Iterator[Finding]:
    layouts = [tuple(sorted(_channels(recording))) for recording in recordings]
    layout = Counter(layouts).most_common(1)[0][0]
    rates = Counter(r.sample_rate for r in recordings if r.sample_rate).most_common(1)
    for index, recording in enumerate(recordings):
        if layouts[index] != layout:
            yield index, None, "other channels", f"{layouts[index]}, not {layout}"
        if (rate := recording.sample_rate) and abs(
            rate / rates[0][0] - 1
        ) > RATE_TOLERANCE:
            yield (
                index,
                None,
                "other sample rate",
                f"{rate:g} Hz, not {rates[0][0]:g} Hz",
            )


def _falling_wear(
    recordings: Sequence[Recording], wear: ArrayLike
) -> Iterator[Finding]:
    wear = np.asarray(wear, np.float64)
    check_one_each(np.isnan(wear), "wear", len(recordings), "recording")
    table = pd.DataFrame(
        [(r.tool, r.order) for r in recordings], columns=["tool", "order"]
    )
    cuts = table.assign(wear=wear).dropna().sort_values(["order", "wear"])
    previous = cuts.groupby("tool")["wear"].shift()
    for index in cuts.index[cuts["wear"] < previous]:
        yield index, None, "wear falls", f"from {previous[index]:g} to {wear[index]:g}"
