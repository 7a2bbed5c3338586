"""Checking images, and passing them through a network a few at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import check_array
from torch import Tensor
from tqdm.auto import tqdm

from .._memory import check_fits
from .._validation import check_finite

# Pixels in one pass without gradients: on a CPU, few enough to stay in the cache.
_CHUNK_PIXELS = {"cpu": 6 * 224**2, "accelerator": 128 * 224**2}
# Other libraries' encoders overshoot [0, 1] by rounding.
_SLACK = 1e-3


def check_images(X: Any, fitted_shape: tuple[int, ...] | None = None) -> NDArray[Any]:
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


def to_tensor(images: NDArray[Any]) -> Tensor:
    """Return images as a tensor. uint8 stays so, a quarter as much to move to a GPU."""
    dtype = np.uint8 if images.dtype == np.uint8 else np.float32
    pixels = np.require(images.ravel(), dtype, ["C", "W", "E"])
    return torch.from_numpy(pixels).view(images.shape)


def to_grey(images: Tensor) -> Tensor:
    """Return each plane as a grey image in [0, 1]."""
    planes = images.reshape(-1, 1, *images.shape[2:])
    return planes / 255 if planes.dtype == torch.uint8 else planes


def map_images(
    function: Callable[[Tensor], Tensor],
    images: NDArray[Any],
    device: torch.device,
    *,
    verbose: int = 0,
) -> Tensor:
    """Return the result of `function` for each image, on the device."""
    pixels = _CHUNK_PIXELS.get(device.type, _CHUNK_PIXELS["accelerator"])
    size = max(1, pixels // math.prod(images.shape[1:]))
    starts = range(0, len(images), size)
    results = torch.empty(0)
    with torch.no_grad():
        for start in tqdm(starts, "backbone") if verbose else starts:
            result = function(to_tensor(images[start : start + size]).to(device))
            if len(starts) == 1:
                return result
            if start == 0:
                shape = (len(images), *result.shape[1:])
                check_fits(shape, 4, "Features", "Pass fewer images at a time.")
                results = result.new_empty(shape)
            results[start : start + size] = result
    return results
