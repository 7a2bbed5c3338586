"""Reading files of arrays: NumPy, MATLAB, HDF5, TDMS and WAV. Nothing is unpickled."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from scipy.io.matlab import matfile_version

from ._columns import MAX_CHANNELS, Column, check_size, check_unpacked_size
from ._mat_check import check_mat

_MAT_5 = 1
_RATE_NAME = re.compile(
    r"fs|sr|rate|sampl(e|ing)_?(rate|freq(uency)?)(_hz)?", re.IGNORECASE
)


def _optional(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This format needs {module}. Install sdpimage with its extra 'formats': "
            'pip install ".[formats]" in its source folder.'
        ) from error


def read_npy(path: Path) -> list[Column]:
    """Return the columns of one array."""
    return _to_columns({"": np.array(np.load(path, mmap_mode="r", allow_pickle=False))})


def read_npz(path: Path) -> list[Column]:
    """Return the columns of each array in an archive."""
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        check_unpacked_size(ZipFile(file))
        return _to_columns(dict(archive))


def read_mat(path: Path) -> list[Column]:
    """Return the columns of each variable, inside structs too."""
    read, version = _optional("pymatreader").read_mat, matfile_version(path)[0]
    if version == _MAT_5:
        check_mat(path.read_bytes())
    columns = _to_columns(read(path))
    # Version 7.3 keeps no order, and pymatreader gives another in each process.
    if version > _MAT_5 and all(column.name for column in columns):
        columns.sort(key=lambda column: str(column.name))
    return columns


def read_hdf5(path: Path) -> list[Column]:
    """Return the columns of each dataset."""
    h5py = _optional("h5py")
    with h5py.File(path, "r") as file:
        items = {"": file}
        file.visititems(items.__setitem__)
        datasets = {k: v for k, v in items.items() if isinstance(v, h5py.Dataset)}
        check_size(sum(dataset.nbytes for dataset in datasets.values()))
        rates = {
            f"{name}/{key}": value
            for name, item in items.items()
            for key, value in item.attrs.items()
            if _RATE_NAME.fullmatch(key)
        }
        return _to_columns({k: dataset[()] for k, dataset in datasets.items()} | rates)


def read_tdms(path: Path) -> list[Column]:
    """Return each channel, with the sample rate of its waveform."""
    with path.open("rb") as stream:
        file = _optional("nptdms").TdmsFile.read(stream)
    if file.file_status.incomplete_final_segment:
        raise ValueError("its last segment is cut off")
    channels = {
        f"{group.name}/{channel.name}": channel
        for group in file.groups()
        for channel in group.channels()
        if len(channel) and channel.dtype.kind in "biuf"
    }
    steps = [channel.properties.get("wf_increment") for channel in channels.values()]
    return [
        Column(name, channel[:], 1 / step if step else None)
        for name, channel, step in zip(
            _short_names(channels), channels.values(), steps, strict=True
        )
    ]


def read_wav(path: Path) -> list[Column]:
    """Return each channel, with integers scaled to ±1."""
    samples, rate = _optional("soundfile").read(path, always_2d=True)
    return [Column(None, channel, float(rate)) for channel in samples.T]


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield each numeric array under its path."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, list) and not all(map(np.isscalar, value)):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, f"{path}/{name}".strip("/"))
    elif (array := np.squeeze(value)).dtype.kind in "biufc" and array.size:
        yield path, array


def _short_names(paths: Mapping[str, Any]) -> list[str]:
    """Return the last part of each path, or all of it where that is ambiguous."""
    ends = [path.rpartition("/")[2] for path in paths]
    counts = Counter(ends)
    return [
        end if counts[end] == 1 else path for path, end in zip(paths, ends, strict=True)
    ]


def _to_columns(variables: Mapping[str, Any]) -> list[Column]:
    leaves = dict(_leaves(variables, ""))
    rates = {
        float(value)
        for path, value in leaves.items()
        if value.ndim == 0 and _RATE_NAME.fullmatch(path.rpartition("/")[2])
    }
    fault = f"it states the sample rates {sorted(rates)}" if len(rates) > 1 else None
    rate = min(rates, default=None)
    arrays = {path: value for path, value in leaves.items() if value.ndim}
    columns = []
    for name, array in zip(_short_names(arrays), arrays.values(), strict=True):
        if array.ndim == 1:
            columns.append(Column(name or None, array, rate, fault=fault))
        elif (
            array.ndim > 2
            or max(array.shape) == min(array.shape)
            or min(array.shape) > MAX_CHANNELS
        ):
            unclear = f"{name or 'it'} has shape {array.shape} and no clear time axis"
            columns.append(Column(name or None, array.ravel(), fault=unclear))
        else:
            # Time runs along the longer axis.
            rows = array if array.shape[0] < array.shape[1] else array.T
            columns += [
                Column(
                    f"{name}_{i}" if len(arrays) > 1 else None, row, rate, fault=fault
                )
                for i, row in enumerate(rows)
            ]
    return columns
