"""Commands that look at the data: check, encode and search."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import sdpimage

from ._options import Json, Source, takes_source
from ._output import as_text, show, write_csv

Encoder = StrEnum("Encoder", ["sdp", "gasf", "stft"])
Scale = StrEnum("Scale", ["dataset", "window"])
Criterion = StrEnum("Criterion", ["correlation", "contrast"])

Window = Annotated[int, Option(min=1, help="Samples a window.")]
MaxWindows = Annotated[int, Option(min=1, help="Windows a recording.")]
ImageSize = Annotated[int, Option(min=1, help="Pixels a side.")]
ScaleOption = Annotated[Scale, Option(help="'dataset' keeps amplitude.")]


def count_problems(findings: Any) -> str:
    """Return a line for each problem and channel."""
    parts = findings.fillna({"channel": ""}).groupby(["problem", "channel"], sort=False)
    return "\n".join(
        f"{problem}{f' in {channel}' if channel != '' else ''}: {len(part)} of the "
        f"recordings, such as {part['name'].iloc[0]} ({part['detail'].iloc[0]})"
        for (problem, channel), part in parts
    )


@takes_source
def check(source: Source, as_json: Json = False) -> None:
    """List what looks wrong with the recordings."""
    data = source.read(require_labels=False)
    findings = sdpimage.check_recordings(data.recordings, data.wear)
    counts = {"recordings": len(data.recordings), "groups": len(set(data.groups))}
    text = "{recordings} recordings in {groups} groups.\n".format(**counts)
    text += count_problems(findings) or "Nothing looks wrong."
    show(text, {**counts, "findings": findings}, as_json=as_json)
    raise typer.Exit(int(len(findings) > 0))


@takes_source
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
    import pandas as pd
    from PIL import Image
    from tqdm.auto import tqdm

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} is not an empty folder; choose another with --out.")
    data = source.read(require_labels=False)
    w = sdpimage.make_windows(data.recordings, window=window, max_windows=max_windows)
    own = {"lag": lag, "gain": gain} if encoder == "sdp" else {}
    kind = getattr(sdpimage, f"{encoder.upper()}Transformer")
    fitted = kind(image_size=image_size, scale=scale.value, dtype="uint8", **own).fit(
        w.X
    )
    # Numbers keep folders apart, and no text of the user's can leave `out`.
    folders = {y: f"{i}_{_safe(y)}" for i, y in enumerate(sorted(set(data.y)))}
    channels = data.recordings[0].channels or range(data.recordings[0].n_channels)
    rows = []
    for number, index in enumerate(tqdm(w.recording, "encoding")):
        label, name = data.y[index], data.recordings[index].name
        (out / folders[label]).mkdir(parents=True, exist_ok=True)
        for plane, image in enumerate(fitted.transform(w.X[[number]])[0]):
            file = f"{folders[label]}/{number:05d}_{_safe(Path(name).stem)}_{plane}.png"
            Image.fromarray(image).save(out / file, compress_level=1)
            rows.append((file, name, channels[plane], label, data.groups[index]))
    columns = ["image", "recording", "channel", "label", "group"]
    write_csv(out / "index.csv", pd.DataFrame(rows, columns=columns))
    text = f"Saved {len(rows)} images and index.csv in {out}."
    show(text, {"images": len(rows), "folder": out}, as_json=as_json)


def _safe(text: Any) -> str:
    return re.sub(r"[^\w-]+", "_", str(text))[:40] or "unlabelled"


@takes_source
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
    """Find the SDP lag and gain that best tell the labels apart."""
    import pandas as pd

    data = source.read()
    w = sdpimage.make_windows(
        data.recordings, data.y, window=window, max_windows=max_windows
    )
    encoder = sdpimage.SDPTransformer(image_size=image_size, scale=scale.value)
    found = sdpimage.SDPSearch(encoder, criterion=criterion.value, n_jobs=-1, verbose=1)
    found.fit(w.X, w.y, w.groups)
    table = pd.DataFrame(found.cv_results_).drop(columns="params").sort_values("rank")
    table = table.rename(columns=lambda name: name.removeprefix("param_"))
    best = "Best: lag {lag} and gain {gain}.".format(**found.best_params_)
    result = {"best_params": found.best_params_, "best_score": found.best_score_}
    show(
        f"{best}\n{as_text(table.head())}",
        {**result, "results": table},
        as_json=as_json,
    )
