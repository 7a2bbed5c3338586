"""How a score depends on parameters."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from .._validation import check_option
from ..encoders import SDPSearch
from ._style import ACCENT, Display, literal, literals

_AXIS_TITLES = {
    "gain": "Gain (degrees)",
    "lag": "Lag (samples)",
    "window": "Window (samples)",
}


def _title(name: str) -> str:
    return _AXIS_TITLES.get(
        name.rpartition("__")[2].removeprefix("param_"), literal(name)
    )


def _best_by(
    results: pd.DataFrame | Mapping[str, Any],
    rows: str | None,
    columns: str,
    score: str,
) -> pd.DataFrame:
    """Return the best score for each row and column, over any other parameters."""
    table = pd.DataFrame(results)
    for name in filter(None, (rows, columns, score)):
        check_option(name, "The column", list(table.columns))
    keys = np.zeros(len(table), int) if rows is None else table[rows].infer_objects()
    grouped = table[score].groupby([keys, table[columns].infer_objects()])
    return grouped.max().unstack()


class SearchDisplay(Display):
    """The scores of an :class:`SDPSearch` over two parameters, with the best marked.

    Parameters
    ----------
    scores : DataFrame
        A score for each row and column, whose axes are named.
    on_edge : dict, default=None
        The search's ``on_edge_``, which the title points out.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    image_ : AxesImage

    See Also
    --------
    SensitivityDisplay : A score against one parameter.
    """

    def __init__(
        self, scores: pd.DataFrame, *, on_edge: Mapping[str, str] | None = None
    ) -> None:
        self.scores, self.on_edge = scores, on_edge

    @classmethod
    def from_estimator(
        cls,
        search: SDPSearch,
        *,
        x: str = "gain",
        y: str = "lag",
        ax: Axes | None = None,
    ) -> Self:
        """Show a fitted search, at its best over any further parameters.

        Parameters
        ----------
        search : SDPSearch
            The fitted search.
        x, y : str, default="gain" and "lag"
            The parameters along the axes.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SearchDisplay
        """
        check_is_fitted(search)
        scores = _best_by(search.cv_results_, f"param_{y}", f"param_{x}", "score")
        return cls(scores, on_edge=search.on_edge_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the surface.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
        """
        ax, values = self._open(ax), self.scores.to_numpy(float)
        self.image_ = ax.imshow(values, origin="lower", aspect="auto")
        ax.figure.colorbar(self.image_, ax=ax, label="Score (greater is better)")
        row, column = np.unravel_index(np.nanargmax(values), values.shape)
        ax.plot(column, row, "*", color=ACCENT, mec="white", ms=14, clip_on=False)
        for axis, index in (
            (ax.xaxis, self.scores.columns),
            (ax.yaxis, self.scores.index),
        ):
            ticks = np.arange(0, len(index), -(-len(index) // 10))
            axis.set_ticks(ticks, literals(index[ticks]))
            axis.set_label_text(_title(index.name))
        if self.on_edge:
            ends = ", ".join(f"{end} {name}" for name, end in self.on_edge.items())
            title = f"The best is on the grid's edge ({literal(ends)})"
            ax.set_title(title, color=ACCENT, fontsize="medium")
        return self


class SensitivityDisplay(Display):
    """A score against one parameter, with a line for each value of another.

    Parameters
    ----------
    scores : DataFrame
        A row for each line and a column for each position, whose axes are named.
    score_name : str, default="Score"
        The title of the vertical axis.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D

    See Also
    --------
    SearchDisplay : A score over two parameters.
    """

    def __init__(self, scores: pd.DataFrame, *, score_name: str = "Score") -> None:
        self.scores, self.score_name = scores, score_name

    @classmethod
    def from_results(
        cls,
        results: pd.DataFrame | Mapping[str, Any],
        x: str,
        *,
        lines: str | None = None,
        score: str = "mean_test_score",
        score_name: str = "Score",
        ax: Axes | None = None,
    ) -> Self:
        """Show a table of scores, at their best over any further parameters.

        Parameters
        ----------
        results : DataFrame or dict
            A row for each setting, such as the ``cv_results_`` of ``GridSearchCV``.
        x, lines, score : str
            The columns of the horizontal axis, of the lines (None for one line) and of
            the score.
        score_name : str, default="Score"
            The title of the vertical axis.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SensitivityDisplay
        """
        return cls(_best_by(results, lines, x, score), score_name=score_name).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the lines.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
        """
        ax, x = self._open(ax), self.scores.columns
        is_numeric = pd.api.types.is_numeric_dtype(x)
        self.lines_ = ax.plot(
            x if is_numeric else literals(x), self.scores.T, "o-", ms=4
        )
        if pd.api.types.is_integer_dtype(x):
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        if (name := self.scores.index.name) is not None:
            options: Any = {
                "loc": "upper left",
                "bbox_to_anchor": (1, 1),
                "frameon": False,
            }
            ax.legend(
                self.lines_, literals(self.scores.index), title=_title(name), **options
            )
        ax.set(xlabel=_title(x.name), ylabel=literal(self.score_name))
        ax.grid(alpha=0.3)
        return self
