"""What looks wrong with a set of recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._validation import check_one_each
from ._collection import as_recordings, describe
from ._cutting import DEAD
from ._recording import Recording
from ._sensors import RATE_TOLERANCE, find_channels
from ._units import conversion, without_unit

#: The recording, the channel, the problem and its detail.
Finding = tuple[int, Any, str, str]

_ABSURD = 100
_TELLING = 16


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
    other unit                    In a unit that cannot be converted to the others'
    overridden rate               The manifest's rate is over 1% off the file's own
    gap in time                   The recorder paused; no window spans the gap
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
    figures, unusable = _measure_channels(recordings)
    findings = [
        *unusable,
        *(
            finding
            for name, stats in figures.groupby("channel", sort=False)
            for finding in _check_channel(name, stats)
        ),
        *_duplicates(recordings),
        *_odd_ones(recordings),
        *_time_faults(recordings),
        *(() if wear is None else _falling_wear(recordings, wear)),
    ]
    table = pd.DataFrame(
        findings, columns=["recording", "channel", "problem", "detail"], dtype=object
    )
    table.insert(1, "name", [recordings[index].name for index in table["recording"]])
    return table.astype({"recording": int}).sort_values(
        "recording", kind="stable", ignore_index=True
    )


def refuse_shared_signals(recordings: Sequence[Recording], groups: ArrayLike) -> None:
    """Refuse a signal that lies in two groups, and so on both sides of some split."""
    homes = np.asarray(groups).tolist()
    first_with: dict[frozenset[bytes], int] = {}
    for index, recording in enumerate(recordings):
        first = first_with.setdefault(frozenset(recording.samples.digests()), index)
        # Rows of a few numbers, or signals that never move, may be equal by chance.
        is_apart = homes[first] != homes[index] and recording.n_times >= _TELLING
        if is_apart and recording.samples.profile().swing.any():
            raise ValueError(
                f"{describe(recordings[first], first)} in group {homes[first]!r} and "
                f"{describe(recording, index)} in group {homes[index]!r} hold the same "
                "signal, which would flatter the scores. Leave one of them out."
            )


def _names(recording: Recording) -> Sequence[Any]:
    return recording.channels or range(recording.n_channels)


def _measure_channels(
    recordings: Sequence[Recording],
) -> tuple[pd.DataFrame, list[Finding]]:
    """Return figures of each channel of each recording, and those that have none."""
    rows, unusable = [], []
    first_seen: dict[Any, tuple[Any, str]] = {}
    for index, recording in enumerate(recordings):
        profile = recording.samples.profile()
        for row, own in enumerate(_names(recording)):
            unit = recording.units[row] if recording.units else ""
            key = without_unit(own) if unit and recording.channels else own
            name, wanted = first_seen.setdefault(key, (own, unit))
            if not profile.is_finite[row]:
                sample = np.isfinite(np.atleast_2d(recording.signal)[row]).argmin()
                unusable.append((index, name, "not finite", f"from sample {sample}"))
            elif (converted := conversion(unit, wanted)) is None:
                unusable.append((index, name, "other unit", f"{unit}, not {wanted}"))
            else:
                gain, offset = converted
                ends = (
                    profile.low[row],
                    profile.high[row],
                    np.median(profile.means[row]),
                )
                sizes = gain * profile.swing[row], profile.clipped[row]
                rows.append((index, name, *(gain * np.array(ends) + offset), *sizes))
    columns = ["recording", "channel", "low", "high", "middle", "swing", "clipped"]
    return pd.DataFrame(rows, columns=columns), unusable


def _check_channel(name: Any, stats: pd.DataFrame) -> Iterator[Finding]:
    is_constant, ceiling = (stats.low == stats.high).all(), stats.high.max()
    usual, middle = stats.swing.median(), stats.middle.median()
    reach = _ABSURD * (stats.high - stats.low).median()
    for index, _, low, high, _, swing, clipped in stats.itertuples(index=False):
        if is_constant:
            yield index, name, "constant", f"always {low:g}: a label or a setting?"
        elif low == ceiling:
            yield (
                index,
                name,
                "clipping",
                f"every sample rests at the limit of {high:g}",
            )
        elif clipped:
            yield (
                index,
                name,
                "clipping",
                f"{clipped:.0%} of the samples rest at a limit",
            )
        elif low == high or (swing < DEAD * usual and high < ceiling):
            yield index, name, "dead", f"swings by {swing:.3g}, usually by {usual:.3g}"
        elif reach and max(middle - low, high - middle) > reach:
            yield index, name, "absurd values", f"runs from {low:.3g} to {high:.3g}"


def _duplicates(recordings: Sequence[Recording]) -> Iterator[Finding]:
    first_with: dict[frozenset[bytes], int] = {}
    for index, recording in enumerate(recordings):
        seen: dict[bytes, Any] = {}
        digests = recording.samples.digests()
        for row, name in enumerate(_names(recording)):
            twin = seen.setdefault(digests[row], name)
            if twin != name and recording.samples.profile().swing[row] > 0:
                yield index, name, "duplicate channel", f"equals channel {twin}"
        if (first := first_with.setdefault(frozenset(seen), index)) != index:
            twin = recordings[first].name or f"recording {first}"
            yield index, None, "duplicate recording", f"equals {twin}"


def _is_off(rate: float | None, other: float | None) -> bool:
    return bool(rate and other and abs(rate / other - 1) > RATE_TOLERANCE)


def _odd_ones(recordings: Sequence[Recording]) -> Iterator[Finding]:
    layouts = [tuple(sorted(_names(recording))) for recording in recordings]
    layout = Counter(layouts).most_common(1)[0][0]
    usual = recordings[layouts.index(layout)]
    rates = Counter(r.sample_rate for r in recordings if r.sample_rate).most_common(1)
    for index, recording in enumerate(recordings):
        found = find_channels(usual.channels, recording) or ()
        if not len(found) == len(layout) == recording.n_channels:
            yield index, None, "other channels", f"{layouts[index]}, not {layout}"
        if rates and _is_off(rate := recording.sample_rate, rates[0][0]):
            detail = f"{rate:g} Hz, not {rates[0][0]:g} Hz"
            yield index, None, "other sample rate", detail


def _time_faults(recordings: Sequence[Recording]) -> Iterator[Finding]:
    for index, recording in enumerate(recordings):
        if _is_off(rate := recording.sample_rate, own := recording.samples.file_rate):
            detail = f"the manifest says {rate:g} Hz, and the file {own:g} Hz"
            yield index, None, "overridden rate", detail
        if gaps := recording.gaps:
            yield (
                index,
                None,
                "gap in time",
                f"{len(gaps)}, the first at sample {gaps[0]}",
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
