"""Reading files of named arrays: NumPy, MATLAB, HDF5, Parquet. Nothing is unpickled."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray
from scipy.io.matlab import matfile_version

from ._cells import bare_unit, is_number, unit_in
from ._columns import (
    MAX_CHANNELS,
    Column,
    check_size,
    check_unpacked_size,
    import_extra,
)
from ._mat_check import check_mat
from ._pace import FEWEST_TICKS
from ._rates import Statement, plainest, state_rate

#: NumPy parses a header with ast, which is not safe in threads on Python 3.11.
_HEADER_LOCK = Lock()
_MAT_5 = 1
#: The first number of a MATLAB object, which only points to its contents.
_HANDLE = 0xDD000000
#: A few numbers beside a signal this many times longer are a setting, such as gains.
_SETTING_TO_SIGNAL = 50
_UNIT_KEYS = ("unit", "units", "unit_string")
#: A slash that is not part of a unit in brackets.
_LEVEL = re.compile(r"/(?![^(\[]*[)\]])")

#: The names of the groups that hold a variable, and then its own.
Place = tuple[str, ...]


def read_npy(path: Path) -> list[Column]:
    """Return the columns of one array."""
    with _HEADER_LOCK:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    return _to_columns(dict(_leaves(np.array(mapped))))


def read_npz(path: Path) -> list[Column]:
    """Return the columns of each array in an archive."""
    arrays = {}
    with ZipFile(path) as archive:
        check_unpacked_size(archive)
        for name in archive.namelist():
            member = BytesIO(archive.read(name))
            if name.endswith(".npy"):
                with _HEADER_LOCK:
                    arrays[name[:-4]] = read_array(member, allow_pickle=False)
    return _to_columns(dict(_leaves(arrays)))


def read_mat(path: Path) -> list[Column]:
    """Return the columns of each variable, inside structs too."""
    read, version = import_extra("pymatreader").read_mat, matfile_version(path)[0]
    if version == _MAT_5:
        check_mat(path.read_bytes())
    variables = read(path, ignore_fields=["#subsystem#"])
    leaves = dict(_leaves({k: v for k, v in variables.items() if k[:2] != "__"}))
    # Version 7.3 keeps no order, and pymatreader gives another in each process.
    if version > _MAT_5:
        leaves = dict(sorted(leaves.items(), key=lambda item: item[0][::-1]))
    objects = [
        place
        for place, value in leaves.items()
        if value.dtype == np.uint32 and value.flat[0] == _HANDLE
    ]
    columns = _to_columns({k: v for k, v in leaves.items() if k not in objects})
    if objects and all(len(column.values) < FEWEST_TICKS for column in columns):
        name = str(leaves.get((*objects[0][:-1], "s0"), objects[0][0]))
        raise ValueError(
            f"{name!r} is a MATLAB table or another object, which is not read; save "
            "its columns as arrays"
        )
    return columns


def read_hdf5(path: Path) -> list[Column]:
    """Return the columns of each dataset."""
    h5py = import_extra("h5py")
    with h5py.File(path, "r") as file:
        items = {"": file}
        file.visititems(items.__setitem__)
        datasets = [item for item in items.values() if isinstance(item, h5py.Dataset)]
        check_size(sum(dataset.nbytes for dataset in datasets))
        leaves: dict[Place, NDArray[Any]] = {}
        for name, item in items.items():
            place = tuple(filter(None, _LEVEL.split(name)))
            if isinstance(item, h5py.Dataset):
                leaves.update(_leaves(item[()], place))
            attributes = _leaves(dict(item.attrs), place)
            leaves.update((key, value) for key, value in attributes if not value.ndim)
        return _to_columns(leaves)


def read_parquet(path: Path) -> list[Column]:
    """Return the columns of a table, and its index if that is named or is time."""
    with import_extra("pyarrow.parquet").ParquetFile(path) as file:
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
    if frame.index.name or frame.index.dtype.kind in "mM":
        frame = frame.reset_index()
    arrays = {
        str(name): column.to_numpy("M8[ns]" if column.dtype.kind == "M" else None)
        for name, column in frame.items()
    }
    return _to_columns(dict(_leaves(frame.attrs | arrays)))


def short_names(places: Sequence[Place]) -> list[str]:
    """Return each variable's own name, or its whole path where that is ambiguous."""
    ends = ["".join(place[-1:]) for place in places]
    counts = Counter(ends)
    return [
        end if counts[end] == 1 else "/".join(place)
        for place, end in zip(places, ends, strict=True)
    ]


