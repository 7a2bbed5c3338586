"""Estimated against measured wear, tool by tool."""

from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._validation import check_count, check_option
from ..evaluation import WearEvaluation
from ._style import ACCENT, BASELINE, OURS, literal


class WearDisplay:
    """A panel for each tool: the estimate, its interval, measurements and the alarm.

    Parameters
    ----------
    predictions, alarms : DataFrame
        One method's rows of a :class:`WearEvaluation`. Measured wear is drawn as dots,
        interpolated wear as rings, and what the tracker was told as crosses.
    thresholds : array-like, default=None
        Drawn as dotted lines.

    Attributes
    ----------
    axes_ : list of Axes
    figure_ : Figure
    """

    def __init__(
        self,
        predictions: pd.DataFrame,
        alarms: pd.DataFrame,
        thresholds: ArrayLike | None = None,
    ) -> None:
        self.predictions, self.alarms, self.thresholds = predictions, alarms, thresholds

    @classmethod
    def from_evaluation(
        cls, evaluation: WearEvaluation, name: str | None = None, *, n_columns: int = 5
    ) -> Self:
        """Show each tool as it was estimated while left out, in the first repeat.

        Parameters
        ----------
        evaluation : WearEvaluation
            The result of :func:`evaluate` for wear.
        name : str, default=None
            The method. None means the first.
        n_columns : int, default=5
            Panels in a row.

        Returns
        -------
        WearDisplay
        """
        name = evaluation.summary.index[0] if name is None else name
        check_option(name, "name", evaluation.thresholds)
        table = evaluation.predictions
        shown = table[(table["method"] == name) & (table["repeat"] == 0)]
        alarms = evaluation.alarms[evaluation.alarms["method"] == name]
        display = cls(shown, alarms, evaluation.thresholds[name])
        return display.plot(n_columns=n_columns)

    def plot(self, *, n_columns: int = 5) -> Self:
        """Draw the panels on a new figure.

        Parameters
        ----------
        n_columns : int, default=5
            Panels in a row.

        Returns
        -------
        self
        """
        cuts = self.predictions
        # A regressor's cuts may have no tool or order.
        cuts = cuts.assign(
            tool=cuts["tool"].where(cuts["tool"].notna(), cuts["group"]).map(str),
            order=cuts["order"]
            .astype(float)
            .fillna(cuts.groupby("group").cumcount() + 1),
        )
        tools = cuts.sort_values("order").groupby("tool")
        n_columns = min(check_count(n_columns, "n_columns"), len(tools))
        n_rows = -(-len(tools) // n_columns)
        size = max(2.3 * n_columns, 6), 1.9 * n_rows + 0.8
        self.figure_, axes = plt.subplots(
            n_rows,
            n_columns,
            figsize=size,
            sharey=True,
            squeeze=False,
            layout="constrained",
        )
        self.axes_ = list(axes.flat[: len(tools)])
        for ax in axes.flat[len(tools) :]:
            ax.remove()
        for ax, (tool, cuts) in zip(self.axes_, tools, strict=True):
            self._draw_tool(ax, tool, cuts)
        self.axes_[0].set_ylim(bottom=0)
        self.figure_.supxlabel("Cut")
        self.figure_.supylabel("Wear")
        handles = {
            h.get_label(): h
            for ax in self.axes_
            for h in ax.get_legend_handles_labels()[0]
        }
        self.figure_.legend(
            handles=handles.values(), loc="outside upper center", ncols=6, frameon=False
        )
        return self

    def _draw_tool(self, ax: Axes, tool: str, cuts: pd.DataFrame) -> None:
        order, title = cuts["order"], literal(tool)
        ax.plot(order, cuts["predicted"], color=OURS, label="Estimated")
        if "low" in cuts and cuts["low"].notna().any():
            band = order, cuts["low"], cuts["high"]
            ax.fill_between(*band, color=OURS, alpha=0.18, lw=0, label="Interval")
        kinds: dict[str, tuple[pd.Series, dict[str, Any]]] = {
            "Measured": (cuts["scored"], {"marker": "."}),
            "Told": (cuts["measured"] & ~cuts["scored"], {"marker": "x"}),
            "Interpolated": (
                cuts["true"].notna() & ~cuts["measured"],
                {"marker": "o", "markersize": 3, "fillstyle": "none", "alpha": 0.5},
            ),
        }
        for label, (rows, style) in kinds.items():
            if rows.any():
                points = order[rows], cuts["true"][rows]
                ax.plot(*points, ls="", color="black", label=label, **style)
        for threshold in np.ravel([] if self.thresholds is None else self.thresholds):
            ax.axhline(threshold, color=BASELINE, ls=":", lw=1)
        if len(self.alarms):
            alarm = self.alarms[self.alarms["tool"].map(str) == tool].iloc[0]
            if not np.isnan(alarm["alarm_cut"]):
                ax.axvline(alarm["alarm_cut"], color=ACCENT, lw=1.5, label="Alarm")
            title += f": {_timing(alarm)}"
        ax.set_title(title, fontsize="medium")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _timing(alarm: pd.Series) -> str:
    delay = alarm["alarm_delay"]
    if np.isnan(delay) or not delay:
        return str(alarm["outcome"])
    cuts = f"{abs(delay):g} {'cut' if abs(delay) == 1 else 'cuts'}"
    return f"{cuts} {'late' if delay > 0 else 'early'}"
