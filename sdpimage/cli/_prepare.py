"""Commands that get a data set ready: manifest and check."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sdpimage

from .. import shop
from .._files import write_whole
from ._options import (
    PATTERN,
    Channels,
    Columns,
    Force,
    Json,
    Reading,
    Source,
    WearFile,
    parse_channels,
    parse_pairs,
)
from ._output import (
    DOUBT,
    as_command,
    as_list,
    count_problems,
    point_out_settings,
    show,
)


def manifest(
    folder: Annotated[Path, Argument(help="The folder of recordings.")],
    pattern: Annotated[str, Option(help=PATTERN)],
    reading: Reading,
    wear: WearFile = None,
    out: Annotated[Path, Option(help="The manifest to write.")] = Path("manifest.csv"),
    split: Annotated[
        bool, Option("--split", help="Make a row for each pass of a long file.")
    ] = False,
    column: Columns = None,
    channel: Channels = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List a folder's files by tool and cut, with their measured wear."""
    joined = sdpimage.make_manifest(
        folder,
        pattern,
        wear=wear,
        out=out,
        columns=parse_pairs(column, "--column", "wear=VB"),
        split=split,
        force=force,
        verbose=1,
        channels=parse_channels(channel),
        **reading.options,
    )
    table = joined.pop("table")
    counts = {"cuts": len(table), "tools": table["tool"].nunique()}
    lines = [
        f"Listed {counts['cuts']} cuts of {counts['tools']} tools in {out}; "
        f"{joined.n_measured} have measured wear."
    ]
    leftovers = {
        "Files that do not fit the pattern": joined.unmatched_files,
        f"Rows of {wear} that match no file": joined.unmatched_rows,
        "Tools without any wear or label": joined.unmeasured_tools,
    }
    lines += [f"{what}: {as_list(each)}" for what, each in leftovers.items() if each]
    lines.append(f"Next: {as_command('check', out)}")
    show("\n".join(lines), {"manifest": out, **counts, **joined}, as_json=as_json)


def check(
    source: Source,
    report: Annotated[
        Path | None, Option(help="Write an HTML page of the findings.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List what looks wrong with the recordings."""
    shop.check_outputs({"report of checks": report}, source.files(), force=force)
    data = source.read_recordings()
    findings = sdpimage.check_recordings(data.recordings, data.wear)
    if report is not None:
        write_whole(report, sdpimage.make_check_report(data, findings).encode())
    lines = [
        *shop.describe_data(data),
        count_problems(findings) or "Nothing looks wrong.",
        *point_out_settings(data.likely_settings),
    ]
    result = {
        "recordings": len(data.recordings),
        "groups": len(set(data.groups)),
        "counts": data.counts,
        "likely_settings": data.likely_settings,
        "findings": findings,
    }
    show("\n".join(lines), result, as_json=as_json)
    raise typer.Exit(DOUBT if len(findings) else 0)
