"""Writing results without harming any other file."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from .._files import write_whole
from ..datasets import find_file, find_manifest, read_rows
from ..persistence import load_model
from ._data import is_cut_log

PathLike = str | os.PathLike[str]

_BOM = rb"\A\xef\xbb\xbf"
#: What the start or the end of each kind of output holds.
_MARKS = {
    "table of verdicts": _BOM + rb"file,status,",
    "table of predictions": _BOM + rb"method,repeat,fold,",
    "joined manifest": _BOM + rb"file,[^\n]*,joined_from\r?\n",
    "log of verdicts": _BOM + rb"time,file,",
    "report": rb"<h2>Settings and versions</h2>",
    "report of checks": rb'<meta name="generator" content="sdpimage checks">',
    "page of tools": rb'<meta name="generator" content="sdpimage watch">',
    "plot": rb"sdpimage plot",
}
_LOOKED_AT = 2**16


def check_outputs(
    outputs: Mapping[str, PathLike | None],
    inputs: Iterable[PathLike | None] = (),
    *,
    force: bool = False,
) -> None:
    """Refuse, before the work is done, outputs that cannot or must not be written.

    Each key is a kind of output: "tracker", "model of single cuts" or one of `_MARKS`.
    """
    paths = {kind: Path(path) for kind, path in outputs.items() if path is not None}
    for first, second in combinations(paths.values(), 2):
        if _is_same(first, second):
            raise ValueError(f"{first} is given for two outputs; give each its own.")
    sources = [Path(source) for source in inputs if source is not None]
    for kind, path in paths.items():
        folder = path.resolve().parent
        if (path.exists() and not path.is_file()) or not folder.is_dir():
            raise ValueError(
                f"Cannot write {path}: give a file in a folder that exists."
            )
        if path.exists():
            if any(_is_same(path, source) for source in sources):
                raise ValueError(
                    f"{path} is one of the inputs, so it will not be overwritten."
                )
            if not (force or is_output(path, kind) or path.stat().st_size == 0):
                raise FileExistsError(
                    f"{path} exists and is not an earlier {kind}, so it is kept. "
                    "Choose another name, or replace it with force=True."
                )
        try:
            TemporaryFile(dir=folder).close()
            if path.exists():
                path.open("r+b").close()
        except OSError as error:
            raise type(error)(f"Cannot write {path}: {error.strerror}.") from error


def is_output(path: Path, kind: str) -> bool:
    """Tell whether a file is an earlier output of that kind."""
    if not path.is_file():
        return False
    if kind not in _MARKS:
        try:
            return hasattr(load_model(path), "track") == (kind == "tracker")
        except ValueError:
            return False
    with path.open("rb") as file:
        head = file.read(_LOOKED_AT)
        file.seek(max(path.stat().st_size - _LOOKED_AT, len(head)))
        return re.search(_MARKS[kind], head + file.read()) is not None


def list_inputs(
    path: PathLike, columns: Mapping[str, str], encoding: str | None
) -> list[Path]:
    """Return a manifest or a table of cuts, and every file that it lists."""
    manifest = find_manifest(path)
    if is_cut_log(manifest, columns, encoding):
        return [manifest]
    rows = read_rows(manifest, columns, encoding=encoding)
    return [manifest, *(find_file(manifest, row.file) for row in rows)]


def write_csv(path: PathLike, table: pd.DataFrame) -> None:
    """Write a table whose text a spreadsheet will not run as a formula."""
    write_whole(path, as_csv(table))


def as_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """Return the bytes of `write_csv` or, without the header, those of more rows."""
    safe = table.map(defuse).rename(columns=defuse)
    text = safe.to_csv(index=False, header=header, lineterminator="\n")
    return text.encode("utf-8-sig" if header else "utf-8", "backslashreplace")


def defuse(cell: object) -> object:
    """Return a cell so that a spreadsheet shows it, and does not run it."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula else cell


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
