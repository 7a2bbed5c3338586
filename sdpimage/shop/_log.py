"""The log of a watched folder, from which watching resumes."""

import csv
import io
import json
import os
from pathlib import Path
from typing import Any, Self

import pandas as pd
from filelock import FileLock, Timeout

from ._outputs import as_csv, is_output

Record = dict[str, Any]


class VerdictLog:
    """A CSV file that grows by whole lines, each with the record behind its verdict."""

    def __init__(self, path: Path, columns: list[str], model: str) -> None:
        self._path, self._columns, self._model = path, [*columns, "record"], model
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
        self.records: list[Record] = []

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise OSError(f"Another watcher is writing to {self._path}.") from None
        is_ours = is_output(self._path, "log of verdicts")
        text = self._path.read_bytes() if is_ours else b""
        # A crash may have left part of a line, whose file is then judged again.
        text = text[: text.rfind(b"\n") + 1]
        try:
            self.records = self._parse(text)
        except ValueError:
            self._lock.release()
            raise
        self._file = self._path.open("ab")
        self._file.truncate(len(text))
        if not text:
            self._write(as_csv(pd.DataFrame(columns=self._columns)))
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._lock.release()

    def _parse(self, text: bytes) -> list[Record]:
        try:
            rows = csv.DictReader(io.StringIO(text.decode("utf-8-sig")))
            records = [json.loads(row["record"]) for row in rows]
            models = {record["model"] for record in records}
        except (csv.Error, KeyError, TypeError, ValueError):
            raise ValueError(
                f"{self._path} has been edited, so watching cannot resume from it. "
                "Give a new log=, and every file is judged again."
            ) from None
        if models - {self._model} or rows.fieldnames not in (None, self._columns):
            raise ValueError(
                f"{self._path} holds another model's verdicts. Give a new log=, and "
                "every file is judged again."
            )
        return records

    def append(self, row: dict[str, Any], record: Record) -> None:
        """Add a verdict, which is on the disk when this returns."""
        cells = {
            k: " ".join(v.splitlines()) for k, v in row.items() if isinstance(v, str)
        }
        cells["record"] = json.dumps(record | {"model": self._model})
        table = pd.DataFrame([row | cells], columns=self._columns)
        self._write(as_csv(table, header=False))

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        os.fsync(self._file.fileno())
