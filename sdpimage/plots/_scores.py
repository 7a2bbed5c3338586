"""The scores of an evaluation."""

from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import ConfusionMatrixDisplay

from ..evaluation import CHANCE, Evaluation, is_baseline
from ._style import ACCENT, BASELINE, OURS, Display, any_script, literal, literals


class ConfusionDisplay(Display):
    """A confusion matrix, shaded by each true class's shares.

    Parameters
    ----------
    confusion : DataFrame
        Counts, as :meth:`Evaluation.confusion` gives them.
    name : str, default=""
        The title.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    text_ : ndarray of Text, of shape (n_classes, n_classes)
    """

    def __init__(self, confusion: pd.DataFrame, *, name: str = "") -> None:
        self.confusion, self.name = confusion, name

    @classmethod
    def from_evaluation(
        cls, evaluation: Evaluation, name: str | None = None, *, ax: Axes | None = None
    ) -> Self:
        """Show a method's out-of-fold predictions.

        Parameters
        ----------
        evaluation : Evaluation
            The result of :func:`evaluate`.
        name : str, default=None
            The method. None means the first.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ConfusionDisplay
        """
        name = evaluation.summary.index[0] if name is None else name
        return cls(evaluation.confusion(name), name=name).plot(ax)

    @any_script()
    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the matrix, with each cell's share and count.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
        """
        counts = self.confusion.to_numpy()
        side = 2.2 + 0.6 * len(counts)
        ax = self._open(ax, (side, side))
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-12)
        matrix = ConfusionMatrixDisplay(shares, display_labels=literals(self.confusion))
        matrix.plot(ax=ax, cmap="Blues", colorbar=False, im_kw={"vmin": 0, "vmax": 1})
        self.text_ = matrix.text_
        for cell, text in np.ndenumerate(self.text_):
            colour = "white" if shares[cell] > 0.55 else "black"
            text.set(text=f"{shares[cell]:.0%}\n({counts[cell]:.0f})", color=colour)
        for label in ax.get_xticklabels():
            label.set(rotation=30, ha="right", rotation_mode="anchor")
        ax.set(xlabel="Predicted", ylabel="True", title=literal(self.name))
        return self


class ComparisonDisplay(Display):
    """Each method's balanced accuracy and its interval, beside the baselines.

    Parameters
    ----------
    summary : DataFrame
        The ``summary`` of an :class:`Evaluation`.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(self, summary: pd.DataFrame) -> None:
        self.summary = summary

    @classmethod
    def from_evaluation(cls, evaluation: Evaluation, *, ax: Axes | None = None) -> Self:
        """Show every method of an evaluation.

        Parameters
        ----------
        evaluation : Evaluation
            The result of :func:`evaluate`.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ComparisonDisplay
        """
        return cls(evaluation.summary).plot(ax)

    @any_script()
    def plot(self, ax: Axes | None = None) -> Self:
        """Draw a row for each method: baselines grey, leakage hollow and orange.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
        """
        summary = self.summary
        ax = self._open(ax, (7, 1 + 0.36 * len(summary)))
        for position, row in enumerate(summary.itertuples()):
            colour = BASELINE if is_baseline(row.Index) else OURS
            colour = ACCENT if row.leakage else colour
            face = "white" if row.leakage else colour
            ax.hlines(position, row.interval_low, row.interval_high, colour, lw=2)
            ax.plot(
                row.balanced_accuracy,
                position,
                "o",
                color=colour,
                mfc=face,
                clip_on=False,
            )
        if CHANCE in summary.index:
            ax.axvline(summary.balanced_accuracy[CHANCE], color=BASELINE, ls=":", lw=1)
        ax.set_yticks(range(len(summary)), literals(summary.index))
        figures = [f"{score:.2f}" for score in summary.balanced_accuracy]
        beside = ax.secondary_yaxis("right")
        beside.set_yticks(range(len(summary)), figures)
        beside.tick_params(length=0)
        has_interval = summary.interval_low.notna().any()
        title = "Balanced accuracy" + (", with 95% interval" if has_interval else "")
        ax.set(xlim=(0, 1), ylim=(len(summary) - 0.5, -0.5), xlabel=title)
        ax.grid(axis="x", alpha=0.3)
        return self
