"""The loss of a network, epoch by epoch."""

from collections.abc import Sequence
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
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
    ) -> None:
        self.train_loss, self.valid_loss, self.name = train_loss, valid_loss, name

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Show the history of a fitted :class:`CNNClassifier`.

        Parameters
        ----------
        estimator : estimator
            The classifier, or a ``Pipeline``, :class:`RecordingClassifier` or
            ``GridSearchCV`` that ends in one.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        LossCurveDisplay
        """
        cnn = _find_cnn(estimator)
        history = cnn.history_
        valid_loss = history[:, "valid_loss"] if "valid_loss" in history[0] else None
        return cls(history[:, "train_loss"], valid_loss, name=cnn.backbone).plot(ax)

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
        ax.set(xlabel="Epoch", ylabel="Cross-entropy", title=literal(self.name))
        ax.set_ylim(bottom=0)
        ax.legend(frameon=False)
        return self


def _find_cnn(estimator: Any) -> Any:
    if hasattr(estimator, "history_"):
        return estimator
    if isinstance(estimator, Pipeline):
        return _find_cnn(estimator[-1])
    for attribute in ("best_estimator_", "estimator_"):
        if hasattr(estimator, attribute):
            return _find_cnn(getattr(estimator, attribute))
    raise ValueError(
        "estimator must be, or end in, a fitted CNNClassifier; "
        f"{type(estimator).__name__} has no history_."
    )
