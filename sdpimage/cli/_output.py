"""Printing results, and saying Python's options as flags."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

#: The exit codes other than 0.
DOUBT, MISTAKE, ALARM = 1, 2, 3

_SAME_NAMES = (
    *("decimal", "encoding", "force", "log", "manifest", "max_risk", "max_windows"),
    *("measure_every", "pattern", "recipe", "resample", "sample_rate", "sep", "wear"),
    *("weights", "window"),
)
_FLAGS = {name: f"--{name.replace('_', '-')}" for name in _SAME_NAMES} | {
    "channels": "--channel",
    "columns": '--column "NAME=My name"',
    "cv": "--folds",
    "settings": "--setting",
    "thresholds": "--thresholds, as in --thresholds 0.2,0.45",
}
_MAX_LISTED = 10


def show(text: str, data: Mapping[str, Any], *, as_json: bool) -> None:
    """Print the text, or else the data with each table as a list of rows."""
    typer.echo(json.dumps(data, default=_plain, indent=2) if as_json else text)


def remark(text: str) -> None:
    """Print to stderr, naming the flag for each Python option in the text."""
    names = dict.fromkeys(re.findall(r"(?<!like )\b(\w+)=", text))
    flags = [f"{name}= is {_FLAGS[name]}" for name in names if name in _FLAGS]
    hint = f"\nOn the command line, {'; '.join(flags)}." if flags else ""
    typer.echo(text + hint, err=True)


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return json.loads(value.to_json(orient="records", double_precision=15))
    return value.item() if hasattr(value, "item") else str(value)


def as_text(table: "pd.DataFrame") -> str:
    """Return a table for the terminal, without its empty columns."""
    table = table.dropna(axis=1, how="all")
    cells = table.map(as_cell).astype(object).where(table.notna(), "")
    if "message" not in cells:
        return str(cells.to_string(index=False))
    # A long message must not push every row to its width.
    messages = ["message", *cells.pop("message")]
    lines = zip(cells.to_string(index=False).splitlines(), messages, strict=True)
    return "\n".join(f"{line}  {message}".rstrip() for line, message in lines)


def as_cell(value: object) -> str:
    """Return a value in few characters."""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 3):g}"
    return " ".join(str(value).split())


def as_list(items: Iterable[object]) -> str:
    """Return the first few items, and how many more there are."""
    texts = list(map(as_cell, items))
    more = f" and {len(texts) - _MAX_LISTED} more" if len(texts) > _MAX_LISTED else ""
    return ", ".join(texts[:_MAX_LISTED]) + more


def as_command(*words: object, **options: Any) -> str:
    """Return a command line that can be pasted into this system's shell."""
    parts = ["sdpimage", *map(str, words)]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            parts += [f"--{name.replace('_', '-')}", *[str(each)] * (each is not True)]
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def count_problems(findings: "pd.DataFrame") -> str:
    """Return a line for each problem and channel."""
    parts = findings.fillna({"channel": ""}).groupby(["problem", "channel"], sort=False)
    return "\n".join(
        f"{problem}{f' in {channel}' if channel != '' else ''}: {len(part)} of the "
        f"recordings, such as {part['name'].iloc[0]} ({part['detail'].iloc[0]})"
        for (problem, channel), part in parts
    )


def point_out_settings(names: list[str]) -> list[str]:
    """Return a line about the columns that look like cutting settings, if any do."""
    flags = as_command(setting=names).removeprefix("sdpimage ")
    line = f"Some columns look like cutting settings. If they are, add: {flags}"
    return [line] if names else []
