"""Commands that judge new recordings: predict and watch."""

import json
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sdpimage

from .. import shop
from ._options import (
    PATTERN,
    Columns,
    Force,
    Json,
    MaxRisk,
    ModelFile,
    Reading,
    Values,
    WearFile,
    parse_pairs,
)
from ._output import ALARM, DOUBT, as_cell, as_list, as_text, remark, show


def predict(
    model_file: ModelFile,
    reading: Reading,
    files: Annotated[
        list[Path] | None, Argument(help="The recordings, or a folder of them.")
    ] = None,
    manifest: Annotated[Path | None, Option(help="Or a manifest of them.")] = None,
    pattern: Annotated[str | None, Option(help=PATTERN)] = None,
    wear: WearFile = None,
    out: Annotated[Path | None, Option(help="Write the results as CSV.")] = None,
    setting: Values = None,
    max_risk: MaxRisk = None,
    ignore_wear: Annotated[
        bool, Option("--ignore-wear", help="Tell a tracker no measured wear.")
    ] = False,
    column: Columns = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Give a verdict on each recording, or say why there is none.

    A tracker needs each tool's earlier cuts too, from --manifest or from a folder with
    --pattern. Measured wear that comes with them corrects it.
    """
    if (manifest is None) == (not files):
        raise ValueError("Give either recordings or --manifest.")
    model = sdpimage.load_model(model_file)
    columns = parse_pairs(column, "--column", "wear=VB")
    cuts = sdpimage.list_cuts(
        model,
        files or (),
        manifest=manifest,
        pattern=pattern,
        wear=wear,
        columns=columns,
        encoding=reading.encoding,
    )
    if out is not None:
        inputs = [model_file, wear, *(files or ())]
        inputs += [cut.file for cut in cuts] if isinstance(cuts, list) else []
        inputs += (
            shop.list_inputs(manifest, columns, reading.encoding) if manifest else []
        )
        shop.check_outputs({"table of verdicts": out}, inputs, force=force)
    table = sdpimage.judge_cuts(
        model,
        cuts,
        settings=parse_pairs(setting, "--setting", "feed=0.25"),
        max_risk=max_risk,
        use_wear=not ignore_wear,
        verbose=1,
        **reading.options,
    )
    if out is not None:
        shop.write_csv(out, table)
    alarms = shop.find_alarms(table)
    text = as_text(table.drop(columns=["state", "risk"], errors="ignore"))
    show(text, {"predictions": table, "alarms": alarms}, as_json=as_json)
    if model.settings_ and not setting and (table["status"] == "error").all():
        needed = " ".join(f'--setting "{name}=..."' for name in model.settings_.names)
        remark(f"The model uses cutting settings. Where no table gives them: {needed}")
    _finish(table["status"], alarms)


def _finish(statuses: Iterable[str], alarms: list[str]) -> None:
    if alarms:
        remark(f"ALARM: change {as_list(alarms)}.")
        raise typer.Exit(ALARM)
    raise typer.Exit(0 if set(statuses) <= {"ok"} else DOUBT)


def watch(
    model_file: ModelFile,
    folder: Annotated[Path, Argument(help="The folder that recordings arrive in.")],
    reading: Reading,
    pattern: Annotated[str | None, Option(help=PATTERN)] = None,
    log: Annotated[Path, Option(help="The CSV file of all verdicts.")] = Path(
        "verdicts.csv"
    ),
    page: Annotated[
        Path | None, Option(help="The HTML page. [default: the log's, as .html]")
    ] = None,
    wear: WearFile = None,
    setting: Values = None,
    max_risk: MaxRisk = None,
    settle: Annotated[
        float, Option(min=0, help="Seconds for which a file must not change.")
    ] = 0.5,
    poll: Annotated[
        bool, Option("--poll", help="Look for files regularly, as on a network drive.")
    ] = False,
    once: Annotated[
        bool, Option("--once", help="Judge the files that are there, and stop.")
    ] = False,
    column: Columns = None,
    force: Force = False,
    as_json: Annotated[
        bool, Option("--json", help="Print each verdict as a line of JSON.")
    ] = False,
) -> None:
    """Judge each new file in a folder, and keep a page of each tool's state.

    It runs until Ctrl+C. Started again with the same log, it goes on where it stopped.
    """
    watcher = sdpimage.FolderWatcher(
        model_file,
        folder,
        pattern,
        log=log,
        page=page,
        wear=wear,
        columns=parse_pairs(column, "--column", "wear=VB"),
        settings=parse_pairs(setting, "--setting", "feed=0.25"),
        max_risk=max_risk,
        force=force,
        **reading.options,
    )
    if not once:
        remark(f"Watching {folder}. Open {watcher.page} in a browser. Ctrl+C stops.")
    verdicts = watcher.watch(settle=settle, poll=poll, once=once)
    statuses = set()
    with suppress(KeyboardInterrupt), closing(verdicts):
        for row in verdicts:
            typer.echo(json.dumps(row) if as_json else as_line(row))
            statuses.add(row["status"])
    if once:
        _finish(statuses, shop.find_alarms(watcher.tools()))


def as_line(row: dict[str, Any]) -> str:
    """Return one verdict of a watched folder."""
    parts = [row["verdict"] if row["verdict"] is not None else row["status"]]
    if row.get("wear") is not None:
        ends = (as_cell(row[name]) for name in ("wear", "low", "high"))
        parts.append("wear {} ({} to {})".format(*ends))
    if row.get("cuts_left") is not None:
        parts.append(f"{row['cuts_left']:.0f} cuts left")
    parts += filter(None, ["ALARM" if row.get("alarm") else None, row["message"]])
    return f"{row['file']}: {', '.join(map(str, parts))}"
