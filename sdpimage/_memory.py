"""Refusing a result that cannot fit, before the system kills the process for it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# Below this, asking the system would take longer than the work.
_SMALL = 2**26
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: The folder, the limit's file and the count of private memory in each cgroup version.
_VERSION_2 = ("", "memory.max", "anon")
_VERSION_1 = ("memory", "memory.limit_in_bytes", "total_rss")


def check_fits(shape: Sequence[int], itemsize: int, what: str, way_out: str) -> None:
    """Refuse an array that is larger than the free memory and swap."""
    size = math.prod(map(int, shape)) * itemsize
    if size < _SMALL:
        return
    free = psutil.virtual_memory().available
    with suppress(OSError, RuntimeError):  # Windows may have its counters turned off.
        free += psutil.swap_memory().free
    free = min([free, *_room_in_containers()])
    if size > free:
        raise MemoryError(
            f"{what}, shaped {tuple(shape)}, would take {size / 1e9:,.1f} GB, and "
            f"{free / 1e9:,.1f} GB is free. {way_out}"
        )


def _room_in_containers() -> Iterator[int]:
    """Yield the room under each limit that Linux sets for a container or a job."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        top, limit, used = _VERSION_1 if controllers else _VERSION_2
        own = Path(path.lstrip("/"))
        for folder in (_CGROUPS / top / part for part in (own, *own.parents)):
            with suppress(OSError, KeyError, ValueError):  # No limit is set here.
                lines = (folder / "memory.stat").read_text().splitlines()
                counts = dict(map(str.split, lines))
                yield int((folder / limit).read_text()) - int(counts[used])
