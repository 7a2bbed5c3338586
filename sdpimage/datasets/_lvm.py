"""Reading LabVIEW's measurement files, whose header says how they are written."""

import re
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from ._columns import Column
from ._lines import Text
from ._text import read_text

_MARK = b"LabVIEW Measurement"
_SEGMENT_HEADER = re.compile(r"((?:^[A-Za-z*].*\n)*?^X_Value.*)", re.MULTILINE)


def is_lvm(text: Text) -> bool:
    """Tell whether a text starts with LabVIEW's header."""
    return text.data[: len(_MARK)] == _MARK


def read_lvm(text: Text, sep: str | None, decimal: str | None) -> list[Column]:
    """Return the columns of all the segments, which must have the same channels."""
    top = text.part(0, text.data.find(b"***End_of_Header***"))
    sep = sep or ("," if _value(top, "Separator") == "Comma" else "\t")
    if decimal is None and (stated := re.search(r"Decimal_Separator.([.,])", top)):
        decimal = stated[1]
    headers, bodies = [], []
    if text.data.find(b"\nX_Value") < text.data.rfind(b"\nX_Value"):
        before, *parts = _SEGMENT_HEADER.split(text.part())
        headers, bodies = parts[::2], parts[1::2]
        _check_alike(headers)
        # Blank lines stand in for the later headers, to keep the lines' numbers.
        parts[2::2] = ["\n" * header.count("\n") for header in headers[1:]]
        text = Text("".join([before, *parts]).encode())
    columns = [
        replace(column, unit="s", role="clock") if column.name == "X_Value" else column
        for column in read_text(text, sep, decimal)
    ]
    clocks = [column.values for column in columns if column.role == "clock"]
    if not headers or (clocks and np.all(np.diff(clocks[0]) >= 0)):
        return columns
    # Time is not written, or starts anew in each segment, so the headers keep it.
    gaps = _gaps(headers, bodies, sep)
    return [replace(column, gaps=gaps) for column in columns if column.role != "clock"]


def _value(header: str, key: str) -> str:
    match = re.search(rf"^{key}(?:\t([^\t\r\n]*)|,([^,\r\n]*))", header, re.MULTILINE)
    return (match[1] or match[2] or "") if match else ""


def _seconds(header: str, key: str) -> float:
    parts = (_value(header, key) or "0").replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(parts[::-1]))


def _check_alike(headers: list[str]) -> None:
    kinds = [(h.rpartition("\n")[2].strip(), _seconds(h, "Delta_X")) for h in headers]
    for number, kind in enumerate(kinds, 1):
        if kind != kinds[0]:
            raise ValueError(
                f"segment {number} has other channels or another rate than the first; "
                "save each in a file of its own"
            )


def _gaps(headers: list[str], bodies: list[str], sep: str) -> tuple[int, ...]:
    """Return the first sample of each segment that does not follow on the last."""
    counts = [
        sum(bool(line.strip(f"{sep} \r")) for line in body.split("\n"))
        for body in bodies
    ]
    starts = [_seconds(header, "X0") for header in headers]
    if starts[0] == starts[-1]:
        starts = [_seconds(header, "Time") for header in headers]
    step = _seconds(headers[0], "Delta_X")
    return tuple(
        end
        for (start, following), count, end in zip(
            pairwise(starts), counts, accumulate(counts), strict=False
        )
        if abs((following - start) % 86_400 - count * step) > step
    )
