"""Reading a NumPy archive that holds one array a channel."""

import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from ..signals._recording import Recording


def read_npz(path: Path) -> Recording:
    """Return the archive's arrays as named channels. Nothing is unpickled."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            channels = {name: np.asarray(archive[name]) for name in archive}
    except (BadZipFile, EOFError, OSError, ValueError, zlib.error) as error:
        raise ValueError(f"it is not a whole .npz file of numbers ({error})") from error
    shapes = {name: samples.shape for name, samples in channels.items()}
    if len(set(shapes.values())) != 1 or any(len(s) != 1 for s in shapes.values()):
        raise ValueError(
            f"it must hold one 1-D array a channel, all of one length; got {shapes}"
        )
    return Recording(np.stack(list(channels.values())), list(channels))
