"""A pretrained network with a new head, as a scikit-learn classifier."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from .._groups import hold_out_groups
from .._validation import check_one_each, check_option, encode_labels
from ._checks import Weights
from ._supervised import Rows, SupervisedCNN

if TYPE_CHECKING:
    from skorch.callbacks import Callback
    from torch import nn


class CNNClassifier(ClassifierMixin, SupervisedCNN):
    """Classify images with a pretrained network and a new head.

    Each plane passes through the backbone as a grey image, at its own size, and the
    head sees the features of all planes.

    Parameters
    ----------
    backbone : str or torch.nn.Module, default="resnet18"
        "resnet18", "vgg16", "densenet201", "mobilenet_v2", "efficientnet_b0",
        "squeezenet" or "shufflenet"; any other name that timm knows; or a module that
        turns a batch of images into maps or vectors, which is copied.
    weights : "imagenet", path-like or None, default="imagenet"
        The ImageNet weights, downloaded on first use; a file with the network's state
        dict; or None for random weights. A module keeps its own.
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
    warm_start : bool, default=False
        Let `fit` go on from the fitted network, as for a new cutting condition with a
        few labels. It keeps the classes, of which the new images may show only some.
    device : str, default="auto"
        "cpu", "cuda", "cuda:<n>", "mps", or "auto" for the first there is of CUDA, MPS
        and the CPU. A fitted model predicts on the CPU where its device is missing.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The type of the backbone's convolutions. "auto" takes 16 bits only for ResNet18
        and VGG16, which are known to keep their results: to learn from planes of 56
        pixels or more on a device that has bfloat16, and to predict on CUDA. Weights
        are always kept in float32.
    callbacks : list of skorch callbacks, default=None
        They are copied; those that ran are in ``net_.callbacks_``.
    random_state : int, RandomState or None, default=None
        Seeds the shuffling, augmentation, validation split and random weights.
    verbose : int, default=0
        1 shows progress bars on a terminal, and 2 adds skorch's table of epochs.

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
        The epochs that ran in the last `fit`.

    See Also
    --------
    CNNRegressor : The same network, for a number such as the wear.
    CNNEmbedder : A frozen backbone's features, for any other estimator.
    make_classifier : Recipes that put an encoder and a network together.

    References
    ----------
    .. [1] K. He, X. Zhang, S. Ren and J. Sun, "Deep Residual Learning for Image
           Recognition", CVPR 2016.
    .. [2] R. R. Selvaraju et al., "Grad-CAM: Visual Explanations from Deep Networks
           via Gradient-based Localization", ICCV 2017.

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
        class_weight: str | Mapping[Hashable, float] | None = None,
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
        super().__init__(
            backbone=backbone,
            weights=weights,
            train=train,
            optimizer=optimizer,
            lr=lr,
            batch_size=batch_size,
            max_epochs=max_epochs,
            head_kernel_size=head_kernel_size,
            augment=augment,
            validation_fraction=validation_fraction,
            early_stopping=early_stopping,
            n_iter_no_change=n_iter_no_change,
            warm_start=warm_start,
            device=device,
            precision=precision,
            callbacks=callbacks,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def _check_params(self) -> None:
        super()._check_params()
        if not isinstance(self.class_weight, Mapping):
            check_option(self.class_weight, "class_weight", (None, "balanced"))

    def _encode(self, y: ArrayLike, count: int, *, is_warm: bool) -> NDArray[np.int64]:
        if is_warm:
            return self._find_classes(check_one_each(y, "y", count, "image"), "y")
        self.classes_, labels = encode_labels(y, count, "image")
        return labels.astype(np.int64)

    def _find_classes(
        self, labels: NDArray[np.generic], name: str
    ) -> NDArray[np.int64]:
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in places]:
            raise ValueError(
                f"{name} holds {unknown[0]!r}, but the fitted network knows only the "
                f"classes {list(places)}."
            )
        return np.array([places[label] for label in labels.tolist()], np.int64)

    def _hold_out(
        self, y: NDArray[np.int64], groups: Rows, fraction: float, seed: int
    ) -> tuple[Rows, Rows]:
        if np.ptp(y) == 0:  # A warm start may bring one class.
            return super()._hold_out(y, groups, fraction, seed)
        return hold_out_groups(y, groups, fraction=fraction, random_state=seed)

    def _weigh_targets(self, y: NDArray[np.int64], rows: Rows) -> NDArray[np.float64]:
        present, weights = np.unique(y[rows]), np.ones(len(self.classes_))
        if self.class_weight != "balanced":
            present = np.arange(len(self.classes_))
        weights[present] = compute_class_weight(
            self.class_weight, classes=self.classes_[present], y=self.classes_[y[rows]]
        )
        return weights[y]

    def _first_bias(
        self, y: NDArray[np.int64], weights: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        priors = np.bincount(y, weights, len(self.classes_)) / len(y)
        if np.count_nonzero(priors) < 2:
            raise ValueError(
                "sample_weight and class_weight must be above zero for at least two "
                "classes; they leave one class."
            )
        # A bias learns too slowly to find the classes' odds in a short run.
        return np.log(priors.clip(min=1e-6))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each image's probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
        """
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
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

    def saliency(
        self, X: ArrayLike, *, target: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Return Grad-CAM maps: which pixels speak for a class against the others.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.
        target : class or array-like of shape (n_images,), default=None
            The class to explain, or one for each image. None takes each image's
            most probable class.

        Returns
        -------
        ndarray of shape (n_images, n_planes, height, width)
            Not negative. The mean of a plane's map is how much further that plane moves
            the output than an average training image's does.
        """
        images = self._check_fitted_images(X)
        labels = self.predict(X) if target is None else target
        if np.ndim(labels) == 0:
            labels = np.full(len(images), labels)
        labels = check_one_each(labels, "target", len(images), "image")
        chosen = np.eye(len(self.classes_))[self._find_classes(labels, "target")]
        return self._saliency(images, chosen - (1 - chosen) / (len(self.classes_) - 1))
