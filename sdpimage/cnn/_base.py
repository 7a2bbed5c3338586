"""What all networks share. Methods import torch, so that making one does not."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._validation import check_option
from ._checks import Arrays, Images, Weights, check_device, check_images, check_weights

if TYPE_CHECKING:
    from torch import Tensor, nn

_PRECISIONS = ("auto", "float32", "bfloat16")

#: Turns the wanted stages' maps, and the count of images, into a row for each image.
Pool = Callable[[list["Tensor"], int], "Tensor"]


class Wanted(NamedTuple):
    """Which of a backbone's maps are used."""

    #: Indices from 0, or -1 for the last.
    stages: tuple[int, ...]
    #: Whether each map's mean is enough, as a map of one cell.
    as_means: bool


class BaseCNN(BaseEstimator, ABC):
    """A backbone that sees each plane of an image as a grey picture."""

    backbone: "str | nn.Module"
    weights: Weights
    device: str
    precision: str
    verbose: int

    def _check_params(self) -> None:
        check_weights(self.weights)
        check_device(self.device)
        check_option(self.precision, "precision", _PRECISIONS)
        check_scalar(self.verbose, "verbose", Integral)

    def _backbone_name(self) -> str:
        backbone = self.backbone
        return backbone if isinstance(backbone, str) else type(backbone).__name__

    @abstractmethod
    def _wanted(self) -> Wanted:
        """Return the maps that the fitted estimator pools."""

    def _note_shape(self, images: Images) -> None:
        self.image_shape_, self.n_features_in_ = images.shape[1:], images.shape[1]

    def _check_fitted_images(self, X: ArrayLike) -> Images:
        check_is_fitted(self, "image_shape_")
        # These two may be set after `fit`.
        check_device(self.device)
        check_option(self.precision, "precision", _PRECISIONS)
        return check_images(X, self.image_shape_)

    def _run(
        self, images: Images, owner: "nn.Module", stages: "nn.Sequential", pool: Pool
    ) -> NDArray[np.float32]:
        """Return `pool` of the maps from a fast copy, which lives as `owner` does."""
        from ._backbones import suits_16_bits
        from ._devices import choose_device, choose_dtype
        from ._frozen import frozen_copy
        from ._inputs import map_images

        device = choose_device(self.device, fall_back=True)
        size, is_robust = images.shape[2:], suits_16_bits(self.backbone)
        dtype = choose_dtype(self.precision, device, size, is_robust=is_robust)
        frozen = frozen_copy(owner, stages, size, device, dtype, self._wanted())

        def rows(batch: "Tensor") -> "Tensor":
            return pool(frozen(batch), len(batch))

        n_pixels = frozen.chunk_pixels
        results = map_images(rows, images, device, n_pixels, verbose=self.verbose)
        return results.numpy(force=True)

    def _grad_cam(
        self,
        images: Images,
        stages: "nn.Sequential",
        pool: Pool,
        gradients: NDArray[np.number],
        baseline: NDArray[np.number] | None,
    ) -> NDArray[np.float32]:
        from ._devices import choose_device
        from ._saliency import grad_cam

        device = choose_device(self.device, fall_back=True)
        if baseline is not None:
            baseline = np.broadcast_to(baseline, gradients.shape)
        return grad_cam(
            images, stages, pool, gradients, baseline, device, self._wanted().stages
        )

    def _export_weights(self, stages: "nn.Sequential") -> Arrays:
        if not isinstance(self.backbone, str):
            raise TypeError(
                f"A model file cannot store the backbone {self._backbone_name()}: "
                "a module is code. Give the backbone by its timm name, with your "
                "weights as weights=. Or save this model with joblib.dump, whose files "
                "run code when loaded."
            )
        from ._backbones import export_weights

        return export_weights(stages)
