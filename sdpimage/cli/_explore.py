"""Commands that show signals and their images: plot, encode and search."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sdpimage

from .. import shop
from ._options import Channels, Force, Json, Reading, Source, parse_channels
from ._output import as_text, show

_ENCODERS = {
    **{name: name.upper() for name in ("sdp", "gasf", "stft", "cwt", "mtf")},
    "recurrence": "Recurrence",
}
Encoder = StrEnum("Encoder", ["sdp", "gasf", "stft", "cwt", "mtf", "recurrence"])
Scale = StrEnum("Scale", ["dataset", "window"])
Criterion = StrEnum("Criterion", ["correlation", "contrast"])

Window = Annotated[int, Option(min=1, help="Samples a window.")]
MaxWindows = Annotated[int, Option(min=1, help="Windows a recording.")]
ImageSize = Annotated[int, Option(min=1, help="Pixels a side.")]
ScaleOption = Annotated[Scale, Option(help="'dataset' keeps amplitude.")]


def plot(
    file: Annotated[Path, Argument(help="The recording.")],
    reading: Reading,
    out: Annotated[Path, Option(help="A PNG, SVG or PDF file.")] = Path("cut.png"),
    model: Annotated[
        Path | None, Option(help="Shade the part that this model judges.")
    ] = None,
    channel: Channels = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Draw a recording's waveforms, spectra and dot patterns."""
    shop.check_outputs({"plot": out}, [file, model], force=force)
    fitted = sdpimage.load_model(model) if model else None
    options = {"channels": parse_channels(channel), **reading.options}
    display = shop.plot_file(file, out, model=fitted, **options)
    recording = display.recording
    rate = f" at {recording.sample_rate:g} Hz" if recording.sample_rate else ""
    text = (
        f"Saved {out}: {recording.n_channels} channels of {recording.n_times} "
        f"samples{rate}, of which {display.share:.0%} is cutting."
    )
    result = {
        "plot": out,
        "channels": recording.channels,
        "samples": recording.n_times,
        "sample_rate": recording.sample_rate,
        "cutting": display.share,
    }
    show(text, result, as_json=as_json)


def encode(
    source: Source,
    out: Annotated[Path, Option(help="A new or empty folder.")] = Path("images"),
    encoder: Annotated[Encoder, Option(help="The kind of image.")] = Encoder.sdp,
    window: Window = 512,
    max_windows: MaxWindows = 4,
    image_size: ImageSize = 224,
    scale: ScaleOption = Scale.dataset,
    lag: Annotated[int, Option(help="SDP's lag.")] = 1,
    gain: Annotated[float, Option(help="SDP's gain, in degrees.")] = 30,
    as_json: Json = False,
) -> None:
    """Save windows as PNG images, in a folder for each label."""
    shop.check_folder(out)
    own = {"lag": lag, "gain": gain} if encoder == "sdp" else {}
    kind = getattr(sdpimage, f"{_ENCODERS[encoder]}Transformer")
    index = sdpimage.save_images(
        source.read_recordings(),
        out,
        kind(image_size=image_size, scale=scale.value, **own),
        window=window,
        max_windows=max_windows,
        verbose=1,
    )
    text = f"Saved {len(index)} images and index.csv in {out}."
    show(text, {"images": len(index), "folder": out}, as_json=as_json)


def search(
    source: Source,
    criterion: Annotated[
        Criterion, Option(help="What to score.")
    ] = Criterion.correlation,
    window: Window = 512,
    max_windows: MaxWindows = 4,
    image_size: ImageSize = 224,
    scale: ScaleOption = Scale.dataset,
    as_json: Json = False,
) -> None:
    """Pick SDP's lag and gain.

    By default, pick those whose images correlate least between labels, which is the SDP
    paper's criterion.
    """
    import pandas as pd

    data = source.read_recordings(require_labels=True)
    sizes = {"window": window, "max_windows": max_windows}
    w = sdpimage.make_windows(data.recordings, data.y, **sizes, find_cutting=True)
    encoder = sdpimage.SDPTransformer(image_size=image_size, scale=scale.value)
    found = sdpimage.SDPSearch(encoder, criterion=criterion.value, n_jobs=-1, verbose=1)
    found.fit(w.X, w.y, w.groups)
    table = pd.DataFrame(found.cv_results_).drop(columns="params").sort_values("rank")
    table = table.rename(columns=lambda name: name.removeprefix("param_"))
    best = "Best: lag {lag} and gain {gain}.".format(**found.best_params_)
    result = {"best_params": found.best_params_, "best_score": found.best_score_}
    show(
        f"{best}\n{as_text(table.head())}",
        {**result, "on_edge": found.on_edge_, "results": table},
        as_json=as_json,
    )
