"""A pretrained network with a new head, as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._groups import hold_out_groups, require_groups
from .._numeric import draw_seed
from .._validation import (
    check_count,
    check_number,
    check_one_each,
    check_option,
    encode_labels,
)
from ._backbones import (
    Weights,
    check_backbone,
    export_weights,
    import_weights,
    load_stages,
)
from ._batches import Targets
from ._devices import choose_device
from ._fused import fused_copy
from ._inputs import check_images, map_images
from ._module import Head, PlaneNet
from ._net import KeepBest, Net, Progress, copy_callbacks
from ._training import AUTO_LR, N_FROZEN, OPTIMIZERS, Trainer

_EARLY_STOPPING_FRACTION = 0.2


class CNNClassifier(ClassifierMixin, BaseEstimator):
    """Classify images with a pretrained network and a new head.

    Each plane passes through the backbone as a grey image, at its own size, and the
    head sees the features of all planes.

    Parameters
    ----------
    backbone : str, default="resnet18"
        "resnet18", "vgg16", "densenet201", "mobilenet_v2", "efficientnet_b0",
        "squeezenet" or "shufflenet".
    weights : "imagenet", path-like or None, default="imagenet"
        The ImageNet weights, downloaded on first use; a file with the network's state
        dict; or None for random weights.
    train : {"head", "top", "all"}, default="head"
        What learns. "head" keeps the backbone frozen, and computes its features once
        unless `augment` is on. "top" trains the head alone, then the last stage's
        convolutions with it. "all" trains everything, BatchNorm included.
    optimizer : {"sgdm", "adam", "rmsprop"}, default="adam"
        "sgdm" is gradient descent with a momentum of 0.9.
    lr : float or "auto", default="auto"
        The learning rate. With Adam, "auto" is 1e-3 for "head", 1e-5 for "top" and
        1e-4 for "all" (1e-3 from random weights), where the new head learns ten times
        as fast.
    batch_size : int, default=16
        Images in a step.
    max_epochs : int, default=20
        Passes over the images, not counting the head's start under ``train="top"``.
    head_kernel_size : {1, 3, 5}, default=1
        The kernel of the convolutional head.
    augment : bool, default=False
        Flip training images at random, and turn half by up to 15° and zoom them by up
        to 10%.
    class_weight : "balanced", dict or None, default=None
        The weight of each class in the loss.
    validation_fraction : float, default=None
        Hold out this share of the groups, whole, and record their loss.
    early_stopping : bool, default=False
        Stop when the validation loss no longer falls, and keep the best epoch. Without
        a `validation_fraction` it holds out 0.2.
    n_iter_no_change : int, default=5
        Epochs without improvement before stopping early.
    device : str, default="auto"
        "cpu", "cuda", "cuda:<n>", "mps", or "auto" for the first there is of CUDA, MPS
        and the CPU. CUDA works in mixed precision. A fitted model predicts on the CPU
        where its device is missing.
    callbacks : list of skorch callbacks, default=None
        They are copied; those that ran are in ``net_.callbacks_``.
    random_state : int, RandomState or None, default=None
        Seeds the shuffling, augmentation, validation split and random weights.
    verbose : int, default=0
        1 shows progress bars on stderr, and 2 adds skorch's table of epochs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    net_ : skorch.NeuralNetClassifier
        The trained net, on the CPU. Its classes are indices into `classes_`.
    history_ : skorch.history.History
        ``history_[:, "train_loss"]`` and, with a validation split, ``"valid_loss"``.
    validation_mask_ : ndarray of shape (n_images,)
        The images that were held out.
    image_shape_ : tuple of (n_planes, height, width)
    n_iter_ : int
        The epochs that ran.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import CNNClassifier, sdp_images
    >>> noise = np.random.default_rng(0).normal(size=(20, 512))
    >>> images = sdp_images(np.vstack([noise, noise.cumsum(axis=1)]), image_size=64)
    >>> y = np.repeat(["rough", "smooth"], 20)
    >>> model = CNNClassifier(random_state=0).fit(images[::2], y[::2])
    >>> model.score(images[1::2], y[1::2])
    1.0
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        backbone: str = "resnet18",
        *,
        weights: Weights = "imagenet",
        train: str = "head",
        optimizer: str = "adam",
        lr: float | str = "auto",
        batch_size: int = 16,
        max_epochs: int = 20,
        head_kernel_size: int = 1,
        augment: bool = False,
        class_weight: str | Mapping[Any, float] | None = None,
        validation_fraction: float | None = None,
        early_stopping: bool = False,
        n_iter_no_change: int = 5,
        device: str = "auto",
        callbacks: Sequence[Any] | None = None,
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
        self.class_weight = class_weight
        self.validation_fraction = validation_fraction
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.device = device
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train a new net.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images in [0, 1], or uint8 in 0..255.
        y : array-like of shape (n_images,)
            The class of each image.
        groups : array-like of shape (n_images,), default=None
            The tool or recording of each image. A validation split needs them.
        sample_weight : array-like of shape (n_images,), default=None
            The weight of each image in the loss.

        Returns
        -------
        self
        """
        images = check_images(X)
        classes, labels = encode_labels(y, len(images), "image")
        backbone = check_backbone(self.backbone, images.shape)
        seed = draw_seed(self.random_state)
        trainer = self._trainer(seed)
        rows, valid_rows = self._split(labels, groups, seed)
        weights = self._weigh(classes, labels, rows, sample_weight)
        rows = rows[weights[rows] > 0]

        targets = Targets(labels.astype(np.int64), weights)
        stages = load_stages(backbone, self.weights, seed)
        self.net_ = trainer.fit(stages, images, targets, rows, valid_rows)
        self.history_, self.n_iter_ = self.net_.history, len(self.net_.history)
        self.validation_mask_ = np.isin(np.arange(len(images)), valid_rows)
        self.classes_ = classes
        self.image_shape_, self.n_features_in_ = images.shape[1:], images.shape[1]
        return self

    def _trainer(self, seed: int) -> Trainer:
        check_option(self.train, "train", N_FROZEN)
        check_option(self.optimizer, "optimizer", OPTIMIZERS)
        check_option(self.head_kernel_size, "head_kernel_size", (1, 3, 5))
        check_option(self.augment, "augment", (False, True))
        check_option(self.early_stopping, "early_stopping", (False, True))
        patience = check_count(self.n_iter_no_change, "n_iter_no_change")
        check_scalar(self.verbose, "verbose", Integral)
        callbacks = copy_callbacks(self.callbacks)
        if self.verbose:
            callbacks.append(Progress())
        if self.early_stopping:
            callbacks.append(KeepBest(patience=patience, load_best=True))
        # From scratch, every layer is as new as a head.
        from_scratch = self.weights is None and self.train == "all"
        auto_lr = AUTO_LR["head" if from_scratch else self.train][self.optimizer]
        return Trainer(
            mode=self.train,
            optimizer=self.optimizer,
            lr=auto_lr if self.lr == "auto" else check_number(self.lr, "lr"),
            batch_size=check_count(self.batch_size, "batch_size"),
            max_epochs=check_count(self.max_epochs, "max_epochs"),
            kernel_size=int(self.head_kernel_size),
            augment=self.augment,
            keeps_best=self.early_stopping,
            callbacks=callbacks,
            device=choose_device(self.device),
            rng=np.random.default_rng(seed),
            verbose=self.verbose,
        )

    def _split(
        self, labels: NDArray[np.intp], groups: ArrayLike | None, seed: int
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        if self.validation_fraction is not None:
            option = "validation_fraction"
            fraction = check_number(self.validation_fraction, option, high=1)
        elif self.early_stopping:
            option, fraction = "early_stopping", _EARLY_STOPPING_FRACTION
        else:
            if groups is not None:
                check_one_each(groups, "groups", len(labels), "image")
            return np.arange(len(labels)), np.arange(0)
        codes = require_groups(groups, len(labels), "image", option=option)
        return hold_out_groups(labels, codes, fraction=fraction, random_state=seed)

    def _weigh(
        self,
        classes: NDArray[Any],
        labels: NDArray[np.intp],
        rows: NDArray[np.intp],
        sample_weight: ArrayLike | None,
    ) -> NDArray[np.float32]:
        """Return each image's weight, with a mean of 1 over the rows that train."""
        if not isinstance(self.class_weight, Mapping):
            check_option(self.class_weight, "class_weight", (None, "balanced"))
        y = classes[labels[rows]]
        weights = compute_class_weight(self.class_weight, classes=classes, y=y)[labels]
        if sample_weight is not None:
            weights *= check_one_each(
                sample_weight, "sample_weight", len(labels), "image"
            )
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError(
                "sample_weight and class_weight must be finite, not negative."
            )
        weighed = rows[weights[rows] > 0]
        if len(np.unique(labels[weighed])) < 2:
            raise ValueError(
                "sample_weight and class_weight must be above zero for at least two "
                "classes; they leave one class or none."
            )
        return (weights / weights[weighed].mean()).astype(np.float32)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each image's probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
        """
        check_is_fitted(self)
        images = check_images(X, self.image_shape_)
        device = choose_device(self.device, fall_back=True)
        module = fused_copy(self.net_.module_, device)
        logits = map_images(module, images, device, verbose=self.verbose)
        return logits.cpu().double().softmax(dim=1).numpy()

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each image's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    _network_attributes = ("net_", "history_")

    def _export_network(self) -> dict[str, Any]:
        module, losses = self.net_.module_, ("train_loss", "valid_loss")
        stages = torch.nn.Sequential(*module.frozen, *module.tuned)
        return {
            "weights": export_weights(stages),
            "head": export_weights(module.head),
            "losses": [
                {k: row[k] for k in losses if k in row} for row in self.history_
            ],
        }

    def _import_network(self, weights: Any, head: Any, losses: Any) -> None:
        stages = load_stages(check_backbone(self.backbone, self.image_shape_), None, 0)
        import_weights(stages, weights)
        n_classes, n_features = head["weight"].shape
        kernel_size = self.head_kernel_size
        new_head = Head(
            n_features // kernel_size**2, torch.ones(n_classes), kernel_size
        )
        import_weights(new_head, head)
        module = PlaneNet(
            stages, new_head, n_frozen=len(stages), learn_statistics=False
        )
        options = {
            "criterion": torch.nn.CrossEntropyLoss,
            "classes": np.arange(n_classes),
        }
        self.net_ = Net(module, **options).initialize()
        self.history_ = self.net_.history
        self.history_.extend({"epoch": i, **row} for i, row in enumerate(losses, 1))
