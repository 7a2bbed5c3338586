"""The skorch net and its callbacks."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from skorch import NeuralNet, NeuralNetClassifier, NeuralNetRegressor
from skorch.callbacks import Callback, EarlyStopping
from torch import Tensor
from torch.nn import CrossEntropyLoss, Parameter
from tqdm.auto import tqdm

from ._batches import Batches, TrainingRows
from ._module import PlaneNet

# The loss starts at the logarithm of the number of classes, or at 1 for numbers.
_DIVERGED = 1e4


class Net(NeuralNet):
    """A skorch net that weighs samples, and that never stops silently."""

    def get_params_for_optimizer(
        self, prefix: str, named_parameters: Iterable[tuple[str, Parameter]]
    ) -> Any:
        """Leave the frozen parameters out."""
        tuned = [(name, p) for name, p in named_parameters if p.requires_grad]
        return super().get_params_for_optimizer(prefix, tuned)

    def infer(self, x: Tensor | Mapping[str, Tensor], **fit_params: object) -> Tensor:
        """Return the outputs; the weights are for the loss alone."""
        if isinstance(x, Mapping):
            x = {name: value for name, value in x.items() if name != "weight"}
        return super().infer(x, **fit_params)

    def get_loss(
        self, y_pred: Tensor, y_true: Tensor, X: Any = None, training: bool = False
    ) -> Tensor:
        """Return the weighted mean of the samples' losses."""
        losses = super().get_loss(y_pred, y_true, X=X, training=training).flatten()
        if not losses.mean() < _DIVERGED:
            raise ValueError(
                f"Training diverged: the loss reached {losses.mean().item():g} with "
                f"lr={self.lr:g}. Lower lr."
            )
        return (losses * X["weight"].to(losses.device)).mean()

    def run_single_epoch(self, *args: object, **kwargs: object) -> None:
        """Run an epoch; skorch would swallow Ctrl-C and pass on a half-trained net."""
        try:
            super().run_single_epoch(*args, **kwargs)
        except KeyboardInterrupt:
            self.interrupted_ = True
            raise

    def on_train_end(
        self, net: NeuralNet, X: object = None, y: object = None, **kwargs: object
    ) -> None:
        """Raise the interrupt that skorch caught."""
        if getattr(self, "interrupted_", False):
            raise KeyboardInterrupt


class ClassifierNet(Net, NeuralNetClassifier):
    """The net of `CNNClassifier`."""


class RegressorNet(Net, NeuralNetRegressor):
    """The net of `CNNRegressor`."""


def make_net(module: PlaneNet, **options: object) -> Net:
    """Return a classifier around a module with several outputs, or else a regressor."""
    options["criterion__reduction"] = "none"
    if len(module.head.bias) == 1:
        return RegressorNet(module, **options)
    classes = np.arange(len(module.head.bias))
    return ClassifierNet(module, criterion=CrossEntropyLoss, classes=classes, **options)


class KeepBest(EarlyStopping):
    """Early stopping that lets go of its copy of the weights, which may be on a GPU."""

    def on_train_end(self, net: Net, **kwargs: object) -> None:
        """Load the best epoch's weights."""
        super().on_train_end(net, **kwargs)
        self.best_model_weights_ = None


class Progress(Callback):
    """One bar on a terminal for all the batches of all the epochs."""

    def on_train_begin(self, net: Net, X: TrainingRows, **kwargs: object) -> None:
        """Open the bar."""
        total = net.max_epochs * len(Batches(X, net.batch_size))
        self.bar_ = tqdm(desc="training", total=total, disable=None)

    def on_batch_end(self, net: Net, training: bool = False, **kwargs: object) -> None:
        """Count a training batch."""
        self.bar_.update(int(training))

    def on_epoch_end(self, net: Net, **kwargs: object) -> None:
        """Show the epoch's loss."""
        self.bar_.set_postfix(loss=net.history[-1, "train_loss"], refresh=False)

    def on_train_end(self, net: Net, **kwargs: object) -> None:
        """Close the bar, which cannot be pickled."""
        self.bar_.close()
        del self.bar_


def copy_callbacks(callbacks: object) -> list[object]:
    """Return copies of the user's callbacks, each alone or after its name."""
    items = [] if callbacks is None else callbacks
    if not isinstance(items, list | tuple) or not all(map(_is_callback, items)):
        raise TypeError(
            f"callbacks must be a list of skorch callbacks; got {callbacks!r}."
        )
    return deepcopy(list(items))


def _is_callback(item: object) -> bool:
    if isinstance(item, list | tuple) and len(item) == 2:
        item = item[1]
    return hasattr(item, "initialize")