def as_column(name: str, values: NDArray[Any], place: Place, unit: str = "") -> Column:
    """Return a column of numbers, or a clock if the values are times."""
    column = Column(
        name or None,
        values,
        bare_unit(unit) or unit_in(name),
        parent="/".join(place[:-1]),
        alias=name.rpartition("/")[2],
    )
    if values.dtype.kind not in "mM":
        return column
    seconds = (values - values[0]) / np.timedelta64(1, "s")
    start = (values[0] - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
    return replace(column, values=seconds, unit="s", role="clock", start=float(start))


def _leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, NDArray[Any]]]:
    """Yield each array of numbers or times, and each single text, under its place."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, list) and not all(map(np.isscalar, value)):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, (*place, name))
    elif (array := np.squeeze(value)).size and (
        array.dtype.kind in "biufcmM" or (array.dtype.kind == "U" and not array.ndim)
    ):
        yield place, array


def _nearest_rates(
    place: Place, stated: Mapping[Place, Statement]
) -> tuple[float, ...]:
    """Return the rates stated closest to an array: on it, in its group, or above."""
    # What is stated on another array, or in another group, counts last.
    nearness = {}
    for key in stated:
        shared = max(n for n in range(len(key)) if key[:n] == place[:n])
        nearness[key] = shared, shared == len(key) - 1
    plain = [key for key in stated if stated[key].weight] or list(stated)
    nearest = max((nearness[key] for key in plain), default=None)
    return plainest(stated[key] for key in plain if nearness[key] == nearest)


def _to_columns(leaves: Mapping[Place, NDArray[Any]]) -> list[Column]:
    singles = {place: str(value) for place, value in leaves.items() if not value.ndim}
    stated = {
        place: statement
        for place, text in singles.items()
        if place and is_number(text) and "," not in text
        if (statement := state_rate(place[-1], float(text)))
    }
    units = {k[:-1]: v for k, v in singles.items() if k and k[-1].lower() in _UNIT_KEYS}
    arrays = {place: value for place, value in leaves.items() if value.ndim}
    n_siblings = Counter(place[:-1] for place in arrays)
    longest = max((max(array.shape) for array in arrays.values()), default=0)
    columns = []
    for name, (place, array) in zip(
        short_names([*arrays]), arrays.items(), strict=True
    ):
        shared = units.get(place[:-1], "") if n_siblings[place[:-1]] == 1 else ""
        whole = as_column(name, array.ravel("K"), place, units.get(place, shared))
        whole = replace(whole, rates=_nearest_rates(place, stated))
        short, long = min(array.shape), max(array.shape)
        if long < FEWEST_TICKS and long * _SETTING_TO_SIGNAL < longest:
            columns.append(replace(whole, role="other", fault=f"{name} is a setting"))
        elif array.ndim == 1:
            columns.append(whole)
        elif array.ndim > 2 or short == long or short > MAX_CHANNELS or whole.role:
            unclear = f"{name or 'it'} has shape {array.shape} and no clear time axis"
            columns.append(replace(whole, role="sensor", fault=unclear))
        else:
            # Time runs along the longer axis.
            for index, row in enumerate(array if len(array) == short else array.T):
                own = f"{name}_{index}" if len(arrays) > 1 else None
                columns.append(replace(whole, name=own, values=row, alias=""))
    return columns
