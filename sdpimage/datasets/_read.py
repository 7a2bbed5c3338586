"""Reading one recording, in any of the formats."""

import math
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from .._validation import check_number, check_option
from ..signals import RATE_TOLERANCE, Reading, Recording
from . import _binary
from ._columns import MAX_CHANNELS, Column, check_size
from ._text import EXCEL_SUFFIXES, decode, read_excel, read_table
from ._time import take_out_time

Selector = str | int
Channels = Selector | Sequence[Selector] | None

_READERS: dict[str, Callable[[Path], list[Column]]] = {
    ".npy": _binary.read_npy,
    ".npz": _binary.read_npz,
    ".mat": _binary.read_mat,
    ".h5": _binary.read_hdf5,
    ".hdf5": _binary.read_hdf5,
    ".tdms": _binary.read_tdms,
    ".wav": _binary.read_wav,
    **dict.fromkeys(EXCEL_SUFFIXES, read_excel),
}


def read_recording(
    path: str | os.PathLike[str],
    channels: Channels = None,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sample_rate: float | None = None,
    resample: float | None = None,
    settings: Mapping[str, float | str] | None = None,
) -> Recording:
    """Read one recording from a file of at most 4 GiB.

    The suffix decides the format: ``.npy``, ``.npz``, Excel's, and with the extra
    ``formats`` also ``.mat``, ``.h5``, ``.hdf5``, ``.tdms`` and ``.wav``. Any other
    file, ``.lvm`` included, is read as delimited text. Time is not a channel.

    Parameters
    ----------
    path : path-like
        The file.
    channels : str, int or sequence of them, default=None
        The channels to keep, in order: names in any letter case, patterns such as
        ``"*_DE_time"``, or indices from 0 that do not count time. None keeps all.
    sep, decimal, encoding : str, default=None
        For text: the delimiter (" " for runs of spaces), the decimal mark and the
        encoding. None works each out.
    sample_rate : float, default=None
        In Hz. None takes it from the file, if that has even time stamps or states it.
    resample : float, default=None
        The rate in Hz to bring every channel to.
    settings : mapping, default=None
        See :class:`Recording`.

    Returns
    -------
    Recording
        With a signal of shape ``(n_channels, n_times)``.

    Raises
    ------
    ValueError
        Naming the file and the cause, if it is damaged or ambiguous.
    """
    check_option(decimal, "decimal", (None, ".", ","))
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1):
        raise ValueError(f"sep must be one character; got {sep!r}.")
    if sample_rate is not None:
        check_number(sample_rate, "sample_rate")
    file = Path(path)
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; give the files in it.")
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}.")
    try:
        check_size(file.stat().st_size)
        if reader := _READERS.get(file.suffix.lower()):
            columns = reader(file)
        else:
            columns = read_table(decode(file, encoding), sep, decimal)
        chosen = _choose(_name_apart(take_out_time(columns)), channels)
        recording = _to_recording(chosen, sample_rate, str(path))
    except (ImportError, PermissionError):
        raise
    except MemoryError as error:
        raise ValueError(
            f"Cannot read {file}: it is damaged, or too large for the memory left."
        ) from error
    except Exception as error:  # Each format's library has errors of its own.
        cause = str(error).rstrip(".") or "it is damaged"
        raise ValueError(f"Cannot read {file}: {cause}.") from error
    reading = Reading(
        channels=None if channels is None else tuple(as_selectors(channels)),
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sample_rate=sample_rate,
        resample=resample,
    )
    return recording.replace(settings=settings, reading=reading)


def as_selectors(channels: Channels) -> list[Selector]:
    """Return the choice of channels as a list."""
    if channels is None:
        return []
    return list(np.atleast_1d(np.array(channels, dtype=object)))


def _choose(columns: list[Column], channels: Channels) -> list[Column]:
    if not 0 < len(columns) <= MAX_CHANNELS:
        raise ValueError(
            f"it has {len(columns)} channels; 1 to {MAX_CHANNELS} are read"
        )
    if channels is None:
        return columns
    chosen = [
        i for selector in as_selectors(channels) for i in _find(columns, selector)
    ]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(
            f"channels must choose at least one, each once; got {channels}"
        )
    return [columns[index] for index in chosen]


def _find(columns: list[Column], selector: Selector) -> list[int]:
    names = [column.name or "" for column in columns]
    if isinstance(selector, str):
        wanted = selector.casefold()
        # A name such as "Fx [N]" is no pattern, so exact matches come first.
        found = (
            [i for i, name in enumerate(names) if name == selector]
            or [i for i, name in enumerate(names) if name.casefold() == wanted]
            or [
                i
                for i, name in enumerate(names)
                if fnmatchcase(name.casefold(), wanted)
            ]
        )
    else:
        found = [selector % len(names)] if -len(names) <= selector < len(names) else []
    if not found:
        has = names if any(names) else f"{len(names)} unnamed channels"
        raise ValueError(f"it has no channel {selector!r}, only {has}")
    return found


def _to_recording(
    columns: list[Column], sample_rate: float | None, name: str
) -> Recording:
    if faults := dict.fromkeys(column.fault for column in columns if column.fault):
        raise ValueError("; ".join(list(faults)[:5]))
    names = [column.name or str(index) for index, column in enumerate(columns)]
    rates = [column.rate for column in columns if column.rate]
    if len({len(column.values) for column in columns}) > 1 or (
        rates and not math.isclose(min(rates), max(rates), rel_tol=RATE_TOLERANCE)
    ):
        listed = ", ".join(
            f"{name} has {len(c.values)} samples"
            + (f" at {c.rate:g} Hz" if c.rate else "")
            for name, c in zip(names[:20], columns, strict=False)
        )
        raise ValueError(
            f"{listed}; choose channels of one length and rate, or resample"
        )
    for channel, column in zip(names, columns, strict=True):
        if not (is_finite := np.isfinite(column.values)).all():
            raise ValueError(
                f"channel {channel!r} contains NaN or infinity at sample "
                f"{is_finite.argmin()}"
            )
    return Recording(
        np.stack([column.values for column in columns]),
        names if any(column.name for column in columns) else None,
        sample_rate or next(iter(rates), None),
        name=name,
        units=[column.unit.strip("[]()") for column in columns],
    )


def _name_apart(columns: list[Column]) -> list[Column]:
    """Add a number to each repeat of a name, so that each can be chosen."""
    seen: Counter[str | None] = Counter()
    named = []
    for column in columns:
        seen[column.name] += 1
        name = f"{column.name} ({seen[column.name]})"
        is_repeat = column.name and seen[column.name] > 1
        named.append(replace(column, name=name) if is_repeat else column)
    return named
