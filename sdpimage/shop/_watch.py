"""Judging a machine's cuts as their files appear."""

import os
import warnings
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from hashlib import file_digest
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import pandas as pd
from xxhash import xxh3_64

from .._files import write_whole
from .._validation import check_number
from ..datasets import Listing
from ..models import ERROR
from ..persistence import load_model
from ..plots import make_status_page
from ..signals import Setting
from ._arrivals import Arrivals, Stamp, find_stamp
from ._describe import check_model
from ._join import by_cut
from ._log import Record, VerdictLog
from ._outputs import PathLike, check_outputs
from ._pattern import EVERY_FILE, Pattern, natural
from ._predict import check_settings, describe_cut, setting_names, with_risk
from ._sheet import WearSheet
from ._tools import Row, Tools, plain_row

# The page's time shows that the watcher is alive, so it is written even without news.
_HEARTBEAT = 10


class FolderWatcher:
    """Judge each file that appears in a folder, once it is completely written.

    Each verdict goes into a log before it is given out. A watcher that starts again
    with that log loses no verdict and repeats none. A file whose content changes later
    gets a second row, which takes the place of the first in its tool's history.

    Parameters
    ----------
    model_file : path-like
        A file from :func:`save_model`. The log remembers which.
    folder : path-like
        The folder, which is watched with its subfolders.
    pattern : str, default=None
        The files to judge, as for :func:`make_manifest`. A tracker needs ``{tool}`` and
        ``{order}``. None takes every file.
    log : path-like, default="verdicts.csv"
        Gets the ``time`` and the columns of :func:`judge_cuts` for each file.
    page : path-like, default=None
        An HTML page of each tool's state, which refreshes itself. None puts it beside
        the log.
    wear, columns : default=None
        A spreadsheet as for :func:`make_manifest`, which is read whenever it is saved.
        It gives each tool's settings, and the measurements that correct a tracker.
    settings, max_risk, **reading
        See :func:`judge_cuts`.
    force : bool, default=False
        Replace a `log` or a `page` that no watcher wrote.

    See Also
    --------
    LiveMonitor : Judges a stream of samples, while the tool cuts.

    Examples
    --------
    >>> from sdpimage import FolderWatcher
    >>> pattern = "{tool}/{tool}_cut{order}.csv"
    >>> watcher = FolderWatcher("model.safetensors", "cuts", pattern)  # doctest: +SKIP
    >>> for row in watcher.watch():  # doctest: +SKIP
    ...     print(row["file"], row["verdict"], row["alarm"])
    """

    def __init__(
        self,
        model_file: PathLike,
        folder: PathLike,
        pattern: str | None = None,
        *,
        log: PathLike = "verdicts.csv",
        page: PathLike | None = None,
        wear: PathLike | None = None,
        columns: Mapping[str, str] | None = None,
        settings: Mapping[str, Setting] | None = None,
        max_risk: float | None = None,
        force: bool = False,
        **reading: Any,
    ) -> None:
        model = load_model(model_file)
        check_model(model, of_signals=True)
        self.folder, self.log = Path(folder).resolve(), Path(log)
        self.page = self.log.with_suffix(".html") if page is None else Path(page)
        self._pattern = Pattern(pattern or EVERY_FILE)
        if not self.folder.is_dir():
            raise FileNotFoundError(f"There is no folder {folder}.")
        is_placed = {"tool", "order"} <= set(self._pattern.fields)
        if hasattr(model, "track") and not is_placed:
            raise ValueError("A tracker needs a pattern= with {tool} and {order}.")
        outputs = {"log of verdicts": self.log, "page of tools": self.page}
        check_outputs(outputs, [model_file, wear], force=force)
        own = [*outputs.values(), model_file, wear]
        self._own = {Path(path).resolve() for path in own if path is not None}
        self._model_digest = _digest(Path(model_file))
        self._setting_names = setting_names(model)
        options = {"settings": check_settings(model, settings), **reading}
        self._tools = Tools(with_risk(model, max_risk), options)
        self._wear = None if wear is None else Path(wear)
        self._sheet_options = columns, reading.get("encoding")
        self._sheet_stamp = self._stamp_sheet()
        self._sheet, self._warning = WearSheet(self._wear, *self._sheet_options), ""
        self._columns = ["time", *self._tools.rehearse()]
        self._records: dict[str, Record] = {}

    def watch(
        self, *, settle: float = 0.5, poll: bool = False, once: bool = False
    ) -> Generator[Row, None, None]:
        """Yield a verdict on each file that has none, and go on as more appear.

        Parameters
        ----------
        settle : float, default=0.5
            A file is complete when it has not changed for this many seconds, and no
            program that this user can see has it open for writing.
        poll : bool, default=False
            List the folder regularly, for a network drive that reports no changes.
        once : bool, default=False
            Stop when no file is left to judge.

        Yields
        ------
        dict
            The file's row in the log, with None for an empty cell.
        """
        check_number(settle, "settle", closed="left")
        log = VerdictLog(self.log, self._columns, self._model_digest)
        with log, Arrivals(self.folder, self._is_due, settle, poll=poll) as arrivals:
            for record in log.records:
                self._remember(record)
            self._tools.measure(self._sheet)
            try:
                yield from self._loop(log, arrivals, once=once)
            finally:
                self._write_page(is_running=False)

    def tools(self) -> pd.DataFrame:
        """Return each tool's latest verdict, in the light of every measurement so far.

        Returns
        -------
        DataFrame
        """
        return self._tools.latest()

    def _loop(
        self, log: VerdictLog, arrivals: Arrivals, *, once: bool
    ) -> Iterator[Row]:
        due = 0.0
        while True:
            if self._read_sheet():
                # It may now hold the settings that a file lacked.
                arrivals.expect(self._records)
                due = 0
            for name in sorted(arrivals.collect(), key=self._place):
                if row := self._judge(name, log):
                    due = 0
                    yield row
            if once and not arrivals.pending:
                return
            if monotonic() >= due:
                self._write_page(is_running=True)
                due = monotonic() + _HEARTBEAT

    def _place(self, name: str) -> tuple[Any, ...]:
        return *by_cut(self._pattern.match(name) or {}), natural(name)

    def _is_due(self, name: str) -> bool:
        """Tell whether a file is one to judge, and may need a new verdict."""
        if self._pattern.match(name) is None or self.folder / name in self._own:
            return False
        if (record := self._records.get(name)) is None:
            return True
        is_same = tuple(record["stamp"]) == find_stamp(self.folder / name)
        return not is_same or record["row"]["status"] == ERROR

    def _judge(self, name: str, log: VerdictLog) -> Row | None:
        """Log and return a file's verdict, unless it would be a repeat."""
        file, earlier = self.folder / name, self._records.get(name)
        # An empty file has only been announced, and its first bytes will be news.
        if (stamp := find_stamp(file)) is None or not stamp[0]:
            return None
        record: Record = {"stamp": stamp, "digest": _digest(file)}
        is_same = earlier is not None and earlier["digest"] == record["digest"]
        if earlier and is_same and earlier["row"]["status"] != ERROR:
            return None
        fields = self._pattern.match(name) or {}
        cut = describe_cut(file, name, fields, self._sheet, self._setting_names)
        if twin := self._tools.find_twin(cut):
            fault = f"{twin} is the same cut of this tool."
            seen = {"name": name, "status": ERROR, "message": fault}
        else:
            seen = self._observe_copy(cut)
        if find_stamp(file) != stamp or (
            earlier and is_same and earlier["row"] == seen
        ):
            return None
        row = dict.fromkeys(self._columns) | {"file": name}
        if (key := self._remember(record := record | {"row": seen})) is None:
            row |= {"status": ERROR, "message": seen["message"]}
        else:
            table = self._tools.update(key)
            row |= plain_row(table[table["file"] == name].iloc[0])
        if earlier and not is_same:
            remarks = row["message"], "the file has changed since its last verdict"
            row["message"] = "; ".join(filter(None, remarks))
        row["time"] = datetime.now().astimezone().isoformat(timespec="seconds")
        log.append(row, record)
        return row

    def _observe_copy(self, cut: Listing) -> Row:
        """Readers map large files, which ends the process if a writer empties one."""
        # Without a copy, the file's own reader says what is wrong, if anything is.
        with suppress(OSError), TemporaryDirectory(prefix="sdpimage-") as folder:
            copy = copyfile(cut.file, Path(folder, cut.file.name))
            seen = self._tools.observe(replace(cut, file=copy))
            message = seen["message"].replace(str(copy), str(cut.file))
            return seen | {"message": message}
        return self._tools.observe(cut)

    def _remember(self, record: Record) -> str | None:
        """Note a file as judged, and return its tool's key if it has a place there."""
        self._records[record["row"]["name"]] = record
        return self._tools.add(record["row"]) if "tool" in record["row"] else None

    def _stamp_sheet(self) -> Stamp | None:
        return find_stamp(self._wear) if self._wear else None

    def _read_sheet(self) -> bool:
        """Take up the spreadsheet if it was saved, and tell whether it was."""
        if (stamp := self._stamp_sheet()) in (None, self._sheet_stamp):
            return False
        try:
            self._sheet = WearSheet(self._wear, *self._sheet_options)
        except (OSError, ValueError) as error:
            if isinstance(error, PermissionError) or self._stamp_sheet() != stamp:
                return False  # It is still being saved.
            self._warning = f"The earlier measurements are kept for now. {error}"
            warnings.warn(self._warning, stacklevel=2)
        else:
            self._warning = ""
            self._tools.measure(self._sheet)
        self._sheet_stamp = stamp
        return True

    def _write_page(self, *, is_running: bool) -> None:
        options: dict[str, Any] = {"warning": self._warning, "is_running": is_running}
        page = make_status_page(self._tools.cards(), os.fspath(self.folder), **options)
        # On Windows a browser may hold the file; the next heartbeat makes up for it.
        with suppress(PermissionError):
            write_whole(self.page, page.encode(errors="replace"))


def _digest(file: Path) -> str:
    with suppress(OSError), file.open("rb") as stream:
        return file_digest(stream, xxh3_64).hexdigest()
    return ""
