"""Noticing the files of a folder once they are completely written."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Self

import psutil
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.polling import PollingObserver

from ._pattern import is_shown, walk

#: A file's size and the time of its last change.
Stamp = tuple[int, int]

_TICK, _POLL = 0.05, 0.25
# Reading a file must not count as news of it.
_CHANGES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent),
]


class Arrivals(events.FileSystemEventHandler):
    """The files that have not changed for a while, and that nothing is writing."""

    def __init__(
        self,
        folder: Path,
        is_wanted: Callable[[str], bool],
        settle: float,
        *,
        poll: bool,
    ) -> None:
        self._folder, self._is_wanted, self._settle = folder, is_wanted, settle
        self._observer = PollingObserver(timeout=_POLL) if poll else Observer()
        self._news: SimpleQueue[Path] = SimpleQueue()
        #: For each file on its way: how it was last seen, and since when.
        self.pending: dict[str, tuple[Stamp | None, float]] = {}

    def __enter__(self) -> Self:
        # Listening starts first, so that no file falls between it and the listing.
        self._observer.schedule(
            self, str(self._folder), recursive=True, event_filter=_CHANGES
        )
        self._observer.start()
        self._news.put(self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Pass a change on from the observer's thread."""
        self._news.put(Path(os.fsdecode(event.dest_path or event.src_path)))

    def expect(self, names: Iterable[str]) -> None:
        """Look at these files again."""
        for name in names:
            if name not in self.pending and is_shown(name) and self._is_wanted(name):
                self.pending[name] = None, 0

    def collect(self) -> list[str]:
        """Wait a moment, and return the files that have become complete."""
        if not self._folder.is_dir():
            raise FileNotFoundError(f"The folder {self._folder} has gone.")
        with suppress(Empty):
            self._note(self._news.get(timeout=_TICK))
            for _ in range(self._news.qsize()):
                self._note(self._news.get_nowait())
        now, settled = monotonic(), []
        for name, (seen, since) in list(self.pending.items()):
            if (stamp := find_stamp(self._folder / name)) is None:
                del self.pending[name]
            elif stamp != seen:
                self.pending[name] = stamp, now
            elif now - since >= self._settle:
                settled.append(name)
        busy = _being_written([self._folder / name for name in settled])
        for name in settled:
            stamp, _ = self.pending.pop(name)
            if self._folder / name in busy or find_stamp(self._folder / name) != stamp:
                self.pending[name] = stamp, now - self._settle + _POLL
        return [name for name in settled if name not in self.pending]

    def _note(self, path: Path) -> None:
        with suppress(FileNotFoundError):  # A folder may be gone again already.
            paths = [path / name for name in walk(path)] if path.is_dir() else [path]
            self.expect(path.relative_to(self._folder).as_posix() for path in paths)


def find_stamp(file: Path) -> Stamp | None:
    """Return a file's size and time, or None if it is not there."""
    with suppress(OSError):
        if file.is_file():
            status = file.stat()
            return status.st_size, status.st_mtime_ns
    return None


def _being_written(files: list[Path]) -> set[Path]:
    """Return those of the files that a program on this machine still has open."""
    if os.name == "nt":
        return set(filter(_is_held, files))
    processes = psutil.process_iter(["open_files"]) if files else ()
    open_files = {
        Path(file.path)
        for process in processes
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"
    }
    return open_files.intersection(files)


def _is_held(file: Path) -> bool:
    """Tell whether Windows refuses to rename a file because it is open."""
    try:
        file.rename(file)
    except OSError as error:
        return getattr(error, "winerror", None) == 32  # A sharing violation.
    return False
