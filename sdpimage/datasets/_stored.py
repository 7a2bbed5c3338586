"""Signals that stay in their files until they are needed."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import DTypeLike, NDArray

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

    def fetch(
        self, key: str, dtype: DTypeLike, make: Callable[[], NDArray[Any]]
    ) -> NDArray[Any]:
        """Return the numbers kept under `key`, making and keeping them at first."""
        file, partial = self.path / key, self.path / uuid4().hex
        if file.exists():
            return np.asarray(np.memmap(file, dtype, mode="r"))
        numbers = make().ravel()
        try:
            numbers.tofile(partial)
            partial.replace(file)
        except OSError:  # Without room or without the folder, it is only slower.
            partial.unlink(missing_ok=True)
        return numbers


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
        self.shape, self._dtype = first.shape, first.signal.dtype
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
            signal = self._scratch.fetch(self._key, self._dtype, self.load)
            return slide(signal.reshape(self.shape), window)[starts[part]]
        key = f"{self._key}-{window}-{sha256(starts.tobytes()).hexdigest()[:16]}"
        kept = self._scratch.fetch(
            key, self._dtype, lambda: slide(self.load(), window)[starts]
        )
        return np.array(kept.reshape(len(starts), -1, window)[part])


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
