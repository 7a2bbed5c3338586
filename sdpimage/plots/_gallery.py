"""Images by class and tool."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import check_count, check_one_each
from ._style import literal


class GalleryDisplay:
    """One image for each group (rows) and class (columns).

    Parameters
    ----------
    images : dict
        A 2-D image for each ``(group, label)`` that has one.
    groups, labels : sequence
        The rows and the columns.

    Attributes
    ----------
    axes_ : ndarray of Axes, of shape (n_groups, n_classes)
    figure_ : Figure

    See Also
    --------
    EmbeddingDisplay : Whether a model's features follow the states or the tools.
    """

    def __init__(
        self,
        images: dict[tuple[Any, Any], NDArray[Any]],
        groups: Sequence[Any],
        labels: Sequence[Any],
    ) -> None:
        self.images, self.groups, self.labels = images, groups, labels

    @classmethod
    def from_images(
        cls,
        images: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike,
        *,
        labels: Sequence[Any] | None = None,
        plane: int = 0,
        max_groups: int = 5,
        cmap: str = "gray_r",
    ) -> Self:
        """Show the middle image of each group and class.

        Parameters
        ----------
        images : array-like of shape (n_images, n_planes, height, width)
            An encoder's output.
        y, groups : array-like of shape (n_images,)
            The class and the tool of each image.
        labels : sequence, default=None
            The classes to show, in order. None sorts them.
        plane : int, default=0
            The plane to show.
        max_groups : int, default=5
            Show this many groups, in sorted order.
        cmap : str, default="gray_r"
            The colour map.

        Returns
        -------
        GalleryDisplay
        """
        images = np.asarray(images)
        if images.ndim != 4:
            raise ValueError(
                "images must have shape (n_images, n_planes, height, width); "
                f"got {images.shape}."
            )
        y = check_one_each(y, "y", len(images), "image")
        groups = check_one_each(groups, "groups", len(images), "image")
        check_count(plane, "plane", low=0, high=images.shape[1] - 1)
        shown = np.unique(groups)[: check_count(max_groups, "max_groups")].tolist()
        labels = np.unique(y).tolist() if labels is None else list(labels)
        chosen = {
            (group, label): images[rows[len(rows) // 2], plane]
            for group in shown
            for label in labels
            if len(rows := np.flatnonzero((groups == group) & (y == label)))
        }
        return cls(chosen, shown, labels).plot(cmap=cmap)

    def plot(self, *, cmap: str = "gray_r") -> Self:
        """Draw the gallery on a new figure.

        Parameters
        ----------
        cmap : str, default="gray_r"
            The colour map.

        Returns
        -------
        self
        """
        shape = len(self.groups), len(self.labels)
        size = 1.6 * shape[1] + 0.3, 1.6 * shape[0] + 0.3
        self.figure_, self.axes_ = plt.subplots(
            *shape, figsize=size, squeeze=False, layout="constrained"
        )
        # One scale for all, stretched since some encoders use little of [0, 1].
        low = min((image.min() for image in self.images.values()), default=0)
        high = max((image.max() for image in self.images.values()), default=1)
        for (row, column), ax in np.ndenumerate(self.axes_):
            group, label = self.groups[row], self.labels[column]
            ax.set(xticks=[], yticks=[], box_aspect=1)
            ax.spines[:].set_color("0.8")
            if (image := self.images.get((group, label))) is None:
                ax.text(0.5, 0.5, "none", ha="center", va="center", color="0.5")
            else:
                ax.imshow(image, cmap=cmap, vmin=low, vmax=high, aspect="auto")
            ax.set_title(literal(label) if row == 0 else "")
            ax.set_ylabel(literal(group) if column == 0 else "")
        return self
