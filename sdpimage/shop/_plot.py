"""A file's picture."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from .._files import write_whole
from ..datasets import Listing
from ..models import RecordingModel
from ..plots import RecordingDisplay
from ..signals import Reading
from ._describe import check_model
from ._outputs import PathLike

#: For each format, the field that says which program made the file.
_MAKER = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


def plot_file(
    file: PathLike, out: PathLike, *, model: RecordingModel | None, **options: Any
) -> RecordingDisplay:
    """Save the `RecordingDisplay` of a file, read as the model would read it."""
    if (suffix := Path(out).suffix.lower()) not in _MAKER:
        raise ValueError(f"{out} must end in {', '.join(_MAKER)}.")
    reading = Reading()
    if model is not None:
        check_model(model, of_signals=True)
        channels = model.sensors_.channels or model.reading_.channels
        reading = replace(model.reading_, channels=channels and tuple(channels))
    given = {name: value for name, value in options.items() if value is not None}
    recording = Listing(Path(file), str(file)).read(replace(reading, **given))
    display = RecordingDisplay.from_recording(recording, model=model)
    buffer, metadata = BytesIO(), {_MAKER[suffix]: "sdpimage plot"}
    display.figure_.savefig(buffer, format=suffix[1:], dpi=110, metadata=metadata)
    plt.close(display.figure_)
    write_whole(out, buffer.getvalue())
    return display
