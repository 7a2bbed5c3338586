"""The loss of a network, epoch by epoch."""

import math
from collections.abc import Sequence
from typing import Self

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline

from ._style import ACCENT, OURS, Display, literal


class LossCurveDisplay(Display):
    """The training loss and, if groups were held out, the validation loss.

    Parameters
    ----------
    train_loss, valid_loss : sequence of float
        The loss of each epoch. `valid_loss` may be None.
    name : str, default=""
        The title.
    loss : str, default="Cross-entropy"
        The label of the vertical axis.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(
        self,
        train_loss: Sequence[float],
        valid_loss: Sequence[float] | None = None,
        *,
        name: str = "",
        loss: str = "Cross-entropy",
    ) -> None:
        self.train_loss, self.valid_loss, self.name = train_loss, valid_loss, name
        self.loss = loss

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, ax: Axes | None = None
    ) -> Self:
        """Show the history of a fitted :class:`CNNClassifier` or its regressor.

        Parameters
        ----------
        estimator : estimator
            The network, or a ``Pipeline``, :class:`RecordingClassifier` or
            ``GridSearchCV`` that ends in one.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        LossCurveDisplay
        """
        cnn = _find_cnn(estimator)
        history = cnn.history_
        valid_loss = None
        if any("valid_loss" in row for row in history):
            valid_loss = [row.get("valid_loss", math.nan) for row in history]
        loss = "Cross-entropy" if is_classifier(cnn) else "Squared error, standardised"
        name = cnn.architecture_[0]
        return cls(history[:, "train_loss"], valid_loss, name=name, loss=loss).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
        """
        ax, epochs = self._open(ax), range(1, len(self.train_loss) + 1)
        ax.plot(epochs, self.train_loss, ".-", color=OURS, label="Training")
        if self.valid_loss is not None:
            ax.plot(
                epochs, self.valid_loss, ".--", color=ACCENT, label="Held-out groups"
            )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="Epoch", ylabel=self.loss, title=literal(self.name))
        ax.set_ylim(bottom=0)
        ax.legend(frameon=False)
        return self


def _find_cnn(estimator: BaseEstimator) -> BaseEstimator:
    if hasattr(estimator, "history_"):
        return estimator
    if isinstance(estimator, Pipeline):
        return _find_cnn(estimator[-1])
    for attribute in ("best_estimator_", "estimator_"):
        if hasattr(estimator, attribute):
            return _find_cnn(getattr(estimator, attribute))
    raise ValueError(
        "estimator must be, or end in, a fitted CNNClassifier or CNNRegressor; "
        f"{type(estimator).__name__} has no history_."
    )
