"""A recording that is named but not yet read: a path, or a row of a manifest."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ..signals import Reading, Recording, Setting, trim_idle
from ._manifest_table import Row, find_column, read_rows
from ._read import read_recording


@dataclass(frozen=True)
class Listing:
    """A file, and what is known about its cut."""

    file: Path
    name: str
    tool: str | None = None
    group: str | None = None
    order: float | None = None
    sample_rate: float | None = None
    #: The part to keep, in seconds.
    start: float | None = None
    end: float | None = None
    #: Its measured wear, which only a tracker may be told.
    wear: float | None = None
    settings: Mapping[str, Setting] = field(default_factory=dict)
    #: What is wrong with its row.
    faults: tuple[str, ...] = ()

    @classmethod
    def of_row(cls, manifest: Path, row: Row, settings: Sequence[str]) -> "Listing":
        """Return the listing for a row, with those of `settings` that it has."""
        columns = {name: find_column(list(row.others), name) for name in settings}
        return cls(
            find_file(manifest, row.file).absolute(),
            row.file,
            tool=row.tool or row.group or None,
            group=row.group or row.tool or None,
            settings={name: row.others[c] for name, c in columns.items() if c},
            faults=tuple(row.faults),
            **row.numbers,
        )

    def read(self, reading: Reading) -> Recording:
        """Return the part of the file that is to be kept."""
        if self.faults:
            raise ValueError("; ".join(self.faults))
        options = asdict(reading)
        options["sample_rate"] = self.sample_rate or reading.sample_rate
        del options["trim"]
        recording = read_recording(self.file, **options)
        file_rate = recording.sample_rate
        recording = recording.replace(
            # A resampled file already has the rate that was asked for.
            sample_rate=reading.resample or self.sample_rate or file_rate,
            tool=self.tool,
            group=self.group,
            order=self.order,
            name=self.name,
            settings=self.settings,
            reading=reading,
        )
        is_marked = self.start is not None or self.end is not None
        if is_marked:
            recording = self._crop(recording)
        elif reading.trim:
            recording = trim_idle(recording)
        recording.samples.noting(file_rate, is_marked=is_marked)
        return recording

    def _crop(self, recording: Recording) -> Recording:
        rate = recording.sample_rate
        if rate is None:
            raise ValueError("start and end are in seconds, so they need a sample_rate")
        first = 0 if self.start is None else round(self.start * rate)
        last = recording.n_times if self.end is None else round(self.end * rate)
        if not 0 <= first < last <= recording.n_times:
            raise ValueError(
                "start and end must lie in order within the recording's "
                f"{recording.n_times / rate:g} s; got {self.start} and {self.end}"
            )
        return recording.crop(first, last)

    def without_faults(self) -> "Listing":
        """Return a copy that is read even though its row is faulty."""
        return replace(self, faults=())


def list_manifest(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    settings: Sequence[str] = (),
    encoding: str | None = None,
) -> list[Listing]:
    """Return a manifest's rows for `judge`, which reads each."""
    manifest = find_manifest(path)
    rows = read_rows(manifest, columns or {}, encoding=encoding)
    return [Listing.of_row(manifest, row, settings) for row in rows]


def find_manifest(path: str | os.PathLike[str]) -> Path:
    """Return the manifest that a path stands for."""
    if not Path(path).is_dir():
        return Path(path)
    text, workbook = Path(path, "manifest.csv"), Path(path, "manifest.xlsx")
    if text.exists() and workbook.exists():
        raise ValueError(
            f"{path} holds both {text.name} and {workbook.name}, which may differ; "
            "give the one that you mean."
        )
    return workbook if workbook.exists() else text


def find_file(manifest: Path, name: str) -> Path:
    """Return the file that a manifest names, with either kind of slash."""
    return manifest.parent / name.replace("\\", "/")
