"""A frozen backbone as a scikit-learn transformer."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from .._fitting import all_or_nothing
from .._numeric import draw_seed
from .._validation import check_count, check_input_features
from ._backbones import (
    Weights,
    check_backbone,
    export_weights,
    import_weights,
    load_stages,
)
from ._devices import choose_device
from ._fused import fused_copy
from ._inputs import check_images, map_images, to_grey


class CNNEmbedder(TransformerMixin, BaseEstimator):
    """Turn images into the pooled features of a frozen network.

    Each plane passes through the backbone as a grey image, and no layer past the last
    chosen stage runs.

    Parameters
    ----------
    backbone, weights, device, verbose
        See :class:`CNNClassifier`.
    stages : int or sequence of int, default=None
        The stages whose output is averaged over the image, from 1 to 4. None means 4.
    random_state : int, RandomState or None, default=None
        Seeds the weights when ``weights=None``.

    Attributes
    ----------
    stages_ : tuple of int
    module_ : torch.nn.Sequential
        The stages that run, on the CPU.
    image_shape_ : tuple of (n_planes, height, width)

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import CNNEmbedder
    >>> CNNEmbedder(stages=[1, 2]).fit_transform(np.zeros((5, 3, 64, 64))).shape
    (5, 576)
    """

    def __init__(
        self,
        backbone: str = "resnet18",
        *,
        weights: Weights = "imagenet",
        stages: int | Sequence[int] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.backbone = backbone
        self.weights = weights
        self.stages = stages
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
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
        images = check_images(X)
        backbone = check_backbone(self.backbone, images.shape)
        choose_device(self.device)
        last = len(backbone.stage_ends)
        chosen = np.atleast_1d(last if self.stages is None else self.stages).tolist()
        stages = tuple(check_count(stage, "stages", high=last) for stage in chosen)
        if not stages or len(set(stages)) < len(stages):
            raise ValueError(
                f"stages must be distinct, at least one; got {self.stages}."
            )
        seed = 0
        if self.weights is None:
            seed = draw_seed(self.random_state)
        self.module_ = load_stages(backbone, self.weights, seed, n_stages=max(stages))
        self.stages_ = stages
        self.image_shape_, self.n_features_in_ = images.shape[1:], images.shape[1]
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return the features of each image, plane by plane and then stage by stage.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images, n_features)
        """
        check_is_fitted(self)
        images = check_images(X, self.image_shape_)
        device = choose_device(self.device, fall_back=True)
        embed = partial(self._embed, fused_copy(self.module_, device))
        return map_images(embed, images, device, verbose=self.verbose).cpu().numpy()

    def _embed(self, module: nn.Sequential, images: Tensor) -> Tensor:
        return torch.cat(self._pool(module, images), dim=1).reshape(len(images), -1)

    def _pool(self, module: nn.Sequential, images: Tensor) -> list[Tensor]:
        maps, pooled = to_grey(images), {}
        for number, stage in enumerate(module, start=1):
            maps = stage(maps)
            if number in self.stages_:
                pooled[number] = maps.mean(dim=(2, 3), dtype=torch.float32)
        return [pooled[number] for number in self.stages_]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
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
        black = torch.zeros(1, 1, *self.image_shape_[1:], dtype=torch.float32)
        pooled = self._pool(self.module_, black)
        names = [
            f"plane{plane}_stage{stage}_{channel}"
            for plane in range(self.image_shape_[0])
            for stage, features in zip(self.stages_, pooled, strict=True)
            for channel in range(features.shape[1])
        ]
        return np.array(names, dtype=object)

    _network_attributes = ("module_",)

    def _export_network(self) -> dict[str, Any]:
        return {"weights": export_weights(self.module_)}

    def _import_network(self, weights: dict[str, Any]) -> None:
        backbone = check_backbone(self.backbone, self.image_shape_)
        self.module_ = load_stages(backbone, None, 0, n_stages=max(self.stages_))
        import_weights(self.module_, weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
