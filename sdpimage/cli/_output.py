"""Printing results, and writing files that harm nothing."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

from .._files import write_whole


def show(text: str, data: dict[str, Any], *, as_json: bool) -> None:
    """Print the text, or else the data with each table as a list of rows."""
    typer.echo(json.dumps(data, default=_plain, indent=2) if as_json else text)


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return json.loads(value.to_json(orient="records", double_precision=15))
    return value.item() if hasattr(value, "item") else str(value)


def as_text(table: Any) -> str:
    """Return a table for the terminal."""
    shown = table.round(3).astype(object)
    return str(shown.where(table.notna(), "").to_string(index=False))


def write_csv(path: Path, table: Any) -> None:
    """Write a table whose text a spreadsheet will not run as a formula."""

    def defuse(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
        return f"'{cell}" if is_formula else cell

    write_whole(path, table.map(defuse).to_csv(index=False).encode("utf-8-sig"))


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before the work is done, an output that cannot or must not be written."""
    if path is None:
        return
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}: give a file in a folder that exists.")
    if path.exists() and any(
        other.exists() and path.samefile(other) for other in inputs
    ):
        raise ValueError(f"{path} is one of the inputs, so it will not be overwritten.")
