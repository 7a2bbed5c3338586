"""The command that judges new recordings."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sdpimage

from ._options import (
    Columns,
    Decimal,
    Encoding,
    Json,
    SampleRate,
    Sep,
    parse_columns,
    text_options,
)
from ._output import as_text, check_output, show, write_csv

Result = dict[str, Any]


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file from train.")],
    files: Annotated[list[Path] | None, Argument(help="The recordings.")] = None,
    manifest: Annotated[
        Path | None, Option(help="Or a manifest; a tracker needs one.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the results as CSV.")] = None,
    column: Columns = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sample_rate: SampleRate = None,
    as_json: Json = False,
) -> None:
    """Give a verdict on each recording, or say why there is none."""
    import pandas as pd
    from tqdm.auto import tqdm

    from ..datasets import Row, find_file, find_manifest, read_rows

    if (manifest is None) == (not files):
        raise ValueError("Give either recordings or --manifest.")
    model = sdpimage.load_model(model_file)
    if not hasattr(model, "sensors_"):
        raise ValueError(f"{model_file} holds no RecordingClassifier or WearTracker.")
    is_tracker = hasattr(model, "track")
    if manifest is not None:
        base = find_manifest(manifest)
        rows = read_rows(base, parse_columns(column))
    elif is_tracker:
        raise ValueError("A tracker needs --manifest, with each cut's tool and order.")
    else:
        # As if a manifest in the current folder listed them.
        base, rows = Path(), [Row(0, str(file), "", "") for file in files or ()]
    check_output(out, [model_file, base, *(find_file(base, row.file) for row in rows)])

    options = text_options(sep, decimal, encoding, sample_rate)
    results: list[Result] = []
    histories = defaultdict(list)
    for row in tqdm(rows, "predicting"):
        results.append(result := {"file": row.file, "status": "ok"})
        try:
            recording = _read(model, base, row, options)
            if doubt := model.doubts([recording])[0]:
                result.update(status="flagged", message=doubt)
            elif is_tracker:
                histories[recording.tool].append((recording, result))
            else:
                result.update(_classify(model, recording))
        except (ImportError, OSError, ValueError) as error:
            result.update(status="error", message=str(error))
    for history in histories.values():
        _track(model, *zip(*history, strict=True))

    table = pd.DataFrame(results)
    table["message"] = table.pop("message") if "message" in table else None
    if out is not None:
        write_csv(out, table)
    show(as_text(table), {"predictions": table}, as_json=as_json)
    raise typer.Exit(int(any(table["status"] != "ok")))


def _read(model: Any, base: Path, row: Any, options: Result) -> Any:
    """Read a row's recording as the model's own were read."""
    from ..datasets import read_row

    if row.faults:
        raise ValueError("; ".join(row.faults))
    reading, names = getattr(model, "reading_", {}), model.sensors_.channels
    channels = names or reading.get("channels")
    recording = read_row(base, row, channels, reading.get("trim", False), **options)
    if recording.n_times < model.window:
        raise ValueError(
            f"It has {recording.n_times} samples; the model needs {model.window}."
        )
    # A name may have matched in another letter case, or as a pattern.
    return replace(recording, channels=names) if names else recording


def _classify(model: Any, recording: Any) -> Result:
    [probabilities] = model.predict_proba([recording])
    by_class = dict(zip(model.classes_.tolist(), probabilities, strict=True))
    return {
        "verdict": str(max(by_class, key=by_class.__getitem__)),
        **{f"proba_{label}": probability for label, probability in by_class.items()},
    }


def _track(model: Any, recordings: Any, results: Any) -> None:
    """Fill in the results of one tool."""
    try:
        tracked = model.track(recordings).to_dict("records")
    except ValueError as error:
        tracked = [{"status": "error", "message": str(error)}] * len(results)
    for result, row in zip(results, tracked, strict=True):
        result.update(row)
