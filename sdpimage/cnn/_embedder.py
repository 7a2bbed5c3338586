"""A frozen backbone as a scikit-learn transformer."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._numeric import draw_seed
from .._validation import check_count, check_input_features
from ._base import BaseCNN, Wanted
from ._checks import Arrays, Weights, check_images
from ._compiled._resnet import N_CHANNELS, ArrayResNet, imagenet_resnet

if TYPE_CHECKING:
    from torch import Tensor, nn

# Planes up to this size gain too little from a GPU to wait for torch to find one.
_SMALL_SIZE = 48


class CNNEmbedder(TransformerMixin, BaseCNN):
    """Turn images into the pooled features of a frozen network.

    Each plane passes through the backbone as a grey image, and no layer past the last
    chosen stage runs. A pretrained ResNet18's first two stages on planes of up to 48
    pixels run on the CPU without torch, unless `device` or `precision` asks for it.

    Parameters
    ----------
    backbone, weights, device, precision, verbose
        See :class:`CNNClassifier`.
    stages : int or sequence of int, default=None
        The stages whose output is averaged over the image, counted from 1. None means
        the last. The seven named backbones have four, as most of timm's do.
    random_state : int, RandomState or None, default=None
        Seeds the weights when ``weights=None``.

    Attributes
    ----------
    stages_ : tuple of int
    n_channels_ : tuple of int
        The features that each of those stages gives for a plane.
    module_ : torch.nn.Sequential
        The stages that run, on the CPU.
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    CNNClassifier, CNNRegressor : A backbone under a head, which can learn together.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import CNNEmbedder
    >>> CNNEmbedder(stages=[1, 2]).fit_transform(np.zeros((5, 3, 64, 64))).shape
    (5, 576)
    """

    def __init__(
        self,
        backbone: "str | nn.Module" = "resnet18",
        *,
        weights: Weights = "imagenet",
        stages: int | Sequence[int] | None = None,
        device: str = "auto",
        precision: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.backbone = backbone
        self.weights = weights
        self.stages = stages
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.verbose = verbose

    def _check_params(self) -> None:
        super()._check_params()
        if self.stages is not None:
            chosen = [
                check_count(s, "stages") for s in np.atleast_1d(self.stages).tolist()
            ]
            if not chosen or len(set(chosen)) < len(chosen):
                raise ValueError(
                    f"stages must be distinct, at least one; got {self.stages}."
                )

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Load the weights and note the shape of the images; nothing is learned.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images in [0, 1], or uint8 in 0..255.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._check_params()
        images = check_images(X)
        self._note_shape(images)
        chosen = [] if self.stages is None else np.atleast_1d(self.stages).tolist()
        n_stages = max(chosen, default=None)
        self.__dict__.pop("module_", None)
        if n_stages and self.weights == "imagenet" and self._needs_no_torch(n_stages):
            self._arrays, widths = imagenet_resnet(n_stages), list(N_CHANNELS)
        else:
            widths = self._load_module(n_stages)
        self.stages_ = tuple(
            check_count(stage, "stages", high=len(widths))
            for stage in chosen or [len(widths)]
        )
        self.n_channels_ = tuple(widths[stage - 1] for stage in self.stages_)
        if "module_" in vars(self) and self._needs_no_torch(max(self.stages_)):
            self._import_network(self._export_weights(self.__dict__.pop("module_")))
        return self

    def _load_module(self, n_stages: int | None) -> list[int]:
        """Set `module_`, and return the channels of each of its stages."""
        from ._backbones import black_maps, load_stages
        from ._devices import choose_device

        choose_device(self.device)
        size = self.image_shape_[1:]
        seed = draw_seed(self.random_state) if self.weights is None else 0
        self.module_ = load_stages(
            self.backbone, self.weights, size, seed=seed, n_stages=n_stages
        )
        return [maps.shape[1] for maps in black_maps(self.module_, size)]

    def _needs_no_torch(self, n_stages: int) -> bool:
        return (
            self.backbone == "resnet18"
            and self.weights is not None
            and n_stages <= len(N_CHANNELS)
            and max(self.image_shape_[1:]) <= _SMALL_SIZE
            and self.device in ("auto", "cpu")
            and self.precision != "bfloat16"
        )

    @cached_property
    def module_(self) -> "nn.Sequential":
        """The stages as a torch module. Once asked for, it is what `transform` runs."""
        check_is_fitted(self)
        return self._stages()

    def _stages(self) -> "nn.Sequential":
        if "module_" in vars(self):
            return self.module_
        return self._restore(self._arrays.weights)

    def _restore(self, weights: Arrays) -> "nn.Sequential":
        from ._backbones import restore_stages

        size, n_stages = self.image_shape_[1:], max(self.stages_)
        return restore_stages(self._backbone_name(), weights, size, n_stages)

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return the features of each image, plane by plane and then stage by stage.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images, n_features)
        """
        images = self._check_fitted_images(X)
        if "module_" not in vars(self) and self._needs_no_torch(max(self.stages_)):
            return self._arrays.embed(images, self.stages_, self.verbose)
        return self._run(images, self.module_, self.module_, self._pool)

    def _wanted(self) -> Wanted:
        return Wanted(tuple(stage - 1 for stage in self.stages_), as_means=True)

    def _pool(self, maps: "list[Tensor]", n_images: int) -> "Tensor":
        import torch

        means = [stage.float().mean(dim=(2, 3)) for stage in maps]
        return torch.cat(means, dim=1).reshape(n_images, -1)

    def saliency(
        self, X: ArrayLike, gradients: ArrayLike, *, baseline: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Return Grad-CAM maps: which pixels raise a score made from the features.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.
        gradients : array-like of shape (n_images, n_features)
            The gradient of the score with respect to what `transform` gives. For a
            linear model, each row is its coefficients.
        baseline : array-like of shape (n_features,), default=None
            The features of an average training image, or a row for each image. With
            it, the mean of a plane's map is what that plane adds to the baseline's
            score, so planes can be compared. None gives plain Grad-CAM.

        Returns
        -------
        ndarray of shape (n_images, n_planes, height, width)
            Not negative, and on one scale for all planes and images.
        """
        images = self._check_fitted_images(X)
        slopes = check_array(gradients, input_name="gradients")
        expected = len(images), self.image_shape_[0] * sum(self.n_channels_)
        if slopes.shape != expected:
            raise ValueError(
                "gradients must be shaped like the features, (n_images, n_features) = "
                f"{expected}; got {slopes.shape}."
            )
        average = None
        if baseline is not None:
            average = check_array(baseline, ensure_2d=False, input_name="baseline")
            if average.shape not in (expected, expected[1:], (1, expected[1])):
                raise ValueError(
                    f"baseline must hold {expected[1]} features; got {average.shape}."
                )
        return self._grad_cam(images, self._stages(), self._pool, slopes, average)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Name the features ``plane<p>_stage<s>_<channel>``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only its length is checked.

        Returns
        -------
        ndarray of str
        """
        check_input_features(self, input_features)
        names = [
            f"plane{plane}_stage{stage}_{channel}"
            for plane in range(self.image_shape_[0])
            for stage, n_channels in zip(self.stages_, self.n_channels_, strict=True)
            for channel in range(n_channels)
        ]
        return np.array(names, dtype=object)

    _network_attributes = ("module_",)

    def _export_network(self) -> dict[str, object]:
        if "module_" in vars(self):
            return {"weights": self._export_weights(self.module_)}
        return {"weights": self._arrays.weights}

    def _import_network(self, weights: Arrays) -> None:
        if self._needs_no_torch(max(self.stages_)):
            self._arrays = ArrayResNet(weights)
        else:
            self.module_ = self._restore(weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
