"""A text file, kept as bytes so that only the lines that are looked at are decoded."""

import codecs
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from ._columns import check_size

Bytes = bytes | mmap

_HEAD_BYTES = 2**16
_MOST_COPIED_BYTES = 2**24
_ARCHIVES = (".zip", ".7z", ".rar", ".bz2", ".xz", ".zst", ".tar", ".tgz")
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]|\0\0\0")


@dataclass(frozen=True)
class Text:
    """Lines that end in a line feed, in an encoding that leaves ASCII as it is."""

    data: Bytes
    encoding: str = "utf-8"
    #: The file that holds just these bytes, if it is a large one.
    path: Path | None = None

    def part(self, start: int = 0, stop: int | None = None) -> str:
        """Return the text between two offsets."""
        return self.data[start:stop].decode(self.encoding)

    def spans(self, start: int = 0) -> Iterator[tuple[int, int]]:
        """Yield the offsets at which each line starts and stops."""
        while start < len(self.data):
            stop = self.data.find(b"\n", start) + 1 or len(self.data)
            yield start, stop
            start = stop

    def lines(self, start: int = 0) -> Iterator[str]:
        """Yield the lines from an offset on, with their ends."""
        return (self.part(*span) for span in self.spans(start))


def load_text(path: Path, encoding: str | None) -> Text:
    """Return the text of a file, which may be gzipped."""
    data = _unpack(path) if path.suffix.lower() == ".gz" else _map(path)
    _refuse_binary(data[:4096], path.suffix.lower())
    encoding = codecs.lookup(encoding or _detect_encoding(data)).name
    if encoding not in ("utf-8", "cp1252"):
        data, encoding = str(data, encoding).encode(), "utf-8"
    # pandas would take the digits before one for the whole number.
    if (nul := data.find(b"\0")) >= 0:
        line = data[:nul].count(b"\n") + 1
        raise ValueError(f"line {line} holds a NUL: it is damaged, or is not text")
    if re.search(b"\r[^\n]", data[:_HEAD_BYTES]):
        data = re.sub(b"\r*\n|\r", b"\n", data)
    if data[:3] == codecs.BOM_UTF8:
        data = data[3:]
    return Text(data, encoding, path if isinstance(data, mmap) else None)


def _detect_encoding(data: Bytes) -> str:
    # Rows of plain numbers say nothing about the encoding.
    if np.frombuffer(data, np.uint8)[_HEAD_BYTES:].max(initial=0) < 128:
        data = data[:_HEAD_BYTES]
    found = from_bytes(bytes(data), cp_isolation=["utf_8", "utf_16", "cp1252"])
    if not found:
        raise ValueError("it is not UTF-8, UTF-16 or cp1252 text; state its encoding")
    # One foreign word among numbers can score better as cp1252 than as itself.
    return min(found, key=lambda match: match.encoding == "cp1252").encoding


def _map(path: Path) -> Bytes:
    if path.stat().st_size <= _MOST_COPIED_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_READ)


def _unpack(path: Path) -> bytes:
    data = BytesIO()
    with gzip.open(path) as file:
        while data.write(file.read(2**24)):
            check_size(data.tell())
    return data.getvalue()


def _refuse_binary(head: bytes, suffix: str) -> None:
    if suffix in _ARCHIVES:
        raise ValueError(f"it is a {suffix} archive, which is not read; unpack it")
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_wide and len(_CONTROLS.findall(head)) > max(4, len(head) / 50):
        raise ValueError(
            f"it is in a binary format ({suffix or 'without a suffix'}) that is not "
            "read; export it as text, such as CSV, from the program that wrote it"
        )
