"""What a sensor, or another training tool, is worth."""

from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..evaluation import channel_importance, tool_learning_curve
from ._style import BASELINE, OURS, Display, literal, literals


def _score_name(table: pd.DataFrame) -> str:
    return literal(table.columns.name or "score").replace("_", " ")


def _interval_note(table: pd.DataFrame) -> str:
    return ", with 95% interval" if table["interval_low"].notna().any() else ""


class ImportanceDisplay:
    """What is lost without each channel, beside the score of each channel alone.

    Parameters
    ----------
    importance : DataFrame
        The result of :func:`channel_importance`.

    Attributes
    ----------
    axes_ : ndarray of two Axes
    figure_ : Figure

    See Also
    --------
    channel_importance : Compute the scores.
    """

    def __init__(self, importance: pd.DataFrame) -> None:
        self.importance = importance

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        recordings: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Run :func:`channel_importance` and show its result.

        Parameters
        ----------
        estimator, recordings, y, groups, **options
            See :func:`channel_importance`.

        Returns
        -------
        ImportanceDisplay
        """
        return cls(
            channel_importance(estimator, recordings, y, groups, **options)
        ).plot()

    def plot(self) -> Self:
        """Draw on a new figure, with the most important channel on top.

        Returns
        -------
        self
        """
        table = self.importance.sort_values(
            "importance", ascending=False, kind="stable"
        )
        rows, name = np.arange(len(table)), _score_name(table)
        self.figure_, self.axes_ = plt.subplots(
            1, 2, figsize=(9, 1.5 + 0.36 * len(rows)), sharey=True, layout="constrained"
        )
        panels = [
            (["importance", "interval_low", "interval_high"], 0),
            (["alone", "alone_low", "alone_high"], table["all"].iloc[0]),
        ]
        for ax, (columns, reference) in zip(self.axes_, panels, strict=True):
            value, low, high = table[columns].to_numpy().T
            ax.hlines(rows, low, high, OURS, lw=2)
            ax.plot(value, rows, "o", color=OURS)
            ax.axvline(reference, color=BASELINE, ls=":")
            ax.locator_params("x", nbins=6)
            ax.grid(axis="x", alpha=0.3)
        note, (without, alone) = _interval_note(table), self.axes_
        without.set(title="Without the channel", xlabel=f"Worsening of {name}{note}")
        alone.set(
            title="The channel alone (dotted: all)", xlabel=name.capitalize() + note
        )
        without.set_yticks(rows, literals(table.index))
        without.set_ylim(len(rows) - 0.5, -0.5)
        return self


class ToolCurveDisplay(Display):
    """The score on unseen tools against the number of training tools.

    Parameters
    ----------
    curve : DataFrame
        The result of :func:`tool_learning_curve`.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    line_ : Line2D

    See Also
    --------
    tool_learning_curve : Compute the scores.
    """

    def __init__(self, curve: pd.DataFrame) -> None:
        self.curve = curve

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        recordings: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Run :func:`tool_learning_curve` and show its result.

        Parameters
        ----------
        estimator, recordings, y, groups, **options
            See :func:`tool_learning_curve`.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ToolCurveDisplay
        """
        curve = tool_learning_curve(estimator, recordings, y, groups, **options)
        return cls(curve).plot(ax)

    def plot(self, ax: Axes | None = None, *, name: str | None = None) -> Self:
        """Draw the curve, with its interval as a band.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The curve's name in a legend, for several on one `ax`.

        Returns
        -------
        self
        """
        ax, curve = self._open(ax), self.curve
        label = None if name is None else literal(name)
        [self.line_] = ax.plot(curve["score"], "o-", label=label)
        band = curve["interval_low"], curve["interval_high"]
        ax.fill_between(
            curve.index, *band, color=self.line_.get_color(), alpha=0.2, lw=0
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        title = _score_name(curve).capitalize() + _interval_note(curve)
        ax.set(xlabel="Training tools", ylabel=title)
        ax.grid(alpha=0.3)
        if label:
            ax.legend(frameon=False)
        return self
