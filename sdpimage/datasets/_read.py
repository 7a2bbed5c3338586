"""Reading one recording, in any of the formats."""

import math
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._validation import check_number, check_option
from ..signals import RATE_TOLERANCE, Reading, Recording
from . import _arrays, _lvm, _recorders
from ._choose import Channels, as_selectors, choose
from ._columns import Column, check_size
from ._lines import load_text
from ._resample import resample_columns
from ._text import read_text
from ._time import find_clocks
from ._timing import apply_clock, measure_clocks
from ._workbook import is_workbook, read_workbook

_READERS: dict[str, Callable[[Path], list[Column]]] = {
    ".npy": _arrays.read_npy,
    ".npz": _arrays.read_npz,
    ".mat": _arrays.read_mat,
    ".parquet": _arrays.read_parquet,
    ".tdms": _recorders.read_tdms,
    **dict.fromkeys((".h5", ".hdf5"), _arrays.read_hdf5),
    **dict.fromkeys((".wav", ".flac"), _recorders.read_sound),
    **dict.fromkeys((".uff", ".unv", ".uff58"), _recorders.read_uff),
    **dict.fromkeys((".mf4", ".mdf"), _recorders.read_mdf),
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
    r"""Read one recording from a file of at most 4 GiB.

    The suffix decides the format: ``.npy``, ``.npz``, Excel's, and with the extra
    ``formats`` also ``.mat``, ``.h5``, ``.tdms``, ``.wav``, ``.flac``, ``.parquet``,
    ``.uff`` and ``.mf4``. Any other file is read as delimited text, which may be
    gzipped. Clocks and counters are not channels.

    Parameters
    ----------
    path : path-like
        The file.
    channels : str, int or sequence of them, default=None
        The channels to keep, in order: names in any letter case and with or without
        their unit, patterns such as ``"*_DE_time"``, or indices from 0 that do not
        count clocks. Its name gives even a clock. None keeps all but the clocks.
    sep, decimal, encoding : str, default=None
        For text: the delimiter (" " for runs of spaces), the decimal mark and the
        encoding. None works each out.
    sample_rate : float, default=None
        The rate in Hz of a file that gives none, or is ambiguous about it. It never
        replaces a rate that the file clearly gives.
    resample : float, default=None
        The rate in Hz to bring every channel to. Channels that start or end at
        different times are cut to the time that all of them cover.
    settings : mapping, default=None
        What the operator chose for this cut; see :class:`Recording`.

    Returns
    -------
    Recording
        With a signal of shape ``(n_channels, n_times)``, and with the units, the rate
        and the gaps that the file gives.

    Raises
    ------
    ValueError
        Naming the file and the cause, if it is damaged or ambiguous.

    Warns
    -----
    UserWarning
        If a column is left out only because it rises as evenly as a clock.

    See Also
    --------
    read_manifest : Read the recordings that a table lists.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sdpimage import read_recording
    >>> rows = ["Time;Fx", "ms;N", "0;12,5", "2;9,75", "4;11,0"]
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "cut.csv")
    ...     _ = path.write_text("\n".join(rows))
    ...     cut = read_recording(path)
    >>> cut.channels, cut.units, cut.sample_rate
    (('Fx',), ('N',), 500.0)
    """
    check_option(decimal, "decimal", (None, ".", ","))
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1):
        raise ValueError(f"sep must be one character; got {sep!r}.")
    for name, rate in {"sample_rate": sample_rate, "resample": resample}.items():
        if rate is not None:
            check_number(rate, name)
    reading = Reading(
        channels=None if channels is None else tuple(as_selectors(channels)),
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sample_rate=sample_rate,
        resample=resample,
    )
    file = Path(path)
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; give the files in it.")
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}.")
    try:
        columns, left_out = _read_channels(file, reading)
        recording = _to_recording(columns)
    except (ImportError, PermissionError):
        raise
    except MemoryError as error:
        raise ValueError(
            f"Cannot read {file}: it is damaged, or too large for the memory left."
        ) from error
    except Exception as error:  # Each format's library has errors of its own.
        cause = str(error).rstrip(".") or "it is damaged"
        raise ValueError(f"Cannot read {file}: {cause}.") from error
    if left_out:
        # Without the file's name, the many files of one rig give one warning.
        warnings.warn(
            f"The columns {left_out} rise as evenly as a clock, and are left out. If "
            "one is a sensor, give its name in channels.",
            stacklevel=2,
        )
    return recording.replace(name=str(path), settings=settings, reading=reading)


def _read_columns(file: Path, reading: Reading) -> list[Column]:
    check_size(file.stat().st_size)
    if reader := _READERS.get(file.suffix.lower()):
        return reader(file)
    if is_workbook(file):
        return read_workbook(file, reading.decimal)
    text = load_text(file, reading.encoding)
    read = _lvm.read_lvm if _lvm.is_lvm(text) else read_text
    return read(text, reading.sep, reading.decimal)


def _read_channels(file: Path, reading: Reading) -> tuple[list[Column], list[str]]:
    """Return the chosen channels, and the columns left out that may be sensors."""
    columns, doubtful = find_clocks(_read_columns(file, reading))
    chosen = choose(columns, reading.channels)
    # What might be a sensor gives the time only from the first place.
    clocks = measure_clocks(columns, [i for i in doubtful if i or i in chosen])
    timed = [
        apply_clock(replace(columns[i], name=name), i, clocks, reading.sample_rate)
        for i, name in chosen.items()
    ]
    _check_values(timed)
    if reading.resample is not None:
        timed = resample_columns(timed, reading.resample)
    left_out = [columns[i].name or columns[i].alias for i in doubtful]
    return timed, left_out if reading.channels is None else []


def _check_values(columns: list[Column]) -> None:
    if faults := dict.fromkeys(column.fault for column in columns if column.fault):
        raise ValueError("; ".join(list(faults)[:5]))
    for index, column in enumerate(columns):
        if not (is_finite := np.isfinite(column.values)).all():
            raise ValueError(
                f"channel {column.name or str(index)!r} contains NaN or infinity at "
                f"sample {is_finite.argmin()}"
            )


def _to_recording(columns: list[Column]) -> Recording:
    named = {column.name or str(index): column for index, column in enumerate(columns)}
    rates = [rate for column in columns for rate in column.rates]
    if len({len(column.values) for column in columns}) > 1 or (
        rates and not math.isclose(min(rates), max(rates), rel_tol=RATE_TOLERANCE)
    ):
        listed = ", ".join(
            f"{name} has {len(c.values)} samples"
            + "".join(f" at {rate:g} Hz" for rate in c.rates)
            for name, c in list(named.items())[:20]
        )
        raise ValueError(
            f"{listed}; choose channels of one length and rate, or give resample"
        )
    starts = sorted((c.start, name) for name, c in named.items() if c.start is not None)
    # Channels that are scanned in turn start up to a sample apart.
    if rates and starts and (delay := starts[-1][0] - starts[0][0]) > 1.5 / rates[0]:
        raise ValueError(
            f"{starts[-1][1]} starts {delay:.4g} s after {starts[0][1]}, so their "
            "samples are not simultaneous; choose channels that start together, or "
            "give resample to keep the time that all cover"
        )
    return Recording(
        np.stack([column.values for column in columns]),
        list(named) if any(column.name for column in columns) else None,
        next(iter(rates), None),
        units=[column.unit for column in columns],
        gaps=[gap for column in columns for gap in column.gaps],
    )
