"""Checking a MATLAB 5 file's structure, since SciPy's parser crashes on a bad one."""

import math
import struct
import zlib
from collections.abc import Iterator

from ._columns import MAX_BYTES, check_size

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {*range(1, 8), 9, 12, 13, 16, 17, 18}
_SPARSE, _COMPLEX = 5, 0x800
# Cells, structs and objects; then text, sparse and numeric arrays.
_CONTAINERS, _ARRAYS = range(1, 4), range(4, 16)
_DAMAGED = "its structure is damaged"


def check_mat(data: bytes) -> None:
    """Refuse a file with elements that are not what they say, or past the limit."""
    order = "<" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    unpacked = 0
    for kind, body in _elements(memoryview(data)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            whole = zlib.decompressobj().decompress(body, MAX_BYTES + 1)
            kind, body = next(_elements(memoryview(whole), order), (0, body))
        check_size(unpacked := unpacked + len(body))
        if kind != _MATRIX:
            raise ValueError(_DAMAGED)
        _check_matrix(body, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # A small element lies inside its tag.
            yield kind & 0xFFFF, data[4:8][: kind >> 16]
            size = 0
        elif size > len(data) - 8:
            raise ValueError("it is cut off or damaged")
        else:
            yield kind, data[8 : 8 + size]
        data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]


def _check_matrix(body: memoryview, order: str) -> None:
    parts = list(_elements(body, order))
    if not parts:
        return
    [flags] = struct.unpack_from(f"{order}I", parts[0][1])
    kinds, kind_of_array = [kind for kind, _ in parts], flags & 0xFF
    is_sound = len(parts[0][1]) == 8 and set(kinds) <= {*_NUMBER_TYPES, _MATRIX}
    if kind_of_array in _ARRAYS:
        n_parts = (6 if kind_of_array == _SPARSE else 4) + bool(flags & _COMPLEX)
        has_shape = len(parts) == n_parts and len(parts[1][1]) >= 8
        is_sound &= has_shape and _MATRIX not in kinds
    elif kind_of_array in _CONTAINERS:
        shape = [size for [size] in struct.iter_unpack(f"{order}I", parts[1][1])]
        is_sound &= math.prod(shape) <= len(body)
    if not is_sound:
        raise ValueError(_DAMAGED)
    for kind, part in parts:
        if kind == _MATRIX:
            _check_matrix(part, order)
