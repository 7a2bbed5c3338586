"""A data set's windows as picture files."""

import re
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from sklearn.base import clone

from .._progress import progress
from ..datasets import Manifest
from ..signals import Sensors, make_windows
from ._outputs import PathLike, write_csv

# The images are made in here, so that a folder with any others in it is complete.
_UNFINISHED = ".unfinished"


def save_images(
    data: Manifest,
    folder: PathLike,
    encoder: Any,
    *,
    window: int = 512,
    max_windows: int = 4,
    verbose: int = 0,
) -> pd.DataFrame:
    """Save cutting windows as PNG files, in a folder for each label.

    Parameters
    ----------
    data : Manifest
        The recordings.
    folder : path-like
        A new or empty folder. A run that was interrupted can be repeated.
    encoder : estimator
        An encoder such as :class:`SDPTransformer`. A clone is fitted on all windows.
    window, max_windows : int, default=512 and 4
        See :func:`make_windows`.
    verbose : int, default=0
        Above 0, show a progress bar on a terminal.

    Returns
    -------
    DataFrame
        Each ``image`` with its ``recording``, ``channel``, ``label`` and ``group``. The
        folder holds this table as ``index.csv``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sdpimage import SDPTransformer, make_milling, save_images
    >>> simulated = make_milling(n_tools=1, n_cuts=2, random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     len(save_images(simulated, folder, SDPTransformer(), max_windows=1))
    6
    """
    draft = check_folder(folder) / _UNFINISHED
    w = make_windows(
        data.recordings, window=window, max_windows=max_windows, find_cutting=True
    )
    fitted = clone(encoder).set_params(dtype="uint8").fit(w.X)
    # Numbers keep folders apart, and no text of the user's can leave `folder`.
    labels = sorted(set(data.y.tolist()), key=lambda y: (isinstance(y, str), y))
    folders = {y: f"{i}_{_safe(y)}" for i, y in enumerate(labels)}
    channels, rows = Sensors.of(data.recordings).names, []
    shutil.rmtree(draft, ignore_errors=True)
    for number, index in enumerate(progress(w.recording, "encoding", verbose=verbose)):
        label, name = data.y[index], data.recordings[index].name
        (draft / folders[label]).mkdir(parents=True, exist_ok=True)
        stem = f"{folders[label]}/{number:05d}_{_safe(Path(name or 'cut').stem)}"
        for plane, image in enumerate(fitted.transform(w.X[[number]])[0]):
            file = f"{stem}_{plane}.png"
            Image.fromarray(image).save(draft / file, compress_level=1)
            rows.append((file, name, channels[plane], label, data.groups[index]))
    table = pd.DataFrame(
        rows, columns=["image", "recording", "channel", "label", "group"]
    )
    write_csv(draft / "index.csv", table)
    for part in list(draft.iterdir()):
        part.rename(draft.parent / part.name)
    draft.rmdir()
    return table


def check_folder(folder: PathLike) -> Path:
    """Make the folder for `save_images`, and refuse one that holds anything."""
    folder = Path(folder)
    if not folder.is_file():
        folder.mkdir(parents=True, exist_ok=True)
    if folder.is_file() or any(p.name != _UNFINISHED for p in folder.iterdir()):
        raise FileExistsError(f"{folder} is not an empty folder; choose another.")
    return folder


def _safe(text: object) -> str:
    return re.sub(r"[^\w-]+", "_", str(text))[:40] or "unlabelled"
