"""The page that shows the state of each tool of a watched machine."""

from collections.abc import Iterable

import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

from ._pages import draw_wear, render


def draw_tool(cuts: pd.DataFrame, thresholds: ArrayLike | None, unit: str) -> Markup:
    """Return one tool's part of the page, from its verdicts in order."""
    has_curve = "wear" in cuts and cuts[["order", "wear"]].notna().all(axis=1).sum() > 1
    chart = draw_wear(cuts, thresholds, unit) if has_curve else ""
    cut = cuts.iloc[-1].dropna().to_dict()
    return Markup(render("tool.html", cut=cut, chart=chart, unit=unit))


def make_status_page(
    cards: Iterable[Markup], folder: str, *, warning: str, is_running: bool
) -> str:
    """Return a page of such parts, which a browser loads again every two seconds."""
    values = {"folder": folder, "warning": warning, "is_running": is_running}
    return render("status.html", title="Tools", cards=cards, **values)
