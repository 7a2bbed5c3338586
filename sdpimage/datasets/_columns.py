"""What every reader returns: a file's columns, with time still among them."""

from dataclasses import dataclass
from typing import Any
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
    #: The sample rate that the file states for it.
    rate: float | None = None
    unit: str = ""
    #: Why it cannot be used. That matters only if it is chosen.
    fault: str | None = None
    #: Whether it held clock times, now in seconds.
    is_clock: bool = False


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
