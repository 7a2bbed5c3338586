"""Features in two dimensions, by state and by tool."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from .._numeric import Floats, Indices
from .._validation import check_one_each, check_option
from ..models import embed_recordings
from ..signals import as_recordings, resolve_groups
from ._style import literals

_MARKERS = "os^Dv"
_MOST_IN_LEGEND = 20


class EmbeddingDisplay:
    """Features in two dimensions, coloured once by state and once by tool.

    If the points gather by tool more than by state, the model has learned the tools.
    Each title says how often a point's nearest neighbour, among the full features, has
    the same state or tool, and how often any other point has.

    Parameters
    ----------
    points : ndarray of shape (n_points, 2)
        The projected features.
    y, groups : ndarray of shape (n_points,)
        The class or the wear, and the tool, of each point.
    neighbours : ndarray of shape (n_points,)
        The index of each point's nearest neighbour.
    labels : sequence, default=None
        The classes in order. None sorts them.

    Attributes
    ----------
    axes_ : ndarray of two Axes
    figure_ : Figure

    See Also
    --------
    evaluate : With ``leakage=True``, what knowing the tools adds to a score.
    """

    def __init__(
        self,
        points: Floats,
        y: NDArray[Any],
        groups: NDArray[Any],
        neighbours: Indices,
        *,
        labels: Sequence[Any] | None = None,
    ) -> None:
        self.points, self.y, self.groups = points, y, groups
        self.neighbours, self.labels = neighbours, labels

    @classmethod
    def from_estimator(
        cls,
        model: BaseEstimator,
        recordings: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        labels: Sequence[Any] | None = None,
        method: str = "tsne",
    ) -> Self:
        """Show the mean features that a model's head gets for each recording.

        Parameters
        ----------
        model : RecordingClassifier or RecordingRegressor
            The fitted model.
        recordings : list of Recording or array-like
            The recordings, best those of tools that it was not trained on.
        y, groups : array-like of shape (n_recordings,)
            The class or the wear, and the tool. None takes the recordings' groups.
        labels : sequence, default=None
            The classes in order. None takes the model's order, if it has one.
        method : {"tsne", "pca"}, default="tsne"
            The projection.

        Returns
        -------
        EmbeddingDisplay
        """
        recordings = as_recordings(recordings)
        return cls.from_features(
            embed_recordings(model, recordings),
            y,
            resolve_groups(recordings, groups),
            labels=getattr(model, "states_", None) if labels is None else labels,
            method=method,
        )

    @classmethod
    def from_features(
        cls,
        features: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike,
        *,
        labels: Sequence[Any] | None = None,
        method: str = "tsne",
    ) -> Self:
        """Show any features, such as those of :meth:`CNNClassifier.embed`.

        Parameters
        ----------
        features : array-like of shape (n_points, n_features)
            Give one row a recording, since its windows are each other's neighbours.
        y, groups : array-like of shape (n_points,)
            The class and the tool of each row. Floats are wear. Rows whose `y` is ""
            or NaN are left out.
        labels : sequence, default=None
            The classes in order. None sorts them.
        method : {"tsne", "pca"}, default="tsne"
            t-SNE keeps neighbours together, and PCA keeps the largest distances.

        Returns
        -------
        EmbeddingDisplay
        """
        check_option(method, "method", ("tsne", "pca"))
        X = check_array(features, input_name="features")
        groups = check_one_each(groups, "groups", len(X), "row")
        is_missing = check_one_each(pd.isna(np.asarray(y)), "y", len(X), "row")
        kept = ~is_missing & (np.asarray(y, object) != "")
        X = check_array(X[kept], ensure_min_samples=3, ensure_min_features=2)
        if method == "pca":
            projection = PCA(2, random_state=0)
        else:
            projection = TSNE(perplexity=min(30, len(X) / 4), random_state=0)
        neighbours = NearestNeighbors().fit(X).kneighbors(n_neighbors=1)[1][:, 0]
        points = np.asarray(projection.fit_transform(X))
        shown = np.asarray(y)[kept], groups[kept]
        return cls(points, *shown, neighbours, labels=labels).plot()

    def plot(self) -> Self:
        """Draw both panels on a new figure.

        Returns
        -------
        self
        """
        self.figure_, self.axes_ = plt.subplots(
            1, 2, figsize=(10.5, 4.2), layout="constrained"
        )
        by_state, by_tool = self.axes_
        if self.y.dtype.kind == "f":
            self._draw_wear(by_state)
        else:
            given = () if self.labels is None else self.labels
            labels = list(dict.fromkeys([*given, *np.unique(self.y)]))
            colours = plt.get_cmap("viridis")(np.linspace(0, 0.95, len(labels)))
            self._draw_kinds(by_state, "state", self.y, labels, colours)
        tools, colours = np.unique(self.groups), plt.get_cmap("tab10")(range(10))
        self._draw_kinds(by_tool, "tool", self.groups, list(tools), colours)
        plt.setp(self.axes_, xticks=[], yticks=[])
        return self

    def _draw_wear(self, ax: Axes) -> None:
        dots = ax.scatter(self.points[:, 0], self.points[:, 1], c=self.y, s=22)
        self.figure_.colorbar(dots, ax=ax, label="Wear")
        near, n = np.abs(self.y - self.y[self.neighbours]).mean(), len(self.y)
        # The mean gap over all pairs, from each value's rank.
        chance = np.sort(self.y) @ (2 * np.arange(n) - n + 1) / (n * (n - 1) / 2)
        title = f"By wear\nA neighbour differs by {near:.2g} (any point: {chance:.2g})"
        ax.set_title(title, fontsize="medium")

    def _draw_kinds(
        self,
        ax: Axes,
        name: str,
        values: NDArray[Any],
        kinds: list[Any],
        colours: Floats,
    ) -> None:
        handles = []
        for index, kind in enumerate(kinds):
            lap, colour = divmod(index, len(colours))
            marker = _MARKERS[lap % len(_MARKERS)]
            across, up = self.points[values == kind].T
            handles.append(
                ax.scatter(across, up, 22, color=colours[colour], marker=marker)
            )
        if len(kinds) <= _MOST_IN_LEGEND:
            ax.legend(
                handles,
                literals(kinds),
                loc="upper left",
                bbox_to_anchor=(1, 1),
                frameon=False,
                fontsize="small",
            )
        counts, n = np.unique(values, return_counts=True)[1], len(values)
        near = np.mean(values == values[self.neighbours])
        chance = counts @ (counts - 1) / (n * (n - 1))
        title = (
            f"By {name}\n{near:.0%} of neighbours share it (any point: {chance:.0%})"
        )
        ax.set_title(title, fontsize="medium")
