"""What the HTML pages share: their templates, and small charts as inline SVG.

The browser draws the charts' text, so that it can be in any script.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._numeric import Floats, spread
from ..signals import Recording

# The plot's edges within a picture of 300 by 170.
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 292, 8, 136
_MAX_POINTS = 250

Pair = tuple[ArrayLike, ArrayLike]


def render(template: str, **values: Any) -> str:
    """Return a filled template, in which every value is escaped."""
    return _templates().get_template(template).render(now=datetime.now(), **values)


@cache
def _templates() -> Environment:
    loader = PackageLoader("sdpimage.plots", "pages")
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters["cell"] = _cell
    return templates


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return value


@dataclass(frozen=True)
class _Axis:
    """The scale of one direction of a chart."""

    low: float
    high: float
    start: int
    stop: int

    @classmethod
    def around(cls, parts: Sequence[ArrayLike], start: int, stop: int) -> "_Axis":
        values = np.concatenate([np.ravel(part).astype(float) for part in parts])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0, 1)
        margin = 0.02 * (high - low) or 0.05 * abs(high) or 1
        return cls(low - margin, high + margin, start, stop)

    def place(self, values: ArrayLike) -> Floats:
        share = (np.ravel(values).astype(float) - self.low) / (self.high - self.low)
        return np.round(self.start + share * (self.stop - self.start), 1)

    def ticks(self, *, whole: bool = False) -> list[tuple[float, str]]:
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        values = np.asarray(locator.tick_values(self.low, self.high))
        values = values[(self.low <= values) & (values <= self.high)]
        return list(zip(self.place(values), map("{:.5g}".format, values), strict=True))


def draw_chart(
    labels: tuple[str, str],
    *,
    line: Pair = ((), ()),
    band: tuple[ArrayLike, ArrayLike, ArrayLike] = ((), (), ()),
    dots: Pair = ((), ()),
    limits: ArrayLike = (),
    marks: ArrayLike = (),
    span: ArrayLike = (),
    style: str = "",
) -> Markup:
    """Return a chart with level `limits`, upright `marks`, and `span` in its range."""
    across = _Axis.around([line[0], band[0], dots[0]], _LEFT, _RIGHT)
    up = _Axis.around([line[1], *band[1:], dots[1], limits, span], _BOTTOM, _TOP)

    def points(x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        pairs = np.column_stack([across.place(x), up.place(y)])
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        if len(pairs) > _MAX_POINTS:
            pairs = pairs[spread(_MAX_POINTS, len(pairs))]
        return pairs.tolist()

    def path(pairs: list[tuple[float, float]]) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in pairs)

    chart = render(
        "chart.html",
        labels=labels,
        style=style,
        x_ticks=across.ticks(whole=style != "signal"),
        y_ticks=up.ticks(),
        band=path(points(*band[:2]) + points(*band[::2])[::-1]),
        line=path(points(*line)),
        dots=points(*dots),
        limits=up.place(limits),
        marks=[x for x in across.place(marks) if np.isfinite(x)],
        box=(_LEFT, _RIGHT, _TOP, _BOTTOM),
    )
    return Markup(chart)


def draw_signal(recording: Recording, row: int, span: ArrayLike = ()) -> Markup:
    """Return one channel's waveform, or its envelope if it is long."""
    signal = np.atleast_2d(recording.signal)[row]
    edges = spread(min(_MAX_POINTS, len(signal)), len(signal))
    low, high = np.fmin.reduceat(signal, edges), np.fmax.reduceat(signal, edges)
    across = "Seconds" if recording.sample_rate else "Sample"
    band = edges / (recording.sample_rate or 1), low, high
    return draw_chart(
        (across, name_channel(recording, row)), band=band, span=span, style="signal"
    )


def name_channel(recording: Recording, row: int) -> str:
    """Return a channel's name, with its unit."""
    name = recording.channels[row] if recording.channels else f"Channel {row}"
    return with_unit(name, recording.units[row] if recording.units else "")


def with_unit(name: str, unit: str) -> str:
    """Return a quantity's name with its unit, unless it has none or says it already."""
    is_said = name.endswith((f"({unit})", f"[{unit}]"))
    return f"{name} ({unit})" if unit and not is_said else name


def draw_wear(
    cuts: pd.DataFrame, thresholds: ArrayLike | None, unit: str, span: ArrayLike = (0,)
) -> Markup:
    """Return one tool's chart, from rows like those of a tracker, in order."""
    cuts = cuts.reindex(columns=["order", "wear", "low", "high", "measured", "alarm"])
    order, is_on = cuts["order"], cuts["alarm"].eq(True)
    return draw_chart(
        ("Cut", with_unit("Wear", unit)),
        line=(order, cuts["wear"]),
        band=(order, cuts["low"], cuts["high"]),
        dots=(order, cuts["measured"]),
        limits=() if thresholds is None else thresholds,
        marks=order[is_on & ~is_on.shift(fill_value=False)],
        span=span,
    )
