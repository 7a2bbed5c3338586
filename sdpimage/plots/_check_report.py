"""A page of what looks wrong with a data set, beside the signals."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..datasets import Manifest
from ..signals import Recording, check_recordings, without_unit
from ._pages import draw_chart, draw_signal, draw_wear, name_channel, render

# Of each problem; the others are listed.
_MAX_DRAWN = 12


def make_check_report(data: Manifest, checks: pd.DataFrame | None = None) -> str:
    """Return an HTML page of each finding beside its signal, and each tool's level.

    Parameters
    ----------
    data : Manifest
        The data set.
    checks : DataFrame, default=None
        The result of :func:`check_recordings` for it. None runs the checks.

    Returns
    -------
    str

    See Also
    --------
    make_report : The page of an evaluation.

    Examples
    --------
    >>> from sdpimage import make_check_report, make_milling
    >>> "Nothing looks wrong" in make_check_report(make_milling(n_tools=2))
    True
    """
    if checks is None:
        checks = check_recordings(data.recordings, data.wear)
    problems = []
    for problem, found in checks.groupby("problem", sort=False):
        # Each channel that has the problem is drawn before any is drawn again.
        turn = found.groupby("channel", dropna=False, sort=False).cumcount()
        found = found.loc[turn.sort_values(kind="stable").index]
        shown = [
            {"name": row.name, "detail": row.detail, "chart": _draw_finding(data, row)}
            for row in found[:_MAX_DRAWN].itertuples()
        ]
        rest = found[["name", "channel", "detail"]][_MAX_DRAWN:]
        problems.append({"name": problem, "shown": shown, "rest": rest})
    return render(
        "checks.html",
        title="Checks of the recordings",
        about=f"{len(data.recordings)} recordings in {len(set(data.groups))} groups",
        n_faulty=checks["recording"].nunique(),
        problems=problems,
        levels=_draw_levels(data.recordings, checks),
    )


def _draw_finding(data: Manifest, finding: Any) -> Markup:
    recording = data.recordings[finding.recording]
    if finding.problem != "wear falls":
        return draw_signal(recording, _find_row(recording, finding.channel) or 0)
    cuts = pd.DataFrame(
        (r.order, wear, r is recording)
        for r, wear in zip(data.recordings, data.wear, strict=True)
        if r.tool == recording.tool
    ).set_axis(["order", "measured", "alarm"], axis=1)
    return draw_wear(cuts.sort_values("order"), data.thresholds, data.wear_unit)


def _find_row(recording: Recording, channel: Any) -> int | None:
    if not isinstance(channel, str):
        return None if pd.isna(channel) else int(channel)
    names = list(map(without_unit, recording.channels or ()))
    return (
        names.index(without_unit(channel)) if without_unit(channel) in names else None
    )


def _draw_levels(
    recordings: Sequence[Recording], checks: pd.DataFrame
) -> dict[Hashable, list[Markup]]:
    faulty = {
        (row.recording, _find_row(recordings[row.recording], row.channel))
        for row in checks.itertuples()
    }
    rows = []
    for index, recording in enumerate(recordings):
        profile = recording.samples.profile()
        levels = np.sqrt((profile.means**2.0 + profile.swings**2.0).mean(axis=1))
        tool = recording.group if recording.tool is None else recording.tool
        order = index + 1 if recording.order is None else recording.order
        rows += [
            (tool, order, name_channel(recording, row), level, (index, row) in faulty)
            for row, level in enumerate(levels)
        ]
    table = pd.DataFrame(rows, columns=["tool", "order", "channel", "level", "faulty"])
    # A few absurd values must not flatten every other tool's chart.
    spans = table.groupby("channel")["level"].quantile([0.02, 0.98])
    across = "Cut" if recordings[0].order is not None else "Row of the manifest"
    return {
        tool: [
            draw_chart(
                (across, channel),
                line=(cuts["order"], cuts["level"]),
                dots=(cuts["order"], cuts["level"]),
                marks=cuts["order"][cuts["faulty"]],
                span=spans[channel],
            )
            for channel, cuts in own.sort_values("order", kind="stable").groupby(
                "channel", sort=False
            )
        ]
        for tool, own in table.groupby("tool", sort=False, dropna=False)
    }
