"""What the classifier and the regressor share: a backbone under a head that learns."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._groups import require_groups
from .._numeric import draw_seed
from .._validation import check_count, check_number, check_one_each, check_option
from ._base import BaseCNN, Wanted
from ._checks import Arrays, Images, Weights, check_images

if TYPE_CHECKING:
    from skorch import NeuralNet
    from skorch.callbacks import Callback
    from skorch.history import History
    from torch import Tensor, nn

    from ._module import PlaneNet

Rows = NDArray[np.intp]
#: Indices of classes, or numbers.
Encoded = NDArray[Any]

_EARLY_STOPPING_FRACTION = 0.2


class SupervisedCNN(BaseCNN):
    """Subclasses say what their targets are, and what the head's outputs mean."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        backbone: "str | nn.Module" = "resnet18",
        *,
        weights: Weights = "imagenet",
        train: str = "head",
        optimizer: str = "adam",
        lr: float | str = "auto",
        batch_size: int = 16,
        max_epochs: int = 20,
        head_kernel_size: int = 1,
        augment: bool = False,
        validation_fraction: float | None = None,
        early_stopping: bool = False,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        device: str = "auto",
        precision: str = "auto",
        callbacks: "Sequence[Callback | tuple[str, Callback]] | None" = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.backbone = backbone
        self.weights = weights
        self.train = train
        self.optimizer = optimizer
        self.lr = lr
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.head_kernel_size = head_kernel_size
        self.augment = augment
        self.validation_fraction = validation_fraction
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.device = device
        self.precision = precision
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    architecture_: tuple[str, int]

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.train, "train", ("head", "top", "all"))
        check_option(self.optimizer, "optimizer", ("sgdm", "adam", "rmsprop"))
        check_option(self.head_kernel_size, "head_kernel_size", (1, 3, 5))
        for name in ("augment", "early_stopping", "warm_start"):
            check_option(getattr(self, name), name, (False, True))
        for name in ("batch_size", "max_epochs", "n_iter_no_change"):
            check_count(getattr(self, name), name)
        if self.lr != "auto":
            check_number(self.lr, "lr")
        if self.validation_fraction is not None:
            check_number(self.validation_fraction, "validation_fraction", high=1)

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train a new network or, with `warm_start`, go on with the fitted one.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images in [0, 1], or uint8 in 0..255.
        y : array-like of shape (n_images,)
            The class of each image or, for a regressor, its number.
        groups : array-like of shape (n_images,), default=None
            The tool or recording of each image. A validation split needs them.
        sample_weight : array-like of shape (n_images,), default=None
            The weight of each image in the loss.

        Returns
        -------
        self
        """
        self._check_params()
        is_warm = self.warm_start and hasattr(self, "image_shape_")
        images = self._check_fitted_images(X) if is_warm else check_images(X)
        if is_warm and self.architecture_ != self._architecture():
            raise ValueError(
                "warm_start needs the backbone and head_kernel_size of the fitted "
                f"network, {self.architecture_}; got {self._architecture()}."
            )
        values = self._encode(y, len(images), is_warm=is_warm)
        seed = draw_seed(self.random_state)
        rows, valid_rows = self._split(values, groups, seed)
        weights = self._weigh(values, rows, sample_weight)
        rows = rows[weights[rows] > 0]
        values = self._standardise(values, rows, is_warm=is_warm)
        start = (
            self._module if is_warm else self._first_bias(values[rows], weights[rows])
        )

        from ._batches import Targets
        from ._training import Trainer

        trainer = Trainer(self, images.shape[2:], seed)
        net = trainer.fit(images, Targets(values, weights), rows, valid_rows, start)
        self.n_iter_ = len(net.history)
        net.history[:0] = self.history_ if is_warm else []
        for epoch, row in enumerate(net.history, start=1):
            row["epoch"] = epoch
        self.net_ = net
        self.__dict__.pop("_loaded", None)
        self.architecture_ = self._architecture()
        self.validation_mask_ = np.isin(np.arange(len(images)), valid_rows)
        self._note_shape(images)
        return self

    def _architecture(self) -> tuple[str, int]:
        return self._backbone_name(), self.head_kernel_size

    @abstractmethod
    def _encode(self, y: ArrayLike, count: int, *, is_warm: bool) -> Encoded:
        """Return the checked targets, as numbers."""

    def _standardise(self, y: Encoded, rows: Rows, *, is_warm: bool) -> Encoded:
        return y

    @abstractmethod
    def _first_bias(
        self, y: Encoded, weights: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        """Return the best outputs of a head that has learned nothing."""

    def _split(
        self, y: Encoded, groups: ArrayLike | None, seed: int
    ) -> tuple[Rows, Rows]:
        if self.validation_fraction is not None:
            option, fraction = "validation_fraction", self.validation_fraction
        elif self.early_stopping:
            option, fraction = "early_stopping", _EARLY_STOPPING_FRACTION
        else:
            if groups is not None:
                check_one_each(groups, "groups", len(y), "image")
            return np.arange(len(y)), np.arange(0)
        codes = require_groups(groups, len(y), "image", option=option)
        return self._hold_out(y, codes, fraction, seed)

    def _hold_out(
        self, y: Encoded, groups: Rows, fraction: float, seed: int
    ) -> tuple[Rows, Rows]:
        count = int(np.clip(round(fraction * (groups.max() + 1)), 1, groups.max()))
        splitter = GroupShuffleSplit(1, test_size=count, random_state=seed)
        return next(splitter.split(y, groups=groups))

    def _weigh_targets(self, y: Encoded, rows: Rows) -> NDArray[np.float64]:
        return np.ones(len(y))

    def _weigh(
        self, y: Encoded, rows: Rows, sample_weight: ArrayLike | None
    ) -> NDArray[np.float32]:
        """Return each image's weight, with a mean of 1 over the rows that train."""
        weights = self._weigh_targets(y, rows)
        if sample_weight is not None:
            weights *= check_one_each(sample_weight, "sample_weight", len(y), "image")
        if not (np.all(np.isfinite(weights) & (weights >= 0)) and weights[rows].any()):
            raise ValueError(
                "The weights in sample_weight and class_weight must be finite, not "
                "negative and not all zero."
            )
        return (weights / weights[rows].mean(where=weights[rows] > 0)).astype(
            np.float32
        )

    def embed(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return the learned features that the head sees, plane by plane.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images, n_features)
        """
        images = self._check_fitted_images(X)
        return self._run(images, self._module, self._module.stages, self._pool)

    def _wanted(self) -> Wanted:
        return Wanted((-1,), as_means=self._module.head.needs_only_means)

    def _pool(self, maps: "list[Tensor]", n_images: int) -> "Tensor":
        return self._module.head.pool(maps[-1], n_images)

    def _outputs(self, X: ArrayLike) -> NDArray[np.float64]:
        images, module = self._check_fitted_images(X), self._module

        def outputs(maps: "list[Tensor]", n_images: int) -> "Tensor":
            return module.head(self._pool(maps, n_images).cpu())

        return self._run(images, module, module.stages, outputs).astype(np.float64)

    def _saliency(
        self, images: Images, gradients: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """Return Grad-CAM maps of a score with these gradients at the outputs."""
        head = self._module.head
        slopes = (head.weight * head.scale).numpy(force=True)
        stages, average = self._module.stages, head.mean.numpy()
        return self._grad_cam(images, stages, self._pool, gradients @ slopes, average)

    @property
    def _module(self) -> "PlaneNet":
        return self.net_.module_ if "net_" in vars(self) else self._loaded[0]

    @cached_property
    def net_(self) -> "NeuralNet":
        """The trained skorch net, which a loaded model makes only when asked."""
        check_is_fitted(self)
        from ._net import make_net

        module, losses = self._loaded
        net = make_net(module).initialize()
        net.history.extend({"epoch": i, **row} for i, row in enumerate(losses, 1))
        return net

    @property
    def history_(self) -> "History":
        """The losses of each epoch."""
        return self.net_.history

    _network_attributes = ("net_",)

    def _export_network(self) -> dict[str, object]:
        losses, head = ("train_loss", "valid_loss"), self._module.head.state_dict()
        return {
            "weights": self._export_weights(self._module.stages),
            "head": {name: tensor.numpy() for name, tensor in head.items()},
            "losses": [
                {k: row[k] for k in losses if k in row} for row in self.history_
            ],
        }

    def _import_network(
        self, weights: Arrays, head: Arrays, losses: list[dict[str, float]]
    ) -> None:
        from ._backbones import restore_stages
        from ._module import PlaneNet, restore_head

        backbone, kernel_size = self.architecture_
        stages = restore_stages(backbone, weights, self.image_shape_[1:])
        module = PlaneNet(stages, restore_head(head, kernel_size), n_frozen=len(stages))
        self._loaded = module, losses
