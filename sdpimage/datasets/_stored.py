"""Signals that stay in their files until they are needed."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from .._numeric import Indices
from ..signals import Profile, Recording, Samples, slide

# Up to this many samples, a signal is kept whole, which serves every choice of windows.
_SMALL = 2**18


class Scratch:
    """A temporary folder that lasts as long as the recordings that use it."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(
            prefix="sdpimage-", ignore_cleanup_errors=True
        )
        self.path = Path(self._folder.name)

    def __getstate__(self) -> dict[str, Any]:
        # A worker's copy uses the folder, and leaves its removal to the original.
        return {"path": self.path}

    def fetch(self, key: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Return the array kept under `key`, making and keeping it the first time."""
        file = self.path / f"{key}.npy"
        if file.exists():
            return np.asarray(np.load(file, mmap_mode="r"))
        array, partial = make(), self.path / f"{uuid4().hex}.npy"
        try:
            np.save(partial, array)
            partial.replace(file)
        except OSError:  # Without room or without the folder, it is only slower.
            partial.unlink(missing_ok=True)
        return array


class StoredSamples(Samples):
    """A file's signal, of which only a summary is held.

    The windows that a model takes are set aside on disk, so that the file is not parsed
    again for each fold.
    """

    def __init__(
        self,
        file: Path,
        read: Callable[[], Recording],
        first: Recording,
        scratch: Scratch,
    ) -> None:
        self._file, self._read, self._scratch = file, read, scratch
        self._key, self._stamp = uuid4().hex, _stamp(file)
        self._profile, self._digests = first.samples.profile(), first.samples.digests()
        self.shape = first.shape
        self.noting(first.samples.file_rate, is_marked=first.samples.is_marked)

    def load(self) -> NDArray[Any]:
        """Read the file again, unless it has changed."""
        samples = self._read().samples
        if _stamp(self._file) != self._stamp and samples.digests() != self._digests:
            raise ValueError(f"{self._file} has changed since its manifest was read.")
        return samples.load()

    def profile(self) -> Profile:
        """Return the summary that was made when the file was first read."""
        return self._profile

    def digests(self) -> list[bytes]:
        """Return the fingerprints that were made when the file was first read."""
        return self._digests

    def windows(self, starts: Indices, window: int, part: slice) -> NDArray[Any]:
        """Return a part of the windows that begin at `starts`, on a new first axis."""
        if np.prod(self.shape) <= _SMALL or 2 * len(starts) * window >= self.shape[-1]:
            return slide(self._scratch.fetch(self._key, self.load), window)[
                starts[part]
            ]
        key = f"{self._key}-{window}-{sha256(starts.tobytes()).hexdigest()[:16]}"
        kept = self._scratch.fetch(key, lambda: slide(self.load(), window)[starts])
        return np.array(kept[part])


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
