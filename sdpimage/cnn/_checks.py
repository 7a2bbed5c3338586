"""Checks of images and of the options that all networks share. None needs torch."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from .._validation import check_finite

Images = NDArray[np.number]
#: Tensors by their published names.
Arrays = dict[str, NDArray[Any]]
Weights = str | os.PathLike[str] | None

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Other libraries' encoders overshoot [0, 1] by rounding.
_SLACK = 1e-3


def check_images(X: ArrayLike, fitted_shape: tuple[int, ...] | None = None) -> Images:
    """Return `X` as ``(n_images, n_planes, height, width)``, without a copy."""
    images = check_array(
        X, allow_nd=True, ensure_2d=False, ensure_all_finite=False, input_name="X"
    )
    if images.ndim != 4 or images.size == 0:
        raise ValueError(
            "X must hold images, shaped (n_images, n_planes, height, width); got shape "
            f"{images.shape}. For windows of a signal, put an encoder first, as in "
            "make_pipeline(SDPTransformer(), CNNClassifier())."
        )
    if fitted_shape is not None and images.shape[1:] != fitted_shape:
        raise ValueError(
            f"X has images of (n_planes, height, width) = {images.shape[1:]}, but "
            f"those in fit had {fitted_shape}."
        )
    if images.dtype != np.uint8:
        low, high = images.min(), images.max()
        if not -_SLACK <= low <= high <= 1 + _SLACK:
            check_finite(images, "image", "plane")
            raise ValueError(
                "X must hold images in [0, 1], or uint8 in 0..255; got "
                f"{images.dtype} from {low:g} to {high:g}. Rescale them."
            )
    return images


def check_weights(weights: Weights) -> None:
    """Refuse weights that are neither the published ones, random nor a file."""
    expected = "weights must be 'imagenet', None or a file"
    if not isinstance(weights, str | os.PathLike | None):
        raise TypeError(f"{expected}; got {type(weights).__name__}.")
    if weights not in ("imagenet", None) and not Path(weights).is_file():
        raise ValueError(f"{expected}; there is no file '{weights}'.")


def check_device(device: str) -> None:
    """Refuse what is not the name of a device."""
    if not re.fullmatch(r"auto|(cpu|cuda|mps)(:\d+)?", str(device)):
        raise ValueError(
            "device must be 'auto', 'cpu', 'cuda', 'cuda:<n>' or 'mps'; "
            f"got {device!r}."
        )
