"""What every reader returns: a file's columns, with time still among them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Literal
from zipfile import ZipFile

from numpy.typing import NDArray

#: The most that a file may take, on disk or unpacked.
MAX_BYTES = 4 * 2**30
MAX_CHANNELS = 1024


@dataclass(frozen=True)
class Column:
    """One series of numbers in a file."""

    name: str | None
    values: NDArray[Any]
    unit: str = ""
    #: "other" is a setting or a part of a clock. None leaves it to name and values.
    role: Literal["sensor", "clock", "other"] | None = None
    #: The sample rates that the file states for it. More than one is a contradiction.
    rates: tuple[float, ...] = ()
    #: The time of its first sample in seconds, and the samples that follow a pause.
    start: float | None = None
    gaps: tuple[int, ...] = ()
    #: The group or struct that it lies in, whose clock it follows.
    parent: str = ""
    #: Another name that chooses it.
    alias: str = ""
    #: Why it cannot be used. That matters only if it is chosen.
    fault: str | None = None


def check_size(n_bytes: int) -> None:
    """Refuse a file before it is read, if it is past the limit."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"it holds {n_bytes / 2**30:.1f} GiB, past the limit of "
            f"{MAX_BYTES // 2**30} GiB a file; split it into cuts"
        )


def check_unpacked_size(archive: ZipFile) -> None:
    """Refuse an archive whose members together are past the limit."""
    check_size(sum(member.file_size for member in archive.infolist()))


def import_extra(module: str) -> ModuleType:
    """Return a library of the extra 'formats'."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This format needs {module}. Install sdpimage with its extra 'formats': "
            'pip install ".[formats]" in its source folder.'
        ) from error


def name_apart(names: Iterable[str | None]) -> list[str]:
    """Add a number to each repeat of a name, so that each can be chosen."""
    seen: Counter[str | None] = Counter()
    apart = []
    for name in names:
        seen[name] += 1
        apart.append(
            f"{name} ({seen[name]})" if name and seen[name] > 1 else name or ""
        )
    return apart
