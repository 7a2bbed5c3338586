"""Parsing the rows of a text, a block at a time and on all cores."""

import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray

from ._layout import Layout
from ._lines import Bytes, Text

_BLOCK_BYTES = 2**22

Cells = list[NDArray[Any]]


def parse_rows(
    text: Text,
    span: tuple[int, int],
    sep: str,
    decimal: str,
    width: int,
    layout: Layout,
) -> Cells:
    """Return the cells of each column, and of one more that should be empty."""
    # As bytes, time stamps need no object each. Later ones may have more digits.
    stamps = {
        index: f"S{len(layout.top[-1][index].encode()) + 10}"
        for index, kind in enumerate(layout.shape)
        if kind == "t"
    }

    def parse(source: BytesIO | Path, span: tuple[int, int], **options: Any) -> Cells:
        try:
            cells = pd.read_csv(
                source,
                sep=r"\s+" if sep == " " else sep,
                decimal=decimal,
                header=None,
                names=range(width + 1),
                index_col=False,
                dtype=stamps or None,
                skip_blank_lines=False,
                skipinitialspace=text.data.find(b" ", *span) >= 0,
                keep_default_na=False,
                na_values=[""],
                **options,
            )
        except pd.errors.ParserError as error:
            n_above = 0 if source is text.path else text.data[: span[0]].count(b"\n")
            cause = re.sub(
                r"(?<=line )\d+|(?<=row )\d+",
                lambda number: str(int(number[0]) + n_above),
                str(error).strip(),
            )
            raise ValueError(f"a row does not fit the table: {cause}") from None
        return [np.asarray(column, stamps.get(i)) for i, column in cells.items()]

    def parse_block(span: tuple[int, int]) -> Cells:
        block = text.data[slice(*span)]
        source = BytesIO(block if block.isascii() else text.part(*span).encode())
        return parse(source, span, low_memory=False)

    if text.path and _pandas_uses_all_cores(text, span, width, layout):
        return parse(text.path, span, skiprows=len(layout.above), compression=None)
    spans = list(pairwise(_edges(text.data, *span)))
    if len(spans) == 1:
        return parse_block(span)
    with ThreadPoolExecutor(cpu_count()) as pool:
        blocks = list(pool.map(parse_block, spans))
        return list(pool.map(_join, zip(*blocks, strict=True)))


def _pandas_uses_all_cores(
    text: Text, span: tuple[int, int], width: int, layout: Layout
) -> bool:
    """Tell whether it is a plain table, which a recent pandas splits up faster."""
    start, stop = span
    return (
        hasattr(pd.options.mode, "max_threads")
        and text.encoding == "utf-8"
        and layout.shape == "n" * width
        and all(layout.above)
        and not any(line.count(b'"') % 2 for line in text.data[:start].splitlines())
        and stop == len(text.data)
    )


def _join(parts: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    if all(p.dtype.kind == "f" and np.isnan(p[0]) and np.isnan(p).all() for p in parts):
        return np.broadcast_to(np.nan, sum(map(len, parts)))  # It needs no memory.
    return np.concatenate(parts)


def _edges(data: Bytes, start: int, stop: int) -> list[int]:
    """Return offsets between blocks: ends of lines that are not inside quotes."""
    edges, end = [start], start
    has_quotes = data.find(b'"', start, stop) >= 0
    while end := data.find(b"\n", end + _BLOCK_BYTES, stop - 1) + 1:
        if not (has_quotes and data[edges[-1] : end].count(b'"') % 2):
            edges.append(end)
    return [*edges, stop]
